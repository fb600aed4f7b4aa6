"""G matrices against lme4 2.0.6, MCMCglmm 2.36, GEMMA 0.98.5 and GCTA 1.94.1."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import heritas
from heritas.multivariate import Gibbs
from heritas.multivariate.chains import effective_size
from heritas.multivariate.matrices import eigenvalues

TOLERANCE = 1e-4
BIRDS = {"traits": "tarsus,back", "fixed": "sex", "rank_test": "none"}


@pytest.fixture(scope="module")
def folder(reference):
    return reference / "gmatrix"


@pytest.fixture(scope="module")
def mice(reference):
    """The GRM as GCTA makes it, and the traits."""
    prefix = reference / "genotypes" / "mouse"
    return heritas.grm(prefix), heritas.read_table(f"{prefix}.phen")


def lme4_matrices(folder, model, traits):
    rows = pd.read_csv(folder / "lme4_reml.csv").query("model == @model")
    matrices = {group: np.zeros((len(traits), len(traits))) for group in rows["grp"]}
    for row in rows.itertuples():
        names = row.var1, row.var1 if pd.isna(row.var2) else row.var2
        a, b = (traits.index(n.removeprefix("trait")) if traits[1:] else 0 for n in names)
        matrices[row.grp][a, b] = matrices[row.grp][b, a] = row.vcov
    return matrices, rows["reml_criterion"].iloc[0]


@pytest.mark.parametrize("random", ["batch/cask", "batch,sample"])
def test_lme4_nested(folder, random):
    result = heritas.gmatrix(folder / "Pastes.csv", traits="strength", random=random)
    expected, criterion = lme4_matrices(folder, "Pastes", ["strength"])
    ordered = [expected[name] for name in ("batch", "cask:batch", "Residual")]
    assert_allclose(list(result.covariances.values()), ordered, atol=TOLERANCE)
    assert np.log(60) - 2 * result.log_likelihood == pytest.approx(criterion, abs=TOLERANCE)


@pytest.mark.parametrize("traits", [["tarsus"], ["back"], ["tarsus", "back"]])
def test_lme4_crossed_and_the_equivalent_animal_model(folder, traits):
    path, options = folder / "BTdata.csv", BIRDS | {"traits": traits}
    result = heritas.gmatrix(path, random="dam,fosternest", **options)
    model = "BT_bivariate" if traits[1:] else f"BT_{traits[0]}"
    expected, criterion = lme4_matrices(folder, model, traits)
    dam, nest, residual = (expected[name] for name in ("dam", "fosternest", "Residual"))
    assert_allclose(list(result.covariances.values()), [dam, nest, residual], atol=TOLERANCE)
    # lme4 adds log|X'X| for each trait.
    constant = len(traits) * np.log(pd.read_csv(path)["sex"].value_counts()).sum()
    assert constant - 2 * result.log_likelihood == pytest.approx(criterion, abs=TOLERANCE)

    animal = heritas.gmatrix(path, pedigree=folder / "BTped.csv", random="fosternest", **options)
    assert_allclose(
        list(animal.covariances.values()), [2 * dam, nest, residual - dam], atol=TOLERANCE
    )


@pytest.mark.parametrize("numbers", ["16", "146"])
def test_gemma(reference, mice, numbers):
    grm, table = mice
    traits = [f"V{number}" for number in numbers]
    result = heritas.gmatrix(table.dropna(subset=traits), traits=traits, grm=grm, rank_test="none")
    text = (reference / "gemma" / f"gemma_gctaK_{numbers}.txt").read_text()
    for name, found in ("Vg", result.g), ("Ve", result.residual):
        expected = re.search(f"REMLE estimate for {name}.*?:(.*?)##", text, re.DOTALL)[1].split()
        assert_allclose(found[np.tril_indices(len(traits))], np.double(expected), atol=TOLERANCE)


@pytest.mark.parametrize("numbers", ["16", "23"], ids=["partial overlap", "no overlap"])
def test_gcta_bivariate(reference, mice, numbers):
    grm, table = mice
    result = heritas.gmatrix(table, traits=list(numbers), grm=grm, rank_test="none")
    lines = (reference / "gcta" / "reml" / f"bivar_mouse{numbers}.hsq").read_text().splitlines()
    expected = {name: np.double(values) for name, *values in map(str.split, lines[1:])}
    for letter, name in ("G", "G"), ("e", "residual"):
        rows = [f"V({letter})_tr1", f"C({letter})_tr12", f"V({letter})_tr2"]
        found = np.array(result.matrix(name))[:, *np.tril_indices(2)].T
        assert_allclose(found, [expected.get(row, [np.nan] * 2) for row in rows], atol=TOLERANCE)
    assert_allclose(np.array(result.genetic_correlations)[:, 0, 1], expected["rG"], atol=TOLERANCE)


def test_manova_of_the_null_lines(folder):
    result = heritas.gmatrix(folder / "null_50x5.csv", random="line")
    assert_allclose(
        result.eigenvalues, [0.12254, 0.068804, 0.03401, -0.038221, -0.06639], atol=1e-6
    )
    assert result.rank_test.dimensions[0].statistic == pytest.approx(1.700436, abs=1e-6)
    assert result.rank == 0


def distance(draws, chains, mean, error):
    """From MCMCglmm's mean, in combined Monte Carlo standard errors."""
    size = effective_size(draws.reshape(chains, -1, 1))[0]
    return abs(draws.mean() - mean) / np.hypot(draws.std() / size**0.5, error)


@pytest.mark.parametrize("model", ["null_iw", "null_px", "BT_dam", "BT_animal"])
def test_mcmcglmm(folder, model):
    if model.startswith("null"):
        gibbs = Gibbs("expanded" if model == "null_px" else "inverse-wishart", chains=2, thin=5)
        result = heritas.gmatrix(folder / "null_50x5.csv", random="line", gibbs=gibbs)
    else:
        terms = {"random": "dam,fosternest"}
        if model == "BT_animal":
            terms = {"random": "animal,fosternest", "pedigree": folder / "BTped.csv"}
        gibbs = Gibbs("inverse-wishart", 12_000, 1000, 4, chains=2, variance=1 / 3)
        result = heritas.gmatrix(folder / "BTdata.csv", gibbs=gibbs, **terms, **BIRDS)

    draws = result.draws()
    rows = pd.read_csv(folder / "mcmcglmm_posterior.csv").query("model == @model")
    assert len(rows) == len(result.terms) * len(result.traits) ** 2
    for row in rows.itertuples():
        *pair, term = re.fullmatch(r"trait(\w+):trait(\w+)\.(\w+)", row.term).groups()
        own = draws[term.replace("units", "residual")][:, *map(result.traits.index, pair)]
        assert distance(own, 2, row.mean, row.mcse) < 4, row.term
        assert own.std() == pytest.approx(row.sd, rel=0.2)
    if model.startswith("null"):
        spectra = pd.read_csv(folder / "mcmcglmm_null_eigenvalues.csv")
        for row in spectra[spectra["prior"] == model[-2:]].itertuples():
            own = eigenvalues(draws["line"])[:, row.k - 1]
            assert distance(own, 2, row.mean, row.sd / row.ess**0.5) < 4
