"""Genotypes as a lazy view that yields blocks, whatever the format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices, Mask, PackedCalls
from heritas.counts import FilterCount
from heritas.genotypes import filters, quality
from heritas.genotypes.chromosomes import count_autosomes, kinds_of
from heritas.io.frames import SamplesLike, VariantsLike
from heritas.io.rows import as_slice, row_bytes
from heritas.io.source import Source
from heritas.runtime import progress, using_threads
from heritas.samples import Samples

BLOCK_BYTES = 32 << 20
PIECE_BYTES = 8 << 20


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

    @property
    def mean_diagonal(self) -> float:
        """Of the GRM of these variants, which must all vary: about 1, or 2 for inbred lines."""
        return float(np.mean(self.variance / (2 * self.frequency * (1 - self.frequency))))

    def __getitem__(self, chosen: Indices | Mask | slice) -> Self:
        return type(self)(self.called[chosen], self.frequency[chosen], self.variance[chosen])


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes:
    """Samples x variants over files or an array. Nothing is read until a block is asked for."""

    source: Source
    sample_index: Indices
    variant_index: Indices
    counts: tuple[FilterCount, ...] = ()
    autosome_num: int | None = None
    """The species' number of autosomes, if it has been given."""

    def __repr__(self) -> str:
        kind = "dosages" if self.has_dosages else "hard calls"
        return f"<Genotypes: {self.shape[0]:,} samples x {self.shape[1]:,} variants, {kind}>"

    def __getstate__(self) -> dict[str, object]:
        """Without the tables, which a worker has from the files."""
        return {k: v for k, v in vars(self).items() if k not in ("samples", "variants")}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sample_index), len(self.variant_index)

    @property
    def has_dosages(self) -> bool:
        return self.source.has_dosages

    @property
    def variant_bytes(self) -> int:
        """What one variant takes in a block of calls, or of dosages if it has them."""
        return 4 * self.shape[0] if self.has_dosages else row_bytes(self.shape[0])

    @cached_property
    def samples(self) -> Samples:
        return self.source.samples[self.sample_index]

    @cached_property
    def variants(self) -> pd.DataFrame:
        return self.source.variants.iloc[as_slice(self.variant_index)].reset_index(drop=True)

    @property
    def sex(self) -> NDArray[np.int8]:
        """1 for male, 2 for female and 0 for unknown."""
        return self.source.sex[self.sample_index]

    @cached_property
    def last_autosome(self) -> int:
        """The number after which PLINK's codes for X, Y, XY and MT begin."""
        return self.autosome_num or count_autosomes(self.source.variants["chromosome"].unique())

    @cached_property
    def chromosome_kinds(self) -> NDArray[np.int8]:
        """Each variant's `chromosomes.Kind`."""
        return kinds_of(self.source.variants["chromosome"], self.last_autosome)[self.variant_index]

    def filter(
        self,
        *,
        keep: SamplesLike | None = None,
        remove: SamplesLike | None = None,
        extract: VariantsLike | None = None,
        exclude: VariantsLike | None = None,
        chromosomes: str | int | Iterable[str | int] | None = None,
        info: float | None = None,
        mind: float | None = None,
        geno: float | None = None,
        hwe: float | None = None,
        maf: float | None = None,
        max_maf: float | None = None,
        mac: float | None = None,
        threads: int | None = None,
    ) -> "Genotypes":
        """A view of what passes. Steps run in this order, PLINK's, and each adds to `counts`.

        Args:
            keep, remove: Samples, as a file, a table or a collection of IIDs.
            extract, exclude: Variant IDs, as a file, a table or a collection.
            chromosomes: Labels and ranges, such as "1-5,7,X".
            info: The least imputation quality.
            mind, geno: The largest share of missing calls for a sample, and for a variant.
            hwe: The least p-value of the exact Hardy-Weinberg test.
            maf, max_maf, mac: Limits on the minor allele's frequency, and its least count.
        """
        for option, value, most in (
            *(("--info", info, 1), ("--mind", mind, 1), ("--geno", geno, 1), ("--hwe", hwe, 1)),
            *(("--maf", maf, 0.5), ("--max-maf", max_maf, 0.5), ("--mac", mac, np.inf)),
        ):
            filters.require_between(option, value, 0, most)
        with using_threads(threads):
            view = filters.by_sample_lists(self, keep, remove)
            view = filters.by_variant_lists(view, extract, exclude)
            if chromosomes is not None:
                view = filters.by_chromosome(view, chromosomes)
            if info is not None:
                passing = quality.imputation_quality(view) >= info
                view = filters.keep_variants(view, passing, f"imputation quality below {info:g}")
            view = filters.by_call_rate(view, mind, geno)
            if hwe is not None:
                passing = quality.hardy_weinberg(view) >= hwe
                view = filters.keep_variants(view, passing, f"Hardy-Weinberg p below {hwe:g}")
            return filters.by_frequency(view, maf, max_maf, mac)

    def filter_differential_missingness(
        self, status: ArrayLike, *, p: float, threads: int | None = None
    ) -> "Genotypes":
        """A view without variants whose call rate differs between cases (1) and controls (0)."""
        filters.require_between("--diff-missing", p, 0, 1)
        passing = quality.differential_missingness(self, status, threads=threads) >= p
        return filters.keep_variants(self, passing, f"differential missingness p below {p:g}")

    def with_autosome_num(self, autosome_num: int | None) -> Self:
        """The view for a species with so many autosomes. `None` changes nothing."""
        filters.require_between("--autosome-num", autosome_num, 1, np.inf)
        if autosome_num in (None, self.autosome_num):
            return self
        return replace(self, autosome_num=autosome_num)

    def autosomes(self, autosome_num: int | None = None) -> "Genotypes":
        """A view without the sex chromosomes, MT and chromosome 0.

        Numbers 23 to 26 are PLINK's X, Y, XY and MT, unless `autosome_num` or a larger number in
        the data says otherwise. Any other name, such as 2L or scaffold_9, is an autosome.
        """
        return filters.autosomes(self.with_autosome_num(autosome_num))

    def x_chromosome(self, autosome_num: int | None = None) -> "Genotypes":
        """A view of X (or Z), without its pseudo-autosomal regions."""
        return filters.x_chromosome(self.with_autosome_num(autosome_num))

    def select_samples(self, chosen: Indices | Mask, step: str | None = None) -> Self:
        """A view of some samples, in the order given. Naming the `step` records its count."""
        index = self.sample_index[chosen]
        count = FilterCount(step or "", "samples", self.shape[0] - len(index), len(index))
        view = replace(self, sample_index=index, counts=self.counts + (count,) * bool(step))
        if np.array_equal(index, self.sample_index):
            self._share_passes(view, slice(None))
        return view

    def select_variants(self, chosen: Indices | Mask, step: str | None = None) -> Self:
        """A view of some variants, in the order given. Naming the `step` records its count."""
        index = self.variant_index[chosen]
        count = FilterCount(step or "", "variants", self.shape[1] - len(index), len(index))
        view = replace(self, variant_index=index, counts=self.counts + (count,) * bool(step))
        self._share_passes(
            view, slice(None) if np.array_equal(index, self.variant_index) else chosen
        )
        return view

    def variant_positions_in(self, wider: "Genotypes") -> Indices:
        """Where each of these variants stands in a view from which this one was selected."""
        positions = np.full(len(self.source.variants), -1)
        positions[wider.variant_index] = np.arange(wider.shape[1])
        return positions[self.variant_index]

    def block_ranges(self, block_bytes: int = BLOCK_BYTES) -> Iterator[slice]:
        """Near-equal runs of variants whose calls, or dosages if it has them, fit `block_bytes`."""
        variants = self.shape[1]
        blocks = -(-variants // max(1, block_bytes // max(1, self.variant_bytes)))
        for block in range(blocks):
            yield slice(variants * block // blocks, variants * (block + 1) // blocks)

    def reported_blocks(self, description: str) -> Iterator[slice]:
        """`block_ranges`, with the progress through them reported."""
        with progress(description, self.shape[1]) as advance:
            for block in self.block_ranges():
                yield block
                advance(block.stop - block.start)

    def calls(self, variants: slice | Indices = slice(None)) -> PackedCalls:
        """A block of 2-bit calls. Only for a view without dosages."""
        index = self.variant_index[variants]
        if self._spanned_bytes(index) > 2 * len(index) * row_bytes(self.shape[0]) + PIECE_BYTES:
            return self.calls_in_pieces(variants)
        return self.source.calls(index, self._sample_subset)

    def calls_in_pieces(self, variants: slice | Indices) -> PackedCalls:
        """The same, without ever holding much of the samples and variants that are left out."""
        index = self.variant_index[variants]
        calls = np.empty((len(index), row_bytes(self.shape[0])), np.uint8)
        step = 1 + len(index) * PIECE_BYTES // max(1, self._spanned_bytes(index))
        for start in range(0, len(index), step):
            piece = slice(start, start + step)
            calls[piece] = self.source.calls(index[piece], self._sample_subset)
        return calls

    def dosages(self, variants: slice | Indices = slice(None)) -> Float32s:
        """A block as variants x samples, with NaN for missing."""
        return self.source.dosages(self.variant_index[variants], self._sample_subset)

    @cached_property
    def summary(self) -> VariantSummary:
        """One pass over the data, kept for this view and its subsets of variants."""
        if self.has_dosages:
            sums = np.empty((self.shape[1], 3))
            with using_threads():
                for block in self.reported_blocks("Summing dosages"):
                    sums[block] = _core.sum_dosages(self.dosages(block))
            called, total, squares = sums.T
        else:
            two, missing, one, _ = self.code_counts.T
            called, total, squares = self.shape[0] - missing, 2 * two + one, 4 * two + one
        divisor = np.maximum(called, 1)
        mean, variance = total / divisor, squares / divisor
        variance -= mean**2
        return VariantSummary(called.astype(np.int64), mean / 2, variance.clip(0, out=variance))

    @cached_property
    def code_counts(self) -> NDArray[np.int32]:
        """Variants x (two copies, missing, one copy, none), kept like `summary`.

        A dosage counts as the nearest call if it is within 0.1 of it, and otherwise as missing.
        """
        return quality.count_codes(self)

    def _spanned_bytes(self, index: Indices) -> int:
        """Of the source's calls, from the first of these variants to the last."""
        return len(index) and (int(np.ptp(index)) + 1) * row_bytes(len(self.source.samples))

    def _share_passes(self, view: Self, variants: Indices | Mask | slice) -> None:
        for name in {"summary", "code_counts"}.intersection(vars(self)):
            vars(view)[name] = vars(self)[name][variants]

    @cached_property
    def _sample_subset(self) -> Indices | None:
        everyone = np.array_equal(self.sample_index, np.arange(len(self.source.samples)))
        return None if everyone else self.sample_index
