"""Notes on settings that did less, or other, than a user might think."""

from collections.abc import Iterator, Sequence

import numpy as np

from heritas.errors import listed
from heritas.relatedness.bins import SMALLEST_BIN
from heritas.workflows.methods import USED_BY
from heritas.workflows.panel import Panel
from heritas.workflows.settings import Settings

# common_maf is not here, since it also serves the search for relatives.
OPTIONS = {
    "bins": "--bins",
    "annotations": "--annot",
    "maf_bins": "--maf-bins",
    "ld_bins": "--ld-bins",
    "ld_window_kb": "--ld-wind-kb",
    "power": "--power",
    "threshold": "--threshold",
    "smoothing": "--smoothing",
    "constrain": "--constrain",
}


def setting_notes(panel: Panel, methods: Sequence[str]) -> Iterator[str]:
    settings, defaults = panel.settings, Settings()
    used = {name for name, users in USED_BY.items() if users.intersection(methods)}
    for name, option in OPTIONS.items():
        value, default = getattr(settings, name), getattr(defaults, name)
        is_changed = value is not None if default is None else not np.array_equal(value, default)
        if is_changed and name not in used:
            yield f"{option} had no effect, since it is for {listed(sorted(USED_BY[name]), 20)}."
    if "common_maf" in used and panel.common.summary.maf.min() < settings.common_maf:
        yield (
            f"Under {SMALLEST_BIN} variants have a MAF of {settings.common_maf:g} or more, so the "
            "single GRM used them all."
        )
    if settings.x_chromosome:
        yield from panel.on_x[1]
    if "bins" not in used or (settings.bins is None and settings.annotations is None):
        return
    model, variants = panel.binned_model, panel.genotypes.shape[1]
    if left_out := variants - len(np.unique(model.variant)):
        yield (
            f"{left_out:,} of the {variants:,} variants are in none of the bins given, so h2 by "
            "bins leaves out what only they tag."
        )
    if len(tiny := np.array(model.names)[np.bincount(model.component) < SMALLEST_BIN]):
        yield f"Bins of under {SMALLEST_BIN} variants were fitted as given: {listed(tiny)}."
