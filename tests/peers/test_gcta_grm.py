"""GRMs against GCTA 1.94.1's and LDAK 6.2's, and against float64 on real genotypes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.relatedness import threshold_grm
from twins import relatedness as twin


def open_set(reference, name, **filters):
    if name != "eurx":
        return heritas.open_genotypes(reference / "genotypes" / name).filter(**filters)
    genotypes = open_set(reference, "eurmiss")
    genotypes.source.variants["chromosome"] = genotypes.variants.chromosome.replace("22", "23")
    return replace(genotypes)


def assert_like_gcta(reference, name, ours, tolerance=1e-6):
    folder = reference / "gcta" / "grm"
    head = heritas.read_grm(folder / f"{name}.head")
    own = ours.select_samples(head.samples.positions_in(ours.samples))
    assert twin.largest_error(own.values, head.values) < tolerance
    if head.variant_counts is not None:
        np.testing.assert_array_equal(own.variant_counts, head.variant_counts)
    whole = pd.read_csv(folder / "summary.tsv", sep="\t", index_col=0).loc[name]
    square = ours.to_numpy()
    assert square.trace() == pytest.approx(whole.trace, rel=tolerance)
    assert (square**2).sum() == pytest.approx(whole.sumsq_full_matrix, rel=2 * tolerance)
    assert ours.variant_counts.sum(dtype=float) == whole.N_sum_lower_incl_diag


@pytest.mark.parametrize("name", ["mouse", "eur", "eurmiss", "test"])
def test_every_entry_against_float64(reference, name):
    genotypes = open_set(reference, name)
    ours = heritas.grm(genotypes)
    expected, counts = twin.grm(genotypes.dosages().T.astype(float))
    assert twin.largest_error(ours.values, twin.lower(expected)) < 1e-6
    np.testing.assert_array_equal(ours.variant_counts, twin.lower(counts))
    assert_like_gcta(reference, name, ours)


@pytest.mark.parametrize(
    ("name", "filters", "options"),
    [
        ("eurmiss_maf05", {"maf": 0.05}, {}),
        ("eurmiss_c19", {"chromosomes": 19}, {}),
        ("mouse_lo", {"max_maf": 0.2}, {}),
        ("mouse_hi", {"maf": 0.2}, {}),
        ("eurmiss_dom.d", {}, {"coding": "dominance"}),
        ("eurx", {}, {"coding": "x"}),
        ("eurx_auto", {}, {}),
    ],
)
def test_filters_and_codings(reference, name, filters, options):
    genotypes = open_set(reference, name.partition("_")[0], **filters)
    assert_like_gcta(reference, name, heritas.grm(genotypes, **options))


def test_frequencies_come_from_the_kept_samples(reference):
    kept = open_set(reference, "eurmiss", keep=reference / "genotypes" / "eur200.keep")
    assert_like_gcta(reference, "eurmiss_keep", heritas.grm(kept))


def test_vanraden(reference):
    ours = heritas.grm(open_set(reference, "eurmiss"), scaling="vanraden")
    # GCTA sums the heterozygosities in float32.
    assert_like_gcta(reference, "eurmiss_alg1", ours, 1e-5)


def test_merging_and_thresholding(reference):
    parts = [heritas.grm(open_set(reference, "eurmiss", chromosomes=c)) for c in range(17, 23)]
    assert_like_gcta(reference, "eurmiss_merged", heritas.merge_grms(parts))
    mouse = threshold_grm(heritas.grm(open_set(reference, "mouse")), 0.05)
    head = heritas.read_grm(reference / "gcta" / "grm" / "mouse_bK.head")
    assert twin.largest_error(mouse.values[: len(head.values)], head.values) < 1e-6


def test_a_sparse_file(reference, tmp_path):
    ours = heritas.grm(open_set(reference, "eur"))
    ours.write(tmp_path / "eur")
    (tmp_path / "eur.grm.sp").symlink_to(reference / "gcta" / "grm" / "eur_sp.grm.sp")
    theirs = heritas.read_grm(tmp_path / "eur.grm.sp")
    assert twin.largest_error(theirs.values, threshold_grm(ours, 0.05).values) < 1e-6


def ldak_kinship(reference, name):
    folder = reference / "ldak"
    weights = folder / "w_default" / "weights.short" if name.startswith("w") else None
    genotypes = heritas.open_genotypes(folder / "input" / ("chr22" if weights else "miss"))
    genotypes = genotypes.filter(keep=folder / "input" / "first200.keep")
    if not weights:  # LDAK also drops a variant that is heterozygous in everyone.
        genotypes = genotypes.select_variants(genotypes.summary.variance > 0)
    power = -1 if name.endswith("m1") else -0.25
    return heritas.grm(genotypes, scaling="ldak", power=power, weights=weights)


@pytest.mark.parametrize("name", ["w_m1", "w_m025", "miss_m025"])
def test_ldak_kinships(reference, name):
    theirs = heritas.read_grm(reference / "ldak" / "kin" / name)
    assert twin.largest_error(ldak_kinship(reference, name).values, theirs.values) < 1e-6


@pytest.mark.parametrize("name", ["w_m1", "w_m025", "two"])
def test_ldak_heritability(reference, name):
    folder = reference / "ldak"
    listed = (folder / "input" / "two.mgrm").read_text().replace("kin/", "").split()
    grms = [ldak_kinship(reference, part) for part in (listed if name == "two" else [name])]
    estimate = heritas.reml(grms, folder / "input/sim.pheno", qcovar=folder / "input/sim.covar")[0]
    lines = (folder / "reml" / f"{name}.reml").read_text().splitlines()
    theirs = {label: values for label, *values in map(str.split, lines)}
    # LDAK scales a variance by its kinship's mean diagonal, which is 1 here.
    variances = np.array([component.variance for component in estimate.components])
    assert 1 - variances[-1] / variances.sum() == pytest.approx(
        float(theirs["Her_All"][0]), abs=2e-5
    )
    assert estimate.se == pytest.approx(float(theirs["Her_All"][1]), rel=0.01)
    assert estimate.test.statistic == pytest.approx(float(theirs["LRT_Stat"][0]), abs=2e-4)
