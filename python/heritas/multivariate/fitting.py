"""REML fits under each structure of the matrices."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.errors import InputError

NamedStructure: TypeAlias = Literal["unstructured", "bounded", "semidefinite"]
Structure: TypeAlias = NamedStructure | int
"""A number is the rank of a factor-analytic genetic matrix; the others are then semidefinite."""

FREE = ("unstructured", "bounded")
"""The structures that let a matrix be indefinite."""

# Distances to the optimum, in standard errors.
PRECISE, ROUGH = 1e-5, 1e-2
MOST_ITERATIONS = 300


class Fitted(NamedTuple):
    fit: _core.CovarianceFit
    structure: Structure
    """Semidefinite where the one asked for has no maximum."""

    @property
    def converged(self) -> bool:
        return self.fit.status == _core.FitStatus.converged


def check_structure(structure: Structure, traits: int) -> None:
    is_rank = isinstance(structure, int | np.integer)
    if not (0 <= int(structure) <= traits if is_rank else structure in get_args(NamedStructure)):
        raise InputError(
            "--structure must be unstructured, bounded, semidefinite or a rank from 0 to "
            f"{traits}, not {structure!r}."
        )


class Fitter(NamedTuple):
    """For models of one shape, which are fitted side by side."""

    traits: int
    terms: int
    """Without the residual."""
    genetic: int
    has_few_levels: bool = False
    """Whether a factor has no more levels than there are traits, which rules out any peak."""

    def fit(
        self, models: Sequence[_core.CovarianceModel], starts: Floats, structure: Structure
    ) -> list[Fitted]:
        """An indefinite G lets the likelihood grow without limit where V turns singular, and the
        data need not give it a peak short of there. Such a fit is made semidefinite."""
        if self.has_few_levels and structure in FREE:
            return self.from_start(models, starts, "semidefinite")
        if structure not in FREE:
            starts = _parameters(self.from_start(models, starts, "unstructured", ROUGH))
            return self.from_start(models, starts, structure)
        fits = self.from_start(models, starts, structure)
        if failed := [place for place, fitted in enumerate(fits) if not fitted.converged]:
            hard = [models[place] for place in failed]
            inside = self.from_start(hard, starts[failed], "semidefinite")
            # The first search may only have stepped over the peak.
            again = self.from_start(hard, _parameters(inside), structure)
            for place, safe, free in zip(failed, inside, again, strict=True):
                fits[place] = free if free.converged else safe
        return fits

    def from_start(
        self,
        models: Sequence[_core.CovarianceModel],
        starts: Floats,
        structure: Structure,
        tolerance: float = PRECISE,
        iterations: int = MOST_ITERATIONS,
    ) -> list[Fitted]:
        ranks = [] if structure in FREE else [self.traits] * (self.terms + 1)
        if not isinstance(structure, str):
            ranks[self.genetic] = structure
        settings = structure == "bounded", ranks, tolerance, iterations
        fits = _core.fit_covariances([*models], starts, *settings)
        # A triangular factor stalls once a leading pivot vanishes. A new start takes new axes.
        stalled = [place for place, fit in enumerate(fits) if fit.status == _core.FitStatus.stalled]
        if ranks and stalled:
            ends = np.array([fits[place].parameters for place in stalled])
            again = _core.fit_covariances([models[place] for place in stalled], ends, *settings)
            for place, fit in zip(stalled, again, strict=True):
                fits[place] = fit
        return [Fitted(fit, structure) for fit in fits]


def _parameters(fits: Sequence[Fitted]) -> Floats:
    return np.array([fitted.fit.parameters for fitted in fits])
