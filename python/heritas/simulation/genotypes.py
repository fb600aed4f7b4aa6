"""Unrelated samples whose variants are in local LD."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Float32s, PackedCalls
from heritas.genotypes import Genotypes
from heritas.io.array import PackedSource
from heritas.io.rows import row_bytes
from heritas.runtime import progress
from heritas.samples import Samples

VARIANTS_PER_REGION = 200
BASES_PER_VARIANT = 1000


def simulate_genotypes(
    samples: int,
    variants: int,
    *,
    maf: Sequence[float] = (0.01, 0.5),
    ld: float = 0.9,
    missing: float = 0.0,
    chromosomes: int = 22,
    seed: int = 0,
) -> Genotypes:
    """Hard calls in memory, 1 kb apart.

    Each haplotype carries a uniform number along the chromosome, and has the minor allele where
    that number is below the allele's frequency. Recombination draws the number afresh.

    Args:
        maf: Edges of ranges of frequency. Each range gets an equal share of the variants, uniform
            in it on a log scale.
        ld: The typical chance that a haplotype does not recombine between neighbours. It varies
            from region to region; 0 gives unlinked variants.
        missing: The share of calls to blank at random.
    """
    rng = np.random.default_rng(seed)
    chromosome = np.arange(variants) * chromosomes // variants
    place = np.arange(variants) - np.searchsorted(chromosome, chromosome)
    quantiles = np.linspace(0, 1, len(maf))
    frequency = np.exp(np.interp(rng.random(variants), quantiles, np.log(maf))).astype(np.float32)
    regional = np.exp(rng.normal(0, 0.7, variants))[np.arange(variants) // VARIANTS_PER_REGION]
    recombination = np.where(place == 0, 1, 1 - ld**regional)

    packed = np.empty((variants, row_bytes(samples)), np.uint8)
    haplotypes = np.empty(2 * samples, np.float32)
    step = 1 + (1 << 20) // samples
    with progress("Simulating genotypes", variants) as advance:
        for start in range(0, variants, step):
            block = np.empty((min(step, variants - start), samples), np.float32)
            for variant, calls in enumerate(block, start):
                _recombine(haplotypes, recombination[variant], rng)
                alleles = (haplotypes < frequency[variant]).view(np.int8)
                calls[:] = alleles[:samples] + alleles[samples:]
            block.ravel()[rng.integers(block.size, size=_hits(missing, block.size, rng))] = np.nan
            packed[start : start + step] = cast(PackedCalls, _core.pack(block))
            advance(len(block))

    position = (place + 1) * BASES_PER_VARIANT
    table = {
        "chromosome": (chromosome + 1).astype(str),
        "id": [f"v{number + 1}" for number in range(variants)],
        "cm": position / 1e6,
        "position": position,
        "allele": "A",
        "other_allele": "G",
    }
    ids = Samples.named((f"s{number + 1}" for number in range(samples)), "the simulated genotypes")
    source = PackedSource(packed, ids, pd.DataFrame(table))
    return Genotypes(source, np.arange(samples), np.arange(variants))


def _recombine(haplotypes: Float32s, chance: float, rng: np.random.Generator) -> None:
    if chance > 0.999:
        rng.random(dtype=np.float32, out=haplotypes)
    else:
        count = _hits(chance, len(haplotypes), rng)
        haplotypes[rng.integers(len(haplotypes), size=count)] = rng.random(count, np.float32)


def _hits(chance: float, cells: int, rng: np.random.Generator) -> int:
    """How many draws with replacement touch each of so many cells with this chance."""
    return int(rng.poisson(-cells * np.log1p(-chance)))
