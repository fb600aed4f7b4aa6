"""GRM files: GCTA's binary, text and sparse layouts, and MPH's."""

import mmap
import re
from concurrent.futures import ThreadPoolExecutor
from math import isqrt
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from heritas.arrays import Float32s, Indices, PathLike
from heritas.errors import InputError
from heritas.io.delimited import interruptible
from heritas.io.files import open_table, reading
from heritas.io.output import Destination, staged_outputs
from heritas.io.plink import read_id_file
from heritas.memory import require_memory
from heritas.samples import Samples

SUFFIXES = (".grm.N.bin", ".grm.bin", ".grm.gz", ".grm.sp", ".grm.id", ".grm.iid", ".grm")
MPH_HEADER_BYTES = 8


def packed_size(samples: int) -> int:
    return samples * (samples + 1) // 2


def diagonal_places(samples: int) -> Indices:
    return np.cumsum(np.arange(1, samples + 1)) - 1


def rows_within(entries: int) -> int:
    """How many leading rows have at most so many entries."""
    return (isqrt(8 * entries + 1) - 1) // 2


def grm_prefix(path: PathLike) -> str:
    """The prefix of a file set, given that or any of its files."""
    name = str(Path(path).expanduser())
    if Path(f"{name}.grm.id").exists():
        return name
    return next((name.removesuffix(suffix) for suffix in SUFFIXES if name.endswith(suffix)), name)


def read_grm_files(path: PathLike) -> tuple[Samples, Float32s, Float32s | None]:
    """The samples, the packed lower triangle, and the variants behind each entry if recorded."""
    prefix = grm_prefix(path)
    # By its size, the first part would pass for a whole GRM of the first samples.
    if (part := re.fullmatch(r"(.*)\.part_(\d+)_\d+", prefix)) and int(part[2]) > 1:
        raise InputError(
            f"{prefix} is one of the {part[2]} parts of a GRM. Join them first, with "
            f"heritas grm --join {part[1]}, or with cat if another program made them."
        )
    id_file = _first_existing(prefix, ".grm.id", ".grm.iid")
    samples = read_id_file(id_file)
    layouts = (".grm.bin", ".grm.gz", ".grm.sp")
    named = [suffix for suffix in layouts if str(path).endswith(suffix)]
    file = _first_existing(prefix, *(named or layouts))

    if file.suffix != ".bin":
        values, counts = _read_text(file, len(samples))
    elif file.stat().st_size == MPH_HEADER_BYTES + 4 * packed_size(len(samples)):
        values, counts = _read_mph(file, samples), None
    else:
        values = _map_triangle(file, samples)
        count_file = Path(f"{prefix}.grm.N.bin")
        counts = _map_triangle(count_file, samples) if count_file.exists() else None
    return samples, values, counts


def write_grm_files(
    prefix: Destination, samples: Samples, values: Float32s, counts: Float32s | None, threads: int
) -> None:
    """Writes PREFIX.grm.id, .grm.bin and .grm.N.bin. Unknown counts are written as NaN."""
    with staged_outputs(prefix) as out:
        out.path(".grm.id").write_bytes(id_lines(samples))
        # Always written, so that an earlier GRM's counts never stand beside these values.
        if counts is None:
            counts = np.broadcast_to(np.float32("nan"), len(values))
        with ThreadPoolExecutor(threads) as pool:
            paths = out.path(".grm.bin"), out.path(".grm.N.bin")
            list(pool.map(_write_triangle, paths, (values, counts)))


def id_lines(samples: Samples) -> bytes:
    ids = samples.to_frame()
    return "".join(ids.FID + "\t" + ids.IID + "\n").encode()


def write_entries(file: BinaryIO, entries: Float32s) -> None:
    for start in range(0, len(entries), 1 << 20):
        file.write(np.ascontiguousarray(entries[start : start + (1 << 20)]).data)


def release_pages(values: Float32s) -> None:
    """Stops a mapped file counting as this process's memory. It stays readable."""
    if isinstance(values.base, mmap.mmap):
        values.base.madvise(mmap.MADV_DONTNEED)


def _write_triangle(path: Path, triangle: Float32s) -> None:
    with path.open("wb") as file:
        write_entries(file, triangle)


def _first_existing(prefix: str, *suffixes: str) -> Path:
    for suffix in suffixes:
        if (file := Path(prefix + suffix)).is_file():
            return file
    option = "--bfile" if Path(f"{prefix}.bed").is_file() else "--pfile"
    has_genotypes = any(Path(prefix + suffix).is_file() for suffix in (".bed", ".pgen"))
    remedy = f" For the genotypes of that name, use {option}." * has_genotypes
    raise InputError(f"There is no file {prefix}{' or '.join(suffixes)}.{remedy}")


def _map_triangle(file: Path, samples: Samples) -> Float32s:
    entries, size = packed_size(len(samples)), file.stat().st_size
    if size != 4 * entries:
        raise InputError(
            f"{file} has {size:,} bytes, but the {len(samples):,} samples of {samples.origin} need "
            f"{4 * entries:,}. It may be cut short, belong to other IDs, or be one part of a GRM "
            "that was made in parts, which must first be joined (heritas grm --join)."
        )
    with reading(file), file.open("rb") as stream:
        pages = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    return np.ndarray(entries, np.float32, pages)


def _read_mph(file: Path, samples: Samples) -> Float32s:
    """MPH stores n, the sum of weights, and the undivided lower triangle by columns."""
    with reading(file):
        stored = np.fromfile(file, np.float32)
    size, total_weight = int(stored[:1].view(np.int32)[0]), stored[1]
    if size != len(samples) or not total_weight > 0:
        return _map_triangle(file, samples)
    values = np.empty(packed_size(size), np.float32)
    row_starts = np.cumsum(np.arange(size))
    for column, entries in enumerate(np.split(stored[2:], np.cumsum(np.arange(size, 1, -1)))):
        values[row_starts[column:] + column] = entries
    with np.errstate(all="ignore"):  # Entries that are not finite are reported by the caller.
        values /= total_weight
    return values


def _read_text(file: Path, size: int) -> tuple[Float32s, Float32s | None]:
    """Rows of `i k N value` counted from 1, or in a sparse file `i k value` counted from 0."""
    is_sparse = file.suffix == ".sp"
    width, first = (3, 0) if is_sparse else (4, 1)
    require_memory(8 * packed_size(size), f"Reading {file}", "Use a machine with more memory.")
    values, counts = np.zeros((2, packed_size(size)), np.float32)
    seen = np.zeros(packed_size(size), bool)
    try:
        with open_table(file) as stream, interruptible():
            for frame in pd.read_csv(stream, sep=r"\s+", header=None, chunksize=1 << 20):
                cells = frame.to_numpy(np.float64)
                pairs = np.sort(cells[:, :2] - first, axis=1)
                if cells.shape[1] != width or not np.isin(pairs, np.arange(size)).all():
                    raise ValueError(f"rows must hold {width} numbers, and name two of its samples")
                lower, upper = pairs.astype(np.int64).T
                places = upper * (upper + 1) // 2 + lower
                values[places], counts[places], seen[places] = cells[:, -1], cells[:, 2], True
    except ValueError as error:
        raise InputError(f"{file} is not a GRM of {size:,} samples: {error}") from error
    needed = seen[diagonal_places(size)] if is_sparse else seen
    if not needed.all():
        raise InputError(
            f"{file} has {needed.sum():,} of the {len(needed):,} {'diagonal ' * is_sparse}entries "
            f"that {size:,} samples need. It may be cut short."
        )
    return values, None if is_sparse else counts
