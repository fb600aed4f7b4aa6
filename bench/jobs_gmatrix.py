"""G matrices from a GRM and from a pedigree. Heritas's times include its rank test and report."""

from pathlib import Path

import numpy as np
import pandas as pd

import heritas
from harness import GCTA, OURS, Job
from workloads import cohort, one_grm

SAMPLES = 8000


def correlated_traits(folder: Path, samples: int, traits: int) -> tuple[Path, Path]:
    """A GRM, and a table of traits with h2 0.5 and correlations 0.3."""
    prefix = one_grm(cohort(folder, samples))
    path = Path(f"{prefix}_{traits}.traits")
    if not path.exists():
        table = heritas.read_table(f"{prefix}.phen").iloc[:, : 2 + traits]
        table.iloc[:, 2:] = table.iloc[:, 2:] @ np.linalg.cholesky(0.3 + 0.7 * np.eye(traits)).T
        table.to_csv(path, sep=" ", header=False, index=False, float_format="%.6f")
    return prefix, path


def bivariate(folder: Path) -> Job:
    grm, traits = correlated_traits(folder, SAMPLES, 2)
    return Job(
        "Two traits, one GRM",
        f"heritas gmatrix --data {traits} --grm {grm} {OURS}",
        {"GCTA": f"{GCTA} --reml-bivar 1 2 --grm {grm} --pheno {traits}"},
    )


def five_traits(folder: Path) -> Job:
    """GEMMA fits its null model on the way to a scan, so it is given a single variant."""
    grm, traits = correlated_traits(folder, SAMPLES, 5)
    kinship, values, variant = (Path(f"{grm}.gemma.{end}") for end in ("kin", "phen", "geno"))
    if not variant.exists():
        np.savetxt(kinship, heritas.read_grm(grm).to_numpy(), "%.6g", "\t")
        np.savetxt(values, heritas.read_table(traits).iloc[:, 2:], "%.6f", "\t")
        variant.write_text("v1, A, C, " + ", ".join(str(row % 3) for row in range(SAMPLES)) + "\n")
    gemma = f"gemma -g {variant} -p {values} -k {kinship} -n 1 2 3 4 5 -lmm 1"
    return Job(
        "Five traits, one GRM",
        f"heritas gmatrix --data {traits} --grm {grm} {OURS}",
        {"GEMMA": gemma + " -outdir {out} -o fit"},
    )


def fifty_traits(folder: Path) -> Job:
    grm, traits = correlated_traits(folder, 10_000, 50)
    command = f"heritas gmatrix --data {traits} --grm {grm} {OURS}"
    return Job("50 traits, 10,000 samples", command, {})


def herd(generations: int = 10, size: int = 2000, sires: int = 100) -> pd.DataFrame:
    """Each generation's 1,000 dams have two offspring each, by sires drawn at random from the last.
    Three traits have h2 0.4 and correlations 0.3, with 100 herds and a tenth of values missing."""
    rng, root = np.random.default_rng(1), np.linalg.cholesky(0.3 + 0.7 * np.eye(3)).T
    parents, values = np.zeros((size, 2), int), rng.normal(size=(size, 3))
    for first in range(1, (generations - 1) * size, size):
        new = first + np.column_stack(
            [rng.integers(0, sires, size), size // 2 + np.arange(size) // 2]
        )
        bred = values[new - 1].mean(axis=1) + rng.normal(0, 0.5**0.5, (size, 3))
        order = rng.permutation(size)
        parents, values = np.vstack([parents, new[order]]), np.vstack([values, bred[order]])
    herds = rng.integers(0, 100, len(values))
    values = (0.4**0.5 * values + rng.normal(0, 0.6**0.5, values.shape)) @ root
    values += rng.normal(size=(100, 3))[herds]
    values[rng.random(values.shape) < 0.1] = np.nan
    columns = np.arange(1, len(values) + 1), *parents.T, herds, *values.T
    return pd.DataFrame(dict(zip(["id", "sire", "dam", "herd", *"abc"], columns, strict=True)))


def animal_model(folder: Path) -> Job:
    path = folder / "herd_20000.csv"
    if not path.exists():
        herd().to_csv(path, index=False, float_format="%.5f")
    model = f"--data {path} --pedigree {path} --traits a,b,c --fixed factor(herd)"
    return Job("Three traits, a pedigree of 20,000", f"heritas gmatrix {model} {OURS}", {})


JOBS = {
    "bivariate": bivariate,
    "five-traits": five_traits,
    "fifty-traits": fifty_traits,
    "animal-model": animal_model,
}
