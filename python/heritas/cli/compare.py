"""heritas compare"""

from pathlib import Path
from typing import Annotated

from heritas.cli.command import Run
from heritas.cli.h2 import MethodOptions, NoQc, chosen_qc
from heritas.cli.inputs import GenotypeOptions
from heritas.cli.options import option
from heritas.cli.simulate import TraitOptions, trait


def compare(
    run: Run,
    genotypes: GenotypeOptions,
    architecture: TraitOptions,
    choices: MethodOptions,
    method: Annotated[
        str | None,
        option(
            "Those of heritas h2, and stochastic. By default sc, ms and ldms; in families, sc and "
            "threshold.",
            metavar="A,B",
        ),
    ] = None,
    replicates: Annotated[int, option("Traits for each architecture.")] = 50,
    causal: Annotated[int, trait("Causal variants of each trait.")] = 1000,
    causal_maf: Annotated[
        str | None,
        trait(
            "Of common, uncommon, rare, very-rare, all, and ranges such as 0.1-0.5. By default, "
            "the classes that have variants.",
            metavar="A,B",
        ),
    ] = None,
    causal_ld: Annotated[
        str, trait("Of any, and the low and high quarters of LD scores.", metavar="A,B")
    ] = "any",
    causal_from: Annotated[
        str | None,
        trait("Denser genotypes of these samples, for the causal variants.", metavar="PATH"),
    ] = None,
    no_qc: NoQc = False,
) -> None:
    """Compare the methods of h2 on traits that are simulated on your genotypes."""
    import heritas
    from heritas.cli.terminal import counts_text
    from heritas.io.checkpoints import unfinished_work
    from heritas.io.tsv import write_tsv
    from heritas.report.comparison import comparison_page

    with unfinished_work(Path(f"{run.out.prefix}.compare.unfinished")) as folder:
        result = heritas.compare(
            genotypes.open(),
            method=method,
            replicates=replicates,
            causal=causal,
            causal_maf=causal_maf,
            causal_ld=causal_ld,
            causal_from=causal_from,
            checkpoints=folder,
            qc=chosen_qc(genotypes, no_qc),
            **vars(architecture),
            **choices.settings(),
        )
        tables = {"": result.to_frame(), ".fits": result.fits, ".tagging": result.tagging}
        for stem, table in (tables | {".partition": result.partition}).items():
            write_tsv(table, run.out.path(f".compare{stem}.tsv"))
        page = comparison_page(result, command=run.command_line)
        run.out.path(".html").write_text(page, encoding="utf-8")
    run.report(result.to_dict(), counts_text(result.counts), result.summary(), *result.notes)
