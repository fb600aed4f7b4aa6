"""Heritability and genetic correlation from summary statistics, by LD score regression."""

from heritas.sumstats.analysis import ldsc
from heritas.sumstats.results import Annotation, Correlation, LdscEstimate, LdscResult

__all__ = ["Annotation", "Correlation", "LdscEstimate", "LdscResult", "ldsc"]
