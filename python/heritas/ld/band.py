"""Streaming a view through the core's band of r2."""

import numpy as np

from heritas import _core
from heritas.arrays import Indices, Mask
from heritas.genotypes import Genotypes
from heritas.runtime import Advance

BLOCK_BYTES = 8 << 20
"""Small enough that a block is still in cache when its tiles are computed."""
FEWEST_IN_BLOCK = 512
MOST_IN_BLOCK = 16384


def varies(genotypes: Genotypes) -> Mask:
    """Whether each variant has an r2 at all. The margin is for rounding in constant dosages."""
    return genotypes.summary.variance > 1e-12


def stream(band: _core.Band, genotypes: Genotypes, index: Indices, advance: Advance) -> None:
    """Give the band the variants at `index`, in that order."""
    samples = genotypes.shape[0]
    row_bytes = 4 * samples if genotypes.has_dosages else -(-samples // 4)
    # A multiple of the core's strips, so that none is left part empty.
    step = int(np.clip(BLOCK_BYTES // row_bytes // 256 * 256, FEWEST_IN_BLOCK, MOST_IN_BLOCK))
    for start in range(0, len(index), step):
        block = index[start : start + step]
        if genotypes.has_dosages:
            band.add_dosages(genotypes.dosages(block))
        else:
            band.add_calls(genotypes.calls(block), samples, genotypes.code_counts[block])
        advance(len(block))
