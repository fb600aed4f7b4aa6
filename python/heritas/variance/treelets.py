"""REML on a treelet-smoothed GRM (Crossett et al. 2013), and lambda by likelihood."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from heritas.relatedness import Grm, ThresholdChoice, Treelets, smooth_grm
from heritas.relatedness.treelets import checked_thresholds, threshold_grid
from heritas.runtime import progress, using_threads
from heritas.study import Study
from heritas.variance.greml import fit_reml
from heritas.variance.results import Estimate
from heritas.variance.shares import flagged


def threshold_by_likelihood(
    grm: Grm,
    study: Study,
    *,
    thresholds: ArrayLike | None = None,
    constrain: bool = False,
    threads: int | None = None,
) -> dict[str, ThresholdChoice]:
    """For each trait, the lambda whose smoothed GRM gives the highest restricted likelihood.

    A fit that does not converge has no loss: on an indefinite GRM the likelihood can rise without
    limit. All traits share the one decomposition that each lambda costs.
    """
    grid = threshold_grid(grm) if thresholds is None else checked_thresholds(thresholds)
    losses = []
    with using_threads(threads), progress("Choosing lambda", len(grid)) as advance:
        treelets = Treelets(grm)
        for threshold in grid:
            fits = fit_reml([treelets.smooth(threshold)], study, constrain=constrain)
            losses.append([-fit.log_likelihood if fit.converged else np.nan for fit in fits])
            advance(1)
    by_trait = zip(study.trait_names, np.transpose(losses), strict=True)
    return {trait: ThresholdChoice("likelihood", grid, own) for trait, own in by_trait}


def fit_smoothed(
    grm: Grm,
    study: Study,
    *,
    threshold: float | None = None,
    constrain: bool = False,
    threads: int | None = None,
) -> tuple[Estimate, ...]:
    """The "tcs" estimate for each trait of a study, from a GRM on that study's samples.

    `threshold` is lambda, as from `threshold_by_subsampling`. Without it, each trait's likelihood
    chooses one. The flag `oversmoothed` marks a trait that the GRM itself fits better, with an h2
    above this one's interval.
    """
    with using_threads(threads):
        if threshold is None:
            choices = threshold_by_likelihood(grm, study, constrain=constrain)
            chosen = {trait: choice.threshold for trait, choice in choices.items()}
            caveats = [
                "Lambda was chosen to fit the trait, which the SE and p-value do not allow for, "
                "and which raises h2 a little."
            ]
        else:
            chosen, caveats = dict.fromkeys(study.trait_names, threshold), []
        estimates = {}
        for value in set(chosen.values()):
            smoothed = smooth_grm(grm, value)
            for fit in fit_reml([smoothed], study, method="tcs", constrain=constrain):
                if chosen[fit.trait] == value:
                    notes = (*smoothed.notes[len(grm.notes) :], *caveats, *fit.notes)
                    details = {**fit.details, "lambda": value}
                    estimates[fit.trait] = replace(fit, notes=notes, details=details)
        unsmoothed = fit_reml([grm], study, constrain=constrain)
    return tuple(_against(plain, estimates[plain.trait]) for plain in unsmoothed)


def _against(plain: Estimate, smoothed: Estimate) -> Estimate:
    """Smoothing takes departures from the pedigree for noise, but causal variants share them."""
    smoothed = replace(smoothed, details={**smoothed.details, "unsmoothed_h2": plain.h2})
    if plain.log_likelihood > smoothed.log_likelihood and plain.h2 > smoothed.interval[1]:
        note = (
            "The GRM fits better without smoothing, and then gives a clearly higher h2. Smoothing "
            "has erased real differences in relatedness, so this estimate is biased downward. "
            "Use --method sc or threshold, or a smaller --smoothing."
        )
        return flagged(smoothed, "oversmoothed", note)
    return smoothed
