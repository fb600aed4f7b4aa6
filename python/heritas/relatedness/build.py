"""GRMs from genotypes, in memory."""

import numpy as np

from heritas.cluster import worker_count
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.genotypes.view import BLOCK_BYTES
from heritas.io.grm import packed_size
from heritas.io.variant_values import VariantValues
from heritas.memory import INTERPRETER_BYTES, memory_budget, require_memory
from heritas.relatedness.bands import as_built, band_room, map_bands
from heritas.relatedness.matrix import Grm, Role, constant_counts, pair_at
from heritas.relatedness.model import VariantModel
from heritas.relatedness.recipe import Band, Coding, GrmRecipe, Room, Scaling
from heritas.runtime import progress, using_threads
from heritas.samples import Samples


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
            "vanraden" (1 with dominance) and -0.25 for "ldak".
        weights: One for each variant, or a table or Series of variant IDs and weights.
        frequencies: Of each variant's counted allele, in place of the sample's own; or a table of
            them from PLINK or GCTA. Variants without one are left out.
        coding: "dominance" (Zhu et al. 2015, AJHG 96:377), or "x" for X or Z, with equal
            variance in males and females.

    >>> import numpy as np
    >>> grm(np.array([[0, 2], [1, 1], [2, 0]])).to_numpy()
    array([[ 2.,  0., -2.],
           [ 0.,  0.,  0.],
           [-2.,  0.,  2.]])
    """
    with using_threads(threads):
        given = open_genotypes(genotypes)
        require_grm_memory(given.shape[0], 1)
        return _build(
            GrmRecipe.of(
                given,
                scaling=scaling,
                power=power,
                weights=weights,
                frequencies=frequencies,
                coding=coding,
                autosome_num=autosome_num,
            )
        )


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
            recipe = GrmRecipe.of_component(genotypes, *component, frequency, scaling)
            grms.append(_build(recipe, len(model.names), keeps_counts=False))
            advance(1)
        return grms


def grm_bytes(samples: int, grms: int) -> int:
    """The peak memory of building so many GRMs: them, one set of counts, and the working lists."""
    return int((4 * grms + 4 + 3) * packed_size(samples)) + INTERPRETER_BYTES


def require_grm_memory(samples: int, grms: int) -> None:
    require_memory(
        grm_bytes(samples, grms),
        f"Building {'a GRM' if grms == 1 else f'{grms} GRMs'} of {samples:,} samples",
        "Use fewer samples (--keep) or more memory, or build on disk with heritas.write_grm.",
    )


def uncalled_note(pairs: int, place: int, samples: Samples, name: str) -> str:
    return (
        f"{pairs:,} pairs have no variant of {name} called in both, "
        f"such as {pair_at(samples, place)}. Their entries are 0."
    )


def _build(recipe: GrmRecipe, held: int = 1, keeps_counts: bool = True) -> Grm:
    """`held` is the number of GRMs that will be in memory together."""
    if worker_count():
        whole = _from_workers(recipe)
    else:
        room = Room(max(memory_budget() - grm_bytes(len(recipe), held), BLOCK_BYTES))
        whole = recipe.rows(range(len(recipe)), room, keeps_counts)
    samples, notes = recipe.genotypes.samples, []
    if whole.uncalled:
        notes.append(uncalled_note(whole.uncalled, whole.first_uncalled, samples, recipe.name))
    role: Role = "other" if recipe.coding == "dominance" else "additive"
    counts = whole.counts if keeps_counts else None
    return Grm(
        whole.values, samples, counts, recipe.name, recipe.counts, (*notes,), role, recipe.variants
    )


def _from_workers(recipe: GrmRecipe) -> Band:
    entries, room = packed_size(len(recipe)), band_room(recipe.genotypes)
    values, counts = np.empty(entries, np.float32), np.empty(entries, np.float32)
    rows, uncalled, first_uncalled = range(len(recipe)), 0, 0
    for band in map_bands(as_built, recipe, rows, room):
        place = slice(packed_size(band.rows.start), packed_size(band.rows.stop))
        values[place], counts[place] = band.values, band.counts
        first_uncalled = first_uncalled if uncalled else band.first_uncalled
        uncalled += band.uncalled
    if counts.min() == recipe.variants:
        counts = constant_counts(recipe.variants, entries)
    return Band(rows, values, counts, uncalled, first_uncalled)
