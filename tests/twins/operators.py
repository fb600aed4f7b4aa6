import numpy as np


def centred(genotypes, centre, scale):
    """Samples x variants, with 0 for a missing call."""
    return np.nan_to_num((genotypes - centre) * scale)


def per_pair_grm(genotypes, shares=1.0):
    frequency = np.nanmean(genotypes, axis=0) / 2
    z = centred(genotypes, 2 * frequency, np.sqrt(shares / (2 * frequency * (1 - frequency))))
    is_called = np.isfinite(genotypes).astype(float)
    return z @ z.T / (is_called @ is_called.T)


class Dense:
    """An operator written in Python, which counts its passes."""

    def __init__(self, matrix):
        self.matrix, self.size, self.passes = matrix, len(matrix), 0

    def multiply(self, block):
        self.passes += 1
        return self.matrix @ block
