"""Figures 2 to 4 of Evans et al. (2018, Nature Genetics 50:737), on simulated sequence.

python bench/papers/evans.py FOLDER [--samples 2600] [--variants 30000] [--scale 1]
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import heritas
from heritas.report.comparison_figures import draw_estimates, plot_partition, with_legend
from heritas.report.drawing import COLOURS, new_figure
from heritas.runtime import using_threads
from heritas.simulation import simulate_genotypes

# The paper has 100 of each. Methods with several GRMs cost a whole fit for each replicate.
REPLICATES = {"sc,ldak,tcs,ldsc,ldsc-ms": 100, "ms": 30, "ldms": 15, "ldak-ms": 10}
STRATIFIED = {"sc": 100, "ms": 20, "ldms": 10}
IN_FAMILIES = 25
ORDER = ["sc", "sc all", "ms", "ldms", "ldak", "ldak-ms", "tcs", "ldsc", "ldsc-ms"]
# The genome is so short that unrelated pairs pass the paper's 0.05 and 0.1 by chance.
CUTOFF = 0.2


class Study:
    """Collects the tables of many comparisons. Finished fits are kept, so a second run resumes."""

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self.scale = folder, scale
        self.parts = {"estimates": [], "partition": [], "tagging": []}

    def run(self, data: str, genotypes, method: str, replicates: int, label="", **options) -> None:
        result = heritas.compare(
            genotypes,
            method=method,
            replicates=max(2, round(self.scale * replicates)),
            checkpoints=self.folder / "fits",
            **{"grm_cutoff": None, "threshold": CUTOFF, **options},
        )
        estimates = result.to_frame()
        estimates["method"] += label
        self.parts["estimates"].append(estimates.assign(data=data))
        self.parts["partition"].append(result.partition.assign(data=data))
        if method.startswith("sc"):
            self.parts["tagging"].append(result.tagging.assign(data=data, method=f"sc{label}"))
        print(f"{data}{label}\n{result.summary().to_string(index=False)}\n", flush=True)

    def unrelated(self, samples: int, variants: int) -> None:
        options = {"samples": samples, "variants": variants, "coalescent": True}
        cohort = heritas.simulate(**options, array=variants // 8, imputation=0.001, causal=1)
        sequence = cohort.genotypes
        structured = simulate_genotypes(**options, populations=4, fst=0.01, seed=1)
        for data, genotypes, source, plan in (
            ("sequence", sequence, sequence, REPLICATES),
            ("array", cohort.array, sequence, REPLICATES),
            ("imputed (stand-in)", cohort.imputed, sequence, REPLICATES),
            ("stratified sequence", structured, structured, STRATIFIED),
        ):
            for method, replicates in plan.items():
                self.run(data, genotypes, method, replicates, causal_from=source)
            self.run(data, genotypes, "sc", 100, " all", causal_from=source, common_maf=0)

    def families(self, samples: int, variants: int) -> None:
        """Half of the samples are pairs of sibs."""
        options = {"samples": samples, "variants": variants, "coalescent": True, "seed": 2}
        cohort = heritas.simulate(**options, families=samples // 4, array=variants // 8, causal=1)
        for shared in 0, 0.1:
            data, array = f"families, c² = {shared:g}", cohort.array
            traits = {"causal_from": cohort.genotypes, "causal_maf": "common,rare"}
            traits["shared_environment"] = shared
            self.run(data, array, "sc,tcs,ldsc", 100, **traits)
            self.run(data, array, "sc", 100, " unrelated", grm_cutoff=CUTOFF, **traits)
            self.run(data, array, "threshold", IN_FAMILIES, **traits)


def panels(estimates: pd.DataFrame, order: list[str], height: float) -> Figure:
    groups = estimates.groupby("data", sort=False)
    figure, axes = new_figure(8.5, height * len(groups), len(groups), sharey=True)
    for axis, (data, own) in zip(axes, groups, strict=True):
        own = own.sort_values("method", key=lambda names: names.map(order.index), kind="stable")
        draw_estimates(axis, own)
        axis.set_title(data, loc="left", fontsize=10)
        axis.set_ylim(-0.15, 1.05)
    return with_legend(figure, axes[0])


def tagging_figure(estimates: pd.DataFrame, tagging: pd.DataFrame) -> Figure:
    """The paper's explanation of sc's bias (its Figure S11)."""
    table = tagging.merge(estimates, on=["data", "method", "architecture"])
    figure, (axis,) = new_figure(5, 3.8)
    for colour, (data, own) in zip(COLOURS, table.groupby("data", sort=False), strict=False):
        axis.plot(own["ratio"], own["mean"] / own["true_h2"], "o", color=colour, label=data)
    axis.axline((0, 0), slope=1, color="black", linewidth=0.8, linestyle="--")
    axis.set(xlabel="Causal-marker r² / marker-marker r²", ylabel="sc's estimate / true h²")
    axis.legend(frameon=False, fontsize=9)
    return figure


def figures(estimates, partition, tagging) -> dict[str, Figure]:
    in_families = estimates["data"].str.startswith("families")
    by_ms = partition[(partition["method"] == "ms") & (partition["data"] != "array")]
    related = ["sc", "sc unrelated", "threshold", "threshold total", "tcs", "ldsc"]
    return {
        "estimates": panels(estimates[~in_families], ORDER, 2.2),
        "partition": plot_partition(by_ms, "data"),
        "environment": panels(estimates[in_families], related, 2.3),
        "tagging": tagging_figure(estimates[~in_families], tagging),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=2600)
    parser.add_argument("--variants", type=int, default=30_000)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the replicates")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    study = Study(options.folder, options.scale)
    with using_threads(options.threads):
        study.families(options.samples, options.variants)
        study.unrelated(options.samples, options.variants)
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in study.parts.items()}
    for name, table in tables.items():
        table.to_csv(options.folder / f"{name}.tsv", sep="\t", index=False)
    for name, figure in figures(**tables).items():
        figure.savefig(options.folder / f"evans-{name}.png", dpi=90)


if __name__ == "__main__":
    main()
