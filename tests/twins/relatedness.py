import numpy as np


def pairwise_mean(z, weights):
    """sum_j w_j z_ij z_kj over the variants called in both samples, divided by their number."""
    is_called = (~np.isnan(z)).astype(float)
    counts = is_called @ is_called.T
    z = np.nan_to_num(z)
    return (z * weights) @ z.T / np.maximum(counts, 1), counts


def frequencies(calls):
    return np.nansum(calls, axis=0) / np.maximum(2 * (~np.isnan(calls)).sum(axis=0), 1)


def grm(calls, weights=None, power=-1.0, frequency=None):
    """The GRM of samples x variants dosages, and the variants behind each entry."""
    p = frequencies(calls) if frequency is None else frequency
    weights = np.ones(len(p)) if weights is None else weights
    used = (p > 0) & (p < 1) & (weights > 0)
    heterozygosity = 2 * p[used] * (1 - p[used])
    shares = weights[used] * heterozygosity ** (1 + power)
    z = (calls[:, used] - 2 * p[used]) / np.sqrt(heterozygosity)
    return pairwise_mean(z, shares / shares.mean())


def lower(square):
    return square[np.tril_indices(len(square))]


def largest_error(actual, expected):
    """Absolute below 1, relative above."""
    return np.max(np.abs(actual - expected) / np.maximum(np.abs(expected), 1))
