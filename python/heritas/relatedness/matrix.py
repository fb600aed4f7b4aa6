"""A relationship matrix and its samples."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices, Mask, PathLike
from heritas.counts import FilterCount
from heritas.errors import InputError
from heritas.io.frames import SamplesLike, sample_list
from heritas.io.grm import (
    diagonal_places,
    grm_prefix,
    packed_size,
    read_grm_files,
    release_pages,
    rows_within,
    write_grm_files,
)
from heritas.io.output import Destination
from heritas.runtime import using_threads
from heritas.samples import Samples

Role: TypeAlias = Literal["additive", "family", "other"]
"""Additive terms sum to the SNP heritability; family terms add to it to give the total."""


@dataclass(frozen=True, eq=False)
class Grm:
    """A symmetric samples x samples matrix, stored as GCTA stores it."""

    values: Float32s = field(repr=False)
    """The lower triangle, row after row: entry (i, k), k <= i, is at i (i + 1) / 2 + k."""
    samples: Samples = field(repr=False)
    variant_counts: Float32s | None = field(default=None, repr=False)
    """The variants behind each entry, in the same layout, if known."""
    name: str = "G"
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()
    role: Role = "additive"
    variants: int | None = None
    """How many it was built from, if known."""

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        source = f", from {self.variants:,} variants" if self.variants else ""
        return f"<Grm {self.name}: {len(self):,} samples{source}>"

    @property
    def diagonal(self) -> Float32s:
        return self.values[diagonal_places(len(self))]

    @property
    def scale(self) -> float:
        """What a unit of its variance adds to the variance among the samples: tr(CAC) / (n - 1)."""
        total = (self @ np.ones(len(self))).sum()
        return float(self.diagonal.sum(dtype=float) - total / len(self)) / (len(self) - 1)

    @property
    def off_diagonal_sd(self) -> float:
        pairs = len(self) * (len(self) - 1)
        with using_threads():
            squares = _core.off_diagonal_products((self.values,)).sum()
        total = (self @ np.ones(len(self))).sum() - self.diagonal.sum(dtype=float)
        return float(max(squares / pairs - (total / pairs) ** 2, 0) ** 0.5) if pairs else 0.0

    def off_diagonal_histogram(self, bins: int) -> tuple[Indices, Floats]:
        """Counts of pairs, and the edges of their equal bins."""
        with using_threads():
            counts, low, high = _core.off_diagonal_histogram(self.values, bins)
        return np.array(counts), np.linspace(low, high, bins + 1)

    def to_numpy(self) -> Floats:
        """The full square matrix."""
        square = np.empty((len(self), len(self)))
        is_lower = np.tri(len(self), dtype=bool)
        square[is_lower] = square.T[is_lower] = self.values
        return square

    def to_frame(self) -> pd.DataFrame:
        """The full square matrix, labelled by IID."""
        ids = pd.Index(self.samples.iid, name="IID")
        return pd.DataFrame(self.to_numpy(), ids, ids, copy=False)

    def __matmul__(self, vectors: NDArray[Any]) -> Floats:
        block = np.ascontiguousarray(vectors, np.float64).reshape(
            len(vectors), np.size(vectors) // len(vectors)
        )
        with using_threads():
            return _core.packed_multiply(self.values, block).reshape(np.shape(vectors))

    def select_samples(self, chosen: Indices | Mask, step: str | None = None) -> Self:
        """Some samples, in the order given, with no new centring. Naming the `step` counts it."""
        index = np.arange(len(self))[chosen]
        count = FilterCount(step or "", "samples", len(self) - len(index), len(index))
        grm = replace(self, counts=self.counts + (count,) * bool(step))
        if np.array_equal(index, np.arange(len(self))):
            return grm
        counts = None if self.variant_counts is None else _select(self.variant_counts, index)
        return replace(
            grm,
            values=_select(self.values, index),
            samples=self.samples[index],
            variant_counts=counts,
        )

    def filter(self, *, keep: SamplesLike | None = None, remove: SamplesLike | None = None) -> Self:
        """The samples that are in `keep` and not in `remove`: files, tables or lists of IIDs."""
        grm = self
        if keep is not None:
            is_kept = grm.samples.positions_in(sample_list(keep, grm.samples)) >= 0
            grm = grm.select_samples(is_kept, "not in --keep")
        if remove is not None:
            listed = sample_list(remove, grm.samples)
            is_kept = grm.samples.positions_in(listed, may_be_disjoint=True) < 0
            grm = grm.select_samples(is_kept, "in --remove")
        if len(grm) == 0:
            raise InputError("No sample is left after --keep and --remove.")
        return grm

    def without_counts(self) -> Self:
        """Half the memory, for uses that need the values alone."""
        return replace(self, variant_counts=None)

    def write(self, prefix: Destination) -> None:
        """Write GCTA's PREFIX.grm.bin, .grm.N.bin and .grm.id."""
        with using_threads() as threads:
            write_grm_files(prefix, self.samples, self.values, self.variant_counts, threads)


GrmLike: TypeAlias = Grm | PathLike | pd.DataFrame | NDArray[Any]


def read_grm(data: GrmLike, *, name: str | None = None) -> Grm:
    """A GRM from files, a square array, or a square DataFrame that is labelled by IID.

    A path is the prefix, or any one, of GCTA's or LDAK's .grm.bin, .grm.gz or .grm.sp files, or of
    MPH's. A .grm.bin is mapped into memory, not copied.
    """
    if isinstance(data, Grm):
        return replace(data, name=name or data.name)
    if isinstance(data, str | os.PathLike):
        samples, values, counts = read_grm_files(data)
        if counts is not None and np.isnan(counts[0]):
            counts = None
        grm = Grm(values, samples, counts, name or Path(grm_prefix(data)).name)
    else:
        grm = _from_square(data, name or "G")
    for row in np.flatnonzero(~np.isfinite(grm @ np.ones(len(grm)))).tolist():
        start = packed_size(row)
        if not (is_finite := np.isfinite(grm.values[start : start + row + 1])).all():
            pair = pair_at(grm.samples, start + int(is_finite.argmin()))
            raise InputError(f"In the GRM {grm.name}, the entry of {pair} is not a finite number.")
    return grm


def pair_at(samples: Samples, place: int) -> str:
    """The two samples of an entry of a packed triangle, for messages."""
    row = rows_within(place)
    return " and ".join(samples.iid[[place - packed_size(row), row]])


def constant_counts(count: float, entries: int) -> Float32s:
    """One count for every pair, in no memory."""
    return np.broadcast_to(np.float32(count), entries)


def _from_square(data: pd.DataFrame | NDArray[Any], name: str) -> Grm:
    square = np.asarray(data)
    if square.ndim != 2 or square.shape[0] != square.shape[1] or square.dtype.kind not in "fiub":
        raise InputError(
            f"A GRM must be a square matrix of numbers, not {square.dtype} of shape "
            f"{square.shape}. For genotypes in an array, use heritas.open_genotypes first."
        )
    is_lower = np.tri(len(square), dtype=bool)
    values = square[is_lower].astype(np.float32)
    ids: Iterable[object] = range(len(square))
    if isinstance(data, pd.DataFrame):  # pandas numbers the rows of a file that names only columns.
        ids = data.columns if data.index.equals(pd.RangeIndex(len(data))) else data.index
    samples = Samples.named(ids, "the GRM")
    samples.require_distinct()
    mirrored = square.T[is_lower]
    if not (is_equal := np.isclose(values, mirrored, 1e-4, 1e-5, equal_nan=True)).all():
        place = int(is_equal.argmin())
        raise InputError(
            f"A GRM must be symmetric, but the entry of samples {pair_at(samples, place)} is "
            f"{values[place]:.4g} below the diagonal and {mirrored[place]:.4g} above it. Fill in "
            "both triangles. For genotypes in an array, use heritas.open_genotypes first."
        )
    return Grm(values, samples, name=name)


def _select(triangle: Float32s, index: Indices) -> Float32s:
    if triangle.strides == (0,):
        return constant_counts(triangle[0], packed_size(len(index)))
    with using_threads():
        selected = _core.packed_select(triangle, index)
    release_pages(triangle)
    return selected
