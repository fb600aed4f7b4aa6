"""Summary statistics as association programs write them."""

import io
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas._core import CellKind
from heritas.arrays import Floats, Indices, Mask, PathLike
from heritas.errors import InputError
from heritas.io.files import open_table, text_lines
from heritas.io.layout import find_layout, split_rows
from heritas.io.sumstats_columns import Header, recognise
from heritas.io.sumstats_text import keys_of, place_keys, read_fields

KINDS = {
    **dict.fromkeys(("id", "other_id", "test"), CellKind.key),
    **dict.fromkeys(
        ("effect_allele", "other_allele", "reference_allele", "alternative_allele"), CellKind.allele
    ),
    "chromosome": CellKind.chromosome,
    "p": CellKind.logarithm,
}
P_ROLES = ("p", "neg_log10_p", "log10_p")
SAMPLED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Statistics:
    """One study. Names, places and alleles are keys, with 0 for missing."""

    origin: str
    header: Header
    names: list[Indices]
    places: list[Indices]
    """Each way in which the study says where its variants are."""
    z: Floats
    """For the effect allele, if `is_signed`."""
    z_source: str
    is_signed: bool
    n: Floats | None
    alleles: tuple[Indices, Indices] | None
    """The effect allele and the other."""
    example: str = ""
    """How it names a variant, for messages."""
    case_fraction: float | None = None
    frequency: Floats | None = None
    info: Floats | None = None
    is_additive: Mask | None = None
    """Which rows are the test of a variant, if others are of covariates or interactions."""


def read_statistics(
    data: PathLike | pd.DataFrame, origin: str, overrides: Mapping[str, str]
) -> Statistics:
    if isinstance(data, str | os.PathLike):
        opened: Any = open_table(data)
    else:
        text = data.to_csv(sep="\t", index=data.index.name is not None, na_rep="NA")
        opened = nullcontext(io.BytesIO(text.encode()))
    with opened as stream:
        layout = find_layout(stream, origin, header=True)
        names = layout.names or []
        header = recognise(names, overrides, origin)
        places = {role: names.index(name) for role, name in header.columns.items()}
        ids = [role for role in ("id", "other_id") if role in places]
        with text_lines(stream, layout.bytes_before) as lines:
            if (first := next(split_rows(lines, layout.delimiter), None)) is None:
                raise InputError(f"{origin} has no rows of data.")
        fields = {role: (at, KINDS.get(role, CellKind.number)) for role, at in places.items()}
        fields |= {f"{role} as place": (places[role], CellKind.place) for role in ids}
        values = dict(
            zip(fields, read_fields(stream, origin, layout, [*fields.values()]), strict=True)
        )

    located = [values[f"{role} as place"] for role in ids]
    if "chromosome" in values and "position" in values:
        located.insert(0, place_keys(values["chromosome"], values["position"]))
    naming = [role for role in ids if values[role][:1].any()][:1] or ("chromosome", "position")
    with np.errstate(all="ignore"):
        z, source = _z_scores(values, header.columns, origin)
        n, case_fraction = _sizes(values)
    return Statistics(
        origin,
        header,
        names=[values[role] for role in ids],
        places=[keys for keys in located if keys.any()],
        z=z,
        z_source=source,
        is_signed=bool({"z", "beta", "odds_ratio"} & {*values}),
        n=n,
        alleles=_alleles(values),
        example=":".join(first.cells[places[role]] for role in naming if role in places) or "NA",
        case_fraction=case_fraction,
        frequency=values.get("frequency"),
        info=values.get("info"),
        is_additive=_is_additive(values["test"]) if "test" in values else None,
    )


def _z_scores(
    values: Mapping[str, Floats], columns: Mapping[str, str], origin: str
) -> tuple[Floats, str]:
    """From the most exact source, and from the next wherever that one is missing."""
    effect_role = next((role for role in ("beta", "odds_ratio", "z") if role in values), "")
    effect = (
        np.log(values["odds_ratio"]) if effect_role == "odds_ratio" else values.get(effect_role)
    )
    if effect_role == "beta" and _are_odds_ratios(values["beta"]):
        raise InputError(
            f"In {origin}, {columns['beta']} is never negative and centres on 1. If it is an odds "
            f"ratio, give --columns odds_ratio={columns['beta']}."
        )
    sources = [r for r in ("z", "se", "chi_square", *P_ROLES) if r in values]
    if "se" in sources and effect_role in ("", "z"):
        sources.remove("se")
    if sources[0] == "se" and _is_coarser(values[effect_role], [values[r] for r in sources[1:]]):
        sources.append(sources.pop(0))

    def z_from(role: str, rows: Indices | slice) -> Floats:
        column = values[role][rows]
        if role == "z":
            return column
        signed = np.ones(len(column)) if effect is None else effect[rows]
        if role == "se":
            return np.where(column > 0, signed / column, np.nan)
        size = np.sqrt(column) if role == "chi_square" else _z_of_p(role, column, columns, origin)
        return np.where(np.isfinite(signed), np.copysign(size, signed), np.nan)

    z = z_from(sources[0], slice(None))
    for role in sources[1:]:
        rows = np.flatnonzero(~np.isfinite(z) & np.isfinite(values[role]))
        if len(rows):
            z[rows] = z_from(role, rows)
    ratio = f"{columns[effect_role]} / " if sources[0] == "se" else ""
    return z, ratio + columns[sources[0]]


def _z_of_p(role: str, column: Floats, columns: Mapping[str, str], origin: str) -> Floats:
    from scipy.special import ndtri_exp

    name = columns[role]
    log10_p = -column if role == "neg_log10_p" else column
    if np.count_nonzero(log10_p > 0) > max(len(column) / 20, 10):
        raise InputError(
            f"In {origin}, {name} gives p-values above 1. Say what it holds with --columns and one "
            f"of p={name}, neg_log10_p={name} or log10_p={name}."
        )
    return np.where(log10_p <= 0, -ndtri_exp(log10_p * np.log(10) - np.log(2)), np.nan)


def _are_odds_ratios(effect: Floats) -> bool:
    if (effect <= 0).any() or len(known := effect[effect > 0]) < 100:
        return False
    return bool(0.9 < np.median(known) < 1.1)


def _is_coarser(effect: Floats, others: list[Floats]) -> bool:
    """Whether effects are rounded to so few digits that they repeat, as METAL's do."""
    step = 1 + len(effect) // SAMPLED_ROWS
    distinct = [len(np.unique(np.abs(column[::step]))) for column in (effect, *others[:1])]
    return distinct[0] < 0.75 * distinct[-1]


def _sizes(values: Mapping[str, Floats]) -> tuple[Floats | None, float | None]:
    """Each variant's sample size, and the share of cases that it implies."""
    if "cases" in values and "controls" in values:
        cases, total = values["cases"], values["cases"] + values["controls"]
        if (is_known := (cases > 0) & (total > cases)).any():
            largest = is_known & (total == total[is_known].max())
            fraction = float(np.mean(cases[largest] / total[largest]))
            # As if every variant had the full study's balance of cases and controls.
            return cases / fraction, fraction
    for role, balance in ("n", None), ("effective_n", 0.5):
        if role in values and (values[role] > 0).any():
            return values[role], balance
    return None, None


def _alleles(values: Mapping[str, NDArray[Any]]) -> tuple[Indices, Indices] | None:
    effect, other = values.get("effect_allele"), values.get("other_allele")
    if effect is not None and other is None and "reference_allele" in values:
        reference = values["reference_allele"]
        other = np.where(effect == reference, values.get("alternative_allele", 0), reference)
    return None if effect is None or other is None else (effect, other)


def _is_additive(tests: Indices) -> Mask | None:
    is_additive: Mask = tests == keys_of(["ADD"], CellKind.key)[0]
    return is_additive if is_additive.any() else None
