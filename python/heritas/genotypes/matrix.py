"""Centred and scaled genotypes as a matrix that multiplies blocks of vectors, both ways."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritas import _core
from heritas.arrays import Floats
from heritas.genotypes.view import Genotypes
from heritas.memory import memory_budget
from heritas.runtime import using_threads

# A block should be deep enough to repay writing its share of the product, and long enough to
# repay starting the threads.
BLOCK_VARIANTS = 4096
LEAST_BLOCK_BYTES = 16 << 20
VARIANT_BYTES = 64


class GenotypeMatrix:
    """Z, samples x variants, with Z_ij = scale_j (x_ij - centre_j), and 0 for a missing call.

    As an operator, with `size` and `multiply`, it is ZZ'.

    Args:
        centre: By default each variant's mean.
        limbs: The int8 digits that each vector is rounded to: 2 give products 4 decimal digits and
            3 give 7, relative to a vector's largest entry. Dosages always use float32.
        room: The bytes of genotypes that may stay in memory. The rest is read at every product.

    >>> from heritas import open_genotypes
    >>> matrix = GenotypeMatrix(open_genotypes(np.array([[0, 2], [1, 2], [2, 2]])))
    >>> matrix.transposed_times(np.array([1.0, 2.0, 4.0])).round(5)
    array([3., 0.])
    """

    def __init__(
        self,
        genotypes: Genotypes,
        *,
        centre: Floats | None = None,
        scale: Floats | None = None,
        limbs: int = 3,
        room: float = 0,
    ) -> None:
        self.genotypes, self.size = genotypes, genotypes.shape[0]
        self.centre = 2 * genotypes.summary.frequency if centre is None else centre
        self.scale = np.ones(genotypes.shape[1]) if scale is None else scale
        self._ranges = list(genotypes.block_ranges(block_bytes(genotypes)))
        edges = [0] + [block.stop for block in self._ranges]
        sizes = np.r_[0, np.cumsum(held_bytes(genotypes))][edges] if room > 0 else np.zeros(1)
        kept = int(np.searchsorted(sizes, max(room, 0), "right")) - 1
        self.kept_bytes = int(sizes[kept])
        self.is_streamed = kept < len(self._ranges)
        # The supplier must not refer to this object, or the core's hold on it would never end.
        read = partial(_read_block, genotypes, self.centre, self.scale)
        self.core = _core.GenotypeMatrix(
            self.size, edges, _supplier(read, self._ranges, kept), limbs
        )

    def transposed_times(self, by_sample: NDArray[Any]) -> Floats:
        """Z'V, for a vector or a block of them."""
        return _apply(self.core.transposed_times, by_sample)

    def times(self, by_variant: NDArray[Any]) -> Floats:
        """ZU"""
        return _apply(self.core.times, by_variant)

    def multiply(self, block: Floats) -> Floats:
        """ZZ'V, in one pass."""
        return _apply(self.core.multiply, block)

    def sample_sums(self) -> tuple[Floats, Floats]:
        """Each sample's sum of squares in Z, and its number of called variants."""
        view = self.genotypes
        squares, missing = np.zeros((2, self.size))
        with using_threads():
            for block in view.reported_blocks("Summing by sample"):
                centre, scale = self.centre[block, None], self.scale[block, None]
                if view.has_dosages:
                    values = view.dosages(block) - centre.astype(np.float32)
                    is_missing = np.isnan(values)
                    values[is_missing] = 0
                    squares += (scale[:, 0] ** 2).astype(np.float32) @ np.square(values, out=values)
                    missing += is_missing.sum(axis=0)
                    continue
                calls, by_code = view.calls(block), (scale * ([2, 0, 1, 0] - centre)) ** 2
                is_missing = np.tile(np.array([0, 1, 0, 0], np.float32), (len(calls), 1))
                by_code[:, 1] = 0
                squares += _core.sum_by_sample(calls, self.size, by_code.astype(np.float32))
                if view.code_counts[block, 1].any():
                    missing += _core.sum_by_sample(calls, self.size, is_missing)
        return squares, view.shape[1] - missing


def held_bytes(genotypes: Genotypes) -> Floats:
    """The memory that each variant takes once it is ready for products."""
    samples, variants = genotypes.shape
    if genotypes.has_dosages:
        return np.full(variants, 4.0 * samples)
    two, missing, _, none = genotypes.code_counts.T
    others, most_listed = samples - np.maximum(two, none), _core.SPARSE_SHARE * samples
    dense_row, index = -(-samples // 512) * 128, samples / 4096
    for_missing = np.where(missing > most_listed, dense_row, 2.0 * missing)
    held = np.where(others <= most_listed, 2.0 * others, dense_row + for_missing)
    return held + index + VARIANT_BYTES


def block_bytes(genotypes: Genotypes) -> int:
    """The size of a block as it is read. Up to four times as much is in use while it is."""
    wanted = BLOCK_VARIANTS * genotypes.shape[0] // 4
    return min(max(wanted, LEAST_BLOCK_BYTES), memory_budget() // 32)


def _read_block(view: Genotypes, centre: Floats, scale: Floats, run: slice) -> _core.GenotypeBlock:
    if view.has_dosages:
        return _core.block_of_dosages(view.dosages(run), centre[run], scale[run])
    return _core.block_of_calls(view.calls(run), view.shape[0], centre[run], scale[run])


def _supplier(
    read: Callable[[slice], _core.GenotypeBlock], ranges: list[slice], kept: int
) -> Callable[[int], _core.GenotypeBlock]:
    blocks: dict[int, _core.GenotypeBlock] = {}

    def supply(index: int) -> _core.GenotypeBlock:
        block = blocks.get(index) or read(ranges[index])
        if index < kept:
            blocks[index] = block
        return block

    return supply


def _apply(product: Callable[[Floats], Floats], vectors: NDArray[Any]) -> Floats:
    block = np.ascontiguousarray(vectors, np.float64)
    with using_threads():
        return product(block) if block.ndim == 2 else product(block[:, None])[:, 0]
