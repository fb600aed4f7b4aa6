"""The figures of a diagnosis. Each function returns a matplotlib Figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from heritas.diagnostics import Check, Diagnosis, Spectrum
from heritas.diagnostics.experiment import Compared
from heritas.diagnostics.findings import best_heterogeneity
from heritas.diagnostics.instability import Instability
from heritas.diagnostics.resampling import Resampling, SaturationPoint
from heritas.diagnostics.sensitivity import DenoisedPoint, NoiseSensitivity
from heritas.diagnostics.spectrum import NEAR_ZERO
from heritas.report.drawing import COLOURS, GREY, new_figure, plain
from heritas.variance.inference import Z_95

BLUE, RED, GREEN = COLOURS[:3]
EXPECTED = "if the model is true"


def figures(result: Diagnosis) -> dict[str, Figure]:
    """Every figure of the report that applies, by name."""
    made, leading = {"spectrum": plot_spectrum(result.spectrum)}, result.leading
    if (blocks := best_heterogeneity(leading.tests, leading.tests_with_pcs)).applies:
        made["blocks"] = plot_blocks(blocks)
    if paper := result.paper:
        made |= {
            "resampling": plot_resampling(paper.resampling),
            "saturation": plot_saturation(paper.saturation),
            "denoised": plot_denoised(paper.denoised),
            "instability": plot_instability(paper.instability),
        }
        if paper.noise:
            made["noise"] = plot_noise(paper.noise)
    return made


def plot_spectrum(spectrum: Spectrum) -> Figure:
    """The bulk against Marchenko-Pastur, and the leading eigenvalues against permutations."""
    figure, (bulk, scree) = new_figure(8.5, 3.2, columns=2, width_ratios=[3, 2])
    nodes, shares = spectrum.nodes, spectrum.mass / spectrum.mass.sum()
    below = np.cumsum(shares) - shares / 2
    high = max(1.05 * spectrum.law.edges[1], float(np.interp(0.97, below, nodes)))
    low = max(min(nodes[0], spectrum.law.edges[0]) - 0.05 * high, NEAR_ZERO)
    edges = np.linspace(low, high, 41 if spectrum.method == "exact" else 21)
    heights = np.diff(np.interp(edges, nodes, below, 0, 1)) / np.diff(edges)
    bulk.stairs(heights, edges, fill=True, color=BLUE, alpha=0.6)
    grid = np.linspace(low, high, 400)
    for law, colour, label in (
        (spectrum.law, "black", f"{spectrum.variants:,} unlinked variants"),
        (spectrum.effective_law, RED, f"{spectrum.effective_markers:,.0f} effective markers"),
    ):
        bulk.plot(grid, law.pdf(grid), color=colour, linewidth=1.2, label=label)
    bulk.set(xlabel="Eigenvalue", ylabel="Density", ylim=(0, 1.5 * max(heights.max(), 1e-6)))
    _legend(bulk)
    numbers = np.arange(1, len(spectrum.leading) + 1)
    scree.plot(numbers, spectrum.leading, "o-", color=BLUE)
    scree.axhline(spectrum.law.edges[1], color="black", linewidth=1, label="unlinked edge")
    if (test := spectrum.permutation.test).applies:
        limit = test.details["critical"]
        scree.axhline(limit, color=RED, linestyle="--", label="95% of permutations")
    scree.set(xlabel="Axis", ylabel="Eigenvalue", xticks=numbers)
    scree.set_ylim(0, 1.4 * max(spectrum.leading[0], spectrum.law.edges[1]))
    _legend(scree)
    return figure


def plot_blocks(heterogeneity: Check) -> Figure:
    """Each block's score for holding more heritability than its share of the variants."""
    scores, limit = heterogeneity.details["z_by_block"], heterogeneity.details["critical"]
    figure, (axis,) = new_figure(8.5, 2.4)
    axis.bar(range(len(scores)), list(scores.values()), color=BLUE, width=0.6)
    axis.axhspan(-limit, limit, color=GREY, alpha=0.2, linewidth=0, zorder=0)
    axis.set_xticks(range(len(scores)), [plain(name, 11) for name in scores])
    axis.set(xlabel="Block of the genome", ylabel="z")
    return figure


def plot_resampling(resampling: Resampling) -> Figure:
    """The subsets' estimates, with the paper's interval and the corrected one."""
    figure, (axis,) = new_figure(8.5, 3)
    counts, *_ = axis.hist(resampling.estimates, 30, color=BLUE, alpha=0.6)
    for se, colour, label in (
        (resampling.se, RED, "95% interval from all the variants"),
        (resampling.corrected_se, GREEN, "95% range of an unlinked subset"),
    ):
        limits = resampling.h2 + Z_95 * se * np.array([-1, 1])
        axis.vlines(limits, 0, 1.05 * counts.max(), colour, "--", label=label)
    axis.set(xlabel="h² implied by the variance per variant", ylabel="Subsets")
    axis.set_ylim(0, 1.4 * counts.max())
    _legend(axis)
    return figure


def plot_saturation(points: Sequence[SaturationPoint]) -> Figure:
    figure = _against_range([point.variants for point in points], [point.h2 for point in points])
    figure.axes[0].set_xlabel("Variants")
    figure.axes[0].locator_params("x", nbins=5)
    return figure


def plot_denoised(points: Sequence[DenoisedPoint]) -> Figure:
    figure = _against_range([point.kept for point in points], [point.h2 for point in points])
    figure.axes[0].set_xlabel("Eigenvalues kept")
    return figure


def plot_noise(noise: NoiseSensitivity) -> Figure:
    figure, (axis,) = new_figure(8.5, 2.8)
    counts, *_ = axis.hist(noise.estimates, 30, color=BLUE, alpha=0.6)
    limits = noise.h2 - Z_95 * noise.se, noise.h2 + Z_95 * noise.se
    axis.vlines(limits, 0, counts.max(), RED, "--", label="95% interval without added noise")
    axis.set(xlabel="h² with noise added", ylabel="Draws", ylim=(0, 1.3 * counts.max()))
    _legend(axis)
    return figure


def plot_instability(instability: Instability) -> Figure:
    """Each rank's range over the subsets, beside its range with structure shuffled away."""
    figure, axes = new_figure(8.5, 2.8, columns=2)
    places = np.arange(len(instability.ranks))
    for axis, name in zip(axes, ("singular_value", "overlap"), strict=True):
        for prefix, offset, colour, label in (
            ("", -0.1, BLUE, "observed"),
            ("expected_", 0.1, GREY, "without structure"),
        ):
            spreads = [getattr(rank, prefix + name) for rank in instability.ranks]
            low, median, high = np.array([(s.low, s.median, s.high) for s in spreads]).T
            errors = median - low, high - median
            axis.errorbar(places + offset, median, errors, fmt="o", color=colour, ms=4, label=label)
        axis.set_xticks(places, [str(rank.rank) for rank in instability.ranks])
        axis.set_xlabel("Rank")
    axes[0].set(ylabel="Singular value", ylim=(0, None))
    axes[1].set(ylabel="Eigenvector overlap", ylim=(-0.03, 1.03))
    _legend(axes[0])
    return figure


def _against_range(places: Sequence[int], values: Sequence[Compared]) -> Figure:
    figure, (axis,) = new_figure(4.4, 2.8)
    low, high = [value.low for value in values], [value.high for value in values]
    axis.fill_between(places, low, high, color=GREY, alpha=0.25, linewidth=0, label=EXPECTED)
    axis.plot(places, [value.observed for value in values], "o-", color=BLUE, label="observed")
    axis.set_ylabel("h²")
    axis.legend(frameon=False, fontsize=9, loc="lower right")
    return figure


def _legend(axis: Any) -> None:
    axis.legend(frameon=False, fontsize=9, loc="upper right")
