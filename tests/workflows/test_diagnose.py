import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.diagnostics.blocks import block_labels
from heritas.diagnostics.experiment import Experiment
from heritas.diagnostics.resampling import fit_subsets
from heritas.io.plink import write_plink_files
from heritas.report.diagnosis import diagnosis_page
from heritas.runtime import using_threads
from heritas.simulation import simulate_genotypes, simulate_traits

QUICK = {"subsets": 0, "draws": 119}


@pytest.fixture(autouse=True)
def few_permutations(monkeypatch):
    monkeypatch.setattr("heritas.diagnostics.structure.PERMUTATIONS", (19,))
    with using_threads(1):
        yield


@pytest.fixture(scope="module")
def sound():
    genotypes = simulate_genotypes(300, 1500, ld=0, maf=(0.05, 0.5), missing=0.01, seed=1)
    return genotypes, simulate_traits(genotypes, h2=0.5, seed=2)


@pytest.fixture(scope="module")
def confounded():
    genotypes = simulate_genotypes(400, 2000, populations=2, fst=0.02, seed=1)
    return genotypes, simulate_traits(genotypes, h2=0.2, shift=0.4)


def test_the_command_writes_tests_findings_and_a_safe_report(
    confounded, command, tmp_path, monkeypatch
):
    genotypes, traits = confounded
    monkeypatch.chdir(tmp_path)
    write_plink_files("g", genotypes.samples, genotypes.variants, [genotypes.calls()])
    traits.rename(columns={"trait1": "<b>$x"}).to_csv("y.csv", index=False)
    printed = command("diagnose --bfile g --pheno y.csv --subsets 4 --draws 119 --error-sd 0.3")
    record = json.loads(Path("out.diagnose.json").read_text())
    assert list(record["tests"]) == ["inflation", "top_pc", "relatives", "heterogeneity"]
    assert record["tests"]["inflation"]["p"] < 0.05 < record["tests_with_pcs"]["inflation"]["p"]
    assert "Use the estimate with PCs" in record["findings"][0]["advice"]
    assert "Finding" in printed
    assert record["spectrum"]["permutation"]["count"] == 1
    assert len(pd.read_csv("out.diagnose.tsv", sep="\t")) == 8
    page = Path("out.html").read_text()
    assert "<b>$x" not in page
    assert "&lt;b&gt;$x" in page
    assert page.count("<img") == 7


def test_estimates_and_spectrum_are_those_of_the_plain_grm(sound):
    result = heritas.diagnose(*sound, qc=False, **QUICK)
    assert result.h2 == pytest.approx(heritas.reml(*sound).h2, abs=1e-4)
    centring = np.eye(300) - 1 / 300
    values = np.linalg.eigvalsh(centring @ heritas.grm(sound[0]).to_numpy() @ centring)[1:]
    spectrum = result.spectrum
    np.testing.assert_allclose(spectrum.nodes, values / values.mean(), atol=1e-4)
    assert spectrum.effective_markers == pytest.approx(1500, rel=0.06)
    assert spectrum.condition_number == pytest.approx(spectrum.expected_condition_number, rel=0.1)
    assert spectrum.distance_from(spectrum.law) < 0.02
    assert result.tests["relatives"].status == "not_applicable"
    block_se = np.sqrt(2 * 150) / 300
    assert result.tests["heterogeneity"].detectable == pytest.approx(3.6 * block_se, rel=0.2)


def test_without_a_stored_grm_the_answers_are_the_same():
    genotypes = simulate_genotypes(400, 2000, families=50, populations=3, fst=0.03, missing=0.01)
    traits = simulate_traits(genotypes, h2=0.4, shared_environment=0.3)
    traits.loc[::7, "trait1"] = np.nan
    traits["trait2"] = traits.trait1.fillna(0)
    exact, streamed = (
        heritas.diagnose(genotypes, traits, solver=solver, **QUICK)
        for solver in ("exact", "stochastic")
    )
    for name in "inflation", "heterogeneity", "relatives":
        assert streamed.leading.tests[name].statistic == pytest.approx(
            exact.leading.tests[name].statistic, abs=0.3
        )
    assert streamed.spectrum.method == "quadrature"
    assert streamed.spectrum.effective_markers == pytest.approx(
        exact.spectrum.effective_markers, rel=0.03
    )
    assert exact.spectrum.permutation.count >= 2
    assert "quadrature" in diagnosis_page(streamed)


def test_subsets_are_fitted_as_reml_would(sound):
    genotypes, traits = sound
    experiment = Experiment.of(genotypes, np.ones((300, 1)), traits.trait1.to_numpy())
    subsets = [np.arange(0, 1500, 10), np.arange(700)]
    for subset, fit in zip(subsets, fit_subsets(experiment, subsets), strict=True):
        exact = heritas.reml(genotypes.select_variants(subset), traits)
        assert abs(fit.h2[0] - exact.h2) < 0.2 * exact.se
        assert fit.se[0] == pytest.approx(exact.se, rel=0.2)
    assert experiment.fits.h2[0] == pytest.approx(heritas.reml(*sound).h2, abs=1e-3)


def test_readings_dilute_h2_and_denoising_lowers_it(sound):
    genotypes, traits = sound
    table = traits.assign(low=traits.trait1 - 1, high=traits.trait1 + 1)
    paper = heritas.diagnose(
        genotypes, table, traits="trait1", readings=["low", "high"], subsets=4, draws=59, pcs=0
    ).paper
    noise = paper.noise
    assert noise.error_share == pytest.approx(1 / 3 / traits.trait1.var(), rel=0.03)
    assert noise.shift.low < noise.h2 / (1 + noise.error_share) - noise.h2 < noise.shift.high
    assert noise.shift.low < noise.shift.observed < 0
    assert paper.denoised[2].h2.high < paper.denoised[-1].h2.observed == pytest.approx(noise.h2)
    assert paper.saturation[0].h2.observed < paper.saturation[-1].h2.observed / 4


def test_awkward_traits_get_a_reason_and_spare_the_rest(sound):
    genotypes, traits = sound
    y = traits.trait1
    table = traits.assign(flat=1.5, few=y.where(y.index < 20), rare=(y > y.quantile(0.95)) * 1)
    result = heritas.diagnose(genotypes, table, **QUICK)
    applies = {name: own.tests["top_pc"].applies for name, own in result.traits.items()}
    assert applies == {"trait1": True, "flat": False, "few": False, "rare": True}
    assert "same value" in result.traits["flat"].remarks[0]
    assert "few" in diagnosis_page(result)


def test_one_chromosome_of_inbred_lines_with_fewer_variants_than_samples():
    genotypes = simulate_genotypes(200, 120, chromosomes=1, inbred=True, maf=(0.2, 0.5))
    result = heritas.diagnose(genotypes, simulate_traits(genotypes, h2=0.5), subsets=3, draws=59)
    assert result.spectrum.permutation.count is None
    assert result.spectrum.near_zero >= 79
    assert result.tests["inflation"].applies
    assert "singular" in diagnosis_page(result)


def test_blocks_keep_chromosomes_whole():
    chromosome = np.repeat(np.arange(1, 23), np.arange(60, 16, -2)).astype(str)
    labels, names, are_unlinked = block_labels(pd.DataFrame({"chromosome": chromosome}))
    assert are_unlinked
    assert len(names) == 10
    assert np.abs(np.bincount(labels) - len(labels) / 10).max() <= 60  # The longest chromosome.
    assert (pd.Series(labels).groupby(chromosome).nunique() == 1).all()


def test_h2_notes_confounding_whether_or_not_pcs_are_covariates(confounded):
    for pcs, outcome in (0, "may be too high"), (4, "allows for that"):
        result = heritas.h2(*confounded, method="sc", pcs=pcs, grm_cutoff=None)
        assert result.to_dict()["tests"]["trait1"]["top_pc"]["p"] < 0.01
        assert any("along PC1" in note and outcome in note for note in result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 10}, "--draws"),
        ({"subsets": 1.5}, "whole numbers"),
        ({"error_sd": -1}, "--error-sd"),
        ({"readings": ["trait1"]}, "two or more"),
        ({"readings": ["trait1", "x"], "error_sd": 1}, "not both"),
        ({"error_sd": 1, "subsets": 0}, "leaves out"),
    ],
)
def test_bad_options_are_named(sound, options, message):
    with pytest.raises(InputError, match=message):
        heritas.diagnose(*sound, **options)


def test_a_tiny_sample_is_refused(sound):
    with pytest.raises(InputError, match="over 50 samples"):
        heritas.diagnose(sound[0], sound[1][:40])


def test_in_mice_the_mhc_stands_out_for_cd8_cells(reference):
    prefix = reference / "genotypes" / "mouse"
    result = heritas.diagnose(prefix, f"{prefix}.phen", traits=1, pcs=0, **QUICK)
    scores = result.tests["heterogeneity"].details["z_by_block"]
    assert max(scores, key=scores.get) == "17 to 19"
    assert result.tests["heterogeneity"].p < 0.01
    assert result.spectrum.permutation.count >= 5
