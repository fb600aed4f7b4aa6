"""The default diagnosis, and the resampling experiment of Kumar et al. (2016)."""

from pathlib import Path

import heritas
from harness import GCTA, OURS, Job
from workloads import cohort

SUBSETS = 500


def grm_and_fit(prefix: Path, options: str = "") -> dict[str, str]:
    build = f"{GCTA} --bfile {prefix} {options} --make-grm"
    fit = f"{GCTA} --grm {{out}} --reml --pheno {prefix}.phen"
    return {"GCTA, a GRM and a fit": f"sh -c '{build} && {fit}'"}


def diagnose(folder: Path) -> Job:
    prefix = cohort(folder)
    command = f"heritas diagnose --bfile {prefix} --pheno {prefix}.phen --mpheno 1 {OURS}"
    return Job("The default diagnosis", command, grm_and_fit(prefix))


def kumar(folder: Path) -> Job:
    """Heritas's time is that of a whole diagnosis with so many subsets."""
    prefix = cohort(folder, 2000, 50_000, missing=0)
    if not (subset := Path(f"{prefix}.tenth")).exists():
        ids = heritas.open_genotypes(prefix).variants.id.sample(frac=0.1, random_state=0)
        subset.write_text("\n".join(ids) + "\n")
    data = f"--bfile {prefix} --pheno {prefix}.phen --mpheno 1"
    command = f"heritas diagnose {data} --subsets {SUBSETS} {OURS}"
    peers = grm_and_fit(prefix, f"--extract {subset}")
    return Job(f"{SUBSETS} subsets, 2,000 x 50,000", command, peers, SUBSETS)


JOBS = {"diagnose": diagnose, "kumar": kumar}
