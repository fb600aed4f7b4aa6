"""Where variants lie on the map, and which of them share a window."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices, Mask
from heritas.errors import InputError
from heritas.genotypes.chromosomes import chromosome_codes

USE_KB = "Use a window in kb (--ld-wind-kb, or window_kb=)."


@dataclass(frozen=True)
class Window:
    """The greatest distance between two variants that are compared."""

    size: float
    unit: Literal["kb", "cM", "variants"]

    def __post_init__(self) -> None:
        if not 0 < self.size < np.inf or (self.unit == "variants" and self.size % 1):
            kind = "whole number" if self.unit == "variants" else "number"
            raise InputError(
                f"The window must be a positive {kind} of {self.unit}, not {self.size}."
            )

    def __str__(self) -> str:
        return f"{self.size:,.10g} {self.unit}"

    @classmethod
    def chosen(
        cls, kb: float | None, cm: float | None, variants: int | None, default: Self
    ) -> Self:
        """The one window that the user gave, else the default."""
        given = [] if kb is None else [cls(kb, "kb")]
        given += [] if cm is None else [cls(cm, "cM")]
        given += [] if variants is None else [cls(variants, "variants")]
        if len(given) > 1:
            raise InputError(f"Give one window, not {' and '.join(map(str, given))}.")
        return given[0] if given else default

    @property
    def reach(self) -> float:
        """The size in a track's coordinates."""
        return round(1000 * self.size, 6) if self.unit == "kb" else self.size


def is_placed(variants: pd.DataFrame) -> Mask:
    """Whether each variant has a chromosome other than 0 and a positive position."""
    return _chromosomes_and_placed(variants)[1]


def _chromosomes_and_placed(variants: pd.DataFrame) -> tuple[Indices, Mask]:
    codes, labels = chromosome_codes(variants["chromosome"])
    return codes, (labels != "0")[codes] & (variants["position"].to_numpy() > 0)


@dataclass(frozen=True, eq=False)
class Track:
    """The variants that take part in windows, in map order."""

    index: Indices
    """Where each stands in the view."""
    chromosome: Indices
    """A code that never falls."""
    coordinate: Floats
    """In cM for a window in cM, else in base pairs."""

    @classmethod
    def of(cls, variants: pd.DataFrame, window: Window) -> Self:
        """Sort the placed variants. With no positions at all, counts follow the order given."""
        chromosome, placed = _chromosomes_and_placed(variants)
        if not placed.any():
            if window.unit != "variants" and len(variants):
                raise InputError(
                    f"No variant has both a chromosome and a position, so windows of {window} "
                    "cannot be formed. Supply a map, or give the window as a number of variants."
                )
            placed = ~placed
        position = variants["position"].to_numpy(np.float64)
        track = cls(np.arange(len(variants)), chromosome, position).among(placed)._sorted()
        return track._in_centimorgans(variants) if window.unit == "cM" else track

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, chosen: slice | Indices | Mask) -> Self:
        return type(self)(self.index[chosen], self.chromosome[chosen], self.coordinate[chosen])

    def chromosomes(self) -> Iterator[slice]:
        starts = 1 + np.flatnonzero(self.chromosome[1:] != self.chromosome[:-1])
        return (slice(*pair) for pair in pairwise([0, *starts.tolist(), len(self)]) if len(self))

    def among(self, chosen: Mask) -> Self:
        """The part that a mask over the view's variants keeps."""
        return self if chosen.all() else self[chosen[self.index]]

    def places(self, window: Window) -> Floats:
        """The coordinates that a window measures."""
        return np.arange(float(len(self))) if window.unit == "variants" else self.coordinate

    def ends(self, window: Window) -> Indices:
        """For each variant, one past the last that lies within the window of it."""
        ends, places, reach = np.empty(len(self), np.int64), self.places(window), window.reach
        for rows in self.chromosomes():
            place = places[rows]
            end = np.searchsorted(place, place + reach + 1e-11, side="right")
            # The sum rounds differently from the difference, which is what defines a window.
            beyond = place[end - 1] - place > reach
            end[beyond] = np.searchsorted(place, place[end[beyond] - 1])
            ends[rows] = rows.start + end
        return ends

    def _in_centimorgans(self, variants: pd.DataFrame) -> Self:
        cm = variants["cm"].to_numpy(np.float64)[self.index]
        mapped = np.isfinite(cm)
        total_cm = total_mb = 0.0
        for rows in self.chromosomes():
            # A map may start at 0; further on, 0 marks a variant that it lacks.
            mapped[rows] &= (cm[rows] != 0) | ~(np.fmax.accumulate(cm[rows]) > 0)
            known = cm[rows][mapped[rows]]
            if not known.any() and (rows.stop - rows.start > 1 or not cm.any()):
                name = variants["chromosome"].iloc[self.index[rows.start]]
                raise InputError(
                    f"The cM column of the map is all zero on chromosome {name}, so every variant "
                    f"there would share one window. {USE_KB}"
                )
            if len(known):
                total_cm += np.ptp(known)
                total_mb += np.ptp(self.coordinate[rows][mapped[rows]]) / 1e6
        # Maps run at about 0.1 to 20 cM a Mb, and few chromosomes are 10 Morgans long.
        if total_cm < 0.05 * total_mb and np.nanmax(cm) < 10:
            raise InputError(
                f"The cM column of the map seems to be in Morgans: it spans {total_cm:.3g} over "
                f"{total_mb:.3g} Mb. {USE_KB} Or multiply the column by 100."
            )
        return type(self)(self.index, self.chromosome, cm)[mapped]._sorted()

    def _sorted(self) -> Self:
        codes, places = self.chromosome, self.coordinate
        is_behind = np.where(
            codes[1:] == codes[:-1], places[1:] < places[:-1], codes[1:] < codes[:-1]
        )
        return self[np.lexsort((places, codes))] if is_behind.any() else self


def pair_counts(ends: Indices) -> Indices:
    """The number of later variants in each variant's window."""
    return ends - np.arange(1, len(ends) + 1)
