"""heritas gwas"""

from typing import Annotated

from heritas.cli.command import Run
from heritas.cli.inputs import GenotypeOptions, PhenotypeOptions
from heritas.cli.options import option


def gwas(
    run: Run,
    genotypes: GenotypeOptions,
    phenotypes: PhenotypeOptions,
    loco: Annotated[
        bool, option("A mixed model that leaves out each chromosome.", "--loco", "--mlma-loco")
    ] = False,
    plots: Annotated[bool, option("Draw Manhattan and QQ plots.", "--plots")] = False,
) -> None:
    """Test each variant for association with each trait."""
    import heritas
    from heritas.cli.terminal import counts_text

    scan = heritas.gwas(
        genotypes.open(phenotypes), phenotypes.pheno, loco=loco, **phenotypes.study_options()
    )
    scan.write(run.out)
    if plots:
        from heritas.report.association import manhattan_plot, qq_plot

        for label, own in zip(scan.file_labels, scan, strict=True):
            if own.tested:
                manhattan_plot(scan, own.trait).savefig(run.out.path(f".{label}.manhattan.png"))
                qq_plot(scan, own.trait).savefig(run.out.path(f".{label}.qq.png"))
    counts = scan.counts + (scan[0].counts if len(scan) == 1 else ())
    run.report(scan.to_dict(), counts_text(counts), scan.summary(), *scan.all_notes())
