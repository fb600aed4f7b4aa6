"""From a laid-out table to a DataFrame, by pandas, with every row's width checked."""

import io
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from heritas.arrays import PathLike
from heritas.errors import InputError
from heritas.io.cells import MISSING
from heritas.io.files import text_lines
from heritas.io.layout import WHITESPACE, EmptyTableError, Layout, split_rows
from heritas.runtime import using_threads


def read_rows(
    stream: IO[bytes],
    path: PathLike,
    layout: Layout,
    *,
    text: Collection[int] = (),
    ids: Collection[int] = (),
    columns: Collection[int] | None = None,
) -> pd.DataFrame:
    """The data, with columns labelled by position. Those in `text` are kept as they are written.

    `ids` are only stripped: pandas reads them twice as fast when it does not look for repeats.
    If only some `columns` are wanted, rows may differ in what follows the last of them.
    """
    width = layout.width if columns is None else max(columns) + 1
    # Between spaces no cell is blank, so a blank there is pandas filling out a short row.
    # "-nan" is left for later, or pandas would look up every negative number.
    missing = list(MISSING - ({"-nan", ""} if layout.delimiter == WHITESPACE else {"-nan"}))
    missing_by_column: dict[Any, Any] = dict.fromkeys(set(range(width)) - {*text, *ids}, missing)
    name = _plain_file_name(stream, layout)

    def parse(chosen: Collection[int] | None, low_memory: bool = True) -> pd.DataFrame:
        stream.seek(layout.bytes_before)
        with (
            _within_thread_limit(),
            interruptible(),
            warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning),
        ):
            try:
                return pd.read_csv(
                    name or stream,
                    skiprows=layout.lines_before if name else 0,
                    compression=None,
                    sep=r"\s+" if layout.delimiter == WHITESPACE else layout.delimiter,
                    decimal=layout.decimal,
                    header=None,
                    usecols=None if chosen is None else list(chosen),
                    dtype=dict.fromkeys({*text} - {*ids}, object),
                    converters=dict.fromkeys(ids, str.strip),
                    keep_default_na=False,
                    na_values=missing_by_column,
                    skipinitialspace=True,
                    low_memory=low_memory,
                )
            except pd.errors.DtypeWarning:  # Text first turned up far down a column.
                return parse(chosen, low_memory=False)

    try:
        try:
            frame = parse(None if columns is None or len(columns) == layout.width else columns)
            is_regular = frame.shape[1] == (width if columns is None else len(columns))
        except pd.errors.EmptyDataError:
            raise EmptyTableError(f"{path} has no rows of data.") from None
        except UnicodeDecodeError:
            raise
        except ValueError:
            is_regular = False
        if not is_regular or _may_have_short_rows(stream, layout, frame):
            _check_widths(stream, path, layout, width, ragged=columns is not None)
        if not is_regular:  # Only trailing delimiters were in the way.
            frame = parse(columns or range(width))
    except pd.errors.ParserError as error:
        raise InputError(f"Cannot read {path}; is a quote left open? {error}") from error
    for place in ids:
        frame[place] = frame[place].astype(object)
    return _without_blank_rows(frame)


@contextmanager
def interruptible() -> Iterator[None]:
    """pandas passes on what a stream raises, except Ctrl-C, which it blames on the table."""
    try:
        yield
    except pd.errors.ParserError as error:
        if "read(nbytes) on source failed" in str(error):
            raise KeyboardInterrupt from None
        raise


@contextmanager
def _within_thread_limit() -> Iterator[None]:
    with using_threads() as threads, ExitStack() as stack:
        if hasattr(pd.options.mode, "max_threads"):  # From pandas 3.1.
            stack.enter_context(pd.option_context("mode.max_threads", threads))
        yield


def _plain_file_name(stream: IO[bytes], layout: Layout) -> Path | None:
    """pandas reads on several threads, but only a file that it opens and skips lines of itself."""
    if not isinstance(stream, io.BufferedReader):
        return None
    stream.seek(0)
    above = stream.read(layout.bytes_before)
    lines = above.splitlines()
    is_simple = above.count(b"\n") == len(lines) and not any(line.count(b'"') % 2 for line in lines)
    return Path(stream.name).absolute() if is_simple else None


def _blank(column: pd.Series) -> pd.Series:
    return column.isna() if column.dtype.kind in "fiub" else column.isin(["", np.nan])


def _may_have_short_rows(stream: IO[bytes], layout: Layout, frame: pd.DataFrame) -> bool:
    last = frame.iloc[:, -1]
    if layout.delimiter == WHITESPACE:
        return last.dtype.kind == "O" and bool(last.isin([""]).any())
    if not _blank(last).any():
        return False
    stream.seek(layout.bytes_before)
    delimiter, delimiters = ord(layout.delimiter), 0
    while chunk := stream.read(1 << 20) + stream.readline():
        unquoted = b"".join(chunk.split(b'"')[::2]) if b'"' in chunk else chunk
        delimiters += int(np.count_nonzero(np.frombuffer(unquoted, np.uint8) == delimiter))
    return delimiters != len(frame) * (layout.width - 1)


def _check_widths(
    stream: IO[bytes], path: PathLike, layout: Layout, width: int, ragged: bool
) -> None:
    needed = min(width, layout.filled.stop)
    with text_lines(stream, layout.bytes_before) as lines:
        for start, _, cells in split_rows(lines, layout.delimiter):
            if len(cells) < needed or (not ragged and any(cells[width:])):
                model = "the header has" if layout.names else "the other rows have"
                if start == 0 and not layout.names:
                    remedy = "If it is a title, start it with '# '."
                elif len(cells) < needed:
                    remedy = "Write NA for a missing value."
                else:
                    remedy = "Put quotes around a value that holds the separator."
                raise InputError(
                    f"{path}, line {layout.lines_before + start + 1}: {len(cells)} "
                    f"column{'s' * (len(cells) > 1)} where {model} {layout.width}. {remedy}"
                )


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Spreadsheets save a blank row as a line of delimiters. Numbers are quickest to check."""
    blank = frame.index
    for label in sorted(frame.columns, key=lambda label: frame[label].dtype.kind == "O"):
        cells = frame[label] if len(blank) == len(frame) else frame[label].loc[blank]
        blank = blank[_blank(cells).to_numpy()]
        if blank.empty:
            return frame
    return frame.drop(blank).reset_index(drop=True)
