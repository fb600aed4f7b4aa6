"""Whole analyses. They only compose the other packages."""

from heritas.workflows.analysis import Analysis
from heritas.workflows.heritability import h2

__all__ = ["Analysis", "h2"]
