"""What a genotype format must provide."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Float32s, Indices, PackedCalls
from heritas.counts import FilterCount
from heritas.samples import Samples

DOSAGE_OF_CODE = np.array([2, np.nan, 1, 0], dtype=np.float32)


class Source(ABC):
    """Random access to the variants of a file or an array. `samples=None` reads every sample."""

    samples: Samples
    variants: pd.DataFrame
    """Columns: chromosome (a label), id, cm, position, allele (the counted one), other_allele."""
    has_dosages: bool = False
    counts: tuple[FilterCount, ...] = ()
    """What the reader itself left out."""

    @abstractmethod
    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        """Hard calls. Only for a source without dosages."""

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        """Variants x samples, in [0, 2], with NaN for missing."""
        count = len(self.samples if samples is None else samples)
        values = np.tile(DOSAGE_OF_CODE, (len(variants), 1))
        return _core.unpack(self.calls(variants, samples), count, values)
