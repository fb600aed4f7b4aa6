"""PLINK 2 file sets: .pgen, .pvar and .psam. The alternate allele is counted."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices, PackedCalls, PathLike
from heritas.errors import InputError
from heritas.extras import import_extra
from heritas.io.delimited import read_rows
from heritas.io.files import decoding, open_table, reading
from heritas.io.layout import find_layout
from heritas.io.plink import checked_variants, read_bim, read_fam, samples_of
from heritas.io.rows import calls_of_samples, dosages_of_samples, row_bytes
from heritas.io.source import QUALITY_KEYS, VARIANT_COLUMNS, Source, multiallelic_counts, sex_codes

PVAR_COLUMNS = dict(zip(["CHROM", "ID", "CM", "POS", "ALT", "REF"], VARIANT_COLUMNS, strict=True))
CHUNK_BYTES = 1 << 20
"""Decoded at a time by one thread, so that the next step finds it in cache."""

# From the .pgen specification.
BED_MODE, FIXED_DOSAGE_MODES, VARIABLE_MODES = 0x01, (0x03, 0x04), (0x10, 0x11)
VARIANTS_PER_HEADER_BLOCK = 1 << 16
DOSAGE_BITS = 0x60


class PgenSource(Source):
    """A .pgen, decoded by pgenlib with a reader for each thread."""

    def __init__(self, prefix: PathLike) -> None:
        self._path = Path(f"{prefix}.pgen")
        self._pgenlib = import_extra("pgenlib", "pgen", f"Reading {self._path}")
        with reading(self._path), self._path.open("rb") as file:
            header = file.read(12)
        psam, pvar = (
            _companion(prefix, "psam", "fam"),
            _companion(prefix, "pvar", "pvar.zst", "bim"),
        )
        people = _read_named(psam, ["FID", "IID", "SEX"], ["IID"])
        people = read_fam(psam) if people is None else people
        self.samples = samples_of(people, psam)
        if "SEX" in people:
            self.sex = sex_codes(people["SEX"])
        variants, quality = _read_pvar(pvar)
        _check_header(header, self._path, (len(self.samples), psam), (len(variants), pvar))

        codes, alternates = pd.factorize(variants["allele"])
        alleles = np.array([2 + text.count(",") for text in alternates])[codes]
        self._records = np.flatnonzero(alleles == 2).astype(np.uint32)
        self.counts = multiallelic_counts(len(variants), len(self._records), pvar)
        self._allele_offsets = (
            np.r_[0, np.cumsum(alleles)].astype(np.uintp) if self.counts else None
        )
        self.variants = variants[alleles == 2].reset_index(drop=True) if self.counts else variants
        self.quality = None if quality is None else quality[self._records]
        self._readers, self._lock = [self._open()], threading.Lock()
        self.has_dosages = _stores_dosages(self._path, header, len(variants))
        self.dosages(np.array([len(self.variants) - 1]), None)  # A cut file fails now, not later.

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        count = len(self.samples)
        block = np.empty((len(variants), row_bytes(count)), dtype=np.uint8)

        def read(reader: Any, records: Indices, rows: slice) -> None:
            counts = np.empty((len(records), count), dtype=np.int8)
            reader.read_list(records, counts)
            block[rows] = _core.pack_counts(counts)

        self._in_chunks(read, variants, count)
        return calls_of_samples(block, count, samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        if not self.has_dosages:
            return super().dosages(variants, samples)
        count = len(self.samples)
        block = np.empty((len(variants), count if samples is None else len(samples)), np.float32)

        def read(reader: Any, records: Indices, rows: slice) -> None:
            chunk = block[rows] if samples is None else np.empty((len(records), count), np.float32)
            reader.read_dosages_list(records, chunk)
            if not _core.mark_missing(chunk):
                raise ValueError("a dosage is above 2")
            if samples is not None:
                block[rows] = dosages_of_samples(chunk, samples)

        self._in_chunks(read, variants, 4 * count)
        return block

    def _open(self) -> Any:
        with decoding(self._path):
            return self._pgenlib.PgenReader(
                os.fsencode(self._path),
                raw_sample_ct=len(self.samples),
                allele_idx_offsets=self._allele_offsets,
            )

    def _in_chunks(
        self, read: Callable[[Any, Any, slice], None], variants: Indices, bytes_per_row: int
    ) -> None:
        records, step = self._records[variants], max(1, CHUNK_BYTES // bytes_per_row)
        chunks = [slice(start, start + step) for start in range(0, len(records), step)]
        threads = max(1, min(_core.thread_count(), len(chunks)))
        self._readers += [self._open() for _ in range(threads - len(self._readers))]
        pending = iter(chunks)

        def work(reader: Any) -> None:
            _core.set_thread_count(1)
            for rows in pending:
                read(reader, records[rows], rows)

        with self._lock, decoding(self._path), ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, self._readers[:threads]))


def _companion(prefix: PathLike, *suffixes: str) -> Path:
    paths = [Path(f"{prefix}.{suffix}") for suffix in suffixes]
    return next(filter(Path.exists, paths), paths[0])


def _read_named(path: Path, wanted: list[str], required: list[str]) -> pd.DataFrame | None:
    """The columns of a .psam or .pvar, or None if it has no header, as a .fam or .bim has not."""
    with open_table(path) as stream:
        layout = find_layout(stream, path, header=None)
        if layout.names is None:
            return None
        header = [name.lstrip("#").upper() for name in layout.names]
        if absent := [name for name in required if name not in header]:
            raise InputError(f"The header of {path} has no column {absent[0]}.")
        names = {place: name for place, name in enumerate(header) if name in wanted}
        text = [place for place, name in names.items() if name not in ("POS", "CM")]
        ids = [place for place, name in names.items() if name in ("ID", "IID", "INFO")]
        rows = read_rows(stream, path, layout, text=text, ids=ids, columns=names)
        return rows.rename(columns=names)


def _read_pvar(path: Path) -> tuple[pd.DataFrame, Floats | None]:
    table = _read_named(path, [*PVAR_COLUMNS, "INFO"], ["CHROM", "POS", "ID", "REF", "ALT"])
    if table is None:
        return read_bim(path), None
    variants = table.rename(columns=PVAR_COLUMNS).reindex(columns=VARIANT_COLUMNS)
    quality = np.full(len(table), np.nan)
    if "INFO" in table:
        pattern = rf"(?:^|;)(?:{'|'.join(QUALITY_KEYS)})=([^;]*)"
        scores = table["INFO"].str.extract(pattern, expand=False)
        quality = pd.to_numeric(scores, errors="coerce").to_numpy(np.float64)
    return checked_variants(variants, path), None if np.isnan(quality).all() else quality


def _check_header(
    header: bytes, path: Path, samples: tuple[int, Path], variants: tuple[int, Path]
) -> None:
    if len(header) < 4 or header[:2] != b"\x6c\x1b":
        raise InputError(f"{path} is not a .pgen file: it does not begin with 6c 1b.")
    if header[2] == BED_MODE:
        held = [(path.stat().st_size - 3) // row_bytes(samples[0]), samples[0]]
    else:
        held = [int.from_bytes(header[start : start + 4], "little") for start in (3, 7)]
    for unit, found, (count, table) in (
        ("variants", held[0], variants),
        ("samples", held[1], samples),
    ):
        if found != count:
            raise InputError(f"{path} holds {found:,} {unit}, but {table} lists {count:,}.")


def _stores_dosages(path: Path, header: bytes, variants: int) -> bool:
    """Read from the records' types, since pgenlib does not tell."""
    if header[2] not in VARIABLE_MODES:
        return header[2] in FIXED_DOSAGE_MODES
    control = header[11]
    if not 4 <= control & 15 <= 7:  # Types of under 8 bits have no room for the dosage bits.
        return False
    bytes_per_variant = 1 + (control & 3) + 1 + (control >> 4 & 3)
    starts = range(0, variants, VARIANTS_PER_HEADER_BLOCK)
    offset = len(header) + 8 * len(starts)
    for start in starts:
        count = min(VARIANTS_PER_HEADER_BLOCK, variants - start)
        if (np.fromfile(path, np.uint8, count, offset=offset) & DOSAGE_BITS).any():
            return True
        offset += count * bytes_per_variant + (count // 8 if control >> 6 == 3 else 0)
    return False
