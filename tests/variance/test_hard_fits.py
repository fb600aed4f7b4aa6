"""Fits that make other programs stop without a reason."""

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.variance import exact
from twins import reml as twin
from twins.genotypes import random_calls

SAMPLES = 300


@pytest.fixture(params=[exact.LARGE_SAMPLES, 0], ids=["float64", "float32"], autouse=True)
def precision(request, monkeypatch):
    monkeypatch.setattr(exact, "LARGE_SAMPLES", request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def calls(rng):
    return random_calls(rng, SAMPLES, 100, lowest_frequency=0.1)


@pytest.fixture
def singular(calls):
    return heritas.grm(calls).to_numpy()


@pytest.fixture
def y(rng, singular):
    return twin.draw(rng, [singular], [0.5, 0.5])[:, 0]


def distance_to_optimum(estimate, matrices, y):
    variances = np.array([component.variance for component in estimate.components])
    return twin.evaluate(matrices, y, np.ones((len(y), 1)), variances).distance_to_optimum


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_h2_ignores_the_traits_units(singular, y, factor, shift):
    plain, scaled = (heritas.reml(singular, trait)[0] for trait in (y, y * factor + shift))
    assert (scaled.h2, scaled.se, scaled.log10_p) == pytest.approx(
        (plain.h2, plain.se, plain.log10_p), rel=1e-5
    )
    assert scaled.components[0].variance == pytest.approx(
        plain.components[0].variance * factor**2, rel=1e-5
    )


@pytest.mark.parametrize("factor", [1e5, 1e-5])
def test_h2_ignores_the_grms_units(singular, y, factor):
    assert heritas.reml(singular * factor, y).h2 == pytest.approx(
        heritas.reml(singular, y).h2, 1e-4
    )


def test_an_indefinite_grm(rng, calls, y):
    calls[rng.random(calls.shape) < 0.3] = np.nan
    grm = heritas.grm(calls).to_numpy()
    assert np.linalg.eigvalsh(grm)[0] < -0.3
    estimate = heritas.reml(grm, y)[0]
    assert estimate.converged
    assert distance_to_optimum(estimate, [grm], y) < 5e-3


def test_the_residual_may_be_negative(rng):
    grm = heritas.grm(random_calls(rng, SAMPLES, 3000, lowest_frequency=0.1)).to_numpy()
    values, vectors = np.linalg.eigh(grm)
    y = vectors[:, 1:] @ ((1.3 * values[1:] - 0.3) ** 0.5 * rng.choice([-1, 1], SAMPLES - 1))
    estimate = heritas.reml(grm, y)[0]
    assert estimate.converged
    assert estimate.h2 == pytest.approx(1.3, abs=0.01)
    assert "out_of_range" in estimate.flags
    assert heritas.reml(grm, y, constrain=True).h2 == 1


def test_no_noise_is_a_flagged_boundary(rng, calls, singular):
    estimate = heritas.reml(singular, calls @ rng.normal(size=100))[0]
    assert estimate.h2 == pytest.approx(1, abs=1e-3)
    assert "boundary" in estimate.flags


def test_little_noise_needs_float64(rng, calls, singular):
    y = calls @ rng.normal(size=100) + 0.05 * rng.normal(size=SAMPLES)
    estimate = heritas.reml(singular, y)[0]
    assert estimate.converged
    assert distance_to_optimum(estimate, [singular], y) < 5e-3


def test_duplicate_samples(rng):
    calls = random_calls(rng, SAMPLES, 1000)
    calls[:20] = calls[20:40]
    grm = heritas.grm(calls).to_numpy()
    y = twin.draw(rng, [grm], [0.5, 0.5])[:, 0]
    assert distance_to_optimum(heritas.reml(grm, y)[0], [grm], y) < 5e-3
    y[:20] = y[20:40]
    assert "boundary" in heritas.reml(grm, y)[0].flags


def test_two_identical_grms_keep_their_sum(singular, y):
    one, two = heritas.reml(singular, y)[0], heritas.reml([singular, singular], y)[0]
    assert (two.h2, two.se) == pytest.approx((one.h2, one.se), abs=2e-4)
    assert "not_identified" in two.flags
    assert np.isnan(two.components[0].se)


def test_two_nearly_identical_grms(rng):
    calls = random_calls(rng, SAMPLES, 600, lowest_frequency=0.1)
    first = heritas.grm(calls).to_numpy()
    y = twin.draw(rng, [first], [0.5, 0.5])
    calls[rng.random(calls.shape) < 0.001] = np.nan
    estimate = heritas.reml([first, heritas.grm(calls).to_numpy()], y)[0]
    assert estimate.converged
    assert estimate.h2 == pytest.approx(heritas.reml(first, y).h2, abs=estimate.se / 4)
    assert "weakly_identified" in estimate.flags


@pytest.mark.parametrize("diagonal", [1, 0])
def test_an_identity_or_empty_grm_gives_no_h2(y, diagonal):
    estimate = heritas.reml(diagonal * np.eye(SAMPLES), y)[0]
    assert np.isnan(estimate.h2)
    assert "not_identified" in estimate.flags


def test_bad_traits_do_not_stop_the_others(rng, singular, y):
    age = rng.normal(size=SAMPLES)
    few = np.where(np.arange(SAMPLES) < 3, y, np.nan)
    traits = {"same": 3.0, "good": y, "few": few, "none": np.nan, "age": 2 * age + 1}
    result = heritas.reml(singular, pd.DataFrame(traits), qcovar=age)
    assert [estimate.flags for estimate in result] == [
        ("constant",),
        (),
        ("too_few_samples",),
        ("too_few_samples",),
        ("constant",),
    ]
    assert result["good"].h2 == pytest.approx(heritas.reml(singular, y, qcovar=age).h2, abs=2e-4)
    with pytest.raises(InputError, match="same value"):
        heritas.reml(singular, np.full(SAMPLES, 3.0))


def test_a_level_that_one_trait_misses(rng, singular, y):
    site = rng.choice(list("abc"), SAMPLES, p=[0.05, 0.45, 0.5])
    traits = np.column_stack([y, np.where(site == "a", np.nan, y), y + (site == "b")])
    together = heritas.reml(singular, traits, covar=site)
    alone = heritas.reml(singular, traits[:, 1], covar=site)
    assert together[1].h2 == pytest.approx(alone.h2, abs=2e-4)
    assert together[2].h2 == pytest.approx(together[0].h2, abs=2e-4)


def test_pure_noise_with_many_components_always_returns(rng):
    grms = [heritas.grm(random_calls(rng, 60, 200)) for _ in range(6)]
    for estimate in heritas.reml(grms, rng.normal(size=(60, 15))):
        assert np.isfinite(estimate.log_likelihood)
        assert estimate.converged or {"boundary", "iteration_cap"} & set(estimate.flags)
