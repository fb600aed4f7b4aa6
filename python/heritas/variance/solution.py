"""What REML solvers share: standardised problems going in, and estimates coming out."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Indices
from heritas.errors import listed
from heritas.study import Design, Study
from heritas.study.design import groups_by_rows
from heritas.variance.ascertainment import is_ascertained
from heritas.variance.inference import log_likelihood_ratio_p
from heritas.variance.results import Estimate, FixedEffect, RatioTest
from heritas.variance.shares import Term, Variances, blank_estimate, flagged, with_shares

# With a pivot this small, V is singular for all that the data can tell.
BOUNDARY_PIVOT = 1e-5

Reason = tuple[str, str]
"""The flag and the note of a trait that is not fitted."""


@dataclass(frozen=True, eq=False)
class Basis:
    """Fixed effects on some samples, as X = QR. Traits that miss a few of those can share it."""

    rows: Indices
    q: Floats
    r: Floats

    @classmethod
    def of(cls, covariates: Floats, rows: Indices, columns: Indices) -> "Basis":
        q, r = np.linalg.qr(covariates[np.ix_(rows, columns)])
        return cls(rows, np.ascontiguousarray(q), r)


@dataclass(frozen=True, eq=False)
class Problem:
    """A trait less its least-squares fit and scaled to variance 1, so that units never matter."""

    design: Design
    basis: Basis

    @cached_property
    def _least_squares(self) -> tuple[Floats, Floats, float]:
        """Coefficients of Q, residuals with NaN where the trait is missing, and log|Q'Q|."""
        q, y = self.basis.q, self.design.y
        places = np.searchsorted(self.basis.rows, self.design.rows)
        residuals = np.full(len(q), np.nan)
        # The mean comes out first, through the intercept, in case it dwarfs the variation.
        residuals[places] = y - y.mean()
        absent = q[np.isnan(residuals)]
        gram = np.eye(q.shape[1]) - absent.T @ absent
        coefficients = np.linalg.solve(gram, q.T @ np.nan_to_num(residuals))
        residuals -= q @ coefficients
        coefficients[0] += y.mean() * self.basis.r[0, 0]
        return coefficients, residuals, np.linalg.slogdet(gram)[1]

    @property
    def contrasts(self) -> int:
        return len(self.design.y) - len(self.design.columns)

    @cached_property
    def unit(self) -> float:
        return math.sqrt(np.nansum(self._least_squares[1] ** 2) / self.contrasts)

    @property
    def y(self) -> Floats:
        return self._least_squares[1] / self.unit

    @property
    def null_log_likelihood(self) -> float:
        """Of `y` with the residual alone."""
        return -(self.contrasts + self._least_squares[2]) / 2

    def restore_log_likelihood(self, value: float) -> float:
        """In the trait's units, and by GCTA's convention: no 2 pi, and no log|X'X|."""
        log_r = np.log(np.abs(self.basis.r.diagonal())).sum()
        return float(value - self.contrasts * math.log(self.unit) - log_r)

    def restore_fixed_effects(self, fit: _core.TraitFit) -> tuple[FixedEffect, ...]:
        inverse = np.linalg.inv(self.basis.r)
        effects = inverse @ (self._least_squares[0] + self.unit * fit.fixed_effects)
        variances = ((inverse @ fit.fixed_covariance) * inverse).sum(axis=1)
        # A negative variance component can leave an effect without a valid variance.
        ses = self.unit * np.sqrt(np.where(variances >= 0, variances, np.nan))
        return tuple(map(FixedEffect, self.design.names, effects.tolist(), ses.tolist()))


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    fit: _core.TraitFit
    null_log_likelihood: float | None
    """Without the tested components, or None if that fit failed."""
    solver: str

    def to_estimate(
        self,
        method: str,
        terms: Sequence[Term],
        scales: Floats,
        tested: Sequence[int],
        constrain: bool,
    ) -> Estimate:
        problem, fit = self.problem, self.fit
        squared_unit = problem.unit**2
        estimate = replace(
            blank_estimate(problem.design, method),
            converged=fit.status == _core.FitStatus.converged,
            log_likelihood=problem.restore_log_likelihood(fit.log_likelihood),
            fixed_effects=problem.restore_fixed_effects(fit),
            details={"solver": self.solver, "iterations": fit.iterations},
        )
        variances = Variances(
            fit.variances * squared_unit, fit.covariance * squared_unit**2, np.append(scales, 1)
        )
        estimate = with_shares(estimate, terms, variances)
        if constrain:
            low, high = estimate.interval
            estimate = replace(estimate, interval=(max(low, 0), min(high, max(1, estimate.h2))))
        if self.null_log_likelihood is None:
            note = "The fit without the tested components failed, so there is no p-value."
            estimate = flagged(estimate, "no_test", note)
        else:
            statistic = max(2 * (fit.log_likelihood - self.null_log_likelihood), 0)
            null = problem.restore_log_likelihood(self.null_log_likelihood)
            test = RatioTest(tuple(terms[place].name for place in tested), null, statistic)
            values = [fit.variances[place] for place in tested]
            log_p = log_likelihood_ratio_p(statistic * any(values), values, constrain)
            estimate = replace(estimate, test=test, log10_p=log_p / math.log(10))
        return self._with_status(estimate, constrain)

    def _with_status(self, estimate: Estimate, constrain: bool) -> Estimate:
        fit, names = self.fit, np.array([component.name for component in estimate.components])
        if is_ascertained(self.problem.design):
            note = (
                "Cases are not sampled as in the population, which biases REML downward even on "
                "the liability scale. PCGC is free of that bias."
            )
            estimate = flagged(estimate, "ascertained", note)
        if fit.status == _core.FitStatus.iteration_cap:
            note = f"The fit had not converged after {fit.iterations} iterations."
            estimate = flagged(estimate, "iteration_cap", note)
        if fit.status == _core.FitStatus.stalled or fit.smallest_pivot < BOUNDARY_PIVOT:
            note = (
                "The likelihood rises up to the edge of the valid variances, where SEs and "
                "p-values do not hold. Causes include a trait without noise, a sample entered "
                "twice, and too few samples for the model."
            )
            return flagged(estimate, "boundary", note)
        if constrain and (fit.variances == 0).any():
            note = f"Held at the bound of 0: {'; '.join(names[fit.variances == 0])}."
            estimate = flagged(estimate, "boundary", note)
        if all(fit.is_identified):
            return estimate
        components = tuple(
            component if is_known else replace(component, se=math.nan, variance_se=math.nan)
            for component, is_known in zip(estimate.components, fit.is_identified, strict=True)
        )
        estimate = replace(estimate, components=components)
        unknown = {
            c.role for c, known in zip(components, fit.is_identified, strict=True) if not known
        }
        if "additive" in unknown and (len(unknown) > 1 or fit.is_identified.count(False) == 1):
            nan = math.nan
            estimate = replace(estimate, h2=nan, se=nan, interval=(nan, nan), log10_p=nan, flags=())
        note = (
            f"The data cannot separate {listed(names[~np.array(fit.is_identified)], 20)} from the "
            "rest of the model, so how variance is split among them is arbitrary."
        )
        return flagged(estimate, "not_identified", note)


def fittable_groups(
    study: Study,
    method: str,
    reason_against: Callable[[Design], Reason | None],
    unfitted: dict[str, Estimate],
) -> Iterator[list[Problem]]:
    """Traits on the same samples, one group at a time. The others are added to `unfitted`."""

    def passes(design: Design, reason: Reason | None) -> bool:
        if reason:
            unfitted[design.trait] = flagged(blank_estimate(design, method), *reason)
        return not reason

    for group in groups_by_rows(d for d in study.designs if passes(d, reason_against(d))):
        basis = Basis.of(study.covariates, group[0].rows, group[0].columns)
        problems = [Problem(design, basis) for design in group]
        if problems := [p for p in problems if passes(p.design, explained_reason(p))]:
            yield problems


def unfit_reason(design: Design, terms: int) -> Reason | None:
    """Why no method can fit a trait, if none can."""
    samples, effects = len(design.y), len(design.columns)
    if samples - effects < terms + 2:
        return "too_few_samples", (
            f"Too few samples have the trait and every covariate: {samples}, for {effects} fixed "
            f"effects and {terms + 1} variances."
        )
    if np.ptp(design.y) <= 1e-13 * np.abs(design.y).max():
        return "constant", "The trait has the same value in every sample."
    if not 1e-60 < np.ptp(design.y) < 1e60:
        return "extreme_scale", "The trait's variance is beyond floating point; change its units."
    return None


def explained_reason(problem: Problem) -> Reason | None:
    if problem.unit > 1e-8 * problem.design.y.std():
        return None
    return "constant", "The covariates explain the trait completely. Is it one of them?"
