"""What is fitted: records of several traits, their fixed effects and their random terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices, Mask
from heritas.relatedness import Grm


@dataclass(frozen=True, eq=False)
class Term:
    """A random term. Its levels are independent unless it has a pedigree or a GRM."""

    name: str
    levels: Indices
    """Each record's."""
    parents: Indices | None = None
    grm: Grm | None = None

    @property
    def is_factor(self) -> bool:
        return self.parents is None and self.grm is None

    @cached_property
    def size(self) -> int:
        """How many levels have records."""
        return int(np.count_nonzero(np.bincount(self.levels)))

    def has_few_levels(self, traits: int) -> bool:
        """Whether the means of its levels cannot span so many traits."""
        return self.is_factor and self.size <= traits

    @cached_property
    def sparse(self) -> _core.RandomTerm:
        founders = np.full((self.levels.max() + 1, 2), -1)
        return _core.RandomTerm(founders if self.parents is None else self.parents, self.levels)

    @cached_property
    def recorded(self) -> Grm | None:
        """The GRM with a row for each record."""
        return None if self.grm is None else self.grm.select_samples(self.levels)

    @cached_property
    def packed(self) -> Float32s:
        """The lower triangle of the records' relationships."""
        if self.recorded is not None:
            return self.recorded.values
        count, rows = len(self.levels), list[Float32s]()
        for start in range(0, count, 256):
            block = self.sparse.multiply(np.eye(count, min(256, count - start), -start))
            rows += [r[: start + i + 1].astype(np.float32) for i, r in enumerate(block.T)]
        return np.concatenate(rows)

    def multiply(self, block: Floats) -> Floats:
        """The records' relationships times a block with a row for each."""
        return self.sparse.multiply(block) if self.recorded is None else self.recorded @ block

    @cached_property
    def scale(self) -> float:
        """The variance among the records for a unit of the term's own: tr(CKC) / (n - 1)."""
        return 1.0 if self.recorded is None else self.recorded.scale


@dataclass(frozen=True, eq=False)
class Records:
    traits: tuple[str, ...]
    values: Floats
    """Records x traits, with NaN for missing: residuals on the fixed effects, over their SDs."""
    deviations: Floats
    """Those SDs."""
    columns: Floats
    """Records x fixed effects, of which the first is the intercept."""
    applies: Mask
    """Fixed effects x traits. Those of a trait are independent on the records that have it."""
    terms: tuple[Term, ...]

    @classmethod
    def of(
        cls,
        traits: tuple[str, ...],
        values: Floats,
        columns: Floats,
        applies: Mask,
        terms: tuple[Term, ...],
    ) -> Self:
        """From traits in their own units."""
        residuals = values - np.nanmean(values, axis=0)
        is_seen = ~np.isnan(values)
        for trait in range(len(traits)) if columns.shape[1] > 1 else ():
            rows = is_seen[:, trait]
            residuals[rows, trait] = residuals_on(
                columns[rows][:, applies[:, trait]], residuals[rows, trait]
            )
        df = np.maximum(is_seen.sum(axis=0) - applies.sum(axis=0), 1)
        deviations = np.sqrt(np.nansum(residuals**2, axis=0) / df)
        scaled = residuals / np.where(deviations > 0, deviations, 1)
        return cls(traits, scaled, deviations, columns, applies, terms)

    @cached_property
    def is_seen(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def is_shared(self) -> Mask:
        """Which fixed effects every trait has."""
        return np.asarray(self.applies.all(axis=1))

    @property
    def is_uniform(self) -> bool:
        """Whether all the traits have the same records and fixed effects."""
        return bool(self.is_seen.all() and self.applies.all())

    @cached_property
    def shared_basis(self) -> Floats:
        return np.linalg.qr(self.columns[:, self.is_shared]).Q

    @property
    def units(self) -> Floats:
        """The factors that take the fitted parameters to the traits' own units."""
        pairs = np.outer(self.deviations, self.deviations)[np.tril_indices(len(self.traits))]
        return np.tile(pairs, len(self.terms) + 1)

    @property
    def scales(self) -> Floats:
        """Each term's `scale`, and the residual's."""
        return np.array([*(term.scale for term in self.terms), 1])

    def shuffled(self, rng: np.random.Generator) -> Self:
        """With the traits and fixed effects dealt out at random to the terms' levels."""
        order = rng.permutation(len(self.values))
        return replace(self, values=self.values[order], columns=self.columns[order])


def residuals_on(columns: Floats, values: Floats) -> Floats:
    basis = np.linalg.qr(columns).Q
    return np.asarray(values - basis @ (basis.T @ values))
