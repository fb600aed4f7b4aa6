"""What a GRM is made of, and any run of its rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self, TypedDict, get_args

import numpy as np

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices
from heritas.counts import FilterCount
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.genotypes.chromosomes import sex_with_one_copy
from heritas.genotypes.filters import keep_variants
from heritas.genotypes.view import BLOCK_BYTES
from heritas.io.grm import packed_size
from heritas.io.rows import row_bytes
from heritas.io.variant_values import VariantValues, read_frequencies, read_weights
from heritas.relatedness.matrix import constant_counts
from heritas.relatedness.model import VariantModel
from heritas.runtime import progress

Scaling = Literal["gcta", "vanraden", "ldak"]
Coding = Literal["additive", "dominance", "x"]

DEFAULT_POWER: dict[Scaling, float] = {"gcta": -1.0, "vanraden": 0.0, "ldak": -0.25}
# Wide windows give the planners more weights that are alike.
WINDOW_VARIANTS = 128_000
PLANNING_BYTES_PER_VARIANT = 600


class GrmSettings(TypedDict, total=False):
    """The keywords of `heritas.grm` that define the matrix."""

    scaling: Scaling
    power: float | None
    weights: VariantValues | None
    frequencies: VariantValues | None
    coding: Coding
    autosome_num: int | None


class Room(NamedTuple):
    """Bytes for a window of variants in all its forms, and for the accumulator's lists.

    Rounding depends on these, but for hard calls not on the rows that are built together.
    """

    window: int
    lists: int = 1 << 62


@dataclass(frozen=True, eq=False)
class Band:
    """The packed entries of some rows."""

    rows: range
    values: Float32s
    counts: Float32s
    """The number of variants behind each value."""
    uncalled: int
    first_uncalled: int
    """How many pairs have no variant called in both, and one's place in the whole triangle."""

    @property
    def starts(self) -> Indices:
        """Of each row in `values`, and the end."""
        return np.cumsum([0, *range(self.rows.start + 1, self.rows.stop + 1)], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class GrmRecipe:
    genotypes: Genotypes = field(repr=False)
    """Only the variants that count."""
    frequency: Floats = field(repr=False)
    shares: Floats = field(repr=False)
    name: str
    counts: tuple[FilterCount, ...]
    scaling: Scaling
    coding: Coding = "additive"
    choices: str = ""
    """A digest of the settings as they were given, which is the same on every machine."""

    def __len__(self) -> int:
        return self.genotypes.shape[0]

    @property
    def variants(self) -> int:
        return self.genotypes.shape[1]

    @classmethod
    def of(
        cls,
        given: Genotypes,
        *,
        scaling: Scaling = "gcta",
        power: float | None = None,
        weights: VariantValues | None = None,
        frequencies: VariantValues | None = None,
        coding: Coding = "additive",
        autosome_num: int | None = None,
    ) -> Self:
        for name, value, kind in ("scaling", scaling, Scaling), ("coding", coding, Coding):
            if value not in (allowed := get_args(kind)):
                raise InputError(f"The {name} must be one of {', '.join(allowed)}: not {value}.")
        if coding == "dominance" and given.has_dosages:
            raise InputError("A dominance GRM needs hard calls, but these genotypes are dosages.")
        view = given.x_chromosome(autosome_num) if coding == "x" else given.autosomes(autosome_num)
        # Unstandardised dominance codes have the variance (2p(1 - p))^2.
        default = 1.0 if (scaling, coding) == ("vanraden", "dominance") else DEFAULT_POWER[scaling]
        power = default if power is None else float(power)
        choices = hashlib.sha256(f"{scaling} {coding} {power}".encode())

        if weights is not None:
            weights = read_weights(weights, given.variants)[view.variant_positions_in(given)]
            view, weights = keep_variants(view, weights > 0, "no weight"), weights[weights > 0]
            choices.update(b"weights" + weights.tobytes())
        if frequencies is not None:
            frequency = read_frequencies(frequencies, given.variants)
            frequency = frequency[view.variant_positions_in(given)]
            choices.update(b"frequencies" + np.nan_to_num(frequency).tobytes())
        else:
            frequency = _x_frequency(view) if coding == "x" else view.summary.frequency
        if coding == "x":
            choices.update(_x_copies(view).tobytes())
        model = VariantModel.single(view.shape[1], {"x": "X", "dominance": "D"}.get(coding, "G"))
        model = model.weighted(weights, power=power)

        is_known, varies = ~np.isnan(frequency), (frequency > 0) & (frequency < 1)
        left = view.select_variants(is_known, None if is_known.all() else "no supplied frequency")
        left = left.select_variants(varies[is_known], "monomorphic or never called")
        if left.shape[1] == 0:
            raise InputError("No variant is left that varies among the samples.")
        (component,) = model.components(frequency)
        recipe = cls.of_component(view, *component, frequency, scaling, coding)
        return replace(recipe, counts=left.counts, choices=choices.hexdigest())

    @classmethod
    def of_component(
        cls,
        genotypes: Genotypes,
        name: str,
        variants: Indices,
        shares: Floats,
        frequency: Floats,
        scaling: Scaling,
        coding: Coding = "additive",
    ) -> Self:
        view = genotypes.select_variants(variants)
        recipe = cls(view, frequency[variants], shares, name, view.counts, scaling, coding)
        if scaling == "ldak" and (mean_diagonal := recipe._mean_diagonal()) > 0:
            return replace(recipe, shares=shares / mean_diagonal)
        return recipe

    def select_samples(self, chosen: Indices, step: str | None = None) -> Self:
        """The same entries for fewer samples: nothing is centred anew."""
        view = replace(self.genotypes, counts=self.counts).select_samples(chosen, step)
        return replace(self, genotypes=view, counts=view.counts)

    def rows(self, rows: range, room: Room, keeps_counts: bool = True) -> Band:
        """Unless it `keeps_counts`, the band's counts ignore missing calls."""
        entries = packed_size(rows.stop) - packed_size(rows.start)
        values = np.zeros(entries, np.float32)
        counts = None if self.scaling == "ldak" else np.zeros(entries, np.float32)
        accumulator = _core.GrmAccumulator(
            values, counts, len(self), self.variants, rows.start, rows.stop, room.lists
        )
        add, block_bytes = self._adder(accumulator, room.window, len(rows) < len(self))
        with progress(f"GRM {self.name}", self.variants) as advance:
            for block in self.genotypes.block_ranges(block_bytes):
                add(block)
                advance(block.stop - block.start)
            has_counts, *uncalled = accumulator.finish(keeps_counts)
            if not has_counts or counts is None:
                counts = constant_counts(self.variants, entries)
        if self.coding == "x":
            factors = np.sqrt(_x_copies(self.genotypes) / 2).astype(np.float32)
            for row in rows:
                start = packed_size(row) - packed_size(rows.start)
                values[start : start + row + 1] *= factors[row] * factors[: row + 1]
        return Band(rows, values, counts, *uncalled)

    @property
    def _weights(self) -> Floats:
        heterozygosity = 2 * self.frequency * (1 - self.frequency)
        return self.shares / heterozygosity ** (2 if self.coding == "dominance" else 1)

    @property
    def _dominance_by_code(self) -> Floats:
        means = 2 * self.frequency
        by_code = np.column_stack([2 * means - 2, np.nan * means, means, 0 * means])
        return np.asarray(by_code - means[:, None] ** 2 / 2)

    def _mean_diagonal(self) -> float:
        """With missing calls at the mean. It must be known before the first row is written."""

        def squares(view: Genotypes) -> Floats:
            if self.coding == "dominance":
                return np.asarray(np.nansum(view.code_counts * self._dominance_by_code**2, axis=1))
            own = view.summary
            return own.called * (own.variance + 4 * (own.frequency - self.frequency) ** 2)

        total = squares(self.genotypes)
        if self.coding == "x" and (has_one := _x_copies(self.genotypes) == 1).any():
            total = total - squares(self.genotypes.select_samples(has_one)) / 2
        return float(total @ self._weights) / (len(self) * self.variants)

    def _adder(
        self, accumulator: _core.GrmAccumulator, window: int, is_band: bool
    ) -> tuple[Callable[[slice], None], int]:
        """The function that adds a block of variants, and the bytes that a block should hold."""
        view, means, weights = self.genotypes, 2 * self.frequency, self._weights
        if self.coding == "dominance":
            centred = self._dominance_by_code.astype(np.float32)
            return lambda block: accumulator.add_dosages(
                _core.unpack(view.calls(block), len(self), centred[block]),
                0 * means[block],
                weights[block],
            ), min(BLOCK_BYTES, window // 2) // 16
        if view.has_dosages:
            return lambda block: accumulator.add_dosages(
                view.dosages(block), means[block], weights[block]
            ), min(BLOCK_BYTES, window // 3 * len(self) // len(view.source.samples))
        # The core copies a window, and variants whose weight takes two terms twice.
        variants = window // (3 * row_bytes(len(self)) + PLANNING_BYTES_PER_VARIANT)
        size = min(WINDOW_VARIANTS, variants) * row_bytes(len(self))
        read = view.calls_in_pieces if is_band else view.calls
        return lambda block: accumulator.add_calls(read(block), means[block], weights[block]), size


def _x_copies(view: Genotypes) -> Indices:
    """A male has one X, and a female one Z, though they are coded 0 or 2."""
    if (view.sex == 0).any():
        unknown = view.samples.iid[view.sex == 0]
        raise InputError(
            f"An X-chromosome GRM needs every sample's sex, but that of {len(unknown):,} is "
            f"unknown, such as {unknown[0]}. Fill it in, or leave them out with --remove."
        )
    return np.where(view.sex == sex_with_one_copy(view.variants["chromosome"]), 1, 2)


def _x_frequency(view: Genotypes) -> Floats:
    ploidies, (copies, chromosomes) = _x_copies(view), np.zeros((2, view.shape[1]))
    for ploidy in np.unique(ploidies):
        summary = view.select_samples(ploidies == ploidy).summary
        copies += ploidy * summary.called * summary.frequency
        chromosomes += ploidy * summary.called
    return np.asarray(copies / np.maximum(chromosomes, 1))
