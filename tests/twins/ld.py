from itertools import product

import numpy as np
import pandas as pd

from twins.genotypes import random_calls


def linked_calls(rng, samples, variants, missing=0.0, lowest_frequency=0.003):
    """Calls in which about half the variants are noisy copies of a recent one."""
    calls = random_calls(rng, samples, variants, 0, lowest_frequency)
    for variant in np.flatnonzero(rng.random(variants) < 0.5):
        copied = rng.random(samples) > rng.choice([0, 0.02, 0.3])
        calls[copied, variant] = calls[copied, max(0, variant - rng.integers(1, 12))]
    calls[rng.random(calls.shape) < missing * (rng.random(variants) < 0.7)] = np.nan
    return calls


def random_map(rng, variants, chromosomes=2):
    """Sorted, about a kb apart, and with some shared positions."""
    return pd.DataFrame(
        {
            "chromosome": np.sort(rng.integers(1, chromosomes + 1, variants)).astype(str),
            "position": 1 + 500 * np.cumsum(rng.integers(0, 5, variants)),
        }
    )


def centred(calls):
    called = np.isfinite(calls)
    return np.where(called, calls - np.nansum(calls, axis=0) / np.maximum(called.sum(axis=0), 1), 0)


def varies(calls):
    return (centred(calls) ** 2).sum(axis=0) > 1e-9


def r2(calls):
    """With missing calls at the mean."""
    products = centred(calls).T @ centred(calls)
    squares = np.where(varies(calls), np.diag(products), np.inf)
    return products**2 / np.outer(squares, squares)


def pairwise_r2(calls):
    """Over the samples called in both variants."""
    called, x = np.isfinite(calls).astype(float), np.nan_to_num(calls)
    n, sums = called.T @ called, x.T @ called
    spread = n * ((x**2).T @ called) - sums**2
    return (n * (x.T @ x) - sums * sums.T) ** 2 / np.maximum(spread * spread.T, 1)


def within(variants, kb):
    chromosome, position = variants["chromosome"].to_numpy(str), variants["position"].to_numpy()
    return (chromosome[:, None] == chromosome) & (abs(position[:, None] - position) <= 1000 * kb)


def scores(calls, in_window, annotations):
    squared, usable = r2(calls), varies(calls)
    adjusted = squared - (1 - squared) / (len(calls) - 2)
    return np.where(usable[:, None], (adjusted * in_window * usable) @ annotations, np.nan)


def thin(calls, variants, threshold, kb):
    kept, linked = varies(calls), np.triu(r2(calls) >= threshold, 1)
    for reach in [10, kb] if kb > 25 else [kb]:
        kept = kept & ~(linked & within(variants, reach) & kept).any(axis=1)
    return kept


def prune(calls, windows, threshold, near=()):
    """`windows` are arrays of variants. Each of `near` limits the pairs of an earlier pass."""
    kept, all_linked = varies(calls), np.triu(pairwise_r2(calls) > threshold + 1e-12, 1)
    frequency = np.nansum(calls, axis=0) / np.maximum(2 * np.isfinite(calls).sum(axis=0), 1)
    maf = np.minimum(frequency, 1 - frequency).round(12)
    for reach, window in product([*near, len(kept)], windows):
        linked = np.tril(all_linked, reach)
        while linked[np.ix_(window[kept[window]], window[kept[window]])].any():
            for first in window:
                partners = window[linked[first, window] & kept[window]]
                if kept[first] and len(partners):
                    kept[first if maf[first] < maf[partners[0]] else partners[0]] = False
    return kept
