"""Who is in a simulated cohort, and how they inherit the founders' haplotypes."""

import numpy as np
from numpy.typing import NDArray

from heritas.arrays import Indices, Mask
from heritas.errors import InputError
from heritas.genotypes.filters import require_between
from heritas.samples import Samples

# As on an average human chromosome, however few variants stand for one here.
MORGANS, SEGMENTS = 1.6, 32


class Structure:
    """Populations of near-equal size, each with its sibships and then its unrelated samples.

    There is a founder in each sample's place. Those in a sibship's first two are its parents.
    """

    def __init__(
        self, samples: int, populations: int, families: int, sibs: int, inbred: bool
    ) -> None:
        require_between("--samples", samples, 1, np.inf)
        require_between("--families", families, 0, np.inf)
        require_between("--sibs", sibs, 2, np.inf)
        if (unrelated := samples - families * sibs) < 0:
            raise InputError(
                f"{families:,} families of {sibs:,} need {families * sibs:,} samples, but "
                f"--samples is {samples:,}."
            )
        require_between("--populations", populations, 1, families + unrelated)
        sizes = np.repeat([sibs, 1], [families, unrelated])
        homes = np.arange(len(sizes)) % populations
        order = np.argsort(homes, kind="stable")
        sizes, homes = sizes[order], homes[order]

        self.inbred = inbred
        self.family, self.population = np.repeat([np.arange(len(sizes)), homes], sizes, axis=1)
        self.founders: Indices = np.bincount(self.population)
        """In each population."""
        self.is_sib: Mask = np.repeat(sizes > 1, sizes)

    @property
    def samples(self) -> Samples:
        """Sibs share their FID."""
        names = (f"s{number + 1}" for number in range(len(self.family)))
        samples = Samples.named(names, "the simulated genotypes")
        if not self.is_sib.any():
            return samples
        families = np.array([f"f{number + 1}" for number in self.family], dtype=object)
        return Samples(samples.iid, families, samples.origin)


class Meioses:
    """Turns successive blocks of the founders' alleles into the samples' allele counts."""

    def __init__(self, structure: Structure, chromosome: Indices, rng: np.random.Generator) -> None:
        self._structure, self._rng = structure, rng
        place = np.arange(len(chromosome)) - np.searchsorted(chromosome, chromosome)
        segment = place * SEGMENTS // np.bincount(chromosome)[chromosome]
        morgans = np.where(place == 0, np.inf, np.diff(segment, prepend=0) * MORGANS / SEGMENTS)
        self._crossover = (1 - np.exp(-2 * morgans)) / 2
        self._sibs = np.flatnonzero(structure.is_sib)
        self._strand = np.zeros((2, len(self._sibs)), bool)
        self._parent = np.searchsorted(structure.family, structure.family[self._sibs]) + np.c_[0:2]

    def counts(self, alleles: Mask, start: int) -> NDArray[np.int8]:
        """From variants x 2 x founders, which it overwrites. The first variant is `start`."""
        if len(self._sibs):
            crossover = self._crossover[start : start + len(alleles)]
            edges = np.flatnonzero(crossover[1:]) + 1
            for run, chance in zip(
                np.split(alleles, edges), crossover[np.r_[0, edges]], strict=True
            ):
                self._inherit(run, chance)
        first, second = alleles.view(np.int8).swapaxes(0, 1)
        return np.asarray(first + (first if self._structure.inbred else second))

    def _inherit(self, alleles: Mask, crossover: float) -> None:
        if crossover:
            self._strand ^= self._rng.random(self._strand.shape) < crossover
        haplotype = self._strand * alleles.shape[2] + self._parent
        alleles[:, :, self._sibs] = np.take(alleles.reshape(len(alleles), -1), haplotype, axis=1)
