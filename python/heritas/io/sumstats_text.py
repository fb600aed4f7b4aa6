"""Columns of a table with millions of rows, read by the core as numbers and keys."""

from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from heritas import _core
from heritas._core import CellKind
from heritas.arrays import Floats, Indices
from heritas.errors import InputError, counted
from heritas.io.cells import MISSING
from heritas.io.layout import Layout

CHUNK_BYTES = 1 << 21
# GWAS-SSF writes #NA, and GCTA writes inf for a variant that it could not test.
ABSENT = sorted(MISSING - {""} | {"#NA", "inf", "-inf", "Inf", "-Inf", "INF"})


def read_fields(
    stream: IO[bytes], origin: str, layout: Layout, fields: Sequence[tuple[int, CellKind]]
) -> list[NDArray[Any]]:
    """An array for each pair of a column's position and the kind that it is read as."""
    text_layout = _core.TextLayout(layout.delimiter, layout.decimal, layout.width, ABSENT)
    stream.seek(layout.bytes_before)
    parts, lines = [np.empty((len(fields), 0), np.int64)], layout.lines_before
    while chunk := stream.read(CHUNK_BYTES) + stream.readline():
        values, rows, fault = _core.parse_columns(chunk, text_layout, list(fields))
        if fault is not None:
            raise InputError(f"{origin}, line {lines + fault.line + 1}: {_cause(fault, layout)}")
        parts.append(values[:, :rows])
        lines += values.shape[1]
    return [
        column.view(np.float64) if kind in (CellKind.number, CellKind.logarithm) else column
        for column, (_, kind) in zip(np.hstack(parts), fields, strict=True)
    ]


def keys_of(cells: Iterable[str], kind: CellKind) -> Indices:
    """What `read_fields` would make of text in memory."""
    text = "x\t" + "\nx\t".join(np.asarray(cells, object).tolist())
    layout = _core.TextLayout("\t", ".", 2, ABSENT)
    values, _, fault = _core.parse_columns(text.encode(), layout, [(1, kind)])
    if fault is not None:
        raise InputError(f"The name or an allele of variant {fault.line + 1} holds a tab.")
    return np.asarray(values[0])


def place_keys(chromosomes: Indices, positions: Floats | Indices) -> Indices:
    """Keys that sort in map order, and equal those of names such as 1:12345. Unplaced is 0."""
    is_placed = (chromosomes > 0) & (positions > 0) & (positions < _core.CHROMOSOME_STRIDE)
    offsets = np.where(is_placed, positions, 0).astype(np.int64)
    return (chromosomes * _core.CHROMOSOME_STRIDE + offsets) * is_placed


def _cause(fault: _core.Fault, layout: Layout) -> str:
    if fault.column < 0:
        remedy = "Is the file cut short? Write NA for a missing value."
        if fault.width > layout.width:
            remedy = "Put quotes around a value that holds the separator."
        return f"{counted(fault.width, 'columns')} where the header has {layout.width}. {remedy}"
    name, cell = (layout.names or [])[fault.column], fault.cell.decode(errors="replace")
    if cell == name:
        return "the header appears again. When joining files, keep only the first one's."
    return f"{name} is {cell!r}, which is not a number. Write NA for a missing value."
