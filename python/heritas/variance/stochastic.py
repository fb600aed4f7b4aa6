"""Stochastic REML on operators: which traits share their passes, and in how much memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.io.grm import packed_size
from heritas.memory import INTERPRETER_BYTES, memory_budget, require_memory
from heritas.relatedness import Grm
from heritas.relatedness.operator import GrmOperator, on_rows
from heritas.runtime import progress
from heritas.study import Design
from heritas.study.design import groups_by_rows
from heritas.variance.results import Estimate
from heritas.variance.shares import Term, Variances, flagged, with_shares
from heritas.variance.solution import Basis, Problem, Solution, explained_reason

ACCURACY = 0.095
"""The Monte Carlo error that is aimed for, in standard errors. The last step may add a little."""
PROMISED_ACCURACY = 0.1
# Lanczos steps that memory must allow, and that it should if it can. Unrelated samples take 5-25.
LEAST_STEPS, AMPLE_STEPS = 24, 60
MOST_RUNS = 8
# Where V is nearer singular than this, products of four digits add to the Monte Carlo error.
LEAST_ROUGH_PIVOT = 0.01


@dataclass(frozen=True)
class Workspace:
    """The memory of the solver itself, apart from the matrices."""

    samples: int
    components: int
    effects: int

    def width(self, traits: int) -> int:
        return _core.first_probes(self.components) + (traits if self.components == 1 else 1)

    def bytes(self, traits: int, runs: int, steps: int) -> int:
        """Each run has its basis and the blocks of a pass. The rest are products that are kept."""
        widest = max(self.width(traits), self.effects)
        kept = (4 * self.components + 32) * self.effects + 16 * (self.components + 2) * traits
        kept += 4 * self.components * (96 if self.components > 1 else 32)
        # One component's first run stays while later probes are solved, but takes no part.
        bases = widest + (runs - 1 + (self.components == 1)) * self.width(1)
        return self.samples * (
            kept + 4 * steps * bases + 64 * (widest + (runs - 1) * self.width(1))
        )

    @property
    def least(self) -> int:
        return self.bytes(1, 1, LEAST_STEPS)

    def ample(self, traits: int) -> int:
        return self.bytes(min(traits, 17), 2, AMPLE_STEPS)

    def plan(self, traits: int, room: int) -> tuple[int, int, int]:
        """The traits to fit at once, the runs that share a pass, and the vectors in a run."""
        at_once = next((n for n in (49, 17, 5) if self.bytes(n, 1, AMPLE_STEPS) <= room), 1)
        at_once = -(-traits // -(-traits // at_once))
        runs = max(
            1, sum(self.bytes(at_once, n + 1, AMPLE_STEPS) <= room for n in range(MOST_RUNS))
        )
        fixed = self.bytes(at_once, runs, 0)
        steps = (room - fixed) // (self.bytes(at_once, runs, 1) - fixed)
        return at_once, runs, steps * max(self.width(at_once), self.effects)


@dataclass(frozen=True, eq=False)
class StochasticSolution(Solution):
    fit: _core.StochasticFit
    seed: int
    passes: int

    def to_estimate(
        self,
        method: str,
        terms: Sequence[Term],
        scales: Floats,
        tested: Sequence[int],
        constrain: bool,
    ) -> Estimate:
        estimate, fit = super().to_estimate(method, terms, scales, tested, constrain), self.fit
        if not estimate.converged:
            note = (
                "The stochastic solver also stops where V is too near singular for the iterations "
                "that memory allows. Try --solver exact, or more memory."
            )
            estimate = replace(estimate, notes=(*estimate.notes, note))
        errors = Variances(fit.variances, fit.error_covariance, np.append(scales, 1))
        details = {"probes": fit.probes, "passes": self.passes, "seed": self.seed}
        error = {"log_likelihood_error": fit.likelihood_error}
        return with_monte_carlo_error(estimate, terms, errors, details | error)


def with_monte_carlo_error(
    estimate: Estimate, terms: Sequence[Term], errors: Variances, details: Mapping[str, float]
) -> Estimate:
    """Adds the spread over seeds of h2 and of each share, given that of the variances."""
    spread = with_shares(estimate, terms, errors)
    own = {
        "monte_carlo_error": spread.se,
        "component_monte_carlo_errors": [component.se for component in spread.components],
    }
    estimate = replace(estimate, details={**estimate.details, **own, **details})
    if spread.se > PROMISED_ACCURACY * estimate.se:
        note = (
            f"The Monte Carlo error of h2 is above {PROMISED_ACCURACY} of its SE, so the estimate "
            "depends on the seed."
        )
        return flagged(estimate, "monte_carlo_error", note)
    return estimate


def solve_stochastically(
    grms: Sequence[Grm | GrmOperator],
    covariates: Floats,
    designs: Sequence[Design],
    tested: Sequence[int],
    constrain: bool,
    seed: int,
) -> Iterator[Solution | Problem]:
    """Each trait's solution, in no set order; or its bare problem, if covariates explain it."""
    is_nested = len(tested) < len(grms)
    is_absent = [place in tested for place in range(len(grms) + 1)] if is_nested else []
    refinements = [f for grm in grms if isinstance(grm, GrmOperator) for f in grm.refinements]
    for group in groups_by_rows(designs):
        basis = Basis.of(covariates, group[0].rows, group[0].columns)
        problems = [Problem(design, basis) for design in group]
        yield from filter(explained_reason, problems)
        if not (problems := [problem for problem in problems if not explained_reason(problem)]):
            continue
        workspace = Workspace(len(grms[0]), len(grms), basis.q.shape[1])
        held = held_bytes(grms, len(basis.rows))
        require_stochastic_memory(held + workspace.least, len(basis.rows))
        at_once, runs, dimensions = workspace.plan(len(problems), memory_budget() - held)
        operators = [on_rows(grm, basis.rows) for grm in grms]
        for first in range(0, len(problems), at_once):
            some = problems[first : first + at_once]
            task = operators, some, constrain, is_absent, seed, runs, dimensions
            fits, passes = _fit(*task)
            if refinements and min(fit.smallest_pivot for fit in fits) < LEAST_ROUGH_PIVOT:
                while refinements:
                    refinements.pop()()
                fits, further = _fit(*task)
                passes += further
            for problem, fit in zip(some, fits, strict=True):
                null = fit.nested_log_likelihood if is_nested else problem.null_log_likelihood
                yield StochasticSolution(problem, fit, null, "stochastic", seed, passes)


def held_bytes(grms: Sequence[Grm | GrmOperator], analysed: int) -> int:
    """What is in memory beside the solver's workspace."""
    stored = sum(isinstance(grm, Grm) for grm in grms)
    kept = sum(grm.kept_bytes for grm in grms if isinstance(grm, GrmOperator))
    passing = max((grm.passing_bytes for grm in grms if isinstance(grm, GrmOperator)), default=0)
    return INTERPRETER_BYTES + kept + passing + stored_bytes(len(grms[0]), analysed, stored)


def stored_bytes(samples: int, analysed: int, grms: int) -> int:
    """Stored GRMs, their copies on the analysed samples, and the weighted sum of several."""
    copies = grms * (analysed < samples) + (grms > 1)
    return 4 * (grms * packed_size(samples) + copies * packed_size(analysed))


def require_stochastic_memory(size: int, analysed: int) -> None:
    require_memory(
        size,
        f"Stochastic REML on {analysed:,} samples",
        "Allow more memory. Genotypes need far less than stored GRMs do.",
    )


def _fit(
    operators: Sequence[GrmOperator],
    problems: Sequence[Problem],
    constrain: bool,
    is_absent: list[bool],
    seed: int,
    runs: int,
    dimensions: int,
) -> tuple[list[_core.StochasticFit], int]:
    passes = 0

    def on_pass() -> None:
        nonlocal passes
        passes += 1
        advance(1)

    with progress("Passes over the data") as advance:
        fits = _core.fit_stochastic(
            tuple(operator.matrix for operator in operators),
            np.array([operator.diagonal.sum() for operator in operators]),
            problems[0].basis.q,
            np.column_stack([problem.y for problem in problems]),
            constrain=constrain,
            is_absent=is_absent,
            accuracy=ACCURACY,
            seed=seed,
            dimensions=dimensions,
            runs=runs,
            on_pass=on_pass,
        )
    return fits, passes
