"""Simulated genotypes have the structure that was asked for."""

import numpy as np
import pytest

import heritas
from heritas.simulation import simulate_genotypes


def hudson_fst(genotypes):
    calls = genotypes.dosages()
    groups = [calls[:, genotypes.source.population == code] for code in (0, 1)]
    first, second = (group.mean(axis=1) / 2 for group in groups)
    noise = sum(
        p * (1 - p) / (2 * g.shape[1] - 1) for p, g in zip((first, second), groups, strict=True)
    )
    return ((first - second) ** 2 - noise).sum() / (first + second - 2 * first * second).sum()


def relatedness(genotypes):
    """Of sibs, and of other pairs."""
    calls, fid = genotypes.dosages(), genotypes.samples.fid
    matrix, upper = (
        np.corrcoef((calls - calls.mean(axis=1)[:, None]).T),
        np.triu_indices(len(fid), 1),
    )
    are_sibs = (fid[:, None] == fid)[upper]
    return matrix[upper][are_sibs], matrix[upper][~are_sibs]


@pytest.mark.parametrize("fst", [0, 0.005, 0.1])
def test_populations_have_the_given_fst(fst):
    genotypes = simulate_genotypes(600, 4000, ld=0.5, populations=3, fst=fst)
    assert np.bincount(genotypes.source.population).tolist() == [200] * 3
    assert hudson_fst(genotypes) == pytest.approx(fst, rel=0.1, abs=3e-4)


@pytest.mark.parametrize("inbred", [False, True])
def test_sibs_share_half_of_their_genome(inbred):
    genotypes = simulate_genotypes(
        500, 6000, maf=(0.2, 0.5), ld=0, families=100, sibs=3, inbred=inbred
    )
    sibs, others = relatedness(genotypes)
    assert len(sibs) == 300
    assert sibs.mean() == pytest.approx(0.5, abs=0.015)
    assert sibs.std() == pytest.approx(0.056 if inbred else 0.04, abs=0.01)
    assert np.abs(others).max() < 0.08
    assert (genotypes.dosages() == 1).any() != inbred


def test_a_family_lies_in_one_population():
    genotypes = simulate_genotypes(101, 50, populations=2, fst=0.1, families=15, sibs=4)
    homes = genotypes.samples.to_frame().assign(home=genotypes.source.population)
    assert homes.groupby("FID").home.nunique().max() == 1
    assert homes.FID.nunique() == 15 + 41


def test_the_coalescent_gives_rare_variants_in_ld():
    pytest.importorskip("msprime")
    genotypes = simulate_genotypes(1000, 2000, coalescent=True, chromosomes=2)
    maf, scores = genotypes.summary.maf, heritas.ldscore(genotypes).scores
    assert maf.min() == pytest.approx(5 / 2000)
    assert (maf < 0.05).mean() > 0.35
    assert scores[maf > 0.05].mean() > 2 * scores[maf < 0.01].mean() > 2
    assert genotypes.variants.groupby("chromosome").position.is_monotonic_increasing.all()


@pytest.mark.parametrize("fst", [0.003, 0.1])
def test_the_coalescent_has_the_given_fst(fst):
    pytest.importorskip("msprime")
    options = {"coalescent": True, "chromosomes": 1, "populations": 2}
    assert hudson_fst(simulate_genotypes(1000, 10_000, fst=fst, **options)) == pytest.approx(
        fst, rel=0.25
    )


@pytest.mark.parametrize("coalescent", [False, True])
def test_the_seed_decides(coalescent):
    pytest.importorskip("msprime")
    options = {"coalescent": coalescent, "chromosomes": 1, "families": 5, "missing": 0.1}
    first, again, other = (simulate_genotypes(40, 100, seed=s, **options) for s in (1, 1, 2))
    assert np.array_equal(first.calls(), again.calls())
    assert not np.array_equal(first.calls(), other.calls())
    assert np.isnan(first.dosages()).mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fst": 0.1}, "at least 2 --populations"),
        ({"families": 30}, "need 60 samples"),
        ({"populations": 51}, "--populations"),
        ({"maf": (0, 0.5)}, "above 0"),
        ({"maf": (0.1, 0.05, 0.5)}, "must rise"),
        ({"missing": 1}, "--missing"),
        ({"coalescent": True, "ld": 0.5}, "its own LD"),
        ({"seed": -1}, "seed"),
    ],
)
def test_impossible_genotypes_are_refused(options, message):
    with pytest.raises(heritas.InputError, match=message):
        simulate_genotypes(50, 100, **options)
