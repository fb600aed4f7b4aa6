"""Fixed effects, which may differ between the traits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from heritas.arrays import Floats, Mask
from heritas.errors import InputError, listed
from heritas.io.cells import as_numbers
from heritas.io.frames import SampleTable, TableLike, sample_table
from heritas.multivariate.formula import Fixed
from heritas.multivariate.opening import column_named
from heritas.study.aliasing import Aliasing
from heritas.study.covariates import Term, factor_term, numeric_term

MOST_LIKELY_CODES = 30
"""A numeric covariate with no more whole values than this may well be meant as a factor."""


@dataclass(frozen=True, eq=False)
class FixedEffects:
    names: list[str]
    columns: Floats
    """Records x effects, with NaN for missing."""
    applies: Mask
    """Effects x traits."""
    notes: list[str]

    def lacking(self) -> Mask:
        """Records x traits: where one of the trait's covariates is missing."""
        return np.asarray(np.isnan(self.columns) @ self.applies)

    def on(self, rows: Mask, is_seen: Mask, traits: Sequence[str]) -> "tuple[FixedEffects, Floats]":
        """Well scaled on some records, and without what is aliased where a trait `is_seen`; and
        the same columns unscaled."""
        columns, applies = self.columns[rows], self.applies.copy()
        for column in columns.T:
            present = column[~np.isnan(column)]
            # Indicators keep their zeros, which make the equations sparse.
            if not np.isin(present, (0, 1)).all() and np.ptp(present) > 1e-13 * abs(present).max():
                column[:] = (column - present.mean()) / present.std()
        columns = np.nan_to_num(columns)
        for trait, seen in enumerate(is_seen.T):
            own = np.flatnonzero(applies[:, trait])
            kept = Aliasing(columns[:, own], seen).independent_columns(seen)
            applies[np.delete(own, kept), trait] = False

        names, dropped = np.array(self.names, dtype=object), self.applies & ~applies
        aliased = [
            name if not is_kept.any() else f"{name} (for {listed(np.compress(lost, traits))})"
            for name, lost, is_kept in zip(names, dropped, applies, strict=True)
            if lost.any()
        ]
        note = f"Fixed effects dropped as constant, or as aliased: {listed(aliased, 20)}."
        is_used = applies.any(axis=1)
        columns = columns[:, is_used] / np.linalg.norm(columns[:, is_used], axis=0)
        notes = self.notes + [note] * bool(aliased)
        scaled = FixedEffects(list(names[is_used]), columns, applies[is_used], notes)
        return scaled, self.columns[np.ix_(rows, is_used)]


def read_fixed_effects(
    table: SampleTable,
    traits: Sequence[str],
    fixed: Sequence[Fixed],
    covar: TableLike | None,
    qcovar: TableLike | None,
    missing_code: str | float | None,
) -> FixedEffects:
    """The intercept, the `fixed` columns of the table, and those of any tables of covariates."""
    everywhere = np.ones(len(traits), dtype=bool)
    owners: dict[tuple[str, bool], Mask] = {}
    for item in fixed:
        column = column_named(table, item.column)
        owner = everywhere
        if item.trait is not None:
            owner = np.array(traits, dtype=object) == column_named(table, item.trait)
        if not owner.any():
            raise InputError(f"{column} is fixed for {item.trait}, which is not among the traits.")
        if column in traits:
            raise InputError(f"{column} cannot be both a trait and a fixed effect.")
        owners[column, item.is_factor] = owner | owners.get((column, item.is_factor), False)

    terms = [(Term(["intercept"], np.ones((len(table.values), 1)), []), everywhere)]
    terms += [(_term(table, *key, missing_code), owner) for key, owner in owners.items()]
    for data, stem, term_of in (qcovar, "qcovar", numeric_term), (covar, "covar", factor_term):
        if data is None:
            continue
        people = table.samples.distinct()
        other = sample_table(data, people, stem)
        places = other.positions[table.samples.positions_in(people, repeats=True)]
        other = replace(other, positions=places)
        terms += [(term_of(other, name, missing_code), everywhere) for name in other.names]
    return FixedEffects(
        [name for term, _ in terms for name in term.names],
        np.hstack([term.values for term, _ in terms]),
        np.array([owner for term, owner in terms for _ in term.names]),
        [note for term, _ in terms for note in term.notes],
    )


def _term(table: SampleTable, name: str, is_factor: bool, missing_code: str | float | None) -> Term:
    """A column that is mostly numbers is numeric, so that a stray word in it is reported."""
    numbers, is_text = as_numbers(table.values[name])
    if is_factor or is_text.sum() > np.isfinite(numbers).sum():
        remedy = "For a slope, --fixed takes a column of numbers, without factor()."
        return factor_term(table, name, missing_code, remedy)
    term = numeric_term(table, name, missing_code)
    seen = np.unique(term.values[~np.isnan(term.values)])
    if 2 < len(seen) <= MOST_LIKELY_CODES and not (seen % 1).any():
        term.notes.append(
            f"{name} was fitted as a slope. If its {len(seen)} values are labels, write "
            f"factor({name})."
        )
    return term
