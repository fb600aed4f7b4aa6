"""The lazy samples x variants view, and the filters on it."""

from heritas.genotypes.opening import GenotypesLike, open_genotypes
from heritas.genotypes.view import Genotypes

__all__ = ["Genotypes", "GenotypesLike", "open_genotypes"]
