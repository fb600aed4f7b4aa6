"""The figures of LD score regression. Each function returns a matplotlib Figure."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from heritas.report.drawing import COLOURS, GREY, new_figure, plain
from heritas.sumstats import LdscResult

MOST_PRINTED = 12


def ldscore_plot(result: LdscResult, trait: str | None = None) -> Figure:
    """Mean chi-square in bins of LD score, and the fit. By default, of the first trait."""
    estimate = result[trait or 0]
    bins = result.binned(estimate.trait)
    figure, (axis,) = new_figure(5.5, 4)
    axis.axhline(1, color=GREY, linewidth=0.8, linestyle=":")
    axis.plot(bins["ld_score"], bins["fitted"], color=COLOURS[1], label="Fitted")
    axis.plot(bins["ld_score"], bins["chi_square"], "o", markersize=4, label="Observed")
    axis.set(xlabel="LD score", ylabel=r"Mean $\chi^2$", xlim=(0, None))
    axis.set_title(f"{plain(estimate.trait, 25)}: $h^2$ = {estimate.h2:.3f} ({estimate.se:.3f})")
    axis.legend(frameon=False)
    return figure


def correlation_plot(result: LdscResult) -> Figure:
    """A heat map of genetic correlations. Grey cells have none."""
    matrix = result.correlation_matrix()
    values, names = matrix.to_numpy(), [plain(name, 25) for name in matrix.index]
    side = min(3.5 + 0.3 * len(names), 30)
    figure, (axis,) = new_figure(side + 1, side)
    colours = colormaps["RdBu_r"].with_extremes(bad=GREY)
    # With a fixed aspect, the layout cuts the names short.
    image = axis.imshow(values, colours, vmin=-1, vmax=1, aspect="auto")
    figure.colorbar(image, label="$r_g$", shrink=0.7)
    axis.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axis.set_yticks(range(len(names)), names)
    axis.spines[:].set_visible(False)
    for (row, column), rg in np.ndenumerate(values) if len(names) <= MOST_PRINTED else ():
        text, colour = f"{rg:.2f}" if np.isfinite(rg) else "NA", "w" if abs(rg) > 0.6 else "k"
        axis.text(column, row, text, color=colour, ha="center", va="center", fontsize=8)
    return figure
