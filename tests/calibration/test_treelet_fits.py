"""h2 from a smoothed GRM, in families."""

import numpy as np
import pytest

import heritas
from heritas.relatedness import smooth_grm, threshold_by_subsampling
from heritas.study import prepare_study
from heritas.variance import fit_reml, fit_smoothed, threshold_by_likelihood
from twins import relatives as twin


@pytest.fixture(scope="module")
def families():
    """Traits of h2 0.5 that follow the pedigree, of which the GRM is a noisy estimate."""
    rng = np.random.default_rng(0)
    calls, pedigree = twin.family_calls(rng, 100, 4, 1500)
    traits = np.linalg.cholesky((pedigree + np.eye(400)) / 2) @ rng.normal(size=(400, 200))
    return calls, heritas.grm(calls), traits


def test_smoothing_removes_the_bias_of_a_noisy_grm(families):
    calls, grm, traits = families
    study = prepare_study(grm.samples, traits)
    raw = np.mean([fit.h2 for fit in fit_reml([grm], study)])
    fits = fit_smoothed(grm, study, threshold=threshold_by_subsampling(calls).threshold)
    # Regression dilution: a row has 3 sibs at 0.5, and 400 entries of variance 1 / 1500.
    assert raw == pytest.approx(0.5 * 0.75 / (0.75 + 400 / 1500), abs=0.03)
    assert np.mean([fit.h2 for fit in fits]) == pytest.approx(0.5, abs=0.03)
    assert 0.9 < np.mean([fit.interval[0] < 0.5 < fit.interval[1] for fit in fits]) < 0.99
    assert not any("oversmoothed" in fit.flags for fit in fits)


def test_each_trait_gets_the_lambda_of_its_highest_likelihood(families):
    _, grm, traits = families
    study = prepare_study(grm.samples, np.c_[traits[:, :2], np.ones(400)])
    *choices, constant = threshold_by_likelihood(grm, study).values()
    *fits, unfitted = fit_smoothed(grm, study)
    for place, (choice, fit) in enumerate(zip(choices, fits, strict=True)):
        direct = heritas.reml(smooth_grm(grm, choice.threshold), traits[:, place])[0]
        assert fit.details["lambda"] == choice.threshold > 0
        assert (fit.method, fit.h2) == ("tcs", pytest.approx(direct.h2, abs=1e-4))
        assert direct.log_likelihood == pytest.approx(-np.nanmin(choice.losses), abs=1e-3)
        assert any("chosen to fit the trait" in note for note in fit.notes)
    assert np.isnan(constant.losses).all()
    assert np.isnan(unfitted.h2)


def test_smoothing_that_erases_the_signal_is_flagged(families):
    """200 variants leave real departures from the pedigree, which traits caused by them share."""
    rng, few = np.random.default_rng(1), families[0][:, :200]
    grm = heritas.grm(few)
    genetic = (few - few.mean(axis=0)) @ rng.normal(size=(200, 10))
    study = prepare_study(
        grm.samples, 2 * genetic / genetic.std(axis=0) + rng.normal(size=(400, 10))
    )
    fits = fit_smoothed(grm, study, threshold=0.4)
    assert np.mean([fit.details["unsmoothed_h2"] for fit in fits]) == pytest.approx(0.8, abs=0.05)
    assert np.mean(["oversmoothed" in fit.flags for fit in fits]) > 0.5
