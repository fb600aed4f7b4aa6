"""The figures of a G matrix. Each function returns a matplotlib Figure."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from heritas.multivariate import GMatrix, Posterior, RankTest
from heritas.multivariate.matrices import eigenvalues, unpack
from heritas.report.drawing import COLOURS, GREY, new_figure, plain

MOST_ANNOTATED, MOST_TRACED = 10, 500


def figures(result: GMatrix) -> dict[str, Figure]:
    """Every figure of the report that applies, by name."""
    made = {}
    if not np.isnan(result.eigenvalues).any():
        made["eigenvalues"] = plot_eigenvalues(result)
    if len(result.traits) > 1:
        made["correlations"] = plot_correlations(result)
    if result.rank_test and result.rank_test.null_eigenvalues is not None:
        made["gmax"] = plot_gmax(result.rank_test, result.eigenvalues[0])
    if result.posterior:
        made["chains"] = plot_chains(result, result.posterior)
    return made


def plot_eigenvalues(result: GMatrix) -> Figure:
    """The eigenvalues with their intervals, and each tested dimension against its null."""
    test, numbers = result.rank_test, np.arange(1, len(result.traits) + 1)
    figure, axes = new_figure(8.5 if test else 4.4, 3.1, columns=2 if test else 1)
    colours = np.where(numbers <= (test.rank if test else len(numbers)), COLOURS[0], COLOURS[1])
    axes[0].axhline(0, color=GREY, linewidth=0.8, linestyle=":")
    axes[0].vlines(numbers, *result.eigenvalue_intervals, colors=colours)
    axes[0].scatter(numbers, result.eigenvalues, color=colours)
    axes[0].set_ylabel(f"Eigenvalue of {plain(result.genetic, 20)}")
    if test:
        tested = test.to_frame()
        places = tested["dimension"].to_numpy()
        spread = tested["critical"] - tested["null_median"]
        axes[1].bar(places, spread, 0.6, tested["null_median"], color=GREY, alpha=0.5)
        axes[1].scatter(places, tested["statistic"], color=colours[places - 1], zorder=3)
        axes[1].use_sticky_edges = False
        axes[1].set_ylabel(test.statistic[0].upper() + test.statistic[1:])
    for axis in axes:
        axis.set(xlabel="Dimension", xlim=(0.4, len(numbers) + 0.6))
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def plot_correlations(result: GMatrix) -> Figure:
    """Genetic correlations below the diagonal, and phenotypic ones above it."""
    count = len(result.traits)
    genetic, phenotypic = result.genetic_correlations, result.correlations("phenotypic")
    shown = np.where(np.tri(count, dtype=bool), genetic.estimate, phenotypic.estimate)
    np.fill_diagonal(shown, np.nan)
    edge = min(2.4 + 0.45 * count, 8.5)
    figure, (axis,) = new_figure(edge + 0.8, edge)
    figure.colorbar(axis.imshow(shown, cmap="RdBu_r", vmin=-1, vmax=1), shrink=0.7)
    labels, size = [plain(trait, 16) for trait in result.traits], min(9, 350 / count)
    axis.set_xticks(range(count), labels, rotation=45, ha="right", fontsize=size)
    axis.set_yticks(range(count), labels, fontsize=size)
    for row, column in np.argwhere(~np.eye(count, dtype=bool)) if count <= MOST_ANNOTATED else ():
        value = shown[row, column]
        text, colour = f"{value:.2f}".replace("nan", "NA"), "white" if abs(value) > 0.6 else "black"
        axis.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)
    return figure


def plot_gmax(test: RankTest, observed: float) -> Figure:
    """The null samples' leading eigenvalues, and their variance along the observed gmax."""
    assert test.null_eigenvalues is not None
    figure, (axis,) = new_figure(6, 3)
    axis.hist(test.gmax_projections, 50, color=GREY, alpha=0.6, label="Along the observed gmax")
    axis.hist(test.null_eigenvalues[:, 0], 50, color=COLOURS[0], alpha=0.7, label="Own largest")
    axis.set(xlabel=f"Genetic variance (observed: {observed:.3g})", ylabel="Null samples")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def plot_chains(result: GMatrix, posterior: Posterior) -> Figure:
    """The leading eigenvalue along each chain."""
    step = 1 + posterior.draws.shape[1] // MOST_TRACED
    matrices = unpack(posterior.draws[:, ::step], len(result.traits))
    figure, (axis,) = new_figure(8.5, 2.6)
    for trace in eigenvalues(matrices[:, :, result.terms.index(result.genetic)])[..., 0]:
        axis.plot(step * np.arange(len(trace)), trace, linewidth=0.6, alpha=0.7)
    axis.set(xlabel="Draw", ylabel="Leading eigenvalue")
    return figure
