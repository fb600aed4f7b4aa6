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
from heritas.genotypes.chromosomes import plain_label
from heritas.genotypes.filters import require_between
from heritas.genotypes.matrix import GenotypeMatrix
from heritas.io.loadings import checked_loadings, read_loadings
from heritas.runtime import using_threads
from heritas.samples import Samples

# With fewer of the variants, a mean over those that are left says little about the whole.
LEAST_OVERLAP = 0.5
UNSEEN_ALLELES = ["0", "."]
"""What PLINK and VCF write for the allele that none of a file's samples has."""
ALLELES = ["allele", "other_allele"]


@dataclass(frozen=True, eq=False)
class Projection:
    """Scores on the scale of the eigenvectors that the loadings came with."""

    scores: Floats = field(repr=False)
    """Samples x PCs, with NaN for a sample that has no call."""
    samples: Samples = field(repr=False)
    variants: int
    counts: tuple[FilterCount, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        blank = self.samples.iid[np.isnan(self.scores[:, 0])]
        note = f"Samples with no call at these variants have no scores: {listed(blank)}."
        return (note,) * bool(len(blank))

    def to_frame(self) -> pd.DataFrame:
        """FID, IID and a column for each PC."""
        return score_table(self.samples, self.scores)


def project(
    genotypes: GenotypesLike,
    loadings: Pca | pd.DataFrame | PathLike,
    *,
    pcs: int | None = None,
    threads: int | None = None,
) -> Projection:
    """Place samples on earlier PCs: a `Pca` of genotypes, its table of loadings, or that file.

    Variants are matched by their alleles, in either order, and by ID or else by position.

    Args:
        pcs: How many of the leading PCs. By default, all.
    """
    table = _table_of(loadings)
    names = table.filter(regex=r"^PC\d+$").columns
    if not isinstance(pcs, int | np.integer | None):
        raise InputError(f"The number of PCs must be an integer, not {pcs!r}.")
    require_between("--pcs", pcs, 1, len(names))
    with using_threads(threads):
        view = open_genotypes(genotypes)
        variants, rows, is_swapped = _match(view.variants, table)
        view, table = view.select_variants(variants, "no loading"), table.iloc[rows]
        frequency = np.where(is_swapped, 1 - table.frequency, table.frequency)
        scale = np.where(is_swapped, -1, 1) / np.sqrt(2 * frequency * (1 - frequency))
        z = GenotypeMatrix(view, centre=2 * frequency, scale=scale)
        sums, called = z.times(table[names[:pcs]].to_numpy()), z.sample_sums()[1]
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
        own, known = (_identities(frame, keys) for frame in (variants, table))
        forms = _spellings(known, bool((own.allele == "0").any()))
        on = [*keys, *ALLELES]
        own, forms = (frame.drop_duplicates(on, keep=False) for frame in (own, forms))
        found = own.merge(forms, on=on, suffixes=("", "_loading"))
        matches.append(found.drop_duplicates("row_loading", keep=False))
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
    return shared.row.to_numpy(), shared.row_loading.to_numpy(), shared.is_swapped.to_numpy()


def _identities(variants: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each variant's `keys`, alleles and row, spelt in one way."""
    alleles = {name: variants[name].astype(str).str.upper() for name in ALLELES}
    frame = variants[keys].assign(**alleles, row=np.arange(len(variants)))
    frame["allele"] = frame.allele.mask(frame.allele.isin(UNSEEN_ALLELES), "0")
    if "chromosome" in keys:
        frame["chromosome"] = frame.chromosome.map(
            {c: plain_label(c) for c in set(frame.chromosome)}
        )
    return frame


def _spellings(known: pd.DataFrame, may_be_unseen: bool) -> pd.DataFrame:
    """The variants with their alleles in both orders.

    To leave out those that do not vary among a few new samples would bias their scores.
    """
    swapped = known.assign(allele=known.other_allele, other_allele=known.allele, is_swapped=True)
    forms = pd.concat([known.assign(is_swapped=False), swapped])
    if not may_be_unseen:
        return forms
    # Some files call their alleles 0 and 1.
    return pd.concat([forms, forms[(forms[ALLELES] != "0").all(axis=1)].assign(allele="0")])
