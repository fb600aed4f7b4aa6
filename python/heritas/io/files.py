"""Opening users' files, with one translation of what can go wrong."""

import bz2
import csv
import io
import lzma
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from isal import igzip, isal_zlib

from heritas.arrays import PathLike
from heritas.errors import InputError
from heritas.extras import import_extra

# ISA-L inflates over three times as fast as zlib, which would bound LD score regression.
DECOMPRESSORS: dict[str, Any] = {".gz": igzip, ".bgz": igzip, ".bz2": bz2, ".xz": lzma}


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turns a failure to read `path` into an InputError that names it."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}.") from error
    except UnicodeDecodeError as error:
        raise not_text(path) from error
    except (OSError, EOFError, isal_zlib.error, lzma.LZMAError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error


@contextmanager
def decoding(path: PathLike, place: Callable[[], str] = str) -> Iterator[None]:
    """Like `reading`, around a format's own library. `place` may say how far it had come."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # cyvcf2 raises nothing narrower.
        cause = str(error).strip().rstrip(".") or type(error).__name__
        raise InputError(f"{path} is damaged or cut short{place()}: {cause}.") from error


def not_text(path: PathLike) -> InputError:
    return InputError(
        f"{path} is not UTF-8 text. Save it with that encoding (in Excel, as 'CSV UTF-8' or "
        ".xlsx). The name of a compressed file must end in .gz, .bz2, .xz or .zst."
    )


@contextmanager
def open_table(path: PathLike) -> Iterator[IO[bytes]]:
    """A table's text as a seekable stream, whether plain, compressed, piped or a spreadsheet."""
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    with reading(path), file.open("rb") as raw:
        if suffix in (".xlsx", ".xlsm"):
            yield io.BytesIO(_sheet_as_text(raw, path).encode())
        elif suffix == ".zst":
            yield _unzstd(raw, path)
        elif suffix in DECOMPRESSORS:
            with DECOMPRESSORS[suffix].open(raw) as stream:
                yield cast(IO[bytes], stream)
        else:
            yield raw if raw.seekable() else io.BytesIO(raw.read())


@contextmanager
def text_lines(stream: IO[bytes], offset: int = 0) -> Iterator[Iterator[str]]:
    """The lines from a byte `offset` on, with their endings. The stream stays open."""
    stream.seek(offset)
    text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()


def _unzstd(raw: IO[bytes], path: PathLike) -> IO[bytes]:
    zstandard = import_extra("zstandard", "pgen", f"Reading {path}")
    frames, rest = [], raw.read()
    with decoding(path):
        while rest:  # Frame by frame, since the library's stream takes a cut for the end.
            decoder = zstandard.ZstdDecompressor().decompressobj()
            frames.append(decoder.decompress(rest))
            if not decoder.eof:
                raise EOFError("it ends inside a compressed frame")
            rest = decoder.unused_data
    return io.BytesIO(b"".join(frames))


def _sheet_as_text(raw: IO[bytes], path: PathLike) -> str:
    """The longest visible sheet, tab-separated, with a line for each of its rows."""
    openpyxl = import_extra("openpyxl", "xlsx", f"Reading {path}")
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            book = openpyxl.load_workbook(raw, read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers record them wrongly.
                rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = rows
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{path} is not a readable .xlsx workbook: {error}.") from error
    lengths = {title: sum(map(any, rows)) for title, rows in sheets.items()}
    tables = [title for title, length in lengths.items() if 2 * length > max(lengths.values())]
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on several sheets: {', '.join(tables)}. Save one on its own."
        )
    rows = sheets[tables[0]] if tables else []
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # An ID shown as 007.
    return "" if value is None else str(value)
