"""Association scans, and LD score regression on a million variants."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness import GCTA, OURS, Job
from workloads import cohort, covariate_table, one_grm, trait_table

STUDIES, VARIANTS, CHROMOSOMES = 20, 1_050_000, 22
GZIP = {"method": "gzip", "compresslevel": 6}


def scan(prefix: Path, traits: int = 1, covariates: int = 10, genotypes: str = "") -> Job:
    """PLINK 2 is spared its rows for the covariates, which Heritas does not write."""
    data = f"{genotypes or f'--bfile {prefix}'} --pheno {trait_table(prefix, traits)} {OURS}"
    covar = covariates and covariate_table(prefix, covariates)
    glm = f"hide-covar --covar {covar}" if covar else "allow-no-covars"
    return Job(
        f"Scan, {traits:,} trait{'s' * (traits > 1)}, {covariates or 'no'} covariates",
        f"heritas gwas {data}" + f" --qcovar {covar}" * bool(covar),
        {"PLINK 2": f"plink2 {data} --glm {glm}"},
    )


def loco(folder: Path) -> Job:
    """GCTA fits and tests one of the 22 equal chromosomes, and is spared building the GRMs."""
    prefix = cohort(folder)
    data = f"--bfile {prefix} --pheno {prefix}.phen --mpheno 1"
    return Job(
        "LOCO scan",
        f"heritas gwas --loco {data} {OURS}",
        {"GCTA": f"{GCTA} --mlma {data} --chr 1 --grm {one_grm(prefix)}"},
        CHROMOSOMES,
    )


def studies(folder: Path) -> Path:
    """A reference by chromosome, and correlated studies that each lack their own 5% of it."""
    folder = folder / "studies"
    if (folder / f"{STUDIES}.sumstats.gz").exists():
        return folder
    (folder / "ld").mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(1)
    names = np.char.add("rs", (rng.choice(100_000_000, VARIANTS, replace=False) + 1).astype(str))
    scores = 1 + rng.gamma(2, 12, VARIANTS)
    chromosomes = 1 + np.arange(VARIANTS) * CHROMOSOMES // VARIANTS
    table = pd.DataFrame({"CHR": chromosomes, "SNP": names, "BP": 0, "L2": scores.round(3)})
    for number, rows in table.groupby("CHR"):
        rows = rows.assign(BP=np.cumsum(rng.integers(1, 5000, len(rows))))
        path = folder / "ld" / f"{number}.l2"
        rows.to_csv(f"{path}.ldscore.gz", sep="\t", index=False, compression=GZIP)
        Path(f"{path}.M_5_50").write_text(f"{len(rows)}\n")

    alleles = np.array([*"AG", *"CT", *"AC", *"TG"]).reshape(4, 2)[rng.integers(4, size=VARIANTS)]
    shared = rng.normal(size=VARIANTS)
    for number in range(1, STUDIES + 1):
        n = rng.integers(80_000, 100_000, VARIANTS)
        effects = 0.6 * shared + 0.8 * rng.normal(size=VARIANTS)
        z = np.sqrt(0.2 * n * scores / VARIANTS) * effects + rng.normal(size=VARIANTS)
        columns = {"SNP": names, "A1": alleles[:, 0], "A2": alleles[:, 1], "Z": z.round(3), "N": n}
        rows = pd.DataFrame(columns)[rng.random(VARIANTS) > 0.05]
        rows.to_csv(folder / f"{number}.sumstats.gz", sep="\t", index=False, compression=GZIP)
    return folder


def regression(folder: Path, count: int) -> Job:
    """For all pairs, ldsc needs 19 runs of one study against 10 others on average, and does one."""
    folder = studies(folder)
    paths = [f"{folder}/{number + 1}.sumstats.gz" for number in range(count)]
    scores = f"--ref-ld-chr {folder}/ld/ --w-ld-chr {folder}/ld/"
    task = f"--h2 {paths[0]}" if count == 1 else f"--rg {','.join(paths[: count // 2 + 1])}"
    return Job(
        "LD score regression" if count == 1 else f"All pairs of {count} studies",
        f"heritas ldsc --sumstats {','.join(paths)} {scores} {OURS}",
        {"ldsc": f"ldsc {task} {scores} --out {{out}}"},
        max(count - 1, 1),
    )


JOBS = {
    "gwas": lambda folder: scan(cohort(folder), 1, 10),
    "gwas-20": lambda folder: scan(cohort(folder), 20, 10),
    "gwas-bare": lambda folder: scan(cohort(folder), 1, 0),
    "gwas-bare-20": lambda folder: scan(cohort(folder), 20, 0),
    "loco": loco,
    "ldsc": lambda folder: regression(folder, 1),
    "ldsc-pairs": lambda folder: regression(folder, STUDIES),
}
