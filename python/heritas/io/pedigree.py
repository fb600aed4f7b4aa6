"""Pedigrees: who is whose parent, in any order."""

import os
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Indices, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import MISSING, as_text, named_id_columns, plain_name
from heritas.io.tables import read_table

UNKNOWN = MISSING | {"0", "*", "-", "-9", "?", "unknown", "Unknown", "UNKNOWN"}
SIRE_NAMES = ("sire", "father", "pat", "dad", "sireid", "fatherid", "paternalid", "parent1")
DAM_NAMES = ("dam", "mother", "mat", "mum", "mom", "damid", "motherid", "maternalid", "parent2")
ANIMAL_NAMES = ("animal", "progeny", "offspring", "child", "ind", "indiv")

PedigreeLike: TypeAlias = PathLike | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Pedigree:
    """Individuals, each after its parents."""

    ids: NDArray[np.object_]
    parents: Indices
    """Individuals x 2 positions in `ids`, with -1 for unknown."""
    origin: str

    def ancestry_of(self, ids: NDArray[np.object_]) -> tuple[Indices, Indices]:
        """The `parents` of just these individuals and their ancestors, and where each of `ids`
        then stands. Those that the pedigree lacks are founders."""
        everyone = pd.Index([*self.ids, *ids], dtype=object).unique()
        parents = np.full((len(everyone), 2), -1)
        parents[: len(self.ids)] = self.parents
        places = newest = everyone.get_indexer(pd.Index(ids, dtype=object))
        is_kept = np.zeros(len(everyone), dtype=bool)
        while len(newest):
            is_kept[newest] = True
            newest = np.unique(parents[newest])
            newest = newest[(newest >= 0) & ~is_kept[newest]]
        renumbered = np.append(np.cumsum(is_kept) - 1, -1)
        return renumbered[parents[is_kept]], renumbered[places]


def read_pedigree(data: PedigreeLike) -> Pedigree:
    """A table of each individual and its two parents, or a PLINK .fam file.

    Columns named like sire and dam may stand anywhere; otherwise the first three are used, with
    the parents in either order. Unknown parents are 0, NA, * or blank. A parent need not be listed.
    """
    origin = "the pedigree" if isinstance(data, pd.DataFrame) else os.fspath(data)
    columns = _trio_columns(data, origin)
    trios = [[None if cell in UNKNOWN else cell for cell in as_text(c)] for c in columns]
    parents_of: dict[str, list[str]] = {}
    for row, (child, *both) in enumerate(zip(*trios, strict=True)):
        known = sorted(parent for parent in both if parent is not None)
        if child is None:
            raise InputError(
                f"Row {row + 1:,} of {origin} has {columns[0].iloc[row]!r} for its individual, "
                "which stands for an unknown parent. Give it another ID."
            )
        if parents_of.setdefault(child, known) != known:
            raise InputError(
                f"{child} is in {origin} twice with different parents: "
                f"{listed(parents_of[child])}, and then {listed(known)}."
            )
    try:
        ids = list(TopologicalSorter(parents_of).static_order())
    except CycleError as error:
        raise InputError(
            f"{origin} has a loop, in which each is a parent of the next: "
            f"{' -> '.join(error.args[1])}."
        ) from None
    place = {name: number for number, name in enumerate(ids)}
    parents = [
        [*(place[parent] for parent in parents_of.get(name, ())), -1, -1][:2] for name in ids
    ]
    return Pedigree(np.array(ids, dtype=object), np.array(parents, np.int64).reshape(-1, 2), origin)


def _trio_columns(data: PedigreeLike, origin: str) -> list[pd.Series]:
    frame = data if isinstance(data, pd.DataFrame) else _read(data)
    first = int(origin.removesuffix(".gz").endswith(".fam"))
    places = _named_trio(frame) or [first, first + 1, first + 2]
    if max(places) >= frame.shape[1] or frame.empty:
        raise InputError(f"{origin} needs three columns: each individual and its two parents.")
    return [frame.iloc[:, place] for place in places]


def _read(path: PathLike) -> pd.DataFrame:
    """IDs look like any header, so only its names can show that there is one."""
    every_column = range(1000)
    with suppress(InputError):  # A founder's two unknown parents make no header.
        if _named_trio(frame := read_table(path, header=True, text=every_column)):
            return frame
    return read_table(path, header=False, text=every_column)


def _named_trio(frame: pd.DataFrame) -> list[int]:
    names = [plain_name(name) for name in frame.columns]
    parents = [names.index(name) for name in (*SIRE_NAMES, *DAM_NAMES) if name in names]
    if len(parents) != 2:
        return []
    own = [names.index(name) for name in ANIMAL_NAMES if name in names]
    others = [place for place, name in enumerate(names) if name and place not in parents]
    return [(own or named_id_columns(names)[-1:] or others or [len(names)])[0], *parents]
