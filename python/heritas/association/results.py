"""The results of a scan."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heritas.arrays import Floats
from heritas.counts import FilterCount
from heritas.display import Displayed, Parts
from heritas.errors import InputError, listed
from heritas.io.output import Destination, staged_outputs
from heritas.io.sumstats_ssf import COLUMNS, file_labels, rsids, write_ssf
from heritas.variance.inference import NORMAL, format_p

MEDIAN_CHI_SQUARE = NORMAL.inv_cdf(0.25) ** 2
GENOME_WIDE_P = 5e-8


def quick_median(values: Floats) -> float:
    """It reorders the values. NumPy's own partitions at several places, which is not vectorised."""
    half = len(values) // 2
    values.partition(half)
    return float(values[half] if len(values) % 2 else (values[half] + values[:half].max()) / 2)


@dataclass(frozen=True, eq=False, repr=False)
class TraitScan(Displayed):
    """One trait. Arrays have a value for each variant, and NaN where it could not be tested."""

    trait: str
    n: int
    beta: Floats
    """For each copy of the counted allele, in the trait's units."""
    se: Floats
    log10_p: Floats
    frequency: Floats
    called: Floats
    case_fraction: float | None = None
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()
    background: Mapping[str, float] = field(default_factory=dict)
    """In a mixed model, the share of variance that the other chromosomes explain, for each."""

    @property
    def p(self) -> Floats:
        """It underflows to 0 below 1e-323; `log10_p` does not."""
        return np.asarray(10.0**self.log10_p)

    @property
    def tested(self) -> int:
        return int(np.isfinite(self.beta).sum())

    @property
    def significant(self) -> int:
        """How many variants have p below 5e-8."""
        return int((self.log10_p < math.log10(GENOME_WIDE_P)).sum())

    @cached_property
    def inflation(self) -> float:
        """The genomic inflation factor: the median chi-square over its value under the null."""
        known = self.log10_p[np.isfinite(self.log10_p)]
        if not len(known):
            return math.nan
        return NORMAL.inv_cdf(max(10.0 ** quick_median(known) / 2, 1e-300)) ** 2 / MEDIAN_CHI_SQUARE

    def _figures(self) -> dict[str, str]:
        return {
            **{"trait": self.trait, "n": f"{self.n:,}", "variants": f"{self.tested:,}"},
            "inflation": f"{self.inflation:.3f}" if self.tested else "NA",
            f"p < {GENOME_WIDE_P:g}": f"{self.significant:,}",
        }

    def _parts(self) -> Parts:
        return [pd.DataFrame([self._figures()]), *self.notes]


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Displayed):
    """Each trait tested against each variant."""

    variants: pd.DataFrame
    traits: tuple[TraitScan, ...]
    method: str
    """Either linear or loco."""
    counts: tuple[FilterCount, ...] = ()

    def __iter__(self) -> Iterator[TraitScan]:
        return iter(self.traits)

    def __len__(self) -> int:
        return len(self.traits)

    def __getitem__(self, key: int | str) -> TraitScan:
        if not isinstance(key, str):
            return self.traits[key]
        if key not in (by_name := {own.trait: own for own in self}):
            raise KeyError(f"There is no trait {key}, only {listed(by_name, 20)}.")
        return by_name[key]

    def choose(self, trait: int | str | None) -> TraitScan:
        """The trait that is named, or else the only one."""
        if trait is None and len(self) > 1:
            raise InputError(f"Choose one of the traits {listed([t.trait for t in self])}.")
        return self[trait or 0]

    def to_frame(self, trait: int | str | None = None) -> pd.DataFrame:
        """One trait's results in the columns of GWAS-SSF."""
        own, variants = self.choose(trait), self.variants
        columns = (
            *(variants[name] for name in ("chromosome", "position", "allele", "other_allele")),
            *(own.beta, own.se, own.frequency, own.p, variants["id"]),
            pd.Series(rsids(variants["id"])).replace("NA", None),
            own.called.astype(np.int64),
        )
        return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))

    @property
    def file_labels(self) -> list[str]:
        return file_labels(own.trait for own in self)

    def write(self, prefix: Destination) -> None:
        """Write PREFIX.TRAIT.tsv, in GWAS-SSF, for each trait that could be tested."""
        labelled = {label: t for label, t in zip(self.file_labels, self, strict=True) if t.tested}
        with staged_outputs(prefix) as outputs:
            paths = [outputs.path(f".{label}.tsv") for label in labelled]
            write_ssf(paths, self.variants, list(labelled.values()))

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "counts": [asdict(count) for count in self.counts],
            "traits": [
                {
                    **{"trait": own.trait, "n": own.n, "variants": own.tested},
                    **{"lambda_gc": own.inflation, "significant": own.significant},
                    **{"top_variant": variant, "top_log10_p": log10_p},
                    "case_fraction": own.case_fraction,
                    "background_h2": dict(own.background),
                    "counts": [asdict(count) for count in own.counts],
                    "notes": list(own.notes),
                }
                for own, (variant, log10_p) in zip(self, self._tops, strict=True)
            ],
        }

    def summary(self) -> pd.DataFrame:
        """A row for each trait, as text."""
        return pd.DataFrame(
            {**own._figures(), "top variant": variant or "NA", "its p": format_p(log10_p)}
            for own, (variant, log10_p) in zip(self, self._tops, strict=True)
        )

    def all_notes(self) -> list[str]:
        """Each note once, with the traits that it concerns unless that is all of them."""
        notes = {note: [t.trait for t in self if note in t.notes] for t in self for note in t.notes}
        return [
            note
            if len(traits) == len(self) or note.startswith(f"{traits[0]}: ")
            else f"{listed(traits)}: {note}"
            for note, traits in notes.items()
        ]

    def _parts(self) -> Parts:
        return [self.summary(), *self.all_notes()]

    @cached_property
    def _tops(self) -> list[tuple[str | None, float]]:
        """Each trait's most significant variant, and its log10 p."""
        ids = self.variants["id"]
        tops = [int(np.nanargmin(own.log10_p)) if own.tested else None for own in self]
        return [
            (None, math.nan) if top is None else (ids.iloc[top], float(own.log10_p[top]))
            for own, top in zip(self, tops, strict=True)
        ]
