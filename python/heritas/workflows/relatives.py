"""What to do about relatives: leave them out, or model them."""

from dataclasses import dataclass
from math import comb, sqrt
from typing import Literal

import numpy as np

from heritas.ancestry import pca
from heritas.arrays import Floats, Mask
from heritas.relatedness import Grm, related_pairs, unrelated
from heritas.relatedness.transforms import without_axes
from heritas.variance.inference import NORMAL

RECOMMENDED_CUTOFF = 0.05
MOST_LOST = 0.3
STRUCTURE_AXES = 10

Cutoff = float | Literal["auto"] | None


@dataclass(frozen=True, eq=False)
class Relatives:
    """Who is kept, and why."""

    kept: Mask
    cutoff: float | None
    """None if nobody was left out for relatedness."""
    is_families: bool
    notes: tuple[str, ...] = ()


def settle_relatives(grm: Grm, cutoff: Cutoff, independent: int, priority: Floats) -> Relatives:
    """Leaves out relatives, unless the cutoff is "auto" and the sample proves to be families.

    `independent` is the number of variants left by pruning, which sets the noise in the GRM.
    """
    everyone = np.ones(len(grm), bool)
    if cutoff is None:
        return Relatives(everyone, None, False)
    if cutoff != "auto":
        return Relatives(unrelated(related_pairs(grm, cutoff), priority=priority), cutoff, False)

    # About one unrelated pair in the sample would pass this by chance.
    noise = NORMAL.inv_cdf(1 - 1 / (2 + comb(len(grm), 2))) / sqrt(independent)
    cutoff, notes = max(RECOMMENDED_CUTOFF, round(noise, 3)), []
    if cutoff > RECOMMENDED_CUTOFF:
        notes.append(
            f"With only {independent:,} independent variants, unrelated pairs would pass "
            f"{RECOMMENDED_CUTOFF} by chance, so relatives were those above {cutoff:g}."
        )
    kept = unrelated(related_pairs(grm, cutoff), priority=priority)
    if kept.mean() >= 1 - MOST_LOST:
        return Relatives(kept, cutoff, False, tuple(notes))

    # Members of one population look related in a sample of several, until its axes are removed.
    axes = pca(grm, pcs=max(1, min(STRUCTURE_AXES, len(grm) // 50)))
    adjusted = without_axes(grm, axes.eigenvalues, axes.eigenvectors)
    within = unrelated(related_pairs(adjusted, cutoff), priority=priority)
    if within.mean() >= 1 - MOST_LOST:
        notes.append(
            f"The sample is strongly structured: only {kept.sum():,} of {len(grm):,} are unrelated "
            "until its leading PCs are taken out of the GRM, so relatives were found after that. "
            "h2 is then the share within groups. Consider analysing each group on its own."
        )
        return Relatives(within, cutoff, False, tuple(notes))
    note = (
        f"The sample is made of families: a relatedness cutoff of {cutoff:g} would leave "
        f"{kept.sum():,} of {len(grm):,}. Everyone was kept instead. PCs would describe families "
        "here, and take genetic variance with them, so by default none is used."
    )
    return Relatives(everyone, None, True, (note,))
