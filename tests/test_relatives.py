"""Unrelated sets and treelet smoothing."""

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.memory import using_memory
from heritas.relatedness import related_pairs, smooth_grm, threshold_by_subsampling, unrelated
from twins import relatives as twin


def grm_of_pairs(size, pairs):
    matrix = np.eye(size)
    for first, second in pairs:
        matrix[first, second] = matrix[second, first] = 0.5
    return pd.DataFrame(matrix, index=list("abcdefgh")[:size])


def test_a_trio_keeps_both_parents_and_a_pair_its_earlier_or_preferred_member():
    pairs = related_pairs(grm_of_pairs(6, [(0, 1), (0, 2), (3, 4)]))
    assert pairs.to_frame()[["IID1", "IID2"]].sum(axis=1).tolist() == ["ab", "ac", "de"]
    assert np.flatnonzero(unrelated(pairs)).tolist() == [1, 2, 3, 5]
    preferred = unrelated(pairs, priority=[1, 0, 0, np.nan, 0, 0])
    assert np.flatnonzero(preferred).tolist() == [1, 2, 4, 5]


def test_samples_that_cannot_be_kept_do_not_cost_their_relatives():
    pairs = related_pairs(grm_of_pairs(3, [(0, 1), (0, 2)]))
    assert unrelated(pairs, among=[True, False, False]).tolist() == [True, False, False]
    with pytest.raises(InputError, match="True or False for each of the 3"):
        unrelated(pairs, among=[0, 1, 2])


def test_more_pairs_than_fit_in_memory_are_refused():
    with using_memory("1M"), pytest.raises(InputError, match="79,800 pairs"):
        related_pairs(np.ones((400, 400)))


def test_the_search_improves_on_the_greedy_rule():
    upper = np.triu(np.random.default_rng(0).random((400, 400)) < 0.05, 1)
    kept = unrelated(related_pairs(upper | upper.T, 0.5))
    assert kept.sum() > twin.lowest_degree_first(upper | upper.T).sum()


def test_subsampling_finds_a_lambda_that_removes_most_of_the_noise():
    calls, expected = twin.family_calls(np.random.default_rng(1), 100, 4, 5000)
    raw, choice = heritas.grm(calls), threshold_by_subsampling(calls)
    smoothed = smooth_grm(raw, choice.threshold)
    before, after = (
        np.std((g.to_numpy() - expected)[np.tri(400, k=-1) > 0]) for g in (raw, smoothed)
    )
    assert after < before / 4
    assert not smoothed.notes


def test_the_loss_is_the_error_in_predicting_the_other_half():
    calls, _ = twin.family_calls(np.random.default_rng(2), 10, 3, 400)
    chromosomes = pd.DataFrame({"chromosome": np.repeat(["1", "2"], 200)})
    genotypes = heritas.open_genotypes(calls, variants=chromosomes)
    halves = [heritas.grm(half).to_numpy() for half in np.split(calls, 2, axis=1)]
    errors = [twin.smooth(training, 0.2) - test for training, test in (halves, halves[::-1])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(heritas.relatedness.treelets, "FEWEST_CHROMOSOMES", 2)
        choice = threshold_by_subsampling(genotypes, thresholds=[0.2], splits=1)
    expected = np.mean(np.array(errors)[:, np.tri(30, k=-1) > 0] ** 2)
    np.testing.assert_allclose(choice.losses, [expected], rtol=1e-4)


def test_smoothing_unrelated_samples_is_flagged():
    calls, _ = twin.family_calls(np.random.default_rng(3), 200, 1, 2000)
    assert "Few of these samples" in smooth_grm(heritas.grm(calls), 0.08).notes[0]


def test_an_indefinite_result_is_flagged():
    star = grm_of_pairs(8, [(0, other) for other in range(1, 8)])
    smoothed = smooth_grm(star, 0.01)
    assert f"{np.linalg.eigvalsh(smoothed.to_numpy())[0]:.2g}" in smoothed.notes[0]


@pytest.mark.parametrize("matrix", [np.zeros((5, 5)), np.eye(5), np.ones((5, 5)), -np.eye(1)])
def test_degenerate_matrices_survive_smoothing(matrix):
    np.testing.assert_allclose(smooth_grm(matrix, 0.1).to_numpy(), matrix, atol=1e-12)


@pytest.mark.parametrize("threshold", [-1, np.nan])
def test_a_bad_lambda_is_refused(threshold):
    with pytest.raises(InputError, match="at least 0"):
        smooth_grm(np.eye(3), threshold)
