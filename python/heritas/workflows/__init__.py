"""Whole analyses. They only compose the other packages."""

from heritas.workflows.analysis import Analysis
from heritas.workflows.diagnosis import diagnose
from heritas.workflows.heritability import h2

__all__ = ["Analysis", "diagnose", "h2"]
