"""The choices that shape a heritability analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from heritas.errors import InputError
from heritas.genotypes.filters import require_between
from heritas.io.frames import Columns
from heritas.io.ldscores import Annotations
from heritas.io.variant_values import VariantValues
from heritas.relatedness.bins import LD_BINS, MAF_EDGES
from heritas.runtime import checked_seed
from heritas.variance.solvers import Solver
from heritas.workflows.relatives import RECOMMENDED_CUTOFF, Cutoff

WORDS = {
    "--grm-cutoff": ("auto", "none"),
    "--power": ("profile",),
    "--smoothing": ("subsampling", "likelihood"),
}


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

    def __post_init__(self) -> None:
        checked_seed(self.seed)
        if np.ndim(self.maf_bins) != 1:
            raise InputError("maf_bins must be a list of edges, such as [0.01, 0.05].")
        if not all(isinstance(count, int | np.integer) for count in (self.pcs or 0, self.ld_bins)):
            raise InputError("pcs and ld_bins must be whole numbers.")
        for name, value, least, most in (
            ("--pcs", self.pcs, 0, 1000),
            ("--grm-cutoff", self.grm_cutoff, 0, 2),
            ("--common-maf", self.common_maf, 0, 0.5),
            *(("--maf-bins", edge, 0, 0.5) for edge in self.maf_bins),
            ("--ld-bins", self.ld_bins, 1, 50),
            ("--threshold", self.threshold, 0, 2),
            ("--power", self.power, -10, 10),
            ("--smoothing", self.smoothing, 0, 2),
        ):
            if not isinstance(value, str):
                require_between(name, value, least, most)
            elif value not in (words := WORDS.get(name, ())):
                raise InputError(f"{name} takes {' or '.join(['a number', *words])}, not {value}.")
        if self.bins is not None and self.annotations is not None:
            raise InputError("Give --bins or --annot, not both.")
