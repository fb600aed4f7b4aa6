import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import heritas
from heritas.variance.inference import format_p, log_chi_square_tail
from twins import moments as twin
from twins.genotypes import random_calls

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(20, 70), st.integers(1, 3))
def test_haseman_elston_with_covariates(isa, seed, samples, count):
    rng = np.random.default_rng(seed)
    matrices = [heritas.grm(random_calls(rng, samples, 80)).to_numpy() for _ in range(count)]
    y, covariates = rng.normal(size=samples), rng.normal(size=(samples, 2))
    details = heritas.haseman_elston(matrices, y, qcovar=covariates)[0].details
    ours = [details[key] for key in ("slopes", "ordinary_se", "plain_jackknife_se")]
    np.testing.assert_allclose(ours, twin.haseman_elston(matrices, y, covariates), atol=1e-5)


@given(seeds, st.integers(3, 200))
def test_descriptions_of_a_grm(isa, seed, samples):
    grm = heritas.grm(random_calls(np.random.default_rng(seed), samples, 80, 0.1))
    square = grm.to_numpy()
    pairs = square[np.tril_indices(samples, -1)]
    counts, edges = grm.off_diagonal_histogram(7)
    np.testing.assert_array_equal(counts, np.histogram(pairs, 7)[0])
    assert edges == pytest.approx(np.histogram(pairs, 7)[1])
    assert grm.off_diagonal_sd == pytest.approx(pairs.std(), rel=1e-4)
    assert grm.scale == pytest.approx((square.trace() - square.mean() * samples) / (samples - 1))


@given(st.floats(0, 1300), st.integers(1, 40))
def test_chi_square_tails(statistic, df):
    expected = stats.chi2.logsf(statistic, df)
    assert log_chi_square_tail(statistic, df) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("statistic", [1399.0, 1401.0, 1e5])
def test_tails_beyond_floating_point(statistic):
    expected = np.log(2) + stats.norm.logsf(statistic**0.5)
    assert log_chi_square_tail(statistic, 1) == pytest.approx(expected, rel=1e-9)


def test_tiny_p_values_are_printed():
    assert [format_p(value) for value in (-1.3, -5.0001, -1234.5)] == [
        "0.05",
        "1.0e-5",
        "3.2e-1235",
    ]
