"""Genotypes as a lazy view that yields blocks, whatever the format."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices, Mask, PackedCalls
from heritas.counts import FilterCount
from heritas.io.source import Source
from heritas.runtime import using_threads
from heritas.samples import Samples

BLOCK_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class VariantSummary:
    """Each variant's figures, over the called samples of a view."""

    called: Indices
    frequency: Floats
    """Of the counted allele; 0 where no sample is called."""
    variance: Floats
    """Of the allele count, with divisor `called`."""

    @property
    def maf(self) -> Floats:
        return np.minimum(self.frequency, 1 - self.frequency)

    def __getitem__(self, chosen: Indices | Mask) -> Self:
        return type(self)(self.called[chosen], self.frequency[chosen], self.variance[chosen])


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes:
    """Samples x variants over files or an array. Nothing is read until a block is asked for."""

    source: Source
    sample_index: Indices
    variant_index: Indices
    counts: tuple[FilterCount, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sample_index), len(self.variant_index)

    @property
    def has_dosages(self) -> bool:
        return self.source.has_dosages

    @cached_property
    def samples(self) -> Samples:
        return self.source.samples[self.sample_index]

    @cached_property
    def variants(self) -> pd.DataFrame:
        return self.source.variants.iloc[self.variant_index].reset_index(drop=True)

    def select_samples(self, chosen: Indices | Mask, step: str | None = None) -> Self:
        """A view of some samples, in the order given. Naming the `step` records its count."""
        index = self.sample_index[chosen]
        count = FilterCount(step or "", "samples", self.shape[0] - len(index), len(index))
        return replace(self, sample_index=index, counts=self.counts + (count,) * bool(step))

    def select_variants(self, chosen: Indices | Mask, step: str | None = None) -> Self:
        """A view of some variants, in the order given. Naming the `step` records its count."""
        index = self.variant_index[chosen]
        count = FilterCount(step or "", "variants", self.shape[1] - len(index), len(index))
        view = replace(self, variant_index=index, counts=self.counts + (count,) * bool(step))
        if "summary" in vars(self):
            vars(view)["summary"] = self.summary[chosen]
        return view

    def block_ranges(self, block_bytes: int = BLOCK_BYTES) -> Iterator[slice]:
        """Near-equal runs of variants whose calls, or dosages if it has them, fit `block_bytes`."""
        samples, variants = self.shape
        row_bytes = 4 * samples if self.has_dosages else -(-samples // 4)
        blocks = -(-variants // max(1, block_bytes // max(1, row_bytes)))
        for block in range(blocks):
            yield slice(variants * block // blocks, variants * (block + 1) // blocks)

    def calls(self, variants: slice | Indices = slice(None)) -> PackedCalls:
        """A block of 2-bit calls. Only for a view without dosages."""
        return self.source.calls(self.variant_index[variants], self._sample_subset)

    def dosages(self, variants: slice | Indices = slice(None)) -> Float32s:
        """A block as variants x samples, with NaN for missing."""
        return self.source.dosages(self.variant_index[variants], self._sample_subset)

    @cached_property
    def summary(self) -> VariantSummary:
        """One pass over the data, kept for this view and its subsets of variants."""
        called, total, squares = np.zeros((3, self.shape[1]))
        with using_threads():
            for block in self.block_ranges():
                if self.has_dosages:
                    dosages = self.dosages(block).astype(np.float64)
                    called[block] = np.isfinite(dosages).sum(axis=1)
                    total[block] = np.nansum(dosages, axis=1)
                    squares[block] = np.nansum(dosages**2, axis=1)
                else:
                    two, _, one, none = _core.count_codes(self.calls(block), self.shape[0]).T
                    called[block], total[block] = two + one + none, 2 * two + one
                    squares[block] = 4 * two + one
        mean = total / np.maximum(called, 1)
        variance = np.maximum(squares / np.maximum(called, 1) - mean**2, 0)
        return VariantSummary(called.astype(np.int64), mean / 2, variance)

    @cached_property
    def _sample_subset(self) -> Indices | None:
        everyone = np.array_equal(self.sample_index, np.arange(len(self.source.samples)))
        return None if everyone else self.sample_index
