"""A table's column as numbers or as levels, with its missing codes settled."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Floats
from heritas.errors import InputError
from heritas.io.cells import MISSING, as_numbers, as_text
from heritas.io.frames import SampleTable

PLINK_MISSING = -9
SENTINELS = (-99, -999, -9999, 999, 9999)
"""Numbers that other software writes for a missing value."""


def numeric_column(
    table: SampleTable, name: str, missing_code: str | float | None, remedy: str
) -> tuple[Floats, list[str]]:
    """The column in the table's own rows with NaN for missing, and a note on any code seen.

    `remedy` says what to do if the column is text throughout.
    """
    column = table.values[name]
    where = f"Column {name} of {table.samples.origin}"
    numbers, is_text = as_numbers(column)
    if missing_code is None:
        coded = numbers == PLINK_MISSING
    else:
        coded = numbers == _as_number(missing_code)
        if is_text.any():
            coded |= as_text(column) == str(missing_code)

    if len(bad := np.flatnonzero((is_text | np.isinf(numbers)) & ~coded)):
        cell = str(column.iloc[bad[0]])
        if "," in cell and any(map(str.isdecimal, cell)):
            remedy = "Write numbers with a decimal point, and no separator between thousands."
        elif np.isfinite(numbers).any():
            remedy = "Correct it, write NA, or name it with --missing-code if it means missing."
        others = f", nor are {len(bad) - 1:,} more of its cells" if len(bad) > 1 else ""
        raise InputError(
            f"{where} has {cell!r} for sample {table.samples.iid[bad[0]]}, which is not a "
            f"number{others}. {remedy}"
        )
    numbers = np.where(coded, np.nan, numbers)
    if missing_code is None:
        _refuse_doubtful_codes(numbers, int(coded.sum()), where)
    if not (count := int(coded[table.positions[table.positions >= 0]].sum())):
        return numbers, []
    code = PLINK_MISSING if missing_code is None else missing_code
    return numbers, [f"{name}: {code} was read as missing for {count:,} sample{'s' * (count > 1)}."]


def level_column(
    table: SampleTable, name: str, missing_code: str | float | None
) -> NDArray[np.object_]:
    """The column in the table's own rows as text, with "" for missing."""
    cells = as_text(table.values[name])
    code = PLINK_MISSING if missing_code is None else missing_code
    is_missing = pd.Series(cells, dtype=object).isin({*MISSING, str(code)}).to_numpy()
    cells[is_missing | (as_numbers(table.values[name])[0] == _as_number(code))] = ""
    return cells


def _as_number(code: str | float) -> float:
    return float(as_numbers(pd.Series([code]))[0][0])


def _refuse_doubtful_codes(numbers: Floats, nines: int, where: str) -> None:
    """Stops if a -9 could be a measurement, or if a measurement looks like a missing code."""
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return
    low, high = present.min(), present.max()
    if nines and low - 1 <= PLINK_MISSING <= high + 1:
        raise InputError(
            f"{where} has -9 in {nines:,} of its cells, and other values from {low:g} to {high:g}, "
            "so -9 could be a measurement. Pass --missing-code -9 if it means missing, or "
            "--missing-code NA if it is a value."
        )
    for code in {low, high}.intersection(SENTINELS):
        rest = present[present != code]
        if len(rest) and np.abs(rest - code).min() > 2 * np.ptp(rest) > 0:
            raise InputError(
                f"{where} has {code:g}, far from its other values ({rest.min():g} to "
                f"{rest.max():g}). Pass --missing-code {code:g} if it means missing, or "
                "--missing-code NA if it is a value."
            )
