import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from threadpoolctl import threadpool_limits

import heritas
from heritas import _core, ld
from heritas.ld.windows import pair_counts
from twins import genotypes as genotype_twin
from twins import ld as twin

seeds = st.integers(0, 2**32 - 1)
sample_counts = st.integers(3, 300)
variant_counts = st.integers(20, 330)
missing_rates = st.sampled_from([0, 0.02, 0.6])
windows_kb = st.sampled_from([0.5, 7, 90, 1000])


@pytest.fixture(scope="module", autouse=True)
def serial_twins():
    """On a busy machine, BLAS's threads make the twins' many small products ten times slower."""
    with threadpool_limits(1):
        yield


def cohort(seed, samples, variants, missing):
    rng = np.random.default_rng(seed)
    calls, positions = (
        twin.linked_calls(rng, samples, variants, missing),
        twin.random_map(rng, variants),
    )
    calls[:3, 0] = [0, 1, 2]
    return calls, positions, heritas.open_genotypes(calls, variants=positions)


def band_values(calls, ends, block, as_dosages=False):
    values = np.full(pair_counts(ends).sum(), np.nan)
    band = _core.ValueBand(ends, values)
    for start in range(0, len(ends), block):
        part = calls[:, start : start + block]
        if as_dosages:
            band.add_dosages(np.ascontiguousarray(part.T, np.float32))
        else:
            packed = genotype_twin.pack(part, padding=start % 4)
            band.add_calls(packed, len(calls), _core.count_codes(packed, len(calls)))
    return values


def in_band(ends):
    rows = np.arange(len(ends))
    return (rows[:, None] < rows) & (rows < ends[:, None])


def random_ends(rng, variants, widest):
    ends = np.arange(1, variants + 1) + rng.integers(0, widest, variants)
    return np.minimum(np.maximum.accumulate(ends), variants)


@given(seeds, sample_counts, variant_counts, missing_rates, st.integers(1, 400), st.booleans())
def test_the_band_is_the_same_for_any_blocks(isa, seed, samples, variants, missing, block, soft):
    rng = np.random.default_rng(seed)
    calls = twin.linked_calls(rng, samples, variants, missing)
    calls = (calls * rng.uniform(0.8, 1, calls.shape)).astype(np.float32) if soft else calls
    ends = random_ends(rng, variants, rng.integers(1, variants))
    np.testing.assert_allclose(
        band_values(calls, ends, block, soft),
        twin.r2(calls.astype(float))[in_band(ends)],
        atol=1e-5 if soft else 1e-12,
    )


@pytest.mark.parametrize("missing", [0, 0.3])
def test_byte_counters_do_not_overflow(isa, missing):
    rng = np.random.default_rng(1)
    calls = twin.linked_calls(rng, 9001, 70, missing, lowest_frequency=0.015)
    calls[:, 1] = 2 * (np.arange(9001) < 4400)
    calls[:, 2] = 2 * (np.arange(9001) > 4600)
    calls[:, 3] = calls[:, 4] = np.arange(9001) < 500
    ends = np.full(70, 70)
    np.testing.assert_allclose(
        band_values(calls, ends, 70), twin.r2(calls)[in_band(ends)], atol=1e-12
    )


@settings(max_examples=settings().max_examples // 2)
@given(seeds, sample_counts, variant_counts, missing_rates, windows_kb, st.booleans())
def test_scores(isa, seed, samples, variants, missing, kb, soft):
    calls, positions, _ = cohort(seed, samples, variants, missing)
    genotypes = heritas.open_genotypes(calls * (0.75 if soft else 1), variants=positions)
    annotations = np.random.default_rng(seed).normal(size=(variants, 3)) * [1, 1e6, 1e-6]
    result = heritas.ldscore(genotypes, window_kb=kb, annotations=annotations)
    expected = twin.scores(calls, twin.within(positions, kb), np.c_[np.ones(variants), annotations])
    found, scale = np.c_[result.scores, result.partitioned], [1, 1, 1e6, 1e-6]
    np.testing.assert_allclose(found / scale, expected / scale, atol=1e-3 if soft else 1e-7)


@given(seeds, sample_counts, variant_counts, missing_rates, windows_kb)
def test_thinning(seed, samples, variants, missing, kb):
    calls, positions, genotypes = cohort(seed, samples, variants, missing)
    np.testing.assert_array_equal(
        ld.thin(genotypes, r2=0.4321, window_kb=kb), twin.thin(calls, positions, 0.4321, kb)
    )


@settings(max_examples=settings().max_examples // 2)
@given(seeds, sample_counts, variant_counts, missing_rates, st.integers(2, 150), st.floats(0, 1))
def test_pruning_by_count(isa, seed, samples, variants, missing, size, share):
    calls, positions, genotypes = cohort(seed, samples, variants, missing)
    step = max(1, int(share * size))
    windows = [
        rows[start : start + size]
        for rows in positions.groupby("chromosome").indices.values()
        for start in range(0, len(rows), step)
    ]
    np.testing.assert_array_equal(
        ld.prune(genotypes, r2=0.25, window_variants=size, step=step),
        twin.prune(calls, windows, 0.25),
    )


@pytest.mark.parametrize("missing", [0, 0.02])
def test_pruning_in_wide_windows_starts_with_near_pairs(missing):
    rng = np.random.default_rng(0)
    calls = twin.linked_calls(rng, 200, 1100, missing)
    calls[:, 600:900:7] = calls[:, 100:400:7]
    windows = [np.arange(start, min(start + 1000, 1100)) for start in (0, 400, 800)]
    kept = ld.prune(calls)
    np.testing.assert_array_equal(kept, twin.prune(calls, windows, 0.2, near=[32]))
    assert np.triu(twin.pairwise_r2(calls[:, :1000][:, kept[:1000]]), 1).max() <= 0.2


@given(seeds, sample_counts, st.integers(20, 100), missing_rates, windows_kb)
def test_pruning_by_distance(seed, samples, variants, missing, kb):
    calls, positions, genotypes = cohort(seed, samples, variants, missing)
    windows = [np.flatnonzero(row) for row in np.triu(twin.within(positions, kb))]
    np.testing.assert_array_equal(
        ld.prune(genotypes, r2=0.25, window_kb=kb), twin.prune(calls, windows, 0.25)
    )


@settings(max_examples=2 * settings().max_examples)
@given(seeds, sample_counts, st.integers(1, 330), st.integers(1, 330))
def test_weights_reach_the_least_squares_minimum(seed, samples, variants, widest):
    """Duplicate variants and few samples make many of these matrices singular."""
    rng = np.random.default_rng(seed)
    ends = random_ends(rng, variants, widest)
    upper = twin.r2(twin.linked_calls(rng, samples, variants)) * in_band(ends)
    start = rng.integers(0, 1 + variants // 4)
    stop = variants - rng.integers(0, 1 + variants // 4)
    (weights,) = _core.nonnegative_weights(ends, upper[in_band(ends)], [start], [stop])
    matrix = (upper + upper.T + np.eye(variants))[start:stop, start:stop]
    best = optimize.lsq_linear(matrix, np.ones(len(matrix)), (0, np.inf), "bvls", tol=1e-14).x
    assert weights.min() >= 0
    np.testing.assert_allclose(matrix @ weights, matrix @ best, atol=1e-6)
