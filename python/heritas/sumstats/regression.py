"""LD score regression and its block jackknife, with the estimators that ldsc uses.

The model and the weights are in cpp/heritas/sumstats/moments.hpp. A heritability is the genetic
covariance of a study with itself, so one routine serves both.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Indices, Mask
from heritas.sumstats.reference import Reference

REWEIGHTINGS = 2


class UnidentifiedError(Exception):
    """The LD scores cannot separate the coefficients."""


class Line(NamedTuple):
    """The expected product of z-scores is intercept + slope * N * total LD score."""

    intercept: float
    slope: float


@dataclass(frozen=True, eq=False)
class Fit:
    """Row 0 of each array is from all the data, and each other row leaves out one block."""

    coefficients: Floats
    intercept: Floats
    total: Floats
    """The heritability or genetic covariance."""
    line: Line
    mean_product: float


def jackknife(values: Floats) -> tuple[float, float]:
    """The estimate and its standard error, from the rows of a `Fit` or a function of them."""
    return float(values[0]), float(np.sqrt((len(values) - 2) * values[1:].var()))


def block_edges(is_used: Mask, blocks: int) -> Indices:
    """Runs with equal numbers of the used variants, which together cover all variants."""
    used = np.flatnonzero(is_used)
    cuts = np.floor(np.linspace(0, len(used), blocks + 1)).astype(np.int64)
    return np.concatenate([[0], used[cuts[1:-1]], [len(is_used)]])


@dataclass(frozen=True, eq=False)
class Regression:
    reference: Reference
    first: tuple[Floats, Floats]
    second: tuple[Floats, Floats]
    """Each study's z and N."""
    is_used: Mask
    edges: Indices
    studies: tuple[Line, Line] | None = None
    """The two studies' own fits, if this is a covariance."""

    def fit(self, intercept: float | None, first_step: Mask | None = None) -> Fit:
        """With a free intercept and one annotation, the intercept can come from a `first_step`."""
        sums = self._moments(None, self.is_used, self.edges).sum(axis=0)
        # Rows and columns are N times each score, then the constant 1, then the product of z's.
        mean_product = sums[-1, -2] / sums[-2, -2]
        null = intercept if intercept is not None else float(self.studies is None)
        start = Line(null, (mean_product - null) * sums[-2, -2] / sums[-2, :-2].sum())
        if self.reference.scores.shape[1] > 1:
            moments = self._moments(self._weighting(start), self.is_used, self.edges)
            values = _solve(moments, intercept)
        elif intercept is None and first_step is not None:
            values = self._two_steps(start, first_step)
        else:
            values = self._reweighted(start, intercept, self.is_used, self.edges)[0]
        totals = self.reference.partition.totals
        total = values[:, :-1] @ totals
        line = Line(values[0, -1], total[0] / totals.sum())
        return Fit(values[:, :-1], values[:, -1], total, line, float(mean_product))

    def _two_steps(self, start: Line, first_step: Mask) -> Floats:
        blocks = len(self.edges) - 1
        if np.count_nonzero(first_step) < 2 * blocks:
            raise UnidentifiedError("Too few statistics lie below the cut of --two-step.")
        edges = block_edges(first_step, blocks)
        one, _ = self._reweighted(start, None, first_step, edges, self._mean_size)
        two, sums = self._reweighted(start, one[0, -1], self.is_used, edges)
        # A slope through a fixed intercept moves against that intercept, block by block.
        slopes = two[:, 0] - sums[0, 1] / sums[0, 0] * (one[:, -1] - one[0, -1])
        return np.column_stack([slopes, one[:, -1]])

    def _reweighted(
        self,
        line: Line,
        intercept: float | None,
        is_used: Mask,
        edges: Indices,
        mean_size: float = 0,
    ) -> tuple[Floats, Floats]:
        """The last fit, and the sums under the first weights."""
        moments = self._moments(self._weighting(line), is_used, edges)
        first_sums = moments.sum(axis=0)
        for _ in range(REWEIGHTINGS):
            slope, fitted = _solve(moments.sum(axis=0, keepdims=True), intercept)[0]
            moments = self._moments(self._weighting(Line(fitted, slope), mean_size), is_used, edges)
        return _solve(moments, intercept), first_sums

    def _weighting(self, line: Line, mean_size: float = 0) -> _core.Weighting:
        """Heritabilities are held to [0, 1] here, and a covariance to [-1, 1]."""
        lines = (*(self.studies or (line, line)), line)
        most = 1 / self.reference.partition.totals.sum()
        least = (0, 0, -most if self.studies else 0)
        slopes = [min(max(own.slope, low), most) for own, low in zip(lines, least, strict=True)]
        return _core.Weighting([own.intercept for own in lines], slopes, mean_size)

    def _moments(self, weighting: _core.Weighting | None, is_used: Mask, edges: Indices) -> Floats:
        scores, *columns = self.reference.predictors
        columns += [*self.first, *self.second]
        moments = _core.block_moments(scores, columns, is_used, weighting, edges)
        return moments.reshape(len(moments), scores.shape[1] + 2, -1)

    @cached_property
    def _mean_size(self) -> float:
        sizes = np.sqrt(self.first[1] * self.second[1]) if self.studies else self.first[1]
        return float(sizes.sum(where=self.is_used)) / np.count_nonzero(self.is_used)


def _solve(moments: Floats, intercept: float | None) -> Floats:
    """The coefficients and the intercept, from all blocks and then, if several, without each."""
    whole = moments.sum(axis=0, keepdims=True)
    sums = np.concatenate([whole, whole - moments]) if len(moments) > 1 else whole
    free = moments.shape[1] - (1 if intercept is None else 2)
    right = sums[:, :free, -1] - (intercept or 0) * sums[:, :free, -2]
    scales = 1 / np.sqrt(np.maximum(whole[0].diagonal()[:free], 1e-300))
    left = sums[:, :free, :free] * np.outer(scales, scales)
    if not np.linalg.eigvalsh(left[0])[0] > 1e-11:
        raise UnidentifiedError(
            "The LD scores of these variants are collinear, with each other or with the intercept. "
            "Is one annotation the sum of others?"
        )
    with suppress(np.linalg.LinAlgError):
        values = np.linalg.solve(left, (right * scales)[..., None])[..., 0] * scales
        return values if intercept is None else np.column_stack([values, [intercept] * len(sums)])
    raise UnidentifiedError("An annotation lies within one jackknife block, so it has no SE.")
