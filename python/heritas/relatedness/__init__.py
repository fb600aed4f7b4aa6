"""Relationship matrices: building, reading and transforming them."""

from heritas.relatedness.build import component_grms, grm
from heritas.relatedness.matrix import Grm, GrmLike, read_grm
from heritas.relatedness.model import VariantModel
from heritas.relatedness.on_disk import WrittenGrm, join_grm_parts, write_grm
from heritas.relatedness.relatives import RelatedPairs, related_pairs, unrelated
from heritas.relatedness.transforms import (
    group_matrix,
    interaction_grm,
    merge_grms,
    threshold_grm,
)
from heritas.relatedness.treelets import (
    ThresholdChoice,
    Treelets,
    smooth_grm,
    threshold_by_subsampling,
)

__all__ = [
    "Grm",
    "GrmLike",
    "RelatedPairs",
    "ThresholdChoice",
    "Treelets",
    "VariantModel",
    "WrittenGrm",
    "component_grms",
    "grm",
    "group_matrix",
    "interaction_grm",
    "join_grm_parts",
    "merge_grms",
    "read_grm",
    "related_pairs",
    "smooth_grm",
    "threshold_by_subsampling",
    "threshold_grm",
    "unrelated",
    "write_grm",
]
