"""What to do about relatives: leave them out, or model them."""

from dataclasses import dataclass
from math import comb, sqrt
from typing import Literal

import numpy as np

from heritas.ancestry import pca
from heritas.arrays import Floats, Mask
from heritas.genotypes import Genotypes
from heritas.relatedness import Grm, RelatedPairs, related_pairs, unrelated
from heritas.relatedness.recipe import GrmRecipe
from heritas.relatedness.relatives import TooManyPairsError, pairs_by_bands
from heritas.relatedness.transforms import without_axes
from heritas.variance.inference import NORMAL

RECOMMENDED_CUTOFF = 0.05
MOST_LOST = 0.3
STRUCTURE_AXES = 10
# Above this cutoff even sibs can pass for unrelated once some PCs are taken out.
CLOSEST_TOLD_APART = 0.2
# A search by bands takes enough variants to put the cutoff this many times further out than the
# most related pair of strangers, who are taken to be at least so many SDs out.
NOISE_MARGIN, LEAST_CHANCE = 1.5, 6

Cutoff = float | Literal["auto", "none"] | None


@dataclass(frozen=True, eq=False)
class Relatives:
    """Who is kept, and why."""

    kept: Mask
    cutoff: float | None
    """None if nobody was left out for relatedness."""
    is_families: bool
    notes: tuple[str, ...] = ()


def settle_relatives(
    data: Grm | Genotypes, cutoff: Cutoff, pruned: Genotypes, priority: Floats
) -> Relatives:
    """Leaves out relatives, unless the cutoff is "auto" and the sample proves to be families.

    The number of `pruned` variants sets the noise in the GRM, which inbreeding doubles. In place
    of a stored GRM, `data` may be those variants.
    """
    samples = len(priority)
    everyone, notes = np.ones(samples, bool), []
    if cutoff is None or cutoff == "none":
        return Relatives(everyone, None, False)

    # About one unrelated pair in the sample would pass this many of an outbred sample's SDs.
    chance = NORMAL.inv_cdf(1 - 1 / (2 + comb(samples, 2))) * pruned.summary.mean_diagonal
    independent, is_auto = pruned.shape[1], cutoff == "auto"
    if cutoff == "auto":
        cutoff = max(RECOMMENDED_CUTOFF, round(chance / sqrt(independent), 3))
        if cutoff > RECOMMENDED_CUTOFF:
            notes.append(
                f"With only {independent:,} independent variants, unrelated pairs would pass "
                f"{RECOMMENDED_CUTOFF} by chance, so relatives were those above {cutoff:g}."
            )
    if isinstance(data, Genotypes):
        data = thinned(data, (NOISE_MARGIN * max(chance, LEAST_CHANCE) / max(0.001, cutoff)) ** 2)
        notes.append(
            f"Relatives were found from {data.shape[1]:,} pruned variants, with no stored GRM."
        )
    try:
        kept = unrelated(related_pairs(data, cutoff), priority=priority)
    except TooManyPairsError:
        if not is_auto:
            raise
        outcome = "would leave more related pairs than fit in memory"
    else:
        if not is_auto or kept.mean() >= 1 - MOST_LOST:
            return Relatives(kept, cutoff, False, tuple(notes))
        outcome = f"would leave {kept.sum():,} of {samples:,}"

    within = unrelated(_pairs_within_groups(data, cutoff), priority=priority)
    if within.mean() >= 1 - MOST_LOST and cutoff <= CLOSEST_TOLD_APART:
        notes.append(
            f"The sample is strongly structured: the relatedness cutoff {outcome} "
            "until its leading PCs are taken out of the GRM, so relatives were found after that. "
            "h2 is then the share within groups. Consider analysing each group on its own."
        )
        return Relatives(within, cutoff, False, tuple(notes))
    note = (
        f"The sample is made of families: a relatedness cutoff of {cutoff:g} {outcome}. "
        "Everyone was kept instead. PCs would describe families "
        "here, and take genetic variance with them, so by default none is used."
    )
    return Relatives(everyone, None, True, (note,))


def _pairs_within_groups(data: Grm | Genotypes, cutoff: float) -> RelatedPairs:
    """Members of one population look related in a sample of several, until its axes are removed."""
    axes = pca(data, pcs=max(1, min(STRUCTURE_AXES, len(data.samples) // 50)))
    if isinstance(data, Grm):
        return related_pairs(without_axes(data, axes.eigenvalues, axes.eigenvectors), cutoff)
    return pairs_by_bands(
        GrmRecipe.of(data), cutoff, axes.eigenvectors * np.abs(axes.eigenvalues) ** 0.5
    )


def thinned(genotypes: Genotypes, most: float) -> Genotypes:
    """Evenly spaced variants. The search for relatives takes time in proportion to their number."""
    count = genotypes.shape[1]
    wanted = min(count, int(most) + 1)
    return genotypes.select_variants(np.arange(wanted) * count // wanted)
