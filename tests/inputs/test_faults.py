"""Outputs that fail, and jobs that cannot fit."""

import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heritas import InputError, memory
from heritas.io.output import staged_outputs
from heritas.io.tsv import write_tsv


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_both(folder, then=lambda out: None):
    with staged_outputs(folder / "run") as out:
        out.path(".a").write_text("new")
        out.path(".b").write_text("new")
        then(out)
    return out


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "run.a").write_text("old")
    return contents(tmp_path)


def test_outputs_appear_on_success(tmp_path, earlier):
    assert write_both(tmp_path).written == [tmp_path / "run.a", tmp_path / "run.b"]
    assert contents(tmp_path) == {"run.a": "new", "run.b": "new"}


def test_an_interrupt_leaves_earlier_outputs(tmp_path, earlier):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_both(tmp_path, interrupt)
    assert contents(tmp_path) == earlier


def test_an_interrupt_between_renames_is_undone(tmp_path, earlier, monkeypatch):
    replace = Path.replace

    def interrupted(source, target):
        if target == tmp_path / "run.b":
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_both(tmp_path)
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("write", [np.ndarray.tofile, lambda data, path: path.write_bytes(data)])
def test_running_out_of_room(tmp_path, earlier, write):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(InputError, match="disk or your quota is full"):
            write_both(tmp_path, lambda out: write(np.zeros(1 << 18), out.path(".c")))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize(
    ("prefix", "message"),
    [("absent/run", "no folder"), ("run.a/run", "Not a directory"), ("", "needs a name")],
)
def test_an_unwritable_place_fails_on_entry(tmp_path, earlier, prefix, message):
    with pytest.raises(InputError, match=message):
        staged_outputs(f"{tmp_path}/{prefix}").__enter__()


def test_text_is_not_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-9", "-a", None], "h2": [-0.5, 1, 2, 3, np.nan]})
    write_tsv(frame, tmp_path / "out.tsv")
    expected = "'=name h2\n'=1+1 -0.5\n'@x 1.0\n-9 2.0\n'-a 3.0\nNA NA\n"
    assert (tmp_path / "out.tsv").read_text() == expected.replace(" ", "\t")


@pytest.mark.parametrize("limit", [512 << 20, "512", "0.5G", "512 MB", "524288KiB"])
def test_memory_limits(limit):
    with memory.using_memory(limit), memory.using_memory(None):
        assert memory.memory_budget() == 512 << 20
        memory.require_memory(512 << 20, "It", "")
        with pytest.raises(
            InputError, match=r"It needs about 2.0 GB .*--memory is 512.0 MB. Split"
        ):
            memory.require_memory(2 << 30, "It", "Split it.")
    assert memory.memory_budget() > 512 << 20


@pytest.mark.parametrize("limit", ["lots", "0", "-1G"])
def test_bad_memory_limits(limit):
    with pytest.raises(InputError, match="memory limit"):
        memory.using_memory(limit).__enter__()


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/memory.limit_in_bytes")],
)
def test_the_limit_of_a_container_or_job(tmp_path, monkeypatch, line, file):
    (tmp_path / "own").write_text(line)
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(f"{300 << 20}\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert memory.memory_budget() == 300 << 20
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "200")
    assert memory.memory_budget() == 200 << 20
