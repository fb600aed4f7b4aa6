"""The leading eigenvectors of a GRM, stored or implied by genotypes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heritas import _core
from heritas.ancestry.result import Pca, pc_names
from heritas.arrays import Floats
from heritas.errors import InputError
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.genotypes.filters import keep_variants
from heritas.genotypes.matrix import GenotypeMatrix
from heritas.genotypes.view import BLOCK_BYTES
from heritas.memory import INTERPRETER_BYTES, require_memory
from heritas.relatedness.matrix import Grm
from heritas.relatedness.model import VariantModel
from heritas.relatedness.operator import GrmOperator, Operator, Watched, standardised_components
from heritas.relatedness.recipe import GrmRecipe, Room
from heritas.runtime import progress, using_threads

DEFAULT_PCS = 10
TOLERANCE = 1e-6
MAX_PASSES = 2000
# Up to here, building ZZ' takes less time than the passes over the genotypes that it saves.
MOST_STORED = 2000


def pca(
    data: Grm | GrmOperator | GenotypesLike,
    *,
    pcs: int = DEFAULT_PCS,
    autosome_num: int | None = None,
    threads: int | None = None,
) -> Pca:
    """Principal components (Patterson et al. 2006, PLoS Genet 2:e190), by block Lanczos.

    Genotypes need no stored GRM, and give a result with loadings. They are not pruned for
    LD. For GRM files, pass `read_grm(prefix)`.

    >>> import numpy as np
    >>> calls = np.array([[0, 0, 0, 1], [0, 0, 1, 0], [2, 2, 1, 2], [2, 2, 2, 1]])
    >>> pca(calls, pcs=1).to_frame().PC1.abs().round(3).tolist()
    [0.5, 0.5, 0.5, 0.5]
    """
    with using_threads(threads):
        if isinstance(data, Grm | GrmOperator):
            _check_size(len(data), pcs)
            return _decompose(GrmOperator.stored(data) if isinstance(data, Grm) else data, pcs)
        view = open_genotypes(data)
        _check_size(view.shape[0], pcs)
        return _from_genotypes(view.autosomes(autosome_num), pcs)


def _from_genotypes(view: Genotypes, pcs: int) -> Pca:
    view = keep_variants(view, view.summary.maf > 0, "monomorphic or never called")
    reserve = _working_bytes(view.shape[0], pcs) + 32 * pcs * view.shape[1]
    model = VariantModel.single(view.shape[1])
    (z,) = standardised_components(view, model, limbs=3, reserve=reserve).values()
    squares, called = z.sample_sums()
    is_wide = view.shape[0] <= min(MOST_STORED, view.shape[1] / 10)
    products = _stored_products(view) if is_wide else z.core
    result = _decompose(GrmOperator.of_sums(products, squares, called, view, "G"), pcs)
    return replace(result, loadings=_loadings(z, called, result))


def _stored_products(view: Genotypes) -> Operator:
    """ZZ', with missing calls at the mean as in the products of genotypes."""
    samples, variants = view.shape
    recipe = GrmRecipe(
        view, view.summary.frequency, np.full(variants, float(variants)), "G", (), "ldak"
    )
    return _core.PackedSymmetric(recipe.rows(range(samples), Room(BLOCK_BYTES)).values)


def _decompose(grm: GrmOperator, pcs: int) -> Pca:
    with progress("Principal components") as advance:
        values, vectors, residuals, converged, passes = _core.leading_eigenpairs(
            Watched(grm, advance), pcs, TOLERANCE, MAX_PASSES, 0
        )
    # A sign is arbitrary. This choice is the same from a GRM as from its genotypes.
    vectors *= np.where((vectors**3).sum(axis=0) < 0, -1, 1)
    trace = float(grm.diagonal.sum())
    return Pca(values, vectors, grm.samples, trace, residuals, converged, passes, grm.counts)


def _loadings(z: GenotypeMatrix, called: Floats, result: Pca) -> pd.DataFrame:
    """Scaled so that a sample's score is the mean, over its called variants, of z times these."""
    values = result.eigenvalues
    inverse = np.divide(1, values, out=np.zeros_like(values), where=values > TOLERANCE * values[0])
    relative_rates = np.maximum(called, 1) / z.genotypes.shape[1]
    loadings = z.transposed_times(result.eigenvectors / relative_rates[:, None]) * inverse
    table = z.genotypes.variants[["chromosome", "position", "id", "allele", "other_allele"]]
    by_pc = pd.DataFrame(loadings, columns=pc_names(len(values)), copy=False)
    return table.assign(frequency=z.centre / 2).join(by_pc)


def _check_size(samples: int, pcs: int) -> None:
    if not (isinstance(pcs, int | np.integer) and 1 <= pcs <= samples):
        raise InputError(
            f"The number of PCs must be an integer from 1 to the {samples:,} samples, not {pcs!r}."
        )
    require_memory(
        INTERPRETER_BYTES + _working_bytes(samples, pcs),
        f"Finding {pcs:,} PCs of {samples:,} samples",
        "Ask for fewer with --pcs, or allow more memory.",
    )


def _working_bytes(samples: int, pcs: int) -> int:
    """The Lanczos basis at a restart, the blocks of a product, and the result."""
    return samples * (4 * (4 * pcs + 152) + 1024 + 24 * pcs)
