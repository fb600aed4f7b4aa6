"""h2 from random subsets of the variants: Kumar et al.'s Figures 2, 4A and 7, and saturation."""

from dataclasses import dataclass, field

import numpy as np

from heritas.arrays import Floats, Indices
from heritas.diagnostics.contrasts import Contrasts, spectral_mass
from heritas.diagnostics.experiment import Compared, Experiment
from heritas.diagnostics.profile import Fits, fit_profiles
from heritas.genotypes.view import BLOCK_BYTES
from heritas.relatedness import Grm
from heritas.relatedness.operator import GrmOperator
from heritas.relatedness.recipe import GrmRecipe, Room
from heritas.runtime import in_parallel, progress, using_threads
from heritas.variance.inference import Z_95

SUBSET_SHARE = 0.1
SATURATION_SHARES = 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2
LEAST_VARIANTS = 5
DEFAULT_SUBSETS, DEFAULT_WORK = (20, 100), 1.2e13
"""The fewest and most subsets, and the subsets x samples^2 x variants that sets them between."""
PROBES, TOLERANCE = 24, 0.05
PAPERS_LIMIT = 4
"""The paper distrusts an estimate if any subset is this many of its SEs away."""


@dataclass(frozen=True, eq=False)
class Resampling:
    """Estimates are of the variance per variant times all the variants, as a share of the total."""

    variants: int
    """In each subset."""
    h2: float
    se: float
    """From all the variants."""
    estimates: Floats = field(repr=False)
    corrected_se: float
    """Of a subset's departure from `h2`, if variants are unlinked: sqrt(subset SE^2 - SE^2)."""
    mean: Compared
    spread: Compared
    """The SD of the estimates, over `se`."""
    outside: Compared
    """The share of them outside h2 +- 1.96 se."""
    beyond_limit: Compared
    """The share outside h2 +- 4 se. The paper's test alarms if it is above 0."""
    outside_corrected: Compared


@dataclass(frozen=True)
class SaturationPoint:
    variants: int
    h2: Compared


def resample(experiment: Experiment, subsets: int | None = None) -> Resampling:
    (samples, total), rng = experiment.genotypes.shape, experiment.generator(1)
    subsets = subsets or int(np.clip(DEFAULT_WORK / (samples**2 * total), *DEFAULT_SUBSETS))
    size = max(round(SUBSET_SHARE * total), 1)
    chosen = [rng.choice(total, size, replace=False) for _ in range(subsets)]
    h2, se = np.array(fit_subsets(experiment, chosen)).transpose(1, 0, 2) * total / size
    full = experiment.fits
    distance = np.abs(h2 - full.h2)
    corrected = np.sqrt(np.maximum((se**2).mean(axis=0) - full.se**2, 0))
    return Resampling(
        size,
        float(full.h2[0]),
        float(full.se[0]),
        h2[:, 0],
        float(corrected[0]),
        Compared.of(h2.mean(axis=0)),
        Compared.of(h2.std(axis=0) / full.se),
        Compared.of((distance > Z_95 * full.se).mean(axis=0)),
        Compared.of((distance > PAPERS_LIMIT * full.se).mean(axis=0)),
        Compared.of((distance > Z_95 * corrected).mean(axis=0)),
    )


def saturation(experiment: Experiment) -> tuple[SaturationPoint, ...]:
    """h2 as variants are added in a random order. It is linear only if they are unlinked."""
    total = experiment.genotypes.shape[1]
    order = experiment.generator(2).permutation(total)
    sizes = [size for share in SATURATION_SHARES if (size := int(share * total)) >= LEAST_VARIANTS]
    fits = [*fit_subsets(experiment, [order[:size] for size in sizes]), experiment.fits]
    return tuple(
        SaturationPoint(size, Compared.of(fit.h2))
        for size, fit in zip([*sizes, total], fits, strict=True)
    )


def fit_subsets(experiment: Experiment, subsets: list[Indices]) -> list[Fits]:
    """Every trait on each subset's GRM, by one Lanczos run from the traits and some probes."""
    traits, count, rng = experiment.traits, experiment.traits.shape[1], experiment.generator(3)
    h2 = float(experiment.fits.h2[0].clip(0.2, 0.9))
    genotypes, samples = experiment.genotypes, range(len(traits))
    frequency = genotypes.summary.frequency

    # Each GRM is small, so a thread to each is quicker than all the threads on one.
    def fit(task: tuple[Indices, Floats]) -> Fits:
        subset, probes = task
        recipe = GrmRecipe.of_component(
            genotypes, "G", np.sort(subset), np.ones(len(subset)), frequency, "gcta"
        )
        values = recipe.rows(samples, Room(BLOCK_BYTES), keeps_counts=False).values
        contrasts = Contrasts(GrmOperator.stored(Grm(values, genotypes.samples)), experiment.basis)
        (run,) = contrasts.expand([np.column_stack([traits, probes])], h2, TOLERANCE)
        mass = spectral_mass(run.nodes, run.weights[:, count:], contrasts.count)
        return fit_profiles(run.nodes, run.weights[:, :count] ** 2, mass)

    fits = []
    with using_threads() as threads, progress("Subsets of variants", len(subsets)) as advance:
        for first in range(0, len(subsets), 10 * threads):
            batch = subsets[first : first + 10 * threads]
            fits += in_parallel(
                fit, [(subset, rng.choice([-1.0, 1.0], (len(traits), PROBES))) for subset in batch]
            )
            advance(len(batch))
    return fits
