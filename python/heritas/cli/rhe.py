"""heritas rhe"""

from heritas.cli.command import Run
from heritas.cli.estimates import report_estimates
from heritas.cli.inputs import (
    ComponentsOption,
    GenotypeOptions,
    GrmOptions,
    PhenotypeOptions,
    SeedOption,
)


def rhe(
    run: Run,
    genotypes: GenotypeOptions,
    stored: GrmOptions,
    phenotypes: PhenotypeOptions,
    components: ComponentsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Estimate SNP heritability by randomised Haseman-Elston regression, for many components."""
    import heritas

    result = heritas.randomised_he(
        stored.open(genotypes, phenotypes),
        phenotypes.pheno,
        components=components,
        seed=seed,
        **phenotypes.study_options(),
    )
    report_estimates(run, result)
