"""The lesser commands and functions, on 20,000 samples x 100,000 variants or their GRM."""

import sys
from pathlib import Path

import heritas
from harness import GCTA, LDAK, OURS, Job
from workloads import cohort, one_grm, several_grms, status_table, trait_table

SAMPLES = 20_000
NO_DETAILS = "--kinship-details NO"


def in_python(call: str) -> str:
    return f'{sys.executable} -c "import heritas; heritas.{call[:-1]}, threads={{threads}})"'


def quality_control(folder: Path) -> Job:
    prefix = cohort(folder, SAMPLES)
    limits = "--mind 0.1 --geno 0.1 --hwe 1e-6 0 --maf 0.1"
    return Job(
        "Quality control",
        in_python(f"open_genotypes('{prefix}').filter(mind=0.1, geno=0.1, hwe=1e-6, maf=0.1)"),
        {"PLINK 2": f"plink2 --bfile {prefix} {limits} --write-snplist {OURS}"},
    )


def cutoff(folder: Path) -> Job:
    options = f"--grm {one_grm(cohort(folder, SAMPLES))} --grm-cutoff 0.05"
    return Job(
        "A stored GRM without relatives",
        f"heritas grm {options} {OURS}",
        {"GCTA": f"{GCTA} {options} --make-grm"},
    )


def merge(folder: Path) -> Job:
    options = f"--mgrm {several_grms(cohort(folder), 8)}"
    return Job(
        "Merging 8 GRMs of 8,000",
        f"heritas grm {options} {OURS}",
        {"GCTA": f"{GCTA} {options} --make-grm"},
    )


def stored_pca(folder: Path) -> Job:
    data = f"--grm {one_grm(cohort(folder, SAMPLES))}"
    return Job(
        "10 PCs from a stored GRM",
        f"heritas pca {data} {OURS}",
        {"LDAK": f"{LDAK} --pca {{out}} {data} --axes 10 {NO_DETAILS}"},
        limit=30,
    )


def project(folder: Path) -> Job:
    prefix = cohort(folder, SAMPLES)
    if not (loadings := Path(f"{prefix}.loadings.tsv")).exists():
        heritas.pca(prefix).loadings.to_csv(loadings, sep="\t", index=False)
    header = loadings.read_text().partition("\n")[0].split()
    variant, allele, first = (header.index(name) + 1 for name in ("id", "allele", "PC1"))
    score = f"--score {loadings} {variant} {allele} header-read variance-standardize"
    return Job(
        "Projection on 10 PCs",
        f"heritas pca --bfile {prefix} --project {loadings} {OURS}",
        {"PLINK 2": f"plink2 --bfile {prefix} {score} --score-col-nums {first}-{first + 9} {OURS}"},
    )


def haseman_elston(folder: Path) -> Job:
    prefix = one_grm(cohort(folder, SAMPLES))
    data = f"--grm {prefix} --pheno {prefix}.phen --mpheno 1"
    return Job(
        "Haseman-Elston, a stored GRM",
        in_python(f"haseman_elston('{prefix}', '{trait_table(prefix, 1)}')"),
        {"GCTA": f"{GCTA} --HEreg {data}", "LDAK": f"{LDAK} --he {{out}} {data} {NO_DETAILS}"},
    )


def pcgc(folder: Path) -> Job:
    prefix = one_grm(cohort(folder, SAMPLES))
    status = status_table(prefix)
    data = f"--grm {prefix} --pheno {status} --prevalence 0.1 {NO_DETAILS}"
    return Job(
        "PCGC, a stored GRM",
        in_python(f"pcgc('{prefix}', '{status}', prevalence=0.1)"),
        {"LDAK": f"{LDAK} --pcgc {{out}} {data}"},
    )


def randomised_he(folder: Path) -> Job:
    prefix = cohort(folder, SAMPLES)
    trait = trait_table(prefix, 1)
    return Job(
        "Randomised Haseman-Elston",
        f"heritas rhe --bfile {prefix} --pheno {trait} {OURS}",
        {"Heritas, exact": in_python(f"haseman_elston('{prefix}.bed', '{trait}')")},
    )


def traits(folder: Path) -> Job:
    data = f"--bfile {cohort(folder, SAMPLES)}"
    theirs = "--power -1 --her 0.5 --num-phenos 100 --num-causals ALL"
    return Job(
        "Simulating 100 traits",
        f"heritas simulate {data} --traits 100 {OURS}",
        {"LDAK": f"{LDAK} --make-phenos {{out}} {data} {theirs}"},
        limit=60,
    )


JOBS = {
    "qc": quality_control,
    "cutoff": cutoff,
    "merge": merge,
    "stored-pca": stored_pca,
    "project": project,
    "he": haseman_elston,
    "pcgc": pcgc,
    "rhe": randomised_he,
    "simulate-traits": traits,
}
