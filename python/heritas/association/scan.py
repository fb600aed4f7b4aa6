"""Testing every variant against every trait."""

from typing import Unpack

import numpy as np

from heritas import _core
from heritas.association.loco import Background, scan_loco
from heritas.association.results import Scan, TraitScan
from heritas.association.table import Table
from heritas.errors import InputError, counted
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.runtime import progress, using_threads
from heritas.study import Design, Study, StudyOptions, TableLike, prepare_study
from heritas.variance.solution import Basis, Problem, explained_reason, unfit_reason


def gwas(
    genotypes: GenotypesLike,
    pheno: TableLike,
    *,
    loco: bool = False,
    threads: int | None = None,
    **study_options: Unpack[StudyOptions],
) -> Scan:
    """Test each variant's additive effect on each trait, given the covariates.

    Args:
        pheno: The traits: a path, a pandas object, or an array in the samples' order.
        loco: Use the mixed model whose random effect is the other chromosomes (Yang et al. 2014,
            Nature Genetics 46:100), in place of least squares.
        study_options: `traits`, `covar`, `qcovar` and the other keywords of
            `heritas.study.prepare_study`.

    >>> from heritas.simulation import simulate_genotypes, simulate_traits
    >>> genotypes = simulate_genotypes(500, 1000)
    >>> scan = gwas(genotypes, simulate_traits(genotypes, h2=0.5, causal=1))
    >>> bool(scan["trait1"].p.min() < 5e-8)
    True
    """
    with using_threads(threads):
        view = open_genotypes(genotypes)
        scan = scan_study(view, prepare_study(view.samples, pheno, **study_options), loco=loco)
    if not any(own.tested for own in scan):
        raise InputError(f"{scan[0].trait} cannot be analysed. {scan[0].notes[-1]}")
    return scan


def scan_study(genotypes: Genotypes, study: Study, *, loco: bool = False) -> Scan:
    """A scan of each trait of a study on these samples. One that cannot be tested says why."""
    table = Table(study.trait_names, genotypes.shape[1])
    cohorts, reasons = _cohorts(study)
    problems = [problem for cohort in cohorts for problem in cohort]
    backgrounds: dict[str, Background] = {}
    with using_threads(), progress("Scan", len(problems) * genotypes.shape[1]) as advance:
        if loco:
            for cohort in cohorts:
                backgrounds |= scan_loco(genotypes, cohort, table, advance)
        elif cohorts:
            parts = [
                (group[0].basis.rows, group[0].basis.q, np.column_stack([p.y for p in group]))
                for group in cohorts
            ]
            scan = _core.LinearScan(genotypes.shape[0], parts)
            table.fill(scan, problems, genotypes, None, advance)

    def result(design: Design) -> TraitScan:
        beta, se, log10_p, frequency, called = table.values[design.trait]
        background = backgrounds.get(design.trait, Background())
        notes = (*design.notes, *background.notes)
        if design.is_binary:
            notes += ("Cases and controls are fitted as 1 and 0, so beta is not a log odds ratio.",)
        if design.prevalence:
            notes += ("--prevalence had no effect, since effects stay on the observed scale.",)
        if untested := int(np.isnan(beta).sum()):
            cause = "Not tested, as constant in these samples or explained by the covariates"
            notes += (reasons.get(design.trait, f"{cause}: {counted(untested, 'variants')}."),)
        cases = float(design.y.mean()) if design.is_binary and len(design.y) else None
        figures = beta, se, log10_p, frequency, np.nan_to_num(called, copy=False)
        return TraitScan(
            design.trait, len(design.y), *figures, cases, design.counts, notes, background.shares
        )

    traits = tuple(map(result, study.designs))
    return Scan(genotypes.variants, traits, "loco" if loco else "linear", genotypes.counts)


def _cohorts(study: Study) -> tuple[list[list[Problem]], dict[str, str]]:
    """The traits, grouped by their samples; and why any other cannot be tested."""
    cohorts: dict[bytes, list[Problem]] = {}
    reasons = {}
    for design in study.designs:
        if not (reason := unfit_reason(design, 0)):
            cohort = cohorts.setdefault(design.rows.tobytes(), [])
            basis = (
                cohort[0].basis
                if cohort
                else Basis.of(study.covariates, design.rows, design.columns)
            )
            problem = Problem(design, basis)
            reason = explained_reason(problem)
        if reason:
            reasons[design.trait] = reason[1]
        else:
            cohort.append(problem)
    return [cohort for cohort in cohorts.values() if cohort], reasons
