"""Each route to the multivariate likelihood against its definition."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from heritas import _core, read_grm
from heritas.multivariate import routes
from heritas.multivariate.fitting import Fitter
from heritas.multivariate.matrices import pack, unpack
from heritas.multivariate.records import Records, Term
from heritas.runtime import using_threads
from twins import multivariate as twin

seeds = st.integers(0, 2**32 - 1)
ROUTES = {
    "lines": "balanced",
    "nested": "balanced",
    "uneven": "spectral",
    "grm": "spectral",
    "crossed": "sparse",
    "pedigree": "sparse",
    "grms": "dense",
}


def random_parents(rng, count):
    """With unknown parents, selfing and close inbreeding."""
    return np.array([rng.integers(-1, max(own, 0), 2) for own in range(count)]).reshape(-1, 2)


def random_grm(rng, count, variants=30):
    dosages = rng.normal(size=(count, variants))
    dosages -= dosages.mean(axis=0)
    return read_grm(dosages @ dosages.T / variants)


def random_records(rng, design, traits, count=48):
    everyone = np.arange(count)
    uneven = Term("a", rng.permutation(np.append(np.arange(9), rng.integers(0, 9, count - 9))))
    animals = Term("animal", rng.integers(0, 40, count), random_parents(rng, 40))
    grm = Term("grm", everyone, grm=random_grm(rng, count))
    shuffled = rng.permutation(count)
    terms = {
        "lines": (Term("line", shuffled // 4),),
        "nested": (Term("dam", shuffled // 2), Term("sire", shuffled // 6)),
        "uneven": (uneven,),
        "grm": (grm,),
        "crossed": (uneven, Term("b", everyone % 7)),
        "pedigree": (animals, uneven),
        "grms": (grm, animals, uneven),
    }[design]
    kinships = [
        term.grm.to_numpy()
        if term.grm
        else term.levels[:, None] == term.levels
        if term.is_factor
        else twin.relationship_matrix(term.parents)[np.ix_(term.levels, term.levels)]
        for term in terms
    ]
    values = rng.normal(size=(count, traits))
    for kinship in kinships:
        values += rng.multivariate_normal(np.zeros(count), kinship, check_valid="ignore")[:, None]
    effects = 1 if ROUTES[design] == "balanced" else 3
    columns = np.column_stack([np.ones(count), rng.normal(size=count), everyone % 3 == 0])
    applies = np.ones((effects, traits), dtype=bool)
    if design not in ("lines", "nested", "uneven"):
        applies[2, 1:] = False
        values[rng.random(values.shape) < 0.1] = np.nan
    names = tuple("abcd"[:traits])
    return Records.of(names, values, columns[:, :effects] / count**0.5, applies, terms), kinships


def route_and_twin(rng, design, traits, count=48):
    records, kinships = random_records(rng, design, traits, count)
    with mock.patch.object(routes, "_is_spectral_cheaper", return_value=True):
        route = routes.route_for(records)
    assert route.name == ROUTES[design]
    df = records.is_seen.sum(axis=0) - records.applies.sum(axis=0)
    offset = routes.log_likelihood_offset(records, route) + df @ np.log(records.deviations)
    data = kinships, records.values, records.columns, records.applies
    return records, route, offset, lambda point: twin.evaluate(point, *data)


def random_point(rng, terms, traits, noise):
    loadings = rng.normal(size=(terms + 1, traits, traits))
    matrices = loadings @ loadings.mT / 10 + noise * (loadings + loadings.mT)
    matrices[-1] += np.eye(traits)
    return pack(matrices)


@pytest.mark.parametrize("design", ROUTES)
@settings(max_examples=12)
@given(seed=seeds, traits=st.integers(1, 3), noise=st.sampled_from([0, 0.02]))
def test_likelihood_score_and_information(design, seed, traits, noise):
    rng = np.random.default_rng(seed)
    records, route, offset, expected_at = route_and_twin(rng, design, traits)
    point = random_point(rng, len(records.terms), traits, noise)
    found, expected = route.model.evaluate(point), expected_at(point)
    assert (found is None) == (expected is None)
    if found:
        assert found[0] + offset == pytest.approx(expected[0], abs=1e-5)
        for ours, theirs in zip(found[1:], expected[1:], strict=True):
            assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())


@given(seed=seeds, shift=st.floats(0, 0.3))
def test_sparse_equations_know_where_v_is_positive_definite(seed, shift):
    rng = np.random.default_rng(seed)
    _, route, _, expected_at = route_and_twin(rng, "pedigree", 2)
    point = random_point(rng, 2, 2, 0) - pack(shift * rng.random((3, 1, 1)) * np.eye(2))
    assert (route.model.evaluate(point) is None) == (expected_at(point) is None)


def test_sparse_equations_with_wide_fronts_equal_the_dense_ones():
    rng = np.random.default_rng(1)
    count, traits = 900, 3
    terms = [Term("animal", np.arange(count), random_parents(rng, count))]
    terms += [Term(name, rng.permutation(count) % 150) for name in "ab"]
    values = np.where(rng.random((count, traits)) < 0.2, np.nan, rng.normal(size=(count, traits)))
    design = values, np.full((count, 1), count**-0.5), np.ones((1, traits), dtype=bool)
    point = random_point(rng, 3, traits, 0)
    point[:6] = [0.2, 0.2, 0.2, 0, 0, -0.001]  # singular, and a little indefinite
    with using_threads(2):
        sparse = _core.SparseModel([term.sparse for term in terms], *design).evaluate(point)
        dense = _core.DenseModel(tuple(term.packed for term in terms), *design).evaluate(point)
    for ours, theirs in zip(sparse, dense, strict=True):
        assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.parametrize("design", ROUTES)
@pytest.mark.parametrize("structure", ["semidefinite", 1])
def test_reduced_rank_fits_meet_the_conditions_of_a_maximum(design, structure):
    """With S the gradient in a matrix G, S G = 0; and where G may grow, no direction gains."""
    records, route, _, expected_at = route_and_twin(np.random.default_rng(3), design, 3, 96)
    fitter = Fitter(3, len(records.terms), 0)
    (fitted,) = fitter.fit([route.model], route.start[None], structure)
    assert fitted.converged
    matrices = unpack(fitted.fit.parameters, 3)
    gradients = unpack(expected_at(fitted.fit.parameters)[1], 3) * (1 + np.eye(3)) / 2
    assert_allclose(gradients @ matrices, 0, atol=2e-3)
    assert np.linalg.eigvalsh(matrices).min() > -1e-12
    assert np.linalg.eigvalsh(gradients[structure == 1 :]).max() < 2e-3
    assert structure != 1 or np.linalg.matrix_rank(matrices[0], 1e-9) == 1


@pytest.mark.parametrize("design", ["uneven", "grm", "pedigree", "grms"])
def test_one_step_estimates_have_the_mean_and_spread_of_reml(design):
    rng = np.random.default_rng(5)
    records, route, _, _ = route_and_twin(rng, design, 2)
    point = random_point(rng, len(records.terms), 2, 0)
    with using_threads(2):
        estimates = route.model.one_step_estimates(point, 2000, 1)
    with using_threads(1):
        assert_allclose(route.model.one_step_estimates(point, 2000, 1), estimates, atol=1e-9)
    z = (estimates[1:].mean(axis=0) - point) / estimates[1:].std(axis=0) * 2000**0.5
    assert np.abs(z).max() < 4


@given(seed=seeds, count=st.integers(1, 60))
def test_pedigree_products_and_inbreeding(seed, count):
    parents = random_parents(np.random.default_rng(seed), count)
    term, expected = _core.RandomTerm(parents, np.arange(count)), twin.relationship_matrix(parents)
    assert_allclose(term.multiply(np.eye(count)), expected, atol=1e-12)
    assert_allclose(term.inbreeding, np.diag(expected) - 1, atol=1e-12)


@settings(max_examples=12)
@given(seed=seeds, count=st.integers(4, 260), width=st.integers(1, 19), is_large=st.booleans())
def test_rotation_to_the_spectrum(isa, seed, count, width, is_large):
    rng = np.random.default_rng(seed)
    grm, block = random_grm(rng, count, 100), rng.normal(size=(count, width))
    basis, contrasts = np.hsplit(np.linalg.svd(rng.normal(size=(count, 2))).U, [2])
    with using_threads(2):
        values, rotated = _core.rotate_to_spectrum(grm.values, basis, block, is_large)
    within, projected = contrasts.T @ grm.to_numpy() @ contrasts, contrasts.T @ block
    tolerance = 1e-5 if is_large else 1e-10
    assert_allclose(np.sort(values), np.linalg.eigvalsh(within), atol=tolerance)
    solved = np.linalg.solve(within + np.eye(count - 2), projected)
    assert_allclose(
        rotated.T / (1 + values) @ rotated, projected.T @ solved, atol=count * tolerance
    )
