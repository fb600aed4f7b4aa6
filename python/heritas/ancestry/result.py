"""Principal components as a result."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heritas.arrays import Floats
from heritas.counts import FilterCount
from heritas.display import Displayed, Parts
from heritas.errors import InputError
from heritas.runtime import checked_seed
from heritas.samples import Samples

KMEANS_STARTS = 10


def pc_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def score_table(samples: Samples, scores: Floats) -> pd.DataFrame:
    """FID, IID, PC1, PC2 and so on: a table that can serve as covariates."""
    return samples.to_frame().join(pd.DataFrame(scores, columns=pc_names(scores.shape[1])))


@dataclass(frozen=True, eq=False, repr=False)
class Pca(Displayed):
    """The leading eigenpairs of a GRM."""

    eigenvalues: Floats
    eigenvectors: Floats
    """Samples x PCs, each of length 1."""
    samples: Samples
    trace: float
    residuals: Floats
    """|A v - value v| for each PC, relative to its eigenvalue."""
    converged: bool
    passes: int
    counts: tuple[FilterCount, ...] = ()
    loadings: pd.DataFrame | None = None
    """From genotypes: each variant's place, alleles, frequency and loadings, for `project`."""

    @property
    def variance_shares(self) -> Floats:
        return self.eigenvalues / self.trace if self.trace else np.zeros_like(self.eigenvalues)

    @property
    def notes(self) -> tuple[str, ...]:
        note = (
            f"The PCs had not converged after {self.passes:,} passes; the largest relative "
            f"residual is {self.residuals.max():.1e}."
        )
        return () if self.converged else (note,)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the vectors and loadings."""
        names = (
            "counts",
            "notes",
            "eigenvalues",
            "variance_shares",
            "residuals",
            "converged",
            "passes",
        )
        return {"samples": len(self.samples)} | {name: getattr(self, name) for name in names}

    def to_frame(self) -> pd.DataFrame:
        """FID, IID and a column for each PC."""
        return score_table(self.samples, self.eigenvectors)

    def summary(self) -> pd.DataFrame:
        """Each PC's eigenvalue and share of the variance, rounded."""
        return pd.DataFrame(
            {
                "PC": np.arange(len(self.eigenvalues)) + 1,
                "eigenvalue": self.eigenvalues.round(4),
                "share of variance": self.variance_shares.round(5),
            }
        )

    def subsets(self, count: int, *, pcs: int | None = None, seed: int = 0) -> pd.DataFrame:
        """FID, IID and `subset`: k-means clusters of ancestry, numbered from 1 by falling size.

        Distances use the first `pcs`, by default all, each weighted by its standard deviation.
        """
        from scipy.cluster.vq import kmeans2

        if pcs is not None and not 1 <= pcs <= len(self.eigenvalues):
            raise InputError(f"Subsets can use from 1 to {len(self.eigenvalues)} PCs, not {pcs}.")
        points = (self.eigenvectors * np.sqrt(np.maximum(self.eigenvalues, 0)))[:, :pcs]
        distinct = len(np.unique(points.round(6), axis=0))
        if not 1 <= count <= distinct:
            raise InputError(
                f"The number of subsets must be from 1 to the {distinct:,} distinct samples, "
                f"not {count}."
            )
        rng = np.random.default_rng(checked_seed(seed))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One of the clusters is empty")  # Another start wins.
            fits = [kmeans2(points, count, 50, minit="++", seed=rng) for _ in range(KMEANS_STARTS)]
        _, labels = min(fits, key=lambda fit: float(((points - fit[0][fit[1]]) ** 2).sum()))
        by_size = np.argsort(-np.bincount(labels, minlength=count), kind="stable")
        return self.samples.to_frame().assign(subset=1 + np.argsort(by_size)[labels])

    def _parts(self) -> Parts:
        return [
            f"Principal components of {len(self.samples):,} samples.",
            self.summary(),
            *self.notes,
        ]
