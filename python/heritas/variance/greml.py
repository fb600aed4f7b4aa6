"""Heritability by restricted maximum likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, cast

import numpy as np

from heritas.arrays import Floats
from heritas.errors import InputError
from heritas.io.frames import Columns
from heritas.io.grm import packed_size
from heritas.memory import INTERPRETER_BYTES, require_memory
from heritas.relatedness import Grm, group_matrix
from heritas.relatedness.operator import GrmOperator
from heritas.runtime import checked_seed, progress, using_threads
from heritas.study import Study, StudyOptions, TableLike
from heritas.variance.exact import require_exact_memory, solve_exactly
from heritas.variance.results import Estimate, Heritability, Predictions
from heritas.variance.shares import blank_estimate, flagged
from heritas.variance.solution import Solution, explained_reason, unfit_reason
from heritas.variance.solvers import Solver, choose_for_grms, model_matrices
from heritas.variance.stochastic import solve_stochastically
from heritas.variance.terms import (
    ComponentsLike,
    ModelledGenotypes,
    RelatednessLike,
    open_analysis,
    tested_terms,
)


def reml(
    data: RelatednessLike,
    pheno: TableLike,
    *,
    components: ComponentsLike | None = None,
    random: Columns | None = None,
    constrain: bool = False,
    lrt: str | int | Sequence[str | int] | None = None,
    solver: Solver = "auto",
    seed: int = 0,
    threads: int | None = None,
    **study_options: Unpack[StudyOptions],
) -> Heritability:
    """SNP heritability of each trait by GREML (Yang et al. 2010, Nature Genetics 42:565).

    Args:
        data: A GRM; a list of them or a mapping from their names; or genotypes. A prefix that
            names both a GRM and genotypes means the GRM.
        pheno: The traits: a path, a pandas object, or an array in the samples' order.
        components: With genotypes: a label for each variant, a table of variant IDs and labels,
            or a `VariantModel`. Variants without a label are left out.
        random: Columns of `pheno`, or "FID", whose levels each get a random effect outside h2.
        constrain: Keep variances at or above 0. That biases small ones upward.
        lrt: The components to test together, by name or number from 1. By default, all of h2.
        solver: "stochastic" neither factors nor builds a GRM, and reports its Monte Carlo error
            (after Loh et al. 2015, Nature Genetics 47:1385). "auto" takes it when "exact" would be
            slow or would not fit in memory.
        seed: Of the stochastic solver's probes.
        study_options: `traits`, `covar`, `qcovar`, `prevalence` and the other keywords of
            `heritas.study.prepare_study`.

    >>> from heritas.simulation import simulate_genotypes, simulate_traits
    >>> genotypes = simulate_genotypes(1000, 2000)
    >>> estimate = reml(genotypes, simulate_traits(genotypes, h2=0.5))["trait1"]
    >>> estimate.interval[0] < 0.5 < estimate.interval[1]
    True
    """
    with using_threads(threads):
        source, study = open_analysis(data, pheno, components, study_options, random)
        grms: Sequence[Grm | GrmOperator]
        if isinstance(source, ModelledGenotypes):
            grms, choice = model_matrices(*source, study, solver)
        else:
            grms, choice = source, choose_for_grms(source, study, solver)
        if study.groups:
            grms = [*grms, *_group_matrices(study)]
            if choice.solver == "exact":
                choice = choose_for_grms(grms, study, solver)
        estimates = fit_reml(
            grms, study, constrain=constrain, lrt=lrt, solver=choice.solver, seed=seed
        )
    return as_result(
        estimates, grms, constrain=constrain, solver=choice.solver, solver_reason=str(choice)
    )


def fit_reml(
    grms: Sequence[Grm | GrmOperator],
    study: Study,
    *,
    method: str = "reml",
    constrain: bool = False,
    lrt: str | int | Sequence[str | int] | None = None,
    solver: Solver = "exact",
    seed: int = 0,
) -> tuple[Estimate, ...]:
    """An estimate for each trait of a study, from GRMs or operators on that study's samples."""
    tested = tested_terms([grm.name for grm in grms], [grm.role for grm in grms], lrt)
    estimates = {
        design.trait: flagged(blank_estimate(design, method), *reason)
        for design in study.designs
        if (reason := unfit_reason(design, len(grms)))
    }
    designs = [design for design in study.designs if design.trait not in estimates]
    task = study.covariates, designs, tested, constrain
    if choose_for_grms(grms, study, solver).solver == "exact":
        analysed = max((len(design.rows) for design in designs), default=0)
        require_exact_memory(len(study.samples), analysed, len(grms))
        outcomes = solve_exactly(cast(Sequence[Grm], grms), *task)
    else:
        outcomes = solve_stochastically(grms, *task, checked_seed(seed))
    solutions = []
    with using_threads(), progress("REML", len(designs) if len(designs) > 1 else None) as advance:
        for outcome in outcomes:
            if isinstance(outcome, Solution):
                solutions.append(outcome)
            elif reason := explained_reason(outcome):
                blank = blank_estimate(outcome.design, method)
                estimates[blank.trait] = flagged(blank, *reason)
            advance(1)
        for solution, scales, values in zip(solutions, *_predict(grms, solutions), strict=True):
            estimate = solution.to_estimate(method, grms, scales, tested, constrain)
            predictions = Predictions(study.samples, values)
            estimates[estimate.trait] = replace(estimate, predictions=predictions)
    return tuple(estimates[trait] for trait in study.trait_names)


def as_result(
    estimates: tuple[Estimate, ...], grms: Sequence[Grm | GrmOperator], **settings: object
) -> Heritability:
    require_an_estimate(estimates)
    settings = {"components": [grm.name for grm in grms], **settings}
    notes = tuple(note for grm in grms for note in grm.notes)
    return Heritability(estimates, settings, grms[0].counts, notes)


def require_an_estimate(estimates: Sequence[Estimate]) -> None:
    """One trait that cannot be fitted must not stop the others, but all of them is bad input."""
    if not any(estimate.components for estimate in estimates):
        raise InputError(f"{estimates[0].trait} cannot be analysed. {estimates[0].notes[-1]}")


def _group_matrices(study: Study) -> list[Grm]:
    samples = study.samples
    require_memory(
        INTERPRETER_BYTES + 4 * len(study.groups) * packed_size(len(samples)),
        f"--random works on stored matrices, and on {len(samples):,} samples",
        "Leave it out, or use fewer samples.",
    )
    return [group_matrix(samples, labels, name) for name, labels in study.groups.items()]


def _predict(
    grms: Sequence[Grm | GrmOperator], solutions: Sequence[Solution]
) -> tuple[Floats, Floats]:
    """Each GRM's scale on each trait's samples, and the BLUPs, from one product with each GRM."""
    samples, count = len(grms[0]), len(solutions)
    projected, is_analysed = np.zeros((2, samples, count))
    for place, solution in enumerate(solutions):
        problem = solution.problem
        is_analysed[problem.design.rows, place] = 1
        projected[problem.basis.rows, place] = solution.fit.projected_y * problem.unit
    projected *= is_analysed
    sizes = is_analysed.sum(axis=0)
    scales, values = np.empty((count, len(grms))), np.empty((count, samples, len(grms) + 1))
    for place, grm in enumerate(grms):
        products = grm @ np.hstack([projected, is_analysed])
        totals = (products[:, count:] * is_analysed).sum(axis=0)
        scales[:, place] = (grm.diagonal @ is_analysed - totals / sizes) / (sizes - 1)
        values[:, :, place] = products[:, :count].T
    values[:, :, -1] = np.where(is_analysed, projected, np.nan).T
    for solution, own in zip(solutions, values, strict=True):
        own *= solution.fit.variances
    return scales, values
