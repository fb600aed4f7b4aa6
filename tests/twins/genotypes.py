import numpy as np


def random_calls(rng, samples, variants, missing=0.0, lowest_frequency=0.02):
    """Samples x variants allele counts, with NaN for missing and either allele counted."""
    frequency = np.exp(rng.uniform(np.log(lowest_frequency), np.log(0.5), variants))
    frequency = np.where(rng.random(variants) < 0.5, frequency, 1 - frequency)
    calls = rng.binomial(2, frequency, (samples, variants)).astype(float)
    calls[rng.random(calls.shape) < missing] = np.nan
    return calls


def codes(calls):
    """Variants x samples PLINK codes."""
    return np.select([calls.T == 2, calls.T == 1, calls.T == 0], [0, 2, 3], default=1)


def pack(calls, padding=0):
    padded = np.pad(codes(calls), ((0, 0), (0, -len(calls) % 4)), constant_values=padding)
    quads = padded.reshape(len(padded), -1, 4)
    return np.ascontiguousarray((quads << [0, 2, 4, 6]).sum(axis=2), dtype=np.uint8)
