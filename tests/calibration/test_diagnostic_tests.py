"""Error rates on small cohorts. bench/diagnose_errors.py measures them on larger ones."""

import numpy as np
import pytest

import heritas
from heritas.diagnostics.blocks import GenomeBlocks
from heritas.diagnostics.experiment import Experiment
from heritas.diagnostics.resampling import resample
from heritas.diagnostics.spectrum import describe_spectrum
from heritas.runtime import using_threads
from heritas.simulation import simulate_genotypes, simulate_traits
from twins.diagnostics import with_batch_effect

COMMON = {"maf": (0.05, 0.5), "seed": 1}


@pytest.fixture(autouse=True)
def economies(monkeypatch):
    """These products are too small to repay starting threads."""
    monkeypatch.setattr("heritas.diagnostics.structure.PERMUTATIONS", (19,))
    with using_threads(1):
        yield


def rates(genotypes, traits, draws=479):
    result = heritas.diagnose(genotypes, traits, pcs=0, subsets=0, draws=draws)
    tests = result.tests_frame().dropna(subset="p")
    found = np.mean([bool(trait.findings) for trait in result.traits.values()])
    return {**(tests.p <= 0.05).groupby(tests.test).mean(), "any": found}


@pytest.mark.parametrize("ld", [0, 0.95])
def test_sound_traits_alarm_one_time_in_twenty(ld):
    genotypes = simulate_genotypes(400, 1500, ld=ld, families=80, **COMMON)
    found = rates(genotypes, simulate_traits(genotypes, h2=0.4, traits=500, seed=2))
    assert len(found) == 5, found
    assert all(0.02 <= rate <= 0.09 for rate in found.values()), found


def test_a_shift_between_close_populations_is_found():
    genotypes = simulate_genotypes(1000, 10_000, ld=0, populations=2, fst=0.005, **COMMON)
    found = rates(genotypes, simulate_traits(genotypes, h2=0.4, shift=0.05, traits=100), 119)
    assert found["inflation"] > 0.85, found
    assert found["any"] > 0.85, found


def test_a_batch_effect_is_found_beneath_ld():
    clean = simulate_genotypes(1000, 10_000, ld=0.9, **COMMON)
    genotypes, batch = with_batch_effect(clean)
    traits = simulate_traits(clean, h2=0.42, traits=100).to_numpy()[:, 2:].astype(float)
    found = rates(genotypes, 0.95**0.5 * traits + 0.05**0.5 * batch[:, None], 239)
    assert found["top_pc"] > 0.85, found
    assert found["any"] > 0.85, found


def test_a_shared_environment_is_found_by_the_relatives_test_alone():
    genotypes = simulate_genotypes(600, 2000, ld=0, families=200, **COMMON)
    traits = simulate_traits(genotypes, h2=0.4, shared_environment=0.3, traits=100)
    found = rates(genotypes, traits, 119)
    assert found["relatives"] > 0.85, found
    assert found["inflation"] < 0.15, found


def test_permutation_ignores_ld_where_tracy_widom_does_not():
    counts = []
    for seed in range(100):
        genotypes = simulate_genotypes(60, 300, ld=0.97, chromosomes=4, maf=(0.2, 0.5), seed=seed)
        found = describe_spectrum(heritas.grm(genotypes), GenomeBlocks.of(genotypes, 0), seed)
        counts.append([found.permutation.count, found.tracy_widom.count])
    by_permutation, by_law = (np.array(counts) > 0).mean(axis=0)
    assert 0.01 <= by_permutation <= 0.11, (by_permutation, by_law)
    assert by_law > 0.2, (by_permutation, by_law)


def test_half_of_the_subsets_lie_outside_the_papers_interval_and_few_outside_the_right_one():
    genotypes = simulate_genotypes(400, 4000, ld=0, **COMMON)
    y = simulate_traits(genotypes, h2=0.75, seed=2).trait1.to_numpy()
    found = resample(Experiment.of(genotypes, np.ones((400, 1)), y), 200)
    assert 0.4 < found.outside.observed < 0.7
    assert 0.02 <= found.outside_corrected.observed <= 0.09
    assert found.beyond_limit.low > 0


@pytest.mark.parametrize(("cohort", "pcs"), [({}, 4), ({}, 0), ({"families": 200}, 0)])
def test_the_quick_tests_of_h2_alarm_one_time_in_twenty(cohort, pcs):
    genotypes = simulate_genotypes(400, 3000, ld=0.8, populations=2, fst=0.01, **cohort, **COMMON)
    traits = simulate_traits(genotypes, h2=0.4, traits=200, seed=2)
    method = "sc,threshold" if cohort else "sc"
    tests = heritas.h2(genotypes, traits, method=method, pcs=pcs, grm_cutoff=None).tests
    p = np.array([own["relatives" if cohort else "top_pc"].p for own in tests.values()])
    assert np.isfinite(p).mean() > 0.95, (p <= 0.05).mean()
    assert 0.02 <= (p <= 0.05).mean() <= 0.09, (p <= 0.05).mean()
