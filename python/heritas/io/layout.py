"""How a table is laid out, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest
from typing import IO, NamedTuple

from heritas.arrays import PathLike
from heritas.errors import InputError
from heritas.io.cells import MISSING, NUMBER, named_id_columns, plain_name
from heritas.io.files import not_text, text_lines

WHITESPACE = " "
DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)
SAMPLED_LINES = 200
SAMPLED_CHARACTERS = 1 << 17
MOST_TITLE_ROWS = 20
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class EmptyTableError(InputError):
    """A table has no rows of data."""


class Row(NamedTuple):
    start: int
    """The number of lines before it."""
    end: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    names: list[str] | None
    """The header, with "" for a column that it does not name."""
    width: int
    filled: range
    """The columns inside any empty margins."""
    lines_before: int
    bytes_before: int
    """Both count what stands above the first row of data."""
    is_plink2: bool = False
    """Whether the header starts with #FID or #IID."""


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not blank."""
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield Row(start, reader.line_num, stripped)
        start = reader.line_num


def find_layout(stream: IO[bytes], path: PathLike, header: bool | None) -> Layout:
    """`header` says whether there is one, or is None to judge that too."""
    preamble, head = _read_head(stream)
    if any("\0" in line for line in head):
        raise not_text(path)
    lines = [line.removeprefix("\ufeff") for line in head]
    comments = {number for number, line in enumerate(lines) if re.match(r"#(\s|$)", line)}
    lines = [re.sub(r"^#+ *", "", line) for line in lines]
    splits = {delimiter: list(split_rows(lines, delimiter)) for delimiter in DELIMITERS}
    if not all(splits.values()):
        raise EmptyTableError(f"{path} is empty.")
    delimiter = _choose_delimiter(splits)
    rows = splits[delimiter]
    width, _ = _usual_width([row for row in rows if row.start not in comments] or rows)
    body = [row.cells for row in rows if len(row.cells) == width]

    names = None
    if header is not False and (found := _find_header(rows, body[len(body) // 2 :], header)):
        names, start = _fit_header(found.cells, body[1:] or body), found.end
    else:
        start = _skip_titles(rows, width, comments)
    data = [row.cells[:width] for row in rows if row.start >= start]
    used = {
        place for cells in [*data, names or []] for place, cell in enumerate(cells) if cell
    } or {0}
    if delimiter == ";":
        _refuse_thousands_points(data, path)
    above = preamble + head[:start]
    return Layout(
        delimiter,
        _choose_decimal(data, delimiter),
        names,
        len(names) if names else width,
        range(min(used), max(used) + 1),
        len(above),
        len("".join(above).encode()),
        any(re.match(r"\ufeff?#[FI]ID\b", line) for line in head[:start]),
    )


def _read_head(stream: IO[bytes]) -> tuple[list[str], list[str]]:
    """Any VCF-style "##" lines, and the first lines after them."""
    preamble: list[str] = []
    head: list[str] = []
    characters = 0
    with text_lines(stream) as lines:
        for line in lines:
            if not head and line.removeprefix("\ufeff").startswith("##"):
                preamble.append(line)
                continue
            head.append(line)
            characters += len(line)
            enough = characters > SAMPLED_CHARACTERS and len(head) > 2 * MOST_TITLE_ROWS
            if enough or len(head) == SAMPLED_LINES:
                break
    return preamble, head


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and the number of rows with it."""
    tally = Counter(len(row.cells) for row in rows)
    return max(tally.items(), key=lambda item: item[::-1])


def _choose_delimiter(splits: dict[str, list[Row]]) -> str:
    """The one that gives the most rows of one width; then tabs; then the one that gives more."""
    usual = {delimiter: _usual_width(rows) for delimiter, rows in splits.items()}
    pasted = all(" " in row.cells[0] for row in splits["\t"])  # As in "FID IID<tab>trait".

    def merit(delimiter: str) -> tuple[bool, int, bool, int]:
        width, agreeing = usual[delimiter]
        return width > 1, agreeing, delimiter == "\t" and not pasted, width

    return max(DELIMITERS, key=merit)


def _choose_decimal(data: list[list[str]], delimiter: str) -> str:
    """A comma that could be separating thousands is not enough, except beside semicolons."""
    numbers = [cell for cells in data for cell in cells if "," in cell and NUMBER.fullmatch(cell)]
    if not numbers:
        return "."
    points = sum("." in cell and bool(NUMBER.fullmatch(cell)) for cells in data for cell in cells)
    certain = delimiter == ";" or not all(map(THOUSANDS.fullmatch, numbers))
    return "," if certain and len(numbers) > points else "."


def _refuse_thousands_points(data: list[list[str]], path: PathLike) -> None:
    """Where semicolons are used, 1.234 in a column with 987 may well be 1234."""
    for column in zip_longest(*data, fillvalue=""):
        pointed = [cell for cell in column if "." in cell and cell not in MISSING]
        has_hundreds = any(re.fullmatch(r"[1-9]\d\d", cell) for cell in column)
        if pointed and has_hundreds and all(map(THOUSANDS.fullmatch, pointed)):
            raise InputError(
                f"In {path}, the point in {pointed[0]} may mark decimals or thousands. Save the "
                "table without thousands separators, or separated by commas."
            )


def _find_header(rows: list[Row], body: list[list[str]], header: bool | None) -> Row | None:
    """The row that names IID, else the last of the leading rows with words above numbers."""
    width = len(body[0])
    candidates = rows[:MOST_TITLE_ROWS]
    for row in candidates:
        if len(row.cells) >= width - 1 and {"iid", "fid"} & set(map(plain_name, row.cells)):
            return row

    numeric = [place for place in range(width) if _is_numeric([cells[place] for cells in body])]
    found = None
    for row in candidates:
        names = _fit_header(row.cells, body)
        if len(names) != width or (width > 2 and sum(map(bool, names)) == 1):
            continue
        words = [_is_word(names[place]) for place in numeric]
        if (2 * sum(words) > len(words) and words[-1]) or named_id_columns(names[:2]):
            found = row
        else:
            return found or (row if header else None)
    return found


def _is_numeric(cells: list[str]) -> bool:
    present = list(islice((cell for cell in cells if cell not in MISSING), 20))
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in present) > len(present)


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not NUMBER.fullmatch(cell) and any(map(str.isalpha, cell))


def _fit_header(cells: list[str], body: list[list[str]]) -> list[str]:
    """Allows for trailing delimiters, and for R, which leaves its row names unnamed."""
    width = len(body[0])
    if not any(cells[width:]) and not any(any(row[len(cells) :]) for row in body):
        return (cells + [""] * width)[:width]
    return ["", *cells] if len(cells) == width - 1 else cells


def _skip_titles(rows: list[Row], width: int, comments: set[int]) -> int:
    """With no header below it, a title must be a comment or be set apart by a blank line."""
    start = 0
    for row, following in pairwise(rows[:MOST_TITLE_ROWS]):
        is_data = len(row.cells) == width and sum(map(bool, row.cells)) >= min(width, 2)
        if row.start in comments or (not is_data and following.start > row.end):
            start = following.start
        elif is_data:
            break
    return start or rows[0].start
