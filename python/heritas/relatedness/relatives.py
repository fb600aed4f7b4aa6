"""Pairs of relatives, and large sets of samples without any."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from heritas import _core
from heritas.arrays import Float32s, Floats, Mask
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.memory import require_memory
from heritas.relatedness.bands import band_room, map_bands
from heritas.relatedness.matrix import GrmLike, read_grm
from heritas.relatedness.recipe import Band, GrmRecipe
from heritas.runtime import using_threads
from heritas.samples import Samples

BYTES_PER_PAIR = 20
"""In the list, and in the graph that `unrelated` makes of it."""
FEWER_PAIRS = "Raise the cutoff, or analyse each ancestry on its own."


class TooManyPairsError(InputError):
    """The related pairs do not fit in memory."""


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
    grm: GrmLike | Genotypes, cutoff: float = 0.05, *, threads: int | None = None
) -> RelatedPairs:
    """The pairs of samples whose entry in the GRM is above `cutoff`.

    Given opened genotypes, it searches their GRM band by band, and never stores it.
    """
    with using_threads(threads):
        if isinstance(grm, Genotypes):
            return pairs_by_bands(GrmRecipe.of(grm), cutoff)
        _require_finite(cutoff)
        grm = read_grm(grm)
        count = _core.count_related(grm.values, cutoff)
        require_memory(
            grm.values.nbytes + BYTES_PER_PAIR * count,
            f"Listing the {count:,} pairs that are related above {cutoff:g}",
            FEWER_PAIRS,
        )
        return RelatedPairs(*_core.related_pairs(grm.values, cutoff), grm.samples, cutoff)


def pairs_by_bands(recipe: GrmRecipe, cutoff: float, axes: Floats | None = None) -> RelatedPairs:
    """The pairs above `cutoff` in a GRM that is never stored, less `axes @ axes.T` if given."""
    _require_finite(cutoff)
    room = band_room(recipe.genotypes)
    most = room // 3 // BYTES_PER_PAIR
    search = partial(_pairs_in, cutoff, None if axes is None else axes.astype(np.float32), most)
    found, count = [], 0
    for pairs in map_bands(search, recipe, range(len(recipe)), room * 2 // 3):
        if pairs is None or (count := count + len(pairs[0])) > most:
            raise TooManyPairsError(
                f"Over {most:,} pairs are related above {cutoff:g}, which is more than fit in "
                f"memory. {FEWER_PAIRS}"
            )
        found.append(pairs)
    first, second, relatedness = map(np.concatenate, zip(*found, strict=True))
    return RelatedPairs(first, second, relatedness, recipe.genotypes.samples, cutoff)


def _pairs_in(
    cutoff: float, axes: Float32s | None, most: int, band: Band
) -> tuple[NDArray[Any], ...] | None:
    """None if there are more than `most`."""
    columns, values, count = [], [], 0
    for row, start in zip(band.rows, band.starts, strict=False):
        own = band.values[start : start + row]
        if axes is not None:
            own -= axes[:row] @ axes[row]
        columns.append(np.flatnonzero(own > np.float32(cutoff)).astype(np.int32))
        values.append(own[columns[-1]])
        if (count := count + len(columns[-1])) > most:
            return None
    rows = np.repeat(np.array(band.rows, np.int32), list(map(len, columns)))
    return np.concatenate(columns), rows, np.concatenate(values)


def _require_finite(cutoff: float) -> None:
    if not np.isfinite(cutoff):
        raise InputError(f"The relatedness cutoff must be a finite number, not {cutoff}.")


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
