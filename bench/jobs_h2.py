"""LD- and MAF-stratified GREML, on 8,000 samples x 300,000 variants that are mostly rare.

As a script, it builds the GRMs of given bins: python jobs_h2.py PREFIX BINS.npy THREADS
"""

import sys
from pathlib import Path

import numpy as np

import heritas
from harness import OURS, Job
from heritas.relatedness import VariantModel, component_grms
from heritas.relatedness.bins import ld_bins, maf_bins
from jobs_reml import grm
from workloads import sequence_cohort


def one_grm_by_peers(prefix: Path) -> dict[str, str]:
    return {"PLINK 2, one GRM": grm(prefix).peers["PLINK 2"]}


def ldms_grms(folder: Path) -> Job:
    """The GRMs stay in memory, as they do in `heritas h2`."""
    prefix = sequence_cohort(folder)
    if not (bins := Path(f"{prefix}.bins.npy")).exists():
        genotypes = heritas.open_genotypes(prefix)
        np.save(
            bins, ld_bins(maf_bins(genotypes.summary.maf), heritas.ldscore(genotypes).scores).codes
        )
    command = f"{sys.executable} {__file__} {prefix} {bins} {{threads}}"
    return Job("16 LDMS GRMs", command, one_grm_by_peers(prefix))


def ldms(folder: Path) -> Job:
    prefix = sequence_cohort(folder)
    command = f"heritas h2 --bfile {prefix} --pheno {prefix}.phen --mpheno 1 --method ldms {OURS}"
    return Job("The whole LDMS analysis", command, one_grm_by_peers(prefix))


JOBS = {"ldms-grms": ldms_grms, "ldms": ldms}

if __name__ == "__main__":
    model = VariantModel.from_labels(np.load(sys.argv[2]))
    grms = component_grms(heritas.open_genotypes(sys.argv[1]), model, threads=int(sys.argv[3]))
    assert len(grms) == 16
