"""What a large sample changes: which requests can be met, and how its pairs are described."""

from collections.abc import Sequence

import numpy as np

from heritas.memory import memory_budget, require_memory
from heritas.relatedness import Grm, grm
from heritas.relatedness.build import grm_bytes
from heritas.study import Study
from heritas.variance.exact import exact_bytes
from heritas.variance.moments import regression_bytes
from heritas.workflows.panel import Panel
from heritas.workflows.settings import Settings

DESCRIBED_SAMPLES = 2500
"""Their three million pairs give the SD of relatedness to well within a percent."""


def _stored_needs(
    names: Sequence[str], settings: Settings, study: Study, bins: int
) -> dict[str, int]:
    """The methods and options that cannot do without stored GRMs, and the least number of each."""
    profiled = [name for name in names if name.startswith("ldak") and settings.power == "profile"]
    needs = {
        "--method tcs": int("tcs" in names),
        "--method pcgc": bins * ("pcgc" in names),
        "--power profile": max((bins if name == "ldak-ms" else 1 for name in profiled), default=0),
        "--solver exact": int(settings.solver == "exact"),
        "--dominance": int(settings.dominance),
        "--x-chromosome": int(settings.x_chromosome),
        "--random": len(study.groups),
        "--gxe": len(study.environments) and len(study.environments) + 1,
    }
    return {need: grms for need, grms in needs.items() if grms}


def _stored_bytes(need: str, samples: int, grms: int) -> int:
    if not need.startswith(("--method", "--solver", "--power")):
        return grm_bytes(samples, grms)
    fit_bytes = regression_bytes if need.endswith("pcgc") else exact_bytes
    return max(grm_bytes(samples, grms), fit_bytes(samples, samples, grms))


def require_stored_memory(
    names: Sequence[str], settings: Settings, study: Study, samples: int, bins: int = 1
) -> None:
    for need, grms in _stored_needs(names, settings, study, bins).items():
        require_memory(
            _stored_bytes(need, samples, grms),
            f"{need} works on stored GRMs, and on {samples:,} samples",
            "Do without it, use fewer samples (--keep), or allow more memory.",
        )


def fits_pcgc(panel: Panel) -> bool:
    bins = len(panel.binned_model.names)
    return _stored_bytes("--method pcgc", panel.genotypes.shape[0], bins) <= memory_budget()


def described_grms(everyone: Panel, analysed: Panel) -> tuple[Grm, Grm]:
    """The GRM with relatives and without. In a large sample, that of a random part of it."""
    if everyone.is_stored:
        return everyone.common_grm, analysed.common_grm
    common, rng = everyone.common, np.random.default_rng(everyone.settings.seed)
    part = common.select_samples(np.sort(rng.permutation(common.shape[0])[:DESCRIBED_SAMPLES]))
    whole = grm(part, frequencies=common.summary.frequency).without_counts()
    return whole, whole.select_samples(np.isin(part.sample_index, analysed.genotypes.sample_index))
