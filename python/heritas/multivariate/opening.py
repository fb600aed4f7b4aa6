"""The user's table of records, and whose each record is."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from heritas.errors import InputError, listed
from heritas.io.cells import as_text, named_id_columns, plain_name
from heritas.io.frames import SampleTable, TableLike, frame_of, sample_table
from heritas.io.pedigree import ANIMAL_NAMES
from heritas.io.tables import read_table, split_ids
from heritas.samples import Samples


def open_records(
    data: TableLike, labels: Collection[str], id_column: str | None, known: Samples | None
) -> tuple[SampleTable, str | None]:
    """The table with a row for each record, and the name of its column of IDs if it has one.

    Args:
        labels: Columns to keep as they are written.
        known: The individuals of the GRM or pedigree, if there is one.
    """
    if isinstance(data, Mapping):
        data = frame_of(data, "trait")
    if isinstance(data, str | os.PathLike):
        origin = os.fspath(data)
        frame = read_table(data, text={*labels, id_column or ""}, stem="trait")
    elif isinstance(data, pd.DataFrame):
        has_ids = data.index.names != [None] or data.index.dtype.kind != "i"
        is_new = not set(data.index.names) & set(data.columns)
        origin, frame = "the table", data.reset_index(drop=not (has_ids and is_new))
        frame = frame.rename(columns={"index": "IID"} if has_ids else {}).rename(columns=str)
    elif known is None:
        raise InputError("Give the data as a file or a DataFrame, with a column for each factor.")
    else:
        return sample_table(data, known, "trait"), None
    if not frame.columns.is_unique:
        raise InputError(f"A column's name is repeated in {origin}: {listed(frame.columns, 20)}.")

    rows = Samples.named((f"in row {row + 1}" for row in range(len(frame))), origin)
    table = SampleTable(rows, frame, np.arange(len(frame)))
    if known is None:
        return table, id_column and column_named(table, id_column)
    places = _id_places(table, id_column, known)
    return replace(table, samples=split_ids(frame, places, origin)[0]), table.names[places[-1]]


def column_named(table: SampleTable, name: str) -> str:
    """The table's own spelling. A number counts from 1 among the columns that are not IDs."""
    if name.isdecimal() and name not in table.names:
        ids = [table.names[place] for place in named_id_columns(table.names)]
        table = replace(table, values=table.values.drop(columns=ids))
    return table.pick(name).names[0]


def _id_places(table: SampleTable, id_column: str | None, known: Samples) -> list[int]:
    named = named_id_columns(table.names)
    if id_column is not None:
        place = table.names.index(column_named(table, id_column))
        return named if named[-1:] == [place] else [place]
    if named:
        return named
    # Numbers match numeric IDs by chance, so only their column's name can vouch for them.
    iids = set(known.iid)
    matches = [
        len(iids.intersection(as_text(column)))
        if plain_name(name) in ANIMAL_NAMES or not pd.api.types.is_numeric_dtype(column)
        else 0
        for name, column in table.values.items()
    ]
    if max(matches) == 0 or matches.count(max(matches)) > 1:
        raise InputError(
            f"Name with --id the column of {table.samples.origin} that holds the IDs of "
            f"{known.origin} ({listed(known.iid, 3)}). Its columns are {listed(table.names, 20)}."
        )
    return [int(np.argmax(matches))]
