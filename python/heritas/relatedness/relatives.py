"""Pairs of relatives, and large sets of samples without any."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from heritas import _core
from heritas.arrays import Float32s, Mask
from heritas.errors import InputError
from heritas.memory import require_memory
from heritas.relatedness.matrix import GrmLike, read_grm
from heritas.runtime import using_threads
from heritas.samples import Samples

BYTES_PER_PAIR = 20
"""In the list, and in the graph that `unrelated` makes of it."""


@dataclass(frozen=True, eq=False)
class RelatedPairs:
    """The pairs whose relatedness is above a cutoff, each once, as positions in `samples`."""

    first: NDArray[np.int32]
    second: NDArray[np.int32]
    relatedness: Float32s
    samples: Samples = field(repr=False)
    cutoff: float

    def __len__(self) -> int:
        return len(self.first)

    def to_frame(self) -> pd.DataFrame:
        """The columns FID1, IID1, FID2, IID2 and relatedness."""
        first = self.samples[self.first.astype(np.int64)].to_frame().add_suffix("1")
        second = self.samples[self.second.astype(np.int64)].to_frame().add_suffix("2")
        return first.join(second).assign(relatedness=self.relatedness)


def related_pairs(
    grm: GrmLike, cutoff: float = 0.05, *, threads: int | None = None
) -> RelatedPairs:
    """The pairs of samples whose entry in the GRM is above `cutoff`."""
    if not np.isfinite(cutoff):
        raise InputError(f"The relatedness cutoff must be a finite number, not {cutoff}.")
    grm = read_grm(grm)
    with using_threads(threads):
        count = _core.count_related(grm.values, cutoff)
        require_memory(
            grm.values.nbytes + BYTES_PER_PAIR * count,
            f"Listing the {count:,} pairs that are related above {cutoff:g}",
            "Raise the cutoff, or analyse each ancestry on its own.",
        )
        return RelatedPairs(*_core.related_pairs(grm.values, cutoff), grm.samples, cutoff)


def unrelated(
    pairs: RelatedPairs, *, among: ArrayLike | None = None, priority: ArrayLike | None = None
) -> Mask:
    """Which samples to keep so that no pair remains.

    It keeps at least as many as taking the sample with the fewest relatives first, and no other
    sample could be added. The same pairs always give the same set.

    Args:
        among: A mask of the samples that may be kept, such as those with a phenotype.
        priority: A number for each sample, such as case status or call rate. Where one sample can
            stand in for another, the higher is kept, and otherwise the earlier.
    """
    count = len(pairs.samples)
    kept = np.ones(count, bool) if among is None else np.array(among)
    merit = np.zeros(count) if priority is None else np.asarray(priority, np.float64)
    if kept.dtype != bool or kept.shape != (count,):
        raise InputError(f"among must be True or False for each of the {count:,} samples.")
    if merit.shape != (count,):
        raise InputError(f"priority must have a number for each of the {count:,} samples.")
    ranks = np.argsort(np.argsort(-merit, kind="stable"))
    _core.choose_unrelated(pairs.first, pairs.second, ranks, kept)
    return kept
