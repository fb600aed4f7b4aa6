"""heritas ldsc"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from heritas.cli.command import Run, comma_list
from heritas.cli.estimates import report_estimates
from heritas.cli.options import option
from heritas.errors import InputError, listed

if TYPE_CHECKING:
    from heritas.sumstats import LdscResult

MOST_PAIRS_SHOWN = 45

study = partial(option, panel="Summary statistics")
reference = partial(option, panel="Reference")
model = partial(option, panel="Model")


@dataclass
class StudyOptions:
    sumstats: Annotated[
        list[str],
        study("A study; repeat it for several.", "--sumstats", "--h2", "--rg", metavar="FILE"),
    ]
    columns: Annotated[
        str | None, study("Columns by role, as in id=Marker,n=Total.", metavar="ROLE=NAME,...")
    ] = None
    n: Annotated[
        str | None, study("Sample size: one, or one or NA a study.", "--n", "--N", metavar="N,...")
    ] = None
    info: Annotated[float, study("Least imputation quality.", "--info", "--info-min")] = 0.9
    maf: Annotated[float | None, study("Least minor allele frequency.", "--maf", "--maf-min")] = (
        None
    )
    n_min: Annotated[
        float | None, study("Least sample size. By default 2/3 of its 90th percentile.")
    ] = None


@dataclass
class ReferenceOptions:
    ref_ld: Annotated[
        str,
        reference(
            "LD scores: a folder or prefix.", "--ref-ld", "--ref-ld-chr", metavar="PREFIX,..."
        ),
    ]
    w_ld: Annotated[
        str | None,
        reference(
            "Those for weights. By default the same.", "--w-ld", "--w-ld-chr", metavar="PREFIX"
        ),
    ] = None
    annot: Annotated[
        str | None, reference("Annotations, if not beside the scores.", metavar="PREFIX")
    ] = None
    frqfile: Annotated[
        str | None,
        reference(
            "Frequencies, if annotations overlap.", "--frqfile", "--frqfile-chr", metavar="PREFIX"
        ),
    ] = None
    overlap_annot: Annotated[
        bool, reference("Stop unless overlaps can be worked out.", "--overlap-annot")
    ] = False
    include_rare: Annotated[
        bool, reference("Count variants with MAF under 5% in h2.", "--include-rare", "--not-M-5-50")
    ] = False


@dataclass
class ModelOptions:
    no_intercept: Annotated[bool, model("Fix the intercepts at 1 and 0.", "--no-intercept")] = False
    intercept_h2: Annotated[float | None, model("Fix that of each h2.")] = None
    intercept_gencov: Annotated[float | None, model("Fix that of each covariance.")] = None
    two_step: Annotated[
        float | None, model("Fit intercepts on chi-squares below this; 0 uses all.")
    ] = None
    chisq_max: Annotated[float | None, model("Leave out larger statistics.")] = None
    n_blocks: Annotated[int, model("Blocks of the jackknife.")] = 200
    prevalence: Annotated[
        str | None,
        model("Of cases in the population.", "--prevalence", "--pop-prev", metavar="K,..."),
    ] = None
    sample_prevalence: Annotated[
        str | None,
        model("Of cases in each study.", "--sample-prevalence", "--samp-prev", metavar="P,..."),
    ] = None


def ldsc(
    run: Run,
    studies: StudyOptions,
    scores: ReferenceOptions,
    fit: ModelOptions,
    plots: Annotated[
        bool, option("Draw chi-square against LD score, and a heat map of rg.", "--plots")
    ] = False,
) -> None:
    """Estimate heritability and genetic correlations from summary statistics."""
    import heritas
    from heritas.io.tsv import write_tsv

    if fit.no_intercept and (fit.intercept_h2, fit.intercept_gencov) != (None, None):
        raise InputError("Give --no-intercept or the intercepts' values, not both.")
    result = heritas.ldsc(
        [path for item in studies.sumstats for path in _paths(item)],
        _paths(scores.ref_ld),
        w_ld=scores.w_ld,
        annot=scores.annot,
        frqfile=scores.frqfile,
        include_rare=scores.include_rare,
        columns=_roles(studies.columns),
        n=_numbers(studies.n, "--n"),
        info=studies.info,
        maf=studies.maf,
        n_min=studies.n_min,
        intercept=1 if fit.no_intercept else fit.intercept_h2,
        covariance_intercept=0 if fit.no_intercept else fit.intercept_gencov,
        two_step=fit.two_step,
        chisq_max=fit.chisq_max,
        blocks=fit.n_blocks,
        prevalence=_numbers(fit.prevalence, "--prevalence"),
        sample_prevalence=_numbers(fit.sample_prevalence, "--sample-prevalence"),
    )
    if scores.overlap_annot and (
        doubts := [note for note in result.notes if "annotations" in note]
    ):
        raise InputError(doubts[0])
    run.report({}, _mappings(result))
    report_estimates(run, result)
    if result.correlations:
        write_tsv(result.correlations_frame(), run.out.path(".ldsc.correlations.tsv"))
        if len(result.correlations) <= MOST_PAIRS_SHOWN:
            run.report({}, result.correlations_summary())
    if plots:
        _draw(run, result)


def _draw(run: Run, result: "LdscResult") -> None:
    from heritas.io.sumstats_ssf import file_labels
    from heritas.report.sumstats import correlation_plot, ldscore_plot

    traits = [estimate.trait for estimate in result if estimate.components]
    for trait, label in zip(traits, file_labels(traits), strict=True):
        ldscore_plot(result, trait).savefig(run.out.path(f".{label}.ldsc.png"))
    if result.correlations:
        correlation_plot(result).savefig(run.out.path(".rg.png"))


def _mappings(result: "LdscResult") -> str:
    """How the files were read, with those read alike together."""
    readings: dict[str, list[str]] = {}
    for estimate in result:
        source = estimate.details["source"]
        roles = ", ".join(f"{role}={name}" for role, name in source["columns"].items())
        reading = (
            f"{source['layout']} layout, with {roles}. Z is from {source['z']}, and variants are "
            f"matched by {source['matched_by']}."
        )
        readings.setdefault(reading, []).append(estimate.trait)
    return "\n".join(f"{listed(traits)}: {reading}" for reading, traits in readings.items())


def _paths(text: str) -> list[str]:
    with suppress(OSError):  # A list may be too long to be a file's name.
        if Path(text).exists():
            return [text]
    return comma_list(text) or []


def _roles(text: str | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in comma_list(text) or []]
    if not all(sign for _, sign, _ in pairs):
        raise InputError(f"--columns takes pairs such as id=Marker,n=Total, not {text}.")
    return {role.strip(): name.strip() for role, _, name in pairs}


def _numbers(text: str | None, name: str) -> list[float | None] | None:
    try:
        items = comma_list(text) or []
        return [None if item.upper() == "NA" else float(item) for item in items] or None
    except ValueError:
        raise InputError(f"{name} takes numbers or NA, with commas between: not {text}.") from None
