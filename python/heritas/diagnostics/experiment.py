"""What the analyses of Kumar et al. (2016, PNAS 113:E61) share: a trait, and others like it.

Each analysis is run on the trait and on traits simulated from its fitted model on the same
genotypes. The range of those is what to expect when the model is true, LD and structure included.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.diagnostics.contrasts import MOST_H2, Contrasts, orthonormal
from heritas.diagnostics.profile import Fits, fit_profiles
from heritas.genotypes import Genotypes
from heritas.relatedness import Grm, VariantModel, component_grms
from heritas.relatedness.operator import GrmOperator

SIMULATED = 39
"""A true model's trait lies outside the range of so many one time in twenty."""


@dataclass(frozen=True)
class Compared:
    """A figure from the data, and its range when the model is true."""

    observed: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        """From the observed value, followed by the simulated ones."""
        return cls(float(values[0]), float(values[1:].min()), float(values[1:].max()))


class Rotated(NamedTuple):
    eigenvalues: Floats
    """With a mean of 1."""
    vectors: Floats


@dataclass(frozen=True, eq=False)
class Experiment:
    genotypes: Genotypes
    """Of the samples that have the trait. Every variant varies."""
    grm: Grm
    basis: Floats
    """Orthonormal fixed effects."""
    y: Floats
    seed: int

    @classmethod
    def of(cls, genotypes: Genotypes, fixed_effects: Floats, y: Floats, seed: int = 0) -> Self:
        (grm,) = component_grms(genotypes, VariantModel.single(genotypes.shape[1]))
        return cls(genotypes, grm, orthonormal(fixed_effects), y, seed)

    def rotate(self, block: Floats) -> Rotated:
        """The block in the basis of the GRM's eigenvectors."""
        is_large = len(self.y) > 1000
        values, rotated = _core.rotate_to_spectrum(self.grm.values, self.basis, block, is_large)
        return Rotated(values / values.mean(), rotated)

    def generator(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def contrasts(self) -> Contrasts:
        return Contrasts(GrmOperator.stored(self.grm), self.basis)

    @cached_property
    def traits(self) -> Floats:
        """Samples x (the trait, then the simulated ones), on the contrasts and of variance 1."""
        y = self.contrasts.project(self.y[:, None] - self.y.mean())
        y /= y.std()
        values, rotated = self.rotate(y)
        h2 = float(fit_profiles(values, rotated**2).h2[0].clip(0, MOST_H2))
        noise = self.generator(0).standard_normal((len(y), SIMULATED))
        (run,) = self.contrasts.expand([noise], h2, 0.01)
        traits = np.column_stack([y, run.times_power(h2, 0.5)])
        return np.asarray(traits / traits.std(axis=0))

    @cached_property
    def rotated(self) -> Rotated:
        return self.rotate(self.traits)

    @cached_property
    def fits(self) -> Fits:
        """With every variant."""
        return fit_profiles(self.rotated.eigenvalues, self.rotated.vectors**2)
