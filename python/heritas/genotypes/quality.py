"""Figures for quality control. Each takes one pass over a view."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heritas import _core
from heritas.arrays import Floats, PackedCalls
from heritas.errors import InputError
from heritas.genotypes.chromosomes import Kind, sex_with_one_copy
from heritas.runtime import using_threads

if TYPE_CHECKING:
    from heritas.genotypes.view import Genotypes

HARD_CALL_DISTANCE = 0.1
"""As in PLINK 2, a dosage further than this from a whole number gives no hard call."""


def sample_call_rates(genotypes: "Genotypes", *, threads: int | None = None) -> Floats:
    """Each sample's share of variants with a call or a dosage, leaving Y aside."""
    view = genotypes.select_variants(genotypes.chromosome_kinds != Kind.Y)
    missing = np.zeros(view.shape[0], dtype=np.int64)
    with using_threads(threads):
        for block in view.reported_blocks("Counting each sample's calls"):
            if view.has_dosages:
                missing += np.isnan(view.dosages(block)).sum(axis=0, dtype=np.int32)
            else:
                missing += _core.count_missing_by_sample(view.calls(block), view.shape[0])
    return 1 - missing / max(view.shape[1], 1)


def hardy_weinberg(genotypes: "Genotypes", *, threads: int | None = None) -> Floats:
    """Each variant's exact p-value. X is tested without males, Z without females; Y, MT get 1."""
    kinds = genotypes.chromosome_kinds
    on_x = kinds == Kind.X
    with using_threads(threads):
        counts = genotypes.code_counts.copy()
        if on_x.any():
            view = genotypes.select_variants(on_x)
            is_diploid = view.sex != sex_with_one_copy(view.variants["chromosome"])
            counts[on_x] = view.select_samples(is_diploid).code_counts
        counts[(kinds == Kind.Y) | (kinds == Kind.MT)] = 0
        return _core.hardy_weinberg_p(counts)


def differential_missingness(
    genotypes: "Genotypes", status: ArrayLike, *, threads: int | None = None
) -> Floats:
    """Fisher's exact p-value for each variant's call rate differing between cases and controls.

    `status` is 1 for a case, 0 for a control and NaN for neither, in the samples' order.
    """
    groups = [np.asarray(status) == code for code in (1, 0)]
    if groups[0].shape != genotypes.shape[:1] or not all(group.any() for group in groups):
        raise InputError("The test of differential missingness needs both cases and controls.")
    cells = []
    with using_threads(threads):
        for group in groups:
            called = genotypes.select_samples(group).summary.called
            cells += [called, group.sum() - called]
        return _core.fisher_exact_p(np.column_stack(cells).astype(np.int32))


def imputation_quality(genotypes: "Genotypes", *, threads: int | None = None) -> Floats:
    """The file's own score where it has one, else the dosages' variance over 2p(1 - p)."""
    reported = genotypes.source.quality
    if reported is None and not genotypes.has_dosages:
        raise InputError(
            "--info needs dosages or an imputation score (R2, DR2 or INFO), but "
            f"{genotypes.samples.origin} comes with hard calls only."
        )
    quality = np.full(genotypes.shape[1], np.nan)
    if reported is not None:
        quality = reported[genotypes.variant_index]
    if not genotypes.has_dosages:
        return np.where(np.isnan(quality), 1.0, quality)
    if np.isnan(quality).any():
        with using_threads(threads):
            summary = genotypes.summary
        expected = 2 * summary.frequency * (1 - summary.frequency)
        ratio = summary.variance / np.where(expected > 0, expected, np.inf)
        quality = np.where(np.isnan(quality), ratio, quality)
    return quality


def count_codes(genotypes: "Genotypes") -> NDArray[np.int32]:
    """Variants x (two copies, missing, one copy, none)."""
    counts = np.empty((genotypes.shape[1], 4), dtype=np.int32)
    with using_threads():
        for block in genotypes.reported_blocks("Counting alleles"):
            counts[block] = _core.count_codes(_hard_calls(genotypes, block), genotypes.shape[0])
    return counts


def _hard_calls(genotypes: "Genotypes", block: slice) -> PackedCalls:
    if not genotypes.has_dosages:
        return genotypes.calls(block)
    dosages = genotypes.dosages(block)
    nearest = np.rint(dosages)
    nearest[np.abs(dosages - nearest) > HARD_CALL_DISTANCE + 1e-6] = np.nan
    packed = _core.pack(nearest)
    assert packed is not None
    return packed
