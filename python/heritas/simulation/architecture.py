"""What makes a simulated trait: its causal variants, and the rest of its variance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Mask
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes
from heritas.genotypes.filters import require_between

MAF_CLASSES = {
    "common": (0.05, 0.5),
    "uncommon": (0.01, 0.05),
    "rare": (0.0025, 0.01),
    "very-rare": (0.0, 0.0025),
    "all": (0.0, 0.5),
}
"""Those of Evans et al. (2018, Nature Genetics 50:737)."""


@dataclass(frozen=True)
class Architecture:
    """A kind of trait: its causal variants, and the shares of its variance that are not noise."""

    h2: float = 0.5
    causal: int | None = None
    """How many variants are causal. By default, or if there are fewer, all in the class."""
    causal_maf: str | tuple[float, float] = "all"
    """One of `MAF_CLASSES`, or limits as a pair or as in "0.1-0.2". The lower is included."""
    causal_ld: Literal["any", "low", "high"] = "any"
    """The lowest or highest quarter of LD scores, among variants of like MAF."""
    causal_power: float = -1.0
    """A variant's expected share of h2 is proportional to (2 p (1 - p)) ** (1 + power)."""
    shared_environment: float = 0.0
    """Of an effect that the members of each family have in common."""
    shift: float = 0.0
    """Of the differences between populations' means, which are not genetic."""
    rg: float = 0.0
    re: float = 0.0
    """The correlation of any two traits' genetic effects, and of their environments."""
    prevalence: float | None = None
    """Makes the trait a liability, and the samples in this upper tail of it cases."""
    case_fraction: float | None = None
    """Of those ascertained. Controls, or else cases, are left out at random to reach it."""

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("--h2", self.h2, 0, 1),
            ("--causal", self.causal, 1, np.inf),
            ("--causal-power", self.causal_power, -10, 10),
            ("--shared-environment", self.shared_environment, 0, 1),
            ("--shift", self.shift, 0, 1),
            *(("--rg", self.rg, -1, 1), ("--re", self.re, -1, 1)),
            ("--prevalence", self.prevalence, 1e-6, 1 - 1e-6),
            ("--case-fraction", self.case_fraction, 0.001, 0.999),
        ):
            require_between(name, value, least, most)
        if self.h2 + self.shared_environment + self.shift > 1 + 1e-12:
            raise InputError("--h2, --shared-environment and --shift add up to more than 1.")
        if self.case_fraction is not None and self.prevalence is None:
            raise InputError("--case-fraction needs --prevalence.")
        if self.causal_ld not in ("any", "low", "high"):
            raise InputError(f"--causal-ld takes any, low or high, not {self.causal_ld}.")
        _ = self.maf_limits

    @property
    def noise(self) -> float:
        return max(1 - self.h2 - self.shared_environment - self.shift, 0)

    @property
    def maf_limits(self) -> tuple[float, float]:
        given = self.causal_maf
        try:
            parts = MAF_CLASSES.get(given, given.split("-")) if isinstance(given, str) else given
            low, high = map(float, parts)
        except (ValueError, TypeError):
            low = high = np.nan
        if not 0 <= low < high <= 0.5:
            raise InputError(
                f"--causal-maf takes {listed(MAF_CLASSES)} or a range such as 0.1-0.5, not {given}."
            )
        return low, high

    @property
    def name(self) -> str:
        """Of its class of variants."""
        is_named = isinstance(self.causal_maf, str) and self.causal_maf in MAF_CLASSES
        maf = str(self.causal_maf) if is_named else "MAF {:g}-{:g}".format(*self.maf_limits)
        return maf if self.causal_ld == "any" else f"{maf}, {self.causal_ld} LD"

    def eligible(self, genotypes: Genotypes, ld_ranks: Floats | None = None) -> Mask:
        """The variants of its class. `ld_ranks` spares computing `ranks_by_ld` again."""
        (low, high), maf = self.maf_limits, genotypes.summary.maf.round(12)
        chosen = (maf > 0) & (maf >= low) & ((maf < high) | (high == 0.5))
        if self.causal_ld != "any":
            ranks = ranks_by_ld(genotypes) if ld_ranks is None else ld_ranks
            chosen &= ranks <= 0.25 if self.causal_ld == "low" else ranks > 0.75
        return np.asarray(chosen)


def ranks_by_ld(genotypes: Genotypes) -> Floats:
    """The quantile of each variant's LD score within its MAF bin; NaN if it is unplaced."""
    from heritas.ld import ldscore
    from heritas.relatedness.bins import maf_bins

    scores = pd.Series(ldscore(genotypes).scores)
    ranks = scores.groupby(maf_bins(genotypes.summary.maf).codes).rank(pct=True)
    return np.asarray(ranks, np.float64)
