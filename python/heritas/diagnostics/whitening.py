"""A GRM with local LD divided out, whose leading axes are those of samples and not of regions.

With Z the standardised genotypes and R their correlation within runs of neighbouring variants, it
is Z (R + ridge I)^-1 Z' / variants. Unlike pruning this keeps every variant, and a batch's errors,
which break LD, stand out the more.
"""

from dataclasses import dataclass

import numpy as np

from heritas.arrays import Float32s, Floats
from heritas.genotypes import Genotypes
from heritas.genotypes.matrix import GenotypeMatrix
from heritas.relatedness import VariantModel
from heritas.relatedness.operator import GrmOperator, standardised_components

RUN, RIDGE = 32, 0.1
MOST_SAMPLES = 1000
"""That the correlations are taken from."""
RUNS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class _Whitened:
    size: int
    z: GenotypeMatrix
    inverses: Float32s

    def multiply(self, block: Floats, /) -> Floats:
        loadings = self.z.transposed_times(block)
        weighted = self.inverses @ _in_runs(loadings.astype(np.float32))
        return self.z.times(weighted.reshape(-1, block.shape[1])[: len(loadings)]) / len(loadings)


def whitened_grm(genotypes: Genotypes, reserve: float) -> GrmOperator:
    """`reserve` is the memory to leave for other work. The diagonal is given as its mean."""
    samples, variants = genotypes.shape
    model, held = VariantModel.single(variants), reserve + 4 * RUN * variants
    (z,) = standardised_components(genotypes, model, limbs=2, reserve=held).values()
    some = genotypes.select_samples(np.arange(0, samples, -(-samples // MOST_SAMPLES)))
    inverses = []
    for first in range(0, variants, RUN * RUNS_AT_ONCE):
        chosen = slice(first, first + RUN * RUNS_AT_ONCE)
        values = some.dosages(chosen) - z.centre[chosen, None].astype(np.float32)
        runs = _in_runs(np.nan_to_num(values) * z.scale[chosen, None].astype(np.float32))
        inverses.append(_inverse_correlations(runs))
    matrix = _Whitened(samples, z, np.concatenate(inverses))
    diagonal = 1 - RIDGE * np.einsum("rii->ri", matrix.inverses).ravel()[:variants].mean()
    return GrmOperator(matrix, np.full(samples, float(diagonal)), genotypes.samples)


def _inverse_correlations(runs: Float32s) -> Float32s:
    """Each run's correlations are shrunk by the share of them that is noise."""
    samples, identity = runs.shape[2], np.eye(RUN, dtype=np.float32)
    products = runs @ runs.transpose(0, 2, 1) / samples
    between = products * (1 - identity)
    squares = np.einsum("rij,rij->r", between, between)[:, None, None]
    noise = np.einsum("rii->r", products)[:, None, None] ** 2 / samples
    noise_share = noise / np.maximum(squares, np.maximum(noise, 1e-9))
    shrunk = products - noise_share * between
    return np.asarray(np.linalg.inv(shrunk + RIDGE * identity), np.float32)


def _in_runs(by_variant: Float32s) -> Float32s:
    padded = np.pad(by_variant, ((0, -len(by_variant) % RUN), (0, 0)))
    return padded.reshape(-1, RUN, by_variant.shape[1])
