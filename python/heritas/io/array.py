"""Genotypes held in a NumPy array."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas import _core
from heritas.arrays import Float32s, Indices, PackedCalls
from heritas.io.source import Source
from heritas.samples import Samples


class ArraySource(Source):
    """Samples x variants allele counts or dosages, with NaN for missing."""

    def __init__(self, values: ArrayLike, variants: pd.DataFrame | None = None) -> None:
        self._dosages = np.ascontiguousarray(np.asarray(values).T, dtype=np.float32)
        self._packed = _core.pack(self._dosages)
        self.has_dosages = self._packed is None
        count = len(self._dosages)
        self.samples = Samples.named(range(self._dosages.shape[1]))
        defaults = {"chromosome": "1", "id": np.arange(count).astype(str), "cm": 0.0}
        self.variants = pd.DataFrame(defaults | {"position": 0, "allele": "A", "other_allele": "B"})
        if variants is not None:
            self.variants[variants.columns] = variants.reset_index(drop=True)

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        assert self._packed is not None
        rows = self._packed[variants]
        return rows if samples is None else _core.select_samples(rows, len(self.samples), samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        rows = self._dosages[variants]
        return rows if samples is None else np.ascontiguousarray(rows[:, samples])
