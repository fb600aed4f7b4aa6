"""The analysis of variance of a balanced, nested design."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from heritas.arrays import Floats, Indices
from heritas.multivariate.checks import level_pairs
from heritas.multivariate.records import Term


@dataclass(frozen=True, eq=False)
class Strata:
    """A stratum for each term, the outermost first, and then one for the residual."""

    order: Indices
    """The records, family by family."""
    sizes: Indices
    """Each stratum's number of levels."""
    stratum_of: Indices
    """Each term's, and the residual's."""

    @classmethod
    def of(cls, terms: Sequence[Term], traits: int) -> Self | None:
        """None unless the design is balanced, with enough replication for so many traits."""
        nested = sorted(terms, key=lambda term: term.size)
        if not all(term.is_factor and np.ptp(np.bincount(term.levels)) == 0 for term in terms):
            return None
        if any(level_pairs(a.levels, b.levels) > b.size for a, b in pairwise(nested)):
            return None
        strata = cls(
            np.lexsort([term.levels for term in reversed(nested)]),
            np.array([*(term.size for term in nested), len(terms[0].levels)]),
            np.array([*map(nested.index, terms), len(terms)]),
        )
        return strata if strata.df[1:].min() >= traits else None

    @property
    def df(self) -> Floats:
        return np.diff(self.sizes, prepend=1).astype(np.float64)

    @property
    def coefficients(self) -> Floats:
        """Strata x terms: the expected mean squares."""
        is_within = np.arange(len(self.sizes))[:, None] <= self.stratum_of
        return np.asarray(is_within * self.sizes[-1] / self.sizes[self.stratum_of])

    def mean_squares(self, values: Floats) -> Floats:
        """From ... x records x traits to ... x strata x traits x traits."""
        means, squares = values[..., self.order, :], []
        for groups, df in zip([*self.sizes[-2::-1], 1], self.df[::-1], strict=True):
            grouped = means.reshape(*means.shape[:-2], groups, -1, means.shape[-1])
            outer = np.einsum("...it->...t", grouped) / grouped.shape[-2]
            rest = (grouped - outer[..., None, :]).reshape(means.shape)
            squares.append(rest.mT @ rest * (self.sizes[-1] / means.shape[-2] / df))
            means = outer
        return np.stack(squares[::-1], axis=-3)

    def estimates(self, mean_squares: Floats) -> Floats:
        """The unstructured REML estimates, which equate mean squares to their expectations."""
        weights = np.linalg.inv(self.coefficients)
        return np.asarray(np.einsum("ks,...sab->...kab", weights, mean_squares))
