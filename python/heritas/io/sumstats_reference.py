"""Reading ldsc's reference files: LD scores, their totals, annotations and frequencies."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from heritas._core import CellKind
from heritas.arrays import Floats, Indices, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import as_numbers, plain_name
from heritas.io.files import open_table, reading, text_lines
from heritas.io.layout import Layout, find_layout, split_rows
from heritas.io.ldscores import ID_NAMES, MAP_NAMES
from heritas.io.sumstats_text import place_keys, read_fields
from heritas.runtime import in_parallel

SCORES, ANNOTATIONS, FREQUENCIES = ".l2.ldscore", ".annot", ".frq"
COMPRESSIONS = ("", ".gz", ".bz2")
CHROMOSOME = r"(?:\d+[A-Z]?|[XYZW])"
MAP_KINDS = {"snp": CellKind.key, "chr": CellKind.chromosome, "bp": CellKind.number}


@dataclass(frozen=True, eq=False)
class ScoreFiles:
    """The rows of a set of .l2.ldscore files, in map order."""

    paths: list[Path]
    names: tuple[str, ...]
    ids: Indices
    places: Indices
    scores: Floats
    example: str


def find_files(prefix: PathLike, suffix: str) -> list[Path]:
    """The files that a folder, a prefix or a file's name stands for, by chromosome.

    They are PREFIX + suffix, or PREFIX + chromosome + suffix. The chromosome may stand at an @.
    """
    given, ending = Path(prefix).expanduser(), re.escape(suffix) + r"(?:\.gz|\.bz2)?"
    if given.is_file() and (suffix != SCORES or re.search(ending + "$", given.name)):
        return [given]
    is_folder = given.is_dir() and (os.fspath(prefix).endswith(os.sep) or not beside(given, suffix))
    if not is_folder and (single := beside(given, suffix)):
        return [single]
    folder = given if is_folder else given.parent
    with reading(prefix):
        # Of a file and its compressed copy, one is kept.
        names = sorted(path.name for path in folder.iterdir())
        stems = {match[1]: name for name in names if (match := re.fullmatch(f"(.*){ending}", name))}
    if is_folder:
        chosen = _largest_set(list(stems), folder)
    else:
        before, _, after = map(re.escape, given.name.partition("@"))
        label = ".+" if "@" in given.name else CHROMOSOME
        chosen = [stem for stem in stems if re.fullmatch(before + label + after, stem)]
    if not chosen:
        raise InputError(
            f"There is no file {given}{os.sep * is_folder}{suffix}.gz, with or without a "
            f"chromosome before {suffix}. Such files in {folder}: {listed(stems.values())}."
        )
    return [folder / stems[stem] for stem in sorted(chosen, key=_in_numeric_order)]


def beside(stem: Path, suffix: str) -> Path | None:
    paths = (Path(f"{stem}{suffix}{compression}") for compression in COMPRESSIONS)
    return next((path for path in paths if path.is_file()), None)


def stem_of(scores: Path) -> Path:
    return Path(str(scores).rpartition(SCORES)[0])


def read_scores(paths: list[Path]) -> ScoreFiles:
    with open_table(paths[0]) as stream:
        layout, header = _layout(stream, paths[0])
        with text_lines(stream, layout.bytes_before) as lines:
            first = next(split_rows(lines, layout.delimiter), None)
    columns = layout.names or []
    plain = [plain_name(name) for name in columns]
    others = [at for at, name in enumerate(plain) if name not in (*ID_NAMES, *MAP_NAMES, "maf")]
    # ldsc puts L2 in the name of every score, so beside those a column without it is not one.
    scored = [at for at in others if "l2" in plain[at]] or others
    if not {*MAP_KINDS} <= {*plain} or not scored or first is None:
        raise InputError(f"{paths[0]} needs the columns CHR, SNP, BP and L2, and rows below them.")
    fields = [(plain.index(name), kind) for name, kind in MAP_KINDS.items()]
    fields += [(at, CellKind.number) for at in scored]

    def read(path: Path) -> tuple[Indices, Indices, Floats]:
        with open_table(path) as stream:
            own = layout if stream.read(len(header)) == header else _layout(stream, path)[0]
            if [plain_name(name) for name in own.names or []] != plain:
                raise InputError(f"{path} does not have the columns of {paths[0]}.")
            ids, chromosomes, positions, *scores = read_fields(stream, str(path), own, fields)
        return ids, place_keys(chromosomes, positions), np.column_stack(scores)

    ids, places, scores = map(np.concatenate, zip(*in_parallel(read, paths), strict=True))
    if (places[1:] < places[:-1]).any():
        order = np.argsort(places, kind="stable")
        ids, places, scores = ids[order], places[order], scores[order]
    labels = tuple(re.sub("[Ll]2$", "", columns[at]) or "G" for at in scored)
    return ScoreFiles(paths, labels, ids, places, scores, first.cells[plain.index("snp")])


def read_totals(files: ScoreFiles, include_rare: bool) -> Floats:
    """M: each annotation's sum over the reference's variants, or over those with MAF above 5%."""
    totals = np.zeros(len(files.names))
    for scores in files.paths:
        path = Path(f"{stem_of(scores)}.l2.M{'' if include_rare else '_5_50'}")
        with reading(path):
            values, _ = as_numbers(pd.Series(path.read_text("utf-8-sig").split(), dtype=object))
        if len(values) != len(totals) or not np.isfinite(values).all():
            raise InputError(f"{path} must hold a number for each of {listed(files.names)}.")
        totals += values
    return totals


def read_overlap(
    annotations: Sequence[Sequence[Path]], frequencies: Sequence[Path] | None
) -> tuple[Floats, int]:
    """A'A and the rows of A, for the variants with MAF above 5% if `frequencies` are given.

    Each set of annotations has a file for each chromosome, whose rows are the frequency file's.
    """
    sets = [*annotations, *([frequencies] if frequencies else [])]
    if len(set(map(len, sets))) > 1:
        found = listed([f"{len(paths)} like {paths[0]}" for paths in sets])
        raise InputError(f"Annotations and frequencies must be split alike, but there are {found}.")

    def read(paths: tuple[Path, ...]) -> tuple[Floats, int]:
        tables = [_read_numbers(path, None) for path in paths[: len(annotations)]]
        tables += [_read_numbers(path, ("FRQ", "MAF")) for path in paths[len(annotations) :]]
        if len(set(map(len, tables))) > 1:
            raise InputError(f"{listed(paths)} must have the same variants, but differ in length.")
        table = np.hstack(tables)
        if frequencies:
            table = table[(table[:, -1] > 0.05) & (table[:, -1] < 0.95), :-1]
        if np.isnan(table).any():
            raise InputError(f"An annotation is missing in {listed(paths[: len(annotations)])}.")
        return table.T @ table, len(table)

    overlaps, sizes = zip(*in_parallel(read, zip(*sets, strict=True)), strict=True)
    if len({overlap.shape for overlap in overlaps}) > 1:
        raise InputError(f"The files like {annotations[0][0]} do not all have the same columns.")
    return np.sum(overlaps, axis=0), sum(sizes)


def _layout(stream: IO[bytes], path: Path) -> tuple[Layout, bytes]:
    """With the bytes above the data, by which a file of the same layout is known at once."""
    layout = find_layout(stream, path, header=True)
    stream.seek(0)
    return layout, stream.read(layout.bytes_before)


def _read_numbers(path: Path, one_of: Sequence[str] | None) -> Floats:
    """The first of these columns that the file has, or with None all its annotations."""
    with open_table(path) as stream:
        layout = find_layout(stream, path, header=True)
        names = [plain_name(name) for name in layout.names or []]
        if one_of is None:
            places = [at for at, name in enumerate(names) if name not in ID_NAMES + MAP_NAMES]
        else:
            places = [names.index(name) for name in map(plain_name, one_of) if name in names][:1]
        if not places:
            raise InputError(f"{path} has no column of {' or '.join(one_of or ['annotations'])}.")
        fields = [(place, CellKind.number) for place in places]
        return np.column_stack(read_fields(stream, str(path), layout, fields))


def _largest_set(stems: list[str], folder: Path) -> list[str]:
    """Strays are left out, such as the 6_old of the standard European folder."""
    sets: dict[str, list[str]] = {}
    for stem in stems:
        sets.setdefault(re.sub(f"{CHROMOSOME}(?=[^0-9XYZW]*$)", "@", stem), []).append(stem)
    largest = [name for name in sets if 2 * len(sets[name]) > max(map(len, sets.values()))]
    if len(largest) > 1:
        raise InputError(
            f"{folder} holds several sets of files: {listed(largest)}. Name one, as in "
            f"{folder / largest[0]}."
        )
    return sets[largest[0]] if largest else []


def _in_numeric_order(stem: str) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", stem)]
