import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.io.plink import write_plink_files
from heritas.memory import using_memory
from heritas.relatedness import VariantModel, component_grms
from heritas.relatedness.operator import GrmOperator, standardised_components
from heritas.simulation import simulate_genotypes, simulate_traits
from heritas.study import prepare_study
from heritas.variance import fit_reml
from heritas.variance.solvers import Workload, model_matrices
from twins.operators import Dense
from twins.stochastic import assert_agree, moment_variances, stretches


@pytest.fixture(scope="module")
def genotypes():
    return simulate_genotypes(700, 2000, missing=0.01, seed=1)


@pytest.fixture(scope="module")
def traits(genotypes):
    return simulate_traits(genotypes, h2=0.5, traits=4).iloc[:, 2:].to_numpy()


@pytest.fixture(scope="module")
def grms(genotypes):
    return component_grms(genotypes, VariantModel.from_labels(stretches(genotypes, 3)))


def both(data, pheno, **options):
    return [heritas.reml(data, pheno, solver=name, **options) for name in ("stochastic", "exact")]


@pytest.mark.parametrize("missing", [0, 0.02])
@pytest.mark.parametrize("count", [1, 4, 16])
def test_agrees_with_the_exact_fit(count, missing):
    view = simulate_genotypes(900, 4000, ld=0.5, missing=missing, seed=2)
    found, exact = both(view, simulate_traits(view, h2=0.5), components=stretches(view, count))
    assert_agree(found[0], exact[0])


@pytest.mark.parametrize("count", [1, 3])
def test_covariates_missing_traits_effects_and_predictions(genotypes, traits, count):
    rng = np.random.default_rng(0)
    pheno, qcovar = 1e4 * traits + 5e4, rng.normal(size=(700, 3)) + traits[:, [3]]
    pheno[rng.random(700) < 0.2, 1] = np.nan
    pheno[:, 3] = 1
    found, exact = both(genotypes, pheno, qcovar=qcovar, components=stretches(genotypes, count))
    assert found[3].flags == ("constant",)
    for own, other in zip(found.estimates[:3], exact, strict=False):
        assert_agree(own, other)
        assert own.se == pytest.approx(other.se, rel=0.02)
        for effect, expected in zip(own.fixed_effects, other.fixed_effects, strict=True):
            assert effect.effect == pytest.approx(expected.effect, abs=0.05 * expected.se)
            assert effect.se == pytest.approx(expected.se, rel=0.02)
        expected = other.predictions.values
        assert np.nanstd(own.predictions.values - expected) < 0.03 * np.nanstd(expected)


def test_bounds_and_the_test_of_one_component(genotypes, grms):
    pheno = simulate_traits(genotypes, h2=0.5, traits=4, eligible=stretches(genotypes, 3) == 0)
    found, exact = both(grms, pheno, constrain=True, lrt=2)
    assert any("boundary" in estimate.flags for estimate in found)
    for own, other in zip(found, exact, strict=True):
        assert_agree(own, other)
        assert own.test.statistic**0.5 == pytest.approx(other.test.statistic**0.5, abs=0.3)


@pytest.mark.parametrize("count", [1, 3])
def test_traits_share_their_passes(genotypes, traits, count):
    options = {"components": stretches(genotypes, count), "solver": "stochastic"}
    together = heritas.reml(genotypes, traits, **options)
    alone = [heritas.reml(genotypes, trait, **options)[0] for trait in traits.T]
    assert together[0].details["passes"] < 0.7 * sum(e.details["passes"] for e in alone)
    for own, other in zip(together, alone, strict=True):
        assert own.h2 == pytest.approx(other.h2, abs=0.01 * other.se)


def test_the_seed_fixes_the_result(genotypes, traits):
    def fit(seed, threads):
        return heritas.reml(
            genotypes, traits[:, 0], solver="stochastic", seed=seed, threads=threads
        )

    assert fit(5, 2).h2 == fit(5, 2).h2 != fit(6, 2).h2
    assert fit(5, 1).h2 == pytest.approx(fit(5, 3).h2, abs=1e-5)


def test_operators_written_in_python(grms, traits):
    study = prepare_study(grms[0].samples, traits[:, 0])
    operators = [replace(GrmOperator.stored(grm), matrix=Dense(grm.to_numpy())) for grm in grms]
    (found,), (stored,) = (
        fit_reml(operators, study, solver="auto"),
        fit_reml(grms, study, solver="stochastic"),
    )
    assert found.h2 == pytest.approx(stored.h2, abs=1e-5)
    assert found.details["passes"] + 1 == operators[0].matrix.passes


def test_dosages(genotypes, traits):
    dosages = 0.9 * genotypes.dosages().T + 0.05
    found, exact = both(dosages, traits[:, 0])
    assert_agree(found[0], exact[0])


def test_strong_structure_needs_few_probes():
    rng = np.random.default_rng(0)
    frequency = rng.uniform(0.3, 0.7, 8000) + rng.uniform(-0.25, 0.25, (6, 8000))
    view = heritas.open_genotypes(rng.binomial(2, np.repeat(frequency, 100, axis=0)))
    found, exact = both(view, simulate_traits(view, h2=0.5))
    assert_agree(found[0], exact[0])
    assert found[0].details["probes"] <= 31


def test_hard_fits_end_with_a_flag(grms, traits):
    twice = heritas.reml([grms[0], grms[0]], traits[:, 0], solver="stochastic")[0]
    assert "not_identified" in twice.flags
    assert twice.h2 == pytest.approx(heritas.reml(grms[0], traits[:, 0]).h2, abs=0.3 * twice.se)
    few = simulate_genotypes(400, 100, ld=0)
    noiseless = heritas.reml(few, simulate_traits(few, h2=1), solver="stochastic")[0]
    assert "boundary" in noiseless.flags
    found, exact = both(few, simulate_traits(few, h2=0.999))
    assert_agree(found[0], exact[0])


def test_auto_weighs_time_and_memory():
    def solver(samples, **options):
        return Workload(samples, 1, ((samples, 1),), 100_000, **options).choose("auto")

    with using_memory("2G"):
        assert solver(8000).solver == solver(8000, genotype_bytes=2e8).solver == "exact"
        assert "would take" in solver(12_000, genotype_bytes=3e9).reason
        assert "needs about" in solver(30_000, genotype_bytes=1e6).reason


def test_streamed_genotypes_give_the_same_fit(genotypes, traits):
    study, model = prepare_study(genotypes.samples, traits[:, 0]), VariantModel.single(2000)
    z = standardised_components(genotypes, model, limbs=2, reserve=np.inf)["G"]
    streamed = [GrmOperator.of_genotypes(z)]
    kept, _ = model_matrices(genotypes, model, study, "stochastic")
    assert streamed[0].kept_bytes == 0 < kept[0].kept_bytes
    assert (
        fit_reml(streamed, study, solver="auto")[0].h2 == fit_reml(kept, study, solver="auto")[0].h2
    )


def test_randomised_he_solves_the_moment_equations(genotypes, grms, traits):
    qcovar = np.random.default_rng(0).normal(size=(700, 2))
    pheno = np.where(np.arange(700) < 50, np.nan, 3 * traits[:, 0] + qcovar[:, 0])
    squares = [grm.to_numpy()[50:, 50:] for grm in grms]
    expected = moment_variances(squares, np.c_[np.ones(650), qcovar[50:]], pheno[50:])
    for data, components in (grms, None), (genotypes, stretches(genotypes, 3)):
        found = heritas.randomised_he(data, pheno, components=components, qcovar=qcovar)[0]
        assert 0 < found.monte_carlo_error < 0.1 * found.se
        for component, variance in zip(found.components, expected, strict=True):
            assert component.variance == pytest.approx(variance, abs=0.3 * component.variance_se)
    with pytest.raises(InputError, match="cannot be told"):
        heritas.randomised_he([grms[0]] * 2, pheno)


def test_bad_requests_name_their_cause(genotypes, grms, traits):
    for message, data, options in [
        ("auto, exact or stochastic", grms, {"solver": "fast"}),
        ("seed", grms, {"solver": "stochastic", "seed": -1}),
        ("need genotypes", grms, {"components": np.ones(2000)}),
        ("at most 200", genotypes, {"components": np.arange(2000)}),
    ]:
        with pytest.raises(InputError, match=message):
            heritas.reml(data, traits, **options)
    with using_memory("100M"), pytest.raises(InputError, match="Stochastic REML on 700 samples"):
        heritas.reml(genotypes, traits)


def test_commands(genotypes, tmp_path, monkeypatch, command):
    def run(words):
        return command(f"{words} --bfile c", out=None)

    monkeypatch.chdir(tmp_path)
    write_plink_files("c", genotypes.samples, genotypes.variants, [genotypes.calls()])
    simulate_traits(genotypes, h2=0.5).to_csv("y.csv", index=False)
    labels = genotypes.variants[["id"]].assign(part=stretches(genotypes, 2) + 1)
    labels[100:].to_csv("parts.txt", sep=" ", header=False, index=False)

    assert "The solver is exact" in run("reml --pheno y.csv")
    for name, options in ("reml", "--solver stochastic"), ("rhe", ""):
        printed = run(f"{name} --pheno y.csv --components parts.txt --seed 3 {options}")
        assert "Monte Carlo error" in printed
        assert "100 variants (in no component)" in printed
        (record,) = json.loads((tmp_path / f"heritas.{name}.json").read_text())["estimates"]
        assert [part["name"] for part in record["components"]] == ["1", "2", "residual"]
        assert record["seed"] == 3
        assert 0 < record["monte_carlo_error"] < 0.1 * record["se"]

    run("pca --pcs 3 --loadings --subsets 2 --out a")
    run("pca --project a.loadings.tsv --out b")
    own, projected = (pd.read_table(f"{name}.eigenvec") for name in "ab")
    pd.testing.assert_frame_equal(own, projected, rtol=0.01, atol=1e-5)  # 1% of calls are missing
    assert np.loadtxt("a.eigenval").shape == (3,)
    assert set(pd.read_table("a.subsets.tsv").subset) == {1, 2}
    run("reml --pheno y.csv --qcovar a.eigenvec")
