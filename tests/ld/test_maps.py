"""Maps, windows and options as users give them."""

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError, ld
from heritas.memory import using_memory
from twins import ld as twin

VARIANTS = 700


@pytest.fixture(scope="module")
def calls():
    return twin.linked_calls(np.random.default_rng(0), 150, VARIANTS, 0.01, lowest_frequency=0.05)


@pytest.fixture
def positions():
    position = 3000 * np.tile(np.arange(1, VARIANTS // 2 + 1), 2)
    chromosome = np.repeat(["2L", "scaffold_9"], VARIANTS // 2)
    return pd.DataFrame({"chromosome": chromosome, "position": position, "cm": position / 2**20})


def everything(calls, positions, **options):
    genotypes = heritas.open_genotypes(calls, variants=positions)
    result = heritas.ldscore(genotypes, **options)
    return np.c_[
        result.scores,
        result.regional(),
        ld.prune(genotypes, **options),
        ld.thin(genotypes, **options),
        ld.ldak_weights(genotypes, **options),
    ]


def test_the_order_of_the_file_does_not_matter(calls, positions):
    order = np.random.default_rng(1).permutation(VARIANTS)
    shuffled = everything(calls[:, order], positions.iloc[order])
    np.testing.assert_allclose(shuffled, everything(calls, positions)[order], atol=1e-7)


@pytest.mark.parametrize("position", [-9, 0])
def test_unplaced_variants_stay_out_of_windows(calls, positions, position):
    placed = np.arange(VARIANTS) % 7 != 0
    expected = everything(calls[:, placed], positions[placed])
    positions.loc[~placed, "position"] = position
    found = everything(calls, positions)
    np.testing.assert_array_equal(found[placed], expected)
    np.testing.assert_array_equal(found[~placed], np.tile([np.nan, np.nan, 1, 1, 1], (100, 1)))


def test_constant_variants_are_dropped_and_counted(calls, positions):
    calls = calls.copy()
    calls[:, :3] = [0, 1, np.nan]
    positions.loc[5, "position"] = 0
    np.testing.assert_array_equal(
        everything(calls, positions)[:3], np.tile([np.nan, np.nan, 0, 0, 0], (3, 1))
    )
    result = heritas.ldscore(heritas.open_genotypes(calls, variants=positions))
    assert [(count.removed, count.remaining) for count in result.counts[-2:]] == [
        (1, 699),
        (3, 696),
    ]
    assert result.m == 696


def test_results_are_identical_on_any_number_of_threads(calls, positions):
    np.testing.assert_array_equal(
        everything(calls, positions, threads=1), everything(calls, positions, threads=5)
    )


def test_results_do_not_depend_on_how_the_work_is_cut(calls, positions, monkeypatch):
    monkeypatch.setattr(ld.weights, "SECTION_VARIANTS", 80)
    expected = everything(calls, positions)
    monkeypatch.setattr(ld.band, "MOST_IN_BLOCK", 50)
    monkeypatch.setattr(ld.pruning, "PAIRS_AT_ONCE", 1)
    monkeypatch.setattr(ld.weights, "PAIRS_AT_ONCE", 1)
    np.testing.assert_allclose(everything(calls, positions), expected, atol=1e-7)


def test_the_three_units_agree_on_an_even_map(calls, positions):
    genotypes = heritas.open_genotypes(calls, variants=positions)
    expected = heritas.ldscore(genotypes, window_kb=30).scores
    for window in [{"window_cm": 30000 / 2**20}, {"window_variants": 10}]:
        np.testing.assert_array_equal(heritas.ldscore(genotypes, **window).scores, expected)


def test_unadjusted_scores_sum_plain_r2(calls, positions):
    result = heritas.ldscore(heritas.open_genotypes(calls, variants=positions), adjust=False)
    np.testing.assert_allclose(
        result.scores, (twin.r2(calls) * twin.within(positions, 1000)).sum(1)
    )


@pytest.mark.parametrize(("factor", "cause"), [(0, "all zero"), (0.01, "Morgans")])
def test_a_map_that_is_not_in_centimorgans_is_refused(calls, positions, factor, cause):
    positions["cm"] *= factor
    with pytest.raises(InputError, match=f"{cause}.*--ld-wind-kb"):
        heritas.ldscore(heritas.open_genotypes(calls, variants=positions), window_cm=1)


def test_a_zero_within_a_genetic_map_is_unplaced(calls, positions):
    positions.loc[[0, 200], "cm"] = 0
    result = heritas.ldscore(heritas.open_genotypes(calls, variants=positions), window_cm=1)
    assert np.flatnonzero(~result.scored).tolist() == [200]


def test_without_positions_only_counts_make_windows(calls):
    with pytest.raises(InputError, match="number of variants"):
        heritas.ldscore(calls)
    assert heritas.ldscore(calls, window_variants=20).scored.all()
    assert 0 < ld.prune(calls).sum() < VARIANTS


@pytest.mark.parametrize("function", [ld.ldscore, ld.prune, ld.thin, ld.ldak_weights])
def test_a_window_that_cannot_fit_is_refused(calls, positions, function):
    with using_memory("20K"), pytest.raises(InputError, match="narrower window"):
        function(heritas.open_genotypes(calls, variants=positions))


def test_data_with_no_variation(positions):
    genotypes = heritas.open_genotypes(np.ones((9, VARIANTS)), variants=positions)
    assert not any(function(genotypes).any() for function in (ld.prune, ld.thin, ld.ldak_weights))
    with pytest.raises(InputError, match="No placed variant varies"):
        ld.ldscore(genotypes)


@pytest.mark.parametrize("solver", ["nnls", "simplex", "quick"])
def test_lone_variants_have_weight_one_and_copies_share_it(calls, solver):
    positions = pd.DataFrame({"chromosome": ["1", "2", "3", "3"], "position": [5, 5, 5, 6]})
    genotypes = heritas.open_genotypes(calls[:, [0, 1, 2, 2]], variants=positions)
    first, second, *copies = ld.ldak_weights(genotypes, solver=solver, thin_r2=None)
    np.testing.assert_allclose([first, second, sum(copies)], 1)
    np.testing.assert_allclose(ld.ldak_weights(genotypes, solver=solver), [1, 1, 0, 1])


@pytest.mark.parametrize("soft", [1, 0.7])
def test_a_threshold_of_one_thins_exact_copies(soft):
    calls = np.repeat(np.random.default_rng(2).binomial(2, 0.3, (977, 40)), 2, axis=1) * soft
    assert ld.thin(calls, r2=1, window_variants=5).tolist() == [False, True] * 40


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ld.ldscore, {"window_kb": 0}, "positive number"),
        (ld.ldscore, {"window_kb": np.nan}, "positive number"),
        (ld.ldscore, {"window_variants": 2.5}, "whole number"),
        (ld.ldscore, {"window_kb": 5, "window_cm": 1}, "one window"),
        (ld.prune, {"r2": 20}, "at most 1"),
        (ld.prune, {"window_variants": 1}, "at least 2"),
        (ld.prune, {"window_variants": 5, "step": 50}, "step"),
        (ld.prune, {"window_kb": 5, "step": 5}, "one variant"),
        (ld.thin, {"r2": 0}, "above 0"),
        (ld.ldak_weights, {"solver": "fast"}, "nnls, simplex or quick"),
        (ld.ldak_weights, {"min_r2": 2}, "between 0 and 1"),
        (ld.ldak_weights, {"half_life": -1}, "half-life"),
    ],
)
def test_bad_options_are_named(calls, positions, function, options, message):
    with pytest.raises(InputError, match=message):
        function(heritas.open_genotypes(calls, variants=positions), **options)


def test_spellings_of_a_chromosome_share_windows():
    calls = np.random.default_rng(0).integers(0, 3, (30, 6))

    def scores(labels):
        variants = pd.DataFrame({"chromosome": labels * 3, "position": range(1, 7)})
        return ld.ldscore(heritas.open_genotypes(calls, variants=variants)).scores

    np.testing.assert_array_equal(scores(["1", "chr01"]), scores(["1", "1"]))
