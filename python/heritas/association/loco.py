"""The mixed model whose random effect is every autosome but the one being tested."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from heritas import _core
from heritas.arrays import Float32s, Indices, Mask
from heritas.association.table import Table
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes
from heritas.genotypes.chromosomes import chromosome_codes
from heritas.io.grm import packed_size
from heritas.memory import memory_budget, require_memory
from heritas.relatedness import VariantModel, component_grms
from heritas.relatedness.build import grm_bytes
from heritas.runtime import Advance
from heritas.variance.solution import Problem

MOST_PARTS = 50


@dataclass
class Background:
    """One trait's polygenic fits."""

    shares: dict[str, float] = field(default_factory=dict)
    unsettled: list[str] = field(default_factory=list)
    trace_error: float = 0
    """Carried from each fit to the next, which it brings nearer its optimum."""

    @property
    def notes(self) -> tuple[str, ...]:
        note = (
            f"For chromosomes {listed(self.unsettled)}, the polygenic fit reached the edge of the "
            "valid variances or did not converge, so treat their p-values with care."
        )
        return (note,) * bool(self.unsettled)


def scan_loco(
    genotypes: Genotypes, cohort: Sequence[Problem], table: Table, advance: Advance
) -> dict[str, Background]:
    """Fills in the table for traits on the same samples, refitting REML for each chromosome."""
    basis = cohort[0].basis
    samples = len(basis.rows)
    needed = loco_bytes(samples) + table.bytes
    require_memory(
        needed,
        f"A mixed-model scan of {samples:,} samples",
        "Use fewer samples (--keep), or a linear scan of unrelated samples with their PCs as "
        "covariates.",
    )
    view = genotypes.select_samples(basis.rows)
    backgrounds = {problem.design.trait: Background() for problem in cohort}
    scan = _core.MixedScan(samples)
    for name, places, values in _other_chromosomes(view, (memory_budget() - needed) / 4):
        for problem in cohort:
            own = backgrounds[problem.design.trait]
            fit = scan.fit(values, basis.q, problem.y, own.trace_error)
            own.shares[name], is_settled, own.trace_error = fit
            own.unsettled += [] if is_settled else [name]
            table.fill(scan, [problem], view.select_variants(places), places, advance)
    return backgrounds


def loco_bytes(samples: int) -> int:
    """The sum of the GRMs, one of them as it is built, and a float32 square."""
    return grm_bytes(samples, 2) + 4 * samples**2


def _other_chromosomes(view: Genotypes, room: float) -> Iterator[tuple[str, Indices, Float32s]]:
    """Each part's name, its variants, and the GRM of the autosomes outside it.

    That is the mean of their own GRMs, weighted by their variants. Those that do not fit in `room`
    bytes are built twice.
    """
    varies = view.summary.maf > 0
    parts = _autosomal_parts(view, varies)
    sizes = {name: int(varies[places].sum()) for name, places in parts.items()}

    def summed(name: str) -> Float32s:
        own = view.select_variants(parts[name])
        (grm,) = component_grms(own, VariantModel.single(own.shape[1], name))
        return np.multiply(grm.values, sizes[name], out=grm.values)

    total, kept = np.zeros(packed_size(view.shape[0]), np.float32), {}
    for name in parts:
        values = summed(name)
        total += values
        if (room := room - values.nbytes) > 0:
            kept[name] = values
    is_left, variants = np.ones(view.shape[1], bool), sum(sizes.values())
    for name, places in parts.items():
        values = kept.pop(name) if name in kept else summed(name)
        np.subtract(total, values, out=values)
        yield name, places, np.multiply(values, 1 / (variants - sizes[name]), out=values)
        is_left[places] = False
    if (is_left & varies).any():
        yield "other", np.flatnonzero(is_left), np.multiply(total, 1 / variants, out=total)


def _autosomal_parts(view: Genotypes, varies: Mask) -> dict[str, Indices]:
    """Each autosome's variants. Where there are very many scaffolds, neighbours share a part."""
    places = view.autosomes().variant_positions_in(view)
    codes, names = chromosome_codes(view.variants["chromosome"].iloc[places])
    sizes = np.bincount(codes, varies[places], len(names))
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        raise InputError(
            "--loco needs variants on at least two autosomes, since each is tested against the "
            "others. Give the whole genome, without --chr."
        )
    part = np.arange(len(names))
    if len(present) > MOST_PARTS:
        part = (np.cumsum(sizes) - sizes / 2) * MOST_PARTS // sizes.sum()
    parts = {}
    for number in np.unique(part[present]):
        members = np.flatnonzero(part == number)
        name = names[members[0]] + f" to {names[members[-1]]}" * (len(members) > 1)
        parts[name] = places[np.isin(codes, members)]
    return parts
