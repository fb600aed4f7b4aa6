"""PCA and stochastic REML, from genotypes and from stored GRMs."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import heritas
from harness import OURS, Job
from heritas.io.grm import packed_size
from heritas.io.tables import read_path_list
from workloads import cohort, one_grm, several_grms


def pca(prefix: Path, how: str = "approx", option: str = "--bfile") -> Job:
    data = f"{option} {prefix}"
    return Job(
        "10 PCs from genotypes",
        f"heritas pca {data} {OURS}",
        {f"PLINK 2 {how}".strip(): f"plink2 {data} --pca 10 {how} {OURS}"},
    )


def from_genotypes(folder: Path, count: int) -> Job:
    prefix = cohort(folder)
    ids = heritas.open_genotypes(prefix).variants.id
    labels = Path(f"{prefix}_{count}.components")
    names = [f"part{number}" for number in np.arange(len(ids)) * count // len(ids)]
    pd.DataFrame({"id": ids, "name": names}).to_csv(labels, sep=" ", header=False, index=False)
    trait = _first_trait(prefix, ["FID", "IID", "y"], " ")
    return Job(
        f"Stochastic REML from genotypes, {count} component{'s' * (count > 1)}",
        f"heritas reml --bfile {prefix} --pheno {trait} --components {labels} "
        f"--solver stochastic {OURS}",
        {
            "BOLT-REML": f"bolt --reml --bfile {prefix} --phenoFile {trait} --phenoCol y "
            f"--modelSnps {labels} --numThreads {{threads}}"
        },
        limit=60,
    )


def from_grms(folder: Path, count: int, samples: int = 8000) -> Job:
    prefix = cohort(folder, samples)
    listing = several_grms(prefix, count) if count > 1 else None
    parts = read_path_list(listing) if listing else [one_grm(prefix)]
    theirs = Path(f"{prefix}_{count}.mph")
    theirs.write_text("".join(f"{_in_mph_layout(part)} 1\n" for part in parts))
    trait = _first_trait(prefix, ["IID", "y"], ",")
    data = f"--mgrm {listing}" if listing else f"--grm {prefix}"
    return Job(
        f"Stochastic REML, {count} stored GRM{'s' * (count > 1)} of {samples:,}",
        f"heritas reml {data} --pheno {trait} --solver stochastic {OURS}",
        {
            "MPH": f"mph --reml --grm_list {theirs} --phenotype_file {trait} --trait_names y "
            "--num_threads {threads} --output_file {out}"
        },
    )


def _first_trait(prefix: Path, columns: list[str], separator: str) -> Path:
    path = Path(f"{prefix}_{len(columns)}.columns")
    table = pd.read_csv(f"{prefix}.phen", sep=" ", usecols=range(3), names=["FID", "IID", "y"])
    table[columns].to_csv(path, sep=separator, index=False)
    return path


def _in_mph_layout(prefix: Path) -> str:
    """The size, a divisor, and the lower triangle by columns."""
    target = f"{prefix}_mph"
    if not Path(f"{target}.grm.iid").exists():
        grm = heritas.read_grm(prefix)
        starts = np.array([packed_size(row) for row in range(len(grm))])
        with Path(f"{target}.grm.bin").open("wb") as file:
            file.write(np.int32(len(grm)).tobytes() + np.float32(1).tobytes())
            for column in range(len(grm)):
                file.write(grm.values[starts[column:] + column].tobytes())
        Path(f"{target}.grm.iid").write_text("\n".join(grm.samples.iid) + "\n")
    return target


def biobank(folder: Path) -> Job:
    """The genotypes take 5 GB. No peer is run."""
    prefix = cohort(folder, 200_000)
    command = f"heritas reml --bfile {prefix} --pheno {prefix}.phen --mpheno 1 --memory 7G {OURS}"
    return Job("REML, 200,000 samples", command, {})


def bands(folder: Path) -> Job:
    command = f"heritas grm --bfile {cohort(folder, 10_000)} {OURS}"
    return Job(
        "GRM of 10,000 samples in 512 MB",
        f"{command} --memory 512M",
        {"Heritas in memory": command},
    )


JOBS = {
    "bands": bands,
    "pca": lambda folder: pca(cohort(folder)),
    "genotypes-1": partial(from_genotypes, count=1),
    "genotypes-4": partial(from_genotypes, count=4),
    "stored-1": partial(from_grms, count=1),
    "stored-8": partial(from_grms, count=8),
    "stored-1-large": partial(from_grms, count=1, samples=20_000),
    "stored-8-large": partial(from_grms, count=8, samples=20_000),
}
