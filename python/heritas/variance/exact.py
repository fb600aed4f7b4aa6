"""Exact REML on stored GRMs: which traits share a reduction, and which get dense fits."""

from collections.abc import Iterator, Sequence

import numpy as np

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices
from heritas.io.grm import packed_size
from heritas.memory import INTERPRETER_BYTES, memory_budget, require_memory
from heritas.relatedness import Grm
from heritas.study import Design
from heritas.study.design import groups_by_columns, groups_by_rows
from heritas.variance.solution import Basis, Problem, Solution, explained_reason

# From here on, factors are in float32 and traces come from probes between exact inversions.
LARGE_SAMPLES = 2500


def solve_exactly(
    grms: Sequence[Grm],
    covariates: Floats,
    designs: Sequence[Design],
    tested: Sequence[int],
    constrain: bool,
) -> Iterator[Solution | Problem]:
    """Each trait's solution, in no set order; or its bare problem, if covariates explain it."""
    left = list(designs)
    if len(grms) == 1 and grms[0].diagonal.sum() > 0:
        for grouped in groups_by_columns, groups_by_rows:
            for group in grouped(left):
                for outcome in _solve_banded(grms[0], covariates, _worth_a_band(group), constrain):
                    left.remove(
                        (outcome.problem if isinstance(outcome, Solution) else outcome).design
                    )
                    yield outcome

    for group in groups_by_rows(left):
        basis = Basis.of(covariates, group[0].rows, group[0].columns)
        model = _core.DenseReml(_on_rows(grms, basis.rows), basis.q, _is_large(basis.rows))
        for design in group:
            problem = Problem(design, basis)
            if explained_reason(problem):
                yield problem
                continue
            fit = model.fit(problem.y, constrain)
            null: float | None = problem.null_log_likelihood
            if len(tested) < len(grms):
                is_absent = [place in tested for place in range(len(grms) + 1)]
                null = model.nested_log_likelihood(problem.y, constrain, fit, is_absent)
            yield Solution(problem, fit, null, "exact")
        del model


def exact_bytes(samples: int, analysed: int, grms: int) -> int:
    """The GRMs, their copies on the analysed samples, and one float32 square."""
    copies = packed_size(analysed) if analysed < samples else 0
    return 4 * grms * (packed_size(samples) + copies) + 4 * analysed**2 + INTERPRETER_BYTES


def require_exact_memory(samples: int, analysed: int, grms: int) -> None:
    require_memory(
        exact_bytes(samples, analysed, grms),
        f"Exact REML on {analysed:,} samples with {grms} GRM{'s' * (grms > 1)}",
        "Use fewer samples (--keep), or more memory.",
    )


def _solve_banded(
    grm: Grm, covariates: Floats, designs: list[Design], constrain: bool
) -> Iterator[Solution | Problem]:
    """Leaves out the fits that stall, since the dense solver has a wider domain."""
    if not designs:
        return
    basis = Basis.of(covariates, _union(designs), designs[0].columns)
    problems = [Problem(design, basis) for design in designs]
    yield from filter(explained_reason, problems)
    if problems := [problem for problem in problems if not explained_reason(problem)]:
        traits = np.column_stack([problem.y for problem in problems])
        (values,) = _on_rows([grm], basis.rows)
        fits = _core.fit_banded(values, basis.q, traits, constrain, _is_large(basis.rows))
        for problem, fit in zip(problems, fits, strict=True):
            if fit.status == _core.FitStatus.converged and fit.smallest_pivot > 1e-3:
                yield Solution(problem, fit, problem.null_log_likelihood, "exact")


def _worth_a_band(designs: list[Design]) -> list[Design]:
    """Those traits for which one shared reduction costs less than their own dense fits."""

    def dense_cost(design: Design) -> float:
        return len(design.rows) ** 3 * (0.7 if _is_large(design.rows) else 6)

    def band_cost(design: Design, size: int) -> float:
        absorbed = size - len(design.rows) + len(design.columns)
        return size * (absorbed * size / 2 + 15 * (3 * absorbed**2 + 350 * absorbed + 15_000))

    while designs:
        rows = _union(designs)
        cheaper = [d for d in designs if band_cost(d, len(rows)) < dense_cost(d)]
        if len(cheaper) == len(designs):
            saved = sum(dense_cost(d) - band_cost(d, len(rows)) for d in designs)
            is_quicker = saved > len(rows) ** 3 * (1 if _is_large(rows) else 2)
            return designs if is_quicker and _band_bytes(designs, rows) < memory_budget() else []
        designs = cheaper
    return []


def _band_bytes(designs: list[Design], rows: Indices) -> int:
    """A dense fit's memory, a column for each trait and missing sample, and each thread's own."""
    missing = [len(rows) - len(design.rows) for design in designs]
    own = 4 * _core.thread_count() * (max(missing) + len(designs[0].columns) + 64)
    columns = min(sum(missing), len(rows)) + 2 * (8 * len(designs) + own)
    return exact_bytes(len(rows) + 1, len(rows), 1) + 4 * len(rows) * columns


def _is_large(rows: Indices) -> bool:
    return len(rows) >= LARGE_SAMPLES


def _union(designs: list[Design]) -> Indices:
    return np.flatnonzero(np.bincount(np.concatenate([design.rows for design in designs])))


def _on_rows(grms: Sequence[Grm], rows: Indices) -> tuple[Float32s, ...]:
    return tuple(grm.without_counts().select_samples(rows).values for grm in grms)
