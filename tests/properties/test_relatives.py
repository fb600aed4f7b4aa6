import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import heritas
from heritas.relatedness import Treelets, related_pairs, unrelated
from twins import relatives as twin

seeds = st.integers(0, 2**32 - 1)


def random_grm(rng, size, unit_diagonal=False):
    effects = rng.normal(size=(size, 30)) + rng.normal(size=(5, 30))[rng.integers(5, size=size)]
    matrix = effects @ effects.T / 60
    if unit_diagonal:
        matrix /= np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    return heritas.read_grm(matrix)


@given(seeds, st.integers(1, 60), st.floats(0.01, 1.5), st.booleans())
def test_smoothing(isa, seed, size, threshold, unit_diagonal):
    grm = random_grm(np.random.default_rng(seed), size, unit_diagonal)
    treelets = Treelets(grm)
    np.testing.assert_allclose(
        treelets.smooth(threshold).to_numpy(), twin.smooth(grm.to_numpy(), threshold), atol=3e-7
    )
    np.testing.assert_allclose(treelets.smooth(0).values, grm.values, atol=1e-12, rtol=0)


@given(seeds, st.integers(1, 150), st.floats(-1, 1))
def test_related_pairs(isa, seed, size, cutoff):
    grm = random_grm(np.random.default_rng(seed), size)
    pairs = related_pairs(grm, cutoff)
    second, first = np.nonzero(np.tril(grm.to_numpy() > np.float32(cutoff), -1))
    np.testing.assert_array_equal([pairs.first, pairs.second], [first, second])
    np.testing.assert_array_equal(pairs.relatedness, grm.to_numpy()[first, second])


@given(seeds, st.integers(1, 150), st.floats(-0.5, 0.8), st.sampled_from([0.5, 1]))
def test_unrelated_sets_are_maximal_and_beat_the_greedy_rule(seed, size, cutoff, share):
    rng = np.random.default_rng(seed)
    grm, among, priority = random_grm(rng, size), rng.random(size) < share, rng.random(size)
    kept = unrelated(related_pairs(grm, cutoff), among=among, priority=priority)
    related = (grm.to_numpy() > np.float32(cutoff)) & ~np.eye(size, dtype=bool)
    blockers = related & kept
    assert not (kept & ~among).any()
    assert not blockers[kept].any()
    assert blockers[among & ~kept].any(axis=1).all()
    assert kept.sum() >= twin.lowest_degree_first(related[among][:, among]).sum()
    could_stand_in = among & (blockers.sum(axis=1) == 1)
    assert (priority[could_stand_in] < priority[blockers[could_stand_in].argmax(axis=1)]).all()
