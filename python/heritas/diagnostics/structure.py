"""How many of a GRM's leading axes are population or family structure, and not LD or noise."""

from dataclasses import dataclass

import numpy as np

from heritas import _core
from heritas.arrays import Floats
from heritas.diagnostics.blocks import GenomeBlocks
from heritas.diagnostics.checks import LEVEL, Check
from heritas.diagnostics.contrasts import Axes, Contrasts
from heritas.runtime import progress

STEPS, MOST_ROUNDS = 16, 3
PERMUTATIONS = 199, 99, 39, 19
GENOTYPES_READ = 1e10
"""In each step of all the permutations together. The most of them that stay within it are used."""


@dataclass(frozen=True)
class StructureAxes:
    count: int | None
    """None if the test does not apply."""
    is_lower_bound: bool
    test: Check
    """Of the first axis."""


def permutation_axes(
    blocks: GenomeBlocks, whole: Contrasts, axes: Axes, seed: int
) -> StructureAxes:
    """Shuffling the samples anew in each block keeps LD, and breaks what chromosomes share.

    The statistic is the largest Ritz value after a fixed number of steps, for the data as for the
    permutations, so the test is exact though those have not converged. Axes that pass are projected
    out of every block before the next is tested, since they would hide it.
    """
    if not blocks.are_unlinked or len(blocks.grms) < 2:
        reason = "Permutation needs several chromosomes."
        return StructureAxes(None, False, Check.not_applicable(reason))
    rng, genotypes = np.random.default_rng(seed), blocks.size * len(blocks.labels)
    count = next((n for n in PERMUTATIONS if n * genotypes <= GENOTYPES_READ), PERMUTATIONS[-1])
    found = 0
    checks: list[Check] = []
    while found < len(axes.values) and len(checks) < MOST_ROUNDS:
        basis = np.column_stack([whole.basis, axes.vectors[:, :found]])
        tops = _largest_ritz_values(blocks, basis, count, rng) / whole.scale
        details = {"permutations": count, "critical": float(np.quantile(tops[1:], 1 - LEVEL))}
        checks.append(Check(float(tops[0]), float((tops >= tops[0]).mean()), details=details))
        if checks[-1].p > LEVEL:
            return StructureAxes(found, False, checks[0])
        far_out = 2 * tops[1:].max() - tops[1:].min()
        found = max(found + 1, int((axes.values > far_out).sum()))
    return StructureAxes(found, True, checks[0])


def _largest_ritz_values(
    blocks: GenomeBlocks, basis: Floats, permutations: int, rng: np.random.Generator
) -> Floats:
    """Of the GRM, and then of each permutation. A pass over the genotypes serves them all."""
    samples, width = blocks.size, permutations + 1
    places = []
    for _ in blocks.grms:
        orders = rng.permuted(np.tile(np.arange(samples)[:, None], width), axis=0)
        orders[:, 0] = np.arange(samples)
        places.append(orders * width + np.arange(width))
    runs = [_core.Lanczos(rng.standard_normal((samples, 1))) for _ in range(width)]
    with progress("Permutations", STEPS) as advance:
        for _ in range(STEPS):
            frontiers = np.column_stack([run.frontier.sum(axis=1) for run in runs]).ravel()
            total = np.zeros(samples * width)
            for share, grm, place in zip(blocks.shares, blocks.grms, places, strict=True):
                shuffled = frontiers[place]
                image = grm @ (shuffled - basis @ (basis.T @ shuffled))
                total[place] += share * (image - basis @ (basis.T @ image))
            for run, image in zip(runs, total.reshape(samples, width).T, strict=True):
                if run.frontier.size:
                    run.extend(image[:, None])
            advance(1)
    return np.array([np.linalg.eigvalsh(run.projection)[-1] for run in runs])


def patterson_markers(count: float, total: float, squares: float) -> float:
    """The effective number of markers, from the number, sum and sum of squares of eigenvalues."""
    excess = count * squares - total**2
    return (count + 2) * total**2 / excess if excess > 0 else np.inf


def tracy_widom_axes(leading: Floats, contrasts: int, squares: float) -> StructureAxes:
    """Patterson et al. (2006, PLoS Genet 2:e190), on eigenvalues whose mean is 1.

    LD alone makes it reject, so it is for comparison with other programs.
    """
    from heritas.randommatrix import TracyWidom

    total, checks = float(contrasts), []
    for found, value in enumerate(leading):
        count = contrasts - found
        markers = float(np.clip(patterson_markers(count, total, squares), 2, 1e12))
        root = np.sqrt(markers - 1) + np.sqrt(count)
        spread = root / markers * (1 / np.sqrt(markers - 1) + 1 / np.sqrt(count)) ** (1 / 3)
        statistic = float((count * value / total - root**2 / markers) / spread)
        note = "LD alone makes this test reject."
        checks.append(Check(statistic, float(TracyWidom().sf(statistic)), note=note))
        total, squares = total - value, squares - value**2
        if checks[-1].p > LEVEL or total <= 1e-6 * contrasts:
            return StructureAxes(found + (checks[-1].p <= LEVEL), False, checks[0])
    return StructureAxes(len(leading), True, checks[0])
