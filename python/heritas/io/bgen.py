"""BGEN 1.1 to 1.3, with its .sample file. The second allele is counted."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Float32s, Indices, PackedCalls, PathLike
from heritas.errors import InputError
from heritas.extras import import_extra
from heritas.io.delimited import read_rows
from heritas.io.files import decoding, open_table, reading
from heritas.io.layout import find_layout
from heritas.io.plink import samples_of
from heritas.io.rows import dosages_of_samples, rows_per_block
from heritas.io.source import Source, multiallelic_counts, polyploid, sex_codes, variant_table
from heritas.io.spool import Spool
from heritas.memory import memory_budget
from heritas.runtime import progress
from heritas.samples import Samples


class BgenSource(Source):
    """Decoding is slow, so it is done once, into a spool, unless that would be very large."""

    def __init__(self, path: PathLike, sample_file: PathLike | None, files: int) -> None:
        """`files` is the number of files that share the room for spools."""
        self._path, self._lock = Path(path), threading.Lock()
        bgen = import_extra("bgen", "bgen", f"Reading {path}")
        _check_header(self._path)
        with decoding(path):
            self._reader = bgen.BgenReader(str(self._path.absolute()), delay_parsing=True)
            self._read_samples(sample_file)
            self._read_variants()
        self._is_spooled = True
        self._spool = Spool(self._blocks(files), len(self.samples), path)
        self.has_dosages = self._spool.has_dosages or not self._is_spooled

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return self._spool.calls(variants, samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        return (self._spool.dosages if self._is_spooled else self._decode)(variants, samples)

    def _read_samples(self, sample_file: PathLike | None) -> None:
        header, beside = self._reader.header, self._path.with_suffix(".sample")
        embedded = self._reader.samples if header.has_sample_ids else []
        if sample_file is None and not beside.exists():
            if not embedded:
                raise InputError(
                    f"{self._path} holds no sample IDs, and there is no {beside}. "
                    "Name its .sample file with --sample."
                )
            self.samples = Samples.named(embedded, str(self._path))
            self.samples.require_distinct()
            return
        path = Path(sample_file or beside)
        people = _read_sample_file(path)
        self.samples = samples_of(people, path)
        if "sex" in people:
            self.sex = sex_codes(people["sex"])
        if len(self.samples) != header.nsamples:
            raise InputError(
                f"{self._path} holds {header.nsamples:,} samples, but {path} lists "
                f"{len(self.samples):,}."
            )
        for ids in self.samples.iid.tolist(), self.samples.labels("_").tolist():
            if ids != embedded and sorted(ids) == sorted(embedded):
                raise InputError(
                    f"{path} lists the samples of {self._path} in another order than that file "
                    "does. Restore the original .sample file."
                )

    def _read_variants(self) -> None:
        rows, offsets, is_biallelic = [], [], []
        count, size = self._reader.header.nvariants, self._path.stat().st_size
        with progress(f"Indexing {self._path.name}", count) as advance:
            end = size
            # Running into the end of the file would leave the reader unusable.
            for variant in islice(self._reader, count):
                alleles, end = variant.alleles, variant.next_variant_offset
                is_biallelic.append(len(alleles) == 2)
                offsets.append(variant.fileoffset)
                if is_biallelic[-1]:
                    name = variant.rsid if variant.rsid not in ("", ".") else variant.varid or "."
                    rows.append((variant.chrom, name, 0.0, variant.pos, alleles[1], alleles[0]))
                advance(1)
        if end != size:
            raise ValueError(f"its variants end at byte {end:,} of {size:,}")
        self.counts = multiallelic_counts(len(offsets), len(rows), self._path)
        self.variants = variant_table(rows)
        self._records = np.flatnonzero(is_biallelic)
        self._offsets = np.array(offsets)

    def _blocks(self, files: int) -> Iterator[Float32s]:
        """Stops at the first fractional dosage if the spool would not stay in the page cache."""
        room = min(memory_budget() / 8, shutil.disk_usage(tempfile.gettempdir()).free / 2)
        dosages_fit = 4 * len(self.samples) * len(self.variants) <= room / files
        variants, step = np.arange(len(self.variants)), rows_per_block(len(self.samples))
        with progress(f"Reading {self._path.name}", len(variants)) as advance:
            for start in range(0, len(variants), step):
                block = self._decode(variants[start : start + step], None)
                if not dosages_fit and _core.pack(block) is None:
                    self._is_spooled = False
                    return
                yield block
                advance(len(block))

    def _decode(self, variants: Indices, samples: Indices | None) -> Float32s:
        count = len(self.samples if samples is None else samples)
        block = np.empty((len(variants), count), dtype=np.float32)
        with self._lock, decoding(self._path), _malformed_raising():
            for row, record in enumerate(self._records[variants].tolist()):
                variant = self._reader[record]
                if variant.fileoffset != self._offsets[record]:
                    raise InputError(f"{self._path}.bgi does not match its file. Delete it.")
                block[row] = dosages_of_samples(_dosages(variant, self._path)[None], samples)
            if not _core.mark_missing(block):
                raise ValueError("a dosage is above 2")
        return block


def _dosages(variant: Any, path: Path) -> Float32s:
    """On the diploid scale, as PLINK has them."""
    dosages: Float32s = variant.alt_dosage
    ploidy = variant.ploidy
    if ploidy.max() > 2:
        raise polyploid(path, variant.rsid)
    if ploidy.min() < 2:
        dosages *= np.array([np.nan, 2, 1], dtype=np.float32)[ploidy]
    return dosages


@contextmanager
def _malformed_raising() -> Iterator[None]:
    """The reader only logs a variant whose probabilities are impossible, and then carries on."""

    def check(record: logging.LogRecord) -> bool:
        if "bgen is malformed" in (message := record.getMessage()):
            raise ValueError(message.partition(",")[0])
        return True

    logging.root.addFilter(check)
    try:
        yield
    finally:
        logging.root.removeFilter(check)


def _check_header(path: Path) -> None:
    """The reader allocates by the header's counts, so they must be possible for the file's size."""
    with reading(path), path.open("rb") as file:
        header, size = file.read(20), path.stat().st_size
    if header[16:] not in (b"bgen", bytes(4)):
        raise InputError(f"{path} is not a BGEN file.")
    first_variant, header_length, variants, _ = np.frombuffer(header, "<u4", 4).tolist()
    if header_length > first_variant or first_variant + 16 * variants > size:
        raise InputError(f"{path} is damaged or cut short: it is smaller than its header says.")


def _read_sample_file(path: Path) -> pd.DataFrame:
    """Its first column or two are IDs, and its first row gives the columns' types."""
    with open_table(path) as stream:
        layout = find_layout(stream, path, header=True)
        table = read_rows(stream, path, layout, text=range(layout.width))
    names = [name.lower() for name in layout.names or []]
    if not names or table.iloc[0, 0] != "0" or len(table) < 2:
        raise InputError(
            f"{path} is not a .sample file, whose header is followed by a line of types such as "
            "'0 0 0 D'."
        )
    ids = ["FID", "IID"] if names[1:2] == ["id_2"] else ["IID"]
    return table.iloc[1:].set_axis(ids + names[len(ids) :], axis=1)
