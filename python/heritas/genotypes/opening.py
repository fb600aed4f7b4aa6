"""From whatever the user holds to a view."""

import os
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import PathLike
from heritas.genotypes.view import Genotypes
from heritas.io.array import ArraySource
from heritas.io.plink import BedSource

GenotypesLike: TypeAlias = Genotypes | PathLike | NDArray[Any]


def open_genotypes(data: GenotypesLike, *, variants: pd.DataFrame | None = None) -> Genotypes:
    """Open genotypes without reading them. A view is returned as it is."""
    if isinstance(data, Genotypes):
        return data
    source = BedSource(data) if isinstance(data, str | os.PathLike) else ArraySource(data, variants)
    return Genotypes(
        source, np.arange(len(source.samples)), np.arange(len(source.variants)), source.counts
    )
