"""The commands grm, reml, h2 and demo, and what all commands share."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import heritas
from heritas import _core
from heritas.io.plink import write_plink_files
from heritas.relatedness import group_matrix
from heritas.runtime import reporting_to, using_threads
from heritas.simulation import simulate_genotypes, simulate_traits

HERITAS = [sys.executable, "-m", "heritas"]


@pytest.fixture
def genotypes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view = simulate_genotypes(300, 1100, missing=0.01, ld=0.5)
    write_plink_files("c", view.samples, view.variants, [view.calls()])
    simulate_traits(view, h2=0.5, traits=2).to_csv("c.csv", index=False)
    return view


def record(name):
    return json.loads(Path(name).read_text(), parse_constant=pytest.fail)


def test_the_demo(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "ldms" in command("demo")
    for estimate in record("out.demo.json")["estimates"]:
        assert estimate["interval"][0] < 0.5 < estimate["interval"][1]
    assert "<h2>Methods</h2>" in (tmp_path / "out.html").read_text()
    assert heritas.open_genotypes("out").shape[0] == len(heritas.read_table("out.phen"))


def test_stored_grms_give_the_fit_of_their_genotypes(command, genotypes, tmp_path):
    command("grm --bfile c --chr 1-11", out="a")
    command("grm --bfile c --chr 12-22", out="b")
    (tmp_path / "both").write_text("a\nb\n")
    command("grm --mgrm both", out="merged")
    command("reml --grm merged --pheno c.csv --pheno-name trait2 --blup")
    (estimate,) = record("out.reml.json")["estimates"]
    expected = heritas.reml(genotypes, "c.csv")["trait2"]
    assert estimate["h2"] == pytest.approx(expected.h2, abs=1e-5)
    assert {"trait", "method", "n", "se", "scale", "interval", "p", "converged"} < set(estimate)
    assert [component["name"] for component in estimate["components"]] == ["merged", "residual"]
    np.testing.assert_allclose(pd.read_table("out.blup.tsv").merged, expected.blups.G, atol=1e-4)
    assert (
        f"V(e)\t{estimate['components'][1]['variance']:.6f}" in (tmp_path / "out.hsq").read_text()
    )


def test_h2_obeys_its_options(command, genotypes):
    command(
        "h2 --bfile c --pheno c.csv --method he,ms --grm-cutoff none --pcs 2 --maf-bins 0.1 --mac 9"
    )
    result = record("out.h2.json")
    assert [(e["trait"], e["method"]) for e in result["estimates"]] == [
        (trait, method) for trait in ("trait1", "trait2") for method in ("he", "ms")
    ]
    ms = result["estimates"][1]
    assert (ms["n"], len(ms["fixed_effects"]), ms["components"][0]["name"]) == (300, 3, "MAF 0-0.1")
    assert [c["step"] for c in result["counts"] if "count" in c["step"]] == [
        "minor allele count below 9"
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reml --pheno c.csv", "--grm"),
        ("reml --grm absent --pheno c.csv", "absent.grm.id"),
        ("reml --bfile c --pheno c.csv --lrt 3", "no component 3"),
        ("grm --bfile c --threads 0", "at least 1"),
        ("grm --bfile c --memory 20M", "20.0 MB"),
        ("h2 --bfile c --pheno c.csv --power high", "--power takes"),
        ("h2 --bfile c --pheno c.csv --method pcgc", "--prevalence"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(command, genotypes, tmp_path, words, message):
    assert message in command(words, status=2)
    assert not [*tmp_path.glob("*out*")]


def test_help_loads_no_heavy_library():
    code = "import sys, heritas.cli.app as a; a.app(['-h'], standalone_mode=False)\n"
    code += "print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\nset()\n")


def test_ctrl_c_stops_the_work_and_keeps_earlier_outputs(genotypes, tmp_path):
    (tmp_path / "out.html").write_text("earlier")
    pd.read_csv("c.csv").assign(line=np.arange(300) // 5).to_csv("lines.csv", index=False)
    words = ["gmatrix", "--data", "lines.csv", "--traits", "trait1,trait2", "--random", "line"]
    words += ["--gibbs", "--iterations", "3000000", "--thin", "3000", "--out", "out"]
    # A shell's background jobs inherit an order to ignore the signal.
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        [*HERITAS, *words], stderr=subprocess.PIPE, text=True, **heeding
    ) as process:
        while not [*tmp_path.glob(".out.*")] and process.poll() is None:
            time.sleep(0.02)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "Interrupted. Nothing was written.\n"
    assert process.returncode == 130
    assert [path.read_text() for path in tmp_path.glob("*out*")] == ["earlier"]


def test_threads_limit_every_pool():
    with using_threads(3), using_threads():
        assert _core.thread_count() == 3
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_the_default_respects_cpu_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        with using_threads() as threads:
            assert threads == _core.thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_progress_adds_up(genotypes):
    steps = {}

    def reporter(description, total):
        steps[description] = [total]
        return nullcontext(steps[description].append)

    with reporting_to(reporter):
        heritas.reml(genotypes, "c.csv")
    for name in "GRM G", "REML":
        total, *amounts = steps[name]
        assert sum(amounts) == total


def test_repeated_lists_are_joined(command, genotypes):
    command(
        "reml --bfile c --chr 1-3 --chr 7 --pheno c.csv --pheno-name trait2 --pheno-name trait1"
    )
    written = record("out.reml.json")
    expected = heritas.reml(genotypes.filter(chromosomes="1-3,7"), "c.csv", traits="trait2,trait1")
    assert [e["trait"] for e in written["estimates"]] == ["trait2", "trait1"]
    assert [e["h2"] for e in written["estimates"]] == pytest.approx([e.h2 for e in expected])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--bfile c --bfile d", "--bfile takes one value, but was given c, d. List several"),
        ("--bfile c --covar a --covar b", "--covar takes one value, but was given a, b.\n"),
        ("--bfile c.bed d.bed", "give that to --mbfile"),
        ("--grm c --pheno-name trait1 trait2", "No option takes trait2. Write a list with commas"),
    ],
)
def test_no_input_is_silently_dropped(command, genotypes, words, message):
    assert message in command(f"reml --pheno c.csv {words}", 2)


def test_a_report_does_not_destroy_another_commands(command, genotypes):
    command("grm --bfile c")
    command("h2 --bfile c --pheno c.csv --method he")
    first = Path("out.html").read_text()
    assert "out.h2.html" in command("gmatrix --data c.csv --grm out --rank-test none")
    assert Path("out.h2.html").read_text() == first
    assert "Genetic covariance matrix" in (second := Path("out.html").read_text())
    command("h2 --bfile c --pheno c.csv --method sc")
    assert Path("out.h2.html").read_text() == Path("out.html").read_text() != first
    assert Path("out.gmatrix.html").read_text() == second


@pytest.mark.parametrize("words", ["reml", "h2 --no-qc --grm-cutoff none --pcs 0 --method sc"])
def test_families_as_a_random_term(command, genotypes, words):
    families = np.where(np.arange(300) < 30, 0, np.arange(300) // 5).astype(str).astype(object)
    samples = replace(genotypes.samples, fid=families)
    write_plink_files("f", samples, genotypes.variants, [genotypes.calls()])
    table = pd.read_csv("c.csv")[["IID", "trait1"]]
    table["trait1"] += np.random.default_rng(1).normal(size=60).repeat(5)
    table[::-1].to_csv("bare.csv", index=False)
    table.assign(FID=families).to_csv("own.csv", index=False)
    household = group_matrix(genotypes.samples, np.where(families == "0", None, families), "FID")
    expected = heritas.reml([heritas.grm(genotypes), household], table)[0]
    for inputs in "--bfile f --pheno bare.csv", "--bfile c --pheno own.csv":
        command(f"{words} {inputs} --random FID")
        (found,) = record(f"out.{words.split()[0]}.json")["estimates"]
        assert [component["name"] for component in found["components"]] == ["G", "FID", "residual"]
        assert found["h2"] == pytest.approx(expected.h2, abs=0.005)
        assert found["components"][1]["h2"] == pytest.approx(expected.components[1].h2, abs=0.005)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("h2 --bfile c* --pheno c.csv", "wildcards are not expanded. Give --mbfile"),
        ("h2 --bfile c.csv --pheno c.csv", "If c.csv lists genotype files, give it to --mbfile"),
        ("gmatrix --grm c --data c.csv", "use --bfile"),
        ("h2 --grm c --pheno c.csv", "h2 needs genotypes"),
        ("diagnose --mgrm c --pheno c.csv", "use heritas reml"),
    ],
)
def test_a_wrong_kind_of_input_names_the_remedy(command, genotypes, words, remedy):
    assert remedy in command(words, 2)


def test_counts_and_notes_read_well(command, genotypes):
    calls = genotypes.calls()
    calls[0] = 0
    write_plink_files("d", genotypes.samples, genotypes.variants, [calls])
    table = pd.read_csv("c.csv")
    table.loc[0, "trait1"] = -9
    table.to_csv("d.csv", index=False)
    assert "Left out 1 variant (" in command("grm --bfile d")
    printed = command("gwas --bfile d --pheno d.csv")
    assert "\ntrait1: -9 was read as missing for 1 sample." in printed
    assert "covariates: 1 variant." in printed


def test_flags_take_no_value_in_the_help(command):
    (line,) = [line for line in command("gwas --help", out=None).splitlines() if "--quiet" in line]
    assert "bool" not in line


def test_predictions_keep_their_columns_apart(command, genotypes):
    table = pd.read_csv("c.csv").assign(FID=np.arange(300) // 5 + 1)
    table.to_csv("f.csv", index=False)
    command("grm --bfile c", out="trait")
    command("reml --grm trait --pheno f.csv --random FID --blup --lrt ,")
    header = Path("out.blup.tsv").read_text().splitlines()[0].split("\t")
    assert header == ["trait", "FID", "IID", "trait effect", "FID effect", "residual"]
    assert record("out.reml.json")["estimates"][0]["test"]["components"] == ["trait"]
