"""Bias, coverage and error rates of the GRM-based estimators, on seeded simulations.

Bounds on a rate are about three standard errors of its replicates.
"""

import numpy as np
import pytest

import heritas
from heritas.relatedness import VariantModel, component_grms
from heritas.simulation import simulate_genotypes, simulate_traits
from heritas.variance.inference import NORMAL
from twins.genotypes import random_calls


def is_unbiased(values, truth):
    return abs(np.mean(values) - truth) < 3 * np.std(values) / len(values) ** 0.5


def coverage(frame, truth):
    return ((frame.lower < truth) & (truth < frame.upper)).mean()


@pytest.fixture(scope="module")
def genotypes():
    return simulate_genotypes(800, 3000, ld=0.8, seed=1)


def test_reml_is_unbiased_and_its_interval_covers():
    genotypes = simulate_genotypes(1500, 3000, ld=0.8, seed=1)
    traits = simulate_traits(genotypes, h2=0.4, traits=1000, seed=2)
    frame = heritas.reml(genotypes, traits).to_frame()
    assert frame.converged.all()
    assert is_unbiased(frame.h2, 0.4)
    assert 0.93 <= coverage(frame, 0.4) <= 0.97


def test_inbred_lines_give_a_share_of_variance():
    rng = np.random.default_rng(3)
    lines = 2 * (random_calls(rng, 400, 600, lowest_frequency=0.1) == 1)
    values = (lines - lines.mean(axis=0)) / lines.std(axis=0) @ rng.normal(size=(600, 200))
    frame = heritas.reml(lines, values / 600**0.5 + rng.normal(size=(400, 200))).to_frame()
    assert is_unbiased(frame.h2, 0.5)


@pytest.mark.parametrize("constrain", [False, True])
@pytest.mark.parametrize(("components", "traits"), [(1, 1000), (3, 600)])
def test_the_likelihood_ratio_test_holds_its_size(components, traits, constrain):
    genotypes = simulate_genotypes(200, 300, ld=0, seed=4)
    grms = component_grms(genotypes, VariantModel.from_labels(np.arange(300) % components))
    noise = np.random.default_rng(5).normal(size=(200, traits))
    frame = heritas.reml(grms, noise, constrain=constrain, threads=1).to_frame()
    assert 0.025 < (frame.p < 0.05).mean() < 0.078


def test_haseman_elston_with_covariates_is_unbiased_and_covers(genotypes):
    traits = simulate_traits(genotypes, h2=0.2, traits=500, seed=6).iloc[:, 2:].to_numpy()
    noise = np.random.default_rng(7).normal(size=(800, 30))
    covariates = np.hstack([heritas.pca(genotypes, pcs=5).eigenvectors, noise])
    result = heritas.haseman_elston(genotypes, traits + noise[:, :1], qcovar=covariates)
    frame = result.to_frame()
    assert is_unbiased(frame.h2, 0.2)
    assert 0.92 < coverage(frame, 0.2) < 0.98


def test_rare_causal_variants_bias_sc_and_not_ms():
    genotypes = simulate_genotypes(700, 2400, maf=(0.006, 0.01, 0.05, 0.2, 0.5), ld=0.9, seed=8)
    is_rare = genotypes.summary.maf < 0.01
    is_rare &= genotypes.summary.maf * 1400 >= 5
    traits = simulate_traits(genotypes, h2=0.5, traits=25, eligible=is_rare, seed=9)
    frame = heritas.h2(genotypes, traits, method="sc,ms", grm_cutoff=None, pcs=0).to_frame()
    assert frame.h2[frame.method == "sc"].mean() < 0.4
    assert is_unbiased(frame.h2[frame.method == "ms"], 0.5)


def case_control_sample(rng, covariate_effect):
    """300 cases and 300 controls, at a prevalence of 2% and with h2 0.5 given the covariate.

    The variants are normal, and rotated so that the first carries the whole genetic value.
    """
    genetic, covariate, noise = rng.normal(size=(3, 24_000))
    liability = (genetic + noise) * 0.5**0.5 + covariate_effect * covariate
    is_case = liability > NORMAL.inv_cdf(0.98) * np.hypot(1, covariate_effect)
    rows = np.concatenate([np.flatnonzero(is_case)[:300], np.flatnonzero(~is_case)[:300]])
    variants = np.column_stack([genetic[rows], rng.normal(size=(600, 499))])
    variants -= variants.mean(axis=0)
    return heritas.read_grm(variants @ variants.T / 500), is_case[rows] * 1, covariate[rows]


@pytest.mark.parametrize("covariate_effect", [0, 0.5])
def test_pcgc_is_unbiased_under_ascertainment_where_reml_is_not(covariate_effect):
    rng, pcgc, reml = np.random.default_rng(10), [], []
    for replicate in range(100):
        grm, status, covariate = case_control_sample(rng, covariate_effect)
        options = {"prevalence": 0.02, "qcovar": covariate if covariate_effect else None}
        pcgc.append(heritas.pcgc(grm, status, **options)[0])
        if replicate < 10:
            reml.append(heritas.reml(grm, status, **options).h2)
    assert is_unbiased([estimate.h2 for estimate in pcgc], 0.5)
    assert np.mean([e.interval[0] < 0.5 < e.interval[1] for e in pcgc]) > 0.88
    assert np.mean(reml) < 0.42


def test_the_interval_for_the_frequency_power_covers():
    genotypes = simulate_genotypes(500, 500, ld=0, seed=11)
    rng, p = np.random.default_rng(12), genotypes.summary.frequency
    centred = genotypes.dosages().T - 2 * p
    values = centred @ (rng.normal(size=(500, 150)) * (2 * p * (1 - p))[:, None] ** -0.3)
    traits = values / values.std() + rng.normal(size=values.shape) * 0.7
    options = {"method": "ldak-thin", "power": "profile", "grm_cutoff": None, "pcs": 0}
    result = heritas.h2(genotypes, traits, **options)
    low, high = np.transpose([estimate.details["power_interval"] for estimate in result])
    assert 0.89 < ((low <= -0.6) & (high >= -0.6)).mean() < 0.995
    assert np.median(high - low) < 1
