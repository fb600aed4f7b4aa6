import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heritas
from heritas import _core
from heritas.relatedness import Grm, VariantModel, component_grms, recipe
from heritas.samples import Samples
from heritas.simulation import simulate_genotypes
from twins import relatedness as twin
from twins.genotypes import random_calls

seeds = st.integers(0, 2**32 - 1)
missing_rates = st.sampled_from([0, 0.003, 0.04, 0.45])


def assert_matches(result, expected):
    values, counts = expected
    assert twin.largest_error(result.values, twin.lower(values)) < 1e-6
    np.testing.assert_array_equal(result.variant_counts, twin.lower(counts))


@given(seeds, st.integers(8, 330), st.integers(20, 2500), missing_rates)
def test_hard_calls(isa, seed, samples, variants, missing):
    calls = random_calls(np.random.default_rng(seed), samples, variants, missing, 0.002)
    assert_matches(heritas.grm(calls), twin.grm(calls))


@given(seeds, st.integers(8, 200), st.floats(-1.5, 0.5), missing_rates)
def test_weights_powers_and_supplied_frequencies(isa, seed, samples, power, missing):
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, samples, 900, missing, 0.005)
    weights = rng.exponential(size=900) ** 2 * (rng.random(900) < 0.8)
    frequency = np.clip(twin.frequencies(calls) + rng.normal(0, 0.02, 900), 0, 1)
    assert_matches(
        heritas.grm(calls, weights=weights, power=power, frequencies=frequency),
        twin.grm(calls, weights, power, frequency),
    )


@given(seeds, st.integers(8, 200), st.integers(20, 5000), missing_rates)
def test_dosages(isa, seed, samples, variants, missing):
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, samples, variants, missing, 0.002)
    blur = rng.normal(0, 0.2, calls.shape) * (rng.random(calls.shape) < rng.random(variants) ** 4)
    dosages = np.clip(calls + blur, 0, 2).astype(np.float32).astype(float)
    assert_matches(heritas.grm(dosages), twin.grm(dosages))


def test_many_windows_tiles_and_batches_of_missing_calls(isa, monkeypatch):
    monkeypatch.setattr(recipe, "WINDOW_VARIANTS", 11_000)
    rng = np.random.default_rng(1)
    parts = [(11_000, 0.4, 0.02), (5000, 0.002, 0.05), (40_000 * ("512" in isa), 0.03, 0.001)]
    calls = np.hstack([random_calls(rng, 610, *part) for part in parts])
    calls[1] = calls[0]
    result = heritas.grm(calls, threads=3)
    assert_matches(result, twin.grm(calls))
    np.testing.assert_array_equal(heritas.grm(calls, threads=1).values, result.values)


@pytest.mark.skipif("avx512-popcount" not in _core.supported_isas(), reason="needs that CPU")
@pytest.mark.parametrize(
    ("samples", "variants", "missing", "power"),
    [(101, 700, 0.1, 0), (1001, 250_000, 0, -1), (3001, 128_000, 0.003, -1)],
)
def test_variants_that_share_their_weights(samples, variants, missing, power):
    genotypes = simulate_genotypes(samples, variants, maf=(0.05, 0.5), missing=missing, seed=2)
    result, last = heritas.grm(genotypes, power=power), np.arange(samples - 60, samples)
    calls = genotypes.select_samples(last).dosages().T.astype(float)
    expected = twin.grm(calls, power=power, frequency=genotypes.summary.frequency)
    assert_matches(result.select_samples(last), expected)
    _core.use_isa("avx512")
    try:
        by_int8 = heritas.grm(genotypes, power=power)
    finally:
        _core.use_isa("avx512-popcount")
    assert power == 0 or not np.array_equal(by_int8.values, result.values)


@pytest.mark.skipif("avx512" not in _core.supported_isas(), reason="needs that CPU")
@pytest.mark.parametrize(
    ("samples", "variants", "blur", "missing", "lowest_maf"),
    [(131, 30_001, 0.2, 0, 0.02), (515, 36_000, 0, 0.1, 0.05), (41, 150_000, 0.1, 0.2, 0.1)],
)
def test_values_rounded_to_int16(samples, variants, blur, missing, lowest_maf):
    rng = np.random.default_rng(3)
    calls = random_calls(rng, samples, variants, missing, lowest_maf).astype(np.float32)
    if blur:
        calls = np.clip(calls + blur * rng.standard_normal(calls.shape, np.float32), 0, 2)
    calls[1] = calls[0]  # Their products are the largest that the scales allow.
    genotypes = heritas.open_genotypes(calls)
    result = heritas.grm(genotypes, threads=3)
    assert_matches(result, twin.grm(calls.astype(float)))
    band = recipe.GrmRecipe.of(genotypes).rows(range(35, samples), recipe.Room(1 << 33))
    np.testing.assert_array_equal(band.values, result.values[35 * 36 // 2 :])
    _core.use_isa("avx2")
    try:
        assert np.abs(heritas.grm(genotypes).values - result.values).max() > 2e-7
    finally:
        _core.use_isa(_core.supported_isas()[-1])


@given(seeds)
def test_components_may_overlap(seed):
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, 60, 300, 0.02)
    annotations = pd.DataFrame(rng.random((300, 3)) < 0.5, columns=list("abc"))
    grms = component_grms(heritas.open_genotypes(calls), VariantModel.from_annotations(annotations))
    for result, name in zip(grms, "abc", strict=True):
        expected, _ = twin.grm(calls[:, annotations[name]])
        assert result.name == name
        assert twin.largest_error(result.to_numpy(), expected) < 1e-6


@given(seeds, st.integers(1, 1200), st.integers(1, 70))
def test_packed_product_and_selection(isa, seed, size, width):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=size * (size + 1) // 2).astype(np.float32)
    matrix, block = Grm(values, Samples.named(range(size))), rng.normal(size=(size, width))
    np.testing.assert_allclose(matrix @ block, matrix.to_numpy() @ block, rtol=0, atol=1e-10)
    chosen = rng.permutation(size)[: 1 + size // 3]
    expected = matrix.to_numpy()[np.ix_(chosen, chosen)]
    np.testing.assert_array_equal(matrix.select_samples(chosen).to_numpy(), expected)
