"""The steps of `Genotypes.filter` and of the choice of chromosomes. Each records its count."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from heritas.arrays import Mask
from heritas.errors import InputError, listed
from heritas.genotypes import quality
from heritas.genotypes.chromosomes import Kind, chromosome_codes, on_chromosomes
from heritas.io.frames import SamplesLike, VariantsLike, sample_list, variant_list
from heritas.io.layout import EmptyTableError

if TYPE_CHECKING:
    from heritas.genotypes.view import Genotypes

ROUNDING = 1e-12
"""A figure exactly at its threshold passes, however the division rounded."""


def require_between(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        limits = f"lie between {low:g} and {high:g}" if high < np.inf else f"be at least {low:g}"
        raise InputError(f"{option} must {limits}, not {value:g}.")


def keep_samples(view: "Genotypes", passing: Mask, step: str, remedy: str = "") -> "Genotypes":
    if not passing.any():
        raise InputError(
            f"No sample is left: the last {len(passing):,} were removed ({step}). {remedy}".strip()
        )
    return view if _is_repeat(view, passing, step) else view.select_samples(passing, step)


def keep_variants(view: "Genotypes", passing: Mask, step: str, remedy: str = "") -> "Genotypes":
    if not passing.any():
        raise InputError(
            f"No variant is left: the last {len(passing):,} were removed ({step}). {remedy}".strip()
        )
    return view if _is_repeat(view, passing, step) else view.select_variants(passing, step)


def by_sample_lists(
    view: "Genotypes", keep: SamplesLike | None, remove: SamplesLike | None
) -> "Genotypes":
    everyone = view.source.samples
    if keep is not None:
        found = everyone.positions_in(sample_list(keep, everyone)) >= 0
        view = keep_samples(view, found[view.sample_index], "not in the keep list")
    if remove is not None:
        found = np.zeros(len(everyone), dtype=bool)
        with suppress(EmptyTableError):  # As when a search for relatives found none.
            found = everyone.positions_in(sample_list(remove, everyone), may_be_disjoint=True) >= 0
        view = keep_samples(view, ~found[view.sample_index], "in the remove list")
    return view


def by_variant_lists(
    view: "Genotypes", extract: VariantsLike | None, exclude: VariantsLike | None
) -> "Genotypes":
    if extract is not None:
        remedy = f"Their IDs look like {listed(view.variants['id'], 3)}."
        view = keep_variants(view, _is_listed(view, extract), "not in the extract list", remedy)
    if exclude is not None:
        found = np.zeros(view.shape[1], dtype=bool)
        with suppress(EmptyTableError):
            found = _is_listed(view, exclude)
        view = keep_variants(view, ~found, "in the exclude list")
    return view


def by_chromosome(view: "Genotypes", wanted: str | int | Iterable[str | int]) -> "Genotypes":
    passing = on_chromosomes(view.variants["chromosome"], wanted, view.last_autosome)
    return keep_variants(view, passing, "on other chromosomes", _chromosomes_present(view))


def by_call_rate(view: "Genotypes", mind: float | None, geno: float | None) -> "Genotypes":
    if mind is not None:
        passing = 1 - quality.sample_call_rates(view) <= mind + ROUNDING
        view = keep_samples(view, passing, f"missing over {100 * mind:g}% of calls")
    if geno is not None:
        passing = 1 - view.summary.called / view.shape[0] <= geno + ROUNDING
        view = keep_variants(view, passing, f"missing over {100 * geno:g}% of calls")
    return view


def by_frequency(
    view: "Genotypes", maf: float | None, max_maf: float | None, mac: float | None
) -> "Genotypes":
    if maf is not None:
        view = keep_variants(view, view.summary.maf >= maf - ROUNDING, f"MAF below {maf:g}")
    if max_maf is not None:
        passing = view.summary.maf <= max_maf + ROUNDING
        view = keep_variants(view, passing, f"MAF above {max_maf:g}")
    if mac is not None:
        passing = (view.summary.maf + ROUNDING) * 2 * view.summary.called >= mac
        view = keep_variants(view, passing, f"minor allele count below {mac:g}")
    return view


def autosomes(view: "Genotypes") -> "Genotypes":
    passing = view.chromosome_kinds == Kind.AUTOSOME
    if passing.all():
        return view
    if view.autosome_num is None:
        _refuse_diploid_codes(view)
    remedy = f"{_chromosomes_present(view)} If these are autosomes, pass --autosome-num."
    return keep_variants(view, passing, "on a sex chromosome, MT or chromosome 0", remedy)


def x_chromosome(view: "Genotypes") -> "Genotypes":
    passing = view.chromosome_kinds == Kind.X
    return keep_variants(view, passing, "not on the X chromosome", _chromosomes_present(view))


def _is_repeat(view: "Genotypes", passing: Mask, step: str) -> bool:
    return bool(passing.all()) and any(count.step == step for count in view.counts)


def _is_listed(view: "Genotypes", variants: VariantsLike) -> Mask:
    return variant_list(variants, view.source.variants["id"])[view.variant_index]


def _chromosomes_present(view: "Genotypes") -> str:
    return f"The data have chromosomes {listed(view.variants['chromosome'].unique(), 30)}."


def _refuse_diploid_codes(view: "Genotypes") -> None:
    """Stops if 24 or 26, which would be left out as Y or MT, is heterozygous like an autosome."""
    for kind in Kind.Y, Kind.MT:
        part = view.select_variants(view.chromosome_kinds == kind)
        codes, distinct = chromosome_codes(part.variants["chromosome"])
        is_numbered = np.array([label.isdecimal() for label in distinct], dtype=bool)
        two, _, one, none = part.select_variants(is_numbered[codes]).code_counts.T.astype(float)
        expected = (
            (2 * two + one) * (2 * none + one) / np.maximum(2 * (two + one + none), 1)
        ).sum()
        if expected >= 10 and one.sum() > expected / 2:
            raise InputError(
                f"Chromosome {distinct[is_numbered][0]} is PLINK's code for {kind.name}, but it is "
                f"as heterozygous as an autosome in {view.samples.origin}. Give the species' "
                "number of autosomes with --autosome-num (22 for humans)."
            )
