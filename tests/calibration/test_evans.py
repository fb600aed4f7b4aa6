"""The main findings of Evans et al. (2018), on a small coalescent cohort."""

import numpy as np
import pytest

import heritas

pytest.importorskip("msprime")

COHORT = {"variants": 6000, "chromosomes": 6, "coalescent": True, "causal": 1}


@pytest.fixture(scope="module")
def sequence():
    return heritas.simulate(samples=700, **COHORT).genotypes


def compared(genotypes, method, replicates, **options):
    options = {"causal_maf": "common,rare", "grm_cutoff": None, "pcs": 0, **options}
    return heritas.compare(genotypes, method=method, replicates=replicates, **options)


def by_method(result):
    return result.to_frame().set_index(["method", "architecture"]).sort_index()


@pytest.fixture(scope="module")
def single(sequence):
    return compared(sequence, "sc,ldsc,tcs", 100)


def test_sc_depends_on_the_causal_frequencies(single):
    sc, ratio = by_method(single).loc["sc"], single.tagging.set_index("architecture")["ratio"]
    assert sc["bias"]["common"] > 3 * sc["bias_se"]["common"]
    assert sc["mean"]["rare"] < 0.25
    assert ratio["common"] > 1 > 0.5 > ratio["rare"]


def test_ms_and_ldms_are_unbiased_on_sequence(sequence):
    result = compared(sequence, "ms,ldms", 25, ld_bins=2)
    table = result.to_frame()
    assert (table["fits"] == 25).all()
    assert (table["bias"].abs() < 3 * table["bias_se"]).all()
    assert table["bias_se"].max() < 0.025
    np.testing.assert_allclose(result.partition["mean"], result.partition["true_h2"], atol=0.05)


def test_ldsc_misses_rare_variants(single):
    ldsc = by_method(single).loc["ldsc"]
    assert ldsc["mean"]["rare"] < 0.1
    assert 0.4 < ldsc["mean"]["common"] < 0.55


def test_tcs_is_unstable_in_unrelated_samples(single):
    table = by_method(single)
    assert (table.loc["tcs", "sd"] > 2 * table.loc["sc", "sd"]).all()


def test_shared_environment_inflates_the_thresholded_total():
    genotypes = heritas.simulate(samples=500, families=125, sibs=4, **COHORT).genotypes
    options = {"causal_maf": "common", "threshold": 0.25}
    without, shared = (
        by_method(compared(genotypes, "threshold", 40, shared_environment=share, **options))
        for share in (0, 0.1)
    )
    total, tagged = ("threshold total", "common"), ("threshold", "common")
    assert abs(without["bias"][total]) < 3 * without["bias_se"][total]
    # Sibs share half of their genome, so their common environment counts twice.
    assert shared["bias"][total] == pytest.approx(0.2, abs=0.06)
    assert shared["mean"][tagged] == pytest.approx(without["mean"][tagged], abs=0.06)


def test_a_true_model_is_reported_as_calibrated():
    genotypes = heritas.simulate(samples=500, variants=1500, ld=0, maf=(0.1, 0.5)).genotypes
    result = compared(genotypes, "sc", 500, causal_maf="all")
    (row,) = result.to_frame().itertuples()
    assert abs(row.bias) < 3 * row.bias_se
    assert 0.92 < row.coverage < 0.98
    assert row.reported_se == pytest.approx(row.sd, rel=0.1)
