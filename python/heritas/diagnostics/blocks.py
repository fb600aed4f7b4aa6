"""The genome in a few contiguous blocks, each with its own GRM."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices
from heritas.genotypes import Genotypes
from heritas.relatedness import VariantModel
from heritas.relatedness.operator import GrmOperator
from heritas.relatedness.shards import component_operators

MOST_BLOCKS, LEAST_VARIANTS = 10, 20
# With more of the variants than this on one chromosome, the others make no useful block.
LARGEST_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class GenomeBlocks:
    labels: Indices
    """Each variant's block."""
    grms: tuple[GrmOperator, ...]
    are_unlinked: bool
    """Whether each block is made of whole chromosomes."""

    @classmethod
    def of(cls, genotypes: Genotypes, reserve: float) -> Self:
        """`reserve` is the memory to leave for other work."""
        labels, names, are_unlinked = block_labels(genotypes.variants)
        model = VariantModel(np.arange(len(labels)), labels, np.ones(len(labels)), names)
        grms = component_operators(genotypes, model, limbs=2, reserve=reserve)
        return cls(labels, tuple(grms), are_unlinked)

    @property
    def shares(self) -> Floats:
        return np.bincount(self.labels) / len(self.labels)

    @property
    def size(self) -> int:
        return len(self.grms[0])

    def multiply(self, block: Floats, /) -> Floats:
        images = (share * (grm @ block) for share, grm in zip(self.shares, self.grms, strict=True))
        return sum(images, np.zeros_like(block))

    def whole(self) -> GrmOperator:
        """The GRM of all the variants, in no more memory."""
        diagonal = self.shares @ np.array([grm.diagonal for grm in self.grms])
        held = sum(grm.kept_bytes for grm in self.grms), self.grms[0].passing_bytes
        samples, variants = self.grms[0].samples, len(self.labels)
        finer = tuple(refine for grm in self.grms for refine in grm.refinements)
        return GrmOperator(self, diagonal, samples, "G", (), (), "additive", variants, *held, finer)


def block_labels(variants: pd.DataFrame) -> tuple[Indices, tuple[str, ...], bool]:
    """Each variant's block, the blocks' names, and whether they are whole chromosomes."""
    codes, chromosomes = pd.factorize(variants["chromosome"])
    sizes, total = np.bincount(codes), len(codes)
    count = int(np.clip(total // LEAST_VARIANTS, 1, MOST_BLOCKS))
    if sizes.max() > LARGEST_SHARE * total:
        order = np.lexsort((variants["position"].to_numpy(), codes))
        labels = np.argsort(order) * count // total
        return labels, tuple(f"stretch {number + 1}" for number in range(count)), False
    middles = (np.cumsum(sizes) - sizes / 2) / total
    groups = np.arange(len(sizes)) if len(sizes) <= count else (middles * count).astype(np.int64)
    groups = np.unique(groups, return_inverse=True)[1]
    members = [chromosomes[groups == group] for group in range(groups[-1] + 1)]
    names = (f"{own[0]} to {own[-1]}" if len(own) > 1 else str(own[0]) for own in members)
    return groups[codes], tuple(names), True
