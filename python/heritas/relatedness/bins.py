"""Variants in bins of frequency and of LD, as in Evans et al. (2018, Nature Genetics 50:737)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices
from heritas.errors import InputError

MAF_EDGES = (0.0025, 0.01, 0.05)
LD_BINS = 4
# The GRM of fewer variants than this is mostly noise of low rank, which unsettles the whole fit.
SMALLEST_BIN = 100


def maf_bins(
    maf: Floats, edges: Sequence[float] = MAF_EDGES, *, smallest: int = SMALLEST_BIN
) -> pd.Categorical:
    """Each variant's bin, whose lower edge it includes. A tiny bin joins its smaller neighbour."""
    kept = sorted(set(edges) - {0, 0.5})
    if not all(0 < edge < 0.5 for edge in kept):
        raise InputError("The edges of MAF bins must lie between 0 and 0.5.")
    while True:
        # Frequencies are rounded so that counting either allele gives the same bin at an edge.
        codes = np.searchsorted(kept, maf.round(12), side="right")
        sizes = np.bincount(codes, minlength=len(kept) + 1)
        tiny = int(sizes.argmin())
        if not kept or sizes[tiny] >= smallest:
            break
        joins_next = tiny == 0 or (tiny < len(kept) and sizes[tiny + 1] <= sizes[tiny - 1])
        del kept[tiny if joins_next else tiny - 1]
    names = [f"MAF {low:g}-{high:g}" for low, high in pairwise([0, *kept, 0.5])]
    return _labelled(codes, names)


def ld_bins(
    within: pd.Categorical, scores: Floats, count: int = LD_BINS, *, smallest: int = SMALLEST_BIN
) -> pd.Categorical:
    """Splits each bin into equal parts by LD score, LD 1 being the lowest.

    A small bin gets fewer parts. Variants without a score form a part of their own, or if they are
    too few join LD 1.
    """
    if count < 1:
        raise InputError(f"The number of LD bins must be at least 1, not {count}.")
    codes, names = np.full(len(scores), -1), list[str]()
    for code, name in enumerate(within.categories):
        members = np.flatnonzero(within.codes == code)
        ordered = members[np.argsort(scores[members], kind="stable")]
        placed, unplaced = np.split(ordered, [np.isfinite(scores[members]).sum()])
        parts = np.array_split(placed, max(1, min(count, len(placed) // smallest)))
        labels = [f"{name}, LD {number + 1}" for number in range(len(parts))]
        if min(len(placed), len(unplaced)) >= smallest:
            parts, labels = [*parts, unplaced], [*labels, f"{name}, unplaced"]
        else:
            parts[0] = np.concatenate([parts[0], unplaced])
        for part, label in zip(parts, labels if len(parts) > 1 else [name], strict=True):
            codes[part] = len(names)
            names.append(label)
    return _labelled(codes, names)


def _labelled(codes: Indices, names: list[str]) -> pd.Categorical:
    return cast(pd.Categorical, pd.Categorical.from_codes(codes, pd.Index(names)))
