"""`heritas.simulate` and its command."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.simulation import simulate_lines

SIZE = "--samples 200 --variants 600"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    return pd.read_csv(name, sep="\t")


def test_the_written_truth_rebuilds_the_traits(command):
    command(
        f"simulate {SIZE} --traits 2 --rg 0.5 --causal 30 --h2 0.4 --populations 2 --fst 0.05 "
        "--shift 0.1 --families 40 --shared-environment 0.2 --spectrum 0.1,0.5"
    )
    effects, truth, traits = read("out.effects.tsv"), read("out.truth.tsv"), read("out.phen")
    calls = heritas.open_genotypes("out").filter(extract=effects["id"]).dosages().T.astype(float)
    genetic = (calls - calls.mean(axis=0)) @ effects[["trait1", "trait2"]].to_numpy()
    np.testing.assert_allclose(genetic, truth[["trait1_genetic", "trait2_genetic"]], atol=1e-10)
    np.testing.assert_allclose(genetic.var(axis=0), 0.4)
    np.testing.assert_allclose(traits["trait2"], truth["trait2_liability"], atol=1e-7)
    assert (truth["population"].nunique(), truth["family"].nunique()) == (2, 160)
    assert truth["shift"].var(ddof=0) == pytest.approx(0.1)
    assert json.loads(Path("out.simulate.json").read_text())["causal_variants"] == 30


def test_the_seed_decides(command):
    for out, seed in ("a", 1), ("b", 1), ("c", 2):
        command(f"simulate {SIZE} --array 100 --imputation 0.01 --seed {seed}", out=out)
    for suffix in "bed", "phen", "array.bim", "imputed.bed":
        first, again, other = (Path(f"{out}.{suffix}").read_bytes() for out in "abc")
        assert first == again != other


def test_an_ascertained_trait_on_given_genotypes_can_be_analysed(command):
    command("simulate --samples 600 --variants 600", out="data")
    command("simulate --bfile data --prevalence 0.2 --case-fraction 0.5")
    assert not Path("out.bed").exists()
    estimate = heritas.reml("data", "out.phen", prevalence=0.2)[0]
    assert (estimate.n, estimate.case_fraction) == (240, 0.5)


def test_an_array_favours_common_variants_and_imputation_fails_on_rare_ones():
    result = heritas.simulate(
        samples=4000, variants=1500, maf=(0.001, 0.5), ld=0, array=150, imputation=0.01, causal=1
    )
    sequence, imputed = result.genotypes, result.imputed
    assert np.median(result.array.summary.maf) > 5 * np.median(sequence.summary.maf)
    true = sequence.filter(extract=imputed.variants["id"])
    pairs = zip(true.dosages(), imputed.dosages(), strict=True)
    r2 = np.array([np.corrcoef(*pair)[0, 1] ** 2 for pair in pairs])
    maf, is_typed = true.summary.maf, true.variants["id"].isin(result.array.variants["id"])
    np.testing.assert_array_equal(imputed.summary.maf, maf)
    np.testing.assert_allclose(r2[is_typed], 1, rtol=1e-6)
    for part in (maf < 0.02) & ~is_typed, (maf > 0.1) & ~is_typed:
        assert r2[part].mean() == pytest.approx((maf / (maf + 0.01))[part].mean(), abs=0.015)
    assert result.imputation_r2.min() >= 0.3
    assert "stand-in" in result.notes[-1]


def test_labels_are_matched_by_id(command):
    command(f"simulate {SIZE}", out="data")
    labels = pd.DataFrame({"IID": [f"s{n}" for n in range(200, 0, -1)]})
    labels.assign(cage=["a", "b"] * 99 + ["NA"] * 2).to_csv("cages.csv", index=False)
    command("simulate --bfile data --shared-environment 0.2 --family-labels cages.csv")
    family = read("out.truth.tsv")["family"]
    assert family[:4].nunique() == family.nunique() == 4
    message = command("simulate --bfile data --shift 0.1 --population-labels cages.csv", 2)
    assert "no label for 2" in message


def test_an_array_is_discovered_in_the_first_labelled_population():
    calls = np.random.default_rng(0).binomial(2, 0.5, (100, 40)).astype(float)
    calls[:50, 20:] = 0
    genotypes = heritas.open_genotypes(calls)
    labels = genotypes.samples.to_frame().assign(group=["a"] * 50 + ["b"] * 50)
    array = heritas.simulate(genotypes, array=20, population_labels=labels).array
    assert array.variant_index.tolist() == list(range(20))


@pytest.mark.parametrize(
    ("earlier", "name", "words"),
    [
        (None, "out.bed", f"simulate {SIZE}"),
        (None, "out.fam", "demo"),
        (None, "out.imputed.bed", f"simulate {SIZE} --imputation 0.01"),
        (f"simulate {SIZE}", "out.phen", f"simulate {SIZE}"),
    ],
)
def test_real_data_are_not_overwritten(command, earlier, name, words):
    if earlier:
        command(earlier)
    Path(name).write_text("precious")
    assert f"{name} exists, and is not from an earlier simulation" in command(words, 2)
    assert Path(name).read_text() == "precious"


def test_only_simulated_genotypes_are_replaced(command):
    for words in f"simulate {SIZE}", "simulate --bfile out", f"simulate {SIZE} --seed 1":
        command(words)
    for suffix in "bed", "bim", "fam":
        Path(f"out.{suffix}").rename(f"real.{suffix}")
    command("simulate --bfile real", out="real")
    assert "real.bed exists" in command(f"simulate {SIZE}", 2, out="real")
    assert "leave out --spectrum" in command("simulate --bfile real --spectrum 0.1,0.5", 2)


def test_a_design_needs_a_size_for_each_group():
    with pytest.raises(heritas.InputError, match="one for each"):
        simulate_lines(np.eye(2), lines=3, members=[1, 2])


def test_the_coalescent_names_its_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "msprime", None)
    assert "heritas[coalescent]" in command(f"simulate {SIZE} --coalescent", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--samples 10", "--samples and --variants"),
        ("--samples 0 --variants 5", "--samples must"),
        ("--samples 900000000 --variants 9000000", "of memory"),
        (f"{SIZE} --maf 0.1", "--spectrum sets"),
        (f"{SIZE} --spectrum a,b", "takes numbers"),
        (f"{SIZE} --array 601", "cannot be drawn"),
        (f"{SIZE} --chromosomes 23", "X, Y"),
        (f"{SIZE} --sibs 4", "needs --families"),
        (f"{SIZE} --traits 0", "--traits"),
        (f"{SIZE} --h2 nan", "--h2"),
    ],
)
def test_bad_requests_write_nothing(command, options, message):
    assert message in command(f"simulate {options}", 2)
    assert not list(Path().iterdir())


def test_labels_that_nothing_uses_are_noted():
    options = {"samples": 20, "variants": 50, "h2": 0.5, "family_labels": np.arange(20) // 4}
    assert "--family-labels had no effect" in heritas.simulate(**options).notes[0]
    assert heritas.simulate(**options, shared_environment=0.1).notes == ()
