"""Genetic covariance matrices of several traits, and how many of their dimensions are real."""

from heritas.multivariate.analysis import gmatrix
from heritas.multivariate.gibbs import Gibbs, Posterior
from heritas.multivariate.many import ManyFits, fit_many
from heritas.multivariate.rank import RankTest
from heritas.multivariate.results import GMatrix

__all__ = ["GMatrix", "Gibbs", "ManyFits", "Posterior", "RankTest", "fit_many", "gmatrix"]
