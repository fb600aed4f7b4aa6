"""PLINK 1 file sets: .bed, .bim and .fam."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from heritas.arrays import Indices, PackedCalls, PathLike
from heritas.errors import InputError
from heritas.io.cells import as_numbers, plain_name
from heritas.io.delimited import read_rows
from heritas.io.files import open_table, reading
from heritas.io.layout import find_layout
from heritas.io.output import Destination, staged_outputs
from heritas.io.rows import MappedRows, calls_of_samples, row_bytes
from heritas.io.source import VARIANT_COLUMNS, Source, sex_codes
from heritas.io.tables import split_ids
from heritas.samples import Samples

MAGIC = b"\x6c\x1b\x01"
SAMPLE_MAJOR_MAGIC = b"\x6c\x1b\x00"
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX"]


class BedSource(Source):
    """A memory-mapped .bed."""

    def __init__(self, prefix: PathLike) -> None:
        bed, bim, fam = (Path(f"{prefix}.{suffix}") for suffix in ("bed", "bim", "fam"))
        with reading(bed), bed.open("rb") as file:
            _check_magic(file.read(len(MAGIC)), bed)
            people = read_fam(fam)
            self.samples, self.sex = samples_of(people, fam), sex_codes(people["SEX"])
            self.variants = read_bim(bim)
            self._check_size(bed, bim, fam)
            self._rows = MappedRows(file, np.uint8, row_bytes(len(self.samples)), len(MAGIC))

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return calls_of_samples(self._rows[variants], len(self.samples), samples)

    def _check_size(self, bed: Path, bim: Path, fam: Path) -> None:
        samples, variants = len(self.samples), len(self.variants)
        expected, actual = len(MAGIC) + variants * row_bytes(samples), bed.stat().st_size
        if actual != expected:
            cause = "is cut short, or " if actual < expected else ""
            raise InputError(
                f"{bed} has {actual:,} bytes, but the {samples:,} samples of {fam} and the "
                f"{variants:,} variants of {bim} need {expected:,}. The .bed {cause}"
                "does not belong with them. Lines cannot be added to or deleted from a .fam or "
                ".bim; use --keep and --extract."
            )
        self._check_padding(bed, fam)

    def _check_padding(self, bed: Path, fam: Path) -> None:
        """A .fam that lacks one to three lines can still give the right size."""
        count = len(self.samples)
        if count % 4:
            rows = min(len(self.variants), 256)
            head = np.fromfile(bed, np.uint8, rows * row_bytes(count), offset=len(MAGIC))
            first_unused = head.reshape(rows, -1)[:, -1] >> 2 * (count % 4) & 3
            two, missing, one, none = np.bincount(first_unused, minlength=4)
            # Padding is constant, or if it is left-over bits often reads as missing.
            if rows >= 100 and one and (two or none) and missing < 0.1 * rows:
                raise InputError(
                    f"{bed} holds calls for more than the {count:,} samples of {fam}. Lines cannot "
                    "be deleted from a .fam; restore them and use --remove."
                )


def write_plink_files(
    prefix: Destination,
    samples: Samples,
    variants: pd.DataFrame,
    blocks: Iterable[PackedCalls],
    stem: str = "",
) -> None:
    """Writes .bed, .bim and .fam after PREFIX and `stem`, with no parents, sex or phenotype."""
    people = samples.to_frame().assign(PAT=0, MAT=0, SEX=0, PHENO=-9)
    with staged_outputs(prefix) as out:
        people.to_csv(out.path(f"{stem}.fam"), sep="\t", header=False, index=False)
        variants[VARIANT_COLUMNS].to_csv(
            out.path(f"{stem}.bim"), sep="\t", header=False, index=False
        )
        with out.path(f"{stem}.bed").open("wb") as bed:
            bed.write(MAGIC)
            bed.writelines(block.data for block in blocks)


def read_id_file(path: Path) -> Samples:
    """FID and IID, or IID alone, with no header unless it is PLINK 2's."""
    with open_table(path) as stream:
        layout = find_layout(stream, path, header=False)
        columns = range(min(layout.width, 2))
        ids = read_rows(stream, path, layout, text=columns, columns=columns)
    ids = ids.iloc[1:] if ids.iloc[0, 0] in ("#FID", "#IID") else ids
    return samples_of(ids.set_axis(["FID", "IID"][-len(columns) :], axis=1), path)


def read_fam(path: Path) -> pd.DataFrame:
    """A header must not pass for a sample: the .bed often has room for one, and all would shift."""
    people = _read_columns(path, ".fam", FAM_COLUMNS)
    first = [plain_name(cell) for cell in people.iloc[0]]
    is_named = first[1] == "iid" or first[4] in ("sex", "gender")
    is_numbered = first[4] in ("v5", "x5") or first == [*"01234"]  # As by R, readr and pandas.
    return people.iloc[1:] if (is_named or is_numbered) and len(people) > 1 else people


def read_bim(path: Path) -> pd.DataFrame:
    return checked_variants(_read_columns(path, ".bim", VARIANT_COLUMNS), path)


def samples_of(people: pd.DataFrame, path: Path) -> Samples:
    ids = [list(people).index(name) for name in ("FID", "IID") if name in people]
    samples, _ = split_ids(people, ids, str(path))
    samples.require_distinct()
    return samples


def checked_variants(variants: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """With cm and position as numbers, which are 0 where they are missing."""
    for name, dtype in ("cm", np.float64), ("position", np.int64):
        if variants[name].dtype != dtype:
            numbers, is_text = as_numbers(variants[name])
            if len(bad := np.flatnonzero(is_text | (np.abs(numbers) > 2.0**62))):
                raise InputError(
                    f"In {path}, variant {variants['id'].iloc[bad[0]]} has "
                    f"{str(variants[name].iloc[bad[0]])!r} as its {name}, which must be a number."
                )
            variants[name] = np.nan_to_num(numbers).astype(dtype)
    if variants["cm"].hasnans:
        variants["cm"] = variants["cm"].fillna(0.0)
    return variants


def _read_columns(path: Path, kind: str, names: list[str]) -> pd.DataFrame:
    """The leading columns of a file without a header, of which the second holds IDs."""
    text = [place for place, name in enumerate(names) if name not in ("cm", "position")]
    with open_table(path) as stream:
        layout = find_layout(stream, path, header=False)
        if layout.width < len(names):
            raise InputError(f"{path} has {layout.width} columns, but a {kind} file has 6.")
        frame = read_rows(stream, path, layout, text=text, ids=[1], columns=range(len(names)))
    return frame.set_axis(names, axis=1)


def _check_magic(magic: bytes, bed: Path) -> None:
    if magic == SAMPLE_MAJOR_MAGIC:
        raise InputError(
            f"{bed} is in the old sample-major order. Convert it with: "
            f"plink --bfile {bed.with_suffix('')} --make-bed"
        )
    if magic != MAGIC:
        raise InputError(f"{bed} is not a PLINK .bed file: it does not begin with 6c 1b 01.")
