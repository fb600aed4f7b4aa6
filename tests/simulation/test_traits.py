"""Simulated traits have the architecture that was asked for."""

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.simulation import Architecture, simulate_genotypes, simulate_traits
from heritas.simulation.groups import Groups
from heritas.simulation.traits import draw_traits


@pytest.fixture(scope="module")
def genotypes():
    return simulate_genotypes(
        1000, 3000, maf=(0.004, 0.05, 0.5), ld=0.7, populations=2, fst=0.02, families=250
    )


def drawn(genotypes, traits=1, **options):
    plan, rng = Architecture(**options), np.random.default_rng(1)
    return draw_traits(genotypes, plan, plan.eligible(genotypes), Groups(genotypes), traits, rng)


def values(genotypes, **options):
    return simulate_traits(genotypes, **options).iloc[:, 2:].to_numpy()


def test_effects_give_the_genetic_values():
    genotypes = simulate_genotypes(300, 500, missing=0.05, inbred=True)
    traits = drawn(genotypes, 3, h2=0.3, causal=40)
    calls = genotypes.dosages(traits.causal).astype(float)
    centred = np.nan_to_num(calls - np.nanmean(calls, axis=1)[:, None])
    np.testing.assert_allclose(centred.T @ traits.effects, traits.genetic, atol=1e-12)
    np.testing.assert_allclose(traits.genetic.var(axis=0), 0.3)


@pytest.mark.parametrize(
    ("maf", "low", "high"), [("rare", 0.0025, 0.01), ("0.1-0.2", 0.1, 0.2), ((0.3, 0.5), 0.3, 0.51)]
)
def test_causal_variants_are_of_their_maf_class(genotypes, maf, low, high):
    found = genotypes.summary.maf[drawn(genotypes, causal=50, causal_maf=maf).causal]
    assert len(found) == 50
    assert low <= found.min() < found.max() < high


def test_ld_classes_are_cut_within_maf_bins(genotypes):
    scores, maf = heritas.ldscore(genotypes).scores, genotypes.summary.maf
    low, high = (drawn(genotypes, causal_ld=level).causal for level in ("low", "high"))
    assert len(low) == pytest.approx((maf > 0).sum() / 4, abs=4)
    assert scores[low[maf[low] >= 0.05]].max() < scores[high[maf[high] >= 0.05]].min()
    assert (maf[low] < 0.05).mean() == pytest.approx((maf[high] < 0.05).mean(), abs=0.01)


@pytest.mark.parametrize("power", [-1, -0.25, 0])
def test_the_power_sets_the_size_of_effects(genotypes, power):
    traits = drawn(genotypes, 20, causal_power=power)
    maf = genotypes.summary.maf[traits.causal]
    slope = np.polyfit(np.log(maf * (1 - maf)), np.log((traits.effects**2).mean(axis=1)), 1)[0]
    assert slope == pytest.approx(power, abs=0.02)


def test_families_share_an_environment(genotypes):
    traits = values(genotypes, h2=0, shared_environment=0.3, traits=100)
    fid = genotypes.samples.fid
    first = np.flatnonzero(fid[1:] == fid[:-1])
    assert (traits[first] * traits[first + 1]).mean() == pytest.approx(0.3, abs=0.02)
    assert traits.var() == pytest.approx(1, abs=0.02)


def test_without_fids_families_are_found_from_relatedness():
    simulated = simulate_genotypes(200, 3000, maf=(0.1, 0.5), ld=0, families=30, sibs=3)
    groups = Groups(heritas.open_genotypes(simulated.dosages().T))
    assert np.array_equal(pd.factorize(groups.family)[0], pd.factorize(simulated.samples.fid)[0])


def test_a_shift_follows_populations_or_else_the_first_pc(genotypes):
    bare, population = heritas.open_genotypes(genotypes.dosages().T), genotypes.source.population
    labels = {"population_labels": np.array(["north", "south"])[population]}
    for view, options in (genotypes, {}), (bare, labels), (bare, {}):
        traits = values(view, h2=0, shift=0.1, traits=100, **options)
        gap = traits[population == 1].mean() - traits[population == 0].mean()
        assert (gap / 2) ** 2 == pytest.approx(0.1, abs=0.01)


def test_traits_are_correlated(genotypes):
    traits = drawn(genotypes, 2, rg=0.6, re=-0.4)
    assert np.corrcoef(traits.genetic.T)[0, 1] == pytest.approx(0.6, abs=0.08)
    assert np.corrcoef((traits.values - traits.genetic).T)[0, 1] == pytest.approx(-0.4, abs=0.08)


@pytest.mark.parametrize(
    ("fraction", "cases", "controls"), [(None, 100, 900), (0.5, 100, 100), (0.04, 38, 900)]
)
def test_cases_are_ascertained(genotypes, fraction, cases, controls):
    traits = drawn(genotypes, prevalence=0.1, case_fraction=fraction)
    assert ((traits.values == 1).sum(), (traits.values == 0).sum()) == (cases, controls)
    assert traits.liability[traits.values == 1].min() > traits.liability[traits.values == 0].max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shift": 0.6}, "more than 1"),
        ({"causal_maf": "rarish"}, "--causal-maf takes"),
        ({"causal_maf": "very-rare"}, "No variant"),
        ({"case_fraction": 0.5}, "needs --prevalence"),
        ({"prevalence": 0.001}, "both cases and controls"),
        ({"rg": 0.5}, "at least 2"),
        ({"rg": -0.9, "traits": 3}, "cannot all"),
        ({"shared_environment": 0.1}, "several families"),
    ],
)
def test_impossible_traits_are_refused(options, message):
    with pytest.raises(heritas.InputError, match=message):
        simulate_traits(simulate_genotypes(50, 3000, maf=(0.2, 0.5), ld=0), h2=0.5, **options)
