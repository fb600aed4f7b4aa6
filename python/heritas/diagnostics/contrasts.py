"""A GRM as REML sees it, known by its products.

With Q an orthonormal basis of the fixed effects and C = I - QQ', the matrix is A = CKC / scale,
whose mean eigenvalue on the contrasts is 1. A trait of heritability h has V = h A + (1 - h) I.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.relatedness import Grm
from heritas.relatedness.operator import GrmOperator, on_rows
from heritas.study import Design

AXES = 10
# Axes that stand clear of the bulk converge in a few passes. Those within it never matter singly.
AXIS_TOLERANCE, AXIS_PASSES = 1e-3, 24
MOST_DIMENSIONS = 1500
MOST_H2 = 0.98


class Axes(NamedTuple):
    values: Floats
    vectors: Floats


@dataclass(frozen=True, eq=False)
class Contrasts:
    grm: GrmOperator
    basis: Floats

    @classmethod
    def of(cls, grm: Grm | GrmOperator, design: Design) -> Self:
        return cls(on_rows(grm, design.rows), orthonormal(design.x))

    @cached_property
    def core(self) -> _core.ContrastMatrix:
        return _core.ContrastMatrix(self.grm.matrix, self.grm.diagonal.sum(), self.basis)

    @property
    def count(self) -> int:
        return len(self.basis) - len(self.basis.T)

    @property
    def scale(self) -> float:
        return max(self.core.trace / self.count, 1e-12)

    def project(self, block: Floats) -> Floats:
        return block - self.basis @ (self.basis.T @ block)

    def leading_axes(self, passes: int = AXIS_PASSES) -> Axes:
        """Ritz pairs of A, each value the exact variance along its vector."""
        count = min(AXES, max(self.count // 4, 1))
        values, vectors, *_ = _core.leading_eigenpairs(self.core, count, AXIS_TOLERANCE, passes, 0)
        return Axes(values / self.scale, vectors)

    def axes_of(self, other: GrmOperator, passes: int = AXIS_PASSES) -> Floats:
        """The leading vectors of a GRM without LD, on these contrasts.

        Those of A itself may be single regions of LD, where one causal locus would pass for bias.
        """
        vectors = self.project(Contrasts(other, self.basis).leading_axes(passes).vectors)
        # In a GRM of low rank, some of them may be fixed effects.
        return vectors[:, np.linalg.norm(vectors, axis=0) > 0.9]

    def expand(self, blocks: list[Floats], h2: float, tolerance: float) -> list["Expansion"]:
        """A Lanczos run from each block, long enough to solve V for any heritability up to `h2`."""
        runs = self.core.quadratures(blocks, h2 / self.scale, 1 - h2, tolerance, MOST_DIMENSIONS)
        return [Expansion(run, run.nodes / self.scale, run.weights) for run in runs]


@dataclass(frozen=True, eq=False)
class Expansion:
    """Vectors in the eigenbasis of A, as far as any smooth function of A can tell."""

    run: _core.Quadrature
    nodes: Floats
    weights: Floats
    """Nodes x vectors."""

    def times_power(self, h2: float, power: float) -> Floats:
        """V to that power, times the vectors."""
        return self.run.apply(self._variances(h2) ** power)

    def precisions(self, h2: float) -> Floats:
        """u' V^-1 u for each vector u."""
        return np.asarray((1 / self._variances(h2)) @ self.weights**2)

    def _variances(self, h2: float) -> Floats:
        # Missing calls can leave a GRM with eigenvalues a little below 0.
        return np.asarray(h2 * np.maximum(self.nodes, 0) + 1 - h2)


def orthonormal(columns: Floats) -> Floats:
    return np.ascontiguousarray(np.linalg.qr(columns)[0])


def spectral_mass(nodes: Floats, probe_weights: Floats, contrasts: int) -> Floats:
    """How many eigenvalues each node stands for, from the weights of random probes.

    A linear tilt makes their number and their mean exact, which removes most of the probes' noise.
    """
    mass = (probe_weights**2).sum(axis=1)
    mass /= mass.sum()
    mean = mass @ nodes
    spread = max(mass @ (nodes - mean) ** 2, 1e-12)
    return np.asarray(contrasts * mass * np.maximum(1 + (1 - mean) * (nodes - mean) / spread, 0))
