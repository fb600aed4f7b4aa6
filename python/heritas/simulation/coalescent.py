"""Haplotypes with the LD and frequency spectrum of sequence data, from msprime."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from heritas.arrays import Floats, Indices, Mask
from heritas.errors import InputError
from heritas.extras import import_extra

# A population that has lately grown, so that most variants are rare.
ANCESTRAL_SIZE, PRESENT_SIZE, GROWTH_GENERATIONS = 10_000, 500_000, 400
GROWTH_RATE = float(np.log(PRESENT_SIZE / ANCESTRAL_SIZE) / GROWTH_GENERATIONS)
RECOMBINATION_RATE = 1e-8
# A third of the human rate, so that a given number of variants spans more of a genome.
MUTATION_RATE = 4e-9
# Regions are independent, since the coalescent's time grows with the square of their length.
REGION_BASES = 1_000_000
LEAST_COPIES = 5
MOST_EMPTY_REGIONS = 10


def coalescent_alleles(
    chromosome: Indices,
    founders: Indices,
    step: int,
    maf: tuple[float, float] | None,
    fst: float,
    rng: np.random.Generator,
) -> Iterator[tuple[Mask, Indices]]:
    """Blocks of up to `step` variants x 2 x founders, with their positions.

    Variants are those within the limits `maf`, or else those with 5 or more minor alleles.
    """
    msprime = import_extra("msprime", "coalescent", "The coalescent model")
    haplotypes = 2 * int(founders.sum())
    copies = (min(LEAST_COPIES, haplotypes // 2), haplotypes)
    limits = copies if maf is None else (maf[0] * haplotypes, maf[1] * haplotypes)
    sizes = founders if fst else founders.sum(keepdims=True)
    demography = _demography(msprime, len(sizes), fst)
    for variants in np.bincount(chromosome):
        sites = islice(_sites(msprime, demography, sizes, limits, rng), variants)
        while block := list(islice(sites, step)):
            alleles, positions = zip(*block, strict=True)
            yield np.stack(alleles), np.array(positions)


def _sites(
    msprime: Any,
    demography: Any,
    sizes: Indices,
    copies: tuple[float, float],
    rng: np.random.Generator,
) -> Iterator[tuple[Mask, int]]:
    """An endless chromosome. True is the minor allele."""
    found = 0
    for region in count():
        seeds = rng.integers(1, 2**32, 2)
        ancestry = msprime.sim_ancestry(
            dict(enumerate(sizes.tolist())),
            demography=demography,
            sequence_length=REGION_BASES,
            recombination_rate=RECOMBINATION_RATE,
            random_seed=seeds[0],
        )
        trees = msprime.sim_mutations(ancestry, MUTATION_RATE, model="binary", random_seed=seeds[1])
        positions = trees.sites_position.astype(np.int64) + region * REGION_BASES + 1
        for site, position in zip(trees.variants(copy=False), positions, strict=True):
            alleles = site.genotypes != 0
            derived = np.count_nonzero(alleles)
            if copies[0] <= (minor := min(derived, len(alleles) - derived)) <= copies[1]:
                found += 1
                yield (alleles if minor == derived else ~alleles).reshape(-1, 2).T.copy(), position
        if not found and region >= MOST_EMPTY_REGIONS:
            raise InputError("The coalescent gives no variant in that range of MAF. Widen it.")


def _demography(msprime: Any, populations: int, fst: float) -> Any:
    """Populations that split at once, and have the same history of size as their ancestor."""
    demography = msprime.Demography()
    for _ in range(populations + bool(fst)):
        demography.add_population(initial_size=PRESENT_SIZE, growth_rate=GROWTH_RATE)
    demography.add_population_parameters_change(
        GROWTH_GENERATIONS, initial_size=ANCESTRAL_SIZE, growth_rate=0
    )
    if fst:
        derived = list(range(populations))
        demography.add_population_split(_split_time(fst), derived=derived, ancestral=populations)
    demography.sort_events()
    return demography


def _split_time(fst: float) -> float:
    """Fst is 1 less the ratio of mean coalescence times, within populations to between them."""
    times = np.arange(GROWTH_GENERATIONS + 1)
    apart: Floats = np.cumprod(1 - np.exp(GROWTH_RATE * times) / (2 * PRESENT_SIZE))
    remaining = (np.cumsum(apart[::-1])[::-1] + 2 * ANCESTRAL_SIZE * apart[-1]) / apart
    between = remaining[0] / (1 - fst)
    beyond = max(between - times[-1] - remaining[-1], 0)
    return float(np.interp(between, times + remaining, times) + beyond)
