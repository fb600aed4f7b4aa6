"""`gmatrix`: the matrices of several traits, and the rank of the genetic one."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Literal, get_args

import numpy as np

from heritas import _core
from heritas.arrays import Mask
from heritas.errors import InputError, listed
from heritas.io.cells import plain_name
from heritas.io.frames import TableLike
from heritas.io.pedigree import SIRE_NAMES, PedigreeLike
from heritas.multivariate.effects import estimate_effects
from heritas.multivariate.estimates import Estimates
from heritas.multivariate.fitting import Fitter, Structure, check_structure
from heritas.multivariate.formula import Names
from heritas.multivariate.gibbs import Gibbs, sample_posterior
from heritas.multivariate.notes import notes_on
from heritas.multivariate.preparing import prepare_records
from heritas.multivariate.rank import RankMethod, RankTester
from heritas.multivariate.records import Records
from heritas.multivariate.results import GMatrix
from heritas.multivariate.routes import log_likelihood_offset, route_for
from heritas.runtime import progress, using_threads
from heritas.variance.terms import RelatednessLike

MULTIPLIERS = {"lines": 1, "full-sibs": 2, "half-sibs": 4}
FAMILY = re.compile(
    "(^|:)(sire|father|dam|mother|fam|fid$|litter|brood|sibship)[^:]*$", re.IGNORECASE
)


def gmatrix(
    data: TableLike,
    *,
    traits: Names | None = None,
    random: Names | None = None,
    fixed: Names | Mapping[str, Names] | None = None,
    fixed_effects: bool = False,
    pedigree: PedigreeLike | None = None,
    grm: RelatednessLike | None = None,
    id: str | None = None,
    covar: TableLike | None = None,
    qcovar: TableLike | None = None,
    missing_code: str | float | None = None,
    genetic: str | None = None,
    relatives: Literal["lines", "full-sibs", "half-sibs"] | None = None,
    structure: Structure = "unstructured",
    gibbs: Gibbs | bool | None = None,
    rank_test: RankMethod = "calibrated",
    alpha: float = 0.05,
    replicates: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> GMatrix:
    """Estimate the genetic covariance matrix of several traits, and test its rank.

    Args:
        data: A table with a row for each record. Any trait may be missing from any record.
        traits: By default, every column that has no other use.
        random: Factors. "sire/dam" nests dams in sires, and "line:block" is an interaction.
        fixed: Covariates and factors: "age", "factor(block)" if its labels are numbers, or
            "age@weight" for one trait alone. A mapping gives each trait its own list.
        fixed_effects: Also estimate those effects and the intercepts, as `result.fixed_effects`.
        pedigree: Individuals and their parents, for an animal model.
        grm: One or several GRMs, or genotypes to build one from.
        id: The column that holds the IDs, if its name or values do not show it. For repeated
            records, name it in `random` too.
        covar, qcovar: Tables of categorical and quantitative covariates, by ID.
        genetic: The term that G describes. By default the first GRM, else the pedigree, else the
            sire, else the first factor.
        relatives: Who shares a level of a genetic factor, which makes G 1, 2 or 4 times its
            matrix. By default half-sibs if it is called sire, and otherwise lines.
        structure: "unstructured", "bounded" (no negative variance), "semidefinite", or the rank of
            a factor-analytic G.
        gibbs: Sample the posterior with these settings, or True for the usual, in place of REML.
        rank_test: "calibrated" is Roy's root in a balanced design and otherwise a parametric
            bootstrap. "likelihood-ratio" and "sztepanacz-blows" are as in Sztepanacz and Blows
            (2017, Genetics 206:1271), and miss their level. "none" skips the test.
        alpha, replicates: The test's level, and the size of its null sample.

    >>> from heritas.simulation import simulate_lines
    >>> flies = simulate_lines(np.outer([0.8, 0.7, 0.6], [0.8, 0.7, 0.6]))
    >>> gmatrix(flies, random="line").rank
    1
    """
    _check_options(rank_test, alpha, replicates, seed, relatives)
    gibbs = Gibbs() if gibbs is True else gibbs or None
    if gibbs and structure != "unstructured":
        raise InputError("--structure is for REML. A sampled matrix is always positive definite.")
    with using_threads(threads):
        records, unscaled, log = prepare_records(
            data,
            traits=traits,
            random=random,
            fixed=fixed,
            pedigree=pedigree,
            grm=grm,
            id_column=id,
            covar=covar,
            qcovar=qcovar,
            missing_code=missing_code,
        )
        count, units = len(records.traits), records.units
        check_structure(structure, count)
        own = _genetic_term(records, genetic, log.notes)
        multiplier = _multiplier(records, own, relatives, log.notes)
        few = [term for term in records.terms if term.has_few_levels(count)]
        log.notes += [
            f"{term.name} has only {term.size} levels, too few for a matrix of full rank among "
            f"{count} traits."
            + " Such a factor is usually fixed."
            * (term is not records.terms[own])
            for term in few
        ]
        fitter, route = Fitter(count, len(records.terms), own, bool(few)), route_for(records)
        with progress("Fitting"):
            (fitted,) = fitter.fit([route.model], route.start[None], structure)
        fit, is_identified = fitted.fit, _identified(records, fitted.fit)

        test = None
        if rank_test != "none" and is_identified.reshape(fitter.terms + 1, -1)[own].all():
            full = fitted
            if not isinstance(structure, str):
                (full,) = fitter.fit([route.model], route.start[None], "unstructured")
            tester = RankTester(
                records, route, fitter, full.fit.parameters, alpha, replicates, seed
            )
            test = tester.run(rank_test)

        # The results keep two names for matrices of their own. A GRM called G usually is that one.
        names = [term.name for term in records.terms]
        taken = {"phenotypic"} if (names[own], multiplier) == ("G", 1) else {"phenotypic", "G"}
        names = [f"{name} term" if name in taken else name for name in names]
        covariance = fit.covariance * np.outer(units, units)
        result = GMatrix(
            traits=records.traits,
            terms=(*names, "residual"),
            genetic=names[own],
            multiplier=multiplier,
            scales=records.scales,
            n=len(records.values),
            trait_counts=tuple(records.is_seen.sum(axis=0).tolist()),
            estimates=Estimates(count, fit.parameters * units, covariance, is_identified),
            structure=fitted.structure,
            route=route.name,
            log_likelihood=fit.log_likelihood + log_likelihood_offset(records, route),
            iterations=fit.iterations,
            converged=fitted.converged,
            rank_test=test,
            seed=seed,
            counts=tuple(log.counts),
            settings={"seed": seed} | (asdict(gibbs) if gibbs else {}),
        )
        if gibbs:
            posterior = sample_posterior(records, route, gibbs, seed)
            mean, spread = posterior.pooled.mean(axis=0), np.cov(posterior.pooled.T)
            result = replace(
                result,
                estimates=Estimates(count, mean, spread, is_identified, posterior),
                structure="semidefinite",
                log_likelihood=None,
                iterations=gibbs.iterations,
                converged=posterior.has_mixed,
            )
        if fixed_effects:
            effects = estimate_effects(records, unscaled, result.estimates.parameters)
            result = replace(result, fixed_effects=effects)
            if effects["se"].isna().any():
                log.notes.append("The fitted covariance is too near singular for fixed effects.")
        return replace(result, notes=(*log.notes, *notes_on(result, structure)))


def _check_options(
    rank_test: str, alpha: float, replicates: int | None, seed: int, relatives: str | None
) -> None:
    if rank_test not in get_args(RankMethod):
        raise InputError(f"--rank-test must be one of {listed(get_args(RankMethod))}.")
    if relatives not in (None, *MULTIPLIERS):
        raise InputError(f"--relatives must be one of {listed(MULTIPLIERS)}.")
    if not 1e-5 <= alpha < 1:
        raise InputError(f"--alpha must lie between 0.00001 and 1, not {alpha:g}.")
    if replicates is not None and (replicates < 2 or (replicates + 1) * alpha < 1):
        raise InputError(f"{replicates} replicates are too few for a test at {alpha:g}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must lie between 0 and {2**32 - 1}.")


def _identified(records: Records, fit: _core.CovarianceFit) -> Mask:
    """Which parameters the data determine.

    A factor of few levels has a singular average information whatever the data, though its expected
    information is not. Its estimates stand wherever two levels have both traits.
    """
    by_term = np.reshape(fit.is_identified, (len(records.terms) + 1, -1))
    for place, term in enumerate(records.terms):
        if term.has_few_levels(len(records.traits)):
            has = np.array([np.bincount(term.levels, seen) > 0 for seen in records.is_seen.T])
            by_term[place] = (has[:, None] & has).sum(axis=2)[np.tril_indices(len(has))] > 1
    return by_term.ravel()


def _is_sire(name: str, names: list[str]) -> bool:
    """Sires may be nested, as in herd/sire. But beside sire itself, herd:sire is an interaction."""
    *outer, last = name.split(":")
    return plain_name(last) in SIRE_NAMES and not (outer and last in names)


def _genetic_term(records: Records, named: str | None, notes: list[str]) -> int:
    names = [term.name for term in records.terms]
    if named is not None:
        if named not in names:
            raise InputError(f"--genetic must be one of {listed(names, 20)}, not {named}.")
        return names.index(named)
    likely = [place for place, term in enumerate(records.terms) if not term.is_factor]
    likely = likely or [place for place, name in enumerate(names) if _is_sire(name, names)]
    likely = likely or list(range(len(names)))
    if len(likely) > 1:
        notes.append(
            f"G, the heritabilities and the rank are those of {names[likely[0]]} alone. Choose "
            "another term with --genetic."
        )
    return likely[0]


def _multiplier(records: Records, genetic: int, relatives: str | None, notes: list[str]) -> int:
    term = records.terms[genetic]
    if relatives is not None and not term.is_factor:
        raise InputError(f"--relatives is for a factor, and {term.name} gives G directly.")
    is_sire = term.is_factor and _is_sire(term.name, [other.name for other in records.terms])
    if relatives is None and term.is_factor and not is_sire and FAMILY.search(term.name):
        notes.append(
            f"G is the matrix among the levels of {term.name}, as if they were lines or clones. If "
            "they are families, give --relatives full-sibs or half-sibs, which make G and h2 two "
            "or four times as large."
        )
    return MULTIPLIERS[relatives or ("half-sibs" if is_sire else "lines")]
