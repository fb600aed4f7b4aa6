"""Hard calls for a cohort of populations, sibships or inbred lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Indices, PackedCalls
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.genotypes.filters import require_between
from heritas.io.array import PackedSource
from heritas.io.rows import row_bytes
from heritas.memory import INTERPRETER_BYTES, require_memory, table_bytes
from heritas.runtime import checked_seed, progress
from heritas.samples import Samples
from heritas.simulation.coalescent import coalescent_alleles
from heritas.simulation.markov import markov_alleles, random_cells
from heritas.simulation.structure import Meioses, Structure

MISSING_COUNT = -9
DEFAULT_MAF, DEFAULT_LD = (0.01, 0.5), 0.9


class SimulatedSource(PackedSource):
    """Calls that know each sample's population, numbered from 0."""

    def __init__(
        self, packed: PackedCalls, samples: Samples, variants: pd.DataFrame, population: Indices
    ) -> None:
        super().__init__(packed, samples, variants)
        self.population = population


def simulate_genotypes(
    samples: int,
    variants: int,
    *,
    maf: Sequence[float] | None = None,
    ld: float | None = None,
    coalescent: bool = False,
    missing: float = 0.0,
    chromosomes: int = 22,
    populations: int = 1,
    fst: float = 0.0,
    families: int = 0,
    sibs: int = 2,
    inbred: bool = False,
    seed: int = 0,
) -> Genotypes:
    """Hard calls in memory, at two bits each.

    Args:
        maf: Edges of ranges of frequency, by default 0.01 and 0.5. Each range gets an equal share
            of the variants, uniform in it on a log scale. For the coalescent, two limits.
        ld: The typical chance that a haplotype does not recombine between neighbours, by default
            0.9. It varies from region to region; 0 gives unlinked variants.
        coalescent: Take the LD and frequencies of a growing population from msprime.
        missing: The share of calls to blank at random.
        populations, fst: Groups of near-equal size, one after another, and the Fst of each pair.
        families, sibs: How many sibships there are, and their size. Sibs share an FID. The other
            samples are unrelated.
        inbred: Make every sample homozygous. A family is then the lines from one cross.

    >>> simulate_genotypes(100, 500, populations=2, fst=0.01, families=10)
    <Genotypes: 100 samples x 500 variants, hard calls>
    """
    for name, value, least, most in (
        *(("--variants", variants, 1, np.inf), ("--chromosomes", chromosomes, 1, np.inf)),
        *(("--ld", ld, 0, 1), ("--missing", missing, 0, 0.99), ("--fst", fst, 0, 0.9)),
    ):
        require_between(name, value, least, most)
    _check_model(maf, ld, coalescent)
    if fst and populations < 2:
        raise InputError("--fst needs at least 2 --populations.")
    require_memory(
        variants * row_bytes(samples) + table_bytes(samples + variants) + INTERPRETER_BYTES,
        f"Simulating {samples:,} samples x {variants:,} variants",
        "Ask for fewer.",
    )
    structure = Structure(samples, populations, families, sibs, inbred)
    rng, step = np.random.default_rng(checked_seed(seed)), 1 + (1 << 20) // samples
    chromosome = np.arange(variants) * chromosomes // variants
    layout = chromosome, structure.founders, step
    if coalescent:
        blocks = coalescent_alleles(*layout, None if maf is None else (maf[0], maf[1]), fst, rng)
    else:
        edges = DEFAULT_MAF if maf is None else maf
        blocks = markov_alleles(*layout, edges, DEFAULT_LD if ld is None else ld, fst, rng)

    # Recombination, meioses and missing calls draw from one stream in turn, so this is serial.
    meioses = Meioses(structure, chromosome, rng)
    packed = np.empty((variants, row_bytes(samples)), np.uint8)
    position, start = np.empty(variants, np.int64), 0
    with progress("Simulating genotypes", variants) as advance:
        for alleles, places in blocks:
            counts, run = meioses.counts(alleles, start), slice(start, start + len(places))
            counts.ravel()[random_cells(missing, counts.size, rng)] = MISSING_COUNT
            packed[run], position[run], start = _core.pack_counts(counts), places, run.stop
            advance(len(places))

    table = {
        "chromosome": (chromosome + 1).astype(str),
        "id": [f"v{number + 1}" for number in range(variants)],
        "cm": position / 1e6,
        "position": position,
        "allele": "A",
        "other_allele": "G",
    }
    source = SimulatedSource(packed, structure.samples, pd.DataFrame(table), structure.population)
    return Genotypes(source, np.arange(samples), np.arange(variants))


def _check_model(maf: Sequence[float] | None, ld: float | None, coalescent: bool) -> None:
    if coalescent and ld is not None:
        raise InputError("The coalescent makes its own LD, so leave out --ld.")
    if maf is None:
        return
    if np.ndim(maf) != 1 or len(maf) < 2 or not 0 < maf[0] <= maf[-1] <= 0.5:
        raise InputError("--spectrum takes frequencies above 0 and up to 0.5, such as 0.01,0.5.")
    if not (np.diff(maf) >= 0).all():
        raise InputError("The frequencies of --spectrum must rise.")
    if coalescent and len(maf) > 2:
        raise InputError("With the coalescent, --spectrum takes only the least and greatest MAF.")
