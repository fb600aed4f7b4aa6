"""Variance components and heritability from relationship matrices."""

from heritas.variance.greml import fit_reml, reml
from heritas.variance.results import Component, Estimate, Heritability

__all__ = ["Component", "Estimate", "Heritability", "fit_reml", "reml"]
