"""Relationship matrices: building, reading and transforming them."""

from heritas.relatedness.build import component_grms, grm
from heritas.relatedness.matrix import Grm, GrmLike, read_grm
from heritas.relatedness.model import VariantModel
from heritas.relatedness.transforms import (
    group_matrix,
    interaction_grm,
    merge_grms,
    threshold_grm,
)

__all__ = [
    "Grm",
    "GrmLike",
    "VariantModel",
    "component_grms",
    "grm",
    "group_matrix",
    "interaction_grm",
    "merge_grms",
    "read_grm",
    "threshold_grm",
]
