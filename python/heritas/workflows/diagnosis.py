"""Whether a trait's SNP heritability can be trusted."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from heritas.arrays import Floats, Indices
from heritas.diagnostics import Check, Diagnosis, PaperAnalyses, Spectrum, TraitDiagnosis
from heritas.diagnostics.blocks import GenomeBlocks
from heritas.diagnostics.contrasts import Contrasts
from heritas.diagnostics.experiment import Experiment
from heritas.diagnostics.findings import findings_of, remarks_on, spectrum_remarks
from heritas.diagnostics.instability import instability
from heritas.diagnostics.resampling import resample, saturation
from heritas.diagnostics.scores import CLOSE, ScoreTests, blank_checks, default_draws, null_bytes
from heritas.diagnostics.sensitivity import denoised, noise_sensitivity
from heritas.diagnostics.spectrum import describe_spectrum
from heritas.diagnostics.whitening import whitened_grm
from heritas.errors import InputError
from heritas.genotypes import GenotypesLike, open_genotypes
from heritas.genotypes.filters import require_between
from heritas.io.frames import Columns, sample_table
from heritas.memory import setting_aside
from heritas.relatedness import Grm, RelatedPairs, related_pairs
from heritas.relatedness.operator import GrmOperator
from heritas.relatedness.relatives import TooManyPairsError
from heritas.runtime import using_threads
from heritas.samples import Samples
from heritas.study import Design, Study, StudyOptions, TableLike, prepare_study
from heritas.study.design import groups_by_rows
from heritas.study.traits import read_trait
from heritas.variance import Estimate, fit_reml
from heritas.variance.greml import require_an_estimate
from heritas.variance.solvers import Solver
from heritas.workflows.heritability import prepare_panels
from heritas.workflows.panel import Panel, varying
from heritas.workflows.quality import chosen_limits
from heritas.workflows.relatives import Cutoff, thinned
from heritas.workflows.settings import Settings

LEAST_CONTRASTS, LEAST_VARIANTS = 50, 20
# With no stored GRM, close relatives are found from so many variants, to an SD of about 0.016.
PAIRING_VARIANTS = 4000


def diagnose(
    genotypes: GenotypesLike,
    pheno: TableLike,
    *,
    pcs: int | None = None,
    grm_cutoff: Cutoff = None,
    qc: bool | Mapping[str, float | None] = True,
    draws: int | None = None,
    subsets: int | None = None,
    paper_samples: int = 2000,
    readings: Columns | None = None,
    error_sd: float | None = None,
    solver: Solver = "auto",
    seed: int = 0,
    threads: int | None = None,
    **study_options: Unpack[StudyOptions],
) -> Diagnosis:
    """Tests the one-GRM model for signs of bias, and describes the GRM's spectrum.

    It also runs the analyses of Kumar et al. (2016, PNAS 113:E61) on the first trait.

    Args:
        pcs: Each test is run without PCs, and with so many as covariates: by default up to 10.
        grm_cutoff, qc, solver: As in `heritas.h2`, but by default relatives are kept and tested.
        draws: From each test's null. By default 959, and fewer in a large sample.
        subsets: Of the variants, in the paper's resampling: by default 100, and fewer in a large
            sample. 0 leaves out the paper's analyses.
        paper_samples: The most samples that those analyses use, chosen at random.
        readings: Columns of `pheno` that are repeated readings of the trait, to find how much
            measurement error moves h2.
        error_sd: In their place, the SD of that error, in the units of the trait as analysed.
        study_options: `traits`, `covar`, `qcovar` and the rest of `heritas.study.prepare_study`.

    >>> from heritas.simulation import simulate_genotypes, simulate_traits
    >>> genotypes = simulate_genotypes(400, 2000, populations=2, fst=0.02)
    >>> traits = simulate_traits(genotypes, h2=0.2, shift=0.4)
    >>> diagnose(genotypes, traits, subsets=0).tests["inflation"].p < 0.05
    True
    """
    if isinstance(genotypes, Grm):
        raise InputError(
            "diagnose needs genotypes, since it compares parts of the genome. For heritability "
            "from a GRM, use heritas.reml."
        )
    _check_options(draws, subsets, paper_samples, readings, error_sd, study_options)
    settings = Settings(qc=qc, grm_cutoff=grm_cutoff, pcs=pcs, solver=solver, seed=seed)
    with using_threads(threads):
        given = open_genotypes(genotypes)
        repeats = _read_repeats(given.samples, pheno, readings, study_options)
        if repeats and study_options.get("traits") is None:
            study_options["traits"] = next(iter(repeats))
        study = prepare_study(given.samples, pheno, **study_options)
        _, panel, relatives, notes = prepare_panels(given, study, settings, None)
        _require_size(panel)
        samples, variants = panel.common.shape
        draws = draws or default_draws(samples, variants)
        estimates, traits, spectrum = _test(panel, draws)
        notes += spectrum_remarks(spectrum)
        paper = None
        if subsets != 0:
            error: Floats | float | None = error_sd
            if repeats:
                rows = panel.genotypes.samples.positions_in(given.samples)
                error = np.column_stack(list(repeats.values()))[rows]
            first = next(estimate.trait for estimate in estimates if estimate.components)
            design = panel.bare_study.design(first)
            paper = _paper_analyses(panel, design, subsets, paper_samples, error, notes)
    if len(traits) > 1:
        notes.append("Each trait is judged on its own, so one sound trait in 20 has a finding.")
    recorded = {
        **{"qc": chosen_limits(qc), "grm_cutoff": relatives.cutoff, "draws": draws, "seed": seed},
        "pcs": 0 if panel.axes is None else len(panel.axes.eigenvalues),
        "covariates": panel.bare_study.covariate_names[1:],
        "solver": "exact" if panel.is_stored else "stochastic",
        "subsets": len(paper.resampling.estimates) if paper else 0,
        **{"readings": list(repeats), "error_sd": error_sd},
    }
    return Diagnosis(
        estimates,
        recorded,
        panel.genotypes.counts,
        tuple(notes),
        samples=samples,
        variants=variants,
        traits=traits,
        spectrum=spectrum,
        paper=paper,
    )


def _check_options(
    draws: int | None,
    subsets: int | None,
    paper_samples: int,
    readings: Columns | None,
    error_sd: float | None,
    study_options: StudyOptions,
) -> None:
    if not all(isinstance(n, int | np.integer) for n in (draws or 0, subsets or 0, paper_samples)):
        raise InputError("draws, subsets and paper_samples must be whole numbers.")
    require_between("--draws", draws, 59, 100_000)
    require_between("--subsets", subsets, 0, 100_000)
    require_between("--paper-samples", paper_samples, 100, 20_000)
    require_between("--error-sd", error_sd, 0, 1e60)
    if readings is not None and error_sd is not None:
        raise InputError("Give --readings or --error-sd, not both.")
    if subsets == 0 and (readings is not None or error_sd is not None):
        raise InputError("--readings and --error-sd are for analyses that --subsets 0 leaves out.")
    if readings is not None and study_options.get("transform"):
        raise InputError("--readings are in the trait's own units, so do without --transform.")


def _read_repeats(
    samples: Samples, pheno: TableLike, readings: Columns | None, options: StudyOptions
) -> dict[str, Floats]:
    if readings is None:
        return {}
    table = sample_table(pheno, samples, "trait").pick(readings)
    code = options.get("missing_code")
    repeats = {name: read_trait(table, name, None, code).values for name in table.names}
    if np.isfinite([*repeats.values()]).sum(axis=0).max() < 2:
        raise InputError("--readings needs some sample to have values in two or more columns.")
    return repeats


def _require_size(panel: Panel) -> None:
    samples, variants = panel.genotypes.shape
    if samples <= LEAST_CONTRASTS or variants < LEAST_VARIANTS:
        raise InputError(
            f"A diagnosis needs over {LEAST_CONTRASTS} samples and at least {LEAST_VARIANTS} "
            f"variants, but {samples:,} and {variants:,} are left after the filters."
        )


def _test(
    panel: Panel, draws: int
) -> tuple[tuple[Estimate, ...], dict[str, TraitDiagnosis], Spectrum]:
    settings = panel.settings
    studies = {"reml": panel.bare_study} | ({} if panel.axes is None else {"reml+pcs": panel.study})
    pairs = _close_pairs(panel)
    reserve = null_bytes(panel.genotypes.shape[0])
    with setting_aside(panel.held_bytes):
        blocks = GenomeBlocks.of(panel.common, reserve)
        whitened = whitened_grm(panel.common, reserve + blocks.whole().kept_bytes)
    tests_on = partial(
        ScoreTests, blocks=blocks, whitened=whitened, pairs=pairs, draws=draws, seed=settings.seed
    )
    grm = panel.common_grm if panel.is_stored else blocks.whole()
    fits: list[dict[str, Estimate]] = []
    checks = []
    for method, study in studies.items():
        estimates = fit_reml(
            [grm], study, method=method, solver=settings.solver, seed=settings.seed
        )
        if not fits:
            require_an_estimate(estimates)
        fits.append({estimate.trait: estimate for estimate in estimates})
        checks.append(_score_tests(grm, study, fits[-1], tests_on))
    traits, spectrum = {}, describe_spectrum(grm, blocks, settings.seed)
    for name, plain in fits[0].items():
        tests, has_pcs = checks[0][name], len(fits) > 1
        with_pcs, adjusted = (checks[1][name], fits[1][name]) if has_pcs else ({}, None)
        findings = tuple(findings_of(tests, with_pcs, plain, adjusted, spectrum))
        remarks = tuple(remarks_on(tests, with_pcs, findings))
        traits[name] = TraitDiagnosis(name, tests, with_pcs, findings, remarks)
    return tuple(own[name] for name in traits for own in fits), traits, spectrum


def _close_pairs(panel: Panel) -> RelatedPairs | None:
    """Inbreeding doubles every entry of a GRM, and so the cutoff."""
    data = panel.common_grm if panel.is_stored else thinned(panel.common, PAIRING_VARIANTS)
    try:
        return related_pairs(data, CLOSE * panel.common.summary.mean_diagonal)
    except TooManyPairsError:
        return None


def _score_tests(
    grm: Grm | GrmOperator,
    study: Study,
    estimates: Mapping[str, Estimate],
    tests_on: Callable[[Contrasts, Indices], ScoreTests],
) -> dict[str, dict[str, Check]]:
    checks, designs = {}, []
    for design in study.designs:
        if not (estimate := estimates[design.trait]).components:
            checks[design.trait] = blank_checks(estimate.notes[-1])
        elif not _is_large_enough(design):
            checks[design.trait] = blank_checks("Too few samples have the trait.")
        else:
            designs.append(design)
    for group in groups_by_rows(designs):
        tests = tests_on(Contrasts.of(grm, group[0]), group[0].rows)
        traits = np.column_stack([design.y - design.y.mean() for design in group])
        variances = [[c.variance for c in estimates[design.trait].components] for design in group]
        results = tests.run(traits, np.array(variances))
        checks |= {design.trait: own for design, own in zip(group, results, strict=True)}
    return checks


def _is_large_enough(design: Design) -> bool:
    return len(design.rows) - len(design.columns) >= LEAST_CONTRASTS


def _paper_analyses(
    panel: Panel,
    design: Design,
    subsets: int | None,
    most_samples: int,
    error: Floats | float | None,
    notes: list[str],
) -> PaperAnalyses | None:
    """Adds to `notes` if they use a subsample, or cannot be run."""
    rng, study = np.random.default_rng(panel.settings.seed), panel.bare_study
    rows = np.sort(rng.permutation(design.rows)[:most_samples])
    # The design has been trimmed already. Its part only settles which covariates are aliased.
    part = replace(study, trim=None).select_samples(rows).design(design.trait)
    if len(rows) < len(design.rows):
        notes.append(f"The paper's analyses use {len(rows):,} samples taken at random.")
    y = design.y[np.searchsorted(design.rows, rows)]
    if not _is_large_enough(part) or np.ptp(y) == 0:
        notes.append("The paper's analyses are not applicable: too few samples have the trait.")
        return None
    genotypes = varying(panel.common.select_samples(rows))
    experiment = Experiment.of(genotypes, part.x, y, panel.settings.seed)
    if isinstance(error, np.ndarray):
        error = error[rows]
    return PaperAnalyses(
        design.trait,
        len(rows),
        resample(experiment, subsets),
        saturation(experiment),
        denoised(experiment),
        instability(genotypes, rng),
        None if error is None else noise_sensitivity(experiment, error),
    )
