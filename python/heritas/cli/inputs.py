"""The options that name genotypes, GRMs, phenotypes and covariates."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from heritas.cli.command import comma_list, option
from heritas.errors import InputError

if TYPE_CHECKING:
    from heritas.genotypes import Genotypes
    from heritas.relatedness import Grm
    from heritas.study import StudyOptions

source = partial(option, panel="Genotypes", metavar="PREFIX")
listing = partial(option, panel="Filters", metavar="FILE")
limit = partial(option, panel="Filters")
stored = partial(option, panel="Stored GRMs")
trait = partial(option, panel="Traits and covariates")


@dataclass
class GenotypeOptions:
    bfile: Annotated[str | None, source("PLINK .bed, .bim and .fam.")] = None
    keep: Annotated[str | None, listing("Samples to keep.")] = None
    remove: Annotated[str | None, listing("Samples to leave out.")] = None
    extract: Annotated[str | None, listing("Variants to keep.")] = None
    exclude: Annotated[str | None, listing("Variants to leave out.")] = None
    chr: Annotated[str | None, limit("Chromosomes to keep, such as 1-5,7.")] = None
    autosome_num: Annotated[int | None, limit("The species' number of autosomes.")] = None
    maf: Annotated[float | None, limit("Least minor allele frequency.")] = None
    max_maf: Annotated[float | None, limit("Greatest minor allele frequency.")] = None

    @property
    def is_given(self) -> bool:
        return self.bfile is not None

    @property
    def has_genotype_filters(self) -> bool:
        """Whether any option is set that a stored GRM cannot obey."""
        return any(v is not None for k, v in vars(self).items() if k not in ("keep", "remove"))

    def open(self) -> "Genotypes":
        """The filtered view."""
        from heritas.genotypes import open_genotypes

        if self.bfile is None:
            raise InputError("Name the genotypes with --bfile.")
        return (
            open_genotypes(self.bfile, format="bed")
            .with_autosome_num(self.autosome_num)
            .filter(
                keep=self.keep,
                remove=self.remove,
                extract=self.extract,
                exclude=self.exclude,
                chromosomes=self.chr,
                maf=self.maf,
                max_maf=self.max_maf,
            )
        )


@dataclass
class GrmOptions:
    grm: Annotated[str | None, stored("A GRM in GCTA's layout.", metavar="PREFIX")] = None
    mgrm: Annotated[str | None, stored("A list of GRMs, one to a line.", metavar="FILE")] = None

    def open(self, genotypes: GenotypeOptions) -> "list[Grm] | Genotypes":
        """The stored GRMs if there are any, and otherwise the genotypes."""
        from heritas.io.tables import read_path_list
        from heritas.relatedness import read_grm

        if (self.grm is not None) + (self.mgrm is not None) + genotypes.is_given != 1:
            raise InputError("Give one of --grm, --mgrm, or genotypes such as --bfile.")
        if genotypes.is_given:
            return genotypes.open()
        if genotypes.has_genotype_filters:
            raise InputError("Of the filters, only --keep and --remove apply to a stored GRM.")
        paths = read_path_list(self.mgrm) if self.mgrm else [self.grm or ""]
        return [read_grm(p).filter(keep=genotypes.keep, remove=genotypes.remove) for p in paths]


@dataclass
class PhenotypeOptions:
    pheno: Annotated[str, trait("A table of sample IDs and traits.", metavar="FILE")]
    pheno_name: Annotated[str | None, trait("Traits by name. By default, all.", metavar="A,B")] = (
        None
    )
    mpheno: Annotated[str | None, trait("Traits by number, from 1.", metavar="1,2")] = None
    covar: Annotated[str | None, trait("Categorical covariates.", metavar="FILE")] = None
    qcovar: Annotated[str | None, trait("Quantitative covariates.", metavar="FILE")] = None
    prevalence: Annotated[
        float | None, trait("Of cases in the population, for the liability scale.")
    ] = None

    def study_options(self) -> "StudyOptions":
        if self.pheno_name and self.mpheno:
            raise InputError("Choose traits with --pheno-name or with --mpheno, not both.")
        numbers = comma_list(self.mpheno)
        if numbers and not all(map(str.isdecimal, numbers)):
            raise InputError("--mpheno takes numbers. For names, use --pheno-name.")
        return {
            "traits": list(map(int, numbers)) if numbers else comma_list(self.pheno_name),
            "covar": self.covar,
            "qcovar": self.qcovar,
            "prevalence": self.prevalence,
        }
