"""The eigenvalues of a GRM, against those of unlinked variants in unrelated samples."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.diagnostics.blocks import GenomeBlocks
from heritas.diagnostics.contrasts import AXES, Axes, Contrasts, orthonormal, spectral_mass
from heritas.diagnostics.structure import (
    StructureAxes,
    patterson_markers,
    permutation_axes,
    tracy_widom_axes,
)
from heritas.randommatrix import MarchenkoPastur
from heritas.relatedness import Grm
from heritas.relatedness.operator import GrmOperator

MOST_DECOMPOSED = 5000
PROBES, QUADRATURE_H2, QUADRATURE_TOLERANCE = 16, 0.8, 1e-5
LEADING_PASSES = 40
NEAR_ZERO = 1e-5
"""As a share of the mean eigenvalue, this is within the rounding of a float32 GRM."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Of the centred GRM, scaled to a mean eigenvalue of 1."""

    method: Literal["exact", "quadrature"]
    nodes: Floats = field(repr=False)
    """In ascending order. With the exact method, the eigenvalues."""
    mass: Floats = field(repr=False)
    """How many eigenvalues each node stands for."""
    leading: Floats
    variants: int
    effective_markers: float
    permutation: StructureAxes
    tracy_widom: StructureAxes

    @property
    def law(self) -> MarchenkoPastur:
        """For as many unlinked variants as there are."""
        return MarchenkoPastur(self.mass.sum() / self.variants)

    @property
    def effective_law(self) -> MarchenkoPastur:
        return MarchenkoPastur(self.mass.sum() / min(self.effective_markers, 1e12))

    @property
    def near_zero(self) -> int:
        return round(float(self.mass[self.nodes < NEAR_ZERO].sum()))

    @property
    def condition_number(self) -> float:
        """Infinite for a singular GRM. From quadrature, a lower bound."""
        return float(self.leading[0] / self.nodes[0]) if self.nodes[0] >= NEAR_ZERO else np.inf

    @property
    def expected_condition_number(self) -> float:
        low, high = self.law.edges
        return high / low if self.law.ratio < 1 else np.inf

    @property
    def spacing(self) -> dict[str, float] | None:
        """The gaps between neighbours that are not 0, and the median gap that the law gives."""
        gaps = np.diff(self.nodes[self.nodes >= NEAR_ZERO])
        if self.method != "exact" or len(gaps) == 0:
            return None
        grid = np.linspace(*self.law.edges, 4001)[1:]
        shares = self.law.cdf(grid)
        expected = np.diff(np.interp(np.linspace(shares[0], 1, len(gaps) + 1), shares, grid))
        return {
            "least": float(gaps.min()),
            "median": float(np.median(gaps)),
            "expected_median": float(np.median(expected)),
        }

    def distance_from(self, law: MarchenkoPastur) -> float:
        """Kolmogorov and Smirnov's. LD raises it and structure hardly does, so it is no test."""
        shares = (np.cumsum(self.mass) - self.mass / 2) / self.mass.sum()
        is_positive = self.nodes >= NEAR_ZERO
        return float(np.abs(shares - law.cdf(self.nodes))[is_positive].max())

    def to_dict(self) -> dict[str, Any]:
        names = ["method", "leading", "variants", "effective_markers", "near_zero", "spacing"]
        names += ["condition_number", "expected_condition_number"]
        return {name: getattr(self, name) for name in names} | {
            "permutation": asdict(self.permutation),
            "tracy_widom": asdict(self.tracy_widom),
            "distance": self.distance_from(self.law),
            "effective_distance": self.distance_from(self.effective_law),
        }


def describe_spectrum(grm: Grm | GrmOperator, blocks: GenomeBlocks, seed: int) -> Spectrum:
    samples, rng = len(grm), np.random.default_rng(seed)
    operator = GrmOperator.stored(grm) if isinstance(grm, Grm) else grm
    whole = Contrasts(operator, np.full((samples, 1), samples**-0.5))
    axes = whole.leading_axes(LEADING_PASSES)
    method: Literal["exact", "quadrature"]
    if isinstance(grm, Grm) and samples <= MOST_DECOMPOSED:
        values, _ = _core.rotate_to_spectrum(grm.values, whole.basis, whole.basis, samples > 2500)
        method, nodes, mass = "exact", np.sort(values) / whole.scale, np.ones(whole.count)
        leading = nodes[::-1][: min(AXES, len(axes.values))]
    else:
        method, (nodes, mass), leading = "quadrature", _density(whole, axes, rng), axes.values
    squares = float(mass @ nodes**2)
    return Spectrum(
        method,
        nodes,
        mass,
        leading,
        len(blocks.labels),
        patterson_markers(whole.count, float(mass @ nodes), squares),
        permutation_axes(blocks, whole, axes, seed),
        tracy_widom_axes(leading, whole.count, squares),
    )


def _density(whole: Contrasts, axes: Axes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The leading axes count once each, since probes would weigh such outliers at random."""
    rest = Contrasts(whole.grm, orthonormal(np.column_stack([whole.basis, axes.vectors])))
    probes = rng.choice([-1.0, 1.0], (len(whole.basis), PROBES))
    (run,) = rest.expand([probes], QUADRATURE_H2, QUADRATURE_TOLERANCE)
    nodes = np.r_[run.nodes * rest.scale / whole.scale, axes.values]
    mass = np.r_[spectral_mass(run.nodes, run.weights, rest.count), np.ones(len(axes.values))]
    order = np.argsort(nodes)
    return nodes[order], mass[order]
