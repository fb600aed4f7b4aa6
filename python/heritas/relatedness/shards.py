"""A model's GRMs as operators on genotypes, whose variants are shared out if there is a cluster."""

from dataclasses import dataclass, field, replace
from weakref import WeakSet

import numpy as np

from heritas.arrays import Floats
from heritas.cluster import Tasks, worker_count
from heritas.genotypes import Genotypes
from heritas.genotypes.matrix import GenotypeMatrix
from heritas.relatedness.model import VariantModel
from heritas.relatedness.operator import (
    GrmOperator,
    passing_bytes,
    scaled_components,
    spare_bytes,
    standardised_components,
)

_in_this_process: WeakSet[GenotypeMatrix] = WeakSet()


def component_operators(
    genotypes: Genotypes, model: VariantModel, *, limbs: int, reserve: float
) -> list[GrmOperator]:
    """Genotypes stay in memory, here or on the workers, as far as it allows after `reserve`."""
    if not (workers := worker_count()):
        matrices = standardised_components(genotypes, model, limbs=limbs, reserve=reserve)
        return [GrmOperator.of_genotypes(z, name) for name, z in matrices.items()]

    shards: list[_Shard] = []
    components = []
    for name, view, scale in scaled_components(genotypes, model):
        runs = np.array_split(np.arange(len(scale)), min(workers, len(scale)))
        components.append((name, view, range(len(shards), len(shards) + len(runs))))
        shards += [_Shard(view.select_variants(run), scale[run], limbs, reserve) for run in runs]
    tasks, operators = Tasks(shards), []
    for name, view, places in components:
        squares, called = sum(tasks.map(_sample_sums, places), np.zeros((2, view.shape[0])))
        products = _SumOfShards(view.shape[0], tasks, places)
        operator = GrmOperator.of_sums(products, squares, called, view, name)
        operators.append(
            replace(operator, passing_bytes=passing_bytes(view), refinements=(products.refine,))
        )
    return operators


@dataclass(eq=False)
class _Shard:
    genotypes: Genotypes
    scale: Floats
    limbs: int
    reserve: float
    _matrix: GenotypeMatrix | None = field(default=None, init=False)

    @property
    def matrix(self) -> GenotypeMatrix:
        """A worker that takes over a lost one's shard may have no room, and then streams it."""
        if self._matrix is None:
            taken = self.reserve + sum(matrix.kept_bytes for matrix in _in_this_process)
            room = spare_bytes(self.genotypes) - taken
            self._matrix = GenotypeMatrix(
                self.genotypes, scale=self.scale, limbs=self.limbs, room=room
            )
            _in_this_process.add(self._matrix)
        return self._matrix


@dataclass
class _SumOfShards:
    """ZZ', added up in a fixed order."""

    size: int
    tasks: Tasks[list[_Shard]]
    places: range
    is_refined: bool = False

    def refine(self) -> None:
        self.is_refined = True

    def multiply(self, block: Floats, /) -> Floats:
        products = self.tasks.map(
            _multiply, ((place, block, self.is_refined) for place in self.places)
        )
        return sum(products, np.zeros_like(block))


def _sample_sums(shards: list[_Shard], place: int) -> Floats:
    return np.array(shards[place].matrix.sample_sums())


def _multiply(shards: list[_Shard], item: tuple[int, Floats, bool]) -> Floats:
    place, block, is_refined = item
    if is_refined:
        shards[place].matrix.core.refine()
    return shards[place].matrix.multiply(block)
