import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import heritas
from heritas import _core
from heritas.simulation import simulate_genotypes, simulate_traits
from twins import association as twin


@settings(max_examples=8)
@given(
    seed=st.integers(0, 10**6),
    samples=st.sampled_from([13, 64, 97, 530]),
    missing=st.sampled_from([0, 0.03, 0.45]),
    covariates=st.integers(0, 3),
    is_dosage=st.booleans(),
)
def test_linear_scan_is_least_squares(isa, seed, samples, missing, covariates, is_dosage):
    rng = np.random.default_rng(seed)
    x = rng.binomial(2, rng.choice([0, 0.02, 0.3, 0.99], 25), (samples, 25)).astype(np.float32)
    x[:, 0], x[:, 1] = 1, np.nan
    if is_dosage:
        x[:, 2:20] = np.clip(x[:, 2:20] + rng.normal(0, 0.1, (samples, 18)), 0, 2)
    x[rng.random(x.shape) < missing] = np.nan
    # A level with two samples is emptied by some variants' missing calls.
    fixed = np.column_stack([np.arange(samples) < 2, rng.normal(size=(samples, covariates))])
    y = rng.normal(5, 3, (samples, 3))
    y[2:, 1][rng.random(samples - 2) < 0.1] = np.nan
    scan = heritas.gwas(x, y, qcovar=fixed)
    for own, values in zip(scan, y.T, strict=True):
        design = np.column_stack([np.ones(samples), fixed])
        beta, se, p = twin.linear_scan(x.astype(float), values, design)
        np.testing.assert_allclose(own.se, se, rtol=1e-6)
        np.testing.assert_allclose(own.beta / own.se, beta / se, rtol=1e-6, atol=1e-6)
        np.testing.assert_allclose(own.p, p, rtol=1e-5)
        np.testing.assert_array_equal(own.called, (~np.isnan(x + values[:, None])).sum(axis=0))


def assert_loco_matches(genotypes, y, fixed):
    """To four digits, since the factor is in float32."""
    own = heritas.gwas(genotypes, y, qcovar=fixed, loco=True)[0]
    used = ~np.isnan(y)
    beta, se = twin.loco_scan(
        genotypes.dosages().T[used].astype(float),
        genotypes.variants.chromosome.to_numpy(),
        y[used],
        np.column_stack([np.ones(len(y)), fixed])[used],
    )
    np.testing.assert_allclose(own.se, se, rtol=1e-4)
    assert (abs(own.beta - beta) < 1e-4 * np.maximum(abs(beta), se)).all()
    np.testing.assert_allclose(own.p, 2 * stats.norm.sf(abs(own.beta / own.se)), rtol=1e-9)


@pytest.mark.parametrize(("seed", "missing", "h2"), [(0, 0, 0), (1, 0.05, 0.6), (2, 0, 0.3)])
def test_loco_scan_is_generalised_least_squares(isa, seed, missing, h2):
    genotypes = simulate_genotypes(
        151, 300, maf=(0.1, 0.5), missing=missing, chromosomes=3, seed=seed
    )
    y = simulate_traits(genotypes, h2=h2, seed=seed)["trait1"].to_numpy() * 1e3 + 50
    y[::17] = np.nan
    # The second covariate is correlated with some variants.
    noise = np.random.default_rng(seed).normal(size=(151, 2))
    noise[:, 1] += np.nan_to_num(genotypes.dosages()[5])
    assert_loco_matches(genotypes, y, noise)


@pytest.mark.parametrize("h2", [0.2, 0.9])
def test_a_larger_loco_scan_keeps_four_digits(h2):
    genotypes = simulate_genotypes(1030, 1500, maf=(0.05, 0.5), missing=0.01, chromosomes=3, seed=3)
    y = simulate_traits(genotypes, h2=h2, seed=4)["trait1"].to_numpy()
    assert_loco_matches(genotypes, y, np.random.default_rng(0).normal(size=(1030, 2)))


@given(t=st.floats(-35, 35), df=st.sampled_from([1, 2, 7, 60, 199, 200, 1000, 10**5, 10**7]))
@settings(max_examples=300)
def test_student_tail(t, df):
    expected = np.log10(2 * stats.t.sf(abs(t), df))
    assert _core.log10_student_p(t, df) == pytest.approx(expected, abs=1e-7)


def test_tails_below_the_range_of_a_double():
    expected = (special.log_ndtr(-99.0) + np.log(2)) / np.log(10)
    assert _core.log10_student_p(99, 1e15) == pytest.approx(expected, abs=1e-6)
    # The two methods meet where t^2 = df / 4.
    sides = [_core.log10_student_p(100 + step, 40_000) for step in (-1e-9, 1e-9)]
    assert sides[0] == pytest.approx(sides[1], abs=1e-3)


@given(st.lists(st.floats(allow_nan=True, allow_infinity=True, width=32), min_size=1))
@settings(max_examples=100)
def test_numbers_are_written_to_six_digits(values):
    column = np.array(values), _core.Notation.significant
    cells = _core.format_rows([column], len(values)).decode().split()
    expected = [f"{value:g}" if np.isfinite(value) else "NA" for value in values]
    for cell, wanted, value in zip(cells, expected, values, strict=True):
        # Only a tie may be rounded the other way.
        assert cell == wanted or float(cell) + float(wanted) == pytest.approx(2 * value, rel=1e-12)


def test_tiny_p_values_are_written_in_full():
    column = np.array([0, -1e-9, np.log10(0.05), -2133.5, np.nan]), _core.Notation.power_of_ten
    text = _core.format_rows([b"a\nb\n\nd\ne", column], 5).decode()
    assert text == "a\t1\nb\t1\n\t0.05\nd\t3.16228e-2134\ne\tNA\n"
