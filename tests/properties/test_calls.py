import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from heritas import _core
from twins import genotypes as twin

seeds = st.integers(0, 2**32 - 1)
sizes = st.integers(1, 150)
paddings = st.integers(0, 3)


@given(seeds, sizes | st.integers(150, 40_000), paddings)
def test_counts_ignore_the_padding(isa, seed, samples, padding):
    calls = twin.random_calls(np.random.default_rng(seed), samples, 7, missing=0.2)
    calls[:, 0] = 0  # Every bit is set, which fills the counters fastest.
    expected = [np.bincount(row, minlength=4) for row in twin.codes(calls)]
    np.testing.assert_array_equal(_core.count_codes(twin.pack(calls, padding), samples), expected)


@given(seeds, sizes, paddings)
def test_unpack_looks_up_each_variants_values(seed, samples, padding):
    rng = np.random.default_rng(seed)
    calls = twin.random_calls(rng, samples, 7, missing=0.2)
    values = rng.normal(size=(7, 4)).astype(np.float32)
    np.testing.assert_array_equal(
        _core.unpack(twin.pack(calls, padding), samples, values),
        np.take_along_axis(values, twin.codes(calls), axis=1),
    )


@given(seeds, sizes, st.floats(0.1, 1), st.booleans())
def test_select_samples(isa, seed, samples, share, shuffle):
    rng = np.random.default_rng(seed)
    calls = twin.random_calls(rng, samples, 7, missing=0.2)
    chosen = rng.permutation(samples)[: 1 + int(share * samples)]
    chosen = chosen if shuffle else np.sort(chosen)
    selected = _core.select_samples(twin.pack(calls, padding=3), samples, chosen)
    np.testing.assert_array_equal(selected, twin.pack(calls[chosen]))


@given(seeds, sizes)
def test_pack_takes_hard_calls_only(isa, seed, samples):
    rng = np.random.default_rng(seed)
    calls = twin.random_calls(rng, samples, 7, missing=0.2)
    dosages = np.ascontiguousarray(calls.T, dtype=np.float32)
    np.testing.assert_array_equal(_core.pack(dosages), twin.pack(calls))
    dosages[3, rng.integers(samples)] = 1.5
    assert _core.pack(dosages) is None


@given(seeds, sizes)
def test_pack_counts(isa, seed, samples):
    calls = twin.random_calls(np.random.default_rng(seed), samples, 7, missing=0.2)
    counts = np.nan_to_num(calls.T, nan=-9).astype(np.int8, order="C")
    np.testing.assert_array_equal(_core.pack_counts(counts), twin.pack(calls))


@given(seeds, sizes)
def test_mark_missing(isa, seed, samples):
    rng = np.random.default_rng(seed)
    expected = twin.random_calls(rng, samples, 7, missing=0.2).astype(np.float32)
    dosages = np.where(rng.random(expected.shape) < 0.5, np.nan_to_num(expected, nan=-9), expected)
    assert _core.mark_missing(dosages)
    np.testing.assert_array_equal(dosages, expected)
    dosages[rng.integers(samples), 3] = 2.01
    assert not _core.mark_missing(dosages)
