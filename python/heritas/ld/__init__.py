"""Linkage disequilibrium: scores, pruning, thinning and LDAK's weights, on one banded r2 kernel."""

from heritas.ld.pruning import prune, thin
from heritas.ld.regions import regional_means
from heritas.ld.scores import LdScores, ldscore
from heritas.ld.weights import ldak_weights
from heritas.ld.windows import Window, is_placed

__all__ = [
    "LdScores",
    "Window",
    "is_placed",
    "ldak_weights",
    "ldscore",
    "prune",
    "regional_means",
    "thin",
]
