"""Tables 1 and 2 and Figures 1 to 6 of Sztepanacz and Blows (2017, Genetics 206:1271).

python bench/papers/sztepanacz_blows.py FOLDER [--datasets 10000]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

import heritas
from heritas.arrays import Floats
from heritas.multivariate import Gibbs, GMatrix, fit_many
from heritas.multivariate.matrices import eigenvalues
from heritas.randommatrix import MarchenkoPastur, TracyWidom
from heritas.report.drawing import COLOURS, GREY, new_figure
from heritas.report.gmatrix_figures import plot_gmax
from heritas.simulation import half_sib_design, line_design, simulate_design

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from twins.designs import LOADINGS, nearest_the_papers

LINES = line_design(50, 5)
DESIGNS = {"50": LINES, "200": half_sib_design(200, 5, 5), "500": line_design(500, 10)}
TRUTHS = {"Random data": 0, "One factor": 1, "Full rank": 5}
LAWS = [TracyWidom(k) for k in range(1, 6)]
PRIORS = {"MCMC (inv.-Wish.)": "inverse-wishart", "MCMC (par.-exp.)": "expanded"}


def analyse(values: Floats, design: dict = LINES, **options: object) -> GMatrix:
    return heritas.gmatrix(pd.DataFrame(values).assign(**design), random=list(design), **options)


def null_eigenvalues(datasets: int) -> dict[str, list[Floats]]:
    """For each column of Table 1, samples x 5. Those that come from single data sets use the ones
    most like the paper's: 10 for each prior, and 30 for REML-MVN."""
    values = simulate_design(LINES, [np.zeros((5, 5)), np.eye(5)], datasets=datasets, seed=1)
    structures = {"Unconstrained": "bounded", "FA(0)5": 5, "No bound": "unstructured"}
    samples = {
        name: [fit_many(values, LINES, structure=structure).eigenvalues]
        for name, structure in structures.items()
    }
    chosen = values[nearest_the_papers(samples["Unconstrained"][0])]
    for name, prior in PRIORS.items():
        gibbs = Gibbs(prior, iterations=datasets * 5, chains=2)
        fits = (analyse(own, gibbs=gibbs, rank_test="none") for own in chosen[:10])
        samples[name] = [eigenvalues(fit.draws()["line"]) for fit in fits]
    fits = (analyse(own, structure="bounded", rank_test="none") for own in chosen)
    samples["REML-MVN"] = [eigenvalues(fit.draws(datasets)["line"]) for fit in fits]
    return samples


def mode(sample: Floats) -> float:
    grid = np.linspace(*np.quantile(sample, [0, 0.9]), 200)
    return grid[gaussian_kde(sample)(grid).argmax()]


def table_1(samples: dict[str, list[Floats]]) -> pd.DataFrame:
    columns = {}
    for name, parts in samples.items():
        column = columns[name] = {}
        for law, sample in zip(
            LAWS, (parts[0] if name in PRIORS else np.vstack(parts)).T, strict=True
        ):
            column[law.k, "Mean (mode)"] = mode(sample) if name in PRIORS else sample.mean()
            column[law.k, "SD"] = sample.std(ddof=1)
            column[law.k, "TW 0.05"] = np.mean(law.rescale(sample, sample) > law.quantile(0.95))
    return pd.DataFrame(columns).rename_axis(["Eigenvalue", ""]).round(4)


def table_2_fits() -> dict[tuple[str, str], dict[str, GMatrix]]:
    """The paper does not give its dam and residual matrices: here they are the sires' and I."""
    fits = {}
    for truth, rank in TRUTHS.items():
        g = LOADINGS[:, :rank] @ LOADINGS[:, :rank].T
        for size, design in DESIGNS.items():
            matrices = [g] * len(design) + [np.eye(5)]
            (values,) = simulate_design(design, matrices, datasets=1, seed=len(fits))
            tests = {"a": "sztepanacz-blows", "b": "likelihood-ratio", "c": "calibrated"}
            fits[truth, size] = {
                mark: analyse(values, design, rank_test=test) for mark, test in tests.items()
            }
    return fits


def table_2(fits: dict[tuple[str, str], dict[str, GMatrix]]) -> pd.DataFrame:
    """Significant by (a) the paper's test, (b) likelihood ratios, or (c) Roy's root."""
    columns = {}
    for key, by_test in fits.items():
        column, fit = columns.setdefault(key, {}), by_test["a"]
        numbers = np.vstack([fit.eigenvalues, fit.eigenvalue_intervals]).T
        for row, tested in zip(numbers, fit.rank_test.dimensions, strict=True):
            k = tested.number
            for label, number in zip(("Estimate", "Lower C.I.", "Upper C.I."), row, strict=True):
                column[k, label] = f"{number:.4f}"
            marks = "a" * (tested.p <= 0.05) + "".join(m for m in "bc" if by_test[m].rank >= k)
            column[k, "TW"] = f"{tested.statistic:.2f}{marks}"
    return pd.DataFrame(columns).rename_axis(["Eigenvalue", ""])


def figure_1() -> Figure:
    noise = np.random.default_rng(2).normal(size=(1000, 250, 5))
    values, bulk = eigenvalues(noise.mT @ noise / 250), MarchenkoPastur(5 / 250)
    figure, (left, right) = new_figure(9, 3.2, columns=2)
    left.hist(values.ravel(), 50, density=True, color=GREY)
    left.plot(grid := np.linspace(*bulk.edges, 200), bulk.pdf(grid), color=COLOURS[0])
    left.set(xlabel="Eigenvalue of P", ylabel="Density")
    for law, sample, colour in zip(LAWS, values.T, COLOURS, strict=False):
        right.hist(law.rescale(sample, sample), 30, density=True, color=colour, alpha=0.4)
        right.plot(grid := np.linspace(-11, 4, 300), law.gamma.pdf(grid), color=colour)
    right.set_xlabel("Tracy-Widom statistic")
    return figure


def quantile_plots(panels: list[tuple[str, int, list[Floats]]]) -> Figure:
    """Each panel has a title, an eigenvalue's number, and a line for each sample."""
    figure, axes = new_figure(3 * len(panels), 3, columns=len(panels))
    levels = np.linspace(0.001, 0.999, 300)
    for axis, (title, k, samples) in zip(axes, panels, strict=True):
        law = LAWS[k - 1]
        expected = law.gamma.quantile(levels)
        for sample in samples:
            scaled = law.rescale(sample[:, k - 1], sample[:, k - 1])
            axis.plot(expected, np.quantile(scaled, levels), linewidth=1)
        axis.plot(expected, expected, ":", color="black")
        axis.set(title=f"{title}eigenvalue {k}", xlabel="Tracy-Widom", ylabel="Observed")
    return figure


def figure_5(fit: GMatrix) -> Figure:
    figure, axes = new_figure(9, 6, 2, 2)
    own, test = eigenvalues(fit.draws()["line"]), fit.rank_test
    for k, (left, right) in enumerate((axes[:2], axes[2:])):
        left.hist(own[:, k], 50, color=GREY)
        left.axvline(fit.eigenvalues[k], color="black")
        for limit in fit.eigenvalue_intervals[:, k]:
            left.axvline(limit, color="black", linestyle="--")
        null = test.null_eigenvalues[:, k]
        right.hist(LAWS[k].rescale(null, null), 50, color=GREY)
        right.axvline(test.dimensions[k].statistic, color="black")
        left.set_xlabel(f"Eigenvalue {k + 1}, by REML-MVN")
        right.set_xlabel("Its Tracy-Widom statistic, and the null")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--datasets", type=int, default=10_000)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    samples, fits = null_eigenvalues(options.datasets), table_2_fits()
    for number, table in enumerate((table_1(samples), table_2(fits)), 1):
        table.to_csv(options.folder / f"table{number}.tsv", sep="\t")
        print(f"Table {number}\n{table.to_string()}\n")
    reml, noise = samples["Unconstrained"] + samples["FA(0)5"], fits["Random data", "50"]["a"]
    figures = [
        figure_1(),
        quantile_plots([("", k, reml) for k in range(1, 6)]),
        quantile_plots([(f"{name},\n", 1, samples[name]) for name in PRIORS]),
        quantile_plots([("REML-MVN, ", k, samples["REML-MVN"][:10]) for k in (1, 5)]),
        figure_5(fits["One factor", "500"]["a"]),
        plot_gmax(noise.rank_test, noise.eigenvalues[0]),
    ]
    figures[1].axes[0].legend(["Unconstrained", "FA(0)5"], frameon=False)
    for number, figure in enumerate(figures, 1):
        figure.savefig(options.folder / f"figure{number}.png", dpi=120)


if __name__ == "__main__":
    main()
