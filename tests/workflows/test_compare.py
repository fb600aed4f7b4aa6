"""`heritas.compare` and its command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.simulation import Architecture, simulate_genotypes
from heritas.workflows import methods
from heritas.workflows.comparison import experiment, fitting

QUICK = {"replicates": 3, "causal_maf": "all", "causal": 100}
SMALL = {"samples": 260, "variants": 2400, "maf": (0.02, 0.05, 0.5), "ld": 0.5, "chromosomes": 4}


@pytest.fixture(scope="module")
def genotypes():
    return simulate_genotypes(**SMALL, families=20, missing=0.002)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heritas.simulate(**SMALL, array=1000).write("data")


def spy(monkeypatch, module, name):
    """The arguments of each call."""
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(a) or function(*a, **k))
    return calls


def test_every_method_gives_what_h2_does(genotypes, monkeypatch):
    calls, names = spy(monkeypatch, experiment, "fit_replicates"), list(methods.METHODS)
    names.remove("pcgc")
    options = {"ld_bins": 2, "threshold": 0.25}
    result = heritas.compare(genotypes, method=[*names, "stochastic"], **QUICK, **options)
    assert result.samples < 260
    trait, fits = calls[0][3].values[:, 1], result.fits.query("replicate == 2").set_index("method")
    analysis = heritas.h2(genotypes, trait, method=names, **options)
    (stochastic,) = heritas.h2(genotypes, trait, method="sc", solver="stochastic", **options)
    for estimate in analysis:
        found = fits.loc[estimate.method, ["n", "h2", "se"]].tolist()
        assert found == pytest.approx([estimate.n, estimate.h2, estimate.se], abs=1e-3)
    assert fits["h2"]["threshold total"] == pytest.approx(analysis["trait1", "threshold"].total_h2)
    assert fits["solver"]["stochastic"] == "stochastic"
    assert fits["h2"]["stochastic"] == pytest.approx(fits["h2"]["sc"], abs=stochastic.se / 2)


def test_batches_share_their_grms(genotypes, monkeypatch):
    whole = heritas.compare(genotypes, method="ms,ldms", **QUICK)
    monkeypatch.setattr(fitting, "SMALL_BATCH", 1)
    calls = spy(monkeypatch, methods, "model_matrices")
    batched = heritas.compare(genotypes, method="ms,ldms", **QUICK)
    assert len(calls) == 2
    pd.testing.assert_frame_equal(batched.fits, whole.fits)


def test_an_interrupted_command_resumes(files, command, monkeypatch):
    words = "compare --bfile data --method ms --replicates 4 --causal-maf all"
    command(words, out="whole")
    monkeypatch.setattr(fitting, "SMALL_BATCH", 1)
    fit, done = fitting.Fitter.fit, []

    def interrupted(fitter, batch):
        done.append(batch)
        if len(done) == 4:
            raise KeyboardInterrupt
        return fit(fitter, batch)

    monkeypatch.setattr(fitting.Fitter, "fit", interrupted)
    assert "the same command resumes" in command(words, 130)
    assert [path.name for path in Path().glob("out*")] == ["out.compare.unfinished"]
    next(Path("out.compare.unfinished").iterdir()).write_text('{"traits": [')
    assert "2 fits were taken" in command(words)
    assert len(done) == 6
    assert Path("out.compare.fits.tsv").read_text() == Path("whole.compare.fits.tsv").read_text()
    assert not Path("out.compare.unfinished").exists()


def test_checkpoints_of_another_analysis_are_not_used(genotypes, tmp_path):
    def is_resumed(view=genotypes, method="sc", **changes):
        options = {**QUICK, "causal_from": genotypes, "checkpoints": tmp_path, **changes}
        return "earlier run" in " ".join(heritas.compare(view, method=method, **options).notes)

    assert not is_resumed()
    assert is_resumed(method="he,sc")
    for change in {"pcs": 1}, {"seed": 1}, {"h2": 0.4}, {"constrain": True}:
        assert not is_resumed(**change)
    assert not is_resumed(genotypes.select_variants(np.arange(2000)))


def test_the_command_with_a_denser_file(files, command):
    Path("some").write_text("\n".join(f"s{number}" for number in range(250, 10, -1)))
    command("simulate --bfile data --keep some --array 2000", out="dense")
    printed = command(
        "compare --bfile data.array --causal-from dense.array --replicates 3 --maf 0.1 "
        "--maf-bins 0.25 --method sc,ms,threshold --threshold 1"
    )
    assert "20 samples (not in the denser genotypes)" in printed
    assert "threshold: 9 of 9 fits" in printed
    assert "threshold: No pair is related" in printed
    record = json.loads(Path("out.compare.json").read_text(), parse_constant=pytest.fail)
    assert list(record["architectures"]) == ["common", "uncommon", "all"]
    common, uncommon, _ = record["tagging"]
    assert uncommon["ratio"] < common["ratio"]
    partition = pd.read_csv("out.compare.partition.tsv", sep="\t")
    assert partition.query("architecture == 'uncommon'")["true_h2"].tolist() == [0.5, 0]
    assert Path("out.html").read_text().count("<img") == 3


def test_the_ratio_of_ld_is_that_of_the_correlations():
    genotypes = simulate_genotypes(1000, 600, maf=(0.02, 0.5), ld=0.97, chromosomes=2)
    options = {"qc": False, "grm_cutoff": None, "common_maf": 0, "causal_maf": "0.2-0.5"}
    (row,) = heritas.compare(genotypes, method="sc", replicates=400, **options).tagging.itertuples()
    r2 = np.corrcoef(genotypes.dosages()) ** 2
    r2 -= (1 - r2) / 998
    assert row.marker_r2 == pytest.approx(r2.mean(), rel=0.03)
    assert row.causal_r2 == pytest.approx(r2[genotypes.summary.maf >= 0.2].mean(), rel=0.05)


def test_named_architectures_and_ascertained_cases(genotypes):
    architectures = {"null": Architecture(0), "disease": Architecture(0.5, prevalence=0.2)}
    architectures["study"] = Architecture(0.5, prevalence=0.3, case_fraction=0.5)
    options = {"replicates": 2, "architectures": architectures, "grm_cutoff": None}
    result = heritas.compare(genotypes, method="sc,pcgc", **options)
    fits = result.fits.query("method == 'sc'")
    assert fits["architecture"].unique().tolist() == ["null", "disease", "study"]
    assert fits["n"].tolist() == [260] * 4 + [156] * 2
    assert result.to_frame()["true_h2"].tolist() == [0, 0, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method gcta", "no method gcta"),
        ("--replicates 0", "--replicates"),
        ("--causal-maf very-rare", "No variant"),
        ("--causal-ld medium", "--causal-ld"),
        ("--causal-from nowhere", "nowhere"),
        ("--shared-environment 0.1 --family-labels data.truth.tsv", "one column"),
    ],
)
def test_bad_requests_write_nothing(files, command, options, message):
    assert message in command(f"compare --bfile data {options}", 2)
    assert not list(Path().glob("out*"))


def test_batches_of_ldsc_share_their_ld_scores(genotypes, monkeypatch):
    monkeypatch.setitem(fitting.BATCH_SIZES, "ldsc", 1)
    calls = spy(monkeypatch, methods, "model_scores")
    result = heritas.compare(genotypes, method="ldsc", **QUICK)
    assert (len(calls), len(result.fits)) == (1, 3)
