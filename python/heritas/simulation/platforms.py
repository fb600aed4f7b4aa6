"""What an array, or imputation from it, would show of a sequenced cohort."""

from typing import cast

import numpy as np

from heritas import _core
from heritas.arrays import Floats, PackedCalls
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.genotypes.filters import require_between
from heritas.io.array import PackedSource
from heritas.io.rows import row_bytes, rows_per_block
from heritas.runtime import progress
from heritas.simulation.groups import Groups

DISCOVERY_SAMPLES = 60
LEAST_QUALITY = 0.3


def ascertain_array(
    genotypes: Genotypes, variants: int, groups: Groups, rng: np.random.Generator
) -> Genotypes:
    """Variants drawn in proportion to their heterozygosity in a small discovery panel.

    Where populations are known, the panel is from the first.
    """
    require_between("--array", variants, 1, np.inf)
    population, pool = groups.population, np.arange(genotypes.shape[0])
    pool = pool if population is None else pool[population == population[0]]
    maf = genotypes.select_samples(np.sort(rng.permutation(pool)[:DISCOVERY_SAMPLES])).summary.maf
    if (found := np.count_nonzero(maf)) < variants:
        raise InputError(
            f"An array of {variants:,} variants cannot be drawn: only {found:,} vary in its "
            f"discovery panel of {min(DISCOVERY_SAMPLES, len(pool))} samples."
        )
    weights = maf * (1 - maf)
    chosen = rng.choice(len(maf), variants, replace=False, p=weights / weights.sum())
    return genotypes.select_variants(np.sort(chosen))


def imputation_stand_in(
    genotypes: Genotypes, array: Genotypes | None, half_maf: float, rng: np.random.Generator
) -> tuple[Genotypes, Floats]:
    """Calls whose r2 with the truth is MAF / (MAF + `half_maf`), and that r2.

    Nothing is imputed: a share of each variant's calls is shuffled among the samples. The array's
    variants are left exact, and those with an r2 under 0.3 are dropped.
    """
    require_between("--imputation", half_maf, 1e-6, 0.5)
    quality = genotypes.summary.maf / (genotypes.summary.maf + half_maf)
    if array is not None:
        quality[array.variant_positions_in(genotypes)] = 1
    view = genotypes.select_variants(is_kept := quality >= LEAST_QUALITY)
    (samples, variants), quality = view.shape, quality[is_kept]
    if not variants:
        raise InputError(f"With --imputation {half_maf:g}, no variant reaches an r2 of 0.3.")
    shuffled = rng.binomial(samples, 1 - np.sqrt(quality))
    packed, step = np.empty((variants, row_bytes(samples)), np.uint8), rows_per_block(samples)
    with progress("Adding imputation error", variants) as advance:
        for block in (slice(start, start + step) for start in range(0, variants, step)):
            calls = view.dosages(block)
            for row, count in zip(calls, shuffled[block], strict=True):
                chosen = rng.choice(samples, count, replace=False)
                row[chosen] = row[np.roll(chosen, 1)]
            packed[block] = cast(PackedCalls, _core.pack(calls))
            advance(len(calls))
    source = PackedSource(packed, view.samples, view.variants)
    imputed = Genotypes(source, np.arange(samples), np.arange(variants))
    return imputed.with_autosome_num(genotypes.autosome_num), quality
