"""One small cohort in every format. PLINK 2 writes the files, from a VCF spelled out here."""

import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from twins import genotypes as twin

SAMPLES, VARIANTS = 61, 150
HEADER = """##fileformat=VCFv4.3
##contig=<ID=1>
##contig=<ID=2>
##contig=<ID=3>
##contig=<ID=X>
##INFO=<ID=R2,Number=1,Type=Float,Description="Imputation quality">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="Probabilities">
"""


@pytest.fixture(scope="session")
def write_vcf():
    """Each record is CHROM, ALT, INFO, FORMAT and the samples' cells."""
    pytest.importorskip("cyvcf2")

    def write(path, records):
        names = [f"s{number}" for number in range(len(records[0]) - 4)]
        lines = [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]]
        for number, (chromosome, alternate, *rest) in enumerate(records, 1):
            lines.append([chromosome, number, f"v{number}", "A", alternate, ".", ".", *rest])
        path.write_text(HEADER + "".join("\t".join(map(str, line)) + "\n" for line in lines))
        return path

    return write


@pytest.fixture(scope="session")
def plink2():
    if not shutil.which("plink2"):
        pytest.skip("plink2 is not installed")
    pytest.importorskip("pgenlib")
    pytest.importorskip("bgen")

    def run(folder, arguments):
        command = ["plink2", "--threads", "1", "--memory", "700", *arguments.split()]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.fixture(scope="session")
def cohort(tmp_path_factory, write_vcf, plink2):
    """`hard.*` hold `calls`, and `soft.*` hold `dosages`. Both are samples x variants."""
    folder = tmp_path_factory.mktemp("formats")
    rng = np.random.default_rng(3)
    calls = twin.random_calls(rng, SAMPLES, VARIANTS, missing=0.04)
    # Multiples of 1/64 are exact in text, in single precision and in .pgen.
    dosages = np.clip(calls + rng.integers(-25, 26, calls.shape) / 64, 0, 2)
    dosages[:, :20] = calls[:, :20]
    text = {0: "0/0", 1: "0/1", 2: "1/1"}
    hard, soft = [], []
    for number in range(VARIANTS):
        site = [1 + 3 * number // VARIANTS, "C", "."]
        cells = [text.get(call, "./.") for call in calls[:, number]]
        hard.append([*site, "GT", *cells])
        pairs = zip(cells, dosages[:, number], strict=True)
        soft.append([*site, "GT:DS", *(f"{gt}:{ds}".replace("nan", ".") for gt, ds in pairs)])
    for name, records, option in ("hard", hard, ""), ("soft", soft, "dosage=DS"):
        write_vcf(folder / f"{name}.given.vcf", records)
        plink2(folder, f"--vcf {name}.given.vcf {option} --make-pgen --out {name}")
    for name, export in {
        "hard": "--make-bed --export bgen-1.2 bits=8",
        "hard.v11": "--export bgen-1.1",
        "hard.v13": "--export bgen-1.3",
        "hard.z": "--export vcf bgz",
        "hard.b": "--export bcf",
        "soft": "--export bgen-1.2 bits=16",
        "soft.ds": "--export vcf bgz vcf-dosage=DS",
        "soft.gp": "--export vcf vcf-dosage=GP",
        "soft.b": "--export bcf vcf-dosage=DS-force",
    }.items():
        option = " ref-first" if "bgen" in export else ""
        plink2(folder, f"--pfile {name[:4]} {export}{option} --out {name}")
    return SimpleNamespace(folder=folder, calls=calls, dosages=dosages)
