"""The figures of a heritability analysis. Each function returns a matplotlib Figure."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from heritas.ancestry import Pca
from heritas.report.drawing import COLOURS, GREY, new_figure, plain
from heritas.variance import Estimate, Heritability
from heritas.variance.inference import Z_95
from heritas.workflows import Analysis

MOST_ESTIMATES, MOST_BIN_PANELS = 60, 8


def figures(result: Analysis) -> dict[str, Figure]:
    """Every figure of the report that applies, by name."""
    made = {"estimates": plot_estimates(result)}
    if _binned(result):
        made["bins"] = plot_bins(result)
    made |= {"relatedness": plot_relatedness(result), "maf": plot_maf(result)}
    if result.pcs is not None and len(result.pcs.eigenvalues) > 1:
        made["pcs"] = plot_pcs(result.pcs)
    return made


def plot_estimates(result: Heritability) -> Figure:
    """Each estimate with its interval."""
    fitted = [estimate for estimate in result if np.isfinite(estimate.h2)]
    shown = fitted[:MOST_ESTIMATES]
    methods = list(dict.fromkeys(estimate.method for estimate in shown))
    figure, (axis,) = new_figure(8.5, 0.9 + 0.27 * len(shown))
    for row, estimate in enumerate(shown):
        colour = COLOURS[methods.index(estimate.method) % len(COLOURS)]
        axis.plot(estimate.interval, [row, row], color=colour, linewidth=2)
        axis.plot(estimate.h2, row, "o", color=colour)
    for limit in 0, 1:
        axis.axvline(limit, color=GREY, linewidth=0.8, linestyle=":")
    axis.set_yticks(range(len(shown)), [f"{plain(e.trait)}  ({e.method})" for e in shown])
    cut = f" (the first {len(shown)} of {len(fitted):,} estimates)" * (len(shown) < len(fitted))
    axis.set(ylim=(len(shown) - 0.3, -0.7), xlabel=f"SNP heritability{cut}")
    return figure


def plot_bins(result: Heritability) -> Figure:
    """h2 by bin, beside the share that each would have if all variants were alike."""
    estimates = _binned(result)[:MOST_BIN_PANELS]
    bins = [[c for c in estimate.components if c.role == "additive"] for estimate in estimates]
    heights = [0.7 + 0.2 * len(own) for own in bins]
    figure, axes = new_figure(8.5, sum(heights) + 0.3, len(bins), height_ratios=heights)
    for axis, estimate, own in zip(axes, estimates, bins, strict=True):
        rows, groups = np.arange(len(own)), [c.name.partition(", ")[0] for c in own]
        colours = [COLOURS[list(dict.fromkeys(groups)).index(g) % len(COLOURS)] for g in groups]
        errors = {"xerr": [Z_95 * c.se for c in own], "error_kw": {"linewidth": 1}}
        axis.barh(rows, [c.h2 for c in own], color=colours, alpha=0.8, **errors)
        sizes = np.array([c.variants or np.nan for c in own])
        axis.plot(estimate.h2 * sizes / sizes.sum(), rows, "D", color="white", ms=5, mec="black")
        axis.axvline(0, color="black", linewidth=0.8)
        axis.set_yticks(rows, [plain(c.name) for c in own])
        axis.set_ylim(len(own) - 0.4, -0.6)
        axis.set_title(f"{plain(estimate.trait)}  ({estimate.method})", loc="left", fontsize=10)
    axes[-1].set_xlabel("Share of phenotypic variance")
    return figure


def plot_relatedness(result: Analysis) -> Figure:
    """The histogram of the GRM's entries off the diagonal, with the cutoff."""
    figure, (axis,) = new_figure(4.4, 2.8)
    axis.stairs(*result.relatedness, fill=True, color=COLOURS[0])
    if (cutoff := result.settings["grm_cutoff"]) is not None:
        axis.axvline(cutoff, color=COLOURS[1], linestyle="--", label=f"cutoff {cutoff:g}")
        axis.legend(frameon=False, fontsize=9, loc="upper right")
    axis.set(yscale="log", xlabel="Relatedness", ylabel="Pairs")
    axis.set_ylim(bottom=0.5)
    axis.locator_params("x", nbins=6)
    _plain_log_ticks(axis.yaxis, (1,))
    return figure


def plot_maf(result: Analysis) -> Figure:
    """The histogram of minor allele frequencies."""
    figure, (axis,) = new_figure(4.4, 2.8)
    axis.stairs(*result.maf_spectrum, fill=True, color=COLOURS[2])
    axis.set(xscale="log", xlabel="Minor allele frequency", ylabel="Variants")
    _plain_log_ticks(axis.xaxis, (1, 3))
    return figure


def plot_pcs(pcs: Pca) -> Figure:
    """The samples on the first two PCs, and the eigenvalues."""
    figure, (samples, scree) = new_figure(8.5, 3.2, columns=2)
    scores = pcs.eigenvectors[:, :2].T
    samples.plot(*scores, ".", color=COLOURS[0], alpha=0.45, ms=4, mew=0, rasterized=True)
    samples.set(xlabel="PC1", ylabel="PC2")
    samples.locator_params(axis="x", nbins=5)
    numbers = np.arange(1, len(pcs.eigenvalues) + 1)
    scree.plot(numbers, pcs.eigenvalues, "o-", color=COLOURS[0])
    scree.set(xlabel="PC", ylabel="Eigenvalue", xticks=numbers[:: 1 + len(numbers) // 12])
    scree.set_ylim(0, 1.1 * pcs.eigenvalues[0])
    return figure


def _binned(result: Heritability) -> list[Estimate]:
    return [e for e in result if sum(c.role == "additive" for c in e.components) > 1]


def _plain_log_ticks(axis: Axis, multiples: tuple[int, ...]) -> None:
    """Plain numbers, which read better and spare matplotlib its slow typesetting of powers."""
    axis.set_major_locator(LogLocator(subs=multiples))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
