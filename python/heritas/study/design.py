"""A study, and the design that it gives for each trait."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heritas.arrays import Floats, Indices, Mask
from heritas.counts import FilterCount
from heritas.errors import InputError, listed
from heritas.samples import Samples
from heritas.study.aliasing import Aliasing
from heritas.study.traits import Trait, Transform, transformed, within


@dataclass(frozen=True, eq=False)
class Design:
    """One trait, on the samples that have it and every covariate."""

    trait: str
    rows: Indices
    """Ascending positions in the study's samples."""
    y: Floats
    """Cases are 1 and controls 0."""
    columns: Indices
    """Those of the study's covariates that are not aliased on these rows."""
    names: tuple[str, ...]
    is_binary: bool
    prevalence: float | None
    counts: tuple[FilterCount, ...]
    notes: tuple[str, ...]
    _covariates: Floats = field(repr=False)
    _samples: Samples = field(repr=False)

    @property
    def samples(self) -> Samples:
        return self._samples[self.rows]

    @property
    def x(self) -> Floats:
        """The fixed effects, of full column rank. Gathered on each use, since traits are many."""
        x = self._covariates[self.rows]
        return x if len(self.columns) == x.shape[1] else np.take(x, self.columns, axis=1)


@dataclass(frozen=True, eq=False)
class Study:
    """Traits and covariates, with a row for each of `samples`."""

    samples: Samples = field(repr=False)
    covariates: Floats = field(repr=False)
    """The intercept, numeric covariates, then indicators. A row is NaN if any is missing."""
    covariate_names: tuple[str, ...]
    _traits: Mapping[str, Trait] = field(repr=False)
    _is_listed: Mask = field(repr=False)
    """Which samples have a row in the phenotype table."""
    _notes: tuple[str, ...] = ()
    trim: float | None = None
    transform: Transform | None = None
    groups: Mapping[str, NDArray[np.object_]] = field(default_factory=dict, repr=False)
    """For each random term, each sample's level, or None."""
    environments: Mapping[str, NDArray[np.object_]] = field(default_factory=dict, repr=False)
    """Likewise, for the covariates with which genetic effects may interact."""

    @property
    def trait_names(self) -> tuple[str, ...]:
        return tuple(self._traits)

    @property
    def has_data(self) -> Mask:
        """Which samples have every covariate and some trait, before any is trimmed."""
        is_missing = [np.isnan(trait.values) for trait in self._traits.values()]
        return np.asarray(self._is_complete & ~np.all(is_missing, axis=0))

    def select_samples(self, chosen: Indices | Mask) -> Self:
        """Trimming and transformation start again from the values of the samples chosen."""
        return replace(
            self,
            samples=self.samples[chosen],
            covariates=self.covariates[chosen],
            _traits={name: replace(t, values=t.values[chosen]) for name, t in self._traits.items()},
            _is_listed=self._is_listed[chosen],
            groups={name: levels[chosen] for name, levels in self.groups.items()},
            environments={name: levels[chosen] for name, levels in self.environments.items()},
        )

    def with_covariates(self, names: Sequence[str], values: Floats) -> Self:
        """The study with further numeric covariates (samples x names) after the others."""
        covariates = np.column_stack([self.covariates, values])
        if covariates.shape[1] != len(self.covariate_names) + len(names):
            raise InputError("Each added covariate needs one name.")
        covariates[np.isnan(covariates).any(axis=1)] = np.nan
        return replace(self, covariates=covariates, covariate_names=(*self.covariate_names, *names))

    @cached_property
    def designs(self) -> tuple[Design, ...]:
        return tuple(map(self.design, self.trait_names))

    def design(self, trait: str) -> Design:
        """A trait that is constant or has no values still has a design; the fit flags it."""
        if trait not in self._traits:
            raise InputError(f"There is no trait {trait}, only {listed(self.trait_names, 20)}.")
        record = self._traits[trait]
        used = np.ones(len(self.samples), dtype=bool)
        counts = []

        def keep(step: str, passing: Mask) -> None:
            before = int(used.sum())
            np.logical_and(used, passing, out=used)
            if removed := before - int(used.sum()):
                counts.append(FilterCount(step, "samples", removed, before - removed))

        def can_rescale() -> bool:
            return bool(not record.is_binary and used.any() and np.ptp(record.values[used]) > 0)

        keep("not in the phenotype table", self._is_listed)
        keep("missing phenotype", ~np.isnan(record.values))
        keep("missing covariate", self._is_complete)
        if self.trim is not None and can_rescale():
            is_near = used.copy()
            is_near[used] = within(record.values[used], self.trim)
            keep(f"phenotype beyond {self.trim:g} SD", is_near)
        y = record.values[used]
        if self.transform is not None and can_rescale():
            y = transformed(y, self.transform)

        columns = self._aliasing.independent_columns(used) if used.any() else np.zeros(1, np.int64)
        names = np.array(self.covariate_names, dtype=object)
        notes = record.notes + self._notes
        if used.any() and len(aliased := np.delete(names, columns)):
            notes += (
                "Covariates dropped as constant, or as combinations of earlier ones, on the "
                f"samples analysed: {listed(aliased, 20)}.",
            )
        return Design(
            trait,
            np.flatnonzero(used),
            y,
            columns,
            tuple(names[columns]),
            record.is_binary,
            record.prevalence,
            tuple(counts),
            notes,
            self.covariates,
            self.samples,
        )

    @cached_property
    def _is_complete(self) -> Mask:
        return np.asarray(~np.isnan(self.covariates[:, 0]))

    @cached_property
    def _aliasing(self) -> Aliasing:
        return Aliasing(self.covariates, self._is_complete & self._is_listed)


def groups_by_rows(designs: Iterable[Design]) -> list[list[Design]]:
    """Traits on the same samples, which also have the same covariates."""
    return _groups(designs, lambda design: design.rows)


def groups_by_columns(designs: Iterable[Design]) -> list[list[Design]]:
    return _groups(designs, lambda design: design.columns)


def _groups(designs: Iterable[Design], key: Callable[[Design], Indices]) -> list[list[Design]]:
    groups: dict[bytes, list[Design]] = {}
    for design in designs:
        groups.setdefault(key(design).tobytes(), []).append(design)
    return list(groups.values())
