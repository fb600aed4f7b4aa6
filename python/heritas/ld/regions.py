"""Regional LD scores, as in GCTA's --ld-score-region (Yang et al. 2015)."""

import numpy as np
import pandas as pd

from heritas.arrays import Floats
from heritas.ld.windows import Track, Window


def regional_means(scores: Floats, variants: pd.DataFrame, *, region_kb: float = 200) -> Floats:
    """Each variant's mean score over the two staggered segments that hold it.

    Segments have as many variants as an average stretch of `region_kb`, and stay within a
    chromosome. A variant without a score has no mean.
    """
    region = Window(region_kb, "kb")
    track = Track.of(variants, region).among(np.isfinite(scores))
    size = _variants_per_region(track, region) + 1
    means = np.full(len(scores), np.nan)
    for rows in track.chromosomes():
        index = track.index[rows]
        means[index] = _staggered_means(scores[index], size)
    return means


def _variants_per_region(track: Track, region: Window) -> int:
    """The mean count of the consecutive regions that have at least three variants."""
    ends, start, counts = track.ends(region), 0, []
    while start < len(track):
        counts.append(ends[start] - start)
        start = ends[start]
    full = [count for count in counts if count >= 3]
    return int(np.mean(full)) if full else 0


def _staggered_means(scores: Floats, size: int) -> Floats:
    totals, rows = np.concatenate([[0], np.cumsum(scores)]), np.arange(len(scores))
    edges = np.append(rows[::size], len(scores))
    means: Floats = (np.diff(totals[edges]) / np.diff(edges))[rows // size]
    # The second set runs from the middle of each segment to the middle of the next.
    middles = (edges[:-1] + edges[1:] - 1) // 2 + 1
    between = slice(middles[0], middles[-1])
    means[between] += np.repeat(np.diff(totals[middles]) / np.diff(middles), np.diff(middles))
    means[between] /= 2
    return means
