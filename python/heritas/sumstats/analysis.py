"""LD score regression of one or many studies."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import combinations

from heritas.arrays import PathLike
from heritas.errors import InputError
from heritas.genotypes.filters import require_between
from heritas.io.cells import plain_name
from heritas.runtime import in_parallel, progress, using_threads
from heritas.sumstats.estimators import Settings, correlation, heritability
from heritas.sumstats.matching import Limits, Matched, match
from heritas.sumstats.reference import ScoresLike, open_reference
from heritas.sumstats.results import Correlation, LdscEstimate, LdscResult
from heritas.sumstats.studies import PerTrait, SumstatsLike, for_each_trait, study_readers
from heritas.variance.greml import require_an_estimate
from heritas.variance.shares import scale_factor


def ldsc(
    sumstats: SumstatsLike,
    ref_ld: ScoresLike | Sequence[PathLike],
    *,
    w_ld: ScoresLike | None = None,
    annot: PathLike | None = None,
    frqfile: PathLike | None = None,
    include_rare: bool = False,
    columns: Mapping[str, str] | None = None,
    n: PerTrait = None,
    info: float = 0.9,
    maf: float | None = None,
    n_min: float | None = None,
    intercept: float | None = None,
    covariance_intercept: float | None = None,
    two_step: float | None = None,
    chisq_max: float | None = None,
    blocks: int = 200,
    prevalence: PerTrait = None,
    sample_prevalence: PerTrait = None,
    threads: int | None = None,
) -> LdscResult:
    """Each trait's SNP heritability and each pair's genetic correlation, from summary statistics.

    The methods are those of Bulik-Sullivan et al. 2015 (Nature Genetics 47:291 and 47:1236).

    Args:
        sumstats: Files as association programs write them, tables, or scans: one, a list, or a
            mapping from the traits' names.
        ref_ld: The result of `heritas.ldscore`; or a folder or prefix of ldsc's files, whole or by
            chromosome; or a list of those, whose annotations are joined.
        w_ld: LD scores among the variants of the regression, for its weights. By default `ref_ld`.
        annot, frqfile: Prefixes of ldsc's .annot and .frq files, for annotations that overlap.
            The first is needed only if those files are not beside the scores.
        include_rare: Count every variant of the reference in h2, not only those with MAF above 5%.
        columns: Columns by role, such as {"n": "Total"}, where a header is not recognised.
        n: Sample sizes, in place of the files' own. Like the prevalences, this is one value for
            all, one or None for each trait, or a mapping from their names.
        info, maf, n_min: The least imputation quality, MAF and sample size. The last is by default
            two thirds of the 90th percentile.
        intercept, covariance_intercept: Fix them, usually at 1 and 0.
        two_step: Fit intercepts on the chi-squares below this; 0 uses all. By default it is 30 for
            heritabilities and 0 for correlations, as in ldsc.
        chisq_max: Leave out larger statistics. With several annotations it is by default the
            greater of 80 and a thousandth of the sample size.
        prevalence, sample_prevalence: Of cases in the population and in the study, for the
            liability scale. The second is needed only if a file does not count its cases.

    >>> import heritas
    >>> from heritas.simulation import simulate_genotypes, simulate_traits
    >>> genotypes = simulate_genotypes(2000, 8000, maf=(0.1, 0.5))
    >>> scan = heritas.gwas(genotypes, simulate_traits(genotypes, h2=0.5))
    >>> estimate = ldsc(scan, heritas.ldscore(genotypes, window_kb=100))["trait1"]
    >>> estimate.interval[0] < 0.5 < estimate.interval[1]
    True
    """
    require_between("--info", info, 0, 1)
    require_between("--maf", maf, 0, 0.5)
    settings = Settings(intercept, covariance_intercept, two_step, chisq_max, blocks)
    limits, readers = Limits(info, maf, n_min), study_readers(sumstats, columns or {})
    names = list(readers)
    sizes = for_each_trait(n, names, "--n", 1e12)
    prevalences = for_each_trait(prevalence, names, "--prevalence", 1)
    fractions = for_each_trait(sample_prevalence, names, "--sample-prevalence", 1)
    if fractions and not prevalences:
        raise InputError("The liability scale needs --prevalence as well as --sample-prevalence.")

    with using_threads(threads) as count, progress("Reading studies", len(names)) as advance:
        # A file is read by one thread, so the first is begun while the others take the reference.
        with ThreadPoolExecutor(1) as pool, using_threads(max(count - 1, 1)):
            if count > 1:
                readers[names[0]] = pool.submit(readers[names[0]]).result
            reference = open_reference(ref_ld, w_ld, include_rare, annot, frqfile)

        def read(name: str) -> Matched:
            trait = match(name, readers.pop(name)(), reference, sizes.get(name), limits)
            advance(1)
            return trait.oriented() if len(names) > 1 else trait

        traits = dict(zip(names, in_parallel(read, names), strict=True))
    _require_columns(columns or {}, traits)

    pairs = list(combinations(names, 2))
    with using_threads(threads), progress("LD score regression", len(pairs) or None) as advance:
        blanks = [
            _blank(t, prevalences.get(t.name), fractions.get(t.name)) for t in traits.values()
        ]
        estimates = in_parallel(
            lambda b: heritability(b, traits[b.trait], reference, settings), blanks
        )
        require_an_estimate(estimates)
        factors = {estimate.trait: scale_factor(estimate) for estimate in estimates}

        def correlate(pair: tuple[str, str]) -> Correlation:
            one, two = pair
            scales = factors[one], factors[two]
            result = correlation((traits[one], traits[two]), scales, reference, settings)
            advance(1)
            return result

        correlations = tuple(in_parallel(correlate, pairs))
    record = asdict(settings) | asdict(limits) | {"include_rare": include_rare}
    notes = reference.notes + (() if include_rare else reference.on_rare_variants("--include-rare"))
    return LdscResult(tuple(estimates), record, (), notes, correlations, traits, reference)


def _blank(trait: Matched, prevalence: float | None, fraction: float | None) -> LdscEstimate:
    fraction = fraction or trait.case_fraction
    if prevalence and not fraction:
        raise InputError(
            f"The liability scale needs the share of cases in {trait.name}, which its file does "
            "not give. Use --sample-prevalence, with 0.5 if N is the effective sample size."
        )
    return LdscEstimate(
        trait.name,
        "ldsc",
        round(trait.n.max()),
        scale="liability" if prevalence else "observed",
        prevalence=prevalence,
        case_fraction=fraction,
        details={"source": trait.source},
    )


def _require_columns(columns: Mapping[str, str], traits: Mapping[str, Matched]) -> None:
    """A column that is named need be in only some files, as their layouts may differ."""
    for role, name in columns.items():
        used = (trait.source["columns"].get(role, "") for trait in traits.values())
        if plain_name(name) not in map(plain_name, used):
            raise InputError(f"--columns names {name}, but no study has such a column.")
