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
from heritas.display import as_html, as_plain_text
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


@dataclass(frozen=True, eq=False)
class TraitScan:
    """One trait. Arrays have a value for each variant, and NaN where it could not be tested."""

    trait: str
    n: int
    beta: Floats = field(repr=False)
    """For each copy of the counted allele, in the trait's units."""
    se: Floats = field(repr=False)
    log10_p: Floats = field(repr=False)
    frequency: Floats = field(repr=False)
    called: Floats = field(repr=False)
    case_fraction: float | None = None
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()
    background: Mapping[str, float] = field(default_factory=dict, repr=False)
    """In a mixed model, the share of variance that the other chromosomes explain, for each."""

    @property
    def p(self) -> Floats:
        """It underflows to 0 below 1e-323; `log10_p` does not."""
        return np.asarray(10.0**self.log10_p)

    @property
    def tested(self) -> int:
        return int(np.isfinite(self.beta).sum())

    @cached_property
    def inflation(self) -> float:
        """The genomic inflation factor: the median chi-square over its value under the null."""
        known = self.log10_p[np.isfinite(self.log10_p)]
        if not len(known):
            return math.nan
        return NORMAL.inv_cdf(max(10.0 ** quick_median(known) / 2, 1e-300)) ** 2 / MEDIAN_CHI_SQUARE


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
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
        return self.traits[key] if isinstance(key, int) else {t.trait: t for t in self}[key]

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
                    **figures,
                    "case_fraction": own.case_fraction,
                    "background_h2": dict(own.background),
                    "counts": [asdict(count) for count in own.counts],
                    "notes": list(own.notes),
                }
                for own, figures in zip(self, self._figures, strict=True)
            ],
        }

    def summary(self) -> pd.DataFrame:
        """A row for each trait, as text."""
        return pd.DataFrame(
            {
                **{"trait": row["trait"], "n": f"{row['n']:,}", "variants": f"{row['variants']:,}"},
                "inflation": f"{row['lambda_gc']:.3f}" if row["variants"] else "NA",
                f"p < {GENOME_WIDE_P:g}": f"{row['significant']:,}",
                "top variant": row["top_variant"] or "NA",
                "its p": format_p(row["top_log10_p"]),
            }
            for row in self._figures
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

    def __repr__(self) -> str:
        return as_plain_text([self.summary(), *self.all_notes()])

    def _repr_html_(self) -> str:
        return as_html([self.summary(), *self.all_notes()])

    @cached_property
    def _figures(self) -> list[dict[str, Any]]:
        tops = [int(np.nanargmin(own.log10_p)) if own.tested else None for own in self]
        return [
            {
                **{"trait": own.trait, "n": own.n, "variants": own.tested},
                "lambda_gc": own.inflation,
                "significant": int((own.log10_p < math.log10(GENOME_WIDE_P)).sum()),
                "top_variant": None if top is None else self.variants["id"].iloc[top],
                "top_log10_p": math.nan if top is None else float(own.log10_p[top]),
            }
            for own, top in zip(self, tops, strict=True)
        ]
