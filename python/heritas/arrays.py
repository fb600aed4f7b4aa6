"""Names for the array types that the package passes around."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Float32s: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
PackedCalls: TypeAlias = NDArray[np.uint8]
"""Variants x ceil(samples / 4) bytes, in PLINK's 2-bit codes."""

PathLike: TypeAlias = str | os.PathLike[str]
