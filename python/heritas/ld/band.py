"""Streaming a view through the core's band of r2."""

from heritas import _core
from heritas.arrays import Indices, Mask
from heritas.genotypes import Genotypes
from heritas.ld.windows import pair_counts
from heritas.memory import require_memory
from heritas.runtime import Advance

BLOCK_BYTES = 8 << 20
"""Small enough that a block is still in cache when its tiles are computed."""
FEWEST_IN_BLOCK = 512
MOST_IN_BLOCK = 16384


def varies(genotypes: Genotypes) -> Mask:
    """Whether each variant has an r2 at all. The margin is for rounding in constant dosages."""
    return genotypes.summary.variance > 1e-12


def require_band_memory(genotypes: Genotypes, ends: Indices, results: float = 0) -> None:
    """For a window and a block, in the core's layouts, and so many bytes of `results`."""
    widest = 1 + int(pair_counts(ends).max(initial=0))
    held = min(len(ends), widest + _block_size(genotypes))
    copies = 1.5 if genotypes.has_dosages else 4
    require_memory(
        held * copies * genotypes.variant_bytes + results,
        f"LD in windows of up to {widest:,} variants and {genotypes.shape[0]:,} samples",
        "Use a narrower window, or fewer samples (--keep): a few thousand are enough for LD.",
    )


def stream(band: _core.Band, genotypes: Genotypes, index: Indices, advance: Advance) -> None:
    """Give the band the variants at `index`, in that order."""
    samples, step = genotypes.shape[0], _block_size(genotypes)
    for start in range(0, len(index), step):
        block = index[start : start + step]
        if genotypes.has_dosages:
            band.add_dosages(genotypes.dosages(block))
        else:
            band.add_calls(genotypes.calls(block), samples, genotypes.code_counts[block])
        advance(len(block))


def _block_size(genotypes: Genotypes) -> int:
    """A multiple of the core's strips, so that none is left part empty."""
    fitting = BLOCK_BYTES // genotypes.variant_bytes // 256 * 256
    return min(max(fitting, FEWEST_IN_BLOCK), MOST_IN_BLOCK)
