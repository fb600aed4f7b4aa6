import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritas import _core, open_genotypes
from heritas.genotypes.matrix import GenotypeMatrix, held_bytes
from heritas.memory import using_memory
from heritas.runtime import using_threads
from twins import operators as twin
from twins.genotypes import pack, random_calls

seeds = st.integers(0, 2**32 - 1)
sizes = st.sampled_from([1, 3, 17, 64, 255, 300, 513, 700])
missing_rates = st.sampled_from([0, 0.01, 0.45])
TOLERANCE = {2: 2e-4, 3: 1e-6}


def assert_product(found, left, right, tolerance):
    """Errors are judged against the lengths of the vectors that were multiplied."""
    lengths = np.linalg.norm(left, axis=1).max() * np.abs(right).max(axis=0)
    assert (np.abs(found - left @ right) <= tolerance * (lengths + 1e-9)).all()


@given(seeds, sizes, sizes, st.integers(1, 19), missing_rates, st.sampled_from([2, 3]))
def test_products_both_ways(isa, seed, samples, variants, vectors, missing, limbs):
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, samples, variants, missing, lowest_frequency=0.002)
    centre, scale = rng.uniform(0, 2, variants), rng.uniform(0.5, 2, variants)
    block = _core.block_of_calls(pack(calls, seed % 4), samples, centre, scale)
    matrix = _core.GenotypeMatrix(samples, [0, variants], lambda _: block, limbs)
    z, units = twin.centred(calls, centre, scale), 10 ** rng.uniform(-6, 6, vectors)
    v, u = (units * rng.normal(size=(rows, vectors)) for rows in (samples, variants))
    assert_product(matrix.transposed_times(v), z.T, v, TOLERANCE[limbs])
    assert_product(matrix.times(u), z, u, 4 * TOLERANCE[limbs])


@given(seeds, sizes, sizes, missing_rates, st.booleans())
def test_views_of_calls_and_dosages(isa, seed, samples, variants, missing, as_dosages):
    rng = np.random.default_rng(seed)
    values = random_calls(rng, samples, min(variants, 100), missing)
    values[0] = 1
    if as_dosages:
        values = (values * rng.uniform(0.8, 1, values.shape)).astype(np.float32).astype(float)
    scale = rng.uniform(0.5, 2, values.shape[1])
    matrix = GenotypeMatrix(open_genotypes(values), scale=scale)
    z, v = twin.centred(values, np.nanmean(values, axis=0), scale), rng.normal(size=(samples, 3))
    expected = z @ z.T @ v
    np.testing.assert_allclose(matrix.multiply(v), expected, atol=1e-5 * abs(expected).max() + 1e-6)
    squares, called = matrix.sample_sums()
    np.testing.assert_allclose(squares, (z**2).sum(axis=1), rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(called, np.isfinite(values).sum(axis=1))


def test_the_largest_sums_do_not_overflow(isa):
    """Every count is 2 and a limb is -128, over more samples than one task takes."""
    calls = np.tile(np.repeat([2.0, 0.0], [17_000, 17_500])[:, None], 2)
    v = np.full((len(calls), 1), -128.0)
    v[-1] = 127 * 256
    matrix = GenotypeMatrix(open_genotypes(calls), limbs=2)
    np.testing.assert_allclose(matrix.transposed_times(v), (calls - calls.mean(axis=0)).T @ v)


def test_neither_threads_nor_streaming_change_a_bit():
    rng = np.random.default_rng(0)
    view = open_genotypes(random_calls(rng, 4500, 700, 0.01, lowest_frequency=0.002))
    v, size = rng.normal(size=(4500, 5)), held_bytes(view).sum()
    with using_memory(4 << 20):
        streamed, half, kept = (GenotypeMatrix(view, room=share * size) for share in (0, 0.5, 1.01))
    assert streamed.kept_bytes == 0 < half.kept_bytes <= size / 2 < kept.kept_bytes
    assert half.is_streamed
    assert not kept.is_streamed
    with using_threads(1):
        expected = streamed.multiply(v)
    with using_threads(3):
        for matrix in streamed, half, kept, half, kept:
            np.testing.assert_array_equal(matrix.multiply(v), expected)


def test_zero_vectors_give_zero_and_missing_values_are_refused():
    matrix = GenotypeMatrix(open_genotypes(random_calls(np.random.default_rng(0), 50, 20)))
    assert not matrix.multiply(np.zeros(50)).any()
    assert matrix.multiply(np.zeros((50, 0))).shape == (50, 0)
    with pytest.raises(ValueError, match="finite"):
        matrix.multiply(np.r_[np.nan, np.ones(49)])
