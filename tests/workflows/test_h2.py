import base64
import re

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.relatedness.bins import ld_bins, maf_bins
from heritas.report.figures import figures
from heritas.report.heritability import heritability_page, methods_paragraph
from heritas.simulation import simulate_genotypes, simulate_traits
from heritas.workflows.methods import METHODS


@pytest.fixture(scope="module")
def genotypes():
    return simulate_genotypes(700, 2200, maf=(0.01, 0.05, 0.5), ld=0.6, missing=0.002, seed=1)


@pytest.fixture(scope="module")
def traits(genotypes):
    return simulate_traits(genotypes, h2=0.5, seed=2).drop(columns="FID")


def families(rng, count, size, variants):
    """Full sibs, at unlinked variants."""
    parents = rng.random((count, 2, 2, variants)) < rng.uniform(0.1, 0.5, variants)
    passed = rng.integers(2, size=(size, count, 2, 1, variants))
    gametes = np.take_along_axis(parents[None], passed, axis=3)
    return gametes.sum(axis=(2, 3)).reshape(-1, variants)


def polygenic(rng, calls, h2):
    genetic = calls @ rng.normal(size=calls.shape[1])
    return genetic / genetic.std() * h2**0.5 + rng.normal(size=len(calls)) * (1 - h2) ** 0.5


def test_the_default_analysis(genotypes, traits):
    result = heritas.h2(genotypes, traits)
    ms, ldms = result
    assert (ms.method, ldms.method) == ("ms", "ldms")
    for estimate in result:
        assert estimate.interval[0] < 0.5 < estimate.interval[1]
        *bins, _ = estimate.components
        assert sum(c.h2 for c in bins) == pytest.approx(estimate.h2)
        assert sum(c.variants for c in bins) == result.variants
        assert sum(c.enrichment * c.variants for c in bins) == pytest.approx(result.variants)
    assert [len(e.components) for e in result] == [3, 9]
    assert len(ms.fixed_effects) == 1 + result.settings["pcs"] > 1
    assert result.expected_se == pytest.approx(ms.se, rel=0.25)
    assert sum(c.removed for c in result.counts if c.unit == "samples") + result.samples == 700
    assert set(figures(result)) == {"estimates", "bins", "relatedness", "maf", "pcs"}


@pytest.mark.parametrize("method", ["sc", "ldak", "ldak-ms", "ldak-thin", "he"])
def test_each_method_finds_the_heritability(genotypes, traits, method):
    estimate = heritas.h2(genotypes, traits, method=method)[0]
    assert estimate.converged
    assert abs(estimate.h2 - 0.5) < 2.5 * estimate.se < 0.4


def test_sc_is_reml_when_nothing_else_is_done(genotypes, traits):
    result = heritas.h2(
        genotypes, traits, method="sc", qc=False, grm_cutoff=None, pcs=0, common_maf=0
    )
    assert result.h2 == pytest.approx(heritas.reml(genotypes, traits).h2, abs=1e-6)


def test_families_are_kept_and_modelled():
    rng = np.random.default_rng(3)
    calls = families(rng, 100, 4, 3000)
    y = polygenic(rng, calls, 0.5)
    result = heritas.h2(calls, y)
    assert result.is_families
    assert (result.samples, result.pcs, result[0].method) == (400, None, "threshold")
    assert abs(result[0].total_h2 - 0.5) < 2.5 * result[0].total_se
    assert "made of families" in " ".join(result.notes)
    assert heritas.h2(calls, y, method="sc", grm_cutoff=0.2).samples == 100
    smoothed = heritas.h2(calls, y, method="tcs")
    assert abs(smoothed.h2 - 0.5) < 2.5 * smoothed.se


def test_a_few_relatives_are_left_out_but_threshold_keeps_them():
    rng = np.random.default_rng(4)
    sibs = families(rng, 300, 2, 3000)[:340]
    result = heritas.h2(sibs, polygenic(rng, sibs, 0.5), method="sc,threshold")
    assert not result.is_families
    assert 295 <= result[0].n <= 300
    assert result[1].n == 340
    alone = heritas.h2(sibs, polygenic(rng, sibs, 0.5), method="threshold", grm_cutoff=0.01)
    assert alone.samples == 340
    assert alone.expected_se < 0.2


def test_populations_are_not_mistaken_for_families():
    rng = np.random.default_rng(5)
    frequencies = rng.beta(3, 3, (2, 3000))
    calls = rng.binomial(2, np.repeat(frequencies, 200, axis=0))
    result = heritas.h2(calls, rng.normal(size=400) + np.repeat([0, 3], 200), method="sc")
    assert not result.is_families
    assert result.samples > 390
    assert abs(result.h2) < 2.5 * result.se
    assert "strongly structured" in " ".join(result.notes)


def test_filters_that_would_gut_the_panel_are_skipped():
    rng = np.random.default_rng(6)
    lines = 2.0 * (rng.random((200, 1000)) < 0.4)
    y = polygenic(rng, lines, 0.5)
    lines[rng.random(lines.shape) < 0.2] = np.nan
    result = heritas.h2(lines, y, method="sc")
    assert result.variants == 1000
    assert [note.split()[0] for note in result.notes[:3]] == ["--mind", "--geno", "--hwe"]
    with pytest.raises(InputError, match="Hardy"):
        heritas.h2(lines, y, qc={"hwe": 1e-3})


def test_pcgc_leads_only_for_ascertained_traits(genotypes, traits):
    table = traits.assign(rare=traits.trait1 > 0, common=traits.trait1 > 0)
    result = heritas.h2(genotypes, table, prevalence={"rare": 0.01, "common": 0.5}, ld_bins=1)
    assert [result[name].method for name in result.to_frame().trait.unique()] == [
        "ms",
        "pcgc",
        "ms",
    ]
    assert result["rare"].scale == "liability"


def test_further_terms_are_fitted_and_not_counted_in_h2(genotypes, traits):
    rng = np.random.default_rng(7)
    cage, diet = rng.integers(100, size=700), rng.choice(["fat", "lean"], 700)
    table = traits.assign(cage=cage, diet=diet)
    table["trait1"] += rng.normal(size=100)[cage] + 5 * (diet == "fat")
    options = {"random": "cage", "gxe": "diet", "dominance": True}
    (estimate,) = heritas.h2(genotypes, table, method="sc", **options)
    shares = {c.name: c for c in estimate.components}
    for name, truth in {"G": 0.25, "D": 0, "G x diet": 0, "cage": 0.5, "residual": 0.25}.items():
        assert abs(shares[name].h2 - truth) < 3 * shares[name].se
    assert estimate.h2 == shares["G"].h2
    assert estimate.test.components == ("G",)


def test_the_x_chromosome_counts_in_h2(genotypes, traits):
    variants = genotypes.variants.replace({"chromosome": {"21": "X", "22": "X"}})
    view = heritas.open_genotypes(genotypes.dosages().T, variants=variants, samples=traits.IID)
    with pytest.raises(InputError, match="sex"):
        heritas.h2(view, traits, method="sc", x_chromosome=True)
    view.source.sex[:] = 2
    (estimate,) = heritas.h2(view, traits, method="sc", x_chromosome=True)
    autosomes, x, _ = estimate.components
    assert (x.name, estimate.h2) == ("X", pytest.approx(autosomes.h2 + x.h2))


def test_users_own_bins_and_annotations(genotypes, traits, tmp_path):
    is_early = np.arange(2200) < 800
    labels = pd.DataFrame({"SNP": genotypes.variants.id, "bin": np.where(is_early, "a", "b")})
    labels.to_csv(tmp_path / "bins.csv", index=False)
    fits = [
        heritas.h2(genotypes, traits, method="ms", **choice)[0]
        for choice in (
            {"bins": tmp_path / "bins.csv"},
            {"bins": labels.bin.to_numpy()},
            {"annotations": pd.DataFrame({"a": is_early * 1, "b": 1 - is_early})},
        )
    ]
    assert {tuple(c.name for c in fit.components) for fit in fits} == {("a", "b", "residual")}
    assert [fit.h2 for fit in fits] == pytest.approx([fits[0].h2] * 3)
    halves = genotypes.filter(chromosomes="1-3")
    by_chromosome = heritas.h2(halves, traits, method="ms", bins="chromosome")[0]
    assert [c.name for c in by_chromosome.components[:3]] == ["chr 1", "chr 2", "chr 3"]


def test_tiny_bins_are_merged_and_unplaced_variants_get_their_own():
    maf = np.repeat([0.001, 0.005, 0.01, 0.3], [5, 150, 20, 600])
    bins = maf_bins(maf)
    assert bins.value_counts().to_dict() == {"MAF 0-0.05": 175, "MAF 0.05-0.5": 600}
    scores = np.where(np.arange(775) < 600, -np.arange(775.0), np.nan)
    split = ld_bins(bins, scores)
    assert split.value_counts().tolist() == [175, 107, 106, 106, 106, 175]
    assert (split[599], split[175], split[700]) == tuple(
        f"MAF 0.05-0.5, {part}" for part in ("LD 1", "LD 4", "unplaced")
    )


def test_users_text_stays_text_in_the_report(genotypes, traits):
    name = "<script>$\\x^$ 身長"
    result = heritas.h2(genotypes, traits.rename(columns={"trait1": name}), method="ms")
    page = heritability_page(result, command="heritas <b>")
    for html in page, result._repr_html_():
        assert "<script>" not in html
        assert "&lt;script&gt;" in html
    assert not re.search(r'(src|href)="(?!data:)|<b>"', page)
    assert (
        "&lt;script&gt;$\\x^$ 身長"
        in base64.b64decode(page.split("base64,")[1].split('"')[0]).decode()
    )


def test_an_unknown_method_lists_the_known_ones(genotypes, traits):
    with pytest.raises(InputError, match=", ".join(METHODS)):
        heritas.h2(genotypes, traits, method="gremlin")


def test_mice_are_families(reference):
    folder = reference / "genotypes"
    result = heritas.h2(folder / "mouse", folder / "mouse.phen", traits=1)
    assert (result.is_families, result.samples, result[0].method) == (True, 1410, "threshold")
    assert result[0].total_h2 == pytest.approx(0.61, abs=0.02)
    assert result["trait1", "sc"].h2 == pytest.approx(0.595, abs=0.01)


def test_a_tiny_sample_is_called_so(reference):
    folder = reference / "genotypes"
    result = heritas.h2(folder / "eur", folder / "eur.phen", traits=1)
    assert [estimate.method for estimate in result] == ["sc", "ms", "ldms"]
    assert "too small" in " ".join(result.notes)
    assert all("imprecise" in estimate.flags for estimate in result)


def test_enrichment_counts_overlapping_annotations_once(genotypes, traits):
    annotations = pd.DataFrame({"base": 1, "early": (np.arange(2200) < 800) * 1})
    estimate = heritas.h2(genotypes, traits, method="ms", annotations=annotations)[0]
    base, early, _ = estimate.components
    size = early.variants / base.variants
    assert base.enrichment == pytest.approx(1)
    assert early.enrichment == pytest.approx((early.h2 + size * base.h2) / estimate.h2 / size)
    few = genotypes.select_samples(np.arange(200))
    options = {"method": "ldak-ms", "annotations": annotations, "power": "profile"}
    assert heritas.h2(few, traits, **options)[0].components[0].enrichment == pytest.approx(1)


def test_settings_that_do_less_than_they_seem_are_noted(genotypes, traits):
    bins = np.array(["a"] * 1000 + ["b"] * 20 + [None] * 1180)
    result = heritas.h2(genotypes, traits, method="sc,ms", bins=bins, power=0, common_maf=0.499)
    for words in "in none of the bins", "as given: b", "--power had no effect", "used them all":
        assert words in " ".join(result.notes)


@pytest.mark.parametrize(
    "setting", [{"pcs": 2.5}, {"pcs": -1}, {"maf_bins": 0.1}, {"seed": -1}, {"threshold": np.nan}]
)
def test_bad_settings(genotypes, traits, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        heritas.h2(genotypes, traits, **setting)


def test_mice_are_families_even_on_three_chromosomes(reference):
    folder = reference / "genotypes"
    mice = heritas.open_genotypes(folder / "mouse").filter(chromosomes="1-3")
    assert heritas.h2(
        mice.select_samples(np.arange(400)), folder / "mouse.phen", traits=1
    ).is_families


def test_unrelated_inbred_lines_are_not_taken_for_families():
    lines = simulate_genotypes(150, 3000, maf=(0.1, 0.5), ld=0, inbred=True, seed=4)
    result = heritas.h2(lines, simulate_traits(lines, h2=0.5), method="sc")
    assert not result.is_families
    assert result.samples > 140
    assert result.expected_se == pytest.approx(result.se, rel=0.3)


def test_outliers_are_trimmed_once(genotypes):
    y = np.random.default_rng(8).standard_t(2, 700)
    outliers = int((np.abs(y - y.mean()) > 3 * y.std(ddof=1)).sum())
    result = heritas.h2(genotypes, y, method="he", trim=3, grm_cutoff=None, pcs=0)
    assert [(c.step, c.removed) for c in result[0].counts] == [("phenotype beyond 3 SD", outliers)]
    assert result[0].n == 700 - outliers


def test_a_regression_is_not_said_to_be_constrained(genotypes, traits):
    result = heritas.h2(genotypes, traits, method="he", constrain=True, pcs=0)
    assert "--constrain had no effect" in " ".join(result.notes)
    assert "Variances were not constrained" in methods_paragraph(result)


def test_too_many_bins_are_refused(genotypes, traits):
    with pytest.raises(InputError, match="at most 200"):
        heritas.h2(genotypes, traits, method="ldms", bins=np.arange(2200) // 5)


def test_the_users_own_pcs_do_not_shift_the_number_of_the_top_one():
    genotypes = simulate_genotypes(200, 1000, populations=2, fst=0.05, seed=1)
    traits = simulate_traits(genotypes, h2=0.1, shift=0.8)
    own = pd.DataFrame(np.random.default_rng(9).normal(size=(200, 2)), columns=["PC1", "PC2"])
    result = heritas.h2(genotypes, traits, method="sc", qcovar=own, grm_cutoff=None)
    assert result.tests["trait1"]["top_pc"].details["axis"] == 1


def test_x_gets_the_call_rate_filter():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (100, 400)).astype(float)
    calls[:20, -10:] = np.nan
    variants = pd.DataFrame({"chromosome": np.repeat(["1", "X"], 200)})
    view = heritas.open_genotypes(calls, variants=variants)
    view.source.sex[:] = 2
    result = heritas.h2(view, rng.normal(size=100), method="he", x_chromosome=True, grm_cutoff=None)
    assert result[0].components[1].variants == 190
    assert "On X: 190 of 200 variants are common and pass the filters." in result.notes


@pytest.mark.parametrize("method", ["sc,ldsc", "sc,tcs"])
def test_a_method_that_takes_no_further_term_is_refused_first(
    genotypes, traits, method, monkeypatch
):
    monkeypatch.setattr("heritas.workflows.heritability.apply_qc", pytest.fail)
    with pytest.raises(InputError, match="cannot take further random terms"):
        heritas.h2(genotypes, traits, method=method, dominance=True)
