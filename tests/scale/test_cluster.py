"""A real scheduler and two worker processes, on loopback."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.memory import using_memory
from heritas.runtime import reporting_to
from heritas.simulation import simulate_traits

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def start_cluster(folder, workers):
    """A nanny replaces a worker that is killed."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit="1GB",
        local_directory=folder,
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        start_cluster(tmp_path_factory.mktemp("dask"), 2) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def on_cluster(client, kill_in=None):
    with watched(client, kill_in), heritas.using_cluster(client):
        yield


@contextmanager
def watched(client, kill_in=None):
    """Checks that two workers ran tasks. One is killed at the second advance of step `kill_in`."""
    client.wait_for_workers(2, timeout=90)
    pids, advances = client.run(os.getpid), []

    def advance(_):
        advances.append(1)
        if len(advances) == 2:
            os.kill(pids[min(pids)], signal.SIGKILL)

    @contextmanager
    def reporter(description, total):
        yield advance if kill_in and description.startswith(kill_in) else lambda _: None

    def tasks_run():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    before = tasks_run()
    with reporting_to(reporter):
        yield
    if kill_in:
        assert len(advances) > 4
        client.wait_for_workers(2, timeout=90)
        assert min(pids) not in client.run(os.getpid)
    else:
        assert all(count > before[worker] for worker, count in tasks_run().items())


@pytest.mark.parametrize("kill_in", [None, "Bands"])
def test_grm(client, bfile, tmp_path, kill_in):
    genotypes = heritas.open_genotypes(bfile).filter(maf=0.005).select_samples(np.arange(9, 690))
    with using_memory("300M"):
        heritas.write_grm(genotypes, tmp_path / "local")
        with on_cluster(client, kill_in):
            heritas.write_grm(genotypes, tmp_path / "spread")
    for suffix in ".grm.bin", ".grm.N.bin", ".grm.id":
        assert (tmp_path / f"spread{suffix}").read_bytes() == (
            tmp_path / f"local{suffix}"
        ).read_bytes()


@pytest.mark.parametrize("kill_in", [None, "Passes"])
def test_stochastic_reml(client, bfile, kill_in):
    options = {"solver": "stochastic", "components": None if kill_in else np.arange(3000) % 2}
    (local,) = heritas.reml(bfile, f"{bfile}.phen", **options)
    with on_cluster(client, kill_in):
        (spread,) = heritas.reml(bfile, f"{bfile}.phen", **options)
    # Each block of variants rounds its own vectors, and shards are cut into other blocks.
    assert (spread.h2, spread.se) == pytest.approx((local.h2, local.se), abs=1e-4)


def test_simulated_traits(client, bfile):
    genotypes = heritas.open_genotypes(bfile)
    with on_cluster(client):
        spread = simulate_traits(genotypes, h2=0.5, traits=5)
    pd.testing.assert_frame_equal(
        spread, simulate_traits(genotypes, h2=0.5, traits=5), atol=1e-12, rtol=0
    )


def test_a_comparison_of_methods(client, bfile):
    options = {"method": "sc,he,ms", "replicates": 2, "causal_maf": "common,rare", "shift": 0.1}
    with on_cluster(client):
        spread = heritas.compare(bfile, **options)
    pd.testing.assert_frame_equal(spread.fits, heritas.compare(bfile, **options).fits, atol=1e-4)


def test_genotypes_in_memory(client):
    dosages = np.random.default_rng(0).uniform(0, 2, (150, 80))
    with on_cluster(client):
        spread = heritas.grm(dosages)
    np.testing.assert_allclose(spread.values, heritas.grm(dosages).values, atol=1e-6)


def test_the_command_line(client, bfile, run):
    for suffix in ".bed", ".bim", ".fam":
        shutil.copy(f"{bfile}{suffix}", f"here{suffix}")
    run("grm --bfile here --memory 300M --out local --part 1/1")
    with watched(client):
        run(f"grm --bfile here --memory 300M --scheduler {client.scheduler.address} --out spread")
    assert Path("spread.grm.bin").read_bytes() == Path("local.part_1_1.grm.bin").read_bytes()


def test_workers_read_the_files_themselves(client, bfile, tmp_path):
    for suffix in ".bed", ".bim", ".fam":
        shutil.copy(f"{bfile}{suffix}", tmp_path / f"gone{suffix}")
    genotypes = heritas.open_genotypes(tmp_path / "gone")
    os.utime(tmp_path / "gone.bed", (0, 0))
    with heritas.using_cluster(client):
        with pytest.raises(heritas.InputError, match=r"On the worker .* size or time differs"):
            heritas.grm(genotypes)
        (tmp_path / "gone.bed").unlink()
        with pytest.raises(heritas.InputError, match=r"On the worker .*gone\.bed"):
            heritas.grm(genotypes)


def test_a_lost_scheduler_is_an_error_and_the_build_resumes(bfile, tmp_path):
    with start_cluster(tmp_path, 1) as cluster:

        @contextmanager
        def reporter(description, total):
            yield lambda _: description.startswith("Bands") and cluster.close()

        with (
            dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
            pytest.raises(heritas.InputError, match="the same command resumes"),
            heritas.using_cluster(cluster.scheduler_address),
            reporting_to(reporter),
        ):
            heritas.write_grm(bfile, tmp_path / "out")
    assert "earlier run" in heritas.write_grm(bfile, tmp_path / "out").notes[0]


def test_local_work_never_imports_dask(client, bfile, tmp_path):
    code = (
        "import sys; sys.modules['dask'] = sys.modules['distributed'] = None; "
        "from heritas.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "grm", "--bfile", bfile, "--out", tmp_path / "out"]
    subprocess.run([*command, "--part", "1/2"], check=True, capture_output=True)
    command += ["--scheduler", client.scheduler.address]
    refused = subprocess.run(command, check=False, capture_output=True, text=True)
    assert "pip install 'heritas[cluster]'" in refused.stderr
