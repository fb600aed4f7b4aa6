"""heritas h2"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from heritas.cli.command import Run, comma_list
from heritas.cli.estimates import WriteSamples, report_estimates
from heritas.cli.inputs import GenotypeOptions, PhenotypeOptions, RandomOption
from heritas.cli.options import option

if TYPE_CHECKING:
    from heritas.workflows import Analysis

model = partial(option, panel="Model")
NoQc = Annotated[bool, option("Apply only the filters that you give.", "--no-qc")]


@dataclass
class MethodOptions:
    """Those that need no phenotype table."""

    grm_cutoff: Annotated[
        str, model("Greatest relatedness kept: a number, none, or auto for 0.05 unless families.")
    ] = "auto"
    pcs: Annotated[
        int | None, model("PCs as covariates. By default up to 10; none in families.")
    ] = None
    common_maf: Annotated[float | None, model("Least MAF in a single GRM. By default 0.01.")] = None
    maf_bins: Annotated[
        str | None, model("Edges of MAF bins. By default 0.0025,0.01,0.05.", metavar="A,B")
    ] = None
    ld_bins: Annotated[int | None, model("LD bins in each MAF bin. By default 4.")] = None
    ld_wind_kb: Annotated[float | None, model("Window of LD scores. By default 1000.")] = None
    bins: Annotated[
        str | None, model("For MAF bins: chromosome, or a table of variants and labels.")
    ] = None
    annot: Annotated[
        str | None, model("For MAF bins: an .annot file, a component a column.", metavar="FILE")
    ] = None
    power: Annotated[str | None, model("Of LDAK models, or profile. By default -0.25.")] = None
    threshold: Annotated[float | None, model("Of the thresholded GRM. By default 0.05.")] = None
    smoothing: Annotated[
        str | None, model("The lambda of tcs, or subsampling (the default) or likelihood.")
    ] = None
    dominance: Annotated[bool, model("Add a dominance GRM.", "--dominance")] = False
    x_chromosome: Annotated[bool, model("Add an X-chromosome GRM.", "--x-chromosome")] = False
    constrain: Annotated[bool, model("Keep variances at or above 0.", "--constrain")] = False
    solver: Annotated[
        Literal["auto", "exact", "stochastic"],
        model("auto takes the stochastic one when stored GRMs would be slow or not fit."),
    ] = "auto"
    seed: Annotated[int, model("Of anything random.")] = 0

    def settings(self) -> dict[str, Any]:
        """The keywords of `heritas.h2`."""
        values: dict[str, Any] = dict(vars(self))
        for name in "grm_cutoff", "power", "smoothing":
            values[name] = number_or_word(values[name])
        for name in {"random", "gxe", "maf_bins"}.intersection(values):
            values[name] = comma_list(values[name])
        if values["maf_bins"]:
            values["maf_bins"] = list(map(number_or_word, values["maf_bins"]))
        values["annotations"] = values.pop("annot")
        values["ld_window_kb"] = values.pop("ld_wind_kb")
        return {name: value for name, value in values.items() if value is not None}


@dataclass
class ModelOptions(MethodOptions):
    random: RandomOption = None
    gxe: Annotated[
        str | None, model("Columns of --pheno with which the GRM interacts.", metavar="A,B")
    ] = None


def h2(
    run: Run,
    genotypes: GenotypeOptions,
    phenotypes: PhenotypeOptions,
    choices: ModelOptions,
    method: Annotated[
        str | None,
        option(
            "Of sc, ms, ldms, ldak, ldak-ms, ldak-thin, threshold, tcs, he, pcgc, ldsc and "
            "ldsc-ms. By default, "
            "those that suit the sample.",
            metavar="A,B",
        ),
    ] = None,
    no_qc: NoQc = False,
    write_samples: WriteSamples = False,
) -> None:
    """The recommended analysis, from genotypes to heritability and a report."""
    import heritas

    settings = choices.settings()
    result = heritas.h2(
        genotypes.open(phenotypes),
        phenotypes.pheno,
        method=method,
        qc=chosen_qc(genotypes, no_qc),
        **settings,
        **phenotypes.study_options(),
    )
    report_analysis(run, result, write_samples)


def chosen_qc(genotypes: GenotypeOptions, no_qc: bool) -> bool | dict[str, float | None]:
    """A filter that the user gives is applied as the files are opened, in place of the default."""
    names = "info", "mind", "geno", "hwe", "mac"
    return False if no_qc else {n: None for n in names if getattr(genotypes, n) is not None}


def report_analysis(run: Run, result: "Analysis", write_samples: bool = False) -> None:
    from heritas.report.heritability import heritability_page

    report_estimates(run, result, write_samples)
    page = heritability_page(result, command=run.command_line)
    run.out.path(".html").write_text(page, encoding="utf-8")


def number_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text and text.lower()
