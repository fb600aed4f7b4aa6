"""The simulated inputs that benchmarks share. Each is made once and kept in the data folder."""

from pathlib import Path

import numpy as np
import pandas as pd

import heritas
from heritas.io.plink import write_plink_files
from heritas.simulation import simulate_genotypes, simulate_traits

TRAITS = 100


def cohort(
    folder: Path,
    samples: int = 8000,
    variants: int = 100_000,
    maf: tuple[float, ...] = (0.05, 0.5),
    missing: float = 0.003,
    **structure: int,
) -> Path:
    """PLINK files, and PREFIX.phen with 100 traits of h2 0.5. By default no variant is rare."""
    name = f"n{samples}_m{variants}_maf{maf[0]:g}_missing{missing:g}".replace(".", "")
    prefix = folder / "_".join([name, *structure])
    if not Path(f"{prefix}.phen").exists():
        genotypes = simulate_genotypes(
            samples, variants, maf=maf, missing=missing, seed=1, **structure
        )
        blocks = map(genotypes.calls, genotypes.block_ranges())
        write_plink_files(prefix, genotypes.samples, genotypes.variants, blocks)
        traits = simulate_traits(genotypes, h2=0.5, traits=TRAITS, causal=5000, seed=2)
        traits.to_csv(f"{prefix}.phen", sep=" ", header=False, index=False, float_format="%.6f")
    return prefix


def sequence_cohort(folder: Path) -> Path:
    """300,000 variants, of which three quarters have a MAF under 1%."""
    return cohort(folder, variants=300_000, maf=(0.0004, 0.001, 0.003, 0.01, 0.5))


def trait_table(prefix: Path, count: int) -> Path:
    """The cohort's first traits under a header. Those past its own are mixtures of them."""
    if not (path := Path(f"{prefix}_{count}.pheno")).exists():
        table = pd.read_csv(f"{prefix}.phen", sep=" ", header=None)
        mixing = np.random.default_rng(1).normal(0, TRAITS**-0.5, (TRAITS, max(count - TRAITS, 0)))
        values = table.iloc[:, 2:].to_numpy() @ np.hstack([np.eye(TRAITS), mixing])[:, :count]
        _write_by_sample(path, prefix, values, "trait", True)
    return path


def status_table(prefix: Path) -> Path:
    """The first trait's upper half are cases."""
    if not (path := Path(f"{prefix}.status")).exists():
        table = pd.read_csv(f"{prefix}.phen", sep=" ", header=None, usecols=[0, 1, 2])
        table[2] = 1 + (table[2] > table[2].median())
        table.to_csv(path, sep=" ", header=False, index=False)
    return path


def covariate_table(prefix: Path, count: int, header: bool = True) -> Path:
    if not (path := Path(f"{prefix}_{count}.{'covar' if header else 'qcovar'}")).exists():
        samples = len(Path(f"{prefix}.fam").read_text().splitlines())
        values = np.random.default_rng(1).normal(size=(samples, count))
        _write_by_sample(path, prefix, values, "PC", header)
    return path


def _write_by_sample(path: Path, prefix: Path, values: np.ndarray, stem: str, header: bool) -> None:
    ids = pd.read_csv(f"{prefix}.fam", sep="\t", usecols=[0, 1], names=["FID", "IID"])
    named = pd.DataFrame(values.round(6)).rename(columns=lambda place: f"{stem}{place + 1}")
    ids.join(named).to_csv(path, sep="\t", index=False, header=header)


def one_grm(prefix: Path) -> Path:
    if not Path(f"{prefix}.grm.bin").exists():
        heritas.grm(prefix).write(prefix)
    return prefix


def several_grms(prefix: Path, count: int) -> Path:
    """A list of GRMs, each from one stretch of the genome."""
    listing = Path(f"{prefix}_{count}.mgrm")
    if not listing.exists():
        genotypes = heritas.open_genotypes(prefix)
        stretch = np.arange(genotypes.shape[1]) * count // genotypes.shape[1]
        parts = [f"{prefix}_{count}_{number}" for number in range(count)]
        for number, part in enumerate(parts):
            heritas.grm(genotypes.select_variants(stretch == number)).write(part)
        listing.write_text("\n".join(parts) + "\n")
    return listing
