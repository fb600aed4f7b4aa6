"""h2 with noise added to the trait, or taken from the GRM: Kumar et al.'s Figures 5 and 6."""

from dataclasses import dataclass, field

import numpy as np

from heritas.arrays import Floats
from heritas.diagnostics.experiment import Compared, Experiment
from heritas.diagnostics.profile import fit_profiles

NOISE_DRAWS = 500
KEPT_SHARES = 0.01, 0.1, 0.25, 0.5, 0.9, 1.0


@dataclass(frozen=True, eq=False)
class NoiseSensitivity:
    error_share: float
    """The added variance, over the trait's after covariates."""
    h2: float
    se: float
    """Before noise is added."""
    estimates: Floats = field(repr=False)
    shift: Compared
    """Their mean, less `h2`. Noise dilutes h2 by a factor of 1 + `error_share`."""
    spread: Compared
    """Their SD."""


@dataclass(frozen=True)
class DenoisedPoint:
    kept: int
    """The largest eigenvalues. The others are set to 0."""
    h2: Compared
    se: float


def noise_from_readings(readings: Floats, rng: np.random.Generator) -> Floats:
    """The paper's draws, uniform over the range of each sample's readings, about its middle."""
    width = np.nan_to_num(np.fmax.reduce(readings, axis=1) - np.fmin.reduce(readings, axis=1))
    return np.asarray(width[:, None] * rng.uniform(-0.5, 0.5, (len(width), NOISE_DRAWS)))


def noise_sensitivity(experiment: Experiment, error: Floats | float) -> NoiseSensitivity:
    """`error` is an SD in the trait's units, or samples x repeated readings."""
    rng, y = experiment.generator(4), experiment.y
    if isinstance(error, np.ndarray):
        noise = noise_from_readings(error, rng)
    else:
        noise = rng.normal(0, error, (len(y), NOISE_DRAWS))
    noise /= experiment.contrasts.project(y - y.mean()).std()
    count = experiment.traits.shape[1]
    values, rotated = experiment.rotate(np.column_stack([experiment.traits, noise]))
    traits, errors = rotated[:, :count], rotated[:, count:]
    h2 = np.array([fit_profiles(values, (t[:, None] + errors) ** 2).h2 for t in traits.T])
    before = experiment.fits
    return NoiseSensitivity(
        float((noise**2).mean()),
        float(before.h2[0]),
        float(before.se[0]),
        h2[0],
        Compared.of(h2.mean(axis=1) - before.h2),
        Compared.of(h2.std(axis=1)),
    )


def denoised(experiment: Experiment) -> tuple[DenoisedPoint, ...]:
    """The discarded directions carry genetic variance, so this is biased down in a true model."""
    values, rotated = experiment.rotated
    ranks, points = np.argsort(np.argsort(-values)), []
    for kept in sorted({max(round(share * len(values)), 1) for share in KEPT_SHARES}):
        fits = fit_profiles(np.where(ranks < kept, values, 0), rotated**2)
        points.append(DenoisedPoint(kept, Compared.of(fits.h2), float(fits.se[0])))
    return tuple(points)
