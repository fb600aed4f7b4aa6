"""Haplotypes in local LD, from a Markov chain along each chromosome.

Each haplotype carries a uniform number along the chromosome, and has the minor allele where that
number is below the allele's frequency. Recombination draws the number afresh.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from heritas.arrays import Float32s, Indices, Mask

VARIANTS_PER_REGION = 200
BASES_PER_VARIANT = 1000


def markov_alleles(
    chromosome: Indices,
    founders: Indices,
    step: int,
    maf: Sequence[float],
    ld: float,
    fst: float,
    rng: np.random.Generator,
) -> Iterator[tuple[Mask, Indices]]:
    """Blocks of `step` variants x 2 x founders, with their positions.

    Each population's frequencies are drawn as by Balding and Nichols (1995, Genetica 96:3).
    """
    variants = len(chromosome)
    place = np.arange(variants) - np.searchsorted(chromosome, chromosome)
    quantiles = np.linspace(0, 1, len(maf))
    frequency = np.exp(np.interp(rng.random((variants, 1)), quantiles, np.log(maf)))
    regional = np.exp(rng.normal(0, 0.7, variants))[np.arange(variants) // VARIANTS_PER_REGION]
    recombination = np.where(place == 0, 1, 1 - ld**regional)
    edges = [0, *np.cumsum(founders)]
    if fst:
        weight = 1 / fst - 1
        frequency = rng.beta(
            weight * frequency, weight * (1 - frequency), (variants, len(founders))
        )
    groups = [slice(*pair) for pair in pairwise(edges)] if fst else [slice(None)]

    haplotypes = np.empty((2, edges[-1]), np.float32)
    for start in range(0, variants, step):
        run = slice(start, start + step)
        block = np.empty((len(place[run]), *haplotypes.shape), bool)
        limits = frequency[run].astype(np.float32)
        for alleles, chance, own in zip(block, recombination[run], limits, strict=True):
            _recombine(haplotypes.ravel(), chance, rng)
            for group, limit in zip(groups, own, strict=True):
                np.less(haplotypes[:, group], limit, out=alleles[:, group])
        yield block, (place[run] + 1) * BASES_PER_VARIANT


def random_cells(chance: float, cells: int, rng: np.random.Generator) -> Indices:
    """Draws with replacement that touch each of so many cells with this chance."""
    return rng.integers(cells, size=_hits(chance, cells, rng))


def _recombine(haplotypes: Float32s, chance: float, rng: np.random.Generator) -> None:
    if chance > 0.999:
        rng.random(dtype=np.float32, out=haplotypes)
    else:
        count = _hits(chance, len(haplotypes), rng)
        haplotypes[rng.integers(len(haplotypes), size=count)] = rng.random(count, np.float32)


def _hits(chance: float, cells: int, rng: np.random.Generator) -> int:
    return int(rng.poisson(-cells * np.log1p(-chance)))
