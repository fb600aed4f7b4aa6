"""The result of `heritas.diagnose`."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from heritas.diagnostics.checks import Check
from heritas.diagnostics.findings import Finding
from heritas.diagnostics.instability import Instability
from heritas.diagnostics.resampling import Resampling, SaturationPoint
from heritas.diagnostics.sensitivity import DenoisedPoint, NoiseSensitivity
from heritas.diagnostics.spectrum import Spectrum
from heritas.display import Parts
from heritas.variance import Heritability


@dataclass(frozen=True)
class TraitDiagnosis:
    trait: str
    tests: Mapping[str, Check]
    """With the user's covariates alone."""
    tests_with_pcs: Mapping[str, Check]
    """Empty if no PCs were used."""
    findings: tuple[Finding, ...]
    remarks: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PaperAnalyses:
    """Those of Kumar et al. (2016), on one trait. They describe, and raise no finding."""

    trait: str
    samples: int
    resampling: Resampling
    saturation: tuple[SaturationPoint, ...]
    denoised: tuple[DenoisedPoint, ...]
    instability: Instability
    noise: NoiseSensitivity | None
    """None unless repeated readings or an error were given."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Heritability):
    """Tests and findings, beside the one-GRM estimates, `reml` and `reml+pcs`, that they judge."""

    samples: int
    variants: int
    traits: Mapping[str, TraitDiagnosis]
    spectrum: Spectrum
    paper: PaperAnalyses | None

    @property
    def leading(self) -> TraitDiagnosis:
        """The first trait that could be fitted."""
        return self.traits[next(estimate.trait for estimate in self if estimate.components)]

    @property
    def tests(self) -> Mapping[str, Check]:
        """Of the only trait."""
        return self.traits[self._only.trait].tests

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Of the only trait."""
        return self.traits[self._only.trait].findings

    def tests_frame(self) -> pd.DataFrame:
        """A row for each trait, test and number of PCs."""
        names = "statistic", "p", "status", "detectable"
        return pd.DataFrame(
            {"trait": own.trait, "pcs": pcs, "test": test, **{n: getattr(check, n) for n in names}}
            for own in self.traits.values()
            for pcs, checks in ((0, own.tests), (self.settings["pcs"], own.tests_with_pcs))
            for test, check in checks.items()
        )

    def tests_summary(self) -> pd.DataFrame:
        """`tests_frame`, rounded and as text."""
        return _rounded(self.tests_frame()).rename(columns={"pcs": "PCs"})

    def in_words(self, with_remarks: bool = True) -> list[str]:
        """Each trait's findings, with what to do, and then its remarks."""
        lines = []
        for own in self.traits.values():
            said = [f"Finding: {f.text} {f.advice}" for f in own.findings]
            said += own.remarks * with_remarks
            lines += [f"{own.trait}: {line}" if len(self.traits) > 1 else line for line in said]
        return lines

    def to_dict(self) -> dict[str, Any]:
        """The leading trait's tests and findings are at the top level too."""
        return {
            **super().to_dict(),
            **{"samples": self.samples, "variants": self.variants},
            **asdict(self.leading),
            "traits": list(map(asdict, self.traits.values())),
            "spectrum": self.spectrum.to_dict(),
            "paper": self.paper and asdict(self.paper),
        }

    def _parts(self) -> Parts:
        return [self.summary(), self.tests_summary(), *self.all_notes(), *self.in_words()]


def _rounded(tests: pd.DataFrame) -> pd.DataFrame:
    def shown(pattern: str) -> Any:
        return lambda value: pattern.format(value) if math.isfinite(value) else ""

    table = tests.assign(
        statistic=tests.statistic.map(shown("{:.2f}")),
        p=tests.p.map(shown("{:.3g}")),
        status=tests.status.str.replace("_", " "),
        detectable=tests.detectable.clip(upper=1).map(shown("{:.1%}")),
    )
    return table.loc[:, (table != "").any()]
