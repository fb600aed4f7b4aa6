"""The figures of a comparison of methods. Each function returns a matplotlib Figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from heritas.report.drawing import COLOURS, GREY, new_figure, plain
from heritas.variance.inference import Z_95
from heritas.workflows.comparison import Comparison


def figures(result: Comparison) -> dict[str, Figure]:
    """Every figure of the report that applies, by name."""
    table, made = result.to_frame(), {}
    if table["fits"].any():
        made["estimates"] = plot_estimates(table)
    if (table["fits"] > 1).any():
        made["errors"] = plot_errors(table)
    if len(result.partition):
        made["partition"] = plot_partition(result.partition)
    return made


def plot_estimates(table: pd.DataFrame) -> Figure:
    """From `Comparison.to_frame`."""
    figure, (axis,) = new_figure(8.5, 3.6)
    draw_estimates(axis, table)
    return with_legend(figure, axis)


def draw_estimates(axis: Any, table: pd.DataFrame) -> None:
    """Each mean, with its 95% interval as a thick line and the estimates' SD as a thin one."""
    for own, places, style in _by_architecture(axis, table):
        colour = style["color"]
        axis.errorbar(places, own["mean"], own["sd"], fmt="none", color=colour, lw=0.8, alpha=0.6)
        axis.errorbar(places, own["mean"], Z_95 * own["bias_se"], elinewidth=2.4, **style)
    for truth in table["true_h2"].unique():
        axis.axhline(truth, color="black", linewidth=0.8, linestyle="--", zorder=0)
    # One unstable method must not flatten the rest.
    low, high = axis.get_ylim()
    axis.set_ylim(
        max(low, min(-0.5, table["mean"].min() - 0.1)),
        min(high, max(1.5, table["mean"].max() + 0.1)),
    )
    axis.set_ylabel("Estimated h²")


def plot_errors(table: pd.DataFrame) -> Figure:
    """The reported SE over the true one, and the coverage of 95% intervals."""
    figure, (ratio, coverage) = new_figure(8.5, 4.6, 2, sharex=True)
    for own, places, style in _by_architecture(ratio, table):
        ratio.errorbar(places, own["reported_se"] / own["sd"], **style)
    for own, places, style in _by_architecture(coverage, table):
        coverage.errorbar(places, 100 * own["coverage"], **style)
    for axis, level in (ratio, 1), (coverage, 95):
        axis.axhline(level, color="black", linewidth=0.8, linestyle="--", zorder=0)
    ratio.set(ylabel="Reported SE / true SE", ylim=(0, 1.1 * ratio.get_ylim()[1]))
    coverage.set(ylabel="Coverage (%)", ylim=(-4, 104))
    return with_legend(figure, ratio)


def plot_partition(table: pd.DataFrame, series: str = "method") -> Figure:
    """From `Comparison.partition`: the mean h2 of each MAF bin, over the truth as a bar."""
    panels, names = table.groupby("architecture", sort=False), table[series].unique()
    columns = min(len(panels), 5)
    rows = -(-len(panels) // columns)
    width = min(8.5, 2 + 2.6 * columns)
    figure, axes = new_figure(width, 0.6 + 2.6 * rows, rows, columns, sharey=True)
    bins = pd.Index(table["bin"].unique())
    for axis, (architecture, panel) in zip(axes, panels, strict=False):
        truth = panel.groupby("bin")["true_h2"].mean()[bins]
        axis.bar(range(len(bins)), truth, 0.85, color=GREY, alpha=0.3, label="truth")
        for place, name in enumerate(names):
            own, offset = panel[panel[series] == name], 0.8 * ((place + 0.5) / len(names) - 0.5)
            places = bins.get_indexer(pd.Index(own["bin"])) + offset
            axis.errorbar(places, own["mean"], own["sd"], elinewidth=0.8, **_style(place, name))
        axis.axhline(0, color="black", linewidth=0.6)
        axis.set_xticks(range(len(bins)), bins.str.removeprefix("MAF "), rotation=45, ha="right")
        axis.set_title(plain(str(architecture)), fontsize=10)
    for axis in axes[len(panels) :]:
        axis.set_visible(False)
    axes[0].set_ylabel("h² in the MAF bin")
    return with_legend(figure, axes[0])


def _by_architecture(axis: Any, table: pd.DataFrame) -> list[tuple[pd.DataFrame, Any, Any]]:
    """Lays the methods along the axis. Gives each architecture's rows, places and style."""
    methods = pd.Index(table["method"].unique())
    groups, series = table.groupby("architecture", sort=False), []
    for place, (name, own) in enumerate(groups):
        offset = min(0.75, 0.15 * len(groups)) * ((place + 0.5) / len(groups) - 0.5)
        places = methods.get_indexer(pd.Index(own["method"])) + offset
        series.append((own, places, _style(place, str(name))))
    for edge in np.arange(1, len(methods)) - 0.5:
        axis.axvline(edge, color=GREY, linewidth=0.4, alpha=0.5)
    axis.set_xticks(range(len(methods)), methods.str.replace(" ", "\n"))
    axis.set_xlim(-0.5, len(methods) - 0.5)
    return series


def _style(place: int, name: str) -> dict[str, Any]:
    marker, colour = divmod(place, len(COLOURS))
    return {"fmt": "osD^"[marker % 4], "ms": 4.5, "color": COLOURS[colour], "label": plain(name)}


def with_legend(figure: Figure, axis: Any) -> Figure:
    handles = axis.get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    return figure
