"""GRMs and exact REML, on 8,000 samples x 100,000 variants."""

from pathlib import Path

from harness import Job
from workloads import TRAITS, cohort, one_grm, several_grms

OURS = "--threads {threads} --out {out}"
GCTA = "gcta64 --thread-num {threads} --out {out}"


def grm(folder: Path) -> Job:
    data = f"--bfile {cohort(folder)}"
    return Job(
        "GRM",
        f"heritas grm {data} {OURS}",
        {
            "PLINK 2": f"plink2 {data} --make-grm-bin {OURS}",
            "GCTA": f"{GCTA} {data} --make-grm",
            "LDAK, float32": f"ldak --calc-kins-direct {{out}} {data} --power -1 --single YES "
            "--max-threads {threads}",
        },
    )


def reml(folder: Path) -> Job:
    prefix = one_grm(cohort(folder))
    data = f"--grm {prefix} --pheno {prefix}.phen --mpheno 1"
    return Job(
        "Exact REML, one GRM", f"heritas reml {data} {OURS}", {"GCTA": f"{GCTA} --reml {data}"}
    )


def reml_8(folder: Path) -> Job:
    """Both programs refit without the first GRM, which is GCTA's default test."""
    prefix = cohort(folder)
    data = f"--mgrm {several_grms(prefix, 8)} --pheno {prefix}.phen --mpheno 1 --reml-lrt 1"
    return Job(
        "Exact REML, 8 GRMs", f"heritas reml {data} {OURS}", {"GCTA": f"{GCTA} --reml {data}"}
    )


def traits(folder: Path) -> Job:
    prefix = one_grm(cohort(folder))
    command = f"heritas reml --grm {prefix} --pheno {prefix}.phen {OURS}"
    return Job(f"{TRAITS} traits, one GRM", command, reml(folder).peers, TRAITS)


JOBS = {"grm": grm, "reml": reml, "reml-8": reml_8, "traits": traits}
