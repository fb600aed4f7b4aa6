import json
import shutil

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.report.sumstats import correlation_plot, ldscore_plot


def test_traits_do_not_depend_on_their_company_or_order(folder):
    paths = [folder / f"scan.{trait}.tsv" for trait in ("a", "b", "noise")]
    forward, backward = (heritas.ldsc(own, folder / "ld") for own in (paths, paths[::-1]))
    alone = heritas.ldsc(paths[0], folder / "ld", threads=1)
    for result in backward, alone:
        assert result["scan.a"].to_dict()["components"][0]["h2"] == forward["scan.a"].h2
        assert result["scan.a"].se == forward["scan.a"].se
    one, other = (result.correlation("scan.a", "scan.b") for result in (forward, backward))
    assert [one.rg, one.se, one.intercept] == pytest.approx([other.rg, other.se, other.intercept])
    assert abs(one.rg - 0.5**0.5) < 2.5 * one.se


def test_a_weak_trait_has_a_covariance_but_no_correlation(scan, scores):
    result = heritas.ldsc(scan, scores)
    pair = result.correlation("a", "noise")
    assert np.isnan(pair.rg)
    assert abs(pair.covariance) < 3 * pair.covariance_se
    assert "noise is not clearly above 0" in pair.reason
    assert any(pair.reason in note for note in result.all_notes())


def test_only_comparable_alleles_enter_a_correlation(scan, scores):
    first, second = scan.to_frame("a"), scan.to_frame("b")
    second.loc[:99, "other_allele"] = "C"
    for table in first, second:
        table.loc[100:149, "other_allele"] = "T"
        table.loc[150:199, "other_allele"] = "AGG"
    unsigned = second.drop(columns=["beta", "standard_error"])
    result = heritas.ldsc({"a": first, "b": second, "unsigned": unsigned}, scores)
    assert result["a"].variants == 5000
    assert result.correlation("a", "b").variants == 4850
    assert "signs" in result.correlation("a", "unsigned").reason
    assert result["unsigned"].h2 == pytest.approx(result["b"].h2, rel=0.02)


def test_liability_scale(scan, scores):
    table = scan.to_frame("a")
    counted = table.drop(columns="n").assign(N_case=600, N_ctrl=900)
    observed = heritas.ldsc(table, scores)[0]
    given = heritas.ldsc(table, scores, prevalence=0.1, sample_prevalence=0.4)[0]
    assert given.h2 / observed.h2 == pytest.approx(0.09**2 / 0.24 / 0.1754983**2)
    assert heritas.ldsc(counted, scores, prevalence=0.1).h2 == pytest.approx(given.h2)
    with pytest.raises(InputError, match="--sample-prevalence"):
        heritas.ldsc(table, scores, prevalence=0.1)
    with pytest.raises(InputError, match="needs --prevalence"):
        heritas.ldsc(table, scores, sample_prevalence=0.4)


def test_bins_and_their_overlapping_form_are_one_model(genotypes, scan, tmp_path):
    is_low = genotypes.summary.maf < 0.2
    bins = pd.DataFrame({"low": is_low, "high": ~is_low, "empty": False}).astype(float)
    nested = bins[["low"]].assign(base=1.0)
    fits = []
    for table in bins, nested:
        scores = heritas.ldscore(genotypes, window_kb=100, annotations=table)
        fits.append(heritas.ldsc(scan, scores, include_rare=True, intercept=1)["a"])
    assert [c.name for c in fits[0].components] == ["low", "high", "residual"]
    for name in "h2", "enrichment":
        one, other = (getattr(fit.components[0], name) for fit in fits)
        assert one == pytest.approx(other, abs=0.1 * fits[0].components[0].se)
    assert fits[1].components[1].h2 == pytest.approx(fits[1].h2)

    # From files, overlaps are not passed off as bins.
    scores.write(tmp_path / "nested")
    options = {"include_rare": True, "intercept": 1}
    unsure = heritas.ldsc(scan, tmp_path / "nested", **options)
    assert np.isnan(unsure["a"].components[0].enrichment)
    assert "--annot" in unsure.notes[0]
    nested.to_csv(tmp_path / "thin.annot", sep="\t", index=False)
    told = heritas.ldsc(scan, tmp_path / "nested", annot=tmp_path / "thin.annot", **options)["a"]
    assert told.components[0].enrichment == pytest.approx(fits[1].components[0].enrichment, 1e-3)

    redundant = heritas.ldscore(genotypes, window_kb=100, annotations=bins.assign(base=1.0))
    with pytest.raises(InputError, match="collinear"):
        heritas.ldsc(scan, redundant)


def test_rare_variants_count_only_if_asked(scan, scores):
    common, every = (heritas.ldsc(scan, scores, include_rare=own)["a"] for own in (False, True))
    assert every.h2 / common.h2 == pytest.approx(scores.m[0] / scores.m_5_50[0])


def test_methods_of_h2(genotypes, traits, scan, scores):
    result = heritas.h2(
        genotypes,
        traits.assign(flat=1.0),
        method="ldsc,ldsc-ms",
        pcs=0,
        grm_cutoff=1,
        ld_window_kb=100,
    )
    for method, counted in ("ldsc", scores.common.mean()), ("ldsc-ms", 1):
        for trait, truth in ("a", 0.8 * counted), ("noise", 0):
            estimate = result[trait, method]
            assert abs(estimate.h2 - truth) < 3 * estimate.se < 0.7
        assert result["flat", method].flags == ("untestable",)
    assert len(result["a", "ldsc-ms"].components) > 2
    from_statistics = heritas.ldsc(scan, scores, maf=0.01, blocks=100)["a"]
    assert result["a", "ldsc"].h2 == pytest.approx(from_statistics.h2, rel=1e-6)
    assert any("MAF above 5%" in note for note in result["a", "ldsc"].notes)


def test_plain_ldsc_needs_common_variants(genotypes, traits):
    with pytest.raises(InputError, match="Use ldsc-ms"):
        heritas.h2(genotypes.filter(max_maf=0.04), traits, method="ldsc", pcs=0, grm_cutoff=None)


def test_figures_show_the_fit(scan, scores):
    result = heritas.ldsc(scan, scores)
    _, fitted, observed = ldscore_plot(result, "a").axes[0].lines
    assert observed.get_ydata().mean() == pytest.approx(result["a"].mean_chi_square)
    assert np.corrcoef(fitted.get_ydata(), observed.get_ydata())[0, 1] > 0.8
    cells = correlation_plot(result).axes[0].images[0].get_array()
    assert cells[1, 0] == result.correlation("a", "b").rg
    assert cells.mask[2, 0]
    table = scan.to_frame("a")
    with pytest.raises(InputError, match="Only 100 variants"):
        ldscore_plot(heritas.ldsc({"all": table, "few": table[:100]}, scores), "few")


def test_command(command, folder, tmp_path):
    studies = "--sumstats", folder / "scan.a.tsv", "--sumstats", folder / "scan.noise.tsv"
    printed = command(["ldsc", *studies, "--ref-ld", folder / "ld", "--plots"], out=tmp_path / "x")
    assert "GWAS-SSF layout" in printed
    record = json.loads((tmp_path / "x.ldsc.json").read_text())
    expected = heritas.ldsc(folder / "scan.a.tsv", folder / "ld")[0]
    first = record["estimates"][0]
    assert (first["h2"], first["intercept"]) == (expected.h2, expected.intercept)
    assert first["components"][-1]["name"] == "residual"
    assert record["correlations"][0]["traits"] == ["scan.a", "scan.noise"]
    assert record["correlations"][0]["rg"] is None
    written = {"x.ldsc.tsv", "x.ldsc.correlations.tsv", "x.rg.png", "x.scan.a.ldsc.png"}
    assert written < {path.name for path in tmp_path.iterdir()}


def test_a_list_of_studies_may_be_longer_than_a_file_name(command, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [letter * 150 for letter in "ab"]
    for name in names:
        shutil.copy(folder / "scan.a.tsv", name)
    command(["ldsc", "--rg", ",".join(names), "--ref-ld", folder / "ld"])
    assert pd.read_csv("out.ldsc.tsv", sep="\t")["trait"].tolist() == names


@pytest.mark.parametrize(
    "words",
    ["--n many", "--n 1,2", "--prevalence 2", "--n-blocks 1", "--columns x", "--columns x=y"],
)
def test_bad_options(command, folder, tmp_path, words):
    inputs = "--sumstats", folder / "scan.a.tsv", "--ref-ld", folder / "ld"
    assert command(["ldsc", *inputs, *words.split()], 2, out=tmp_path / "x").startswith("Error: ")
    assert not list(tmp_path.iterdir())


def test_a_note_says_that_h2_leaves_out_rare_variants(scan, scores):
    (note,) = heritas.ldsc(scan, scores).notes
    assert f"the {(scores.maf > 0.05 + 1e-12).sum():,} variants with MAF above 5%, of 5,000" in note
    assert not heritas.ldsc(scan, scores, include_rare=True).notes
