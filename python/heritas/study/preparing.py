"""From users' tables to a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict, get_args

import numpy as np
import pandas as pd

from heritas.errors import InputError, listed
from heritas.io.frames import Columns, SampleTable, TableLike, sample_table
from heritas.samples import Samples
from heritas.study.aliasing import Aliasing
from heritas.study.covariates import Term, factor_term, levels_of, numeric_term, require_environment
from heritas.study.design import Study
from heritas.study.traits import Trait, Transform, read_trait


class StudyOptions(TypedDict, total=False):
    """The keywords of `prepare_study` that every analysis passes on."""

    traits: Columns | None
    covar: TableLike | None
    qcovar: TableLike | None
    covar_columns: Columns | None
    qcovar_columns: Columns | None
    prevalence: float | Sequence[float] | Mapping[str, float] | None
    missing_code: str | float | None
    trim: float | None
    transform: Transform | None


def prepare_study(
    samples: Samples,
    pheno: TableLike,
    *,
    traits: Columns | None = None,
    covar: TableLike | None = None,
    qcovar: TableLike | None = None,
    covar_columns: Columns | None = None,
    qcovar_columns: Columns | None = None,
    prevalence: float | Sequence[float] | Mapping[str, float] | None = None,
    missing_code: str | float | None = None,
    trim: float | None = None,
    transform: Transform | None = None,
    groups: Columns | None = None,
    environments: Columns | None = None,
) -> Study:
    """Align phenotypes and covariates with `samples`.

    Args:
        pheno, covar, qcovar: Traits, categorical covariates and quantitative covariates. Each is a
            path, a pandas object or dict with IDs, or an array in sample order.
        traits, covar_columns, qcovar_columns: Columns by name, or by number from 1 after the IDs.
            Covariate columns without a table of their own are taken from `pheno`. The traits are
            by default all its other columns.
        prevalence: Of case/control traits in the population: one for all, one for each trait in
            order, or a mapping from their names.
        missing_code: What means missing besides NA, NaN, "." and blank. By default -9 does, unless
            it could be a measurement, which is an error. "NA" makes -9 an ordinary value.
        trim: Leave out a quantitative trait's values beyond so many standard deviations.
        transform: Then "standardise" it, or "rank"-normalise it.
        groups, environments: Columns of `pheno` whose levels define random terms. Environments
            are also categorical covariates. A group may be "FID", the family IDs.
    """
    if trim is not None and not trim > 0:
        raise InputError(f"--trim must be a number of standard deviations above 0, not {trim}.")
    if transform not in (None, *get_args(Transform)):
        raise InputError(f"--transform must be standardise or rank, not {transform}.")
    phenotypes = sample_table(pheno, samples, "trait")
    taken: dict[str, str] = {}
    terms = [Term(["intercept"], np.ones((len(samples), 1)), [])]
    for data, columns, stem, term_of in (
        (qcovar, qcovar_columns, "qcovar", numeric_term),
        (covar, covar_columns, "covar", factor_term),
    ):
        if data is None and columns is None:
            continue
        if data is None or (columns is not None and _is_same(data, pheno)):
            table = phenotypes.pick(columns)
            taken |= dict.fromkeys(table.names, stem)
        else:
            table = sample_table(data, samples, stem).pick(columns)
        terms += [term_of(table, name, missing_code) for name in table.names]

    for name in phenotypes.pick(environments or ()).names:
        if taken.get(name) != "covar":
            require_environment(phenotypes, name, missing_code)
    in_groups, in_environments = (
        {name: levels_of(table, name, missing_code) for name in table.pick(columns or ()).names}
        for table, columns in (
            (_with_families(phenotypes, samples) if groups else phenotypes, groups),
            (phenotypes, environments),
        )
    )
    terms += [
        factor_term(phenotypes, name, missing_code) for name in in_environments if name not in taken
    ]

    if traits is None:
        used = {*taken, *in_groups, *in_environments}
        traits = [name for name in phenotypes.names if name not in used]
    study = Study(
        samples,
        np.empty((len(samples), 0)),
        (),
        _read_traits(phenotypes.pick(traits), prevalence, missing_code),
        phenotypes.positions >= 0,
        tuple(note for term in terms for note in term.notes),
        trim,
        transform,
        in_groups,
        in_environments,
    )
    names = [name for term in terms for name in term.names]
    study = study.with_covariates(names, np.hstack([term.values for term in terms]))
    for name in study.groups:
        _refuse_fixed_levels(study, name)
    return study


def _refuse_fixed_levels(study: Study, name: str) -> None:
    """The covariates absorb a random term if they explain effects drawn at random for it."""
    rows, (samples, columns) = study.has_data, study.covariates.shape
    if rows.sum() <= columns:
        return
    codes = pd.factorize(study.groups[name])[0]
    by_level, own = np.random.default_rng(0).normal(size=(2, samples))
    design = np.column_stack([study.covariates, np.where(codes < 0, own, by_level[codes])])
    if columns not in Aliasing(design, rows).independent_columns(rows):
        raise InputError(
            f"{name} cannot be a random term, since the fixed effects already tell its levels "
            "apart among the samples analysed. Leave it out of --random, or out of the covariates "
            "and --gxe."
        )


def _with_families(table: SampleTable, samples: Samples) -> SampleTable:
    """With a column FID: the table's own family IDs, or else those of the `samples`."""
    families, is_listed = table.samples.fid, table.positions >= 0
    if families is None and samples.fid is not None:
        families = np.full(len(table.values), "", dtype=object)
        families[table.positions[is_listed]] = samples.fid[is_listed]
    if families is None or "FID" in table.names:
        return table
    # PLINK writes 0 for no family.
    return replace(table, values=table.values.assign(FID=np.where(families == "0", "", families)))


def _is_same(first: TableLike, second: TableLike) -> bool:
    return first is second or (not hasattr(first, "shape") and str(first) == str(second))


def _read_traits(
    table: SampleTable,
    prevalence: float | Sequence[float] | Mapping[str, float] | None,
    missing_code: str | float | None,
) -> dict[str, Trait]:
    names = table.names
    if not names:
        raise InputError(f"No column of {table.samples.origin} is left to be a trait.")
    is_shared = False
    if prevalence is None or isinstance(prevalence, Mapping):
        given = dict(prevalence or {})
    elif len(values := np.atleast_1d(prevalence).tolist()) == len(names):
        given = dict(zip(names, values, strict=True))
    elif is_shared := len(values) == 1:
        given = dict.fromkeys(names, values[0])
    else:
        raise InputError(f"There are {len(values)} prevalences for {len(names)} traits.")
    for name, value in given.items():
        if name not in names:
            raise InputError(f"A prevalence is given for {name}, which is not among the traits.")
        if not 0 < value < 1:
            raise InputError(f"--prevalence must lie between 0 and 1, not {value:g}.")

    traits = {name: read_trait(table, name, given.get(name), missing_code) for name in names}
    quantitative = [name for name in given if not traits[name].is_binary]
    if quantitative and not (is_shared and len(quantitative) < len(names)):
        raise InputError(
            "--prevalence is for traits with both cases and controls, coded 1/0 or 2/1. In "
            f"{table.samples.origin}, that is not so of {listed(quantitative)}."
        )
    # One mistyped status makes a trait quantitative.
    note = "--prevalence was not applied, since the values are not those of cases and controls."
    for name in quantitative:
        traits[name] = replace(traits[name], notes=(*traits[name].notes, note))
    return traits
