"""Treelet covariance smoothing (Crossett et al. 2013), which takes the noise out of a GRM."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas import _core
from heritas.arrays import Floats, Mask
from heritas.errors import InputError
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.memory import require_memory
from heritas.relatedness.build import grm as build_grm
from heritas.relatedness.matrix import Grm, GrmLike, read_grm
from heritas.relatedness.relatives import related_pairs
from heritas.runtime import checked_seed, progress, using_threads

NOISE_MULTIPLES = (0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 10, 12, 16)
FEWEST_CHROMOSOMES = 4
BLOCKS = 10


@dataclass(frozen=True, eq=False)
class ThresholdChoice:
    """The lambdas that were tried, and how each did."""

    criterion: Literal["subsampling", "likelihood"]
    thresholds: Floats
    losses: Floats
    """The mean squared error of the pairs, or minus the restricted log-likelihood."""

    @property
    def threshold(self) -> float:
        """The one with the least loss, or the smallest if none has a loss."""
        return float(self.thresholds[np.nan_to_num(self.losses, nan=np.inf).argmin()])


class Treelets:
    """A GRM in its treelet basis, ready to be smoothed at any number of lambdas."""

    def __init__(self, grm: GrmLike) -> None:
        self.grm = read_grm(grm).without_counts()
        require_memory(
            18 * len(self.grm) ** 2,
            f"Smoothing a GRM of {len(self.grm):,} samples",
            "Use fewer samples (--keep), or more memory.",
        )
        with using_threads(), progress("Treelets"):
            self._basis = _core.Treelets(self.grm.values)

    def smooth(self, threshold: float) -> Grm:
        with using_threads():
            return replace(self.grm, values=self._basis.smooth(checked_thresholds([threshold])[0]))


def smooth_grm(grm: GrmLike, threshold: float, *, threads: int | None = None) -> Grm:
    """The GRM without those of its treelet coefficients that are smaller than `threshold`, lambda.

    The result's `notes` say if it is indefinite, or if the sample has too few relatives.
    """
    with using_threads(threads):
        grm = read_grm(grm)
        smoothed = Treelets(grm).smooth(threshold)
        notes = [*grm.notes]
        if _share_with_relatives(grm) < 0.1:
            notes.append(
                "Few of these samples have a relative. Treelet smoothing erases the small "
                "differences in relatedness that h2 then rests on, so its estimate is unstable."
            )
        if (smallest := _smallest_eigenvalue(smoothed)) < -0.01 * _scale(grm):
            notes.append(f"The smoothed GRM is indefinite: it has an eigenvalue of {smallest:.2g}.")
    return replace(smoothed, name=f"{grm.name} smoothed", notes=tuple(notes))


def threshold_by_subsampling(
    genotypes: GenotypesLike,
    *,
    thresholds: ArrayLike | None = None,
    splits: int = 3,
    seed: int = 0,
    threads: int | None = None,
) -> ThresholdChoice:
    """The lambda at which one half of the genome's smoothed GRM best predicts the other half's.

    Each of the `splits` deals out the chromosomes at random (ten runs of variants, if there are
    under four chromosomes), and each half in turn predicts the other's entries off the diagonal.
    """
    if splits < 1:
        raise InputError(f"The number of splits must be at least 1, not {splits}.")
    grid = None if thresholds is None else checked_thresholds(thresholds)
    rng, losses = np.random.default_rng(checked_seed(seed)), []
    with using_threads(threads), progress("Choosing lambda", 2 * splits) as advance:
        view = open_genotypes(genotypes).autosomes()
        view = view.select_variants(view.summary.maf > 0)
        if min(view.shape) < 2:
            raise InputError("Choosing lambda needs at least 2 samples and 2 variants that vary.")
        for _ in range(splits):
            half = _random_half(view, rng)
            halves = [build_grm(view.select_variants(m)).without_counts() for m in (half, ~half)]
            grid = threshold_grid(halves[0]) if grid is None else grid
            for training, test in halves, halves[::-1]:
                losses.append(_prediction_errors(training, test, grid))
                advance(1)
    assert grid is not None
    return ThresholdChoice("subsampling", grid, np.mean(losses, axis=0))


def threshold_grid(grm: Grm) -> Floats:
    """Lambdas in steps of the GRM's noise, and well short of its diagonal."""
    grid = np.unique(_noise(grm) * np.array(NOISE_MULTIPLES))
    return grid[grid <= _scale(grm) / 2]


def checked_thresholds(thresholds: ArrayLike) -> Floats:
    grid = np.unique(np.asarray(thresholds, np.float64))
    if not (len(grid) and np.isfinite(grid).all() and grid[0] >= 0):
        raise InputError(f"Lambda must be a number that is at least 0, not {thresholds!s}.")
    return grid


def _random_half(view: Genotypes, rng: np.random.Generator) -> Mask:
    """Whole chromosomes or blocks, so that LD does not carry noise from one half to the other."""
    unit, count = pd.factorize(view.variants["chromosome"])[0], view.shape[1]
    if unit.max() + 1 < FEWEST_CHROMOSOMES:
        unit = np.arange(count) * min(BLOCKS, count) // count
    order = rng.permutation(unit.max() + 1)
    totals = np.cumsum(np.bincount(unit)[order])[:-1]
    return np.isin(unit, order[: 1 + np.argmin(np.abs(totals - count / 2))])


def _prediction_errors(training: Grm, test: Grm, grid: Floats) -> list[float]:
    treelets, errors = Treelets(training), []
    for threshold in grid:
        difference = treelets.smooth(threshold)
        np.subtract(difference.values, test.values, out=difference.values)
        squares = _core.off_diagonal_products((difference.values,)).sum()
        errors.append(float(squares) / (len(test) * (len(test) - 1)))
    return errors


def _scale(grm: Grm) -> float:
    return abs(float(grm.diagonal.mean()))


def _noise(grm: Grm) -> float:
    """The SD of the entries, from their median deviation so that relatives do not count."""
    entries = grm.values[:: 1 + len(grm.values) // 100_000]
    return float(1.4826 * np.median(np.abs(entries - np.median(entries))))


def _share_with_relatives(grm: Grm) -> float:
    """Relatives are pairs that stand out from the noise, or are about as close as full sibs."""
    pairs = related_pairs(grm, np.clip(6 * _noise(grm), 0.05 * _scale(grm), 0.4 * _scale(grm)))
    return len(np.union1d(pairs.first, pairs.second)) / len(grm)


def _smallest_eigenvalue(grm: Grm) -> float:
    """Approached from above, by Lanczos on the negative of the matrix."""
    values, *_ = _core.leading_eigenpairs(_core.PackedSymmetric(-grm.values), 1, 1e-2, 20, 0)
    return -float(values[0])
