"""Tables and lists as users save them."""

import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from heritas.arrays import Mask, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import (
    MISSING,
    NUMBER,
    PLINK_NO_CATEGORY,
    as_numbers,
    as_text,
    named_id_columns,
)
from heritas.io.delimited import read_rows
from heritas.io.files import open_table, text_lines
from heritas.io.layout import Layout, find_layout
from heritas.samples import Samples


def read_table(
    path: PathLike, *, header: bool | None = None, text: Collection[str | int] = (), stem: str = "V"
) -> pd.DataFrame:
    """Read a table of phenotypes, covariates or other records.

    It may be separated by tabs, spaces, commas or semicolons, compressed, or an .xlsx workbook.
    IDs stay text. NA, NaN, "." and blanks are missing; -9 is left for the analysis to judge.
    Without a header, the columns are named FID (if there is one), IID, V1, V2 and so on.

    Args:
        header: Whether there is a header. By default that is judged from the first rows.
        text: Further columns to keep exactly as written, by name or position from 0.
        stem: In place of V.
    """
    frame, layout = _read(path, header, text)
    if layout.names:
        ids = named_id_columns(frame.columns) or [
            place for place in _guess_id_columns(frame) if _holds_ids(frame.iloc[:, place])
        ]
    else:
        ids = _guess_id_columns(frame)
        values = [f"{stem}{number + 1}" for number in range(frame.shape[1] - len(ids))]
        frame.columns = pd.Index(["FID", "IID"][-len(ids) :] + values)
    kept = [place for place, name in enumerate(frame.columns) if name in text or place in text]
    return _tidy_text(frame, layout.decimal, verbatim=ids + kept)


def read_sample_table(path: PathLike, known: Samples, stem: str) -> tuple[Samples, pd.DataFrame]:
    """A table's samples and its other columns, which without a header are `stem`1, `stem`2...

    Where no header names the ID columns, they are those that match the `known` samples.
    """
    frame, layout = _read(path, None, ())
    if not (ids := named_id_columns(frame.columns)):
        ids = matching_id_columns(frame, known) or _guess_id_columns(frame)
        # Text above numbers may only be IDs of another pattern, or a cell that is at fault.
        has_only_ids = len(ids) == frame.shape[1]
        if layout.names and (has_only_ids or frame.columns[ids[-1]] in known.iid):
            frame, layout = _read(path, False, ())
    samples, values = split_ids(_tidy_text(frame, layout.decimal, ids), ids, os.fspath(path))
    if not layout.names:
        values.columns = pd.Index([f"{stem}{number + 1}" for number in range(values.shape[1])])
    return samples, values.drop(columns="", errors="ignore")


def read_variant_list(path: PathLike, known: pd.Series) -> Mask:
    """Which of the `known` variant IDs a file lists."""
    with open_table(path) as stream:
        layout = find_layout(stream, path, header=False)
        frame = read_rows(stream, path, layout, ids=range(layout.width))
    found = listed_variants(frame, known)
    if not found.any() and _holds_regions(frame):
        raise InputError(
            f"{path} lists regions, not variant IDs. List the variants in them with: "
            f"plink2 --extract range {path} --write-snplist"
        )
    return found


def listed_variants(frame: pd.DataFrame, known: pd.Series) -> Mask:
    """Which of the `known` variant IDs a table lists. Columns of other things are passed over."""
    columns = [set(as_text(column)) - MISSING for _, column in frame.items()] or [set()]
    found = np.array([known.isin(cells) for cells in columns])
    matches = found.sum(axis=1)
    return np.asarray(found[2 * matches >= matches.max()].any(axis=0))


def read_path_list(path: PathLike) -> list[Path]:
    """Paths or prefixes, one to a line. One that is not found here is sought beside the list."""
    with open_table(path) as stream, text_lines(stream) as lines:
        entries = [line.strip("\ufeff \t\r\n,;").strip("\"'") for line in lines]
    paths = [Path(entry).expanduser() for entry in entries if entry and entry[0] != "#"]
    if not paths:
        raise InputError(f"{path} is empty.")
    folder = Path(path).parent
    return [folder / p if not _names_files(p) and _names_files(folder / p) else p for p in paths]


def matching_id_columns(frame: pd.DataFrame, known: Samples, least: float = 1) -> list[int]:
    """The leading one or two columns, if they name at `least` so many of the `known` samples."""
    leading = [as_text(frame.iloc[:, place]) for place in range(min(2, frame.shape[1]))]
    iids = set(known.iid)
    alone, paired = len(iids.intersection(leading[0])), 0
    if len(leading) == 2:
        pairs = set(Samples(leading[1], leading[0]).labels("_"))
        paired = max(len(iids.intersection(leading[1])), len(pairs.intersection(known.labels("_"))))
    if max(alone, paired) < least:
        return []
    return [0, 1] if paired >= alone else [0]


def split_ids(frame: pd.DataFrame, ids: list[int], origin: str) -> tuple[Samples, pd.DataFrame]:
    """The samples in the columns at `ids` (FID and IID, or IID), and the remaining columns."""
    *fid, iid = (as_text(frame.iloc[:, place]) for place in ids)
    if len(unnamed := np.flatnonzero(iid == "")):
        after = f"after that of {iid[unnamed[0] - 1]}" if unnamed[0] else "at the top"
        raise InputError(f"In {origin}, the row {after} has no sample ID.")
    others = [place for place in range(frame.shape[1]) if place not in ids]
    return Samples(iid, fid[0] if fid else None, origin), frame.iloc[:, others]


def _read(
    path: PathLike, header: bool | None, text: Collection[str | int]
) -> tuple[pd.DataFrame, Layout]:
    """The table, with every column that could hold IDs still as text."""
    with open_table(path) as stream:
        layout = find_layout(stream, path, header)
        names, first = layout.names or [""] * layout.width, layout.filled.start
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f"{path} has more than one column named {listed(repeated)}.")
        ids = named_id_columns(names) or range(first, min(first + 2, layout.width))
        verbatim = [p for p, name in enumerate(names) if name in text or p - first in text]
        frame = read_rows(stream, path, layout, text=verbatim, ids=ids)
    if layout.is_plink2:
        for place in set(range(layout.width)) - set(named_id_columns(names)):
            if frame[place].dtype.kind == "O":
                frame[place] = frame[place].mask(frame[place] == PLINK_NO_CATEGORY, "NA")

    def is_empty(place: int) -> bool:
        is_margin = place not in layout.filled or (layout.names and not names[place])
        return bool(is_margin) and not as_text(frame[place]).any()

    kept = [place for place in range(layout.width) if not is_empty(place)]
    if layout.names:
        if nameless := [place + 1 for place in kept[1:] if not names[place]]:
            raise InputError(f"The header of {path} gives column {nameless[0]} no name.")
        if not names[kept[0]] and named_id_columns(names):
            kept = kept[1:]  # The row numbers that R and pandas write.
    frame = frame if len(kept) == layout.width else frame.iloc[:, kept]
    return frame.set_axis([names[place] for place in kept], axis=1), layout


def _guess_id_columns(frame: pd.DataFrame) -> list[int]:
    """FID and IID, unless the columns look like measurements."""
    if frame.shape[1] == 1:
        return [0]
    first, second = (as_text(frame.iloc[:1000, place]) for place in (0, 1))
    if (
        frame.shape[1] == 2
        and (first != second).any()
        and as_numbers(frame.iloc[:1000, 1])[1].mean() < 0.5
    ):
        return [0]
    leading = [*first, *second]
    fractional = any(NUMBER.fullmatch(cell) and re.search("[.,]", cell) for cell in leading)
    identifies_less = len(set(first)) == len(first) > 2 * len(set(second))
    return [0] if fractional or identifies_less else [0, 1]


def _holds_regions(frame: pd.DataFrame) -> bool:
    """Whether the last row is a chromosome, a start and an end, and perhaps a name."""
    row = " ".join(frame.iloc[-1]) if len(frame) else ""
    span = re.fullmatch(r"(?:chr)?(?:\d\d?|X) (\d+) (\d+)(?: \S+)?", row, re.IGNORECASE)
    return span is not None and int(span[1]) < int(span[2])


def _holds_ids(column: pd.Series) -> bool:
    """Whether the cells are distinct, and neither measurements nor all plain whole numbers."""
    cells = as_text(column)
    joined = "\n".join(cells)
    is_numeric = re.search(r"\d[.,]\d", joined) or re.fullmatch(r"[-\d\n]*", joined)
    return not is_numeric and len(set(cells)) == len(cells)


def _tidy_text(frame: pd.DataFrame, decimal: str, verbatim: Collection[int]) -> pd.DataFrame:
    """Strips text, and makes numbers of the columns that hold nothing else. 007 is a label."""
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind != "O":
            continue
        column = frame.iloc[:, place]
        cells = pd.Series(as_text(column), dtype=object)
        if place not in verbatim:
            numbers, is_text = as_numbers(cells, decimal)
            if not is_text.any() and not re.search(r"^0\d", "\n".join(cells), re.MULTILINE):
                is_whole = np.array_equal(numbers, np.round(numbers).clip(-(2**53), 2**53))
                frame.isetitem(place, numbers.astype(np.int64) if is_whole else numbers)
                continue
            if decimal == ",":  # So that the cell at fault is the one that is reported.
                cells[~is_text] = cells[~is_text].str.replace(",", ".")
            cells = cells.mask(cells.isin(MISSING))
        frame.isetitem(place, cells.array)
    return frame


def _names_files(prefix: Path) -> bool:
    siblings = prefix.parent.iterdir() if prefix.parent.is_dir() else ()
    return any(f"{file.name}.".startswith(f"{prefix.name}.") for file in siblings)
