import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import heritas
from heritas.io.grm import packed_size
from heritas.relatedness import bands, related_pairs
from heritas.relatedness.recipe import GrmRecipe, Room
from heritas.relatedness.relatives import pairs_by_bands
from twins import relatedness as twin
from twins.genotypes import random_calls

seeds = st.integers(0, 2**32 - 1)
missing_rates = st.sampled_from([0, 0.003, 0.04, 0.45])


@given(seeds, st.integers(8, 700), missing_rates, st.booleans(), st.sampled_from([5_000, 1 << 30]))
def test_any_run_of_rows(isa, seed, samples, missing, has_dosages, list_bytes):
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, samples, 400, missing, 0.002)
    if has_dosages:
        calls[:, ::2] = np.clip(calls[:, ::2] + rng.integers(-9, 9, (samples, 200)) / 64, 0, 2)
    recipe, room = GrmRecipe.of(heritas.open_genotypes(calls)), Room(1 << 17, list_bytes * 20)
    first, last = np.sort(rng.choice(samples + 1, 2, replace=False)).tolist()
    place = slice(packed_size(first), packed_size(last))

    band = recipe.rows(range(first, last), room)
    values, counts = band.values, band.counts
    expected, expected_counts = (twin.lower(square)[place] for square in twin.grm(calls))
    assert twin.largest_error(values, expected) < 2e-6
    np.testing.assert_array_equal(counts, expected_counts)
    if not has_dosages:
        np.testing.assert_array_equal(values, recipe.rows(range(samples), room).values[place])


@given(seeds, st.integers(8, 300), st.floats(0, 0.3), missing_rates)
def test_pairs_by_bands(monkeypatch, seed, samples, cutoff, missing):
    monkeypatch.setattr(bands, "MOST_ENTRIES", 5000)
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, samples, 200, missing)
    genotypes, square = heritas.open_genotypes(calls), twin.grm(calls)[0]
    axes = rng.normal(0, 0.2, (samples, 2))
    for pairs, expected in (
        (related_pairs(genotypes, cutoff), square),
        (pairs_by_bands(GrmRecipe.of(genotypes), cutoff, axes), square - axes @ axes.T),
    ):
        is_found = np.zeros((samples, samples), bool)
        is_found[pairs.second, pairs.first] = True
        is_wrong = is_found != np.tril(expected > cutoff, -1)
        assert (np.abs(expected[is_wrong] - cutoff) < 1e-5).all()
        assert is_found.sum() == len(pairs)
        np.testing.assert_allclose(pairs.relatedness, expected[is_found], atol=1e-5)
