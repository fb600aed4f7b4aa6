"""Error rates of the rank test and of the intervals; bench/rank_errors.py measures more closely."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

import heritas
from heritas.multivariate import fit_many
from heritas.multivariate.chains import effective_size, r_hat
from heritas.multivariate.matrices import eigenvalues
from heritas.multivariate.rank import largest_roots
from heritas.runtime import using_threads
from heritas.simulation import line_design, simulate_design, simulate_half_sibs
from twins.designs import error_rate, nearest_the_papers


@pytest.fixture(autouse=True)
def _one_thread():
    with using_threads(1):
        yield


@pytest.mark.parametrize("design", ["lines", "few half-sibs", "uneven lines", "GRM"])
def test_the_default_test_errs_at_its_level(design):
    """At the 25% level, where few data sets say more than they would at 5%."""
    options = {"traits": 3, "alpha": 0.25, "replicates": 19}
    rates = [error_rate(design, rank, 60, **options) for rank in range(3)]
    low, high = binom.interval(0.995, 180, 0.25)
    assert low <= 60 * sum(rates) <= high


def test_the_papers_test_errs_most_of_the_time():
    assert error_rate("lines", 2, 30, rank_test="sztepanacz-blows", replicates=400) > 0.6


def test_critical_values_of_roys_root():
    points = [np.quantile(largest_roots(5 - r, 49 - r, 200, 30_000, 0), 0.95) for r in range(5)]
    assert_allclose(np.multiply(points, 200 / 49), [2.051, 1.891, 1.723, 1.539, 1.315], atol=0.01)


def test_table_1_of_sztepanacz_and_blows():
    design = line_design(50, 5)
    values = simulate_design(design, [np.zeros((5, 5)), np.eye(5)], datasets=4000, seed=1)
    bounded, factors = (fit_many(values, design, structure=s) for s in ("bounded", 5))
    assert bounded.converged.all()
    assert factors.converged.all()
    sampled = []
    for own in values[nearest_the_papers(bounded.eigenvalues)]:
        table = {f"trait{place}": column for place, column in enumerate(own.T)} | design
        fit = heritas.gmatrix(
            pd.DataFrame(table), random="line", structure="bounded", rank_test="none"
        )
        sampled.append(eigenvalues(fit.draws(400)["line"]))
    for spectra, means, deviations, tolerance in (
        (bounded.eigenvalues, [1299, 620, 126, -313, -796], [368, 251, 203, 198, 237], 30),
        (factors.eigenvalues, [1094, 446, 77, 2, 0], [394, 285, 140, 19, 0], 30),
        (np.vstack(sampled), [1553, 640, 92, -414, -1029], [449, 266, 210, 220, 283], 60),
    ):
        assert_allclose(1e4 * spectra.mean(axis=0), means, atol=tolerance)
        assert_allclose(1e4 * spectra.std(axis=0), deviations, atol=tolerance)


def test_standard_errors_and_intervals_cover_the_truth():
    sire, covered = np.array([[0.2, 0.1], [0.1, 0.2]]), []
    for seed in range(150):
        table = simulate_half_sibs(sire, sires=150, dams=3, offspring=2, seed=seed)
        fit = heritas.gmatrix(table, random="sire,dam", rank_test="none")
        (h2, h2_se), (rg, rg_se) = fit.heritabilities, fit.genetic_correlations
        low, high = fit.interval(np.trace, count=300)
        errors = np.array([(h2[0] - 0.8 / 1.4) / h2_se[0], (rg[0, 1] - 0.5) / rg_se[0, 1]])
        covered.append([*(np.abs(errors) < 1.96), low < 1.6 < high])
    assert_allclose(np.mean(covered, axis=0), 0.945, atol=0.045)


def test_chain_diagnostics_on_an_autoregression():
    draws = np.random.default_rng(1).normal(size=(4, 5000, 3))
    for step in range(1, 5000):
        draws[:, step] += 0.6 * draws[:, step - 1]
    assert_allclose(effective_size(draws), 20_000 * 0.4 / 1.6, rtol=0.12)
    assert r_hat(draws).max() < 1.005
    draws[0] += 2
    assert r_hat(draws).min() > 1.1
