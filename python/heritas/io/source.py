"""What a genotype format must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas import _core
from heritas.arrays import Float32s, Floats, Indices, PackedCalls, PathLike
from heritas.counts import FilterCount
from heritas.errors import InputError
from heritas.io.cells import as_text
from heritas.samples import Samples

DOSAGE_OF_CODE = np.array([2, np.nan, 1, 0], dtype=np.float32)
MALE, FEMALE = 1, 2
QUALITY_KEYS = ("R2", "DR2", "INFO")
"""The INFO fields in which Minimac, Beagle and IMPUTE report imputation quality."""
VARIANT_COLUMNS = ["chromosome", "id", "cm", "position", "allele", "other_allele"]


class Source(ABC):
    """Random access to the variants of a file or an array. `samples=None` reads every sample."""

    samples: Samples
    variants: pd.DataFrame
    """Columns: chromosome (a label), id, cm, position, allele (the counted one), other_allele."""
    has_dosages: bool = False
    counts: tuple[FilterCount, ...] = ()
    """What the reader itself left out."""
    quality: Floats | None = None
    """The imputation scores that the file reports, with NaN where a variant has none."""
    reopening: tuple[Callable[..., "Source"], tuple[Any, ...]] | None = None
    """For files: the call that opens them in another process, which is all that is pickled."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return self.reopening or super().__reduce_ex__(protocol)

    @cached_property
    def sex(self) -> NDArray[np.int8]:
        """MALE, FEMALE, or 0 for unknown."""
        return np.zeros(len(self.samples), dtype=np.int8)

    @abstractmethod
    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        """Hard calls. Only for a source without dosages."""

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        """Variants x samples, in [0, 2], with NaN for missing."""
        count = len(self.samples if samples is None else samples)
        return unpack_dosages(self.calls(variants, samples), count)


def unpack_dosages(calls: PackedCalls, samples: int) -> Float32s:
    return _core.unpack(calls, samples, np.tile(DOSAGE_OF_CODE, (len(calls), 1)))


def variant_table(rows: Sequence[tuple[object, ...]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=VARIANT_COLUMNS, dtype=object)
    return table.astype({"cm": np.float64, "position": np.int64})


def multiallelic_counts(records: int, biallelic: int, path: PathLike) -> tuple[FilterCount, ...]:
    """The record of the sites that a reader left out, if there were any."""
    if not biallelic:
        raise InputError(f"{path} has no variant{' with two alleles' * bool(records)}.")
    count = FilterCount("multi-allelic", "variants", records - biallelic, biallelic)
    return (count,) if count.removed else ()


def polyploid(path: PathLike, variant: str) -> InputError:
    return InputError(
        f"Variant {variant} of {path} is polyploid. Give such data as an array of dosages from 0 "
        "to 2, or as a GRM."
    )


def sex_codes(cells: pd.Series) -> NDArray[np.int8]:
    codes = {"1": MALE, "m": MALE, "male": MALE, "2": FEMALE, "f": FEMALE, "female": FEMALE}
    return np.array(
        [codes.get(cell.lower().removesuffix(".0"), 0) for cell in as_text(cells)], np.int8
    )
