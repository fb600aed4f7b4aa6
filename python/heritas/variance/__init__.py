"""Variance components and heritability from relationship matrices."""

from heritas.variance.greml import fit_reml, reml
from heritas.variance.moments import haseman_elston, pcgc
from heritas.variance.randomised import fit_randomised_he, randomised_he
from heritas.variance.results import Component, Estimate, Heritability
from heritas.variance.treelets import fit_smoothed, threshold_by_likelihood

__all__ = [
    "Component",
    "Estimate",
    "Heritability",
    "fit_randomised_he",
    "fit_reml",
    "fit_smoothed",
    "haseman_elston",
    "pcgc",
    "randomised_he",
    "reml",
    "threshold_by_likelihood",
]
