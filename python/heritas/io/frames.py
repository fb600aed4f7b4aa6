"""Per-sample columns and lists of IDs, from a file, a pandas object or an array."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Indices, Mask, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import as_text, named_id_columns
from heritas.io.tables import (
    listed_variants,
    matching_id_columns,
    read_sample_table,
    read_variant_list,
    split_ids,
)
from heritas.samples import Samples

TableLike: TypeAlias = (
    PathLike | pd.DataFrame | pd.Series | Mapping[Any, Any] | NDArray[Any] | Sequence[float]
)
Columns: TypeAlias = str | int | Sequence[str | int]
"""Columns by name, or by number from 1 without counting the IDs. Text may be a comma list."""
SamplesLike: TypeAlias = PathLike | Samples | pd.DataFrame | Iterable[object]
VariantsLike: TypeAlias = PathLike | pd.DataFrame | Iterable[str]


@dataclass(frozen=True, eq=False)
class SampleTable:
    """A table's values, and how its rows line up with the samples of an analysis."""

    samples: Samples
    values: pd.DataFrame
    positions: Indices
    """For each sample of the analysis, its row here or -1."""

    @property
    def names(self) -> list[str]:
        return list(self.values.columns)

    def pick(self, columns: Columns | None) -> Self:
        if columns is None:
            return self
        if isinstance(columns, str) and columns.lower() not in map(str.lower, self.names):
            columns = [item.strip() for item in columns.split(",") if item.strip()] or [columns]
        wanted = [columns] if isinstance(columns, str | int | np.integer) else columns
        places = dict.fromkeys(self._place_of(column) for column in wanted)
        return replace(self, values=self.values.iloc[:, list(places)])

    def _place_of(self, column: str | int) -> int:
        names = self.names
        if isinstance(column, str):
            if column in names:
                return names.index(column)
            alike = [place for place, name in enumerate(names) if name.lower() == column.lower()]
            if len(alike) == 1:
                return alike[0]
        if str(column).isdecimal() and 1 <= int(column) <= len(names):
            return int(column) - 1
        remedy = ""
        if len(words := re.split(r"[\s;]+", str(column))) > 1 and set(words) <= set(names):
            remedy = f" Separate names with commas: {','.join(words)}."
        elif any("," in name for name in names):
            remedy = " In a list, give a column whose name has a comma by its number."
        shown = [repr(name) if "," in name else name for name in names]
        raise InputError(
            f"There is no column {column} in {self.samples.origin}. "
            f"After the IDs it has {len(names)}: {listed(shown, 20)}.{remedy}"
        )


def sample_table(data: TableLike, samples: Samples, stem: str) -> SampleTable:
    """Aligns `data` with `samples`. Columns without names become `stem`1, `stem`2 and so on."""
    own: Samples | None
    if isinstance(data, Mapping):
        data = frame_of(data, stem)
    if isinstance(data, str | os.PathLike):
        own, values = read_sample_table(data, samples, stem)
    else:
        if isinstance(data, pd.Series | pd.DataFrame):
            own, values = _split_frame(pd.DataFrame(data), samples, f"the {stem} table")
        elif np.ndim(data) in (1, 2):
            own, values = None, pd.DataFrame(data).infer_objects()
        else:
            raise InputError(
                f"The {stem} values must be a path, a pandas object, a dict, or an array with a "
                f"row for each sample, not a {np.ndim(data)}-dimensional {type(data).__name__}."
            )
        names = [
            name if isinstance(name, str) else f"{stem}{place + 1}"
            for place, name in enumerate(values.columns)
        ]
        if len(set(names)) < len(names):
            raise InputError(f"The {stem} table repeats a column's name: {listed(names, 20)}.")
        values = values.set_axis(names, axis=1)
    if own is None:
        if len(values) != len(samples):
            raise InputError(
                f"The {stem} values have {len(values):,} rows and no IDs, but there are "
                f"{len(samples):,} samples. Give one row for each, or add an IID column."
            )
        return SampleTable(
            replace(samples, origin=f"the {stem} values"), values, np.arange(len(samples))
        )
    if values.shape[1] == 0:
        raise InputError(f"There is no column of values after the IDs in {own.origin}.")
    return SampleTable(own, values, samples.positions_in(own))


def frame_of(data: Mapping[Any, Any], stem: str) -> pd.DataFrame:
    """A mapping from names to columns, or from IIDs to values."""
    if not any(map(pd.api.types.is_list_like, data.values())):
        return pd.DataFrame({"IID": list(data), f"{stem}1": list(data.values())})
    try:
        return pd.DataFrame(dict(data))
    except ValueError as error:
        raise InputError(f"The dict of {stem} columns does not make a table: {error}.") from None


def sample_list(data: SamplesLike, known: Samples) -> Samples:
    """The distinct samples that a file, a table or a collection of IIDs lists."""
    origin = "the list of samples"
    if isinstance(data, Samples):
        found = data
    elif isinstance(data, str | os.PathLike):
        found, _ = read_sample_table(data, known, "column")
    elif isinstance(data, pd.DataFrame):
        ids = named_id_columns(data.columns) or matching_id_columns(data, known, least=0)
        found, _ = split_ids(data, ids, origin)
    else:
        found = Samples(_id_collection(data, "samples"), None, origin)
    return found.distinct()


def variant_list(data: VariantsLike, known: pd.Series) -> Mask:
    """Which of the `known` variant IDs a file, a table or a collection lists."""
    if isinstance(data, str | os.PathLike):
        return read_variant_list(data, known)
    if isinstance(data, pd.DataFrame):
        return listed_variants(data.reset_index(drop=data.index.dtype.kind == "i"), known)
    return known.isin(_id_collection(data, "variants")).to_numpy()


def index_samples(index: pd.Index, origin: str) -> Samples:
    """From the levels that are named FID and IID, or else from the first one or two."""
    ids = named_id_columns(index.names) or list(range(min(2, index.nlevels)))
    return split_ids(index.to_frame(index=False), ids, origin)[0]


def _id_collection(data: Iterable[object], unit: str) -> NDArray[np.object_]:
    """A mask would be read as the IDs True and False, and so would remove nothing."""
    cells = pd.Series(list(data), dtype=object)
    if pd.api.types.infer_dtype(cells) == "boolean":
        raise InputError(f"A list of {unit} holds IDs. To apply a mask, use select_{unit}(mask).")
    return as_text(cells)


def _split_frame(
    frame: pd.DataFrame, known: Samples, origin: str
) -> tuple[Samples | None, pd.DataFrame]:
    """IDs are in columns named so, else in the index, else in leading columns that match."""
    if ids := named_id_columns(frame.columns):
        return split_ids(frame, ids, origin)
    index = frame.index
    is_row_numbers = index.names == [None] and index.dtype.kind == "i"
    if not is_row_numbers:
        values = frame.loc[:, [str(name).upper().lstrip("#") != "FID" for name in frame.columns]]
        return index_samples(index, origin), values
    if frame.shape[1] > 1 and (
        ids := matching_id_columns(frame, known, least=min(len(frame), len(known)) / 2 + 1)
    ):
        return split_ids(frame, ids, origin)
    if index.equals(pd.RangeIndex(len(frame))):
        return None, frame
    if not set(known.iid).issuperset(numbers := as_text(index)):
        raise InputError(
            f"The index of {origin} may hold IDs or row numbers. Name it IID if they are IDs; "
            "otherwise add an IID column."
        )
    return Samples(numbers, None, origin), frame
