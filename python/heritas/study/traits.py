"""Traits: case/control coding, trimming and transformation."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Mask
from heritas.errors import InputError, listed
from heritas.io.cells import as_numbers
from heritas.io.frames import Columns, SampleTable, TableLike, sample_table
from heritas.samples import Samples
from heritas.study.values import numeric_column

Transform: TypeAlias = Literal["standardise", "rank"]


@dataclass(frozen=True, eq=False)
class Trait:
    values: Floats
    """One for each sample of the study, with NaN for missing."""
    is_binary: bool
    prevalence: float | None
    notes: tuple[str, ...]


def read_trait(
    table: SampleTable, name: str, prevalence: float | None, missing_code: str | float | None
) -> Trait:
    """The coding is judged on the whole column, so that it cannot change with the samples kept."""
    remedy = "Choose the traits with --pheno-name, and code cases and controls as 1 and 0."
    values, notes = numeric_column(table, name, missing_code, remedy)
    seen = _case_control_codes(values)
    if prevalence is not None:
        codes = np.unique(values[~np.isnan(values)]).tolist()
        if codes == [-1, 1]:
            notes.append(f"{name}: -1 was read as control and 1 as case.")
            values, seen = (values + 1) / 2, {0, 1}
        elif codes == [-1, 0, 1] or (len(codes) == 2 and codes not in ([0, 1], [1, 2])):
            raise InputError(
                f"Column {name} of {table.samples.origin} takes only the values "
                f"{listed([f'{code:g}' for code in codes])}. Code its cases and controls as 1 and "
                "0, with NA for missing, or leave it out."
            )
    if seen == {0, 1, 2} and prevalence is None:
        notes.append(
            f"{name} takes the values 0, 1 and 2, and was read as quantitative. With --prevalence "
            "it is read as missing, control and case."
        )
    elif seen == {0, 1, 2}:
        notes.append(f"{name}: 0 was read as missing, 1 as control and 2 as case.")
        values, seen = np.where(values == 0, np.nan, values), {1, 2}
    if seen == {1, 2}:
        values = values - 1
    is_binary = seen in ({0, 1}, {1, 2})
    aligned = np.where(table.positions >= 0, values[table.positions], np.nan)
    return Trait(aligned, is_binary, prevalence if is_binary else None, tuple(notes))


def case_control_traits(
    samples: Samples,
    pheno: TableLike,
    *,
    traits: Columns | None = None,
    missing_code: str | float | None = None,
) -> list[Floats]:
    """Each case/control column of a table, as 1, 0 or NaN for each sample. There must be one."""
    table = sample_table(pheno, samples, "trait").pick(traits)
    names = [name for name in table.names if not np.isnan(as_numbers(table.values[name])[0]).all()]
    # Any prevalence marks the column as a status, so that 0 beside 1 and 2 is missing.
    found = [read_trait(table, name, 0.5, missing_code) for name in names]
    if not any(trait.is_binary for trait in found):
        raise InputError(
            f"No trait of {table.samples.origin} has cases and controls, coded 1/0 or 2/1."
        )
    return [trait.values for trait in found if trait.is_binary]


def within(values: Floats, deviations: float) -> Mask:
    """Which values lie within so many standard deviations of their mean."""
    return np.asarray(np.abs(values - values.mean()) <= deviations * values.std(ddof=1))


def transformed(values: Floats, transform: Transform) -> Floats:
    """Mean 0 and variance 1, or the normal quantiles of (rank - 1/2) / n, with ties averaged."""
    if transform == "standardise":
        return np.asarray((values - values.mean()) / values.std(ddof=1))
    from scipy.special import ndtri

    return np.asarray(ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values)))


def _case_control_codes(values: Floats) -> set[int]:
    """Which of 0, 1 and 2 occur, if nothing else does."""
    tally = {code: np.count_nonzero(values == code) for code in (0, 1, 2)}
    if sum(tally.values()) < np.count_nonzero(~np.isnan(values)):
        return set()
    return {code for code, count in tally.items() if count}
