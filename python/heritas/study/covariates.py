"""Covariates as the columns of a design, in GCTA's order and coding."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Floats
from heritas.errors import InputError, listed
from heritas.io.cells import as_numbers
from heritas.io.frames import SampleTable
from heritas.memory import require_memory
from heritas.study.values import level_column, numeric_column

MOST_NUMERIC_LEVELS = 10
USE_QCOVAR = "Give quantitative covariates with --qcovar, or choose columns with --covar-name."


class Term(NamedTuple):
    """A covariate's columns, with a row for each sample of the study and NaN for missing."""

    names: list[str]
    values: Floats
    notes: list[str]


def numeric_term(table: SampleTable, name: str, missing_code: str | float | None) -> Term:
    remedy = "Give categorical covariates with --covar, not --qcovar."
    values, notes = numeric_column(table, name, missing_code, remedy)
    aligned = np.where(table.positions >= 0, values[table.positions], np.nan)
    _require_some(table, name, bool(np.isfinite(aligned).any()))
    return Term([name], aligned[:, None], notes)


def levels_of(
    table: SampleTable, name: str, missing_code: str | float | None
) -> NDArray[np.object_]:
    """Each sample's level of a random term, or None."""
    aligned = np.where(
        table.positions >= 0, level_column(table, name, missing_code)[table.positions], ""
    )
    known = aligned[aligned != ""]
    if not 1 < len(set(known)) < len(known):
        raise InputError(
            f"Column {name} of {table.samples.origin} cannot be a random term or an environment: "
            "it must have several levels, and some must be shared by two samples."
        )
    aligned[aligned == ""] = None
    return aligned


def require_environment(table: SampleTable, name: str, missing_code: str | float | None) -> None:
    """Whole numbers such as ages repeat as labels do, so only their count gives them away."""
    levels = pd.Series(sorted(set(level_column(table, name, missing_code)) - {""}), dtype=object)
    if len(levels) > MOST_NUMERIC_LEVELS and not as_numbers(levels)[1].any():
        raise InputError(
            f"Column {name} of {table.samples.origin} has {len(levels):,} different numbers "
            f"({listed(levels, 3)}), but --gxe is for categories. Cut a measurement into a few "
            "classes. If the numbers are labels, name the column in --covar-name too."
        )


def factor_term(
    table: SampleTable, name: str, missing_code: str | float | None, remedy: str = USE_QCOVAR
) -> Term:
    """An indicator for each level but the first, in the order of their names as text.

    `remedy` says what to do if the column is a measurement.
    """
    cells = level_column(table, name, missing_code)
    _refuse_measurements(table, name, pd.Series(cells[cells != ""], dtype=object), remedy)
    aligned = np.where(table.positions >= 0, cells[table.positions], "")
    codes, levels = pd.factorize(np.where(aligned == "", None, aligned), sort=True)  # type: ignore[call-overload]
    _require_some(table, name, len(levels) > 0)
    require_memory(
        16 * len(codes) * len(levels),
        f"Covariate {name}, with {len(levels):,} levels,",
        f"Merge its levels. {remedy}",
    )
    indicators = (codes[:, None] == np.arange(len(levels))).astype(np.float64)
    indicators[codes < 0] = np.nan
    notes = []
    if len(alike := levels[pd.Index(levels).str.lower().duplicated(keep=False)]):
        notes.append(f"{name} has levels that differ only in letter case: {listed(alike)}.")
    if len(lone := levels[np.nansum(indicators, axis=0) == 1]):
        notes.append(
            f"{name} has levels with one sample each, which may be misspelt: "
            f"{listed([repr(level) for level in lone])}. Those samples add nothing to the fit."
        )
    first = min(1, len(levels) - 1)  # A lone level is kept, to be reported as aliased.
    return Term([f"{name}={level}" for level in levels[first:]], indicators[:, first:], notes)


def _require_some(table: SampleTable, name: str, has_values: bool) -> None:
    if not has_values:
        raise InputError(
            f"Covariate {name} of {table.samples.origin} is missing for every sample. Leave it out."
        )


def _refuse_measurements(table: SampleTable, name: str, cells: pd.Series, remedy: str) -> None:
    levels = cells.drop_duplicates()
    numbers, is_text = as_numbers(levels)
    is_fractional = not is_text.all() and bool((numbers[~is_text] % 1).any())
    if len(levels) > max(len(cells) / 2, 2) or (
        is_fractional and len(levels) > MOST_NUMERIC_LEVELS
    ):
        raise InputError(
            f"Column {name} of {table.samples.origin} has {len(levels):,} different values "
            f"({listed(levels, 3)}), which are too many for categories. {remedy}"
        )
