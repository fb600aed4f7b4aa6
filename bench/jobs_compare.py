"""Simulation, and what further replicates add to a comparison of methods."""

from pathlib import Path

from harness import OURS, Job
from workloads import cohort


def replicates(folder: Path) -> Job:
    command = f"heritas compare --bfile {cohort(folder)} --method sc --causal-maf all {OURS}"
    one = {"Heritas, 1 replicate": f"{command} --replicates 1"}
    return Job("100 replicates of sc", f"{command} --replicates 100", one)


def simulation(_: Path) -> Job:
    command = f"heritas simulate --samples 50000 --variants 100000 --causal 1000 {OURS}"
    return Job("Simulating 50,000 x 100,000", command, {})


JOBS = {"compare": replicates, "simulate": simulation}
