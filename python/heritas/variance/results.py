"""Heritability estimates. Every table, file and figure is drawn from these objects."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

import pandas as pd

from heritas.arrays import Floats
from heritas.counts import FilterCount
from heritas.display import Displayed, Parts
from heritas.errors import InputError, listed
from heritas.relatedness.matrix import Role
from heritas.samples import Samples
from heritas.variance.inference import format_p

NAN = math.nan


@dataclass(frozen=True)
class Component:
    """One random term. `h2` is its share of the phenotypic variance, on its estimate's scale."""

    name: str
    variance: float
    h2: float
    se: float
    """Of `h2`."""
    variance_se: float
    role: Role | Literal["residual"]
    variants: int | None = None
    enrichment: float = NAN
    """Its share of the SNP heritability, over its share of the variants."""
    enrichment_se: float = NAN


@dataclass(frozen=True)
class FixedEffect:
    name: str
    effect: float
    se: float


@dataclass(frozen=True)
class RatioTest:
    """The likelihood-ratio test that some components are 0."""

    components: tuple[str, ...]
    null_log_likelihood: float
    statistic: float


@dataclass(frozen=True, eq=False)
class Predictions:
    """Best linear unbiased predictions, for samples with and without the trait."""

    samples: Samples
    values: Floats
    """Samples x components. The residual is last, and NaN where the trait is missing."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Displayed):
    """One trait's heritability by one method. A trait that could not be fitted has NaN."""

    trait: str
    method: str
    n: int
    h2: float = NAN
    se: float = NAN
    scale: Literal["observed", "liability"] = "observed"
    interval: tuple[float, float] = (NAN, NAN)
    """95% confidence."""
    log10_p: float = NAN
    converged: bool = False
    components: tuple[Component, ...] = ()
    flags: tuple[str, ...] = ()
    """What calls for care, each explained in `notes`."""
    notes: tuple[str, ...] = ()
    counts: tuple[FilterCount, ...] = ()
    total_h2: float = NAN
    """With the variance that close relatives share beyond the variants, if that was fitted."""
    total_se: float = NAN
    prevalence: float | None = None
    case_fraction: float | None = None
    covariance: Floats | None = None
    """Of the components' variances."""
    log_likelihood: float = NAN
    test: RatioTest | None = None
    fixed_effects: tuple[FixedEffect, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """What is particular to the method, such as its solver and iterations."""
    predictions: Predictions | None = None
    samples: Samples | None = None
    """Those analysed."""

    @property
    def p(self) -> float:
        """Against no heritability. It underflows to 0 below 1e-323; `log10_p` does not."""
        return float(10.0**self.log10_p)

    @property
    def monte_carlo_error(self) -> float:
        """The standard deviation of h2 over seeds; 0 for an exact method."""
        return float(self.details.get("monte_carlo_error", 0))

    @property
    def blups(self) -> pd.DataFrame:
        """FID, IID, and each component's predicted value for every sample."""
        if self.predictions is None:
            raise InputError(f"The {self.method} estimate for {self.trait} has no predictions.")
        *terms, residual = (component.name for component in self.components)
        taken = "trait", "FID", "IID", residual
        names = [f"{name} effect" if name in taken else name for name in terms]
        values = pd.DataFrame(self.predictions.values, columns=[*names, residual])
        return pd.concat([self.predictions.samples.to_frame(), values], axis=1)

    def to_dict(self) -> dict[str, Any]:
        record = {item.name: getattr(self, item.name) for item in fields(self)}
        del record["predictions"], record["samples"]
        details = record.pop("details")
        for name in "components", "counts", "fixed_effects":
            record[name] = [asdict(item) for item in record[name]]
        return {**record, "p": self.p, "test": self.test and asdict(self.test), **details}

    def _parts(self) -> Parts:
        alone = Heritability((self,))
        components = [alone.components_summary()] if self.components else []
        return [alone.summary(), *components, *self.notes]


@dataclass(frozen=True, eq=False, repr=False)
class Heritability(Displayed):
    """Estimates for each trait and method, with the settings and counts behind them."""

    estimates: tuple[Estimate, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def __getitem__(self, key: int | str | tuple[str, str]) -> Estimate:
        """By position, by trait (its leading method), or by trait and method."""
        if not isinstance(key, str | tuple):
            return self.estimates[key]
        for estimate in self:
            if key in (estimate.trait, (estimate.trait, estimate.method)):
                return estimate
        known = [f"{estimate.trait} ({estimate.method})" for estimate in self]
        raise KeyError(f"There is no estimate for {key}, only {listed(known, 20)}.")

    @property
    def h2(self) -> float:
        """Of the only trait, by its leading method."""
        return self._only.h2

    @property
    def se(self) -> float:
        return self._only.se

    def to_frame(self) -> pd.DataFrame:
        """A row for each trait and method."""
        return pd.DataFrame(
            {
                **{name: getattr(e, name) for name in ("trait", "method", "n", "h2", "se")},
                **{"lower": e.interval[0], "upper": e.interval[1], "scale": e.scale, "p": e.p},
                **{"log10_p": e.log10_p, "converged": e.converged, "flags": ",".join(e.flags)},
                **{key: value for key, value in e.details.items() if key == "monte_carlo_error"},
            }
            for e in self
        )

    def components_frame(self) -> pd.DataFrame:
        """A row for each trait, method and component."""
        return pd.DataFrame(
            {"trait": e.trait, "method": e.method, **asdict(component)}
            for e in self
            for component in e.components
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": dict(self.settings),
            "counts": [asdict(count) for count in self.counts],
            "notes": list(self.notes),
            "estimates": [estimate.to_dict() for estimate in self],
        }

    def summary(self) -> pd.DataFrame:
        """`to_frame`, rounded and as text, for people to read."""
        table = pd.DataFrame(
            {
                **{"trait": e.trait, "method": e.method, "n": f"{e.n:,}"},
                **{"h2": format_share(e.h2), "SE": format_share(e.se)},
                "Monte Carlo error": f"{e.monte_carlo_error:.2g}" if e.monte_carlo_error else "",
                "95% interval": " to ".join(map(format_share, e.interval)).replace(
                    "NA to NA", "NA"
                ),
                "total (SE)": f"{format_share(e.total_h2)} ({format_share(e.total_se)})"
                * math.isfinite(e.total_h2),
                **{"p": format_p(e.log10_p), "scale": e.scale, "flags": ", ".join(e.flags)},
            }
            for e in self
        )
        return table.loc[:, (table != "").any()]

    def components_summary(self) -> pd.DataFrame:
        """`components_frame` as text, without the columns that say nothing."""
        table = pd.DataFrame(
            {
                **{"trait": e.trait, "method": e.method, "component": c.name},
                "variants": f"{c.variants:,}" if c.variants else "",
                "variance": f"{c.variance:.5g} ({c.variance_se:.3g})".replace("nan", "NA"),
                "share": f"{format_share(c.h2)} ({format_share(c.se)})",
                "enrichment": f"{c.enrichment:.2f} ({c.enrichment_se:.2f})"
                * (math.isfinite(c.enrichment) and e.interval[0] > 0),
            }
            for e in self
            for c in e.components
        )
        shown = table.loc[:, table.nunique() > 1]
        return shown.rename(columns={n: f"{n} (SE)" for n in ("variance", "share", "enrichment")})

    def all_counts(self) -> tuple[FilterCount, ...]:
        """What each filter removed; with only one trait, its own filters too."""
        is_alone = len({estimate.trait for estimate in self}) == 1
        return self.counts + (self[0].counts if is_alone else ())

    def all_notes(self) -> list[str]:
        """Each note once, with the estimates that it concerns unless that is all of them."""
        holders: dict[str, list[Estimate]] = {}
        for estimate in self:
            for note in estimate.notes:
                holders.setdefault(note, []).append(estimate)
        return [*self.notes, *(self._attributed(note, held) for note, held in holders.items())]

    def _parts(self) -> Parts:
        return [self.summary(), *self.all_notes()]

    def _attributed(self, note: str, holders: list[Estimate]) -> str:
        if len(holders) == len(self) or note.startswith(f"{holders[0].trait}: "):
            return note
        traits, methods = {e.trait for e in holders}, {e.method for e in holders}
        if len(holders) == sum(e.trait in traits for e in self):
            names = [e.trait for e in holders]
        elif len(holders) == sum(e.method in methods for e in self):
            names = [e.method for e in holders]
        else:
            names = [f"{e.trait} ({e.method})" for e in holders]
        return f"{listed(dict.fromkeys(names))}: {note}"

    @property
    def _only(self) -> Estimate:
        if len(traits := dict.fromkeys(estimate.trait for estimate in self)) > 1:
            raise InputError(f"There are several traits; choose one of {listed(traits)} with [].")
        return self.estimates[0]


def format_share(value: float) -> str:
    return f"{value:.4f}" if math.isfinite(value) else "NA"
