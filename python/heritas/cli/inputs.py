"""The options that name genotypes, GRMs, phenotypes and covariates."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from heritas.cli.command import comma_list
from heritas.cli.options import option
from heritas.errors import InputError

if TYPE_CHECKING:
    from heritas.arrays import Floats
    from heritas.genotypes import Genotypes
    from heritas.io.formats import Format
    from heritas.relatedness import Grm
    from heritas.study import StudyOptions

source = partial(option, panel="Genotypes", metavar="PREFIX")
listing = partial(option, panel="Filters", metavar="FILE")
limit = partial(option, panel="Filters")
stored = partial(option, panel="Stored GRMs")
trait = partial(option, panel="Traits and covariates")

ComponentsOption = Annotated[
    str | None, option("Variant IDs and the component of each.", metavar="FILE")
]
RandomOption = Annotated[
    str | None,
    option("Random terms: columns of --pheno such as cage, or FID.", panel="Model", metavar="A,B"),
]
SeedOption = Annotated[int, option("Of the random numbers.", panel="Run")]


@dataclass
class GenotypeOptions:
    bfile: Annotated[str | None, source("PLINK .bed, .bim and .fam.")] = None
    pfile: Annotated[str | None, source("PLINK 2 .pgen, .pvar and .psam.")] = None
    bgen: Annotated[str | None, source("A BGEN file.", metavar="FILE")] = None
    sample: Annotated[
        str | None, source("BGEN's .sample file, if it is not beside it.", metavar="FILE")
    ] = None
    vcf: Annotated[str | None, source("A VCF or BCF file.", "--vcf", "--bcf", metavar="FILE")] = (
        None
    )
    mbfile: Annotated[
        str | None, source("A list of genotype files of any format, one to a line.", metavar="FILE")
    ] = None
    keep: Annotated[str | None, listing("Samples to keep.")] = None
    remove: Annotated[str | None, listing("Samples to leave out.")] = None
    extract: Annotated[str | None, listing("Variants to keep.")] = None
    exclude: Annotated[str | None, listing("Variants to leave out.")] = None
    chr: Annotated[str | None, limit("Chromosomes to keep, such as 1-5,7.", metavar="A,B")] = None
    autosome_num: Annotated[int | None, limit("The species' number of autosomes.")] = None
    maf: Annotated[float | None, limit("Least minor allele frequency.")] = None
    max_maf: Annotated[float | None, limit("Greatest minor allele frequency.")] = None
    mac: Annotated[float | None, limit("Least minor allele count.")] = None
    geno: Annotated[float | None, limit("Greatest share of a variant's calls missing.")] = None
    mind: Annotated[float | None, limit("Greatest share of a sample's calls missing.")] = None
    hwe: Annotated[float | None, limit("Least exact Hardy-Weinberg p-value.")] = None
    info: Annotated[float | None, limit("Least imputation quality.")] = None
    diff_missing: Annotated[
        float | None, limit("Least p-value for equal call rates in cases and controls.")
    ] = None
    status: Annotated[
        str | None, listing("Cases and controls for --diff-missing. By default, --pheno.")
    ] = None

    @property
    def is_given(self) -> bool:
        return bool(self._sources())

    @property
    def has_genotype_filters(self) -> bool:
        """Whether any option is set that a stored GRM cannot obey."""
        return any(v is not None for k, v in vars(self).items() if k not in ("keep", "remove"))

    def open(self, phenotypes: "PhenotypeOptions | None" = None) -> "Genotypes":
        """The filtered view. The command's `phenotypes` can tell cases from controls."""
        from heritas.genotypes import open_genotypes
        from heritas.io.tables import read_path_list

        if len(sources := self._sources()) != 1:
            raise InputError("Give one of --bfile, --pfile, --bgen, --vcf and --mbfile.")
        if self.diff_missing is None and self.status is not None:
            raise InputError("--status goes with --diff-missing.")
        if self.diff_missing is not None and self.status is None and phenotypes is None:
            raise InputError(
                "--diff-missing needs the cases and controls. Give them with --status."
            )
        ((format, path),) = sources.items()
        files = path if format else read_path_list(path)
        view = (
            open_genotypes(files, format=format, sample_file=self.sample)
            .with_autosome_num(self.autosome_num)
            .filter(
                keep=self.keep,
                remove=self.remove,
                extract=self.extract,
                exclude=self.exclude,
                chromosomes=self.chr,
                maf=self.maf,
                max_maf=self.max_maf,
                mac=self.mac,
                geno=self.geno,
                mind=self.mind,
                hwe=self.hwe,
                info=self.info,
            )
        )
        if self.diff_missing is not None:
            for status in self._statuses(view, phenotypes):
                view = view.filter_differential_missingness(status, p=self.diff_missing)
        return view

    def _sources(self) -> "dict[Format | None, str]":
        paths: dict[Format | None, str | None] = {
            "bed": self.bfile,
            "pgen": self.pfile,
            "bgen": self.bgen,
            "vcf": self.vcf,
            None: self.mbfile,
        }
        return {format: path for format, path in paths.items() if path is not None}

    def _statuses(self, view: "Genotypes", phenotypes: "PhenotypeOptions | None") -> "list[Floats]":
        from heritas.study import case_control_traits, prepare_study

        if self.status is not None:
            return case_control_traits(view.samples, self.status)
        assert phenotypes is not None
        names = prepare_study(
            view.samples, phenotypes.pheno, **phenotypes.study_options()
        ).trait_names
        return case_control_traits(
            view.samples, phenotypes.pheno, traits=names, missing_code=phenotypes.missing_code
        )


@dataclass
class GrmOptions:
    grm: Annotated[str | None, stored("A GRM in GCTA's layout.", metavar="PREFIX")] = None
    mgrm: Annotated[str | None, stored("A list of GRMs, one to a line.", metavar="FILE")] = None

    def open(
        self, genotypes: GenotypeOptions, phenotypes: "PhenotypeOptions | None" = None
    ) -> "list[Grm] | Genotypes":
        """The stored GRMs if there are any, and otherwise the genotypes."""
        from heritas.io.tables import read_path_list
        from heritas.relatedness import read_grm

        if (self.grm is not None) + (self.mgrm is not None) + genotypes.is_given != 1:
            raise InputError("Give one of --grm, --mgrm, or genotypes such as --bfile.")
        if genotypes.is_given:
            return genotypes.open(phenotypes)
        if genotypes.has_genotype_filters:
            raise InputError("Of the filters, only --keep and --remove apply to a stored GRM.")
        paths = read_path_list(self.mgrm) if self.mgrm else self._prefixes()
        return [read_grm(p).filter(keep=genotypes.keep, remove=genotypes.remove) for p in paths]

    def _prefixes(self) -> list[str]:
        return [self.grm or ""]


@dataclass
class GrmListOptions(GrmOptions):
    grm: Annotated[str | None, stored("One or several GRMs.", metavar="PREFIX,...")] = None

    def _prefixes(self) -> list[str]:
        return comma_list(self.grm) or [""]


@dataclass
class PhenotypeOptions:
    pheno: Annotated[str, trait("A table of sample IDs and traits.", metavar="FILE")]
    pheno_name: Annotated[str | None, trait("Traits by name. By default, all.", metavar="A,B")] = (
        None
    )
    mpheno: Annotated[str | None, trait("Traits by number, from 1.", metavar="1,2")] = None
    covar: Annotated[str | None, trait("Categorical covariates.", metavar="FILE")] = None
    qcovar: Annotated[str | None, trait("Quantitative covariates.", metavar="FILE")] = None
    covar_name: Annotated[
        str | None,
        trait("Columns of --covar, or else of --pheno, by name or number.", metavar="A,B"),
    ] = None
    qcovar_name: Annotated[
        str | None, trait("Columns of --qcovar, or else of --pheno.", metavar="A,B")
    ] = None
    prevalence: Annotated[
        str | None,
        trait("Of cases in the population: one, or one for each trait.", metavar="K,..."),
    ] = None
    missing_code: Annotated[
        str | None,
        trait("What means missing, in place of -9. NA makes -9 a value.", metavar="CODE"),
    ] = None
    trim: Annotated[
        float | None, trait("Leave out values over so many SDs from the mean.", metavar="K")
    ] = None
    transform: Annotated[
        Literal["standardise", "rank"] | None, trait("Standardise or rank-normalise the traits.")
    ] = None

    def study_options(self) -> "StudyOptions":
        if self.pheno_name and self.mpheno:
            raise InputError("Choose traits with --pheno-name or with --mpheno, not both.")
        numbers = comma_list(self.mpheno)
        if numbers and not all(map(str.isdecimal, numbers)):
            raise InputError("--mpheno takes numbers. For names, use --pheno-name.")
        try:
            prevalence = list(map(float, comma_list(self.prevalence) or ()))
        except ValueError:
            raise InputError(
                f"--prevalence takes numbers such as 0.01, not {self.prevalence}."
            ) from None
        return {
            "traits": list(map(int, numbers)) if numbers else self.pheno_name,
            "covar": self.covar,
            "qcovar": self.qcovar,
            "covar_columns": self.covar_name,
            "qcovar_columns": self.qcovar_name,
            "prevalence": prevalence or None,
            "missing_code": self.missing_code,
            "trim": self.trim,
            "transform": self.transform,
        }
