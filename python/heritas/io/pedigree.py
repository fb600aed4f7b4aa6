"""Pedigrees: who is whose parent, in any order."""

import os
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

import numpy as np
import pandas as pd

from heritas.arrays import Indices, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import MISSING, as_text, named_id_columns, plain_name
from heritas.io.tables import read_table
from heritas.samples import Samples

UNKNOWN = MISSING | {"0", "0.0", "*", "-", "-9", "-9.0", "?", "unknown", "Unknown", "UNKNOWN"}
SIRE_NAMES = ("sire", "father", "pat", "dad", "sireid", "fatherid", "paternalid", "parent1")
DAM_NAMES = ("dam", "mother", "mat", "mum", "mom", "damid", "motherid", "maternalid", "parent2")
ANIMAL_NAMES = ("animal", "progeny", "offspring", "child", "ind", "indiv")

PedigreeLike: TypeAlias = PathLike | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Pedigree:
    """Individuals, each after its parents."""

    samples: Samples
    parents: Indices
    """Individuals x 2 positions in `samples`, with -1 for unknown."""

    def ancestry_of(self, records: Samples) -> tuple[Indices, Indices, Samples]:
        """The `parents` of just these individuals and their ancestors; where each record then
        stands; and those that the pedigree lacks, who are made founders."""
        places = records.positions_in(self.samples, repeats=True)
        absent = records[places < 0]
        places[places < 0] = len(self.samples) + pd.factorize(absent.labels("\t"))[0]
        absent, newest = absent.distinct(), places
        parents = np.vstack([self.parents, np.full((len(absent), 2), -1)])
        is_kept = np.zeros(len(parents), dtype=bool)
        while len(newest):
            is_kept[newest] = True
            newest = np.unique(parents[newest])
            newest = newest[(newest >= 0) & ~is_kept[newest]]
        renumbered = np.append(np.cumsum(is_kept) - 1, -1)
        return renumbered[parents[is_kept]], renumbered[places], absent


def read_pedigree(data: PedigreeLike) -> Pedigree:
    """A table of each individual and its two parents, or a PLINK .fam file.

    Columns named like sire and dam may stand anywhere; otherwise there must be just the three, with
    the parents in either order. Unknown parents are 0, NA, * or blank. A parent need not be listed.
    Where families reuse IIDs, a parent is sought in its child's family, as in PLINK.
    """
    origin = "the pedigree" if isinstance(data, pd.DataFrame) else os.fspath(data)
    families, children, *both = _columns(data, origin)
    if not any(child.endswith(".0") for child in children):
        # pandas writes 7.0 for the parent 7, once a column has an unknown one.
        both = [[parent.removesuffix(".0") for parent in column] for column in both]
    has_families = len(set(zip(families, children, strict=True))) > len(set(children))
    parents_of: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for row, (family, child, *own) in enumerate(zip(families, children, *both, strict=True)):
        family = family if has_families else ""
        known = [(family, parent) for parent in sorted(own) if parent not in UNKNOWN]
        if child in UNKNOWN:
            raise InputError(
                f"Row {row + 1:,} of {origin} has {child!r} for its individual, which stands for "
                "an unknown parent. Give it another ID."
            )
        if (earlier := parents_of.setdefault((family, child), known)) != known:
            raise InputError(
                f"{child} is in {origin} twice with different parents: "
                f"{listed([iid for _, iid in earlier])}, and then "
                f"{listed([iid for _, iid in known])}."
            )
    try:
        ids = list(TopologicalSorter(parents_of).static_order())
    except CycleError as error:
        raise InputError(
            f"{origin} has a loop, in which each is a parent of the next: "
            f"{' -> '.join(iid for _, iid in error.args[1])}."
        ) from None
    place = {name: number for number, name in enumerate(ids)}
    parents = [
        [*(place[parent] for parent in parents_of.get(name, ())), -1, -1][:2] for name in ids
    ]
    fids, iids = np.array(ids, dtype=object).T
    samples = Samples(iids, fids if has_families else None, origin)
    return Pedigree(samples, np.array(parents, np.int64))


def _columns(data: PedigreeLike, origin: str) -> list[list[str]]:
    """The families (blank if there are none), the individuals, and each parent."""
    frame = data if isinstance(data, pd.DataFrame) else _read(data)
    if frame.index.name is not None and frame.index.name not in frame:
        frame = frame.reset_index()
    if places := _named_trio(frame):
        family = named_id_columns(frame.columns)[:-1]
    elif origin.removesuffix(".gz").endswith(".fam"):
        family, places = [0], [1, 2, 3]
    elif frame.shape[1] > 3:
        raise InputError(
            f"{origin} has {frame.shape[1]} columns, and no header says which hold the parents. "
            "Name three of them id, sire and dam, or end a PLINK file's name in .fam."
        )
    else:
        family, places = [], [0, 1, 2]
    if max(places) >= frame.shape[1] or frame.empty:
        raise InputError(f"{origin} needs three columns: each individual and its two parents.")
    columns = [as_text(frame.iloc[:, place]).tolist() for place in (*family, *places)]
    return columns if family else [[""] * len(frame), *columns]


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
