import numpy as np
import pandas as pd
import pytest
from scipy import stats

import heritas
from heritas.association import TraitScan
from heritas.simulation import simulate_genotypes, simulate_traits


@pytest.mark.parametrize("loco", [False, True])
def test_null_p_values_are_uniform(loco):
    genotypes = simulate_genotypes(400, 3000, maf=(0.05, 0.5), ld=0, missing=0.02, chromosomes=3)
    rng = np.random.default_rng(1)
    covariates = rng.normal(size=(400, 3))
    traits = rng.normal(size=(400, 8)) + covariates[:, :1]
    scan = heritas.gwas(genotypes, traits, qcovar=covariates, loco=loco)
    p = np.concatenate([own.p for own in scan])
    assert stats.kstest(p, "uniform").pvalue > 0.01
    for level in 0.05, 0.001:
        assert stats.binomtest(int((p < level).sum()), len(p), level).pvalue > 0.01


def test_loco_is_calibrated_in_families(reference):
    """Chromosome 1 has no causal variant. Its variants are in LD, so traits are the replicates."""
    mice = heritas.open_genotypes(reference / "genotypes/mouse").select_samples(np.arange(600))
    mice = mice.filter(maf=0.05)
    is_null = (mice.variants["chromosome"] == "1").to_numpy()
    # The others are treated as one chromosome, since only the first one's fit is examined.
    mice.source.variants.loc[mice.source.variants["chromosome"] != "1", "chromosome"] = "2"
    mice = mice.select_variants(is_null | (np.arange(len(is_null)) % 5 == 0))
    is_null = (mice.variants["chromosome"] == "1").to_numpy()
    traits = simulate_traits(mice, h2=0.6, traits=36, eligible=~is_null, seed=1)
    plain, mixed = (
        np.array([own.p[is_null] for own in heritas.gwas(mice, traits, loco=loco)])
        for loco in (False, True)
    )
    for figure, null in (stats.chi2.isf(mixed, 1), 1), (mixed < 0.05, 0.05):
        assert abs(figure.mean() - null) < 2.5 * stats.sem(figure.mean(axis=1)) < 0.35 * null
    assert (plain < 0.05).mean() > 0.2


@pytest.fixture(scope="module")
def replicates():
    """Pairs of studies drawn from the model: h2 0.3, rg 0.5 or 0, intercept 1.05, no enrichment."""
    rng, variants, n = np.random.default_rng(5), 6000, 4000
    genotypes = simulate_genotypes(200, variants, maf=(0.2, 0.5), ld=0.97, seed=1)
    is_marked = np.arange(variants) // 100 % 3 == 0
    marks = pd.DataFrame({"marked": is_marked, "rest": ~is_marked}).astype(float)
    whole, split = (heritas.ldscore(genotypes, window_kb=30, annotations=a) for a in (None, marks))
    spread = np.sqrt(0.3 * n * np.maximum(whole.scores, 0) / variants)
    blank = np.zeros(variants)

    def pair(rg):
        effects = rng.multivariate_normal([0, 0], [[1, rg], [rg, 1]], variants).T
        z = spread * effects + rng.normal(0, 1.05**0.5, (2, variants))
        figures = blank + 1, blank, blank + 0.3, blank + n
        traits = (TraitScan(f"t{at}", n, z[at], *figures) for at in (0, 1))
        return heritas.Scan(genotypes.variants, tuple(traits), "linear")

    return pair, whole, split


def assert_rate(hits, rate):
    assert stats.binomtest(int(np.sum(hits)), len(hits), rate).pvalue > 0.005


def test_ldsc_intervals_cover(replicates):
    pair, whole, _ = replicates
    results = [heritas.ldsc(pair(0.5), whole, two_step=0, threads=1) for _ in range(120)]
    estimates = [estimate for result in results for estimate in result]
    assert_rate([e.interval[0] < 0.3 < e.interval[1] for e in estimates], 0.95)
    assert_rate([abs(e.intercept - 1.05) < 1.96 * e.intercept_se for e in estimates], 0.95)
    assert_rate([abs((c := r.correlations[0]).rg - 0.5) < 1.96 * c.se for r in results], 0.95)


def test_ldsc_tests_have_their_size(replicates):
    pair, _, split = replicates
    results = [heritas.ldsc(pair(0), split, threads=1) for _ in range(120)]
    assert_rate([e.components[0].enrichment_p < 0.05 for r in results for e in r], 0.05)
    assert_rate([result.correlations[0].p < 0.05 for result in results], 0.05)
