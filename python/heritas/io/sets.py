"""Several files, such as one for each chromosome, as one source."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Float32s, Indices, PackedCalls
from heritas.counts import FilterCount
from heritas.errors import InputError
from heritas.io.source import Source


class SourceSet(Source):
    """The parts' variants in turn, on the samples that all have, in the first part's order."""

    def __init__(self, parts: Sequence[Source]) -> None:
        self._parts, self.reopening = parts, (SourceSet, (parts,))
        first = parts[0].samples
        positions = np.array([first.positions_in(part.samples) for part in parts])
        in_all = positions.min(axis=0) >= 0
        if not in_all.any():
            raise InputError("No sample is in every one of the genotype files.")
        self._positions = np.ascontiguousarray(positions[:, in_all])
        self._starts = np.cumsum([0, *(len(part.variants) for part in parts)])
        self.samples = first[in_all]
        self.sex = np.max([p.sex[at] for p, at in zip(parts, self._positions, strict=True)], axis=0)
        self.variants = pd.concat([part.variants for part in parts], ignore_index=True)
        self.has_dosages = any(part.has_dosages for part in parts)
        if any(part.quality is not None for part in parts):
            self.quality = np.concatenate(
                [
                    np.full(len(p.variants), np.nan) if p.quality is None else p.quality
                    for p in parts
                ]
            )

        steps: dict[str, FilterCount] = {}
        for count in (count for part in parts for count in part.counts):
            removed = count.removed + (steps[count.step].removed if count.step in steps else 0)
            steps[count.step] = replace(count, removed=removed, remaining=len(self.variants))
        self.counts = tuple(steps.values())
        if lost := max(len(part.samples) for part in parts) - len(self.samples):
            step = "not in every genotype file"
            self.counts += (FilterCount(step, "samples", lost, len(self.samples)),)

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return self._gather(lambda part: part.calls, variants, samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        return self._gather(lambda part: part.dosages, variants, samples)

    def _gather(
        self,
        reader: Callable[[Source], Callable[[Indices, Indices | None], NDArray[Any]]],
        variants: Indices,
        samples: Indices | None,
    ) -> NDArray[Any]:
        owners = np.searchsorted(self._starts, variants, side="right") - 1

        def read(owner: int) -> NDArray[Any]:
            part = self._parts[owner]
            chosen = self._positions[owner] if samples is None else self._positions[owner, samples]
            is_everyone = np.array_equal(chosen, np.arange(len(part.samples)))
            own = variants[owners == owner] - self._starts[owner]
            return reader(part)(own, None if is_everyone else chosen)

        first, *others = np.unique(owners).tolist() or [0]
        rows = read(first)
        if not others:
            return rows
        block = np.empty((len(variants), rows.shape[1]), dtype=rows.dtype)
        block[owners == first] = rows
        for owner in others:
            block[owners == owner] = read(owner)
        return block
