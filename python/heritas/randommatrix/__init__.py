"""The laws that the eigenvalues of noise follow."""

from heritas.randommatrix.marchenko_pastur import MarchenkoPastur
from heritas.randommatrix.tracy_widom import ShiftedGamma, TracyWidom

__all__ = ["MarchenkoPastur", "ShiftedGamma", "TracyWidom"]
