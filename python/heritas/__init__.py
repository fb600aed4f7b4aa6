"""SNP heritability and genetic covariance matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heritas.ancestry import Pca, pca, project
    from heritas.association import Scan, gwas
    from heritas.cluster import using_cluster
    from heritas.diagnostics import Diagnosis
    from heritas.errors import InputError
    from heritas.genotypes import Genotypes, open_genotypes
    from heritas.io.tables import read_table
    from heritas.ld import ldscore
    from heritas.multivariate import GMatrix, gmatrix
    from heritas.relatedness import Grm, grm, join_grm_parts, merge_grms, read_grm, write_grm
    from heritas.simulation import Simulation, simulate
    from heritas.sumstats import ldsc
    from heritas.variance import Estimate, Heritability, haseman_elston, pcgc, randomised_he, reml
    from heritas.workflows import Analysis, diagnose, h2
    from heritas.workflows.comparison import Comparison, compare

# Each name is imported on first use, so that the command line starts without pandas.
_HOMES = {
    "Analysis": "workflows",
    "Comparison": "workflows.comparison",
    "Diagnosis": "diagnostics",
    "Estimate": "variance",
    "GMatrix": "multivariate",
    "Genotypes": "genotypes",
    "Grm": "relatedness",
    "Heritability": "variance",
    "InputError": "errors",
    "Pca": "ancestry",
    "Scan": "association",
    "Simulation": "simulation",
    "compare": "workflows.comparison",
    "diagnose": "workflows",
    "gmatrix": "multivariate",
    "grm": "relatedness",
    "gwas": "association",
    "h2": "workflows",
    "haseman_elston": "variance",
    "join_grm_parts": "relatedness",
    "ldsc": "sumstats",
    "ldscore": "ld",
    "merge_grms": "relatedness",
    "open_genotypes": "genotypes",
    "pca": "ancestry",
    "pcgc": "variance",
    "project": "ancestry",
    "randomised_he": "variance",
    "read_grm": "relatedness",
    "read_table": "io.tables",
    "reml": "variance",
    "simulate": "simulation",
    "using_cluster": "cluster",
    "write_grm": "relatedness",
}

__all__ = [
    "Analysis",
    "Comparison",
    "Diagnosis",
    "Estimate",
    "GMatrix",
    "Genotypes",
    "Grm",
    "Heritability",
    "InputError",
    "Pca",
    "Scan",
    "Simulation",
    "compare",
    "diagnose",
    "gmatrix",
    "grm",
    "gwas",
    "h2",
    "haseman_elston",
    "join_grm_parts",
    "ldsc",
    "ldscore",
    "merge_grms",
    "open_genotypes",
    "pca",
    "pcgc",
    "project",
    "randomised_he",
    "read_grm",
    "read_table",
    "reml",
    "simulate",
    "using_cluster",
    "write_grm",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("heritas")
    if name in _HOMES:
        return getattr(import_module(f"heritas.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'heritas' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
