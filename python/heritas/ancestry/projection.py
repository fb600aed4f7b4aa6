"""New samples on principal components that were found without them."""

import os
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from heritas.ancestry.result import Pca, score_table
from heritas.arrays import Floats, Indices, Mask, PathLike
from heritas.counts import FilterCount
from heritas.errors import InputError, listed
from heritas.genotypes import GenotypesLike, open_genotypes
from heritas.genotypes.matrix import GenotypeMatrix
from heritas.io.loadings import checked_loadings, read_loadings
from heritas.runtime import using_threads
from heritas.samples import Samples

# With fewer of the variants, a mean over those that are left says little about the whole.
LEAST_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Projection:
    """Scores on the scale of the eigenvectors that the loadings came with."""

    scores: Floats = field(repr=False)
    """Samples x PCs, with NaN for a sample that has no call."""
    samples: Samples = field(repr=False)
    variants: int
    counts: tuple[FilterCount, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """FID, IID and a column for each PC."""
        return score_table(self.samples, self.scores)


def project(
    genotypes: GenotypesLike, loadings: Pca | pd.DataFrame | PathLike, *, threads: int | None = None
) -> Projection:
    """Place samples on earlier PCs: a `Pca` of genotypes, its table of loadings, or that file.

    Variants are matched by their alleles, in either order, and by ID or else by position.
    """
    table = _table_of(loadings)
    with using_threads(threads):
        view = open_genotypes(genotypes)
        variants, rows, is_swapped = _match(view.variants, table)
        view, table = view.select_variants(variants, "no loading"), table.iloc[rows]
        frequency = np.where(is_swapped, 1 - table.frequency, table.frequency)
        scale = np.where(is_swapped, -1, 1) / np.sqrt(2 * frequency * (1 - frequency))
        z = GenotypeMatrix(view, centre=2 * frequency, scale=scale)
        sums, called = z.times(table.filter(regex=r"^PC\d+$").to_numpy()), z.sample_sums()[1]
    scores = sums / np.where(called > 0, called, np.nan)[:, None]
    return Projection(scores, view.samples, len(rows), view.counts)


def _table_of(loadings: Pca | pd.DataFrame | PathLike) -> pd.DataFrame:
    if isinstance(loadings, str | os.PathLike):
        return read_loadings(loadings)
    table = loadings.loadings if isinstance(loadings, Pca) else loadings
    if table is None:
        raise InputError("PCs of a stored GRM have no loadings. Find them from genotypes instead.")
    return checked_loadings(table, "the loadings")


def _match(variants: pd.DataFrame, table: pd.DataFrame) -> tuple[Indices, Indices, Mask]:
    """The shared variants' places in both tables, and whether their alleles are swapped."""
    matches = []
    for keys in ["id"], ["chromosome", "position"]:
        own, other = (_identities(frame, keys) for frame in (variants, table))
        matches.append(own.merge(other, on=[*keys, "first", "second"], suffixes=("", "_loading")))
        if len(matches[-1]) == len(table):
            break
    shared = max(matches, key=len)
    if len(shared) < LEAST_OVERLAP * len(table):
        raise InputError(
            f"Only {len(shared):,} of the {len(table):,} variants with loadings are in the "
            f"genotypes with the same alleles. IDs with loadings: {listed(table.id)}. In the "
            f"genotypes: {listed(variants.id)}. Check the genome build and the strand, or find "
            "the PCs again on the shared variants (--extract)."
        )
    is_swapped = shared.allele != shared.allele_loading
    return shared.row.to_numpy(), shared.row_loading.to_numpy(), is_swapped.to_numpy()


def _identities(variants: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The variants that `keys` and the pair of alleles single out."""
    allele, other = (variants[name].astype(str).str.upper() for name in ("allele", "other_allele"))
    frame = variants[keys].assign(
        first=allele.where(allele < other, other), second=other.where(allele < other, allele)
    )
    if "chromosome" in keys:
        frame["chromosome"] = frame.chromosome.astype(str).str.lower().str.removeprefix("chr")
    is_single = ~frame.duplicated(keep=False)
    return frame.assign(allele=allele, row=np.arange(len(frame)))[is_single]
