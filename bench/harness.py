"""Times whole processes side by side."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

OURS = "--threads {threads} --out {out}"
GCTA = "gcta64 --thread-num {threads} --out {out}"
LDAK = "ldak --max-threads {threads}"
TIMED_OUT = 124


@dataclass(frozen=True)
class Job:
    """One operation, as Heritas's command and each peer's.

    In a command, {threads} is the thread count and {out} a prefix in a scratch folder.
    """

    name: str
    heritas: str
    peers: dict[str, str]
    peer_runs: int = 1
    """How many runs like the timed one a peer would need to do the job."""
    limit: float = 900
    """The seconds after which a peer is stopped."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    is_finished: bool = True


def is_installed(command: str) -> bool:
    return shutil.which(command.removeprefix("sh -c '").split()[0]) is not None


def run(command: str, threads: int, limit: float) -> Timing:
    """Wall time and peak resident memory."""
    with tempfile.TemporaryDirectory() as folder:
        words = shlex.split(command.format(threads=threads, out=Path(folder) / "out"))
        log, peak = Path(folder) / "output", Path(folder) / "peak"
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        with log.open("wb") as output:
            start = time.perf_counter()
            # GNU time stands between, or a child's peak would include this process's.
            status = subprocess.call(
                ["time", "--format=%M", f"--output={peak}", "timeout", str(limit), *words],
                stdout=output,
                stderr=output,
                env=os.environ | limits,
            )
            seconds = time.perf_counter() - start
        if status not in (0, TIMED_OUT):
            raise RuntimeError(f"{shlex.join(words)} failed:\n{log.read_text()[-2000:]}")
        return Timing(seconds, int(peak.read_text().split()[-1]) * 1024 / 1e9, status == 0)


def best_of(command: str, limit: float, threads: int, repeats: int, patience: float = 12) -> Timing:
    """The fastest run. There are no more once they have taken `patience` seconds in all."""
    timings = [run(command, threads, limit)]
    while len(timings) < repeats and sum(timing.seconds for timing in timings) < patience:
        timings.append(run(command, threads, limit))
    return min(timings, key=lambda timing: timing.seconds)
