"""The methods of `h2`, compared on traits that are simulated on the user's genotypes."""

from heritas.workflows.comparison.experiment import compare
from heritas.workflows.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
