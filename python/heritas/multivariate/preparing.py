"""From the user's table, pedigree and GRMs to the records of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices, Mask
from heritas.counts import FilterCount
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes
from heritas.io.cells import named_id_columns
from heritas.io.frames import SampleTable, TableLike
from heritas.io.pedigree import Pedigree, PedigreeLike, read_pedigree
from heritas.multivariate import formula
from heritas.multivariate.checks import (
    check_records,
    has_repeated_records,
    refuse_reused_dams,
    refuse_unknown_parents,
)
from heritas.multivariate.effects import Unscaled
from heritas.multivariate.fixed import read_fixed_effects
from heritas.multivariate.formula import Names
from heritas.multivariate.opening import column_named, open_records
from heritas.multivariate.records import Records, Term
from heritas.relatedness import Grm
from heritas.relatedness import grm as build_grm
from heritas.samples import Samples
from heritas.study.values import level_column, numeric_column
from heritas.variance.terms import RelatednessLike, open_relatedness


@dataclass
class Log:
    """Which records are still in, and what the user should be told."""

    is_kept: Mask
    counts: list[FilterCount] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def keep(self, step: str, passing: Mask) -> None:
        removed = int((self.is_kept & ~passing).sum())
        self.is_kept = self.is_kept & passing
        if removed:
            self.counts.append(FilterCount(step, "samples", removed, int(self.is_kept.sum())))
        if not self.is_kept.any():
            raise InputError(f"No record is left after leaving out those {step}.")


def prepare_records(
    data: TableLike,
    *,
    traits: Names | None,
    random: Names | None,
    fixed: Names | Mapping[str, Names] | None,
    pedigree: PedigreeLike | None,
    grm: RelatednessLike | None,
    id_column: str | None,
    covar: TableLike | None,
    qcovar: TableLike | None,
    missing_code: str | float | None,
) -> tuple[Records, Unscaled, Log]:
    """The terms are the GRMs, then the pedigree, then the factors."""
    source = None if grm is None else open_relatedness(grm)
    family = None if pedigree is None else read_pedigree(pedigree)
    known = None if family is None else family.samples
    if source is not None:
        known = _samples_of(source)
    if known is None and not formula.names_in(random):
        raise InputError(
            "Name the random terms with --random, --pedigree, --grm, or genotypes such as --bfile."
        )
    if known is None and (covar is not None or qcovar is not None):
        raise InputError("Without a GRM or pedigree, name the data's own covariates with --fixed.")
    table, id_name = open_records(data, formula.mentioned_columns(random), id_column, known)

    factors = [
        tuple(column_named(table, name) for name in term)
        for term in formula.random_terms(random, table.names)
    ]
    effects = formula.fixed_terms(fixed, table.names)
    taken = {id_name, *(name for term in factors for name in term)}
    taken |= {column_named(table, effect.column) for effect in effects}
    log = Log(np.ones(len(table.values), dtype=bool))
    names, values = _read_traits(table, traits, taken, missing_code, log)
    if both := [name for term in factors for name in term if name in names]:
        raise InputError(f"{both[0]} cannot be both a trait and a random term.")
    design = read_fixed_effects(table, names, effects, covar, qcovar, missing_code)

    codes = {":".join(term): _level_codes(table, term, missing_code) for term in factors}
    if source is not None:
        in_grm = table.samples.positions_in(_samples_of(source), repeats=True)
        log.keep("not in the GRM", in_grm >= 0)
    for name, levels in codes.items():
        log.keep(f"with no {name}", levels >= 0)
    log.keep("missing every trait", np.asarray(~np.isnan(values).all(axis=1)))
    values[design.lacking()] = np.nan
    log.keep("missing a covariate", np.asarray(~np.isnan(values).all(axis=1)))
    is_usable = _varying(values[log.is_kept], names, log)
    names, values = list(compress(names, is_usable)), values[:, is_usable]
    log.keep("missing every trait that varies", np.asarray(~np.isnan(values).all(axis=1)))

    rows = log.is_kept
    values, samples = values[rows], table.samples[rows]
    design = replace(design, applies=design.applies[:, is_usable])
    design, unscaled = design.on(rows, ~np.isnan(values), names)
    log.notes += design.notes

    terms = [Term(name, pd.factorize(levels[rows])[0]) for name, levels in codes.items()]
    refuse_reused_dams(terms, formula.names_in(random))
    pedigree_name = "pedigree"
    if known is not None and not has_repeated_records(samples, terms, id_name):
        # A factor of the IDs is then no permanent environment, but a name for the genetic term.
        terms = [term for term in terms if term.name != id_name]
        pedigree_name = id_name if id_name in codes else pedigree_name
    if family is not None:
        if source is not None:  # The table's IDs may be the GRM's joined by "_".
            samples = _samples_of(source)[in_grm[rows]]
        terms.insert(0, _pedigree_term(pedigree_name, family, samples, log))
    if source is not None:
        terms = _grm_terms(source, in_grm[rows], log) + terms
    records = Records.of(tuple(names), values, design.columns, design.applies, tuple(terms))
    check_records(records, values)
    return records, Unscaled(design.names, unscaled, values), log


def _read_traits(
    table: SampleTable,
    traits: Names | None,
    taken: set[str | None],
    missing_code: str | float | None,
    log: Log,
) -> tuple[list[str], Floats]:
    names = list(dict.fromkeys(column_named(table, name) for name in formula.names_in(traits)))
    if traits is None:
        taken = taken | {table.names[place] for place in named_id_columns(table.names)}
        names = [name for name in table.names if name not in taken]
    if not names:
        raise InputError(f"No column of {table.samples.origin} is left to be a trait.")
    remedy = "Choose the traits with --traits."
    columns = [numeric_column(table, name, missing_code, remedy) for name in names]
    log.notes += [note for _, notes in columns for note in notes]
    values = np.column_stack([own for own, _ in columns])
    is_coded = np.isin(np.nan_to_num(values), (0, 1, 2)).all(axis=0) & ~np.isnan(values).all(axis=0)
    if coded := list(compress(names, np.asarray(is_coded))):
        log.notes.append(
            f"The codes 0, 1 and 2 of {listed(coded, 20)} were read as measurements, so estimates "
            "are on the observed scale. If 0 means missing, write NA."
        )
    return names, values


def _varying(values: Floats, names: list[str], log: Log) -> Mask:
    is_usable = np.asarray(np.fmax.reduce(values) > np.fmin.reduce(values))
    flat = [name for name, varies in zip(names, is_usable, strict=True) if not varies]
    if not is_usable.any():
        raise InputError(f"No trait varies among the records analysed: {listed(flat)}.")
    if flat:
        log.notes.append(f"Left out as constant or always missing: {listed(flat, 20)}.")
    return is_usable


def _level_codes(
    table: SampleTable, columns: tuple[str, ...], missing_code: str | float | None
) -> Indices:
    """A number for each combination of the columns' labels, or -1 where one is missing."""
    cells = np.array([level_column(table, name, missing_code) for name in columns])
    for name, labels in zip(columns, cells, strict=True):
        refuse_unknown_parents(name, labels)
    codes = pd.factorize((cells + "\t").sum(axis=0))[0]
    return np.where((cells == "").any(axis=0), -1, codes)


def _samples_of(source: Genotypes | list[Grm]) -> Samples:
    return source[0].samples if isinstance(source, list) else source.samples


def _grm_terms(source: Genotypes | list[Grm], levels: Indices, log: Log) -> list[Term]:
    """Genotypes become a GRM only now, so that a fault in a table is found without that wait."""
    grms = source if isinstance(source, list) else [build_grm(source).without_counts()]
    log.counts[:0] = grms[0].counts
    log.notes += [note for grm in grms for note in grm.notes]
    return [Term(grm.name, levels, grm=grm) for grm in grms]


def _pedigree_term(name: str, family: Pedigree, samples: Samples, log: Log) -> Term:
    parents, levels, absent = family.ancestry_of(samples)
    if len(absent):
        log.notes.append(
            f"{len(absent):,} individuals are not in {family.samples.origin}, and were taken as "
            f"unrelated founders: {listed(absent.iid)}."
        )
    return Term(name, levels, parents)
