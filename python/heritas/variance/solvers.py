"""The choice between exact and stochastic REML, from predicted time and memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.genotypes.matrix import held_bytes
from heritas.io.grm import packed_size
from heritas.memory import INTERPRETER_BYTES, format_size, memory_budget
from heritas.relatedness import Grm, VariantModel, component_grms
from heritas.relatedness.build import grm_bytes
from heritas.relatedness.operator import GrmOperator, passing_bytes, spare_bytes
from heritas.relatedness.recipe import Scaling
from heritas.relatedness.shards import component_operators
from heritas.study import Study
from heritas.study.design import groups_by_rows
from heritas.variance.exact import exact_bytes, require_exact_memory
from heritas.variance.stochastic import Workspace, require_stochastic_memory

Solver = Literal["auto", "exact", "stochastic"]

# An exact answer is worth this many CPU seconds, or this multiple of the stochastic solver's time.
# Neither depends on the threads, so the same command gives the same result on any number.
PATIENCE, PREMIUM = 30, 2
TYPICAL_VARIANTS = 100_000


@dataclass(frozen=True)
class Choice:
    solver: Literal["exact", "stochastic"]
    reason: str

    def __str__(self) -> str:
        return f"The solver is {self.solver}, {self.reason}."


@dataclass(frozen=True)
class Workload:
    """A fit's size. Times are CPU seconds, at the rates of a core with AVX-512."""

    samples: int
    components: int
    groups: tuple[tuple[int, int], ...]
    """For each set of traits on the same samples: the samples analysed, and the traits."""
    variants: int
    genotype_bytes: float = 0
    """In the form that products use; 0 for stored GRMs."""
    has_dosages: bool = False

    @classmethod
    def of(cls, study: Study, components: int, variants: int) -> Self:
        groups = groups_by_rows(study.designs)
        shapes = tuple((len(group[0].rows), len(group)) for group in groups)
        return cls(len(study.samples), components, shapes, variants)

    @property
    def analysed(self) -> int:
        return max(analysed for analysed, _ in self.groups)

    @property
    def exact_bytes(self) -> int:
        building = grm_bytes(self.samples, self.components) if self.genotype_bytes else 0
        return max(building, exact_bytes(self.samples, self.analysed, self.components))

    @property
    def exact_seconds(self) -> float:
        fits = sum(traits * (analysed / 4400) ** 3 for analysed, traits in self.groups)
        if self.components == 1:  # Many traits share one reduction.
            fits = min(fits, 4 * (self.samples / 4400) ** 3)
        return fits + self._vector_seconds * self.samples / 10

    @property
    def stochastic_seconds(self) -> float:
        def seconds(analysed: int, traits: int) -> float:
            # With more samples for each variant, V is harder to solve and its traces are noisier.
            spread = (analysed / self.variants) ** 0.5
            steps, probes = min(max(25 * spread, 7), 100), min(max(57 * spread, 15), 100)
            vectors = steps * (probes + traits if self.components == 1 else 3 * probes * traits)
            if self.genotype_bytes:
                return vectors * self._vector_seconds
            sums = 10 * traits * self.components * (self.components > 1)
            return packed_size(analysed) * (vectors / 30e9 + sums / 3e9)

        return sum(seconds(*group) for group in self.groups)

    @property
    def _vector_seconds(self) -> float:
        """For ZZ' times one vector of a block."""
        return self.genotype_bytes / (50e9 if self.has_dosages else 17e9)

    def choose(self, solver: Solver) -> Choice:
        if solver not in get_args(Solver):
            raise InputError(f"The solver must be auto, exact or stochastic, not {solver}.")
        if solver != "auto":
            return Choice(solver, "as asked")
        if self.exact_bytes > (budget := memory_budget()):
            needed = format_size(self.exact_bytes)
            reason = f"since the exact one needs about {needed}, and there is {format_size(budget)}"
            return Choice("stochastic", reason)
        exact, stochastic = self.exact_seconds, self.stochastic_seconds
        if exact <= max(PATIENCE, PREMIUM * stochastic):
            return Choice("exact", f"which should take about {_duration(exact)} of CPU time")
        return Choice(
            "stochastic",
            f"which should take about {_duration(stochastic)} of CPU time, where the exact one "
            f"would take {_duration(exact)}",
        )


def choose_for_grms(grms: Sequence[Grm | GrmOperator], study: Study, solver: Solver) -> Choice:
    variants = sum(grm.variants or TYPICAL_VARIANTS for grm in grms)
    choice = Workload.of(study, len(grms), variants).choose(solver)
    if all(isinstance(grm, Grm) for grm in grms):
        return choice
    if solver == "exact":
        raise InputError("Exact REML needs stored GRMs, not operators.")
    return Choice("stochastic", "since the GRMs are not stored")


def model_workload(genotypes: Genotypes, model: VariantModel, study: Study) -> Workload:
    size = float(held_bytes(genotypes)[model.variant].sum())
    workload = Workload.of(study, len(model.names), len(model.variant))
    return replace(workload, genotype_bytes=size, has_dosages=genotypes.has_dosages)


def model_matrices(
    genotypes: Genotypes,
    model: VariantModel,
    study: Study,
    solver: Solver = "auto",
    scaling: Scaling = "gcta",
) -> tuple[list[Grm] | list[GrmOperator], Choice]:
    """A model's components in the form that the chosen solver needs: stored, or as operators.

    The `scaling` is that of stored GRMs. Operators always allow for missing calls as GCTA does.
    """
    workload = model_workload(genotypes, model, study)
    choice = workload.choose(solver)
    if choice.solver == "exact":
        require_exact_memory(workload.samples, workload.analysed, workload.components)
        return component_grms(genotypes, model, scaling=scaling), choice
    workspace = Workspace(workload.samples, workload.components, study.covariates.shape[1])
    least = INTERPRETER_BYTES + passing_bytes(genotypes) + workspace.least
    require_stochastic_memory(least, workload.analysed)
    spare, ample = spare_bytes(genotypes), workspace.ample(len(study.designs))
    reserve = np.clip(max(spare - workload.genotype_bytes, spare / 3), workspace.least, ample)
    return component_operators(genotypes, model, limbs=2, reserve=float(reserve)), choice


def _duration(seconds: float) -> str:
    for unit, length in ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
