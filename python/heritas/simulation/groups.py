"""The families that share an environment, and the populations whose means differ."""

from functools import cached_property

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.io.cells import MISSING, as_text
from heritas.io.frames import TableLike, sample_table
from heritas.simulation.genotypes import SimulatedSource

# The extended families of Evans et al. (2018) are joined by pairs above this.
CLOSE_RELATIVES = 0.2


class Groups:
    """From tables of labels if there are any, and otherwise from the genotypes."""

    def __init__(
        self,
        genotypes: Genotypes,
        families: TableLike | None = None,
        populations: TableLike | None = None,
    ) -> None:
        self._genotypes, self._families, self._populations = genotypes, families, populations
        self._guesses: list[str] = []

    @property
    def notes(self) -> list[str]:
        """Where the groups that have been used came from, and which labels have not been used."""
        return self._guesses + [
            f"--{stem}-labels had no effect on the traits, since --{option} is 0."
            for stem, labels, use, option in (
                ("family", self._families, "family", "shared-environment"),
                ("population", self._populations, "gradient", "shift"),
            )
            if labels is not None and use not in vars(self)
        ]

    @cached_property
    def family(self) -> Indices:
        """A code for each sample. One without a label is a family of its own."""
        fid = self._genotypes.samples.fid
        if self._families is not None:
            labels = self._labels(self._families, "family")
        elif fid is not None and _are_groups(labels := np.where(fid == "0", "", fid)):
            self._guesses.append("Samples with the same FID share an environment.")
        else:
            labels = self._extended_families()
            self._guesses.append(
                f"Samples joined by pairs related above {CLOSE_RELATIVES} share an environment."
            )
        if not _are_groups(labels):
            raise InputError(
                "A shared environment needs several families, but the samples are all in one or "
                "all apart. Simulate some with --families, or name them with --family-labels."
            )
        codes = pd.factorize(labels)[0]
        return np.unique(
            np.where(labels == "", -1 - np.arange(len(codes)), codes), return_inverse=True
        )[1]

    @cached_property
    def population(self) -> Indices | None:
        """A code for each sample, if several populations are known."""
        source = self._genotypes.source
        if self._populations is None:
            if isinstance(source, SimulatedSource) and source.population.any():
                return source.population[self._genotypes.sample_index]
            return None
        labels = self._labels(self._populations, "population")
        if absent := int((labels == "").sum()):
            raise InputError(f"--population-labels has no label for {absent:,} of the samples.")
        return pd.factorize(labels)[0]

    @cached_property
    def gradient(self) -> Floats:
        """Evenly spaced values for the populations, or else the first PC, with variance 1."""
        if self.population is None:
            from heritas.ancestry import pca

            values = pca(self._genotypes, pcs=1).eigenvectors[:, 0]
            self._guesses.append("No populations were given, so the shift follows the first PC.")
        elif np.ptp(values := self.population.astype(np.float64)) == 0:
            raise InputError("A shift needs at least two populations.")
        return np.asarray((values - values.mean()) / values.std())

    def _labels(self, data: TableLike, stem: str) -> np.ndarray:
        table = sample_table(data, self._genotypes.samples, stem)
        if len(table.names) != 1:
            raise InputError(
                f"--{stem}-labels takes sample IDs and one column of labels, but "
                f"{table.samples.origin} has {len(table.names)}."
            )
        labels = as_text(table.values[table.names[0]])[table.positions]
        return np.where((table.positions < 0) | pd.Index(labels).isin(MISSING), "", labels)

    def _extended_families(self) -> np.ndarray:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        from heritas.relatedness import related_pairs

        maf, size = self._genotypes.summary.maf, self._genotypes.shape[0]
        common = self._genotypes.select_variants(maf >= min(0.05, maf.max()))
        pairs = related_pairs(common, CLOSE_RELATIVES)
        links = coo_array((np.ones(len(pairs)), (pairs.first, pairs.second)), (size, size))
        return np.asarray(connected_components(links, directed=False)[1].astype(str))


def _are_groups(labels: np.ndarray) -> bool:
    sizes = pd.Series(labels[labels != ""]).value_counts()
    return bool(len(sizes) and 1 < sizes.max() < len(labels))
