"""Seeded genotypes and traits with a known truth."""

from heritas.simulation.genotypes import simulate_genotypes
from heritas.simulation.traits import simulate_traits

__all__ = ["simulate_genotypes", "simulate_traits"]
