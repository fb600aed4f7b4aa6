"""Matrices made from other matrices, or from groups of samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas import _core
from heritas.arrays import Float32s, Floats
from heritas.errors import InputError
from heritas.genotypes.filters import require_between
from heritas.io.grm import packed_size
from heritas.relatedness.matrix import Grm, GrmLike, read_grm
from heritas.relatedness.operator import GrmOperator
from heritas.relatedness.relatives import RelatedPairs
from heritas.runtime import in_parallel, using_threads
from heritas.samples import Samples

MERGED_AT_ONCE = 1 << 16


def on_shared_samples(grms: Sequence[Grm]) -> list[Grm]:
    """The GRMs on the samples that all of them have, in the first one's order."""
    first = grms[0].samples
    positions = np.array([first.positions_in(grm.samples) for grm in grms])
    is_shared = (positions >= 0).all(axis=0)
    if not is_shared.any():
        raise InputError("No sample is in every one of the GRMs.")
    step = None if is_shared.all() else "not in every GRM"
    return [g.select_samples(p[is_shared], step) for g, p in zip(grms, positions, strict=True)]


def merge_grms(grms: Sequence[GrmLike], *, name: str = "G") -> Grm:
    """The GRM of all the parts' variants together, on their shared samples.

    Each entry is the mean of the parts' entries, weighted by the variants behind them.
    """
    if isinstance(grms, str) or not len(grms):
        raise InputError("Give the GRMs to merge as a list of one or more.")
    given = [read_grm(grm) for grm in grms]
    parts = on_shared_samples(given)
    values, counts = np.empty((2, len(parts[0].values)), np.float32)

    def merge(start: int) -> None:
        run = slice(start, start + MERGED_AT_ONCE)
        total, count = np.zeros((2, len(values[run])))
        for part in parts:
            if part.variant_counts is None or not part.variant_counts[run].min() >= 0:
                raise InputError(
                    f"To be merged, {part.name} needs the counts of variants in its .grm.N.bin."
                )
            total += np.multiply(part.values[run], part.variant_counts[run], dtype=np.float64)
            count += part.variant_counts[run]
        values[run], counts[run] = total / np.maximum(count, 1), count

    in_parallel(merge, range(0, len(values), MERGED_AT_ONCE))
    _refuse_repeats(parts)
    notes = _compare_codings(given)
    return Grm(values, parts[0].samples, counts, name, parts[0].counts, notes, parts[0].role)


def _refuse_repeats(parts: Sequence[Grm]) -> None:
    earlier: dict[bytes, int] = {}
    for place, part in enumerate(parts):
        first = earlier.setdefault(part.values[:4096].tobytes(), place)
        if first != place and np.array_equal(parts[first].values, part.values):
            raise InputError(
                f"GRMs {first + 1} and {place + 1} of the list ({parts[first].name} and "
                f"{part.name}) are the same, so its variants would count twice. List each once."
            )


def _compare_codings(parts: Sequence[Grm]) -> tuple[str, ...]:
    """Files do not record their coding, but the entries' sum shows it.

    It is near 0 for an additive GRM on its samples' own frequencies, and near the trace or above
    for a dominance GRM.
    """
    remedy = "Only GRMs of one kind can be merged; fit the others beside them with --mgrm."
    if unlike := [part for part in parts if part.role != parts[0].role]:
        raise InputError(f"{parts[0].name} and {unlike[0].name} are of different kinds. {remedy}")
    ratios = np.array([(part @ np.ones(len(part))).sum() / part.diagonal.sum() for part in parts])
    if ratios.min() > 0.1 or ratios.max() < 0.5:
        return ()
    centred, other = parts[int(ratios.argmin())], parts[int(ratios.argmax())]
    finding = (
        f"{centred.name} is centred on its samples, but {other.name} is not, as when it is a "
        "dominance GRM, a subset, or built on other frequencies."
    )
    if np.array_equal(centred.variant_counts, other.variant_counts):  # type: ignore[arg-type]
        raise InputError(f"{finding} Their counts of variants are the same too. {remedy}")
    return (finding,)


def threshold_grm(grm: GrmLike, cutoff: float = 0.05) -> Grm:
    """The GRM with entries up to `cutoff` set to 0 (Zaitlen et al. 2013, PLoS Genet 9:e1003520)."""
    require_between("--threshold", cutoff, 0, 2)
    whole = read_grm(grm)
    values = np.where(whole.values > np.float32(cutoff), whole.values, np.float32(0))
    return replace(
        whole, values=values, name=f"{whole.name}>{cutoff:g}", role="family", variants=None
    )


def threshold_operator(grm: GrmOperator, pairs: RelatedPairs) -> GrmOperator:
    """What `threshold_grm` gives at the cutoff of a GRM's related pairs, as a sparse matrix."""
    from scipy.sparse import csr_array

    entries: Any = pairs.relatedness.astype(np.float64), (pairs.second, pairs.first)
    lower = csr_array(entries, (len(grm), len(grm)))
    diagonal = np.where(grm.diagonal > pairs.cutoff, grm.diagonal, 0)
    matrix, name = _Sparse(len(grm), lower, diagonal), f"{grm.name}>{pairs.cutoff:g}"
    return GrmOperator(matrix, diagonal, grm.samples, name, grm.counts, role="family")


@dataclass(frozen=True, eq=False)
class _Sparse:
    size: int
    lower: Any
    diagonal: Floats

    def multiply(self, block: Floats, /) -> Floats:
        return np.asarray(
            self.lower @ block + self.lower.T @ block + self.diagonal[:, None] * block
        )


def without_axes(grm: Grm, eigenvalues: Floats, eigenvectors: Floats) -> Grm:
    """The GRM less some of its principal components."""
    factors = np.ones(len(grm))
    with using_threads():
        values = _core.update_packed(grm.values, eigenvectors * -eigenvalues, eigenvectors, factors)
    return replace(grm, values=values)


def group_matrix(samples: Samples, labels: ArrayLike, name: str) -> Grm:
    """1 for two samples with the same label, such as a cage or household, and otherwise 0."""
    return Grm(_same_label(labels, len(samples)), samples, name=name, role="other")


def interaction_grm(grm: Grm, labels: ArrayLike, name: str) -> Grm:
    """The GRM within each environment and 0 between them, for effects that differ by it."""
    values = _same_label(labels, len(grm))
    values *= grm.values
    return Grm(values, grm.samples, name=name, role="other")


def _same_label(labels: ArrayLike, samples: int) -> Float32s:
    """A sample whose label is missing is in a group of its own."""
    if np.shape(labels) != (samples,):
        raise InputError(f"There must be one label for each of the {samples:,} samples.")
    codes = pd.factorize(np.asarray(labels))[0]
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    values = np.empty(packed_size(len(codes)), np.float32)
    for row, code in enumerate(codes):
        values[packed_size(row) : packed_size(row + 1)] = codes[: row + 1] == code
    return values
