"""Phenotypes and covariates, aligned with samples and ready to fit."""

from heritas.io.frames import Columns, TableLike
from heritas.study.design import Design, Study
from heritas.study.preparing import StudyOptions, prepare_study
from heritas.study.traits import Transform

__all__ = ["Columns", "Design", "Study", "StudyOptions", "TableLike", "Transform", "prepare_study"]
