"""Against ldsc 1.0.1, LDAK 6.2, PLINK 2.00a3.5 and GCTA 1.94.1."""

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import ld


def read(path, **options):
    return pd.read_csv(path, sep=r"\s+", **options)


def kept_ids(genotypes, kept):
    return genotypes.variants["id"][kept].tolist()


@pytest.mark.parametrize(
    ("data", "window", "output"),
    [
        ("chr22", {"window_kb": 1000}, "kb_exact"),
        ("chr22", {"window_cm": 1}, "cm_exact"),
        ("miss", {"window_kb": 200}, "miss_exact"),
    ],
)
def test_scores_match_ldsc_with_chunks_of_one(reference, data, window, output):
    result = heritas.ldscore(reference / "ldak/input" / data, **window)
    found, prefix = result.to_frame()[result.scored], f"{reference}/ldsc/l2/{output}.l2"
    expected = read(f"{prefix}.ldscore.gz")
    assert found["SNP"].tolist() == expected["SNP"].tolist()
    np.testing.assert_allclose(found["L2"], expected["L2"], atol=5e-4, rtol=0)
    assert result.m == np.loadtxt(f"{prefix}.M")
    assert result.m_5_50 == np.loadtxt(f"{prefix}.M_5_50")


@pytest.mark.parametrize(
    ("data", "options", "output"),
    [
        ("chr22", {}, "thin/r98"),
        ("chr22", {"r2": 0.2, "window_kb": 500}, "thin/r20"),
        ("chr22", {"window_kb": 1000}, "w_decay/thin"),
        ("miss", {}, "w_miss/thin"),
    ],
)
def test_thinning_matches_ldak(reference, data, options, output):
    genotypes = heritas.open_genotypes(reference / "ldak/input" / data)
    expected = read(reference / f"ldak/{output}.in.gz", header=None)[0].tolist()
    assert kept_ids(genotypes, ld.thin(genotypes, **options)) == expected


@pytest.mark.parametrize(
    ("data", "options", "output"),
    [
        ("chr22", {}, "w_default"),
        ("chr22", {"solver": "simplex"}, "w_simplex"),
        ("chr22", {"solver": "quick"}, "w_quick"),
        ("chr22", {"window_kb": 1000, "half_life": 250, "min_r2": 0.01}, "w_decay"),
        ("miss", {}, "w_miss"),
    ],
)
def test_weights_match_ldak(reference, data, options, output):
    weights = ld.ldak_weights(reference / "ldak/input" / data, **options)
    expected = read(reference / "ldak" / output / "weights.all.gz")["Weight"]
    np.testing.assert_allclose(weights, expected, atol=1e-6, rtol=0)
    np.testing.assert_array_equal(weights > 0, expected > 0)


def test_overlapping_annotations_match_ldsc(reference):
    """From ldsc --l2 --ld-wind-cm 1 --chunk-size 1 --annot overlap.annot.gz --thin-annot"""
    annotations = reference / "ldsc/input/overlap.annot.gz"
    result = heritas.ldscore(reference / "ldak/input/chr22", window_cm=1, annotations=annotations)
    expected = [[1.045, 0.046, 0], [1.241, 0.978, 0], [8.677, 8.206, 0], [0.965, 0.994, 1.003]]
    np.testing.assert_allclose(result.partitioned[[0, 1000, 3000, -1]], expected, atol=5e-4)
    np.testing.assert_allclose(
        result.partitioned.round(3).mean(axis=0), [4.962928, 2.713512, 1.439658], atol=1e-6
    )
    np.testing.assert_array_equal(result.m, np.loadtxt(reference / "ldsc/l2/cm_overlap.l2.M"))


def test_pruning_matches_plink(reference):
    genotypes = heritas.open_genotypes(reference / "genotypes/eurmiss")
    genotypes = genotypes.select_variants((genotypes.variants["chromosome"] == "22").to_numpy())
    expected = (reference / "plink2/p_prune.prune.in").read_text().split()
    assert kept_ids(genotypes, ld.prune(genotypes, r2=0.2, window_variants=50, step=5)) == expected


def test_regional_means_of_gctas_scores_match_its_own(reference):
    variants = heritas.open_genotypes(reference / "genotypes/eur").variants
    expected = read(reference / "gcta/ld/ld_eur.score.ld.head.gz")
    scores = np.resize(expected["ldscore_SNP"], len(variants))
    np.testing.assert_allclose(
        ld.regional_means(scores, variants)[:1900], expected["ldscore_region"][:1900], rtol=1e-5
    )
