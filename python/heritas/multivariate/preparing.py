"""From the user's table, pedigree and GRMs to the records of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices, Mask
from heritas.counts import FilterCount
from heritas.errors import InputError, listed
from heritas.io.cells import named_id_columns
from heritas.io.frames import SampleTable, TableLike
from heritas.io.pedigree import Pedigree, PedigreeLike, read_pedigree
from heritas.multivariate import formula
from heritas.multivariate.checks import check_records, refuse_reused_dams
from heritas.multivariate.effects import Unscaled
from heritas.multivariate.fixed import read_fixed_effects
from heritas.multivariate.formula import Names
from heritas.multivariate.records import Records, Term
from heritas.multivariate.table import column_named, open_records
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
    opened = [] if grm is None else open_relatedness(grm)
    grms = opened if isinstance(opened, list) else [build_grm(opened).without_counts()]
    family = None if pedigree is None else read_pedigree(pedigree)
    known = (
        grms[0].samples if grms else Samples(family.ids, None, family.origin) if family else None
    )
    if known is None and not formula.names_in(random):
        raise InputError("Name the random terms with --random, --pedigree or --grm.")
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
    log = Log(np.ones(len(table.values), dtype=bool), list(grms[0].counts) if grms else [])
    names, values = _read_traits(table, traits, taken, missing_code, log)
    if both := [name for term in factors for name in term if name in names]:
        raise InputError(f"{both[0]} cannot be both a trait and a random term.")
    design = read_fixed_effects(table, names, effects, covar, qcovar, missing_code)

    codes = {":".join(term): _level_codes(table, term, missing_code) for term in factors}
    in_grm = table.samples.positions_in(grms[0].samples, repeats=True) if grms else None
    if in_grm is not None:
        log.keep("not in the GRM", in_grm >= 0)
    for name, levels in codes.items():
        log.keep(f"with no {name}", levels >= 0)
    log.keep("missing every trait", np.asarray(~np.isnan(values).all(axis=1)))
    values[design.lacking()] = np.nan
    log.keep("missing a covariate", np.asarray(~np.isnan(values).all(axis=1)))

    rows = log.is_kept
    values = values[rows]
    is_usable = _varying(values, names, log)
    names, values = list(np.compress(is_usable, np.array(names, object))), values[:, is_usable]
    design = replace(design, applies=design.applies[:, is_usable])
    design, unscaled = design.on(rows, ~np.isnan(values), names)
    log.notes += design.notes

    terms = [Term(name, pd.factorize(levels[rows])[0]) for name, levels in codes.items()]
    if known is None:
        refuse_reused_dams(terms, formula.names_in(random))
    else:
        levels_in_grm = None if in_grm is None else in_grm[rows]
        terms = _with_relatives(
            terms, table.samples[rows], id_name, grms, levels_in_grm, family, log
        )
    records = Records.of(tuple(names), values, design.columns, design.applies, tuple(terms))
    check_records(records, np.nanstd(values, axis=0))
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
    return names, np.column_stack([values for values, _ in columns])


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
    codes = pd.factorize((cells + "\t").sum(axis=0))[0]
    return np.where((cells == "").any(axis=0), -1, codes)


def _with_relatives(
    factors: list[Term],
    samples: Samples,
    id_name: str | None,
    grms: list[Grm],
    in_grm: Indices | None,
    family: Pedigree | None,
    log: Log,
) -> list[Term]:
    """A factor of the IDs is the permanent environment where records repeat. Where they do not,
    it can only be another name for the genetic term."""
    people = pd.factorize(samples.labels("\t"))[0]
    is_named = any(factor.name == id_name for factor in factors)
    has_repeats = len(people) > people.max() + 1
    if has_repeats and not any(np.array_equal(factor.levels, people) for factor in factors):
        repeated = samples[pd.Index(people).duplicated()].distinct().labels()
        raise InputError(
            f"Repeated sample IDs in {samples.origin}: {listed(repeated)}. Give each one row, or "
            f"if these are repeated records, add {id_name} to --random."
        )
    if not has_repeats:
        factors = [factor for factor in factors if factor.name != id_name]

    terms = [] if in_grm is None else [Term(grm.name, in_grm, grm=grm) for grm in grms]
    if family is not None:
        individuals = Samples(family.ids, None, family.origin)
        if grms and in_grm is not None:  # The table's IDs may be the GRM's joined by "_".
            samples = grms[0].samples[in_grm]
        is_absent = samples.positions_in(individuals, repeats=True) < 0
        if len(absent := samples[is_absent].distinct()):
            log.notes.append(
                f"{len(absent):,} individuals are not in {family.origin}, and were taken as "
                f"unrelated founders: {listed(absent.iid)}."
            )
        parents, levels = family.ancestry_of(samples.iid)
        name = id_name if id_name and is_named and not has_repeats else "pedigree"
        terms.append(Term(name, levels, parents))
    return terms + factors
