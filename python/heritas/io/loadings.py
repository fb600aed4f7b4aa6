"""Tables of PC loadings."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import as_numbers, as_text
from heritas.io.tables import read_table

LABELS = ["chromosome", "id", "allele", "other_allele"]


def read_loadings(path: PathLike) -> pd.DataFrame:
    return checked_loadings(read_table(path, header=True, text=LABELS), os.fspath(path))


def checked_loadings(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """The columns that projection needs, as text and as numbers."""
    numeric = ["position", "frequency", "PC1"]
    if absent := [name for name in LABELS + numeric if name not in table]:
        raise InputError(
            f"There is no column {listed(absent)} in {origin}. Loadings are those that "
            "`heritas pca --loadings` writes."
        )
    if table.empty:
        raise InputError(f"There is no variant in {origin}.")
    while (following := f"PC{len(numeric) - 1}") in table:
        numeric.append(following)
    checked: dict[str, NDArray[Any]] = {name: as_text(table[name]) for name in LABELS}
    for name in numeric:
        checked[name] = numbers = as_numbers(table[name])[0]
        is_frequency = name == "frequency"
        is_valid = (numbers > 0) & (numbers < 1) if is_frequency else np.isfinite(numbers)
        if len(bad := np.flatnonzero(~is_valid)):
            raise InputError(
                f"In {origin}, variant {checked['id'][bad[0]]} has "
                f"{str(table[name].iloc[bad[0]])!r} as its {name}, which "
                f"must be a number{' between 0 and 1' * is_frequency}."
            )
    return pd.DataFrame(checked)
