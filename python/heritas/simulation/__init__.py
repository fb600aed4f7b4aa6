"""Seeded genotypes and traits with a known truth."""

from heritas.simulation.architecture import Architecture
from heritas.simulation.cohort import Simulation, simulate
from heritas.simulation.designs import (
    half_sib_design,
    line_design,
    simulate_design,
    simulate_half_sibs,
    simulate_lines,
)
from heritas.simulation.genotypes import simulate_genotypes
from heritas.simulation.traits import simulate_traits

__all__ = [
    "Architecture",
    "Simulation",
    "half_sib_design",
    "line_design",
    "simulate",
    "simulate_design",
    "simulate_genotypes",
    "simulate_half_sibs",
    "simulate_lines",
    "simulate_traits",
]
