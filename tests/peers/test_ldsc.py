"""Against ldsc 1.0.1, given its own LD scores. The commands are in the reference's README."""

import json

import numpy as np
import pandas as pd
import pytest

import heritas


@pytest.fixture(scope="module")
def folder(reference):
    return reference / "ldsc"


@pytest.fixture(scope="module")
def expected(folder):
    return json.loads((folder / "reg/full_precision.json").read_text())


def run(folder, scores, traits=("t1",), **options):
    paths = [folder / f"input/{trait}.sumstats.gz" for trait in traits]
    return heritas.ldsc(paths, folder / "l2" / scores, w_ld=folder / "l2/cm", **options)


def close(value):
    return pytest.approx(value, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "scores", "options"),
    [
        ("h2_free", "cm", {}),
        ("h2_constrained", "cm", {"intercept": 1}),
        ("h2_cut99999", "cm", {"two_step": 99999}),
        ("h2_maf4", "cm_maf4", {}),
        ("h2_overlap", "cm_overlap", {}),
    ],
)
def test_heritability(folder, expected, name, scores, options):
    estimate, theirs = run(folder, scores, **options)["t1"], expected[name]
    assert [estimate.h2, estimate.se] == close([theirs["total"], theirs["total_se"]])
    for figure in "intercept", "intercept_se", "ratio", "ratio_se":
        assert getattr(estimate, figure) == close(theirs.get(figure, np.nan))
    assert estimate.mean_chi_square == close(theirs["mean_chisq"])
    assert estimate.lambda_gc * 0.454936423119572 == close(theirs["lambda_gc"] * 0.4549)
    assert [c.coefficient for c in estimate.components[:-1]] == close(theirs["coef"])
    assert [c.coefficient_se for c in estimate.components[:-1]] == close(theirs["coef_se"])


def test_maf_bins(folder, expected):
    bins, theirs = run(folder, "cm_maf4").components_frame()[:-1], expected["h2_maf4"]
    shares = np.array(theirs["M"]) / sum(theirs["M"])
    for ours, figure in ("h2", "cat"), ("se", "cat_se"), ("enrichment", "enrichment"):
        assert bins[ours].tolist() == close(theirs[figure])
    assert (bins["enrichment_se"] * shares).tolist() == close(theirs["prop_se"])


def test_overlapping_annotations(folder):
    ours = run(folder, "cm_overlap", frqfile=folder / "input/chr22").components_frame()[:-1]
    theirs = pd.read_csv(folder / "reg/h2_overlap.results", sep="\t")
    assert ours["enrichment"].tolist() == close(theirs["Enrichment"].tolist())
    assert ours["enrichment_p"].tolist() == pytest.approx(theirs["Enrichment_p"], 1e-7, nan_ok=True)
    np.testing.assert_allclose(ours["enrichment_se"], theirs["Enrichment_std_error"], atol=1e-8)


def test_overlaps_are_not_guessed_without_frequencies(folder):
    result = run(folder, "cm_overlap")
    assert result.components_frame()["enrichment"].isna().all()
    assert "--frqfile" in result.notes[0]
    everything = run(folder, "cm_overlap", include_rare=True)[0]
    assert everything.components[0].h2 == close(everything.h2)
    assert everything.components[0].variants == 5938


def test_liability_scale(folder):
    estimate = run(folder, "cm", prevalence=0.05, sample_prevalence=0.4)[0]
    assert (round(estimate.h2, 4), round(estimate.se, 4)) == (0.0508, 0.0074)
    assert estimate.scale == "liability"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rg_free", {}),
        ("rg_twostep", {"two_step": 30}),
        ("rg_constrained", {"intercept": 1, "covariance_intercept": 0}),
    ],
)
def test_genetic_correlation(folder, expected, name, options):
    (pair,), theirs = run(folder, "cm", ("t1", "t2"), **options).correlations, expected[name]
    assert [pair.rg, pair.se, pair.p] == close([theirs["rg"], theirs["rg_se"], theirs["p"]])
    assert pair.h2 == close((theirs["h2_1"]["total"], theirs["h2_2"]["total"]))
    ours = [pair.covariance, pair.covariance_se, pair.intercept, pair.intercept_se]
    figures = "total", "total_se", "intercept", "intercept_se"
    assert ours == close([theirs["gencov"].get(figure, np.nan) for figure in figures])


def test_z_from_p_values_as_munge_does(folder):
    from heritas.io.sumstats import read_statistics

    raw = pd.read_csv(folder / "input/raw_gwas.txt", sep="\t")
    raw["ours"] = read_statistics(folder / "input/raw_gwas.txt", "raw", {}).z
    munged = pd.read_csv(folder / "reg/munged.sumstats.gz", sep="\t")
    both = munged.merge(raw.drop_duplicates("MarkerName"), left_on="SNP", right_on="MarkerName")
    assert len(both) == 166
    np.testing.assert_allclose(both["ours"], both["Z"], atol=5e-4)
