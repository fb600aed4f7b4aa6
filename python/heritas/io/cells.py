"""What a cell of a table can be: a number, a missing value, or the name of an ID column."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Floats, Mask

MISSING = frozenset(
    ["", ".", "NA", "na", "NaN", "nan", "NAN", "-nan", "N/A", "n/a", "#N/A", "NULL", "null", "<NA>"]
)
PLINK_NO_CATEGORY = "NONE"
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
FID_NAMES = ("fid", "familyid", "famid", "id1", "family")
IID_NAMES = (
    *("iid", "id2", "individualid", "sampleid", "id", "eid", "subjectid", "participantid"),
    *("animalid", "sample", "individual", "subject"),
)
"""In order of preference, without case or punctuation."""


def plain_name(name: object) -> str:
    """Without case or punctuation. % stays, since it marks a measurement such as %ID."""
    return re.sub(r"[^\w%]|_", "", str(name)).lower()


def named_id_columns(names: Iterable[object]) -> list[int]:
    """The positions of FID and IID, of IID alone, or of neither, judged by the header."""
    plain = [plain_name(name) for name in names]
    iid = next((plain.index(name) for name in IID_NAMES if name in plain), None)
    if iid is None:
        return []
    if "fid" in plain:
        return [plain.index("fid"), iid]
    return [iid - 1, iid] if iid and plain[iid - 1] in FID_NAMES else [iid]


def as_text(column: "pd.Series | pd.Index") -> NDArray[np.object_]:
    """Each cell as stripped text: "" for missing, and "7" for the number 7.0."""
    if column.dtype == object:
        with suppress(TypeError):  # Raised by the first cell that is not text.
            return np.fromiter(map(str.strip, column.to_numpy()), object, len(column))
    cells = column.to_numpy(dtype=object, na_value="")
    return np.array(
        [cell.strip() if type(cell) is str else _number_text(cell) for cell in cells], dtype=object
    )


def as_numbers(column: pd.Series, decimal: str = ".") -> tuple[Floats, Mask]:
    """The column's numbers with NaN for the rest, and which of the rest are not missing codes."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(as_text(column))
    parsed = [_parse_number(cell, decimal) for cell in distinct]
    is_text = np.array([number is None for number in parsed], dtype=bool)
    return np.array(parsed, dtype=np.float64)[codes], is_text[codes]


def _number_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _parse_number(cell: str, decimal: str) -> float | None:
    if cell in MISSING:
        return np.nan
    if NUMBER.fullmatch(cell) and ("," if decimal == "." else ".") not in cell:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    return {"true": 1.0, "false": 0.0}.get(cell.lower())
