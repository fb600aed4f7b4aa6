"""The shared options, through the command line."""

import json

import numpy as np
import pandas as pd
import pytest

import heritas


@pytest.fixture
def run(command, cohort, tmp_path, monkeypatch):
    """Runs a command beside a table of traits, and returns its record or its error. @ stands for
    the folder of genotypes."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(5)
    y = np.nan_to_num(cohort.calls) @ rng.normal(size=150) / 5 + rng.normal(size=61)
    table = pd.DataFrame({"IID": [f"s{n}" for n in range(61)], "y": np.r_[-77, 60, y[2:]]})
    table["site"], table["age"] = rng.choice(["north", "south"], 61), rng.uniform(20, 60, 61)
    table["case"] = np.isnan(cohort.calls[:, 3]) | (np.arange(61) == 0)
    table.to_csv("traits.csv", index=False)

    def run(words, status=0):
        printed = command(words.replace("@", str(cohort.folder)), status)
        record = tmp_path / f"out.{words.split()[0]}.json"
        return printed if status else json.loads(record.read_text())

    return run


@pytest.mark.parametrize(
    "source",
    [
        "--bfile @/hard",
        "--pfile @/hard",
        "--bgen @/hard.v11.bgen --sample @/hard.sample",
        "--vcf @/hard.z.vcf.gz",
        "--bcf @/hard.b.bcf",
        "--mbfile list",
    ],
)
def test_every_source_with_filters(run, cohort, tmp_path, source):
    (tmp_path / "list").write_text(f"{cohort.folder}/hard.pgen\n")
    record = run(f"grm {source} --mind 0.06 --geno 0.06 --hwe 0.2 --mac 8")
    view = heritas.open_genotypes(cohort.calls).filter(mind=0.06, geno=0.06, hwe=0.2, mac=8)
    assert all(count.removed for count in view.counts)
    assert record["counts"][:4] == [vars(count) for count in view.counts]
    expected = heritas.grm(view).to_numpy()
    np.testing.assert_allclose(heritas.read_grm("out").to_numpy(), expected, atol=1e-6)


def test_imputation_quality(run, cohort):
    mean = np.nanmean(cohort.dosages, axis=0)
    passing = np.nanvar(cohort.dosages, axis=0) > 0.7 * mean * (1 - mean / 2)
    assert run("grm --pfile @/soft --info 0.7")["variants"] == passing.sum()


def test_one_table_with_every_phenotype_option(run, cohort):
    record = run(
        "reml --bfile @/hard --pheno traits.csv --pheno-name y --covar-name site --qcovar-name age "
        "--missing-code -77 --trim 5 --transform standardise --write-samples"
    )
    table = pd.read_csv("traits.csv").set_index("IID")[2:]
    expected = heritas.reml(cohort.folder / "hard", table.y, covar=table.site, qcovar=table.age)[0]
    assert record["estimates"][0]["h2"] == pytest.approx(expected.h2, abs=1e-4)
    assert pd.read_csv("out.reml.samples", sep="\t")["IID"].tolist() == table.index.tolist()
    assert run("grm --bfile @/hard --keep out.reml.samples")["samples"] == 59


def test_a_column_whose_name_has_a_comma(run):
    pd.read_csv("traits.csv").rename(columns={"age": "age, years"}).to_csv("t.csv", index=False)
    printed = run("reml --bfile @/hard --pheno t.csv --pheno-name y,age,years", status=2)
    assert "'age, years', case. In a list, give a column whose name has a comma by" in printed


def test_samples_are_written_by_trait_where_they_differ(run):
    run("reml --bfile @/hard --pheno traits.csv --mpheno 1,3 --missing-code -77 --write-samples")
    sizes = pd.read_csv("out.reml.samples", sep="\t").groupby("trait").size()
    assert sizes.to_dict() == {"y": 60, "age": 61}


@pytest.mark.parametrize(
    "words", ["grm --status traits.csv", "reml --pheno traits.csv --pheno-name case"]
)
def test_differential_missingness(run, words):
    count = run(f"{words} --bfile @/hard --diff-missing 0.005")["counts"][0]
    assert (count["step"], count["removed"]) == ("differential missingness p below 0.005", 1)


def test_a_cohort_that_cannot_fit_is_refused(run, tmp_path):
    (tmp_path / "big.fam").write_text("".join(f"0 s{n} 0 0 0 -9\n" for n in range(500_000)))
    (tmp_path / "big.bim").write_text("1 v 0 1 A C\n")
    (tmp_path / "big.bed").write_bytes(b"\x6c\x1b\x01" + b"\xe8" * 125_000)
    message = run("grm --bfile big --memory 1G", status=2)
    assert "500,000 samples needs about" in message
    assert "--memory is 1.0 GB" in message


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("grm --bfile @/hard --pfile @/hard", "Give one of --bfile, --pfile"),
        ("grm --bfile @/hard --diff-missing 0.01", "Give them with --status"),
        ("grm --bfile @/hard --sample @/hard.sample", "--sample goes with BGEN"),
        ("reml --bfile @/hard --pheno traits.csv --prevalence 1%", "takes numbers"),
        ("reml --bfile @/hard --pheno traits.csv", "Choose the traits with --pheno-name"),
    ],
)
def test_bad_options(run, words, message):
    assert message in run(words, status=2)
