"""How many genetic dimensions the data support.

Each test asks, for r = 0, 1, ..., whether dimension r + 1 is more than sampling error.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Floats
from heritas.errors import InputError
from heritas.multivariate.balanced import Strata
from heritas.multivariate.fitting import MOST_ITERATIONS, PRECISE, ROUGH, Fitter
from heritas.multivariate.matrices import (
    eigenvalues,
    normal_draws,
    pack,
    relative_eigenvalues,
    trailing_part,
    unpack,
)
from heritas.multivariate.records import Records
from heritas.multivariate.routes import Route, route_for
from heritas.randommatrix import TracyWidom
from heritas.runtime import progress
from heritas.variance.inference import log_chi_square_tail

RankMethod: TypeAlias = Literal["calibrated", "likelihood-ratio", "sztepanacz-blows", "none"]

MOST_IN_TURN = 10
"""With more traits, the first dimension that is not real is found by bisection."""
MOST_SHUFFLES = 20
LARGE_VALUES = 10_000
FEW_LEVELS_PER_TRAIT = 5


class Dimension(NamedTuple):
    number: int
    statistic: float
    null_median: float
    critical: float
    p: float


@dataclass(frozen=True, eq=False)
class RankTest:
    """How many genetic dimensions the data support, and the test of each."""

    method: Literal["roy", "bootstrap", "likelihood-ratio", "sztepanacz-blows"]
    statistic: str
    """What is compared with the null, in words."""
    rank: int
    alpha: float
    replicates: int | None
    dimensions: tuple[Dimension, ...]
    """Those that were tested."""
    null_eigenvalues: Floats | None = field(default=None, repr=False)
    """Of Sztepanacz and Blows's null samples of G: replicates x traits."""
    gmax_projections: Floats | None = field(default=None, repr=False)
    """The variance that each of those samples has along the observed leading eigenvector."""

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.dimensions).rename(columns={"number": "dimension"})


@dataclass(frozen=True, eq=False)
class RankTester:
    records: Records
    route: Route
    fitter: Fitter
    estimates: Floats
    """A fit of full rank, in the records' units."""
    alpha: float
    replicates: int | None
    seed: int

    def run(self, method: RankMethod) -> RankTest:
        if method == "likelihood-ratio":
            return self._likelihood_ratio()
        if method == "sztepanacz-blows":
            return self._sztepanacz_blows()
        return self._roy(self.route.strata) if self.route.strata else self._bootstrap()

    def _count(self, usual: int) -> int:
        """By default, never too few for a rejection."""
        return self.replicates or max(usual, math.ceil(5 / self.alpha) - 1)

    def _against(self, rank: int, statistic: float, null: Floats) -> Dimension:
        p = (1 + np.count_nonzero(null >= statistic)) / (1 + len(null))
        median, critical = np.quantile(null, [0.5, 1 - self.alpha], method="higher")
        return Dimension(rank + 1, float(statistic), float(median), float(critical), float(p))

    def _in_sequence(
        self, test: Callable[[int], Dimension], most: int
    ) -> tuple[int, tuple[Dimension, ...]]:
        """A dimension is real only if those before it are, so p-values are running maxima."""
        low, high, tested = 0, most, []
        with progress("Testing the rank"):
            while low < high:
                rank = low if most <= MOST_IN_TURN else (low + high) // 2
                tested.append(test(rank))
                low, high = (rank + 1, high) if tested[-1].p <= self.alpha else (low, rank)
        tested.sort()
        maxima = np.maximum.accumulate([dimension.p for dimension in tested]).tolist()
        return low, tuple(d._replace(p=p) for d, p in zip(tested, maxima, strict=True))

    def _roy(self, strata: Strata) -> RankTest:
        """After r real dimensions, the next root is the largest of a problem r smaller."""
        own, traits = strata.stratum_of[self.fitter.genetic], self.fitter.traits
        between, within = strata.mean_squares(self.records.values)[own : own + 2]
        a, b = map(int, strata.df[own : own + 2])
        roots = relative_eigenvalues(between, within)
        count = self._count(9999 if traits <= MOST_IN_TURN else 999)

        def test(rank: int) -> Dimension:
            null = largest_roots(traits - rank, a - rank, b, count, self.seed) * b / a
            return self._against(rank, roots[rank], null)

        rank, tested = self._in_sequence(test, min(traits, a))
        return RankTest("roy", "root of the mean squares", rank, self.alpha, count, tested)

    def _null_fit(self, rank: int, tolerance: float, iterations: int) -> _core.CovarianceFit:
        """It starts from the full fit, with the later dimensions moved into the residual."""
        matrices, scales = unpack(self.estimates, self.fitter.traits), self.records.scales
        own, total = self.fitter.genetic, np.tensordot(scales, matrices, 1)
        with suppress(np.linalg.LinAlgError):
            later = trailing_part(matrices[own], total, rank)
            matrices[own] -= later
            matrices[-1] += scales[own] * later
        starts = pack(matrices)[None]
        (fitted,) = self.fitter.from_start([self.route.model], starts, rank, tolerance, iterations)
        return fitted.fit

    def _bootstrap(self) -> RankTest:
        """Data are drawn from the fit of rank r. They and the real data are each estimated by one
        scoring step from that fit, which in a balanced design is the whole of REML."""
        model, traits = self.route.model, self.fitter.traits
        assert isinstance(model, _core.RecordModel)
        is_large = self.records.values.size > LARGE_VALUES
        count = self._count(199 if is_large else 999)
        # In a large sample the start is close. A fit is then slow only where the rank is far too
        # low, and which dimensions it keeps hardly matters.
        iterations = (8 if traits <= MOST_IN_TURN else 3) if is_large else MOST_ITERATIONS
        # One step estimates a factor of few levels, such as blocks, so badly that the phenotypic
        # matrix would often be indefinite, and the test powerless. It is left out of that sum.
        scales, own = self.records.scales, self.fitter.genetic
        for place, term in enumerate(self.records.terms):
            if place != own and term.is_factor and term.size <= FEW_LEVELS_PER_TRAIT * traits:
                scales[place] = 0

        def test(rank: int) -> Dimension:
            null = self._null_fit(rank, ROUGH, iterations).parameters
            stepped = model.one_step_estimates(null, count, self.seed)
            matrices = scales[:, None, None] * unpack(stepped, traits)
            shares = relative_eigenvalues(matrices[:, own], matrices.sum(axis=1))
            return self._against(rank, shares[0, rank], shares[1:, rank])

        rank, tested = self._in_sequence(test, traits)
        return RankTest(
            "bootstrap", "share of phenotypic variance", rank, self.alpha, count, tested
        )

    def _likelihood_ratio(self) -> RankTest:
        """Between factor-analytic fits, with a degree of freedom for each further loading."""
        from scipy.special import chdtri

        fit = lru_cache(lambda rank: self._null_fit(rank, PRECISE, MOST_ITERATIONS).log_likelihood)

        def test(rank: int) -> Dimension:
            statistic, df = max(2 * (fit(rank + 1) - fit(rank)), 0), self.fitter.traits - rank
            median, critical = chdtri(df, [0.5, self.alpha]).tolist()
            p = math.exp(log_chi_square_tail(statistic, df))
            return Dimension(rank + 1, statistic, median, critical, p)

        rank, tested = self._in_sequence(test, self.fitter.traits)
        return RankTest("likelihood-ratio", "chi-square", rank, self.alpha, None, tested)

    def _sztepanacz_blows(self) -> RankTest:
        """Each eigenvalue of G on its own, against REML-MVN samples of one randomised data set."""
        traits, own, count = self.fitter.traits, self.fitter.genetic, self._count(10_000)
        fit, units = self._randomised_fit(), self.records.units
        draws = normal_draws(fit.parameters, fit.covariance, count, self.seed)
        samples = unpack(draws * units, traits)[:, own]
        null = eigenvalues(samples)
        values, vectors = np.linalg.eigh(unpack(self.estimates * units, traits)[own])
        tested = []
        for place, value in enumerate(values[::-1]):
            law = TracyWidom(place + 1)
            statistic = float(law.rescale(value, null[:, place]))
            median, critical = law.quantile([0.5, 1 - self.alpha]).tolist()
            tested.append(
                Dimension(place + 1, statistic, median, critical, float(law.sf(statistic)))
            )
        rank = next((d.number - 1 for d in tested if d.p > self.alpha), traits)
        gmax = vectors[:, -1]
        return RankTest(
            "sztepanacz-blows",
            "Tracy-Widom statistic",
            rank,
            self.alpha,
            count,
            tuple(tested),
            null,
            samples @ gmax @ gmax,
        )

    def _randomised_fit(self) -> _core.CovarianceFit:
        rng = np.random.default_rng(self.seed)
        for _ in range(MOST_SHUFFLES):
            route = route_for(self.records.shuffled(rng))
            (fitted,) = self.fitter.from_start([route.model], route.start[None], "unstructured")
            if fitted.converged:
                return fitted.fit
        raise InputError(
            "Sztepanacz and Blows's test needs an unstructured fit to randomised data, and none of "
            f"{MOST_SHUFFLES} had a maximum. Use the default rank test."
        )


@lru_cache(64)
def largest_roots(traits: int, between_df: int, within_df: int, count: int, seed: int) -> Floats:
    """Draws of the largest eigenvalue of W^-1 B, for independent standard Wishart matrices."""
    rng = np.random.default_rng(seed)

    def bartlett(df: int) -> Floats:
        diagonal = np.arange(min(df, traits))
        factor = np.tril(rng.standard_normal((count, traits, len(diagonal))), -1)
        factor[:, diagonal, diagonal] = np.sqrt(
            rng.chisquare(df - diagonal, (count, len(diagonal)))
        )
        return factor

    ratio = np.linalg.solve(bartlett(within_df), bartlett(between_df))
    return eigenvalues(ratio.mT @ ratio)[:, 0]
