"""PLINK 1 file sets: .bed, .bim and .fam."""

import mmap
from pathlib import Path

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Indices, PackedCalls, PathLike
from heritas.io.source import Source
from heritas.samples import Samples

MAGIC = b"\x6c\x1b\x01"
BIM_COLUMNS = ["chromosome", "id", "cm", "position", "allele", "other_allele"]


class BedSource(Source):
    """A memory-mapped .bed."""

    def __init__(self, prefix: PathLike) -> None:
        fam = pd.read_csv(f"{prefix}.fam", sep=r"\s+", header=None, dtype=object, na_filter=False)
        self.samples = Samples(fam[1].to_numpy(), fam[0].to_numpy(), f"{prefix}.fam")
        self.variants = pd.read_csv(
            f"{prefix}.bim", sep=r"\s+", names=BIM_COLUMNS, dtype={"chromosome": str}
        )
        with Path(f"{prefix}.bed").open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._rows = np.frombuffer(self._map, np.uint8, offset=len(MAGIC)).reshape(
            len(self.variants), -1
        )

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        # Pages of earlier blocks stay cached, but stop counting as this process's memory.
        self._map.madvise(mmap.MADV_DONTNEED)
        if len(variants) and (np.diff(variants) == 1).all():
            rows = self._rows[variants[0] : variants[-1] + 1]
        else:
            rows = self._rows[variants]
        return rows if samples is None else _core.select_samples(rows, len(self.samples), samples)
