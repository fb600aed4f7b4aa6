"""ldsc's .annot and .l2 files, and the lists of variants that PLINK and LDAK exchange."""

import os
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from isal import igzip
from numpy.typing import ArrayLike

from heritas.arrays import Floats, Indices, Mask, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import NUMBER, as_numbers, as_text, plain_name
from heritas.io.output import StagedOutputs
from heritas.io.tables import read_table

Annotations: TypeAlias = PathLike | pd.DataFrame | ArrayLike

ID_NAMES = ("snp", "id", "rsid", "variantid")
# "" is the column of row numbers that R and pandas write.
MAP_NAMES = ("", "chr", "chrom", "chromosome", "bp", "pos", "position", "cm")
CELLS_AT_ONCE = 1 << 16


def read_annotations(data: Annotations, variants: pd.DataFrame, chosen: Indices) -> pd.DataFrame:
    """A column of numbers for each annotation, and a row for each `chosen` one of the `variants`.

    Rows are matched by a SNP column. Without one, there must be a row for each chosen variant or
    for each of the `variants`, in their order.
    """
    table, origin = _as_table(data)
    names = [plain_name(name) for name in table.columns]
    if id_places := [place for place, name in enumerate(names) if name in ID_NAMES]:
        rows = _rows_by_id(table.iloc[:, id_places[0]], variants["id"], chosen, origin)
    elif len(table) in (len(variants), len(chosen)):
        rows = chosen if len(table) != len(chosen) else np.arange(len(chosen))
    else:
        raise InputError(
            f"There are {len(table):,} rows in {origin} for {len(variants):,} variants. Give a "
            "row for each variant, or name the variants in a SNP column."
        )
    table = table.iloc[rows, [name not in ID_NAMES + MAP_NAMES for name in names]]
    if table.columns.empty:
        raise InputError(f"There is no column of annotations in {origin}.")
    values = np.empty(table.shape, order="F")
    for place, (name, column) in enumerate(table.items()):
        values[:, place] = as_numbers(column)[0]
        if len(bad := np.flatnonzero(~np.isfinite(values[:, place]))):
            cell = as_text(column)[bad[0]]
            raise InputError(
                f"In {origin}, annotation {name} of variant {variants['id'].iloc[chosen[bad[0]]]} "
                f"is {repr(cell) if cell else 'missing'}. It must be a number, such as 0 or 1."
            )
    # The names head columns in files that are split at any white space.
    labels = pd.Index(["_".join(str(name).split()) for name in table.columns])
    if labels.has_duplicates:
        raise InputError(f"Two annotations in {origin} are named {labels[labels.duplicated()][0]}.")
    return pd.DataFrame(values, columns=labels, copy=False)


def write_ldscores(outputs: StagedOutputs, table: pd.DataFrame, m: Floats, m_5_50: Floats) -> None:
    """.l2.ldscore.gz from the columns CHR, SNP, BP and the scores; and .l2.M and .l2.M_5_50."""
    line = "%s\t%s\t%d" + "\t%.3f" * (table.shape[1] - 3) + "\n"
    columns = [np.asarray(column) for _, column in table.items()]
    step = 1 + CELLS_AT_ONCE // len(columns)
    with igzip.IGzipFile(outputs.path(".l2.ldscore.gz"), "wb", compresslevel=1, mtime=0) as file:
        file.write(("\t".join(table.columns) + "\n").encode())
        for start in range(0, len(table), step):
            rows = zip(*(column[start : start + step].tolist() for column in columns), strict=True)
            file.write("".join(map(line.__mod__, rows)).encode())
    for suffix, totals in (".l2.M", m), (".l2.M_5_50", m_5_50):
        _write_lines(outputs.path(suffix), ["\t".join(f"{total:.15g}" for total in totals)])


def write_variant_lists(outputs: StagedOutputs, stem: str, ids: pd.Series, kept: Mask) -> None:
    """The IDs that are kept, in `stem`.in, and the others in `stem`.out."""
    inside, outside = np.asarray(ids)[kept].tolist(), np.asarray(ids)[~kept].tolist()
    # Sorting hashes rules out repeats in less time than a set would take.
    hashes = np.sort(np.fromiter(map(hash, np.asarray(ids)), np.int64, len(ids)))
    if (hashes[1:] == hashes[:-1]).any():
        _refuse_ambiguous(set(inside).intersection(outside))
    _write_lines(outputs.path(f"{stem}.in"), inside)
    _write_lines(outputs.path(f"{stem}.out"), outside)


def write_weights(path: Path, ids: pd.Series, weights: Floats) -> None:
    """LDAK's weights.short: the ID and weight of each variant whose weight is not 0."""
    _refuse_ambiguous(set(ids[ids.duplicated(keep=False) & (weights > 0)]))
    pairs = zip(ids.tolist(), weights.tolist(), strict=True)
    _write_lines(path, [f"{name} {weight:.6g}" for name, weight in pairs if weight > 0])


def _refuse_ambiguous(ids: set[str]) -> None:
    if ids:
        raise InputError(
            f"The output names variants by ID, but several variants share {listed(sorted(ids))}. "
            "Give them distinct IDs (plink2 --set-all-var-ids), or leave them out with --exclude."
        )


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n" * bool(lines), encoding="utf-8")


def _as_table(data: Annotations) -> tuple[pd.DataFrame, str]:
    if isinstance(data, str | os.PathLike):
        table = read_table(data, header=True, text=["SNP"])
        if NUMBER.fullmatch(table.columns[-1]) and "SNP" not in table.columns:
            raise InputError(f"{data} needs a header that names each annotation.")
        return table, os.fspath(data)
    if not isinstance(data, pd.DataFrame | pd.Series):
        data = np.asarray(data)
        if data.ndim not in (1, 2):
            raise InputError("Annotations need a row for each variant and a column for each kind.")
    return pd.DataFrame(data), "the annotations"


def _rows_by_id(column: pd.Series, known: pd.Series, chosen: Indices, origin: str) -> Indices:
    ids, known_ids = pd.Index(as_text(column)), as_text(known)
    if np.array_equal(ids, known_ids):  # As ldsc requires. IDs may then be repeated, or ".".
        return chosen
    wanted = pd.Index(known_ids[chosen])
    if ids.equals(wanted):
        return np.arange(len(chosen))
    rows = np.flatnonzero(ids.isin(wanted))
    if repeated := sorted({*ids[rows][ids[rows].duplicated()], *wanted[wanted.duplicated()]}):
        raise InputError(
            f"The rows of {origin} are not in the order of the genotypes, and cannot be matched "
            f"because these IDs are repeated: {listed(repeated)}."
        )
    found = ids[rows].get_indexer(wanted)
    if (found < 0).any():
        raise InputError(
            f"There is no row in {origin} for {(found < 0).sum():,} of the {len(wanted):,} "
            f"variants: {listed(wanted[found < 0])}. IDs there: {listed(ids)}. Add the rows, or "
            "leave the variants out with --extract or --chr."
        )
    return rows[found]
