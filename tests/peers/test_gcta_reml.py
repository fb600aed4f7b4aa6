"""REML against GCTA 1.94.1's .hsq files, on GRMs that Heritas builds itself."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.relatedness import threshold_grm
from heritas.report.hsq import hsq_text
from twins import relatedness
from twins import reml as twin


@cache
def grm_of(reference, name):
    stem, _, part = name.partition("_")
    if part == "bK":
        # One pair of mice lies 1.4e-8 below the cutoff, so rounding must not choose its side.
        calls = heritas.open_genotypes(reference / "genotypes" / stem).autosomes().dosages()
        exact = relatedness.lower(relatedness.grm(calls.T.astype(float))[0]).astype(np.float32)
        return threshold_grm(replace(grm_of(reference, stem), values=exact), 0.05)
    filters = {"": {}, "lo": {"max_maf": 0.2}, "hi": {"maf": 0.2}}.get(part, {"chromosomes": part})
    return heritas.grm(heritas.open_genotypes(reference / "genotypes" / stem).filter(**filters))


def parse_hsq(text):
    """Labelled rows, and the fixed effects under None."""
    body, _, fixed = text.partition("Fix_eff\tSE\n")
    rows = [line.split("\t") for line in body.splitlines()[1:] if "\t" in line]
    parsed = {label: np.array(values, float) for label, *values in rows}
    return parsed | ({None: np.array(fixed.split(), float)} if fixed else {})


def fit(reference, grms, pheno, trait, **options):
    folder = reference / "genotypes"
    for name in {"covar", "qcovar"} & set(options):
        options[name] = folder / options[name]
    grms = [grm_of(reference, name) for name in grms.split()]
    return heritas.reml(grms, folder / pheno, traits=trait, **options)[0]


FOUR = "eurmiss_19 eurmiss_20 eurmiss_21 eurmiss_22"
FITS = {
    "test": ("test", "test.phen", 1, {}),
    "eur": ("eur", "eur.phen", 1, {}),
    "eur_nc": ("eur", "eur.phen", 1, {}),
    "eur_cov": ("eur", "eur.phen", 1, {"covar": "eur.covar", "qcovar": "eur.qcovar"}),
    "eur_cc": ("eur", "eur.phen", 3, {"prevalence": 0.1}),
    "eurmiss": ("eurmiss", "eur.phen", 2, {}),
    "null1_nc": ("eur", "eur.null.phen", 1, {}),
    "null3_nc": ("eur", "eur.null.phen", 3, {}),
    "null3": ("eur", "eur.null.phen", 3, {"constrain": True}),
    "mouse1": ("mouse", "mouse.phen", 1, {}),
    "mouse6": ("mouse", "mouse.phen", 6, {}),
    "mouse1_cov": ("mouse", "mouse.phen", 1, {"covar": "mouse.covar", "qcovar": "mouse.qcovar"}),
    "mouse4_cc": ("mouse", "mouse.phen", 4, {"prevalence": 0.1}),
    "mouse_maf": ("mouse_lo mouse_hi", "mouse.phen", 1, {"lrt": 1}),
    "mouse_bK": ("mouse mouse_bK", "mouse.phen", 1, {"lrt": 2}),
    "4chr_nc": (FOUR, "eur.phen", 2, {"lrt": 1}),
}


@pytest.mark.parametrize("name", FITS)
def test_hsq(reference, name):
    *model, options = FITS[name]
    estimate = fit(reference, *model, **options)
    ours = parse_hsq(hsq_text(estimate))
    theirs = parse_hsq((reference / "gcta" / "reml" / f"reml_{name}.hsq").read_text())
    assert estimate.converged
    for label, expected in theirs.items():
        if label == "Pval":
            # GCTA halves the tail even when the estimate is negative, which doubles its error rate.
            is_negative = estimate.h2 < 0
            assert ours[label] == pytest.approx(abs(is_negative - expected), rel=2e-3, abs=1e-15)
        elif label is None:
            np.testing.assert_allclose(ours[label], expected, rtol=1e-4, atol=1e-4)
        else:
            # Both sides print log likelihoods to three decimals.
            tolerance = 1.001e-3 if label in ("logL", "logL0", "LRT") else 1e-4
            np.testing.assert_allclose(ours[label], expected, rtol=0, atol=tolerance, err_msg=label)


@pytest.mark.parametrize(("name", "trait"), [("null1", 1), ("null2", 2), ("null2_nc", 2)])
def test_fits_whose_ses_gcta_takes_short_of_the_optimum(reference, name, trait):
    """GCTA prints the information of its last iterate but one; the twin has the optimum's."""
    estimate = fit(reference, "eur", "eur.null.phen", trait, constrain="nc" not in name)
    theirs = parse_hsq((reference / "gcta" / "reml" / f"reml_{name}.hsq").read_text())
    variances, ses = np.transpose([(c.variance, c.variance_se) for c in estimate.components])
    assert estimate.log_likelihood == pytest.approx(theirs["logL"][0], abs=1e-3)
    y = np.loadtxt(reference / "genotypes" / "eur.null.phen", usecols=1 + trait)
    # At the bound, GCTA's residual is 3e-4 from the sample variance, which is the maximum.
    expected = [theirs["V(G)"][0], theirs["V(e)"][0] if "nc" in name else y.var(ddof=1)]
    assert variances == pytest.approx(expected, abs=1e-4)
    point = twin.evaluate([grm_of(reference, "eur").to_numpy()], y, np.ones((379, 1)), variances)
    assert ses == pytest.approx(np.linalg.inv(point.information).diagonal() ** 0.5, abs=1e-6)


def test_the_constrained_maximum_that_gcta_misses(reference):
    estimate = fit(reference, FOUR, "eur.phen", 2, constrain=True)
    variances = [component.variance for component in estimate.components]
    assert variances == pytest.approx([0.460537, 0.211615, 0, 0.153834, 0.210747], abs=1e-5)
    assert estimate.log_likelihood == pytest.approx(-188.9625, abs=1e-4)
    assert estimate.converged
    assert "boundary" in estimate.flags


@pytest.mark.parametrize("name", ["eur", "mouse1"])
def test_blups(reference, name):
    blups = fit(reference, *FITS[name][:3]).blups.set_index("IID")
    path = reference / "gcta" / "reml" / f"reml_{name}.indi.blp"
    theirs = pd.read_csv(path, sep=r"\s+", header=None, index_col=1)
    np.testing.assert_allclose(
        blups.loc[theirs.index, ["G", "residual"]], theirs[[3, 5]], atol=2e-4
    )
    assert blups.G.notna().all()
    assert blups.residual.notna().sum() == len(theirs) < len(blups)


@pytest.mark.parametrize(
    ("name", "grms", "pheno"),
    [
        ("mouse1", "mouse", "mouse.phen"),
        ("mouse_maf", "mouse_lo mouse_hi", "mouse.phen"),
        ("test", "test", "test.phen"),
    ],
)
def test_haseman_elston(reference, name, grms, pheno):
    grms = [grm_of(reference, part) for part in grms.split()]
    details = heritas.haseman_elston(grms, reference / "genotypes" / pheno, traits=1)[0].details
    products = (reference / "gcta" / "reml" / f"he_{name}.HEreg").read_text().partition("HE-SD")[0]
    theirs = [line.split()[1:4] for line in products.splitlines() if line.startswith("V(G")]
    ours = [details[key] for key in ("slopes", "ordinary_se", "plain_jackknife_se")]
    np.testing.assert_allclose(np.transpose(ours), np.array(theirs, float), rtol=0, atol=1e-5)
