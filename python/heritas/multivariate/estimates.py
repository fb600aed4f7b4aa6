"""Estimated matrices with their sampling errors, and the ratios made from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heritas.arrays import Floats, Mask
from heritas.multivariate.gibbs import Posterior
from heritas.multivariate.matrices import normal_draws, pair_places, unpack


class WithError(NamedTuple):
    estimate: Floats
    se: Floats


@dataclass(frozen=True, eq=False)
class Estimates:
    """A matrix is named by its weights on the terms. Ratios have the delta method's standard
    errors, or are posterior means and SDs."""

    traits: int
    parameters: Floats
    covariance: Floats
    is_identified: Mask
    posterior: Posterior | None = None

    def matrix(self, weights: Floats) -> WithError:
        """With NaN for an entry on which the data are silent."""
        places = pair_places(self.traits)
        variances = self._covariances(weights, places, weights, places)
        estimate, se = self._combined(self.parameters, weights), np.sqrt(np.maximum(variances, 0))
        is_known = self._combined(np.where(self.is_identified, 0.0, 1.0), np.abs(weights)) == 0
        return WithError(np.where(is_known, estimate, np.nan), np.where(is_known, se, np.nan))

    def shares(self, part: Floats, whole: Floats) -> WithError:
        """For each trait, one matrix's variance over another's."""
        places, total = np.diag(pair_places(self.traits)), np.diag(self.matrix(whole).estimate)
        shares = np.diag(self.matrix(part).estimate) / total
        if self.posterior:
            above, below = (self._combined(self.posterior.pooled, w) for w in (part, whole))
            return _summary(np.einsum("daa->da", above) / np.einsum("daa->da", below), shares)
        variances = (
            self._covariances(part, places, part, places)
            - 2 * shares * self._covariances(part, places, whole, places)
            + shares**2 * self._covariances(whole, places, whole, places)
        )
        return WithError(shares, np.sqrt(np.maximum(variances, 0)) / np.abs(total))

    def is_weak(self, weights: Floats) -> Mask:
        """Which traits' variances are within a standard error of 0 or below, so that a correlation
        with them could be anything. A posterior has no such trouble."""
        estimate, se = map(np.diag, self.matrix(weights))
        return np.asarray(~(estimate > (0 if self.posterior else se)))

    def correlations(self, weights: Floats) -> WithError:
        matrix, places = self.matrix(weights).estimate, pair_places(self.traits)
        variances = np.where(self.is_weak(weights), np.nan, np.diag(matrix))
        scales = np.sqrt(np.outer(variances, variances))
        correlations = matrix / scales
        if self.posterior:
            draws = self._combined(self.posterior.pooled, weights)
            deviations = np.sqrt(np.einsum("daa->da", draws))
            return _summary(draws / (deviations[:, :, None] * deviations[:, None, :]), correlations)
        own = np.broadcast_to(np.diag(places)[:, None], places.shape)
        slope = -correlations / (2 * variances[:, None])
        slopes = [(places, 1 / scales), (own, slope), (own.T, slope.T)]
        squared = sum(
            a * b * self._covariances(weights, first, weights, second)
            for first, a in slopes
            for second, b in slopes
        )
        return WithError(correlations, np.sqrt(np.maximum(squared, 0) * (1 - np.eye(self.traits))))

    def draws(self, terms: slice, count: int, seed: int) -> Floats:
        """Draws x terms x traits x traits: the posterior's, or `count` by REML-MVN."""
        pairs = self.traits * (self.traits + 1) // 2
        own = np.arange(len(self.parameters)).reshape(-1, pairs)[terms].ravel()
        if self.posterior:
            return unpack(self.posterior.pooled[:, own], self.traits)
        draws = normal_draws(self.parameters[own], self.covariance[np.ix_(own, own)], count, seed)
        return unpack(np.where(self.is_identified[own], draws, np.nan), self.traits)

    def _combined(self, parameters: Floats, weights: Floats) -> Floats:
        return np.asarray(np.einsum("k,...kab->...ab", weights, unpack(parameters, self.traits)))

    def _covariances(
        self, first: Floats, first_places: np.ndarray, second: Floats, second_places: np.ndarray
    ) -> Floats:
        """Between entries of two matrices."""
        blocks = self.covariance.reshape(
            len(first), -1, len(first), len(self.parameters) // len(first)
        )
        return np.asarray(blocks[:, first_places, :, second_places] @ second @ first)


def _summary(draws: Floats, plain: Floats) -> WithError:
    """Where the `plain` ratio is missing the data are silent, and the draws show only the prior."""
    draws = np.where(np.isnan(plain), np.nan, draws)
    return WithError(draws.mean(axis=0), draws.std(axis=0, ddof=1))
