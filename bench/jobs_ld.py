"""LD, on 8,000 samples x 100,000 variants that are 1 kb apart."""

from pathlib import Path

from harness import LDAK, OURS, Job
from workloads import cohort


def ldscore(folder: Path) -> Job:
    data = f"--bfile {cohort(folder)}"
    return Job(
        "LD scores, 1,000 variants each side",
        f"heritas ldscore {data} --ld-wind-kb 1000 {OURS}",
        {
            "LDAK": f"{LDAK} --calc-tagging {{out}} {data} --power -1 --window-kb 1000",
            "ldsc": f"ldsc --l2 {data} --ld-wind-kb 1000 --out {{out}}",
        },
        limit=60,
    )


def prune(genotypes: str) -> Job:
    options = f"{genotypes} --indep-pairwise 1000 400 0.2 {OURS}"
    return Job(
        "Pruning, 1000 400 0.2", f"heritas prune {options}", {"PLINK 2": f"plink2 {options}"}
    )


def thin(folder: Path) -> Job:
    options = f"--bfile {cohort(folder)} --window-prune 0.98 --window-kb 100"
    return Job(
        "Thinning", f"heritas thin {options} {OURS}", {"LDAK": f"{LDAK} --thin {{out}} {options}"}
    )


def weights(folder: Path) -> Job:
    """One chromosome, since LDAK is slow."""
    data = f"--bfile {cohort(folder)} --chr 1"
    steps = (f"{LDAK} --{step} {{out}} {data}" for step in ("cut-weights", "calc-weights-all"))
    return Job(
        "LDAK weights, 4,546 variants",
        f"heritas weights {data} {OURS}",
        {"LDAK": f"sh -c '{' && '.join(steps)}'"},
    )


JOBS = {
    "ldscore": ldscore,
    "prune": lambda folder: prune(f"--bfile {cohort(folder)}"),
    "thin": thin,
    "weights": weights,
}
