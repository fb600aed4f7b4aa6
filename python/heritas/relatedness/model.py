"""A heritability model: which variants make up each component, and what each is expected to add."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas.arrays import Floats, Indices
from heritas.errors import InputError


@dataclass(frozen=True, eq=False)
class VariantModel:
    """A table with a row for each variant in each component. A variant may have several, or none.

    A variant's expected share of its component's variance is proportional to
    `weight * (2 p (1 - p)) ** (1 + power)`, with p its allele frequency.
    """

    variant: Indices
    """Positions in the genotypes that the model was made for, ascending within a component."""
    component: Indices
    """Positions in `names`."""
    weight: Floats
    names: tuple[str, ...]
    power: float = -1.0

    @classmethod
    def single(cls, variants: int, name: str = "G") -> Self:
        """Every variant, alike, in one component."""
        return cls(np.arange(variants), np.zeros(variants, np.int64), np.ones(variants), (name,))

    @classmethod
    def from_labels(cls, labels: ArrayLike | pd.Categorical) -> Self:
        """A component for each label, in order of appearance or of a Categorical's categories.

        Variants whose label is missing are left out.
        """
        column = pd.Series(labels)
        codes, names = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
        variant = np.flatnonzero(codes >= 0)
        return cls(variant, codes[variant], np.ones(len(variant)), tuple(map(str, names)))

    @classmethod
    def from_annotations(cls, annotations: pd.DataFrame) -> Self:
        """A component for each column, whose values are the variants' weights. They may overlap."""
        weights = _checked(annotations.to_numpy().T, "Annotations")
        component, variant = np.nonzero(weights)
        return cls(variant, component, weights[component, variant], tuple(map(str, annotations)))

    def weighted(self, weights: ArrayLike | None = None, *, power: float | None = None) -> Self:
        """The model with its weights multiplied by one for each variant, or with another power."""
        model = self if power is None else replace(self, power=power)
        if not -10 <= model.power <= 10:
            raise InputError(f"The frequency power must lie between -10 and 10, not {power}.")
        if weights is None:
            return model
        return replace(model, weight=self.weight * _checked(weights, "Weights")[self.variant])

    def require_within(self, variants: int) -> None:
        """Raises if the model was made for more variants than so many."""
        if (needed := self.variant.max(initial=-1) + 1) > variants:
            raise InputError(
                f"The model was made for {needed:,} variants or more, but the genotypes have "
                f"{variants:,}. Make it after filtering them."
            )

    def overlaps(self) -> tuple[Floats, Floats]:
        """The part of each component's weight (columns) that lies on each one's variants (rows),
        and each one's share of the variants."""
        count, rows = len(self.names), []
        for code in range(count):
            is_inside = np.isin(self.variant, self.variant[self.component == code])
            rows.append(np.bincount(self.component, self.weight * is_inside, count))
        sizes = np.bincount(self.component, minlength=count) / len(np.unique(self.variant))
        return np.array(rows) / np.bincount(self.component, self.weight, count), sizes

    def components(self, frequency: Floats) -> Iterator[tuple[str, Indices, Floats]]:
        """Each component's name, its variants that vary and have weight, and their shares."""
        self.require_within(len(frequency))
        heterozygosity = (2 * frequency * (1 - frequency))[self.variant]
        is_used = (self.weight > 0) & (heterozygosity > 0)
        for code, name in enumerate(self.names):
            rows = np.flatnonzero(is_used & (self.component == code))
            if len(rows) == 0:
                raise InputError(f"No variant of the component {name} varies and has weight.")
            shares = self.weight[rows] * heterozygosity[rows] ** (1 + self.power)
            yield name, self.variant[rows], shares / shares.mean()


def _checked(weights: ArrayLike, what: str) -> Floats:
    values = np.asarray(weights)
    if values.dtype.kind not in "fiubO" or not (pd.to_numeric(values.ravel(), "coerce") >= 0).all():
        raise InputError(f"{what} must be numbers, none missing or negative.")
    if not np.isfinite(values := values.astype(np.float64)).all():
        raise InputError(f"{what} must be finite.")
    return values
