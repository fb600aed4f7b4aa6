"""Posterior samples of the matrices."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.errors import InputError
from heritas.memory import require_memory
from heritas.multivariate.chains import effective_size, r_hat
from heritas.multivariate.records import Records, residuals_on
from heritas.multivariate.routes import Route, Spectrum, factor_spectrum
from heritas.relatedness import Grm
from heritas.runtime import progress

PriorName: TypeAlias = Literal["expanded", "inverse-wishart"]

EXPANSION_VARIANCE = 5000
"""In phenotypic variances: a half-Cauchy prior on each SD, too wide to matter."""
FEWEST_KEPT = 10
LARGEST_R_HAT, LEAST_EFFECTIVE_SIZE = 1.05, 100


@dataclass(frozen=True)
class Gibbs:
    """The priors and the chains of a Gibbs sampler."""

    prior: PriorName = "expanded"
    """Of the random terms. The residual's is always inverse-Wishart."""
    iterations: int = 20_000
    """For each chain, after its burn-in."""
    burn_in: int = 2_000
    thin: int = 10
    chains: int = 4
    variance: float | None = None
    """V of the inverse-Wishart priors, whose scale is df x V. It is `variance` x I in the traits'
    own units, or by default an equal share of each trait's variance."""
    df: float | None = None
    """Their degree of belief. By default 0.002 above the number of traits."""

    def __post_init__(self) -> None:
        if self.prior not in get_args(PriorName):
            raise InputError(f"--prior must be expanded or inverse-wishart, not {self.prior}.")
        if self.chains < 1 or self.thin < 1 or self.burn_in < 0:
            raise InputError("--chains and --thin must be at least 1, and --burn-in at least 0.")
        if self.iterations < FEWEST_KEPT * self.thin:
            raise InputError(f"--iterations must be at least {FEWEST_KEPT} times --thin.")
        if self.variance is not None and not 0 < self.variance < np.inf:
            raise InputError(f"--prior-variance must be above 0, not {self.variance}.")


@dataclass(frozen=True, eq=False)
class Posterior:
    """The kept draws of a Gibbs run, and how well its chains mixed."""

    draws: Floats = field(repr=False)
    """Chains x kept x parameters: each term's lower triangle, row after row."""

    @property
    def pooled(self) -> Floats:
        return self.draws.reshape(-1, self.draws.shape[-1])

    @cached_property
    def effective_sizes(self) -> Floats:
        return effective_size(self.draws)

    @cached_property
    def r_hats(self) -> Floats:
        return r_hat(self.draws)

    @property
    def has_mixed(self) -> bool:
        is_enough = self.effective_sizes.min() > LEAST_EFFECTIVE_SIZE
        return bool(is_enough and self.r_hats.max() < LARGEST_R_HAT)


def sample_posterior(records: Records, route: Route, settings: Gibbs, seed: int) -> Posterior:
    """A GRM's negative eigenvalues, which no effects can have, are taken as 0."""
    kept = settings.iterations // settings.thin
    require_memory(
        48 * settings.chains * kept * len(records.units),
        f"Keeping {settings.chains * kept:,} draws",
        "Raise --thin.",
    )
    schedule = _core.Schedule(settings.chains, settings.burn_in, kept, settings.thin, seed)
    priors = _priors(records, settings)
    with progress("Sampling the posterior"):
        try:
            if spectrum := route.spectrum or factor_spectrum(records):
                draws = _core.sample_spectral(*_compressed(spectrum), priors, schedule)
            else:
                terms = [
                    t.sparse if t.recorded is None else _loadings(t.recorded) for t in records.terms
                ]
                bases = records.shared_basis, _own_bases(records)
                draws = _core.sample_records(records.values, *bases, terms, priors, schedule)
        except ValueError as error:
            if "singular" not in str(error):
                raise
            raise InputError(
                f"Sampling stopped, because {error}. Use fewer traits, or a stronger prior."
            ) from error
    return Posterior(np.array(draws) * records.units)


def _priors(records: Records, settings: Gibbs) -> list[_core.Prior]:
    traits, scales = len(records.traits), records.scales
    df = traits + 0.002 if settings.df is None else settings.df
    if not traits - 1 < df < np.inf:
        raise InputError(f"With {traits} traits --prior-df must be above {traits - 1}, not {df:g}.")
    priors = []
    for place, scale in enumerate(scales):
        if settings.prior == "expanded" and place < len(records.terms):
            priors.append(_core.Prior(traits * np.eye(traits), traits, EXPANSION_VARIANCE / scale))
        elif settings.variance is None:
            priors.append(_core.Prior(df / len(scales) / scale * np.eye(traits), df, 0))
        else:
            priors.append(
                _core.Prior(np.diag(df * settings.variance / records.deviations**2), df, 0)
            )
    return priors


def _compressed(spectrum: Spectrum) -> tuple[Floats, Floats, list[tuple[float, int]]]:
    """Rows of one eigenvalue, rotated to a triangle and a count of rows that are then 0."""
    eigenvalues, traits = np.maximum(spectrum.eigenvalues, 0), spectrum.values.shape[1]
    rounded = np.round(eigenvalues / eigenvalues.max(), 10) * eigenvalues.max()
    distinct, groups, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    is_alone = counts[groups] <= traits
    kept, rows, zero_rows = [rounded[is_alone]], [spectrum.values[is_alone]], []
    for group in np.flatnonzero(counts > traits):
        kept.append(np.full(traits, distinct[group]))
        rows.append(np.linalg.qr(spectrum.values[groups == group], mode="r"))
        zero_rows.append((float(distinct[group]), int(counts[group]) - traits))
    return np.concatenate(kept), np.vstack(rows), zero_rows


def _own_bases(records: Records) -> list[Floats]:
    further = (records.applies & ~records.is_shared[:, None]).T
    rests = (residuals_on(records.shared_basis, records.columns[:, own]) for own in further)
    return [np.linalg.qr(rest).Q for rest in rests]


def _loadings(grm: Grm) -> Floats:
    """Z with orthogonal columns, where Z Z' is the GRM."""
    count = len(grm)
    require_memory(48 * count**2, f"Sampling with a GRM of {count:,} samples", "Use REML instead.")
    values, vectors = np.linalg.eigh(grm.to_numpy())
    is_positive = values > 1e-6 * values.mean()
    return np.asarray(vectors[:, is_positive] * np.sqrt(values[is_positive]))
