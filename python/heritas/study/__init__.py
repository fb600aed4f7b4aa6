"""Phenotypes and covariates, aligned with samples and ready to fit."""

from heritas.io.frames import Columns, TableLike
from heritas.study.design import Design, Study
from heritas.study.preparing import StudyOptions, prepare_study
from heritas.study.traits import Transform, case_control_traits

__all__ = [
    "Columns",
    "Design",
    "Study",
    "StudyOptions",
    "TableLike",
    "Transform",
    "case_control_traits",
    "prepare_study",
]
