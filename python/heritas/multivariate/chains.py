"""Whether Markov chains have mixed (Gelman et al. 2013, Bayesian Data Analysis, section 11.4).

Draws are chains x length x quantities. Each chain is split in two, so that drift shows too.
"""

import numpy as np

from heritas.arrays import Floats


def r_hat(draws: Floats) -> Floats:
    """By how much the spread might still shrink; 1 when the chains agree."""
    within, pooled = _variances(_halves(draws))
    return np.sqrt(pooled / within)


def effective_size(draws: Floats) -> Floats:
    """The number of independent draws that would fix the mean as well (Geyer 1992)."""
    halves = _halves(draws)
    chains, length, _ = halves.shape
    within, pooled = _variances(halves)
    power = sum(np.abs(np.fft.rfft(h - h.mean(axis=0), 2 * length, axis=0)) ** 2 for h in halves)
    covariances = np.fft.irfft(power, axis=0)[: length // 2 * 2] / (chains * (length - 1))
    correlations = 1 - (within - covariances) / pooled
    pairs = np.minimum.accumulate(np.maximum(correlations[::2] + correlations[1::2], 0))
    return np.asarray(chains * length / np.maximum(2 * pairs.sum(axis=0) - 1, 1))


def _halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _variances(halves: Floats) -> tuple[Floats, Floats]:
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (1 - 1 / halves.shape[1]) + halves.mean(axis=1).var(axis=0, ddof=1)
