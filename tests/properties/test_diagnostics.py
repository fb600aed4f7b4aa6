import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import heritas
from heritas import _core
from heritas.diagnostics.contrasts import Contrasts
from heritas.diagnostics.profile import fit_profiles
from heritas.diagnostics.whitening import whitened_grm
from heritas.relatedness.operator import GrmOperator
from heritas.simulation import simulate_genotypes
from twins.diagnostics import power_of_covariance

SEEDS = st.integers(0, 2**31)


def random_grm(rng, samples, variants):
    z = rng.standard_normal((samples, variants))
    return heritas.read_grm(z @ z.T / variants)


@given(SEEDS, st.integers(8, 90), st.integers(3, 200), st.floats(0, 0.95), st.integers(1, 12))
def test_powers_of_the_covariance_match_a_decomposition(isa, seed, samples, variants, h2, width):
    rng = np.random.default_rng(seed)
    grm, block = random_grm(rng, samples, variants), rng.standard_normal((samples, width))
    basis = np.ascontiguousarray(np.linalg.qr(rng.standard_normal((samples, 3)))[0])
    (run,) = Contrasts(GrmOperator.stored(grm), basis).expand([block], h2, 1e-5)
    for power in -1, -0.5, 0.5:
        expected = power_of_covariance(grm.to_numpy(), basis, h2, power) @ block
        assert np.abs(run.times_power(h2, power) - expected).max() < 1e-3 * np.abs(expected).max()


@given(SEEDS, st.integers(2, 30))
def test_a_whole_lanczos_run_has_every_eigenvalue(seed, samples):
    rng = np.random.default_rng(seed)
    matrix = random_grm(rng, samples, 100).to_numpy()
    run = _core.Lanczos(rng.standard_normal((samples, 1)))
    while run.frontier.size:
        run.extend(matrix @ run.frontier)
    np.testing.assert_allclose(
        np.linalg.eigvalsh(run.projection), np.linalg.eigvalsh(matrix), atol=1e-5
    )


@given(SEEDS, st.floats(0.1, 0.8))
def test_profiles_find_the_maximum_of_the_likelihood(seed, h2):
    rng = np.random.default_rng(seed)
    nodes = rng.gamma(1, size=1000)
    squares = (1 + h2 * (nodes - 1)) * rng.chisquare(1, 1000)

    def cost(h):
        variances = 1 + h * (nodes - 1)
        return np.log(variances).sum() + len(nodes) * np.log((squares / variances).sum())

    best = minimize_scalar(cost, bounds=(-0.05, 0.999), options={"xatol": 1e-8}).x
    assert abs(fit_profiles(nodes, squares[:, None]).h2[0] - best) < 1e-4


@given(SEEDS, st.integers(20, 80), st.integers(20, 150))
def test_the_whitened_grm_is_symmetric_and_semidefinite(isa, seed, samples, variants):
    genotypes = simulate_genotypes(samples, variants, maf=(0.3, 0.5), missing=0.02, seed=seed)
    matrix = whitened_grm(genotypes, 0) @ np.eye(samples)
    np.testing.assert_allclose(matrix, matrix.T, atol=5e-3)
    assert np.linalg.eigvalsh(matrix)[0] > -0.02
