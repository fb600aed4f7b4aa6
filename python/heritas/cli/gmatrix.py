"""heritas gmatrix"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from heritas.cli.command import Run
from heritas.cli.inputs import GenotypeOptions, GrmListOptions, SeedOption
from heritas.cli.options import option
from heritas.errors import InputError

if TYPE_CHECKING:
    from heritas.multivariate import Gibbs

model = partial(option, panel="Model")
testing = partial(option, panel="Rank test")
sampling = partial(option, panel="Gibbs sampling")


@dataclass
class ModelOptions:
    data: Annotated[
        str, model("A table with a row for each record.", "--data", "--pheno", metavar="FILE")
    ]
    traits: Annotated[
        str | None,
        model("By default, every other column.", "--traits", "--pheno-name", metavar="A,B"),
    ] = None
    random: Annotated[str | None, model("Factors, such as line or sire/dam.", metavar="A,B")] = None
    fixed: Annotated[
        str | None, model("Such as sex,factor(block), or age@A for trait A alone.", metavar="A,B")
    ] = None
    fixed_effects: Annotated[bool, model("Also report their estimates.", "--fixed-effects")] = False
    pedigree: Annotated[str | None, model("Individuals and their parents.", metavar="FILE")] = None
    id: Annotated[str | None, model("The column of IDs.", "--id", metavar="NAME")] = None
    covar: Annotated[str | None, model("Categorical covariates, by ID.", metavar="FILE")] = None
    qcovar: Annotated[str | None, model("Quantitative covariates, by ID.", metavar="FILE")] = None
    missing_code: Annotated[str | None, model("What means missing, besides NA.")] = None
    genetic: Annotated[str | None, model("The term that G describes.", metavar="NAME")] = None
    relatives: Annotated[
        str | None, model("Who shares a level of it: lines, full-sibs or half-sibs.")
    ] = None
    structure: Annotated[
        str, model("unstructured, bounded, semidefinite, or a factor-analytic rank.")
    ] = "unstructured"

    def keywords(self) -> dict[str, Any]:
        structure = int(self.structure) if self.structure.isdecimal() else self.structure
        return vars(self) | {"structure": structure}


@dataclass
class RankOptions:
    rank_test: Annotated[
        str, testing("calibrated, likelihood-ratio, sztepanacz-blows or none.")
    ] = "calibrated"
    alpha: Annotated[float, testing("The level of the test.")] = 0.05
    replicates: Annotated[int | None, testing("The size of its null sample.")] = None
    seed: SeedOption = 0


@dataclass
class GibbsOptions:
    gibbs: Annotated[bool, sampling("Sample the posterior, in place of REML.", "--gibbs")] = False
    prior: Annotated[str | None, sampling("expanded (the default) or inverse-wishart.")] = None
    prior_variance: Annotated[float | None, sampling("The inverse-Wishart's V, times I.")] = None
    prior_df: Annotated[float | None, sampling("Its degree of belief.")] = None
    iterations: Annotated[int | None, sampling("For each chain. By default 20,000.")] = None
    burn_in: Annotated[int | None, sampling("By default 2,000.")] = None
    thin: Annotated[int | None, sampling("Keep one draw in so many. By default 10.")] = None
    chains: Annotated[int | None, sampling("By default 4.")] = None

    def settings(self) -> "Gibbs | None":
        """Any option of the sampler asks for it."""
        from heritas.multivariate import Gibbs

        given = {k.removeprefix("prior_"): v for k, v in vars(self).items() if v is not None}
        return Gibbs(**given) if given.pop("gibbs") or given else None


def gmatrix(
    run: Run,
    options: ModelOptions,
    stored: GrmListOptions,
    genotypes: GenotypeOptions,
    rank: RankOptions,
    sampler: GibbsOptions,
) -> None:
    """Estimate the genetic covariances of several traits, and how many dimensions are real."""
    import heritas
    from heritas.cli.terminal import counts_text
    from heritas.io.tsv import write_tsv
    from heritas.multivariate import tables
    from heritas.report.gmatrix import gmatrix_page

    grm = None
    if stored != GrmListOptions() or genotypes.is_given:
        grm = stored.open(genotypes)
    elif genotypes != GenotypeOptions():
        raise InputError("Filters such as --keep need a GRM or genotypes. Edit --data instead.")
    result = heritas.gmatrix(**options.keywords(), grm=grm, **vars(rank), gibbs=sampler.settings())
    write_tsv(result.to_frame(), run.out.path(".gmatrix.tsv"))
    if result.posterior:
        draws = tables.draws_frame(result, result.posterior.draws)
        write_tsv(draws, run.out.path(".gmatrix.draws.tsv"))
    page = gmatrix_page(result, command=run.command_line)
    run.out.path(".html").write_text(page, encoding="utf-8")
    run.report(result.to_dict(), counts_text(result.counts), *tables.summary(result))
