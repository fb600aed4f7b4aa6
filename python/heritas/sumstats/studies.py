"""From whatever holds summary statistics to named studies."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from heritas._core import CellKind
from heritas.arrays import PathLike
from heritas.association.results import Scan, TraitScan
from heritas.errors import InputError, listed
from heritas.io.sumstats import Statistics, read_statistics
from heritas.io.sumstats_columns import Header
from heritas.io.sumstats_text import keys_of
from heritas.sumstats.reference import variant_keys

StudyLike: TypeAlias = PathLike | pd.DataFrame | Scan
SumstatsLike: TypeAlias = StudyLike | Sequence[StudyLike] | Mapping[str, StudyLike]
PerTrait: TypeAlias = float | Sequence[float | None] | Mapping[str, float | None] | None

ENDINGS = (
    r"(\.(gz|bgz|bz2|xz|zst|xlsx|txt|tsv|csv|tbl|sumstats|summaries|stats|assoc"
    r"|glm|linear|logistic|hybrid|regenie|fastgwa))+$"
)


def study_readers(
    data: SumstatsLike, columns: Mapping[str, str]
) -> dict[str, Callable[[], Statistics]]:
    """Each trait's name, and the function that reads it. Files are named without their endings."""
    items: list[tuple[str, object]]
    if isinstance(data, Mapping):
        items = [(str(name), item) for name, item in data.items()]
    else:
        items = [("", item) for item in (data if isinstance(data, list | tuple) else [data])]
    entries: list[tuple[str, str, Callable[[], Statistics]]] = []
    for place, (name, item) in enumerate(items):
        if isinstance(item, Scan):
            for own in item:
                label = f"{name}.{own.trait}" if name and len(item) > 1 else name or own.trait
                entries.append((label, label, partial(_of_scan, item.variants, own)))
        elif isinstance(item, str | os.PathLike):
            short = re.sub(ENDINGS, "", Path(item).name, flags=re.IGNORECASE) or Path(item).name
            path = os.fspath(item)
            entries.append((name or short, path, partial(read_statistics, item, path, columns)))
        elif isinstance(item, pd.DataFrame):
            name = name or f"trait{place + 1}"
            entries.append(
                (name, name, partial(read_statistics, item, f"the table {name}", columns))
            )
        else:
            raise InputError(f"Summary statistics cannot be read from a {type(item).__name__}.")
    if not entries:
        raise InputError("Name the summary statistics with --sumstats.")
    shorts = [short for short, _, _ in entries]
    names = [short if shorts.count(short) == 1 else long for short, long, _ in entries]
    return {
        name if names.count(name) == 1 else f"{name} ({place + 1})": entries[place][2]
        for place, name in enumerate(names)
    }


def for_each_trait(
    values: PerTrait, names: Sequence[str], option: str, most: float
) -> dict[str, float]:
    """One value for all, one or None for each in order, or a mapping from their names."""
    if values is None or isinstance(values, Mapping):
        given = {name: value for name, value in (values or {}).items() if value is not None}
    else:
        items = np.atleast_1d(np.array(values, np.float64)).tolist()
        if len(items) not in (1, len(names)):
            raise InputError(f"{option} has {len(items)} values for {len(names)} traits.")
        pairs = zip(names, items * len(names), strict=False)
        given = {name: value for name, value in pairs if not np.isnan(value)}
    for name, value in given.items():
        if name not in names:
            raise InputError(f"{option} is given for {name}, but the traits are {listed(names)}.")
        if not 0 < value < most:
            raise InputError(f"{option} must lie between 0 and {most:g}, not {value:g}.")
    return given


def _of_scan(variants: pd.DataFrame, own: TraitScan) -> Statistics:
    ids, places = variant_keys(variants)
    effect, other = (
        keys_of(variants[name], CellKind.allele) for name in ("allele", "other_allele")
    )
    return Statistics(
        f"the scan of {own.trait}",
        Header("scan", {}, is_munged=False),
        names=[ids],
        places=[places],
        z=own.beta / own.se,
        z_source="beta / se",
        is_signed=True,
        n=own.called,
        alleles=(effect, other),
        example=variants["id"].iloc[0],
        case_fraction=own.case_fraction,
        frequency=own.frequency,
    )
