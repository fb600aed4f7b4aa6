"""GRMs from genotypes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Indices
from heritas.errors import InputError
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.genotypes.view import BLOCK_BYTES
from heritas.io.grm import packed_size
from heritas.io.variant_values import VariantValues, read_frequencies, read_weights
from heritas.memory import INTERPRETER_BYTES, memory_budget, require_memory
from heritas.relatedness.matrix import Grm, Role, constant_counts
from heritas.relatedness.model import VariantModel
from heritas.runtime import progress, using_threads

Scaling = Literal["gcta", "vanraden", "ldak"]
Coding = Literal["additive", "dominance", "x"]

DEFAULT_POWER: dict[Scaling, float] = {"gcta": -1.0, "vanraden": 0.0, "ldak": -0.25}
# Wide windows give the int8 planner more weights to group, and so longer blocks.
WINDOW_VARIANTS = 56_000


def grm(
    genotypes: GenotypesLike,
    *,
    scaling: Scaling = "gcta",
    power: float | None = None,
    weights: VariantValues | None = None,
    frequencies: VariantValues | None = None,
    coding: Coding = "additive",
    autosome_num: int | None = None,
    threads: int | None = None,
) -> Grm:
    """The genomic relationship matrix of the autosomal variants that vary.

    By default A_ik = mean of z_ij z_kj over the variants called in both samples, with
    z = (x - 2p) / sqrt(2p(1 - p)) (Yang et al. 2010, Nature Genetics 42:565).

    Args:
        scaling: "vanraden" divides the summed products by the summed 2p(1 - p) (VanRaden 2008,
            J Dairy Sci 91:4414). "ldak" sets missing calls to the mean and the mean diagonal to 1.
        power: Of 2p(1 - p) in the variance of each allelic effect. By default -1 for "gcta", 0 for
            "vanraden" and -0.25 for "ldak".
        weights: One for each variant, or a table of variant IDs and weights.
        frequencies: Of each variant's counted allele, in place of the sample's own; or a table of
            them from PLINK or GCTA. Variants without one are left out.
        coding: "dominance" (Zhu et al. 2015, AJHG 96:377), or "x" for the X chromosome, with equal
            variance in males and females.

    >>> import numpy as np
    >>> grm(np.array([[0, 2], [1, 1], [2, 0]])).to_numpy()
    array([[ 2.,  0., -2.],
           [ 0.,  0.,  0.],
           [-2.,  0.,  2.]])
    """
    for name, value, kind in ("scaling", scaling, Scaling), ("coding", coding, Coding):
        if value not in get_args(kind):
            raise InputError(f"The {name} must be one of {', '.join(get_args(kind))}: not {value}.")
    with using_threads(threads):
        given = open_genotypes(genotypes)
        require_grm_memory(given.shape[0], 1)
        view = given.x_chromosome(autosome_num) if coding == "x" else given.autosomes(autosome_num)

        if weights is not None:
            weights = read_weights(weights, given.variants)[view.variant_positions_in(given)]
            view, weights = view.select_variants(weights > 0, "no weight"), weights[weights > 0]
        if frequencies is not None:
            frequency = read_frequencies(frequencies, given.variants)
            frequency = frequency[view.variant_positions_in(given)]
        else:
            frequency = _x_frequency(view) if coding == "x" else view.summary.frequency
        model = VariantModel.single(view.shape[1], {"x": "X", "dominance": "D"}.get(coding, "G"))
        model = model.weighted(weights, power=DEFAULT_POWER[scaling] if power is None else power)

        is_known, varies = ~np.isnan(frequency), (frequency > 0) & (frequency < 1)
        left = view.select_variants(is_known, None if is_known.all() else "no supplied frequency")
        left = left.select_variants(varies[is_known], "monomorphic or never called")
        if left.shape[1] == 0:
            raise InputError("No variant is left that varies among the samples.")
        (component,) = model.components(frequency)
        result = _build(view, *component, frequency, scaling, coding)
        return replace(result, counts=left.counts)


def component_grms(
    genotypes: Genotypes,
    model: VariantModel,
    *,
    scaling: Scaling = "gcta",
    threads: int | None = None,
) -> list[Grm]:
    """A GRM for each component of a model that was made for these genotypes, chromosomes and all.

    Each reads only its own variants, and keeps no counts of them.
    """
    with using_threads(threads), progress("GRMs", len(model.names)) as advance:
        require_grm_memory(genotypes.shape[0], len(model.names))
        frequency = genotypes.summary.frequency
        grms = []
        for component in model.components(frequency):
            grms.append(_build(genotypes, *component, frequency, scaling).without_counts())
            advance(1)
        return grms


def grm_bytes(samples: int, grms: int) -> int:
    """The peak memory of building so many GRMs: them, one set of counts, and the working lists."""
    return int((4 * grms + 4 + 3) * packed_size(samples)) + INTERPRETER_BYTES


def require_grm_memory(samples: int, grms: int) -> None:
    require_memory(
        grm_bytes(samples, grms),
        f"Building {'a GRM' if grms == 1 else f'{grms} GRMs'} of {samples:,} samples",
        "Use fewer samples (--keep), or more memory.",
    )


def _build(
    genotypes: Genotypes,
    name: str,
    variants: Indices,
    shares: Floats,
    frequency: Floats,
    scaling: Scaling,
    coding: Coding = "additive",
) -> Grm:
    view, frequency = genotypes.select_variants(variants), frequency[variants]
    samples, entries = view.shape[0], packed_size(view.shape[0])
    values = np.zeros(entries, np.float32)
    counts = None if scaling == "ldak" else np.zeros(entries, np.float32)
    accumulator = _core.GrmAccumulator(values, counts)
    add, block_bytes = _adder(accumulator, view, frequency, shares, coding)
    with progress(f"GRM {name}", len(variants)) as advance:
        for block in view.block_ranges(block_bytes):
            add(block)
            advance(block.stop - block.start)
        if not accumulator.finish() or counts is None:
            counts = constant_counts(len(variants), entries)
    role: Role = "other" if coding == "dominance" else "additive"
    result = Grm(values, view.samples, counts, name, view.counts, (), role, len(variants))

    if coding == "x":
        factors = np.where(view.sex == 1, np.sqrt(0.5), 1).astype(np.float32)
        for row in range(samples):
            values[packed_size(row) : packed_size(row + 1)] *= factors[row] * factors[: row + 1]
    if scaling == "ldak" and (mean_diagonal := result.diagonal.mean(dtype=np.float64)) > 0:
        values /= mean_diagonal
    if counts.strides != (0,) and counts.min() == 0:
        note = (
            f"{np.count_nonzero(counts == 0):,} pairs have no variant of {name} called in both, "
            f"such as {result.pair_at(int(counts.argmin()))}. Their entries are 0."
        )
        return replace(result, notes=(note,))
    return result


def _adder(
    accumulator: _core.GrmAccumulator,
    view: Genotypes,
    frequency: Floats,
    shares: Floats,
    coding: Coding,
) -> tuple[Callable[[slice], None], int]:
    """The function that adds a block of variants, and the bytes that a block should hold."""
    samples, means, heterozygosity = view.shape[0], 2 * frequency, 2 * frequency * (1 - frequency)
    weights = shares / heterozygosity
    if coding == "dominance":
        if view.has_dosages:
            raise InputError("A dominance GRM needs hard calls, but these genotypes are dosages.")
        by_code = np.column_stack([2 * means - 2, np.nan * means, means, 0 * means])
        centred = (by_code - means[:, None] ** 2 / 2).astype(np.float32)
        return lambda block: accumulator.add_dosages(
            _core.unpack(view.calls(block), samples, centred[block]),
            0 * means[block],
            weights[block] / heterozygosity[block],
        ), BLOCK_BYTES // 16
    if view.has_dosages:
        return lambda block: accumulator.add_dosages(
            view.dosages(block), means[block], weights[block]
        ), BLOCK_BYTES
    # A window is held twice, and once more while its samples are being selected.
    room = max(memory_budget() - grm_bytes(samples, 1), BLOCK_BYTES) // 3
    return lambda block: accumulator.add_calls(
        view.calls(block), means[block], weights[block]
    ), min(WINDOW_VARIANTS * -(-samples // 4), room)


def _x_frequency(view: Genotypes) -> Floats:
    """A male has one X, though he is coded 0 or 2."""
    if (view.sex == 0).any():
        unknown = view.samples.iid[view.sex == 0]
        raise InputError(
            f"An X-chromosome GRM needs every sample's sex, but that of {len(unknown):,} is "
            f"unknown, such as {unknown[0]}. Fill it in, or leave them out with --remove."
        )
    copies, chromosomes = np.zeros((2, view.shape[1]))
    for ploidy in np.unique(view.sex):
        summary = view.select_samples(view.sex == ploidy).summary
        copies += ploidy * summary.called * summary.frequency
        chromosomes += ploidy * summary.called
    return np.asarray(copies / np.maximum(chromosomes, 1))
