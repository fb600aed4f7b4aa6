"""The files that the manual's examples name."""

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.io.plink import write_plink_files
from heritas.simulation import simulate_genotypes, simulate_lines, simulate_traits

SAMPLES, VARIANTS, MICE = 400, 4400, 150


def write_bfile(prefix, genotypes):
    write_plink_files(prefix, genotypes.samples, genotypes.variants, [genotypes.calls()])


def write_cohort(folder, genotypes, traits):
    rng, ids, variants = np.random.default_rng(2), traits[["FID", "IID"]], genotypes.variants
    write_bfile(folder / "cohort", genotypes)
    write_bfile(folder / "reference", genotypes.select_samples(range(200)))
    for number in range(1, 23):
        write_bfile(folder / f"chr{number}", genotypes.filter(chromosomes=number))
    for name, chromosomes in ("low", "1-11"), ("high", "12-22"), ("cohort", None):
        heritas.grm(genotypes.filter(chromosomes=chromosomes)).write(folder / name)
    (folder / "bins.txt").write_text("low\nhigh\n")

    sex, age = rng.choice(["F", "M"], SAMPLES), rng.uniform(40, 70, SAMPLES)
    traits.to_csv(folder / "traits.csv", index=False)
    ids.assign(disease=(traits.height > 0) * 1).to_csv(folder / "status.csv", index=False)
    workbook = traits.assign(sex=sex, age=age, site=rng.choice(["north", "south"], SAMPLES))
    workbook.to_excel(folder / "traits.xlsx", index=False)
    for name, table in {
        "traits.txt": traits,
        "sex.txt": ids.assign(sex=sex),
        "pcs.txt": heritas.pca(genotypes, pcs=2).to_frame(),
        "components.txt": variants[["id"]].assign(part=np.arange(VARIANTS) * 2 // VARIANTS + 1),
    }.items():
        table.to_csv(folder / name, sep=" ", header=False, index=False)
    annotations = pd.DataFrame({"base": 1, "coding": rng.integers(2, size=VARIANTS)})
    annotations.to_csv(folder / "baseline.annot.gz", sep="\t", index=False)


def write_summary_statistics(folder, genotypes, traits):
    (folder / "eur_w_ld_chr").mkdir()
    for number in range(1, 23):
        scores = heritas.ldscore(genotypes.filter(chromosomes=number))
        scores.write(folder / "eur_w_ld_chr" / str(number))
    heritas.gwas(genotypes, traits).write(folder / "scan")
    for name, trait in {
        "a.tsv": "height",
        "b.txt.gz": "bmi",
        "c.sumstats.gz": "whr",
        "height.regenie.gz": "height",
    }.items():
        pd.read_table(folder / f"scan.{trait}.tsv").to_csv(folder / name, sep="\t", index=False)


def write_animals(folder, cohort):
    """The mice are full sibs, and take their IDs from the cohort so that its tables fit them."""
    rng = np.random.default_rng(3)
    parents = cohort.dosages(slice(0, VARIANTS)).T[:30].reshape(15, 2, VARIANTS)
    calls = rng.binomial(1, parents[np.arange(MICE) % 15] / 2).sum(axis=1)
    mice = heritas.open_genotypes(calls, variants=cohort.variants, samples=cohort.samples[:MICE])
    write_bfile(folder / "mice", mice)
    table = simulate_traits(mice, h2=0.5, traits=2, seed=4)
    table = table.rename(columns={"trait1": "weight", "trait2": "length"})
    table = table.assign(sex=rng.choice(["F", "M"], MICE), cage=rng.integers(30, size=MICE))
    table.to_csv(folder / "mice.csv", index=False)
    flies = simulate_lines(np.eye(5) / 2).set_axis(["line", *"abcde"], axis=1)
    flies.to_csv(folder / "flies.csv", index=False)


@pytest.fixture(scope="package")
def example_files(tmp_path_factory):
    pytest.importorskip("openpyxl")
    folder = tmp_path_factory.mktemp("examples")
    genotypes = simulate_genotypes(SAMPLES, VARIANTS, maf=(0.02, 0.1, 0.5), ld=0.6)
    traits = simulate_traits(genotypes, h2=0.5, traits=3, seed=1)
    traits.columns = ["FID", "IID", "height", "bmi", "whr"]
    write_cohort(folder, genotypes, traits)
    write_summary_statistics(folder, genotypes, traits)
    write_animals(folder, genotypes)
    return folder
