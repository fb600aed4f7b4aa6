"""The results of LD score regression."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from heritas.display import Parts
from heritas.errors import InputError, listed
from heritas.sumstats.matching import Matched
from heritas.sumstats.reference import Reference
from heritas.variance.inference import format_p
from heritas.variance.results import NAN, Component, Estimate, Heritability, format_share


@dataclass(frozen=True)
class Annotation(Component):
    """The variants in one annotation. Its `variance` is on the observed scale, of a total of 1."""

    enrichment_p: float = NAN
    """Two-sided, against the same heritability per variant inside and outside it."""
    coefficient: float = NAN
    """What it adds to a variant's heritability, on the observed scale, given the others."""
    coefficient_se: float = NAN


@dataclass(frozen=True, eq=False, repr=False)
class LdscEstimate(Estimate):
    """Its `n` is the largest sample size among the variants."""

    intercept: float = NAN
    intercept_se: float = NAN
    """NaN if the intercept was fixed."""
    mean_chi_square: float = NAN
    lambda_gc: float = NAN
    ratio: float = NAN
    """The share of the mean chi-square's excess over 1 that the intercept accounts for."""
    ratio_se: float = NAN
    variants: int = 0
    """In the regression."""

    def _parts(self) -> Parts:
        _, *rest = super()._parts()
        return [LdscResult((self,)).summary(), *rest]


@dataclass(frozen=True)
class Correlation:
    """Two traits, on the variants that they share."""

    traits: tuple[str, str]
    rg: float = NAN
    se: float = NAN
    log10_p: float = NAN
    covariance: float = NAN
    covariance_se: float = NAN
    intercept: float = NAN
    """Of the product of z-scores. Samples in both studies move it away from 0."""
    intercept_se: float = NAN
    h2: tuple[float, float] = (NAN, NAN)
    """The heritabilities that `rg` divides by."""
    variants: int = 0
    reason: str | None = None
    """Why `rg` is missing."""

    @property
    def p(self) -> float:
        return float(10.0**self.log10_p)


@dataclass(frozen=True, eq=False, repr=False)
class LdscResult(Heritability):
    """Each trait's heritability, and each pair's genetic correlation."""

    estimates: tuple[LdscEstimate, ...]
    correlations: tuple[Correlation, ...] = ()
    _traits: Mapping[str, Matched] = field(default_factory=dict)
    _reference: Reference | None = None

    def correlation(self, first: str, second: str) -> Correlation:
        for pair in self.correlations:
            if {*pair.traits} == {first, second}:
                return pair
        traits = listed([estimate.trait for estimate in self], 20)
        raise KeyError(f"There is no correlation of {first} with {second}. The traits: {traits}.")

    def correlation_matrix(self) -> pd.DataFrame:
        """rg, with the traits as rows and columns."""
        names = pd.Index([estimate.trait for estimate in self])
        values = np.eye(len(names))
        for pair in self.correlations:
            row, column = names.get_indexer(pd.Index(pair.traits))
            values[row, column] = values[column, row] = pair.rg
        return pd.DataFrame(values, names, names)

    def correlations_frame(self) -> pd.DataFrame:
        """A row for each pair."""
        rest = ("covariance", "covariance_se", "intercept", "intercept_se", "variants", "reason")
        return pd.DataFrame(
            {
                **{"trait1": pair.traits[0], "trait2": pair.traits[1]},
                **{name: getattr(pair, name) for name in ("rg", "se", "p", "log10_p", *rest)},
            }
            for pair in self.correlations
        )

    def correlations_summary(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                **{"trait 1": pair.traits[0], "trait 2": pair.traits[1]},
                **{"rg": format_share(pair.rg), "SE": format_share(pair.se)},
                "p": format_p(pair.log10_p),
                "covariance (SE)": _with_se(pair.covariance, pair.covariance_se),
                "intercept (SE)": _with_se(pair.intercept, pair.intercept_se),
            }
            for pair in self.correlations
        )

    def binned(self, trait: str, bins: int = 40) -> pd.DataFrame:
        """Mean LD score and chi-square in bins of LD score, with the mean that the fit expects."""
        assert self._reference is not None
        own, estimate = self._traits[trait], {e.trait: e for e in self.estimates}[trait]
        if not estimate.components:
            raise InputError(f"{trait} has no fit to show. {estimate.notes[-1]}")
        scores, n = self._reference.scores[own.is_known], own.n[own.is_known]
        coefficients = [c.coefficient for c in estimate.components if isinstance(c, Annotation)]
        table = pd.DataFrame(
            {
                "ld_score": self._reference.overall[own.is_known],
                "chi_square": own.z[own.is_known] ** 2,
                "fitted": estimate.intercept + n * (scores @ coefficients[:-1]),
            }
        ).sort_values("ld_score")
        return table.groupby(np.arange(len(table)) * bins // len(table)).mean()

    def to_frame(self) -> pd.DataFrame:
        names = [item.name for item in fields(LdscEstimate)[len(fields(Estimate)) :]]
        columns = {name: [getattr(estimate, name) for estimate in self] for name in names}
        return super().to_frame().assign(**columns)

    def to_dict(self) -> dict[str, Any]:
        pairs = [asdict(pair) | {"p": pair.p} for pair in self.correlations]
        return super().to_dict() | {"correlations": pairs}

    def summary(self) -> pd.DataFrame:
        table = super().summary().drop(columns="method")
        table.insert(4, "mean chi2", [f"{e.mean_chi_square:.3f}" for e in self.estimates])
        table.insert(
            4, "intercept (SE)", [_with_se(e.intercept, e.intercept_se) for e in self.estimates]
        )
        return table

    def all_notes(self) -> list[str]:
        pairs: dict[str, list[str]] = {}
        for pair in self.correlations:
            if pair.reason:
                pairs.setdefault(pair.reason, []).append(" with ".join(pair.traits))
        missing = [f"No rg for {listed(names, 3)}. {reason}" for reason, names in pairs.items()]
        return super().all_notes() + missing

    def _parts(self) -> Parts:
        pairs = [self.correlations_summary()] if self.correlations else []
        return [self.summary(), *pairs, *self.all_notes()]


def _with_se(value: float, se: float) -> str:
    return format_share(value) + (f" ({se:.4f})" if np.isfinite(se) else "")
