"""From whatever the user holds to the relationship matrices of a model."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from heritas.arrays import Floats
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.genotypes.filters import keep_variants
from heritas.io.frames import Columns
from heritas.io.grm import grm_prefix
from heritas.io.variant_values import VariantValues, read_labels
from heritas.relatedness import Grm, GrmLike, VariantModel, read_grm
from heritas.relatedness.transforms import on_shared_samples
from heritas.study import Study, StudyOptions, TableLike, prepare_study

RelatednessLike: TypeAlias = GenotypesLike | GrmLike | Sequence[GrmLike] | Mapping[str, GrmLike]
ComponentsLike: TypeAlias = VariantModel | VariantValues

MOST_COMPONENTS = 200


class ModelledGenotypes(NamedTuple):
    genotypes: Genotypes
    model: VariantModel


def open_analysis(
    data: RelatednessLike,
    pheno: TableLike,
    components: ComponentsLike | None,
    study_options: StudyOptions,
    groups: Columns | None = None,
) -> tuple[ModelledGenotypes | list[Grm], Study]:
    """What every estimator starts from. The tables are read first, so that they fail early."""
    source = open_relatedness(data)
    if isinstance(source, Genotypes):
        study = prepare_study(source.samples, pheno, groups=groups, **study_options)
        return ModelledGenotypes(*open_model(source, components)), study
    if components is not None:
        raise InputError(
            "Components of variants need genotypes. Stored GRMs are one component each."
        )
    return source, prepare_study(source[0].samples, pheno, groups=groups, **study_options)


def open_relatedness(data: RelatednessLike) -> Genotypes | list[Grm]:
    """Genotypes, or GRMs with distinct names on their shared samples."""
    if isinstance(data, Mapping):
        grms = [read_grm(item, name=name) for name, item in data.items()]
    else:
        items = data if isinstance(data, list | tuple) else [data]
        if items and not any(map(_is_grm, items)):
            return open_genotypes(data)  # type: ignore[arg-type]
        grms = [read_grm(item) for item in items]  # type: ignore[arg-type]
    if not grms:
        raise InputError("The list of GRMs is empty.")
    if len({grm.name for grm in grms} - {"residual"}) < len(grms):
        grms = [replace(grm, name=f"{grm.name}{place + 1}") for place, grm in enumerate(grms)]
    return on_shared_samples([grm.without_counts() for grm in grms])


def open_model(
    genotypes: Genotypes, components: ComponentsLike | None
) -> tuple[Genotypes, VariantModel]:
    """The autosomal variants that vary, in one component or by label. A model is taken as it is."""
    if isinstance(components, VariantModel):
        components.require_within(genotypes.shape[1])
        return genotypes, components
    view = genotypes.autosomes()
    if components is not None:
        labels = read_labels(components, genotypes.variants, "components")
        has_label = labels.notna().to_numpy()[view.variant_positions_in(genotypes)]
        view = view.select_variants(has_label, "in no component")
    view = keep_variants(view, view.summary.maf > 0, "monomorphic or never called")
    if components is None:
        return view, VariantModel.single(view.shape[1])
    model = VariantModel.from_labels(
        labels.iloc[view.variant_positions_in(genotypes)].convert_dtypes()
    )
    require_few_components(model.names)
    return view, model


def require_few_components(names: Collection[object]) -> None:
    """A wrong column of labels, or a genome in scaffolds, would otherwise start an endless fit."""
    if len(names) > MOST_COMPONENTS:
        raise InputError(
            f"The variants' labels make {len(names):,} components, such as "
            f"{listed(names)}, but at most {MOST_COMPONENTS} can be fitted."
        )


def tested_terms(
    names: Sequence[str], roles: Sequence[str], chosen: str | int | Sequence[str | int] | None
) -> list[int]:
    """Positions of the terms chosen by name or number from 1; by default, those that make up h2."""
    places = set()
    for item in [chosen] if isinstance(chosen, str | int) else chosen or ():
        if item in names:
            places.add(names.index(item))
        elif str(item).isdecimal() and 1 <= int(item) <= len(names):
            places.add(int(item) - 1)
        else:
            raise InputError(f"There is no component {item} to test, only {listed(names, 20)}.")
    additive = [place for place, role in enumerate(roles) if role == "additive"]
    return sorted(places) or additive or list(range(len(names)))


def _is_grm(item: object) -> bool:
    if isinstance(item, str | os.PathLike):
        prefix = grm_prefix(item)
        is_named = prefix != str(Path(item).expanduser())
        return is_named or any(Path(prefix + end).exists() for end in (".grm.id", ".grm.iid"))
    if isinstance(item, np.ndarray | pd.DataFrame) and item.ndim == 2:
        square = np.asarray(item)
        if square.shape[0] == square.shape[1] and square.dtype.kind in "fiub":
            return _is_like_grm(square[:50].astype(float), square[:, :50].T.astype(float))
    return isinstance(item, Grm)


def _is_like_grm(rows: Floats, columns: Floats) -> bool:
    """Symmetric, or a faulty GRM that should be reported as one and not read as dosages."""
    is_mirrored = np.isclose(rows, columns, 1e-4, 1e-5, equal_nan=True)
    is_fraction = (rows != np.round(rows)) & np.isfinite(rows)
    is_triangle = not (np.triu(rows, 1).any() and np.triu(columns, 1).any())
    is_negative = (rows[is_fraction] < 0).any()
    is_nearly_mirrored = np.triu(is_fraction & is_mirrored, 1).sum() > is_fraction.sum() / 4
    return bool(is_mirrored.all() or is_triangle or is_negative or is_nearly_mirrored)
