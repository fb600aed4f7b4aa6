"""Figures 1 to 7 of Kumar et al. (2016, PNAS 113:E61), and tests of its claims of bias.

The paper's Framingham data are not public. A simulated cohort of their size, with LD and five
populations, stands in for them.

python bench/papers/kumar.py FOLDER [--subsets 500] [--traits 1000]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import heritas
from heritas.diagnostics.experiment import Compared, Experiment
from heritas.diagnostics.instability import instability
from heritas.diagnostics.profile import fit_profiles
from heritas.diagnostics.resampling import Resampling, resample, saturation
from heritas.diagnostics.sensitivity import denoised, noise_sensitivity
from heritas.randommatrix import MarchenkoPastur
from heritas.report import diagnosis_figures as plots
from heritas.report.drawing import COLOURS, GREY, new_figure
from heritas.runtime import using_threads
from heritas.simulation import simulate_genotypes, simulate_traits
from heritas.variance.inference import Z_95

COMMON = {"maf": (0.05, 0.5), "seed": 1}
BLOOD_PRESSURE_H2, READING_SD = 0.263, 0.35


def experiment(genotypes: heritas.Genotypes, h2: float, **architecture: float) -> Experiment:
    y = simulate_traits(genotypes, h2=h2, seed=2, **architecture).trait1.to_numpy()
    return Experiment.of(genotypes, np.ones((len(y), 1)), y)


def with_pcs(plain: Experiment, count: int) -> Experiment:
    fixed = np.column_stack([plain.basis, heritas.pca(plain.grm, pcs=count).eigenvectors])
    return replace(plain, basis=np.ascontiguousarray(np.linalg.qr(fixed)[0]))


def shown(value: Compared, form: str) -> str:
    return f"{value.observed:{form}} (true model {value.low:{form}} to {value.high:{form}})"


def describe(name: str, found: Resampling) -> None:
    print(
        f"{name}: h2 {found.h2:.3f} (SE {found.se:.3f}), corrected SE {found.corrected_se:.3f}\n"
        f"  mean of the subsets {shown(found.mean, '.2f')}\n"
        f"  their SD in SEs {shown(found.spread, '.2f')}\n"
        f"  outside the 95% interval {shown(found.outside, '.1%')}\n"
        f"  beyond 4 SEs {shown(found.beyond_limit, '.1%')}\n"
        f"  outside the corrected range {shown(found.outside_corrected, '.1%')}\n"
        f"  farthest {np.abs(found.estimates - found.h2).max() / found.se:.1f} SEs"
    )


def report_bias(name: str, setting: Experiment, traits: int, h2: float, **more: float) -> None:
    table = simulate_traits(setting.genotypes, h2=h2, traits=traits, seed=3, **more)
    values, rotated = setting.rotate(table.iloc[:, 2:].to_numpy())
    estimates, se = fit_profiles(values, rotated**2)
    print(
        f"{name}: true h2 {h2}, mean {estimates.mean():.3f}, SD {estimates.std():.3f}, "
        f"mean SE {se.mean():.3f}, coverage {(np.abs(estimates - h2) < Z_95 * se).mean():.3f}"
    )


def figure_1() -> Figure:
    figure, (laws, sample) = new_figure(8.5, 2.8, columns=2)
    grid = np.linspace(0.005, 4, 600)
    for colour, ratio in zip(COLOURS, (1, 2, 4, 10), strict=False):
        laws.plot(grid, MarchenkoPastur(1 / ratio).pdf(grid), color=colour, label=f"P/N = {ratio}")
    laws.set(ylim=(0, 1.5), xlabel="Eigenvalue", ylabel="Density")
    laws.legend(frameon=False, fontsize=9)
    values = np.sort(experiment(simulate_genotypes(1000, 4000, ld=0, **COMMON), 0.5).rotated[0])
    sample.hist(values, 40, density=True, color=COLOURS[0], alpha=0.6)
    sample.plot(grid, MarchenkoPastur(0.25).pdf(grid), color="black")
    sample.set(xlim=(0, 2.5), xlabel="Eigenvalue, N = 1,000 and P = 4,000")
    print(f"Figure 1: {values[0]:.3f} to {values[-1]:.3f}, least gap {np.diff(values).min():.1e}")
    return figure


def figures_3_and_4b(stratified: Experiment, subsets: int) -> Figure:
    figure, (scree, smallest) = new_figure(8.5, 2.8, columns=2)
    values = np.sort(stratified.rotated.eigenvalues)[::-1]
    singular = np.sqrt(values * stratified.genotypes.shape[1])
    scree.loglog(np.arange(1, len(values) + 1), singular, ".", color=COLOURS[0])
    scree.set(xlabel="Rank", ylabel="Singular value of Z")
    found = instability(stratified.genotypes, stratified.generator(5), subsets=subsets)
    smallest.hist(found.smallest, 30, color=GREY)
    smallest.set(xlabel=f"Least singular value of Z / √P, in {found.samples} samples")
    smallest.set_ylabel("Subsets")
    print(f"Figure 3: singular values {singular[:5].round()} ... {singular[-1]:.0f}")
    print(f"Figure 4B: the least varies by {found.smallest.std() / found.smallest.mean():.1%}")
    for rank in found.ranks:
        print(f"  rank {rank.rank}: median overlap of eigenvectors {rank.overlap.median:.3f}")
    return figure


def figure_5(stratified: Experiment) -> Figure:
    rng, y = stratified.generator(6), stratified.y
    found = noise_sensitivity(stratified, y[:, None] + rng.normal(0, READING_SD, (len(y), 4)))
    print(
        f"Figure 5: noise {found.error_share:.1%} of the variance, SE {found.se:.3f}, shift "
        f"{shown(found.shift, '.3f')}, SD {shown(found.spread, '.3f')}"
    )
    return plots.plot_noise(found)


def figure_6(unlinked: heritas.Genotypes) -> Figure:
    points = denoised(experiment(unlinked, 0.65))
    for point in points:
        print(f"Figure 6: {point.kept} kept, h2 {shown(point.h2, '.2f')}, SE {point.se:.2f}")
    return plots.plot_denoised(points)


def saturation_figure(settings: dict[str, Experiment]) -> Figure:
    figure, (axis,) = new_figure(4.4, 2.8)
    for colour, (name, setting) in zip(COLOURS, settings.items(), strict=False):
        points = saturation(setting)
        sizes = [point.variants for point in points]
        shares = np.array([point.h2.observed for point in points]) / points[-1].h2.observed
        axis.plot(sizes, shares, "o-", color=colour, label=name)
        print(f"Saturation, {name}: {dict(zip(sizes, shares.round(2).tolist(), strict=True))}")
    axis.set(xlabel="Variants", ylabel="h², over that from all the variants")
    axis.legend(frameon=False, fontsize=9)
    return figure


def every_figure(subsets: int, traits: int) -> Iterator[tuple[str, Figure]]:
    unlinked = simulate_genotypes(2000, 50_000, ld=0, **COMMON)
    stand_in = simulate_genotypes(2698, 49_214, ld=0.9, populations=5, fst=0.01, **COMMON)
    sound, stratified = (
        experiment(unlinked, 0.75, causal=45_000),
        experiment(stand_in, BLOOD_PRESSURE_H2),
    )
    adjusted = with_pcs(stratified, 5)
    yield "1", figure_1()
    yield "3", figures_3_and_4b(stratified, subsets)
    yield "5", figure_5(stratified)
    yield "6", figure_6(unlinked)
    yield (
        "saturation",
        saturation_figure({"unlinked": sound, "with LD": experiment(stand_in, 0.75)}),
    )
    report_bias("Unlinked", sound, traits, 0.75, causal=45_000)
    report_bias("Stratified", stratified, traits, BLOOD_PRESSURE_H2)
    report_bias("Stratified, 5% shift", stratified, traits, BLOOD_PRESSURE_H2, shift=0.05)
    report_bias("The same, 5 PCs", adjusted, traits, BLOOD_PRESSURE_H2, shift=0.05)
    for number, setting in ("2", sound), ("4", stratified), ("7", adjusted):
        found = resample(setting, subsets if setting is sound else max(subsets // 5, 1))
        describe(f"Figure {number}", found)
        yield number, plots.plot_resampling(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--subsets", type=int, default=500)
    parser.add_argument("--traits", type=int, default=1000)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with using_threads(options.threads):
        for name, figure in every_figure(options.subsets, options.traits):
            figure.savefig(options.folder / f"kumar-{name}.png", dpi=80)


if __name__ == "__main__":
    main()
