"""heritas diagnose"""

from functools import partial
from typing import Annotated, Literal

from heritas.cli.command import Run, comma_list
from heritas.cli.h2 import NoQc, chosen_qc, number_or_word
from heritas.cli.inputs import GenotypeOptions, PhenotypeOptions
from heritas.cli.options import option

test = partial(option, panel="Tests")
paper = partial(option, panel="The analyses of Kumar et al.")

# With more traits than this, only their findings are printed.
MOST_IN_DETAIL = 4


def diagnose(
    run: Run,
    genotypes: GenotypeOptions,
    phenotypes: PhenotypeOptions,
    pcs: Annotated[
        int | None, test("Tests are run without PCs, and with so many. By default up to 10.")
    ] = None,
    grm_cutoff: Annotated[
        str, test("Greatest relatedness kept: a number, auto as in h2, or none.")
    ] = "none",
    draws: Annotated[
        int | None, test("From each null. By default 959, and fewer in a large sample.")
    ] = None,
    solver: Annotated[
        Literal["auto", "exact", "stochastic"], test("stochastic does without a stored GRM.")
    ] = "auto",
    seed: Annotated[int, test("Of anything random.")] = 0,
    subsets: Annotated[
        int | None,
        paper("Of a tenth of the variants. By default up to 100; 0 skips these analyses."),
    ] = None,
    paper_samples: Annotated[int, paper("The most samples that they use.")] = 2000,
    readings: Annotated[
        str | None, paper("Columns of --pheno that are readings of the trait.", metavar="A,B")
    ] = None,
    error_sd: Annotated[float | None, paper("Or else the SD of measurement error.")] = None,
    no_qc: NoQc = False,
) -> None:
    """Test whether a trait's heritability is biased by structure, batches or relatives."""
    import heritas
    from heritas.cli.terminal import counts_text
    from heritas.io.tsv import write_tsv
    from heritas.report.diagnosis import diagnosis_page

    result = heritas.diagnose(
        genotypes.open(phenotypes),
        phenotypes.pheno,
        pcs=pcs,
        grm_cutoff=number_or_word(grm_cutoff),  # type: ignore[arg-type]
        qc=chosen_qc(genotypes, no_qc),
        draws=draws,
        subsets=subsets,
        paper_samples=paper_samples,
        readings=comma_list(readings),
        error_sd=error_sd,
        solver=solver,
        seed=seed,
        **phenotypes.study_options(),
    )
    write_tsv(result.tests_frame(), run.out.path(".diagnose.tsv"))
    page = diagnosis_page(result, command=run.command_line)
    run.out.path(".html").write_text(page, encoding="utf-8")
    is_detailed = len(result.traits) <= MOST_IN_DETAIL
    run.report(
        result.to_dict(),
        counts_text(result.counts),
        *[result.summary(), result.tests_summary()] * is_detailed,
        *result.all_notes(),
        *result.in_words(with_remarks=is_detailed),
    )
