"""Batches of simulated traits, fitted by the methods of `h2` on matrices that they share."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from heritas.arrays import Floats, Indices, PathLike
from heritas.cluster import map_tasks
from heritas.io.checkpoints import Checkpoints
from heritas.runtime import progress
from heritas.study import prepare_study
from heritas.variance import Estimate
from heritas.variance.inference import Z_95
from heritas.workflows.comparison.replicates import Replicates
from heritas.workflows.methods import METHODS
from heritas.workflows.panel import Panel

COMPARED = METHODS | {
    "stochastic": replace(
        METHODS["sc"], description="sc with Monte Carlo traces (after Loh et al. 2015)"
    )
}

# A batch is what a worker takes and a checkpoint keeps. Traits on one GRM share its reduction, and
# those of a regression share passes over the data; any other trait is a fit of its own.
ONE_GRM = dict.fromkeys(("sc", "ldak", "ldak-thin", "tcs", "stochastic"), 500)
BATCH_SIZES = ONE_GRM | dict.fromkeys(("he", "pcgc", "ldsc", "ldsc-ms"), 100)
SMALL_BATCH = 20


@dataclass(frozen=True, eq=False)
class Batch:
    method: str
    columns: Indices
    values: Floats
    """Everyone x traits."""
    prevalence: dict[str, float]

    def key(self, identity: str) -> str:
        labels = json.dumps([identity, self.method, self.prevalence]).encode()
        return f"{self.method}-{hashlib.sha256(labels + self.values.tobytes()).hexdigest()[:32]}"


class Fitter:
    """It holds one method's matrices at a time. Each worker of a cluster has a copy."""

    def __init__(self, everyone: Panel, unrelated: Panel) -> None:
        self._samples, self._settings = everyone.genotypes.samples, everyone.settings
        self._panels = [everyone] if unrelated is everyone else [unrelated, everyone]
        self._method = ""
        self._kept: dict[str, Any] = {}

    def fit(self, batch: Batch) -> dict[str, Any]:
        if batch.method != self._method:
            self._method = batch.method
            self._kept.clear()
        method, settings = COMPARED[batch.method], self._settings
        if batch.method == "stochastic":
            settings = replace(settings, solver="stochastic")
        place = -1 if method.keeps_relatives else 0
        samples = self._panels[place].genotypes.samples
        values = batch.values[samples.positions_in(self._samples)]
        study = prepare_study(samples, values, prevalence=batch.prevalence, missing_code="NA")
        panel = self._panels[place].with_traits(study, settings=settings, kept=self._kept)
        self._panels[place] = panel
        return {"traits": [_rows(estimate) for estimate in method.fit(panel, batch.method)]}


def fit_replicates(
    everyone: Panel,
    unrelated: Panel,
    methods: Sequence[str],
    replicates: Replicates,
    checkpoints: PathLike | None,
    identity: str,
) -> tuple[pd.DataFrame, int]:
    """A row for each trait and estimator, and how many fits were taken from the checkpoints."""
    batches = [batch for name in methods for batch in _batches(name, replicates, unrelated)]
    store = None if checkpoints is None else Checkpoints(checkpoints)
    records = {b: record for b in batches if store and (record := store.read(b.key(identity)))}
    resumed = sum(len(batch.columns) for batch in records)
    left = [batch for batch in batches if batch not in records]
    with progress("Fits", len(methods) * len(replicates.table)) as advance:
        advance(resumed)
        outcomes = map_tasks(Fitter.fit, Fitter(everyone, unrelated), left)
        for batch, record in zip(left, outcomes, strict=True):
            records[batch] = record
            if store:
                store.write(batch.key(identity), record)
            advance(len(batch.columns))
    fits = pd.DataFrame(
        {"column": column, **row}
        for batch in batches
        for column, rows in zip(batch.columns, records[batch]["traits"], strict=True)
        for row in rows
    )
    return fits.astype(dict.fromkeys(("h2", "se", "lower", "upper"), float)), resumed


def _batches(method: str, replicates: Replicates, panel: Panel) -> list[Batch]:
    size, prevalences = BATCH_SIZES.get(method, SMALL_BATCH), replicates.table["prevalence"]
    if method in ONE_GRM and (panel.other_terms or np.isnan(replicates.values).any()):
        size = SMALL_BATCH
    batches = []
    for start in range(0, len(prevalences), size):
        own = prevalences.iloc[start : start + size]
        named = {f"trait{place + 1}": k for place, k in enumerate(own) if pd.notna(k)}
        values = replicates.values[:, start : start + size]
        batches.append(Batch(method, np.arange(len(own)) + start, values, named))
    return batches


def _rows(estimate: Estimate) -> list[dict[str, Any]]:
    """The estimate, and for `threshold` also its total."""
    is_fitted = bool(estimate.converged and np.isfinite(estimate.h2))
    row = {
        **{"method": estimate.method, "n": estimate.n, "h2": estimate.h2, "se": estimate.se},
        **{"lower": estimate.interval[0], "upper": estimate.interval[1], "fitted": is_fitted},
        "solver": estimate.details.get("solver", ""),
        "flags": ",".join(estimate.flags),
        "components": [(c.name, c.h2) for c in estimate.components if c.role == "additive"],
        "notes": estimate.notes,
    }
    if not any(component.role == "family" for component in estimate.components):
        return [row]
    h2, se = estimate.total_h2, estimate.total_se
    total = {"h2": h2, "se": se, "lower": h2 - Z_95 * se, "upper": h2 + Z_95 * se}
    return [row, row | total | {"method": f"{estimate.method} total", "components": []}]
