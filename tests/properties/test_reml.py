"""Each solver against the defining equations."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import heritas
from heritas.variance import exact
from twins import reml as twin
from twins.genotypes import random_calls

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=settings().max_examples // 3)


@pytest.fixture(params=["float64", "float32"])
def tolerance(request, monkeypatch):
    """Runs a test as a small problem and as a large one. In standard errors."""
    if request.param == "float64":
        return 1e-5
    monkeypatch.setattr(exact, "LARGE_SAMPLES", 0)
    return 5e-3


@pytest.fixture(params=["banded", "dense"])
def route(request, monkeypatch):
    monkeypatch.setattr(exact, "_worth_a_band", lambda group: group * (request.param == "banded"))


def make_case(rng, samples, grms, traits=1, missing=0.0):
    matrices = [heritas.grm(random_calls(rng, samples, 150, 0.01)).to_numpy() for _ in range(grms)]
    covariates = rng.normal(size=(samples, 2)) * [1, 100] + [0, 2000]
    y = twin.draw(rng, matrices, [0.5 / grms] * grms + [0.5], traits) + covariates[:, :1] + 7
    y[rng.random(y.shape) < missing] = np.nan
    return matrices, y, covariates


def assert_solves(estimate, matrices, y, covariates, tolerance):
    rows = ~np.isnan(y)
    own = [k[np.ix_(rows, rows)] for k in matrices]
    x = np.column_stack([np.ones(rows.sum()), covariates[rows]])
    variances = np.array([component.variance for component in estimate.components])
    point = twin.evaluate(own, y[rows], x, variances)
    assert estimate.converged
    assert estimate.n == rows.sum()
    assert point.distance_to_optimum < tolerance
    assert estimate.log_likelihood == pytest.approx(point.log_likelihood, abs=tolerance / 5)
    ses = [component.variance_se for component in estimate.components]
    assert ses == pytest.approx(np.linalg.inv(point.information).diagonal() ** 0.5, rel=tolerance)
    shares = [component.h2 for component in estimate.components]
    assert shares == pytest.approx(twin.shares(own, variances), abs=1e-9)

    effects, effect_ses = twin.fixed_effects(own, y[rows], x, variances)
    errors = ([fixed.effect for fixed in estimate.fixed_effects] - effects) / effect_ses
    assert np.abs(errors).max() < tolerance
    assert [fixed.se for fixed in estimate.fixed_effects] == pytest.approx(
        effect_ses, rel=tolerance
    )
    blups = [
        v * k[:, rows] @ point.projection @ y[rows]
        for v, k in zip(variances, matrices, strict=False)
    ]
    np.testing.assert_allclose(estimate.blups.iloc[:, 2:-1], np.transpose(blups), atol=tolerance)
    null = twin.evaluate([], y[rows], x, [1.0])
    residual = y[rows] @ null.projection @ y[rows] / (len(x) - 3)
    expected = twin.evaluate([], y[rows], x, [residual]).log_likelihood
    assert estimate.test.null_log_likelihood == pytest.approx(expected, abs=1e-6)


@few
@given(seeds, st.integers(150, 260), st.sampled_from([0, 0.1]))
def test_one_grm_and_several_traits(route, tolerance, seed, samples, missing):
    matrices, y, covariates = make_case(np.random.default_rng(seed), samples, 1, 2, missing)
    result = heritas.reml(matrices, y, qcovar=covariates)
    for estimate, trait in zip(result, y.T, strict=True):
        assert_solves(estimate, matrices, trait, covariates, tolerance)


@few
@given(seeds, st.integers(200, 300), st.integers(2, 4))
def test_several_grms(tolerance, seed, samples, grms):
    matrices, y, covariates = make_case(np.random.default_rng(seed), samples, grms, 1, 0.05)
    estimate = heritas.reml(matrices, y, qcovar=covariates)[0]
    assert_solves(estimate, matrices, y[:, 0], covariates, tolerance)


def test_a_problem_of_many_tiles(route, tolerance):
    matrices, y, covariates = make_case(np.random.default_rng(1), 1100, 1, 1, 0.02)
    estimate = heritas.reml(matrices, y, qcovar=covariates, threads=3)[0]
    assert_solves(estimate, matrices, y[:, 0], covariates, tolerance)


@few
@given(seeds, st.integers(1, 4))
def test_a_constrained_fit_meets_the_optimality_conditions(tolerance, seed, grms):
    rng = np.random.default_rng(seed)
    matrices, _, _ = make_case(rng, 150, grms)
    y = twin.draw(rng, matrices, [0.05] * grms + [1])[:, 0]
    estimate = heritas.reml(matrices, y, constrain=True)[0]
    variances = np.array([component.variance for component in estimate.components])
    point = twin.evaluate(matrices, y, np.ones((150, 1)), variances)
    pull = point.score / point.information.diagonal() ** 0.5
    assert (variances >= 0).all()
    assert np.where(variances > 0, np.abs(pull), pull).max() < tolerance
    assert ("boundary" in estimate.flags) == (variances == 0).any()


@few
@given(seeds)
def test_the_nested_fit_of_a_ratio_test(tolerance, seed):
    matrices, y, _ = make_case(np.random.default_rng(seed), 200, 3)
    estimate = heritas.reml(matrices, y, lrt=[1, 3])[0]
    nested = heritas.reml(matrices[1], y)[0]
    assume(nested.converged)
    assert estimate.test.components == ("G1", "G3")
    assert estimate.test.null_log_likelihood == pytest.approx(nested.log_likelihood, abs=1e-3)
