"""Genotypes held in a NumPy array or a DataFrame."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from heritas import _core
from heritas.arrays import Float32s, Indices, PackedCalls
from heritas.errors import InputError, listed
from heritas.io.cells import as_text
from heritas.io.frames import index_samples
from heritas.io.plink import checked_variants
from heritas.io.rows import as_slice, calls_of_samples, dosages_of_samples, rows_per_block
from heritas.io.source import VARIANT_COLUMNS, Source
from heritas.samples import Samples

MISSING_CODES = (-9, -127)
"""Those of pgenlib and bed-reader. -1 is not one, since -1/0/1 is also a coding of calls."""


class PackedSource(Source):
    """Hard calls that are already in memory as 2-bit codes."""

    def __init__(self, packed: PackedCalls, samples: Samples, variants: pd.DataFrame) -> None:
        self._packed, self.samples, self.variants = packed, samples, variants

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return calls_of_samples(self._packed[as_slice(variants)], len(self.samples), samples)


class ArraySource(Source):
    """Samples x variants allele counts or dosages, with NaN for missing."""

    def __init__(
        self,
        values: ArrayLike,
        variants: pd.DataFrame | None = None,
        samples: Samples | Iterable[object] | None = None,
    ) -> None:
        self._values = _as_array(values)
        if self._values.ndim != 2 or not self._values.size or self._values.dtype.kind not in "fiub":
            raise InputError(
                "Genotypes must be a samples x variants array of numbers, not one of shape "
                f"{self._values.shape} and type {self._values.dtype}."
            )
        count, width = self._values.shape
        ids: Iterable[object] = range(width)
        if isinstance(values, pd.DataFrame):
            samples, ids = values.index if samples is None else samples, values.columns
        self.samples = _samples(range(count) if samples is None else samples, count)
        self.variants = _variants(variants, as_text(pd.Index(list(ids))))
        step = rows_per_block(count)
        blocks = [_core.pack(self._read(slice(at, at + step))) for at in range(0, width, step)]
        self.has_dosages = any(block is None for block in blocks)
        if not self.has_dosages:
            self._packed = np.concatenate([block for block in blocks if block is not None])

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return calls_of_samples(self._packed[variants], len(self.samples), samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        if not self.has_dosages:
            return super().dosages(variants, samples)
        return dosages_of_samples(self._read(as_slice(variants)), samples)

    def _read(self, variants: Indices | slice) -> Float32s:
        block = np.ma.filled(self._values[:, variants].T.astype(np.float32, order="C"), np.nan)
        if (outside := (block < 0) | (block > 2)).any():
            if len(wrong := np.setdiff1d(block[outside], MISSING_CODES)):
                raise InputError(
                    "Genotypes must be allele counts or dosages from 0 to 2, with NaN for missing, "
                    f"but the array holds {listed([f'{value:g}' for value in wrong[:3]])}."
                )
            block[outside] = np.nan
        return np.asarray(block)


def _as_array(values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asanyarray(values)
        if isinstance(values, pd.DataFrame) and array.dtype == object:  # As Int64 columns give.
            return values.to_numpy(np.float32, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Genotypes must be a samples x variants array of numbers: {error}"
        ) from error
    return array


def _samples(given: Samples | Iterable[object], count: int) -> Samples:
    origin = "the genotype array"
    if isinstance(given, Samples):
        samples = given
    elif isinstance(given, pd.MultiIndex):
        samples = index_samples(given, origin)
    else:
        samples = Samples(as_text(pd.Series(list(given), dtype=object)), None, origin)
    if len(samples) != count:
        raise InputError(f"There are {len(samples):,} sample IDs for {count:,} rows of genotypes.")
    samples.require_distinct()
    return samples


def _variants(given: pd.DataFrame | None, ids: ArrayLike) -> pd.DataFrame:
    variants = pd.DataFrame(dict(zip(VARIANT_COLUMNS, ["1", ids, 0.0, 0, "A", "B"], strict=True)))
    if given is None:
        return variants
    if len(given) != len(variants):
        raise InputError(
            f"The table of variants has {len(given):,} rows for {len(variants):,} columns of "
            "genotypes. The array must be samples x variants."
        )
    if not given.columns.isin(VARIANT_COLUMNS).any():
        raise InputError(f"The table of variants has none of {listed(VARIANT_COLUMNS, 6)}.")
    for name, column in given.items():
        variants[name] = as_text(column) if name in ("chromosome", "id") else column.to_numpy()
    return checked_variants(variants, "the table of variants")
