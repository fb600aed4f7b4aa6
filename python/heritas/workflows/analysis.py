"""The result of `heritas.h2`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from heritas.ancestry import Pca
from heritas.arrays import Floats, Indices
from heritas.diagnostics.checks import Check
from heritas.variance import Heritability


class Histogram(NamedTuple):
    counts: Indices
    edges: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Heritability):
    """Estimates, each trait's leading method first, and a description of the cohort behind them."""

    samples: int
    variants: int
    """Those left after quality control and the relatedness cutoff."""
    expected_se: float
    """Of a single-GRM h2 when all those samples have the trait (Visscher et al. 2014)."""
    is_families: bool
    pcs: Pca | None
    relatedness: Histogram
    """Of all pairs, before any relative was left out. In a large sample, of a random part."""
    maf_spectrum: Histogram
    tests: Mapping[str, Mapping[str, Check]]
    """For each trait, those of `heritas.diagnose` that come almost free with the fits."""

    def to_dict(self) -> dict[str, Any]:
        cohort = {name: getattr(self, name) for name in ("samples", "variants", "expected_se")}
        tests = {t: {n: asdict(c) for n, c in own.items()} for t, own in self.tests.items()}
        return {**super().to_dict(), **cohort, "is_families": self.is_families, "tests": tests}
