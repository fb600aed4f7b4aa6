"""GRMs as solvers see them: a size and a product, whether or not the entries are ever stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Indices
from heritas.counts import FilterCount
from heritas.genotypes import Genotypes
from heritas.genotypes.matrix import GenotypeMatrix, block_bytes
from heritas.memory import INTERPRETER_BYTES, memory_budget, table_bytes
from heritas.relatedness.matrix import Grm, Role
from heritas.relatedness.model import VariantModel
from heritas.runtime import Advance, using_threads
from heritas.samples import Samples


class Operator(Protocol):
    """A symmetric matrix. The core's solvers take any object of this shape."""

    @property
    def size(self) -> int: ...

    def multiply(self, block: Floats, /) -> Floats:
        """The matrix times a block of vectors, which is size x vectors."""


@dataclass(frozen=True, eq=False)
class GrmOperator:
    """A GRM that is known by its products and its diagonal."""

    matrix: Operator = field(repr=False)
    diagonal: Floats = field(repr=False)
    samples: Samples = field(repr=False)
    name: str = "G"
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()
    role: Role = "additive"
    variants: int | None = None
    kept_bytes: int = 0
    passing_bytes: int = 0
    """Solvers leave room for these: the memory that it holds, and that it needs for a product."""
    refinements: tuple[Callable[[], None], ...] = field(default=(), repr=False)
    """If its products are rounded for speed, calling these makes them keep seven digits."""

    def __len__(self) -> int:
        return len(self.samples)

    def __matmul__(self, block: Floats) -> Floats:
        with using_threads():
            return self.matrix.multiply(np.ascontiguousarray(block, np.float64))

    @classmethod
    def stored(cls, grm: Grm) -> Self:
        matrix = _core.PackedSymmetric(grm.values)
        labels = grm.name, grm.counts, grm.notes, grm.role, grm.variants
        return cls(matrix, grm.diagonal.astype(np.float64), grm.samples, *labels)

    @classmethod
    def of_genotypes(cls, z: GenotypeMatrix, name: str = "G") -> Self:
        operator = cls.of_sums(z.core, *z.sample_sums(), z.genotypes, name)
        return replace(
            operator,
            kept_bytes=z.kept_bytes,
            passing_bytes=passing_bytes(z.genotypes),
            refinements=(z.core.refine,),
        )

    @classmethod
    def of_sums(
        cls, products: Operator, squares: Floats, called: Floats, genotypes: Genotypes, name: str
    ) -> Self:
        """The GRM from ZZ' and `GenotypeMatrix.sample_sums`. All three add over sets of variants.

        A stored GRM divides each entry by the variants called in both samples. Here the diagonal
        does so exactly, and other entries by the number that the two call rates lead one to expect.
        """
        diagonal = squares / np.maximum(called, 1)
        scale = _row_scales(called, genotypes.summary.called)
        matrix = _core.Rescaled(products, scale, diagonal - scale**2 * squares)
        variants = genotypes.shape[1]
        return cls(matrix, diagonal, genotypes.samples, name, genotypes.counts, variants=variants)


def on_rows(grm: Grm | GrmOperator, rows: Indices) -> GrmOperator:
    """The operator on some samples, in ascending order, with no new centring."""
    if isinstance(grm, Grm):
        return GrmOperator.stored(grm.without_counts().select_samples(rows))
    if len(rows) == len(grm):
        return grm
    matrix = _core.Restricted(grm.matrix, rows)
    return replace(grm, matrix=matrix, diagonal=grm.diagonal[rows], samples=grm.samples[rows])


@dataclass(frozen=True)
class Watched:
    """A GRM's operator that reports each pass."""

    grm: GrmOperator
    advance: Advance

    @property
    def size(self) -> int:
        return len(self.grm)

    def multiply(self, block: Floats, /) -> Floats:
        self.advance(1)
        return self.grm @ block


def scaled_components(
    genotypes: Genotypes, model: VariantModel
) -> Iterator[tuple[str, Genotypes, Floats]]:
    """Each component's name, its variants, and what scales them in Z."""
    frequency = genotypes.summary.frequency
    for name, variants, shares in model.components(frequency):
        scale = np.sqrt(shares / (2 * frequency[variants] * (1 - frequency[variants])))
        yield name, genotypes.select_variants(variants), scale


def standardised_components(
    genotypes: Genotypes, model: VariantModel, *, limbs: int, reserve: float
) -> dict[str, GenotypeMatrix]:
    """Z for each component, in memory as far as the budget allows after `reserve` bytes."""
    matrices, room = {}, spare_bytes(genotypes) - reserve
    for name, view, scale in scaled_components(genotypes, model):
        matrices[name] = GenotypeMatrix(view, scale=scale, limbs=limbs, room=room)
        room -= matrices[name].kept_bytes
    return matrices


def passing_bytes(genotypes: Genotypes) -> int:
    """What it takes to stream these genotypes: their tables, and a block in its several forms."""
    rows = len(genotypes.source.samples) + len(genotypes.source.variants)
    return table_bytes(rows) + 4 * block_bytes(genotypes)


def spare_bytes(genotypes: Genotypes) -> int:
    """What is left for a solver and for kept genotypes."""
    return memory_budget() - INTERPRETER_BYTES - passing_bytes(genotypes)


def _row_scales(by_sample: Floats, by_variant: Indices) -> Floats:
    """s with 1 / (s_i s_k) in proportion to both samples' calls, and right in total over pairs."""
    pairs = (by_variant * (by_variant - 1.0)).sum()
    products = by_sample.sum() ** 2 - (by_sample**2).sum()
    variants = products / pairs if pairs else len(by_variant)
    return np.asarray(np.sqrt(variants) / np.maximum(by_sample, 1))
