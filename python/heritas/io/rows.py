"""Variants stored as rows of one length, in memory or in a mapped file."""

import mmap
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from heritas import _core
from heritas.arrays import Indices, PackedCalls


class MappedRows:
    """The rows of an open file, from `offset` to its end. The file may then be closed."""

    def __init__(self, file: IO[bytes], dtype: DTypeLike, length: int, offset: int = 0) -> None:
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._rows = np.frombuffer(self._map, dtype, offset=offset).reshape(-1, length)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, variants: Indices) -> NDArray[Any]:
        # Pages of earlier blocks stay cached, but stop counting as this process's memory.
        self._map.madvise(mmap.MADV_DONTNEED)
        return self._rows[as_slice(variants)]


def as_slice(index: Indices) -> Indices | slice:
    """A run of positions as a slice, which NumPy reads without a copy."""
    if len(index) and (np.diff(index) == 1).all():
        return slice(index[0], index[-1] + 1)
    return index


def row_bytes(samples: int) -> int:
    return -(-samples // 4)


def rows_per_block(samples: int) -> int:
    """For a block of dosages of 16 MB."""
    return max(1, (1 << 22) // samples)


def calls_of_samples(calls: PackedCalls, count: int, samples: Indices | None) -> PackedCalls:
    """From rows of `count` samples."""
    return calls if samples is None else _core.select_samples(calls, count, samples)


def dosages_of_samples(dosages: NDArray[Any], samples: Indices | None) -> NDArray[Any]:
    return dosages if samples is None else np.take(dosages, samples, axis=1)
