"""Reading .pgen, BGEN and large tables. Making the genotype files needs plink2."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import heritas
from harness import OURS, Job
from workloads import cohort

DOSAGE_VARIANTS = 40_000


def convert(made: Path, arguments: str) -> Path:
    if not made.exists():
        command = ["plink2", *arguments.split(), "--silent", "--out", made.with_suffix("")]
        subprocess.run(command, check=True)
    return made


def dosage_cohort(folder: Path) -> Path:
    """The cohort's first variants, with a share 2p(1 - p) of the calls made uncertain."""
    import pgenlib

    source = cohort(folder)
    made = Path(f"{source}_dosages.pgen")
    if not made.with_suffix(".pvar").exists():
        view = heritas.open_genotypes(source).select_variants(np.arange(DOSAGE_VARIANTS))
        rng = np.random.default_rng(3)
        with pgenlib.PgenWriter(bytes(made), *view.shape, False, dosage_present=True) as writer:
            for block in view.block_ranges(1 << 20):
                calls, frequency = view.dosages(block), view.summary.frequency[block, None]
                calls = np.where(np.isnan(calls), 2 * frequency, calls)
                is_uncertain = rng.random(calls.shape) < 2 * frequency * (1 - frequency)
                dosages = np.abs(calls - is_uncertain * 0.6 * rng.random(calls.shape) ** 2)
                writer.append_dosages_batch(dosages.astype(np.float32))
        view.samples.to_frame().rename(columns={"FID": "#FID"}).to_csv(
            made.with_suffix(".psam"), sep="\t", index=False
        )
        view.variants.to_csv(made.with_suffix(".pvar"), sep="\t", index=False, header=False)
    return made.with_suffix("")


def pgen(folder: Path) -> Job:
    prefix = cohort(folder)
    made = convert(Path(f"{prefix}_calls.pgen"), f"--bfile {prefix} --make-pgen")
    return Job(
        "GRM from hard-call .pgen",
        f"heritas grm --pfile {made} {OURS}",
        {"Heritas from .bed": f"heritas grm --bfile {prefix} {OURS}"},
    )


def dosages(folder: Path) -> Job:
    data = f"--pfile {dosage_cohort(folder)} {OURS}"
    return Job(
        "GRM from .pgen dosages",
        f"heritas grm {data}",
        {"PLINK 2": f"plink2 {data} --make-grm-bin"},
    )


def bgen(folder: Path) -> Job:
    prefix = dosage_cohort(folder)
    made = convert(Path(f"{prefix}.bgen"), f"--pfile {prefix} --export bgen-1.2 bits=8")
    return Job(
        "GRM from BGEN dosages",
        f"heritas grm --bgen {made} {OURS}",
        {"PLINK 2": f"plink2 --bgen {made} ref-last --make-grm-bin {OURS}"},
    )


def table(folder: Path) -> Job:
    """500,000 rows x 100 columns, with 5% of the values blank."""
    path = folder / "table.csv"
    if not path.exists():
        rng = np.random.default_rng(4)
        values = pd.DataFrame(rng.normal(size=(5000, 98)).round(4)).add_prefix("trait")
        header, *rows = values.mask(rng.random(values.shape) < 0.05).to_csv(index=False).split()
        with path.open("w") as file:
            file.write(f"FID,IID,{header}\n")
            file.writelines(f"F{n},I{n},{rows[n % len(rows)]}\n" for n in range(500_000))
    return Job(
        "Load a table",
        f"{sys.executable} -c \"import heritas; heritas.read_table('{path}')\"",
        {"pandas.read_csv": f"{sys.executable} -c \"import pandas; pandas.read_csv('{path}')\""},
    )


JOBS = {"pgen": pgen, "dosages": dosages, "bgen": bgen, "table": table}
