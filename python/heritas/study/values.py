"""A table's column as numbers or as levels, with its missing codes settled."""

from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Floats
from heritas.errors import InputError, counted, listed
from heritas.io.cells import MISSING, PLINK_NO_CATEGORY, as_numbers, as_text
from heritas.io.frames import SampleTable

PLINK_MISSING = -9
SENTINELS = (-99, -999, -9999, 999, 9999)
"""Numbers that other software writes for a missing value."""
SPREADSHEET_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")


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
    return numbers, [f"{name}: {code} was read as missing for {counted(count, 'samples')}."]


def level_column(
    table: SampleTable, name: str, missing_code: str | float | None
) -> NDArray[np.object_]:
    """The column in the table's own rows as text, with "" for missing."""
    codes, written = pd.factorize(as_text(table.values[name]))
    levels = pd.Series(
        [" ".join(normalize("NFKC", cell).split()) for cell in written], dtype=object
    )
    code = PLINK_MISSING if missing_code is None else missing_code
    levels[levels.isin({*MISSING, str(code)}) | (as_numbers(levels)[0] == _as_number(code))] = ""
    cells = np.asarray(levels.to_numpy()[codes])
    where = f"Column {name} of {table.samples.origin}"
    if len(failed := levels[levels.isin(SPREADSHEET_ERRORS)]):
        sample = table.samples.iid[cells == failed.iloc[0]][0]
        raise InputError(
            f"{where} has {failed.iloc[0]} for sample {sample}. Correct it, or write NA."
        )
    if missing_code != "NA" and (levels == PLINK_NO_CATEGORY).any():
        raise InputError(
            f"{where} has {PLINK_NO_CATEGORY}, which PLINK 2 writes for a missing category. Write "
            "NA in its place if it means missing, or None if it is a level."
        )
    # Shorter levels, such as the genotypes Aa and AA, may well differ by case alone.
    words = levels[levels.str.len() > 2].drop_duplicates()
    if len(alike := words[words.str.lower().str.rstrip(".").duplicated(keep=False)]):
        raise InputError(
            f"{where} has levels that differ only in letter case or a full stop: "
            f"{listed([repr(level) for level in alike])}. Spell each level one way."
        )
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
