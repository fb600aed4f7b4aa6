"""The common operations on other shapes of data than the usual cohort."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import Job
from jobs_inputs import dosage_cohort
from jobs_ld import prune
from jobs_reml import grm, reml
from jobs_scale import pca
from jobs_sumstats import scan
from workloads import cohort

MIDDLING = {"samples": 4000, "variants": 50_000}
SHAPES: dict[str, tuple[str, dict]] = {
    "small": ("500 x 100,000", {"samples": 500}),
    "wide": ("500 x 2,000,000", {"samples": 500, "variants": 2_000_000}),
    "tall": ("50,000 x 20,000", {"samples": 50_000, "variants": 20_000}),
    "gappy": ("4,000 x 50,000, 10% missing", MIDDLING | {"missing": 0.1}),
    "sibs": ("4,000 x 50,000, sibships of 4", MIDDLING | {"families": 1000, "sibs": 4}),
    "inbred": ("4,000 x 50,000, inbred", MIDDLING | {"inbred": True}),
    "short": ("4,000 x 5,000", {"samples": 4000, "variants": 5000}),
    "dosage": ("8,000 x 40,000 dosages", {}),
}
OPERATIONS: dict[str, Callable[[Path], Job]] = {
    "small-grm": grm,
    "small-reml": reml,
    "small-pca": partial(pca, how=""),
    "wide-grm": grm,
    "wide-prune": lambda prefix: prune(f"--bfile {prefix}"),
    "wide-gwas": scan,
    "tall-pca": pca,
    "tall-prune": lambda prefix: prune(f"--bfile {prefix}"),
    "tall-gwas": scan,
    "gappy-grm": grm,
    "gappy-prune": lambda prefix: prune(f"--bfile {prefix}"),
    "gappy-gwas": scan,
    "sibs-reml": reml,
    "inbred-grm": grm,
    "inbred-reml": reml,
    "short-reml-covariates": partial(reml, covariates=200),
    "short-reml-traits": partial(reml, traits=1000),
    "short-gwas-covariates": partial(scan, covariates=200),
    "short-gwas-traits": partial(scan, traits=1000),
    "dosage-pca": lambda prefix: pca(dosage_cohort(prefix.parent), option="--pfile"),
    "dosage-gwas": lambda prefix: scan(prefix, genotypes=f"--pfile {dosage_cohort(prefix.parent)}"),
    "dosage-prune": lambda prefix: prune(f"--pfile {dosage_cohort(prefix.parent)}"),
}


def shaped(name: str, folder: Path) -> Job:
    label, shape = SHAPES[name.partition("-")[0]]
    job = OPERATIONS[name](cohort(folder, **shape))
    return replace(job, name=f"{job.name}: {label}")


JOBS = {name: partial(shaped, name) for name in OPERATIONS}
