"""How allelic effects depend on frequency: the profile likelihood of LDAK's power."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heritas.genotypes import Genotypes
from heritas.relatedness import Grm, VariantModel, component_grms
from heritas.study import Study
from heritas.variance.greml import fit_reml
from heritas.variance.inference import Z_95
from heritas.variance.results import Estimate
from heritas.variance.shares import flagged
from heritas.variance.solvers import Solver

POWERS = (-1.75, -1.5, -1.25, -1.0, -0.75, -0.5, -0.25, 0.0, 0.25, 0.5)


def profile_power(
    genotypes: Genotypes,
    model: VariantModel,
    study: Study,
    *,
    powers: Sequence[float] = POWERS,
    others: Sequence[Grm] = (),
    method: str = "ldak",
    constrain: bool = False,
    solver: Solver = "auto",
    seed: int = 0,
) -> tuple[Estimate, ...]:
    """Each trait's fit at the best of the `powers` (Speed et al. 2017, Nature Genetics 49:986).

    Its `details` hold that power, the profile, and a 95% likelihood interval. `others` are further
    terms of the model. Traits share each power's GRMs.
    """
    fits = []
    for power in powers:
        grms = component_grms(genotypes, model.weighted(power=power), scaling="ldak")
        fits.append(
            fit_reml(
                [*grms, *others],
                study,
                method=method,
                constrain=constrain,
                solver=solver,
                seed=seed,
            )
        )
        del grms
    return tuple(_best(list(powers), by_power) for by_power in zip(*fits, strict=True))


def _best(powers: list[float], fits: Sequence[Estimate]) -> Estimate:
    from scipy.interpolate import make_interp_spline

    points = sorted((p, e.log_likelihood) for p, e in zip(powers, fits, strict=True) if e.converged)
    if len(points) < 3:
        note = "Too few powers gave a converged fit to profile them."
        return flagged(min(fits, key=lambda fit: not fit.converged), "no_profile", note)
    grid, heights = np.transpose(points)
    fine = np.linspace(grid[0], grid[-1], 901)
    curve = make_interp_spline(grid, heights, min(3, len(grid) - 1))(fine)
    inside = fine[curve >= curve.max() - Z_95**2 / 2]
    best = float(grid[heights.argmax()])
    details = {
        "power": best,
        "power_interval": (float(inside[0]), float(inside[-1])),
        "power_profile": {"power": grid, "log_likelihood": heights},
    }
    note = f"The best power is {best:g}, with 95% interval {inside[0]:.2f} to {inside[-1]:.2f}."
    if inside[0] == grid[0] or inside[-1] == grid[-1]:
        note += " That interval reaches the end of the powers tried."
    fit = fits[powers.index(best)]
    return replace(fit, details={**fit.details, **details}, notes=(*fit.notes, note))
