import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritas import _core
from twins.operators import Dense

SPECTRA = {
    "flat": lambda rng, size: rng.uniform(0.5, 1.5, size),
    "spiked": lambda rng, size: np.r_[300, 40, rng.uniform(0.5, 1.5, size)][:size],
    "indefinite": lambda rng, size: rng.normal(size=size),
    "low rank": lambda rng, size: np.r_[3, 2, 1, np.zeros(size)][:size],
    "repeated": lambda rng, size: np.r_[np.full(11, 2.0), rng.uniform(0, 1, size)][:size],
    "identity": lambda rng, size: np.ones(size),
    "zero": lambda rng, size: np.zeros(size),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@given(st.integers(0, 2**32 - 1), st.integers(1, 200), st.integers(1, 20), st.integers(-9, 9))
def test_leading_eigenpairs_solve_their_equation(spectrum, seed, size, count, exponent):
    rng, count, unit = np.random.default_rng(seed), min(count, size), 10.0**exponent
    values = SPECTRA[spectrum](rng, size)
    rotation = np.linalg.qr(rng.normal(size=(size, size)))[0]
    matrix = rotation * values @ rotation.T
    found, vectors, _, converged, _ = _core.leading_eigenpairs(
        Dense(unit * matrix), count, 1e-6, 500, seed
    )
    assert converged
    tolerance = 5e-6 * abs(values).max() + 1e-100
    np.testing.assert_allclose(found / unit, np.sort(values)[::-1][:count], atol=tolerance)
    np.testing.assert_allclose(matrix @ vectors, vectors * found / unit, atol=tolerance)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=5e-6)


def test_too_few_passes_are_reported_with_true_residuals():
    matrix = np.diag(np.linspace(0, 1, 900))
    values, vectors, residuals, converged, passes = _core.leading_eigenpairs(
        Dense(matrix), 5, 1e-6, 20, 0
    )
    assert (converged, passes) == (False, 20)
    true = np.linalg.norm(matrix @ vectors - vectors * values, axis=0) / values
    np.testing.assert_allclose(residuals, true, rtol=1e-2)
