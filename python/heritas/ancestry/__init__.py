"""Principal components of relatedness, and what they say of ancestry."""

from heritas.ancestry.components import pca
from heritas.ancestry.projection import Projection, project
from heritas.ancestry.result import Pca

__all__ = ["Pca", "Projection", "pca", "project"]
