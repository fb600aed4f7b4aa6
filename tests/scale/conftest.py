import pytest

from heritas.io.plink import write_plink_files
from heritas.io.tsv import write_tsv
from heritas.simulation import simulate_genotypes, simulate_traits


@pytest.fixture(scope="session")
def bfile(tmp_path_factory):
    """700 samples with rare variants and missing calls, and a trait in PREFIX.phen."""
    prefix = tmp_path_factory.mktemp("scale") / "data"
    genotypes = simulate_genotypes(700, 3000, maf=(0.003, 0.05, 0.5), ld=0.5, missing=0.01)
    write_plink_files(prefix, genotypes.samples, genotypes.variants, [genotypes.calls()])
    write_tsv(simulate_traits(genotypes, h2=0.5), f"{prefix}.phen")
    return prefix


@pytest.fixture
def run(tmp_path, monkeypatch, command):
    """Runs a command in an empty folder, and returns what it printed, on one line."""
    monkeypatch.chdir(tmp_path)
    return lambda words, status=0: " ".join(command(words, status, out=None).split())
