"""Writing tab-separated tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heritas import _core
from heritas._core import Notation
from heritas.arrays import PathLike
from heritas.runtime import in_parallel
from heritas.samples import Samples

CELLS_AT_ONCE, RUNS_AT_ONCE = 1 << 16, 16


def write_tsv(frame: pd.DataFrame, path: PathLike) -> None:
    """A table with a header and NA for missing, whose text no spreadsheet runs as a formula."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, frame.iloc[:, position].map(as_inert_text).array)
    write_verbatim(safe.rename(columns=as_inert_text), path)


def write_verbatim(frame: pd.DataFrame, path: PathLike, *, nine_digits: bool = False) -> None:
    """The core prints the float columns that end the table, 20 times as fast as pandas."""
    options: dict[str, Any] = {"sep": "\t", "index": False, "na_rep": "NA", "lineterminator": "\n"}
    options["float_format"] = "%.9g" if nine_digits else None
    notation = Notation.nine_digits if nine_digits else Notation.exact
    # pandas takes two columns at least, since it would quote an empty cell that stood alone.
    labels = 1 + max([1, *np.flatnonzero(frame.dtypes != np.float64)])
    step = 1 + CELLS_AT_ONCE // max(1, frame.shape[1])

    def printed(start: int) -> bytes:
        rows = frame.iloc[start : start + step]
        lines: bytes = rows.iloc[:, :labels].to_csv(header=False, **options).encode()
        if lines.count(b"\n") > len(rows):  # A cell holds a line break.
            return str(rows.to_csv(header=False, **options)).encode()
        numbers = np.ascontiguousarray(rows.iloc[:, labels:].to_numpy(np.float64).T)
        return _core.format_rows([lines, *((column, notation) for column in numbers)], len(rows))

    starts = range(0, len(frame), step)
    with Path(path).open("wb") as file:
        file.write(frame.iloc[:0].to_csv(**options).encode())
        for first in range(0, len(starts), RUNS_AT_ONCE):
            file.writelines(in_parallel(printed, starts[first : first + RUNS_AT_ONCE]))


def write_sample_lists(used: Mapping[tuple[str, str], Samples], path: Path) -> None:
    """FID and IID, as --keep reads them; then trait and method, if those differ in samples."""
    first, *others = used.values()
    table = first.to_frame()
    if not all(np.array_equal(first.labels(), other.labels()) for other in others):
        table = pd.concat(
            samples.to_frame().assign(trait=str(as_inert_text(trait)), method=method)
            for (trait, method), samples in used.items()
        )
    write_verbatim(table, path)


def as_inert_text(cell: object) -> object:
    if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r":
        is_number = cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal()
        return cell if is_number else f"'{cell}"
    return cell
