"""Additive traits on given genotypes."""

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Mask
from heritas.cluster import map_tasks, worker_count
from heritas.genotypes import Genotypes


def simulate_traits(
    genotypes: Genotypes,
    *,
    h2: float,
    traits: int = 1,
    causal: int | None = None,
    eligible: Mask | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The columns FID, IID, trait1, trait2 and so on, each with expected variance 1.

    Effects of standardised variants are normal. The traits share their `causal` variants, which
    are drawn from the `eligible` ones that vary (by default, all), but not their effects.
    """
    rng = np.random.default_rng(seed)
    candidates = np.flatnonzero(
        (genotypes.summary.maf > 0) & (True if eligible is None else eligible)
    )
    view = genotypes.select_variants(np.sort(rng.permutation(candidates)[:causal]))
    samples, variants = view.shape
    means = 2 * view.summary.frequency
    effects = rng.normal(0, np.sqrt(h2 / variants), (variants, traits))
    effects /= np.sqrt(means * (1 - means / 2))[:, None]

    values = rng.normal(0, np.sqrt(1 - h2), (samples, traits))
    batches = np.array_split(effects, max(1, min(worker_count(), traits)), axis=1)
    values += np.hstack(list(map_tasks(_genetic_values, view, batches)))
    names = [f"trait{number + 1}" for number in range(traits)]
    return genotypes.samples.to_frame().join(pd.DataFrame(values, columns=names))


def _genetic_values(view: Genotypes, effects: Floats) -> Floats:
    (samples, variants), means = view.shape, 2 * view.summary.frequency
    values, step = np.zeros((samples, effects.shape[1])), 1 + (1 << 22) // samples
    for block in (slice(start, start + step) for start in range(0, variants, step)):
        values += np.nan_to_num(view.dosages(block) - means[block, None]).T @ effects[block]
    return values
