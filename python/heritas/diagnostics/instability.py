"""How singular values and eigenvectors move between subsets of variants: Kumar et al.'s Figure 4B.

Only genotypes are involved, so the true model here is one without structure: the same genotypes,
with the samples shuffled anew in each block of the genome.
"""

from dataclasses import dataclass, field

import numpy as np

from heritas.arrays import Float32s, Floats, Indices
from heritas.diagnostics.blocks import block_labels
from heritas.diagnostics.resampling import SUBSET_SHARE
from heritas.genotypes import Genotypes

MOST_SAMPLES, MOST_VARIANTS, SUBSETS = 300, 20_000, 20


@dataclass(frozen=True)
class Spread:
    """A figure's least, median and greatest value over the subsets."""

    low: float
    median: float
    high: float


@dataclass(frozen=True)
class RankStability:
    rank: int
    """1 is the largest."""
    singular_value: Spread
    """Of Z / sqrt(variants), so the root of an eigenvalue of the GRM."""
    expected_singular_value: Spread
    overlap: Spread
    """The squared cosine between a subset's eigenvector and that of all the variants."""
    expected_overlap: Spread


@dataclass(frozen=True, eq=False)
class Instability:
    samples: int
    variants: int
    """In each subset."""
    ranks: tuple[RankStability, ...]
    smallest: Floats = field(repr=False)
    """The least singular value of each subset, leaving out those that its shape forces to be 0."""


def instability(
    genotypes: Genotypes,
    rng: np.random.Generator,
    *,
    samples: int = MOST_SAMPLES,
    subsets: int = SUBSETS,
) -> Instability:
    view = genotypes.select_samples(np.sort(rng.permutation(genotypes.shape[0])[:samples]))
    view = view.select_variants(np.sort(rng.permutation(view.shape[1])[:MOST_VARIANTS]))
    view = view.select_variants(view.summary.variance > 0)
    frequency = view.summary.frequency.astype(np.float32)[:, None]
    z = np.nan_to_num((view.dosages() - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency)))
    shuffled, labels = z.copy(), block_labels(view.variants)[0]
    for label in range(labels.max() + 1):
        shuffled[labels == label] = z[labels == label][:, rng.permutation(z.shape[1])]

    size = max(round(SUBSET_SHARE * len(z)), 1)
    last = min(z.shape[1] - 1, size)
    ranks = np.unique(np.clip([1, 2, 10, last // 2, last], 1, last))
    chosen = [rng.choice(len(z), size, replace=False) for _ in range(subsets)]
    values, overlaps = _across_subsets(z, chosen, ranks)
    null_values, null_overlaps = _across_subsets(shuffled, chosen, ranks)
    rows = zip(ranks.tolist(), values.T, null_values.T, overlaps.T, null_overlaps.T, strict=True)
    stability = (RankStability(rank, *map(_spread, figures)) for rank, *figures in rows)
    return Instability(z.shape[1], size, tuple(stability), values[:, -1])


def _across_subsets(z: Float32s, subsets: list[Indices], ranks: Indices) -> tuple[Floats, Floats]:
    """Singular values and overlaps, subsets x ranks. z is variants x samples."""

    def decompose(rows: Float32s) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh((rows.T @ rows).astype(np.float64) / len(rows))
        return np.sqrt(np.maximum(values[-ranks], 0)), vectors[:, -ranks]

    _, whole = decompose(z)
    values, vectors = zip(*(decompose(z[chosen]) for chosen in subsets), strict=True)
    return np.array(values), (np.array(vectors) * whole).sum(axis=1) ** 2


def _spread(values: Floats) -> Spread:
    return Spread(*np.quantile(values, [0, 0.5, 1]).tolist())
