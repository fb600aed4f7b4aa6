"""Additive traits on given genotypes."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices, Mask
from heritas.cluster import map_tasks, worker_count
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.genotypes.filters import require_between
from heritas.io.frames import TableLike
from heritas.runtime import checked_seed, in_parallel
from heritas.simulation.architecture import Architecture
from heritas.simulation.designs import covariance_root
from heritas.simulation.groups import Groups

SHARES, MOST_PARTIAL_SUMS = 8, 1 << 24
"""Of the causal variants, for the threads. Their number must not depend on those, or the rounding
would."""


@dataclass(frozen=True, eq=False)
class Traits:
    """Arrays have a column for each trait."""

    values: Floats
    """As observed: with a prevalence, 1 for a case, 0 for a control and NaN if not ascertained."""
    liability: Floats
    """The sum of the genetic values and the environment."""
    genetic: Floats
    causal: Indices
    """Positions among the variants."""
    effects: Floats
    """Of a copy of each causal variant's counted allele."""

    @property
    def names(self) -> list[str]:
        return [f"trait{number + 1}" for number in range(self.values.shape[1])]


def simulate_traits(
    genotypes: Genotypes,
    *,
    h2: float,
    traits: int = 1,
    eligible: Mask | None = None,
    family_labels: TableLike | None = None,
    population_labels: TableLike | None = None,
    seed: int = 0,
    **architecture: Any,
) -> pd.DataFrame:
    """The columns FID, IID, trait1, trait2 and so on, each with expected variance 1.

    Effects of standardised variants are normal, and are not rescaled, so these traits follow
    GREML's model. They share their causal variants but not their effects. `heritas.simulate` also
    gives the truth.

    Args:
        eligible: Narrows the variants that may be causal.
        architecture: The other fields of `Architecture`, such as `causal` and `shift`.
    """
    plan, rng = Architecture(h2, **architecture), np.random.default_rng(checked_seed(seed))
    candidates = plan.eligible(genotypes) & (True if eligible is None else eligible)
    groups = Groups(genotypes, family_labels, population_labels)
    drawn = draw_traits(genotypes, plan, candidates, groups, traits, rng, rescale=False)
    return genotypes.samples.to_frame().join(pd.DataFrame(drawn.values, columns=drawn.names))


def draw_traits(
    genotypes: Genotypes,
    architecture: Architecture,
    eligible: Mask,
    groups: Groups,
    traits: int,
    rng: np.random.Generator,
    *,
    rescale: bool = True,
) -> Traits:
    """With `rescale`, the variance of each trait's genetic values in the sample is exactly h2."""
    require_between("--traits", traits, 1, np.inf)
    if not eligible.any():
        raise InputError(f"No variant that varies is in the causal class '{architecture.name}'.")
    causal = np.sort(rng.permutation(np.flatnonzero(eligible))[: architecture.causal])
    view = genotypes.select_variants(causal)
    means = 2 * view.summary.frequency
    heterozygosity = means * (1 - means / 2)
    shares = heterozygosity ** (1 + architecture.causal_power)
    effects = _normals(rng, architecture.h2 / len(causal), len(causal), traits, architecture.rg)
    inbreeding = view.summary.mean_diagonal or 1  # It doubles a variant's variance.
    effects /= np.sqrt(inbreeding * heterozygosity * shares.mean() / shares)[:, None]

    batches = np.array_split(effects, max(1, min(worker_count(), traits)), axis=1)
    genetic = np.hstack(list(map_tasks(_genetic_values, view, batches)))
    if rescale and architecture.h2:
        if not (spread := genetic.std(axis=0)).all():
            raise InputError("The causal variants are the same in every sample.")
        genetic, effects = (part * np.sqrt(architecture.h2) / spread for part in (genetic, effects))
    liability = genetic + _environment(architecture, groups, genetic.shape, rng)
    values = liability
    if architecture.prevalence is not None:
        values = np.column_stack([_status(own, architecture, rng) for own in liability.T])
    return Traits(values, liability, genetic, causal, effects)


def _environment(
    architecture: Architecture, groups: Groups, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    (samples, traits), correlation = shape, architecture.re
    values = _normals(rng, architecture.noise, samples, traits, correlation)
    if variance := architecture.shared_environment:
        families = int(groups.family.max()) + 1
        values += _normals(rng, variance, families, traits, correlation)[groups.family]
    if architecture.shift:
        values += np.sqrt(architecture.shift) * groups.gradient[:, None]
    return values


def _normals(
    rng: np.random.Generator, variance: float, rows: int, traits: int, correlation: float
) -> Floats:
    values = rng.normal(0, np.sqrt(variance), (rows, traits))
    if not correlation:
        return values
    if traits < 2:
        raise InputError("--rg and --re need at least 2 --traits.")
    if correlation < -1 / (traits - 1):
        raise InputError(f"{traits} traits cannot all have the correlation {correlation:g}.")
    return values @ covariance_root(correlation + (1 - correlation) * np.eye(traits))


def _status(liability: Floats, architecture: Architecture, rng: np.random.Generator) -> Floats:
    assert architecture.prevalence is not None
    cases, fraction = round(architecture.prevalence * len(liability)), architecture.case_fraction
    if not 0 < cases < len(liability):
        raise InputError(
            f"At a prevalence of {architecture.prevalence:g}, {len(liability):,} samples do not "
            "hold both cases and controls."
        )
    status = np.zeros(len(liability))
    status[np.argsort(liability)[-cases:]] = 1
    if fraction is not None:
        total = min(cases / fraction, (len(status) - cases) / (1 - fraction))
        for code, share in (1, fraction), (0, 1 - fraction):
            members = rng.permutation(np.flatnonzero(status == code))
            status[members[max(1, round(total * share)) :]] = np.nan
    return status


def _genetic_values(view: Genotypes, effects: Floats) -> Floats:
    """In float64, which `GenotypeMatrix` is not, so that the written truth rebuilds them."""
    (samples, variants), means = view.shape, 2 * view.summary.frequency
    # A block stays in the cache, unless many traits make a deeper one pay.
    step = 1 + min(max(1 << 19, samples * effects.shape[1]), 1 << 22) // samples

    def summed(starts: Indices) -> Floats:
        values = np.zeros((effects.shape[1], samples))
        for block in (slice(start, start + step) for start in starts.tolist()):
            centred = view.dosages(block) - means[block, None]
            if (view.summary.called[block] < samples).any():
                centred[np.isnan(centred)] = 0
            values += effects[block].T @ centred
        return values

    starts = np.arange(0, variants, step)
    shares = min(SHARES, len(starts), 2 + MOST_PARTIAL_SUMS // (samples * effects.shape[1]))
    parts = in_parallel(summed, np.array_split(starts, shares))
    return np.ascontiguousarray(reduce(np.add, parts).T)
