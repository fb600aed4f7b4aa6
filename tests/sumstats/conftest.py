import pytest

import heritas
from heritas.simulation import simulate_genotypes, simulate_traits


@pytest.fixture(scope="package")
def genotypes():
    return simulate_genotypes(1500, 5000, maf=(0.02, 0.5), ld=0.95, chromosomes=4, seed=1)


@pytest.fixture(scope="package")
def traits(genotypes):
    """a and b have a genetic correlation of 0.71, and noise has no heritability."""
    table = simulate_traits(genotypes, h2=0.8, traits=2, seed=2)
    table["noise"] = simulate_traits(genotypes, h2=0, seed=3)["trait1"]
    table["trait2"] += table["trait1"]
    return table.rename(columns={"trait1": "a", "trait2": "b"})


@pytest.fixture(scope="package")
def scan(genotypes, traits):
    return heritas.gwas(genotypes, traits)


@pytest.fixture(scope="package")
def scores(genotypes):
    return heritas.ldscore(genotypes, window_kb=100)


@pytest.fixture(scope="package")
def folder(tmp_path_factory, genotypes, scan):
    """ld/ has the scores by chromosome, and scan.TRAIT.tsv the scans."""
    folder = tmp_path_factory.mktemp("sumstats")
    (folder / "ld").mkdir()
    for number in range(1, 5):
        own = heritas.ldscore(genotypes.filter(chromosomes=number), window_kb=100)
        own.write(folder / "ld" / str(number))
    scan.write(folder / "scan")
    return folder
