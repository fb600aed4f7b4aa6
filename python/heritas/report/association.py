"""The figures of a scan. Each function returns a matplotlib Figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from heritas.arrays import Floats, Indices
from heritas.association.results import GENOME_WIDE_P, Scan
from heritas.report.drawing import COLOURS, GREY, new_figure, plain

MOST_LABELS = 30
P_LABEL = r"$-\log_{10} p$"


def manhattan_plot(scan: Scan, trait: int | str | None = None) -> Figure:
    """Each variant's p-value along the genome. Unplaced ones stand at their chromosome's start."""
    own = scan.choose(trait)
    is_tested = np.isfinite(own.log10_p)
    codes, labels = pd.factorize(scan.variants["chromosome"][is_tested])
    positions = np.maximum(scan.variants["position"].to_numpy(np.float64)[is_tested], 0)
    spans = pd.Series(positions).groupby(codes).agg(["min", "max"]).to_numpy()
    lengths = spans[:, 1] - spans[:, 0] + 1
    lengths += 0.1 * lengths.mean()
    starts = np.cumsum(lengths) - lengths
    x, y = starts[codes] + positions - spans[codes, 0], -own.log10_p[is_tested]

    figure, (axis,) = new_figure(10, 3.4)
    shown = _visible(x, y)
    for parity, colour in enumerate((COLOURS[0], COLOURS[5])):
        rows = shown[codes[shown] % 2 == parity]
        axis.plot(x[rows], y[rows], ".", markersize=3, color=colour, rasterized=True)
    axis.axhline(-np.log10(GENOME_WIDE_P), color=COLOURS[1], linewidth=0.8, linestyle="--")
    named = np.sort(np.argsort(-lengths)[:MOST_LABELS])
    axis.set_xticks((starts + lengths / 2.2)[named], [plain(str(labels[at]), 8) for at in named])
    axis.set(xlabel="Chromosome", ylabel=P_LABEL, title=plain(own.trait), ylim=(0, None))
    axis.margins(x=0.01)
    return figure


def qq_plot(scan: Scan, trait: int | str | None = None) -> Figure:
    """Observed against uniform p-values, with the 95% band of independent tests."""
    from scipy.special import betaincinv

    own = scan.choose(trait)
    observed = -np.sort(own.log10_p[np.isfinite(own.log10_p)])
    count = len(observed)
    expected = -np.log10(np.arange(1, count + 1) / (count + 1))
    ranks = np.unique(np.geomspace(1, count, 200).astype(np.int64))
    band = [-np.log10(betaincinv(ranks, count + 1 - ranks, tail)) for tail in (0.025, 0.975)]

    figure, (axis,) = new_figure(4.2, 4.2)
    axis.fill_between(expected[ranks - 1], *band, color=GREY, alpha=0.25, linewidth=0)
    axis.plot([0, expected[0]], [0, expected[0]], color=GREY, linewidth=0.8)
    shown = _visible(expected, observed)
    axis.plot(expected[shown], observed[shown], ".", markersize=4, color=COLOURS[0])
    axis.set(xlabel=f"Expected {P_LABEL}", ylabel=f"Observed {P_LABEL}")
    axis.set_title(rf"{plain(own.trait, 25)}, $\lambda$ = {own.inflation:.3f}")
    return figure


def _visible(x: Floats, y: Floats) -> Indices:
    """One point from each cell of a fine grid, since millions would only cover each other."""
    column, row = ((1000 * v / max(v.max(), 1e-9)).astype(np.int64) for v in (x, y))
    return np.unique(1001 * column + row, return_index=True)[1]
