"""The recommended analysis, from genotypes and traits to estimates (Evans et al. 2018)."""

import os
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from heritas.arrays import Floats
from heritas.diagnostics.quick import quick_notes, quick_tests
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.relatedness import Grm
from heritas.runtime import progress, using_threads
from heritas.study import Study, StudyOptions, TableLike, prepare_study
from heritas.variance import Estimate
from heritas.variance.ascertainment import is_ascertained
from heritas.variance.greml import require_an_estimate
from heritas.variance.shares import blank_estimate, flagged
from heritas.variance.solution import unfit_reason
from heritas.workflows.analysis import Analysis, Histogram
from heritas.workflows.cautions import setting_notes
from heritas.workflows.methods import METHODS, require_compatible
from heritas.workflows.panel import Panel, varying
from heritas.workflows.quality import apply_qc, chosen_limits
from heritas.workflows.relatives import Relatives, settle_relatives
from heritas.workflows.settings import Settings
from heritas.workflows.size import described_grms, fits_pcgc, require_stored_memory

DEFAULT_PCS, SAMPLES_PER_PC = 10, 100
# Beyond this, a 95% interval spans most of the range from 0 to 1.
USEFUL_SE = 0.2


def h2(
    genotypes: GenotypesLike,
    pheno: TableLike,
    *,
    method: str | Sequence[str] | None = None,
    threads: int | None = None,
    **options: Any,
) -> Analysis:
    """SNP heritability with quality control, the handling of relatives, and PCs as covariates.

    Args:
        method: Names, or a comma list, from `heritas.workflows.methods.METHODS`. By default "ms"
            and "ldms"; "threshold" in families; and before those "pcgc" for an ascertained trait
            and "sc" in a sample too small for bins.
        options: The fields of `heritas.workflows.settings.Settings`, and the keywords of
            `heritas.study.prepare_study` such as `traits`, `covar`, `qcovar` and `prevalence`.

    >>> from heritas.simulation import simulate_genotypes, simulate_traits
    >>> genotypes = simulate_genotypes(1000, 3000)
    >>> result = h2(genotypes, simulate_traits(genotypes, h2=0.5))
    >>> [estimate.method for estimate in result]
    ['ms', 'ldms']
    """
    if isinstance(genotypes, Grm):
        raise InputError("h2 needs genotypes. For a GRM, use heritas.reml.")
    names = method_names(method)
    settings, study_options = _split_options(options)
    with using_threads(threads):
        given = open_genotypes(genotypes)
        study = prepare_study(
            given.samples, pheno, groups=settings.random, environments=settings.gxe, **study_options
        )
        everyone, panel, relatives, notes = prepare_panels(given, study, settings, names)
        relatedness, expected_se, pair_notes = _describe_pairs(everyone, panel)
        if expected_se > USEFUL_SE:
            notes.append(
                f"The sample is too small for h2 to mean much: the expected SE is "
                f"{expected_se:.2f}, and an SE of 0.05 would take about "
                f"{_samples_for(panel, expected_se):,} samples."
            )
        if names is None:
            names, reasons = _recommended(panel, relatives, expected_se)
            notes += reasons
        estimates = _run(names, everyone, panel, is_default=method is None)
        notes += setting_notes(panel, names)
        stored = panel.common_grm if panel.is_stored else None
        tests = quick_tests(estimates, panel.bare_study, stored, panel.pruned, relatives.cutoff)
        notes += quick_notes(tests)
    require_an_estimate(estimates)
    return Analysis(
        estimates,
        recorded_settings(settings, names, relatives, panel),
        panel.genotypes.counts,
        (*notes, *pair_notes),
        samples=panel.genotypes.shape[0],
        variants=panel.genotypes.shape[1],
        expected_se=expected_se,
        is_families=relatives.is_families,
        pcs=panel.axes,
        relatedness=relatedness,
        tests=tests,
        maf_spectrum=_maf_spectrum(panel.genotypes.summary.maf),
    )


def prepare_panels(
    given: Genotypes, study: Study, settings: Settings, names: Sequence[str] | None = None
) -> tuple[Panel, Panel, Relatives, list[str]]:
    """Past quality control, with relatives and without, and notes on what was chosen."""
    require_compatible(names or (), settings, study)
    require_stored_memory(names or (), settings, study, int(study.has_data.sum()))
    everyone, notes = _after_qc(given, study, settings)
    if names and not everyone.is_stored:
        size = everyone.genotypes.shape[0], len(everyone.binned_model.names)
        require_stored_memory(names, settings, study, *size)
    relatives = settle_relatives(
        everyone.common_grm if everyone.is_stored else everyone.pruned,
        settings.grm_cutoff,
        everyone.pruned,
        _worth(everyone.bare_study),
    )
    if names and all(name in METHODS and METHODS[name].keeps_relatives for name in names):
        relatives = replace(relatives, kept=np.ones_like(relatives.kept), cutoff=None)
    return *_panels(everyone, relatives), relatives, [*notes, *relatives.notes]


def method_names(
    method: str | Sequence[str] | None, known: Collection[str] = METHODS
) -> list[str] | None:
    if method is None:
        return None
    parts = method.split(",") if isinstance(method, str) else method
    names = list(dict.fromkeys(part.strip().lower() for part in parts))
    if unknown := [name for name in names or ["(none)"] if name not in known]:
        raise InputError(f"There is no method {listed(unknown)}. Choose from {listed(known, 20)}.")
    return names


def _split_options(options: dict[str, Any]) -> tuple[Settings, StudyOptions]:
    own = {item.name: options.pop(item.name) for item in fields(Settings) if item.name in options}
    if unknown := set(options) - set(StudyOptions.__annotations__):
        known = ["method", *StudyOptions.__annotations__, *(item.name for item in fields(Settings))]
        raise TypeError(
            f"h2() got an unexpected keyword argument {min(unknown)!r}. "
            f"It takes {listed(known, 50)}."
        )
    return Settings(**own), StudyOptions(**options)  # type: ignore[typeddict-item]


def _after_qc(given: Genotypes, study: Study, settings: Settings) -> tuple[Panel, list[str]]:
    reasons = [unfit_reason(design, 1) for design in study.designs]
    if all(reasons) and reasons[0]:
        require_an_estimate([flagged(blank_estimate(study.designs[0], ""), *reasons[0])])
    has_data = study.has_data
    step = None if has_data.all() else "no trait with all its covariates"
    genotypes = given.select_samples(has_data, step).autosomes()
    genotypes, notes = apply_qc(genotypes, settings.qc)
    study = study.select_samples(genotypes.samples.positions_in(study.samples))
    return Panel(given, varying(genotypes), study, settings), notes


def _worth(study: Study) -> Floats:
    """For each sample, its number of traits, with a little more for being a case."""
    worth = np.zeros(len(study.samples))
    for design in study.designs:
        worth[design.rows] += 1 + design.is_binary * design.y / 2
    return worth


def _panels(everyone: Panel, relatives: Relatives) -> tuple[Panel, Panel]:
    """With relatives and without, each with its PCs to come."""
    settings, pcs = everyone.settings, everyone.settings.pcs
    if pcs is None:
        usual = min(DEFAULT_PCS, int(relatives.kept.sum()) // SAMPLES_PER_PC)
        pcs = 0 if relatives.is_families else usual
    everyone = everyone.with_pcs(pcs)
    if relatives.kept.all():
        return everyone, everyone
    step, mac = f"related above {relatives.cutoff:g}", chosen_limits(settings.qc).get("mac")
    return everyone, everyone.without_relatives(relatives.kept, step, mac)


def _recommended(
    panel: Panel, relatives: Relatives, expected_se: float
) -> tuple[list[str], list[str]]:
    """The methods to run by default, the leading one first, and the reasons for any change."""
    study, settings = panel.bare_study, panel.settings
    names, reasons = ["ms", "ldms"] if settings.annotations is None else ["ms"], []
    has_own_bins = settings.bins is not None or settings.annotations is not None
    if relatives.is_families:
        names = ["threshold", "sc", *["ms"] * has_own_bins]
        reasons.append(
            "The GRM was fitted with its thresholded twin, which separates what the variants tag "
            "from what else close relatives share. sc, which mixes the two, is shown beside it."
        )
    elif expected_se > USEFUL_SE:
        names = ["sc", *names]
        reasons.append("sc leads, since bins add noise that so small a sample cannot afford.")
    if any(map(is_ascertained, study.designs)) and not relatives.is_families:
        names = ["pcgc" if fits_pcgc(panel) else "he", *names]
        reasons.append(
            f"{names[0]} leads for a trait whose cases are not sampled as in the population."
        )
        if names[0] == "he":
            reasons.append(
                "pcgc's GRMs do not fit in memory. he is the same regression on one GRM, but "
                "adjusts for covariates linearly, which is less exact if they predict the status."
            )
    return names, reasons


def _run(names: list[str], everyone: Panel, panel: Panel, is_default: bool) -> tuple[Estimate, ...]:
    by_method = []
    with progress("Methods", len(names)) as advance:
        for name in names:
            method = METHODS[name]
            by_method.append(method.fit(everyone if method.keeps_relatives else panel, name))
            advance(1)
    estimates = []
    for design, *own in zip(panel.bare_study.designs, *by_method, strict=True):
        if is_default and not is_ascertained(design):
            own = [estimate for estimate in own if estimate.method not in ("pcgc", "he")]
        estimates += own
    return tuple(estimates)


def _describe_pairs(everyone: Panel, panel: Panel) -> tuple[Histogram, float, tuple[str, ...]]:
    """The histogram of relatedness, the expected SE that its spread implies, and any notes."""
    whole, analysed = described_grms(everyone, panel)
    notes = analysed.notes
    if len(whole) < everyone.genotypes.shape[0]:
        notes += (f"Relatedness is described from {len(whole):,} samples taken at random.",)
    expected_se = np.inf
    if spread := analysed.off_diagonal_sd:
        # Inbreeding doubles every entry of a GRM, and adds no information.
        expected_se = 2**0.5 * analysed.scale / (panel.genotypes.shape[0] * spread)
    return Histogram(*whole.off_diagonal_histogram(120)), expected_se, notes


def _samples_for(panel: Panel, expected_se: float) -> int:
    return int(float(f"{min(panel.genotypes.shape[0] * expected_se / 0.05, 1e9):.2g}"))


def _maf_spectrum(maf: Floats) -> Histogram:
    return Histogram(*np.histogram(maf, np.geomspace(min(maf.min(), 0.01) * 0.999, 0.5, 41)))


def recorded_settings(
    settings: Settings, names: list[str], relatives: Relatives, panel: Panel
) -> dict[str, Any]:
    """The settings as they were resolved, with tables and arrays named rather than copied."""
    record = dict(vars(settings))
    for name in "bins", "annotations":
        if isinstance(record[name], str | os.PathLike):
            record[name] = os.fspath(record[name])
        elif record[name] is not None:
            record[name] = "given in memory"
    return record | {
        "method": names,
        "qc": chosen_limits(settings.qc),
        "grm_cutoff": relatives.cutoff,
        "pcs": 0 if panel.axes is None else len(panel.axes.eigenvalues),
        "covariates": panel.bare_study.covariate_names[1:],
    }
