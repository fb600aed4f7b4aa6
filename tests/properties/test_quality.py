import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from heritas import _core
from twins import genotypes, quality

seeds = st.integers(0, 2**32 - 1)
sizes = st.integers(1, 600)
counts = st.integers(0, 12) | st.integers(0, 200)


@given(seeds, sizes)
def test_sum_dosages(isa, seed, samples):
    rng = np.random.default_rng(seed)
    dosages = rng.uniform(0, 2, (5, samples)).astype(np.float32)
    dosages[rng.random(dosages.shape) < 0.2] = np.nan
    exact = dosages.astype(float)
    expected = np.c_[np.isfinite(exact).sum(1), np.nansum(exact, 1), np.nansum(exact**2, 1)]
    np.testing.assert_allclose(_core.sum_dosages(dosages), expected, rtol=1e-12)


@given(seeds, sizes)
def test_count_missing_by_sample(seed, samples):
    calls = genotypes.random_calls(np.random.default_rng(seed), samples, 9, missing=0.3)
    missing = _core.count_missing_by_sample(genotypes.pack(calls, padding=1), samples)
    np.testing.assert_array_equal(missing, np.isnan(calls).sum(axis=1))


@given(counts, counts, counts)
@example(0, 0, 0)
@example(0, 300, 0)
def test_hardy_weinberg(two, one, none):
    (p,) = _core.hardy_weinberg_p(np.array([[two, 5, one, none]], dtype=np.int32))
    assert p == pytest.approx(quality.hardy_weinberg_p(two, one, none), rel=1e-9, abs=0)


def test_hardy_weinberg_at_biobank_size():
    rows = [[250_000, 0, 0, 250_000], [125_000, 0, 250_000, 125_000]]
    assert _core.hardy_weinberg_p(np.array(rows, dtype=np.int32)).tolist() == [0, 1]


@given(counts, counts, counts, counts)
def test_fisher(a, b, c, d):
    (p,) = _core.fisher_exact_p(np.array([[a, b, c, d]], dtype=np.int32))
    assert p == pytest.approx(stats.fisher_exact([[a, b], [c, d]]).pvalue, rel=1e-9, abs=0)
