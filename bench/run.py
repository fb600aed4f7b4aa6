"""Prints a table of operations, peers and ratios.

    python bench/run.py --data FOLDER [--no-peers] [JOB ...]

Peers are found on PATH, and those that are missing are passed over.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import jobs_compare
import jobs_diagnose
import jobs_gmatrix
import jobs_h2
import jobs_inputs
import jobs_ld
import jobs_reml
import jobs_scale
import jobs_shapes
import jobs_sumstats
import jobs_tools
from harness import Job, best_of, is_installed

JOBS: dict[str, Callable[[Path], Job]] = {
    **jobs_reml.JOBS,
    **jobs_h2.JOBS,
    **jobs_compare.JOBS,
    **jobs_diagnose.JOBS,
    **jobs_scale.JOBS,
    **jobs_gmatrix.JOBS,
    **jobs_sumstats.JOBS,
    **jobs_ld.JOBS,
    **jobs_tools.JOBS,
    **jobs_inputs.JOBS,
    **jobs_shapes.JOBS,
}
ONLY_IF_NAMED = {"biobank": jobs_scale.biobank}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS | ONLY_IF_NAMED)}"
    )
    parser.add_argument("--data", type=Path, required=True, help="where inputs are made and kept")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    jobs = [(JOBS | ONLY_IF_NAMED)[name](options.data.resolve()) for name in options.jobs or JOBS]
    if options.prepare:
        return

    # Jobs that share a peer's command share its timing.
    timed = cache(partial(best_of, threads=options.threads, repeats=options.repeats))
    print("| Job | Heritas | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    for job in jobs:
        ours = timed(job.heritas, 0)
        lead = f"| {job.name} | {ours.seconds:.2f} s, {ours.gigabytes:.2f} GB"
        peers = {name: command for name, command in job.peers.items() if is_installed(command)}
        if options.no_peers or not peers:
            print(f"{lead} | | | |", flush=True)
            continue
        for name, command in peers.items():
            theirs = timed(command, job.limit)
            over = "over " * (not theirs.is_finished)
            runs = f"{job.peer_runs:,} x " * (job.peer_runs > 1)
            ratio = job.peer_runs * theirs.seconds / ours.seconds
            print(
                f"{lead} | {name} | {over}{runs}{theirs.seconds:.1f} s, {theirs.gigabytes:.2f} GB "
                f"| {over}{ratio:,.{int(ratio < 100)}f}x |",
                flush=True,
            )
            lead = "| |"


if __name__ == "__main__":
    main()
