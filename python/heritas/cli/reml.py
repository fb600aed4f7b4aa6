"""heritas reml"""

from typing import Annotated, Literal

from heritas.cli.command import Run, comma_list
from heritas.cli.estimates import WriteSamples, report_estimates
from heritas.cli.inputs import (
    ComponentsOption,
    GenotypeOptions,
    GrmOptions,
    PhenotypeOptions,
    RandomOption,
    SeedOption,
)
from heritas.cli.options import option


def reml(
    run: Run,
    genotypes: GenotypeOptions,
    stored: GrmOptions,
    phenotypes: PhenotypeOptions,
    components: ComponentsOption = None,
    random: RandomOption = None,
    solver: Annotated[
        Literal["auto", "exact", "stochastic"],
        option("auto takes the stochastic one when the exact one would be slow or not fit."),
    ] = "auto",
    seed: SeedOption = 0,
    constrain: Annotated[bool, option("Keep variances at or above 0.", "--constrain")] = False,
    lrt: Annotated[
        str | None,
        option("Components to test. By default, all.", "--lrt", "--reml-lrt", metavar="1,2"),
    ] = None,
    blup: Annotated[
        bool, option("Write every sample's predicted values.", "--blup", "--reml-pred-rand")
    ] = False,
    write_samples: WriteSamples = False,
) -> None:
    """Estimate SNP heritability by REML, from genotypes or stored GRMs."""
    import pandas as pd

    import heritas
    from heritas.io.tsv import write_tsv
    from heritas.report.hsq import hsq_text

    result = heritas.reml(
        stored.open(genotypes, phenotypes),
        phenotypes.pheno,
        components=components,
        random=comma_list(random),
        solver=solver,
        seed=seed,
        constrain=constrain,
        lrt=comma_list(lrt),
        **phenotypes.study_options(),
    )
    run.report({}, result.settings["solver_reason"])
    report_estimates(run, result, write_samples)
    if len(result) == 1:
        run.out.path(".hsq").write_text(hsq_text(result[0]), encoding="utf-8")
    if blup:
        tables = {e.trait: e.blups for e in result if e.predictions}
        table = pd.concat(tables, names=["trait"]).reset_index("trait")
        write_tsv(table, run.out.path(".blup.tsv"))
