"""The simulated traits of a comparison, and what is true of them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices, Mask
from heritas.cluster import map_tasks
from heritas.genotypes import Genotypes
from heritas.relatedness import Grm
from heritas.relatedness.operator import GrmOperator
from heritas.runtime import progress
from heritas.simulation import Architecture
from heritas.simulation.groups import Groups
from heritas.simulation.traits import draw_traits


@dataclass(frozen=True, eq=False)
class Replicates:
    """Arrays have a column for each trait: every architecture's first, then its second."""

    table: pd.DataFrame
    """Each trait's architecture, replicate, true_h2 and prevalence."""
    values: Floats
    genetic: Floats
    """In units of the SD that the effects would give without LD, so as not to depend on it."""
    partition: Floats
    """The true h2 in each MAF bin."""


@dataclass(frozen=True, eq=False)
class Plan:
    """How to draw a trait. Each has its own causal variants and its own stream of numbers."""

    genotypes: Genotypes
    architectures: dict[str, Architecture]
    eligible: dict[str, Mask]
    groups: Groups
    edges: Sequence[float]
    """Of the MAF bins."""
    seed: int

    def draw(self, replicates: int) -> Replicates:
        items = [(name, number) for number in range(replicates) for name in self.architectures]
        # Groups are found here, once, so that workers get them ready.
        for architecture in self.architectures.values():
            if architecture.shared_environment:
                _ = self.groups.family
            if architecture.shift:
                _ = self.groups.gradient
        drawn = []
        with progress("Simulating traits", len(items)) as advance:
            for trait in map_tasks(_draw, self, items):
                drawn.append(trait)
                advance(1)
        table = pd.DataFrame(
            {
                **{"architecture": name, "replicate": number + 1},
                "true_h2": self.architectures[name].h2,
                "prevalence": self.architectures[name].prevalence,
            }
            for name, number in items
        )
        return Replicates(table, *map(np.column_stack, zip(*drawn, strict=True)))


def _draw(plan: Plan, item: tuple[str, int]) -> tuple[Floats, Floats, Floats]:
    name, number = item
    architecture, summary = plan.architectures[name], plan.genotypes.summary
    rng = np.random.default_rng([plan.seed, zlib.crc32(name.encode()), number])
    trait = draw_traits(plan.genotypes, architecture, plan.eligible[name], plan.groups, 1, rng)
    causal = summary[trait.causal]
    bins = np.searchsorted(plan.edges, causal.maf.round(12), side="right")
    shares = np.bincount(bins, trait.effects[:, 0] ** 2 * causal.variance, len(plan.edges) + 1)
    total = shares.sum() or 1
    return trait.values[:, 0], trait.genetic[:, 0] / total**0.5, architecture.h2 * shares / total


def causal_r2(grm: Grm | GrmOperator, replicates: Replicates, rows: Indices) -> Floats:
    """For each trait, the mean r2 between its causal variants and the GRM's, over all pairs.

    That is the covariance of the two sets' relatedness (Yang et al. 2015, Nature Genetics 47:1114),
    and products of genetic values stand for the causal set's.
    """
    genetic = replicates.genetic[rows] - replicates.genetic[rows].mean(axis=0)
    variance, size = genetic.var(axis=0), len(rows)
    vectors = np.column_stack([np.ones(size), genetic])
    products = grm @ vectors - grm.diagonal[:, None] * vectors
    means = (vectors * products).sum(axis=0) / (size * (size - 1) * grm.diagonal.mean())
    return np.where(variance > 0, means[1:] + means[0] * variance / (size - 1), np.nan)
