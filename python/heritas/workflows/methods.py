"""The estimators that `heritas h2` can run, each as a function of a panel."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from heritas.errors import InputError
from heritas.ld import thin
from heritas.memory import setting_aside
from heritas.relatedness import Grm, VariantModel, component_grms, related_pairs, threshold_grm
from heritas.relatedness.bins import ld_bins
from heritas.relatedness.operator import GrmOperator
from heritas.relatedness.recipe import Scaling
from heritas.relatedness.relatives import BYTES_PER_PAIR
from heritas.relatedness.transforms import threshold_operator
from heritas.relatedness.treelets import threshold_by_subsampling
from heritas.study import Study
from heritas.sumstats.from_genotypes import fit_ldsc, model_scores
from heritas.variance import Estimate, fit_reml
from heritas.variance.moments import fit_moments
from heritas.variance.power import profile_power
from heritas.variance.randomised import fit_randomised_he, moment_operators
from heritas.variance.shares import blank_estimate, flagged, with_overlaps
from heritas.variance.solvers import Choice, choose_for_grms, model_matrices
from heritas.variance.treelets import fit_smoothed
from heritas.workflows.panel import Panel
from heritas.workflows.settings import Settings

Estimates = tuple[Estimate, ...]


@dataclass(frozen=True)
class Method:
    fit: Callable[[Panel, str], Estimates]
    """Takes the panel and the method's name."""
    description: str
    """For the methods paragraph of a report, with the citation."""
    keeps_relatives: bool = False


def _reml(
    panel: Panel, name: str, grms: Sequence[Grm | GrmOperator], choice: Choice | None = None
) -> Estimates:
    """`choice` is the one that gave the GRMs their form."""
    terms, settings = [*grms, *panel.other_terms], panel.settings
    if choice is None or choice.solver == "exact":
        choice = choose_for_grms(terms, panel.study, settings.solver)
    estimates = fit_reml(
        terms,
        panel.study,
        method=name,
        constrain=settings.constrain,
        solver=choice.solver,
        seed=settings.seed,
    )
    return estimates if choice.solver == "exact" else _noted(estimates, str(choice))


def _reml_on_model(
    panel: Panel, name: str, model: VariantModel, scaling: Scaling = "gcta"
) -> Estimates:
    with _beside_stored(panel):
        task = panel.genotypes, model, panel.study, panel.settings.solver, scaling
        return _reml(panel, name, *panel.once(name, lambda: model_matrices(*task)))


def _beside_stored(panel: Panel) -> AbstractContextManager[None]:
    _ = panel.other_terms, panel.study
    return setting_aside(panel.held_bytes)


def _noted(estimates: Estimates, note: str) -> Estimates:
    return tuple(replace(e, notes=(*e.notes, note)) if e.components else e for e in estimates)


def _single(panel: Panel, name: str) -> Estimates:
    if panel.is_stored:
        return _reml(panel, name, [panel.common_grm])
    return _reml_on_model(panel, name, panel.common_model)


def _stratified(panel: Panel, name: str) -> Estimates:
    return _on_bins(panel, _reml_on_model(panel, name, panel.binned_model))


def _on_bins(panel: Panel, estimates: Estimates) -> Estimates:
    if panel.settings.annotations is None:
        return estimates
    overlaps = panel.binned_model.overlaps()
    return tuple(with_overlaps(estimate, *overlaps) for estimate in estimates)


def _ld_stratified(panel: Panel, name: str) -> Estimates:
    bins = ld_bins(panel.bins, panel.ld_scores, panel.settings.ld_bins)
    return _reml_on_model(panel, name, VariantModel.from_labels(bins))


def _ldak(panel: Panel, name: str) -> Estimates:
    genotypes, settings = panel.genotypes, panel.settings
    model = panel.binned_model if name == "ldak-ms" else VariantModel.single(genotypes.shape[1])
    model = model.weighted(thin(genotypes) if name == "ldak-thin" else panel.ldak_weights)
    if settings.power != "profile":
        estimates = _reml_on_model(panel, name, model.weighted(power=settings.power), "ldak")
    else:
        estimates = profile_power(
            genotypes,
            model,
            panel.study,
            others=panel.other_terms,
            method=name,
            constrain=settings.constrain,
            solver=settings.solver,
            seed=settings.seed,
        )
    return _on_bins(panel, estimates) if name == "ldak-ms" else estimates


def _thresholded(panel: Panel, name: str) -> Estimates:
    cutoff = panel.settings.threshold
    data = panel.common_grm if panel.is_stored else panel.common
    pairs = panel.once(name, lambda: related_pairs(data, cutoff))
    if len(pairs) == 0:
        note = f"No pair is related above {cutoff:g}, so there is no thresholded GRM to fit."
        blanks = (blank_estimate(design, name) for design in panel.bare_study.designs)
        return tuple(flagged(blank, "not_applicable", note) for blank in blanks)
    if panel.is_stored:
        grm = panel.common_grm
        estimates = _reml(panel, name, [grm, threshold_grm(grm, cutoff)])
    else:
        with _beside_stored(panel), setting_aside(2 * BYTES_PER_PAIR * len(pairs)):
            (whole,), _ = model_matrices(
                panel.genotypes, panel.common_model, panel.study, "stochastic"
            )
            assert isinstance(whole, GrmOperator)
            estimates = _reml(panel, name, [whole, threshold_operator(whole, pairs)])
    return _noted(
        estimates,
        "h2 is what the variants tag. The total adds what close relatives share beyond that, which "
        "includes any common environment.",
    )


def _smoothed(panel: Panel, name: str) -> Estimates:
    settings = panel.settings
    level: float | None
    if settings.smoothing == "subsampling":
        choice = panel.once(
            name, lambda: threshold_by_subsampling(panel.common, seed=settings.seed)
        )
        level = choice.threshold
    else:
        level = None if settings.smoothing == "likelihood" else settings.smoothing
    return fit_smoothed(
        panel.common_grm, panel.study, threshold=level, constrain=settings.constrain
    )


def _haseman_elston(panel: Panel, name: str) -> Estimates:
    if panel.is_stored:
        return fit_moments([panel.common_grm, *panel.other_terms], panel.study, "he")
    with _beside_stored(panel):
        grms = moment_operators(panel.genotypes, panel.common_model, len(panel.study.designs))
        terms: list[Grm | GrmOperator] = [*grms, *panel.other_terms]
        estimates = fit_randomised_he(terms, panel.study, seed=panel.settings.seed)
    return _noted(
        tuple(replace(estimate, method=name) for estimate in estimates),
        "The regression is randomised, so that it needs no stored GRM.",
    )


def _pcgc(panel: Panel, name: str) -> Estimates:
    grms = panel.once(name, lambda: component_grms(panel.genotypes, panel.binned_model))
    return _on_bins(panel, fit_moments([*grms, *panel.other_terms], panel.study, "pcgc"))


def _ldsc(panel: Panel, name: str) -> Estimates:
    model = panel.binned_model if name == "ldsc-ms" else None
    window = panel.settings.ld_window_kb
    scores = panel.once(name, lambda: model_scores(panel.genotypes, model, window))
    return fit_ldsc(panel.genotypes, panel.study, scores, method=name)


METHODS = {
    "sc": Method(_single, "GREML with one GRM of common variants (Yang et al. 2010)"),
    "ms": Method(_stratified, "GREML with a GRM for each bin of variants (Lee et al. 2013)"),
    "ldms": Method(_ld_stratified, "GREML with each bin split by LD score (Yang et al. 2015)"),
    "ldak": Method(_ldak, "GREML with LD-weighted variants (Speed et al. 2012)"),
    "ldak-ms": Method(_ldak, "GREML with LD-weighted variants in bins (Speed et al. 2012)"),
    "ldak-thin": Method(_ldak, "GREML on variants thinned at r² 0.98 (Speed et al. 2020)"),
    "threshold": Method(
        _thresholded, "GREML with a GRM and its thresholded twin (Zaitlen et al. 2013)", True
    ),
    "tcs": Method(_smoothed, "GREML with a treelet-smoothed GRM (Crossett et al. 2013)", True),
    "he": Method(_haseman_elston, "Haseman-Elston regression (Haseman and Elston 1972)"),
    "pcgc": Method(_pcgc, "PCGC regression with a GRM for each bin (Golan et al. 2014)"),
    "ldsc": Method(_ldsc, "LD score regression on a linear scan (Bulik-Sullivan et al. 2015)"),
    "ldsc-ms": Method(_ldsc, "LD score regression with bins of variants (Finucane et al. 2015)"),
}

_BINNED = {"ms", "ldms", "ldak-ms", "pcgc", "ldsc-ms"}
USED_BY = {
    **dict.fromkeys(("bins", "annotations", "maf_bins"), _BINNED),
    "common_maf": {"sc", "threshold", "tcs", "he"},
    "ld_bins": {"ldms"},
    "ld_window_kb": {"ldms", "ldsc", "ldsc-ms"},
    "power": {"ldak", "ldak-ms", "ldak-thin"},
    "threshold": {"threshold"},
    "smoothing": {"tcs"},
    "constrain": set(METHODS) - {"he", "pcgc", "ldsc", "ldsc-ms"},
}
"""The settings that only some methods obey, and those methods."""


def require_compatible(names: Sequence[str], settings: Settings, study: Study) -> None:
    """Refuses a method that cannot obey the settings, before any other has run."""
    if "ldms" in names and settings.annotations is not None:
        raise InputError("ldms cannot split annotations by LD. Use --method ms, or give --bins.")
    has_terms = settings.dominance or settings.x_chromosome or study.groups or study.environments
    for name in names:
        if has_terms and name in ("tcs", "ldsc", "ldsc-ms"):
            reason = "fits one GRM" if name == "tcs" else "works from a scan"
            raise InputError(f"{name} {reason}, so it cannot take further random terms.")
