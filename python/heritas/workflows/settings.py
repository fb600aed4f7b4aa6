"""The choices that shape a heritability analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from heritas.io.frames import Columns
from heritas.io.ldscores import Annotations
from heritas.io.variant_values import VariantValues
from heritas.relatedness.bins import LD_BINS, MAF_EDGES
from heritas.variance.solvers import Solver
from heritas.workflows.relatives import RECOMMENDED_CUTOFF, Cutoff


@dataclass(frozen=True)
class Settings:
    """The keywords of `heritas.h2`."""

    qc: bool | Mapping[str, float | None] = True
    """Whether to apply the recommended filters, or changes to their limits."""
    grm_cutoff: Cutoff = "auto"
    """The greatest relatedness of a pair that is kept. None keeps everyone."""
    pcs: int | None = None
    """How many are covariates. By default 10, fewer in a small sample, and none in families."""
    common_maf: float = 0.01
    """The least MAF in the single GRM of `sc`, `threshold`, `tcs` and `he`."""
    maf_bins: Sequence[float] = MAF_EDGES
    ld_bins: int = LD_BINS
    ld_window_kb: float = 1000
    bins: Literal["chromosome"] | VariantValues | None = None
    """In place of MAF bins: chromosomes, a label for each variant, or a table of IDs and labels."""
    annotations: Annotations | None = None
    """In place of MAF bins: a component for each column. They may overlap."""
    power: float | Literal["profile"] = -0.25
    """Of the LDAK models. "profile" estimates it for each trait."""
    threshold: float = RECOMMENDED_CUTOFF
    """Entries of the thresholded GRM up to this are 0."""
    smoothing: float | Literal["subsampling", "likelihood"] = "subsampling"
    """The lambda of `tcs`, or how to choose it."""
    random: Columns | None = None
    """Columns of the phenotype table, such as cage or household, that are random terms."""
    gxe: Columns | None = None
    """Columns of environments. Each is a covariate, and gives a GRM-by-environment term."""
    dominance: bool = False
    x_chromosome: bool = False
    constrain: bool = False
    solver: Solver = "auto"
    """As in `heritas.reml`. With the stochastic one, relatives too are found with no stored GRM."""
    seed: int = 0
