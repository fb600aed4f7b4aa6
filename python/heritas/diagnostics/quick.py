"""The tests that cost next to nothing once a trait has been fitted."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from heritas.diagnostics.checks import Check, alarms_in
from heritas.diagnostics.contrasts import Contrasts
from heritas.genotypes import Genotypes
from heritas.relatedness import Grm, VariantModel
from heritas.relatedness.operator import on_rows
from heritas.relatedness.shards import component_operators
from heritas.study import Design, Study
from heritas.study.design import groups_by_rows
from heritas.variance import Estimate
from heritas.variance.inference import NORMAL

PLAIN_METHODS = ("sc", "ms", "ldms")
# Each set of samples needs its own axes, so traits that miss different ones soon add up.
MOST_SAMPLE_SETS = 2
AXIS_PASSES = 8
USE_DIAGNOSE = "heritas diagnose runs it."


def quick_tests(
    estimates: Sequence[Estimate],
    study: Study,
    grm: Grm | None,
    pruned: Genotypes,
    cutoff: float | None,
) -> dict[str, dict[str, Check]]:
    """`top_pc` and `relatives` for each trait. `grm` is the stored one, on the study's samples."""
    fits: dict[str, list[Estimate]] = {trait: [] for trait in study.trait_names}
    for estimate in estimates:
        if estimate.components and estimate.converged:
            fits[estimate.trait].append(estimate)
    scores = {trait: z for trait, own in fits.items() if (z := _pc_scores(own))}
    checks = {trait: _largest(z, are_covariates=True) for trait, z in scores.items()}
    if grm is not None:
        plain = {t: fit for t, own in fits.items() if t not in scores and (fit := _plain_fit(own))}
        designs = [design for design in study.designs if design.trait in plain]
        for group in groups_by_rows(designs)[:MOST_SAMPLE_SETS]:
            checks |= _along_axes(grm, pruned, group, plain)
    unfitted = Check.not_applicable(f"These fits do not give this test. {USE_DIAGNOSE}")
    return {
        trait: {"top_pc": checks.get(trait, unfitted), "relatives": _relatives(own, cutoff)}
        for trait, own in fits.items()
    }


def quick_notes(tests: Mapping[str, Mapping[str, Check]]) -> Iterator[str]:
    for trait, checks in tests.items():
        alarms = alarms_in(checks)
        if "top_pc" in alarms:
            check = checks["top_pc"]
            outcome = (
                "The PCs are covariates, so h2 allows for that, but finer structure may remain"
                if check.details["are_covariates"]
                else "No PCs are covariates, so h2 may be too high"
            )
            yield (
                f"{trait} varies along PC{check.details['axis']} more than its h2 explains "
                f"(p = {check.p:.2g}). {outcome}. heritas diagnose tests further."
            )
        if "relatives" in alarms:
            yield (
                f"In {trait}, relatives are more alike than the variants explain "
                f"(p = {checks['relatives'].p:.2g}). The h2 of threshold allows for that."
            )


def _pc_scores(fits: Sequence[Estimate]) -> list[tuple[int, float]]:
    """Each PC's number and z. The user's covariates may hold PCs too.

    A PC's standard error in a mixed model includes the genetic variance along it.
    """
    for fit in fits:
        pcs = [e for e in fit.fixed_effects if re.fullmatch(r"PC\d+", e.name)]
        if pcs and all(effect.se > 0 for effect in pcs):
            return [(int(pc.name[2:]), pc.effect / pc.se) for pc in pcs]
    return []


def _plain_fit(fits: Sequence[Estimate]) -> Estimate | None:
    for fit in fits:
        if fit.method in PLAIN_METHODS and all(c.role == "additive" for c in fit.components[:-1]):
            return fit
    return None


def _along_axes(
    grm: Grm, pruned: Genotypes, designs: Sequence[Design], fits: Mapping[str, Estimate]
) -> Iterator[tuple[str, Check]]:
    contrasts = Contrasts.of(grm, designs[0])
    model = VariantModel.single(pruned.shape[1])
    (operator,) = component_operators(pruned, model, limbs=2, reserve=2 * grm.values.nbytes)
    vectors = contrasts.axes_of(on_rows(operator, designs[0].rows), AXIS_PASSES)
    values = (vectors * contrasts.core.multiply(vectors)).sum(axis=0)
    for design in designs:
        *genetic, residual = (component.variance for component in fits[design.trait].components)
        variances = max(sum(genetic), 0) * values + residual
        if variances.min() > 0:
            along = vectors.T @ contrasts.project(design.y - design.y.mean())
            scores = list(enumerate(along / np.sqrt(variances), 1))
            yield design.trait, _largest(scores, are_covariates=False)


def _largest(scores: list[tuple[int, float]], are_covariates: bool) -> Check:
    """The largest z of some numbered axes, with Sidak's correction."""
    axis, z = max(scores, key=lambda score: abs(score[1]))
    tail = min(2 * NORMAL.cdf(-abs(z)), 1 - 1e-16)
    p = float(-np.expm1(len(scores) * np.log1p(-tail)))
    return Check(float(z**2), p, details={"axis": axis, "are_covariates": are_covariates})


def _relatives(fits: Sequence[Estimate], cutoff: float | None) -> Check:
    for component in (c for fit in fits for c in fit.components):
        if component.role == "family" and component.variance_se > 0:
            z = component.variance / component.variance_se
            return Check(z, NORMAL.cdf(-z))
    if cutoff is not None:
        return Check.not_applicable(f"No pair that was analysed is related above {cutoff:g}.")
    return Check.not_applicable(f"No thresholded GRM was fitted. {USE_DIAGNOSE}")
