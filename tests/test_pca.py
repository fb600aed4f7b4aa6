import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.io.tsv import write_tsv
from heritas.memory import using_memory
from heritas.relatedness import VariantModel, component_grms
from heritas.relatedness.operator import GrmOperator, standardised_components
from twins.genotypes import random_calls
from twins.operators import Dense, per_pair_grm

SIZES = [120, 80, 40]
POPULATION = np.repeat([1, 2, 3], SIZES)


@pytest.fixture(scope="module")
def calls():
    rng = np.random.default_rng(0)
    frequency = rng.uniform(0.25, 0.75, 1500) + rng.uniform(-0.2, 0.2, (3, 1500))
    return rng.binomial(2, frequency[POPULATION - 1]).astype(float)


@pytest.fixture(scope="module")
def result(calls):
    return heritas.pca(calls, pcs=4)


def with_gaps(calls, rate):
    return np.where(np.random.default_rng(1).random(calls.shape) < rate, np.nan, calls)


def test_genotypes_stored_grms_and_python_operators_give_the_dense_decomposition(calls, result):
    square, grm = per_pair_grm(calls), heritas.grm(calls)
    values, vectors = np.linalg.eigh(square)
    written_in_python = GrmOperator(Dense(square), np.diag(square), grm.samples)
    for found in result, heritas.pca(grm, pcs=4), heritas.pca(written_in_python, pcs=4):
        assert found.converged
        np.testing.assert_allclose(found.eigenvalues, values[:-5:-1], rtol=2e-6)
        np.testing.assert_allclose(abs(found.eigenvectors), abs(vectors[:, :-5:-1]), atol=2e-5)
        np.testing.assert_allclose(found.eigenvectors, result.eigenvectors, atol=2e-5)
        np.testing.assert_allclose(found.variance_shares, values[:-5:-1] / values.sum(), rtol=2e-6)


def test_without_missing_calls_the_operator_is_the_grm_of_any_model():
    rng = np.random.default_rng(2)
    view = heritas.open_genotypes(random_calls(rng, 150, 400, lowest_frequency=0.003))
    annotations = pd.DataFrame({"all": np.ones(400), "some": rng.uniform(-1, 1, 400).clip(0)})
    model = VariantModel.from_annotations(annotations).weighted(power=-0.25)
    matrices = standardised_components(view, model, limbs=3, reserve=0)
    for z, stored in zip(matrices.values(), component_grms(view, model), strict=True):
        square = GrmOperator.of_genotypes(z).matrix.multiply(np.eye(150))
        np.testing.assert_allclose(square, stored.to_numpy(), atol=2e-5)


@pytest.mark.parametrize("shape", [(240, 1), (1, 1500)], ids=["by sample", "by variant"])
def test_uneven_call_rates_leave_the_per_pair_grm_unbiased(calls, shape):
    gappy = with_gaps(calls, np.random.default_rng(3).choice([0, 0.45], shape))
    view = heritas.open_genotypes(gappy)
    z = standardised_components(view, VariantModel.single(1500), limbs=3, reserve=0)["G"]
    found, expected = GrmOperator.of_genotypes(z).matrix.multiply(np.eye(240)), per_pair_grm(gappy)
    np.testing.assert_allclose(np.diag(found), np.diag(expected), rtol=1e-5)
    found, expected = (square[np.tril_indices(240, -1)] for square in (found, expected))
    assert found @ expected / (expected @ expected) == pytest.approx(1, abs=0.003)
    assert np.corrcoef(found, expected)[0, 1] > 0.999


def test_shards_of_variants_add_up(calls):
    view = heritas.open_genotypes(with_gaps(calls, 0.05))
    halves = VariantModel.from_labels(np.arange(1500) % 2)
    shards = standardised_components(view, halves, limbs=3, reserve=0).values()
    products = Dense(sum(shard.multiply(np.eye(240)) for shard in shards))
    sums = np.sum([shard.sample_sums() for shard in shards], axis=0)
    found = heritas.pca(GrmOperator.of_sums(products, *sums, view, "G"), pcs=3)
    np.testing.assert_allclose(found.eigenvalues, heritas.pca(view, pcs=3).eigenvalues, rtol=2e-6)


def test_more_pcs_than_the_rank_have_eigenvalue_zero_and_no_loading(calls):
    found = heritas.pca(calls[:, :3], pcs=5)
    assert found.converged
    np.testing.assert_allclose(found.eigenvalues[3:], 0, atol=1e-4)
    assert not found.loadings[["PC4", "PC5"]].to_numpy().any()


def test_subsets_are_the_populations_by_falling_size(result):
    np.testing.assert_array_equal(result.subsets(3).subset, POPULATION)


def test_few_samples_get_the_same_pcs_from_their_stored_products(calls, monkeypatch):
    few = with_gaps(calls, 0.05)[::2]
    stored = heritas.pca(few, pcs=2)
    monkeypatch.setattr("heritas.ancestry.components.MOST_STORED", 0)
    streamed = heritas.pca(few, pcs=2)
    np.testing.assert_allclose(stored.eigenvalues, streamed.eigenvalues, rtol=2e-6)
    np.testing.assert_allclose(stored.eigenvectors, streamed.eigenvectors, atol=2e-5)
    assert not np.array_equal(stored.eigenvectors, streamed.eigenvectors)


def test_projection_returns_the_samples_own_scores(calls, result):
    np.testing.assert_allclose(
        heritas.project(calls, result).scores, result.eigenvectors, atol=1e-5
    )


def test_new_samples_with_missing_calls_join_their_populations(calls):
    known = heritas.pca(calls[::2], pcs=2)
    new = with_gaps(calls[1::2], 0.3)
    new[0] = np.nan
    placed = heritas.project(new, known)
    scores = placed.scores
    assert np.isnan(scores[0]).all()
    assert placed.notes[0].endswith("no scores: 0.")
    centres = pd.DataFrame(known.eigenvectors).groupby(POPULATION[::2]).mean().to_numpy()
    nearest = np.linalg.norm(scores[1:, None] - centres, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(nearest + 1, POPULATION[3::2])


@pytest.mark.parametrize("alleles", ["AG", "01"])
def test_saved_loadings_match_renamed_reordered_and_swapped_variants(calls, tmp_path, alleles):
    one, other = alleles
    variants = pd.DataFrame({"position": np.arange(1500) + 1, "allele": one, "other_allele": other})
    known = heritas.pca(heritas.open_genotypes(calls, variants=variants), pcs=2)
    write_tsv(known.loadings, tmp_path / "loadings.tsv")
    changed, swapped = calls.copy(), variants.assign(id="other", chromosome="chr1")
    changed[:, ::3] = 2 - changed[:, ::3]
    swapped.loc[::3, ["allele", "other_allele"]] = [other, one]
    view = heritas.open_genotypes(changed[:, ::-1], variants=swapped[::-1])
    found = heritas.project(view, tmp_path / "loadings.tsv")
    np.testing.assert_allclose(found.scores, known.eigenvectors, atol=1e-5)


def test_bad_requests_name_their_cause(calls, result):
    stored = heritas.pca(heritas.grm(calls), pcs=1)
    for message, request in {
        "from 1 to the 240 samples": lambda: heritas.pca(calls, pcs=241),
        "must be an integer": lambda: heritas.pca(calls, pcs=2.0),
        "monomorphic": lambda: heritas.pca(np.zeros((20, 5))),
        "no loadings": lambda: heritas.project(calls, stored),
        "Only 100 of the 1,500": lambda: heritas.project(calls[:, :100], result),
        "no column frequency": lambda: heritas.project(
            calls, result.loadings.drop(columns="frequency")
        ),
        "between 0 and 1": lambda: heritas.project(calls, result.loadings.assign(frequency=1)),
        "between 1 and 4": lambda: heritas.project(calls, result, pcs=5),
        "distinct samples": lambda: result.subsets(0),
    }.items():
        with pytest.raises(InputError, match=message):
            request()
    with using_memory("50M"), pytest.raises(InputError, match="needs about"):
        heritas.pca(calls)


def test_variants_that_do_not_vary_among_the_new_samples_still_count(calls, result):
    """PLINK then writes 0 for the allele that it has not seen, and counts that one."""
    new, variants = calls[:2].copy(), result.loadings[["id", "allele", "other_allele"]].copy()
    is_fixed = (new == 2).all(axis=0)
    new[:, is_fixed] = 0
    variants.loc[is_fixed, "other_allele"] = variants.allele[is_fixed]
    variants.loc[(new == 0).all(axis=0), "allele"] = "0"
    found = heritas.project(heritas.open_genotypes(new, variants=variants), result, pcs=2)
    np.testing.assert_allclose(found.scores, result.eigenvectors[:2, :2], atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_many_pcs_draw_no_warning(calls):
    few = calls[:120, :200]
    assert heritas.project(few, heritas.pca(few, pcs=110)).to_frame().shape == (120, 112)
