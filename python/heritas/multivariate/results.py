"""The result of a multivariate fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas.arrays import Floats
from heritas.counts import FilterCount
from heritas.display import Displayed, Parts
from heritas.errors import InputError, listed
from heritas.multivariate import tables
from heritas.multivariate.estimates import Estimates, WithError
from heritas.multivariate.fitting import Structure
from heritas.multivariate.gibbs import Posterior
from heritas.multivariate.matrices import eigenvalues
from heritas.multivariate.rank import RankTest

EIGENVALUE_DRAWS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class GMatrix(Displayed):
    """Covariance matrices of several traits. Each is an array in the order of `traits`."""

    traits: tuple[str, ...]
    terms: tuple[str, ...]
    """The random terms, and last the residual."""
    genetic: str
    """The term that `eigenvalues` and `rank` describe."""
    multiplier: float
    """G over that term's matrix: 4 for the sires of half-sibs."""
    scales: Floats
    """Each term's weight in the phenotypic matrix: tr(CKC) / (n - 1) for a GRM, and otherwise 1."""
    n: int
    trait_counts: tuple[int, ...]
    estimates: Estimates
    structure: Structure
    route: str
    log_likelihood: float | None
    """Of orthonormal error contrasts, with all its constants."""
    iterations: int
    converged: bool
    rank_test: RankTest | None
    seed: int
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    fixed_effects: pd.DataFrame | None = None
    """If they were asked for: trait, effect, estimate and se."""

    def weights(self, name: str) -> Floats:
        """The weights on the terms of one of them, or else of "G" or "phenotypic"."""
        if name in self.terms:
            return np.array([term == name for term in self.terms], np.float64)
        if name not in ("G", "phenotypic"):
            raise InputError(f"There is no matrix {name}, only {listed(self.matrix_names, 20)}.")
        return self.multiplier * self.weights(self.genetic) if name == "G" else self.scales

    @property
    def matrix_names(self) -> list[str]:
        return list(dict.fromkeys([*self.terms, "G", "phenotypic"]))

    def matrix(self, name: str) -> WithError:
        """A term's matrix, "G" or "phenotypic", and its standard errors."""
        return self.estimates.matrix(self.weights(name))

    def correlations(self, name: str) -> WithError:
        """NaN for a trait whose variance is not a standard error above 0."""
        return self.estimates.correlations(self.weights(name))

    def shares(self, term: str) -> WithError:
        """Of each trait's phenotypic variance."""
        return self.estimates.shares(self.weights(term) * self.scales, self.scales)

    @property
    def covariances(self) -> dict[str, Floats]:
        return {term: self.matrix(term).estimate for term in self.terms}

    @property
    def g(self) -> Floats:
        return self.multiplier * self.matrix(self.genetic).estimate

    @property
    def residual(self) -> Floats:
        return self.matrix("residual").estimate

    @property
    def phenotypic(self) -> Floats:
        return self.estimates.matrix(self.scales).estimate

    @property
    def heritabilities(self) -> WithError:
        return WithError(*(self.multiplier * part for part in self.shares(self.genetic)))

    @property
    def genetic_correlations(self) -> WithError:
        return self.correlations(self.genetic)

    @property
    def posterior(self) -> Posterior | None:
        return self.estimates.posterior

    @property
    def rank(self) -> int | None:
        """How many dimensions the rank test supports."""
        return self.rank_test.rank if self.rank_test else None

    @property
    def eigenvalues(self) -> Floats:
        """Of the genetic term's matrix, largest first. Those of G are `multiplier` times these."""
        return self._eigenpairs[0]

    @property
    def eigenvectors(self) -> Floats:
        """In columns, each with its largest loading positive. The first is gmax."""
        return self._eigenpairs[1]

    @cached_property
    def eigenvalue_intervals(self) -> Floats:
        """2 x traits, at 95%. These are no test: pure noise has leading intervals above 0."""
        if np.isnan(self.eigenvalues).any():
            return np.full((2, len(self.traits)), np.nan)
        own = self.terms.index(self.genetic)
        draws = self.estimates.draws(slice(own, own + 1), EIGENVALUE_DRAWS, self.seed)
        return np.quantile(eigenvalues(draws[:, 0]), [0.025, 0.975], axis=0)

    def draws(self, count: int = 10_000, *, seed: int = 0) -> dict[str, Floats]:
        """Draws x traits x traits for each term, "G" and "phenotypic". They are all those of the
        posterior, or else `count` by REML-MVN, from the normal law of the estimates."""
        draws = self.estimates.draws(slice(None), count, seed)
        weights = {name: self.weights(name) for name in self.matrix_names}
        return {
            name: np.einsum("k,dkab->dab", w[w > 0], draws[:, w > 0]) for name, w in weights.items()
        }

    def interval(
        self,
        function: Callable[[Floats], ArrayLike],
        *,
        level: float = 0.95,
        count: int = 10_000,
        seed: int = 0,
    ) -> Floats:
        """The lower and upper limits of any function of G, such as `np.trace`, over `draws`."""
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, not {level}.")
        own = self.terms.index(self.genetic)
        draws = self.multiplier * self.estimates.draws(slice(own, own + 1), count, seed)[:, 0]
        values = np.array([function(draw) for draw in draws], np.float64)
        return np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)

    def to_frame(self) -> pd.DataFrame:
        """One row for each number, with its standard error or interval."""
        return tables.tidy_frame(self)

    def to_dict(self) -> dict[str, Any]:
        return tables.record(self)

    def _parts(self) -> Parts:
        return tables.summary(self)

    @cached_property
    def _eigenpairs(self) -> tuple[Floats, Floats]:
        matrix = self.matrix(self.genetic).estimate
        if np.isnan(matrix).any():
            return np.full(len(matrix), np.nan), np.full_like(matrix, np.nan)
        values, vectors = np.linalg.eigh(matrix)
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
        return values[::-1], vectors[:, ::-1]
