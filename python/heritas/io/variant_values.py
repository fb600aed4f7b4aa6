"""A number for each variant, from a table or an array: allele frequencies, weights or labels."""

import os
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas.arrays import Floats, PathLike
from heritas.errors import InputError, listed
from heritas.io.cells import as_text
from heritas.io.tables import read_table

VariantValues: TypeAlias = PathLike | pd.DataFrame | ArrayLike
"""Tables, and a Series whose index is text, are matched by variant ID; the rest by order."""

ID_NAMES = ("ID", "SNP", "PREDICTOR", "RSID", "VARIANT_ID")
VALUE_NAMES = {"weights": ("WEIGHT", "WEIGHTS")}
LABEL_NAMES = ("BIN", "LABEL", "COMPONENT")
# The allele and its frequency in PLINK 2's .afreq, PLINK 1's .frq and ldsc's .frq.
FREQUENCY_NAMES = (("ALT", "ALT_FREQS"), ("A1", "MAF"), ("A1", "FRQ"), ("ALLELE", "FREQUENCY"))


def read_frequencies(data: VariantValues, variants: pd.DataFrame) -> Floats:
    """The frequency of each variant's counted allele, or NaN where the table does not give it.

    A table has PLINK's header, or GCTA's three columns: variant, allele, frequency.
    """
    if (rows := _rows_by_variant(data, variants)) is None:
        frequency = _numbers(_one_each(data, variants, "frequencies"), "Allele frequencies")
    else:
        known = [list(names) for names in FREQUENCY_NAMES if set(names) <= set(rows.columns)]
        if not known and rows.shape[1] != 2:
            raise InputError(
                "Allele frequencies need PLINK's .afreq or .frq header, or just three columns: "
                "variant, allele, frequency."
            )
        allele, column = (values for _, values in (rows[known[0]] if known else rows).items())
        frequency = _numbers(column, "Allele frequencies")
        named = as_text(allele.astype(object))  # Alleles may be numbers, as in PLINK's 1 and 2.
        matches = [named == as_text(variants[name]) for name in ("allele", "other_allele")]
        if not np.any(matches):
            raise InputError(
                f"The frequencies are of the alleles {listed(allele.dropna().unique())}, but the "
                f"same variants have {listed(variants.allele[allele.notna()].unique())} in the "
                "genotypes. Check their coding and strand."
            )
        frequency = np.select(matches, [frequency, 1 - frequency], np.nan)
    if ((frequency < 0) | (frequency > 1)).any():
        raise InputError("Allele frequencies must lie between 0 and 1.")
    return frequency


def read_weights(data: VariantValues, variants: pd.DataFrame) -> Floats:
    """Each variant's weight: 0 for a variant that a table omits."""
    weights = _numbers(read_labels(data, variants, "weights"), "Weights")
    if (weights < 0).any():
        raise InputError("Weights must not be negative.")
    return np.where(np.isnan(weights), 0, weights)


def read_labels(data: VariantValues, variants: pd.DataFrame, what: str) -> pd.Series:
    """A table's one column of values, with a missing value for each variant that it omits."""
    if (rows := _rows_by_variant(data, variants)) is None:
        return _one_each(data, variants, what)
    names = VALUE_NAMES.get(what, LABEL_NAMES)
    if rows.shape[1] > 1 and (rows := rows.loc[:, rows.columns.isin(names)]).shape[1] != 1:
        raise InputError(
            f"The table of {what} has several columns besides the variant IDs. Keep just one, or "
            f"name it {names[0]}."
        )
    return rows.iloc[:, 0]


def _rows_by_variant(data: VariantValues, variants: pd.DataFrame) -> pd.DataFrame | None:
    """A table's columns besides its IDs, in the variants' order; None if `data` is no table."""
    if isinstance(data, str | os.PathLike):
        table, origin = read_table(data), os.fspath(data)
    elif isinstance(data, pd.DataFrame):
        has_index = _may_be_ids(data.index) and data.index.isin(variants.id).any()
        table, origin = data.reset_index(allow_duplicates=True) if has_index else data, "the table"
    else:
        return None
    if table.shape[1] < 2:
        raise InputError(f"There must be variant IDs and values in {origin}, not just one column.")
    names = [str(name).upper().lstrip("#") for name in table.columns]
    place = next((names.index(name) for name in ID_NAMES if name in names), 0)
    ids = table.iloc[:, place].astype(str)
    others = [column for column in range(len(names)) if column != place]
    values = table.set_axis(names, axis=1).take(others, axis=1).set_axis(ids)
    return _aligned(values, variants, origin)


def _aligned(table: pd.DataFrame, variants: pd.DataFrame, origin: str) -> pd.DataFrame:
    """From a table that is indexed by variant ID."""
    values = table[table.index.isin(variants.id)]
    if values.empty:
        raise InputError(
            f"No variant of the genotypes has a value in {origin}. IDs there: "
            f"{listed(table.index)}. In the genotypes: {listed(variants.id)}."
        )
    is_shared = variants.id.duplicated() & variants.id.isin(values.index)
    if repeated := {*values.index[values.index.duplicated()], *variants.id[is_shared]}:
        raise InputError(
            f"Variants cannot be matched with {origin}, because these IDs are repeated: "
            f"{listed(sorted(repeated))}."
        )
    return values.reindex(variants.id).reset_index(drop=True)


def _one_each(data: VariantValues, variants: pd.DataFrame, what: str) -> pd.Series:
    if isinstance(data, pd.Series) and _may_be_ids(data.index):
        return (
            _aligned(data.astype(object).to_frame(), variants, f"the {what}")
            .iloc[:, 0]
            .infer_objects()
        )
    values = np.asarray(data, dtype=object)
    if values.shape != (len(variants),):
        raise InputError(f"The {what} must have one value for each of {len(variants):,} variants.")
    return pd.Series(values).infer_objects()


def _may_be_ids(index: pd.Index) -> bool:
    return pd.api.types.is_string_dtype(index)


def _numbers(column: pd.Series, what: str) -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64)
    if len(others := column[column.notna() & ~np.isfinite(numbers)]):
        raise InputError(f"{what} must be finite numbers, not {listed(others.unique())}.")
    return numbers
