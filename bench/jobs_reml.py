"""GRMs and exact REML, on 8,000 samples x 100,000 variants."""

from pathlib import Path

from harness import GCTA, LDAK, OURS, Job
from workloads import cohort, covariate_table, one_grm, several_grms, trait_table


def grm(prefix: Path) -> Job:
    """PLINK 1.9 and GCTA are slower than these. LDAK sets missing calls to the mean."""
    data = f"--bfile {prefix} {OURS}"
    ldak = f"{LDAK} --calc-kins-direct {{out}} --bfile {prefix} --power -1 --single YES"
    peers = {"PLINK 2": f"plink2 {data} --make-grm-bin", "LDAK, float32": ldak}
    return Job("GRM", f"heritas grm {data}", peers)


def reml(prefix: Path, traits: int = 1, covariates: int = 0) -> Job:
    """GCTA takes one trait at a time."""
    data = f"--grm {one_grm(prefix)}"
    if covariates:
        data += f" --qcovar {covariate_table(prefix, covariates, header=False)}"
    return Job(
        "Exact REML, one GRM"
        + f", {traits:,} traits" * (traits > 1)
        + f", {covariates} covariates" * bool(covariates),
        f"heritas reml {data} --pheno {trait_table(prefix, traits)} {OURS}",
        {"GCTA": f"{GCTA} --reml {data} --pheno {prefix}.phen --mpheno 1"},
        traits,
    )


def reml_8(folder: Path) -> Job:
    """Both programs refit without the first GRM, which is GCTA's default test."""
    prefix = cohort(folder)
    data = f"--mgrm {several_grms(prefix, 8)} --pheno {prefix}.phen --mpheno 1 --reml-lrt 1"
    return Job(
        "Exact REML, 8 GRMs", f"heritas reml {data} {OURS}", {"GCTA": f"{GCTA} --reml {data}"}
    )


JOBS = {
    "grm": lambda folder: grm(cohort(folder)),
    "reml": lambda folder: reml(cohort(folder)),
    "reml-8": reml_8,
    "traits": lambda folder: reml(cohort(folder), 100),
}
