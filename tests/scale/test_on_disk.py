"""GRMs built in bands, resumed, and built in parts."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import heritas
from heritas.genotypes import view
from heritas.io import grm_parts
from heritas.io.plink import write_plink_files
from heritas.relatedness import bands

SUFFIXES = ".grm.bin", ".grm.N.bin", ".grm.id"
ENTRIES = 40_000
# Sends itself the signal after writing the third band's values, and before their counts.
STOPPED_RUN = f"""
import os, sys
from heritas.cli import main
from heritas.io import grm_parts
from heritas.relatedness import bands

bands.MOST_ENTRIES, write, left, sent = {ENTRIES}, grm_parts.write_entries, 5, int(sys.argv.pop())

def write_or_stop(file, entries):
    global left
    write(file, entries)
    if (left := left - 1) == 0:
        os.kill(os.getpid(), sent)

grm_parts.write_entries = write_or_stop
main()
"""


@pytest.fixture
def small_bands(monkeypatch):
    monkeypatch.setattr(bands, "MOST_ENTRIES", ENTRIES)


def contents(prefix):
    return [Path(f"{prefix}{suffix}").read_bytes() for suffix in SUFFIXES]


def assert_same_grm(prefix, other):
    actual, expected = heritas.read_grm(prefix), heritas.read_grm(other)
    np.testing.assert_allclose(actual.values, expected.values, rtol=2e-6, atol=1e-6)
    assert contents(prefix)[1:] == contents(other)[1:]


def stop_a_build(bfile, sent):
    command = [sys.executable, "-c", STOPPED_RUN, "grm", "--bfile", bfile, "--out", "out"]
    return subprocess.run([*command, str(int(sent))], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--scaling ldak --maf 0.01",
        "--scaling vanraden --threshold 0.02",
        "--coding dominance --scaling ldak",
        "--grm-cutoff 0.08",
    ],
)
def test_bands_give_the_whole_matrix(run, bfile, monkeypatch, options):
    whole = run(f"grm --bfile {bfile} {options} --out whole")
    monkeypatch.setattr(bands, "MOST_ENTRIES", ENTRIES)
    Path("out.grm.unfinished").mkdir()
    banded = run(f"grm --bfile {bfile} {options} --out out")
    assert_same_grm("out", "whole")
    assert banded.split("Wrote")[0] == whole.split("Wrote")[0]
    assert not Path("out.grm.unfinished").exists()
    assert "ldak" not in options or "mean diagonal 1.0000" in banded


def test_x_chromosome_and_uncalled_pairs(run, small_bands):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.4, (400, 60)).astype(float)
    calls[::2] = 2 * (calls[::2] > 0)
    calls[3, :30] = calls[390, 30:] = np.nan
    genotypes = heritas.open_genotypes(calls)
    genotypes.source.variants["chromosome"] = "X"
    genotypes.source.sex = np.tile(np.int8([1, 2]), 200)
    for scaling in "ldak", "gcta":
        expected = heritas.grm(genotypes, coding="x", scaling=scaling)
        written = heritas.write_grm(genotypes, "out", coding="x", scaling=scaling)
        np.testing.assert_allclose(heritas.read_grm("out").values, expected.values, atol=1e-6)
        assert written.notes == expected.notes
        assert scaling == "gcta" or written.mean_diagonal == pytest.approx(1)
    assert "3 and 390" in written.notes[0]


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_build_resumes_to_the_same_file(run, bfile, small_bands, sent):
    stopped = stop_a_build(bfile, sent)
    assert stopped.returncode == (-9 if sent == signal.SIGKILL else 130)
    assert sent == signal.SIGKILL or "the same command resumes" in stopped.stderr
    assert not Path("out.grm.bin").exists()

    assert "settings differ" in run(f"grm --bfile {bfile} --power -0.5 --out out", 2)
    assert "genotypes differ" in run(f"grm --bfile {bfile} --chr 1-21 --out out", 2)
    # The same IDs, variants and frequencies, with the calls in another order.
    given = heritas.open_genotypes(bfile)
    calls = given.select_samples(np.arange(700)[::-1]).calls()
    write_plink_files("other", given.samples, given.variants, [calls])
    assert "genotypes differ" in run("grm --bfile other --out out", 2)

    assert "had finished 336 of the 700 rows" in run(f"grm --bfile {bfile} --out out")
    run(f"grm --bfile {bfile} --out unbroken")
    assert contents("out") == contents("unbroken")


def test_a_thin_view_is_read_in_pieces(bfile, monkeypatch):
    thin = heritas.open_genotypes(bfile).select_samples(np.arange(5, 700, 7))
    expected = thin.calls(slice(3, None, 11))
    monkeypatch.setattr(view, "PIECE_BYTES", 20_000)
    np.testing.assert_array_equal(thin.calls(slice(3, None, 11)), expected)


def test_two_builds_cannot_share_a_prefix(run, bfile, small_bands):
    ledger = grm_parts.Ledger({}, "G", 700, 1, 0, 0)
    with grm_parts.unfinished_grm(Path("out.grm.unfinished"), ledger):
        assert "Another process" in run(f"grm --bfile {bfile} --out out", 2)


def test_refusals_come_before_the_work(run, bfile, small_bands, monkeypatch):
    assert "Even in bands" in run(f"grm --bfile {bfile} --memory 160M", 2)
    for part in "0/3", "4/3", "3", "1/0", "1/351", "1/2 --grm-cutoff 0.1":
        run(f"grm --bfile {bfile} --part {part}", 2)
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "more of disk" in run(f"grm --bfile {bfile}", 2)
    assert not list(Path().iterdir())


def test_parts_join_to_the_same_file(run, bfile, small_bands):
    whole = run(f"grm --bfile {bfile} --out whole")
    assert "no parts" in run("grm --join out", 2)
    for number in range(10, 1, -1):
        run(f"grm --bfile {bfile} --part {number}/10 --out out")
    assert "not finished: 1." in run("grm --join out", 2)
    run(f"grm --bfile {bfile} --part 1/10 --scaling ldak --out out")
    assert "other settings" in run("grm --join out", 2)
    run(f"grm --bfile {bfile} --part 1/10 --out out")
    assert not Path("out.grm.json").exists()

    assert run("grm --join out --out out").split("Wrote")[0] in whole
    assert contents("out") == contents("whole")
    # Sorted by name, they also join with cat.
    parts = sorted(Path().glob("out.part_*.grm.bin"))
    assert b"".join(map(Path.read_bytes, parts)) == contents("whole")[0]

    assert "no other input" in run("grm --join out --maf 0.1", 2)
    os.truncate(parts[4], 400)
    assert "cut short" in run("grm --join out", 2)
    run(f"grm --bfile {bfile} --part 1/2 --out out")
    assert "mixes splits" in run("grm --join out", 2)
