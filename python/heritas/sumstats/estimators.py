"""From regressions to heritabilities, enrichments and genetic correlations."""

import math
from dataclasses import dataclass, replace

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Mask
from heritas.association.results import MEDIAN_CHI_SQUARE, quick_median
from heritas.counts import FilterCount
from heritas.errors import InputError, listed
from heritas.sumstats.matching import Matched
from heritas.sumstats.reference import Partition, Reference
from heritas.sumstats.regression import Fit, Regression, UnidentifiedError, block_edges, jackknife
from heritas.sumstats.results import Annotation, Correlation, LdscEstimate
from heritas.variance.inference import Z_95, log_one_sided_p
from heritas.variance.shares import flagged, scale_factor, with_cautions

TWO_STEP_CUT = 30
FEW_VARIANTS = 200_000
LN_10 = math.log(10)


@dataclass(frozen=True)
class Settings:
    """See `heritas.ldsc`."""

    intercept: float | None = None
    covariance_intercept: float | None = None
    two_step: float | None = None
    chisq_max: float | None = None
    blocks: int = 200

    def __post_init__(self) -> None:
        if self.blocks < 3:
            raise InputError(f"The jackknife needs at least 3 blocks, not {self.blocks}.")
        for option, value in ("--intercept-h2", self.intercept), ("--chisq-max", self.chisq_max):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{option} must be a number above 0, not {value}.")
        if not (self.two_step or 0) >= 0 or not math.isfinite(self.covariance_intercept or 0):
            raise InputError(
                "--two-step cannot be negative, and --intercept-gencov must be finite."
            )


def heritability(
    blank: LdscEstimate, trait: Matched, reference: Reference, settings: Settings
) -> LdscEstimate:
    """Fills in `blank`, which has the trait's name and scale, from the trait's own variants."""
    squares, is_used = trait.z**2, trait.is_known
    is_partitioned = reference.scores.shape[1] > 1
    counts, most = trait.counts, settings.chisq_max
    if most is None and is_partitioned:
        most = max(80, trait.n.max() / 1000)
    if most is not None:
        is_used = is_used & (squares < most)
    variants = int(np.count_nonzero(is_used))
    if removed := int(np.count_nonzero(trait.is_known)) - variants:
        counts += (FilterCount(f"chi-square of {most:g} or more", "variants", removed, variants),)
    blank = replace(
        blank, counts=blank.counts + counts, notes=blank.notes + trait.notes, variants=variants
    )
    if variants < 2 * settings.blocks:
        note = f"Only {variants:,} variants are left, for {settings.blocks} blocks (--n-blocks)."
        return flagged(blank, "too_few_variants", note)

    cut = TWO_STEP_CUT if settings.two_step is None else settings.two_step
    study, edges = (trait.z, trait.n), block_edges(is_used, settings.blocks)
    try:
        fit = Regression(reference, study, study, is_used, edges).fit(
            settings.intercept, is_used & (squares < cut) if cut else None
        )
    except UnidentifiedError as error:
        return flagged(blank, "not_identified", str(error))

    factor = scale_factor(blank)
    h2, se = jackknife(factor * fit.total)
    intercept, intercept_se = _intercept(fit, settings.intercept)
    excess = fit.mean_product - 1 if fit.mean_product > 1 and settings.intercept is None else np.nan
    residual = Annotation("residual", 1 - fit.total[0], 1 - h2, se, se / factor, "residual")
    if variants < FEW_VARIANTS:
        note = (
            f"With fewer than {FEW_VARIANTS:,} variants, check that a jackknife block is longer "
            "than the reach of LD. If it is not, the SEs are too small (see --n-blocks)."
        )
        blank = replace(blank, notes=(*blank.notes, note))
    estimate = replace(
        blank,
        h2=h2,
        se=se,
        interval=(h2 - Z_95 * se, h2 + Z_95 * se),
        log10_p=log_one_sided_p(h2 / se) / LN_10 if se > 0 else math.nan,
        converged=True,
        components=(*_annotations(fit, reference.partition, factor), residual),
        intercept=intercept,
        intercept_se=intercept_se,
        mean_chi_square=fit.mean_product,
        lambda_gc=quick_median(squares[is_used]) / MEDIAN_CHI_SQUARE,
        ratio=(intercept - 1) / excess,
        ratio_se=intercept_se / excess,
    )
    return with_cautions(estimate)


def correlation(
    traits: tuple[Matched, Matched],
    factors: tuple[float, float],
    reference: Reference,
    settings: Settings,
) -> Correlation:
    """On the variants that two oriented traits share, where each h2 is fitted again."""
    blank = Correlation((traits[0].name, traits[1].name))
    (z1, keys), (z2, other_keys) = ((trait.z, trait.pairs) for trait in traits)
    if keys is None or other_keys is None:
        unsigned = traits[keys is not None].name
        return replace(blank, reason=f"{unsigned} lacks alleles, or the signs of its effects.")
    is_used = (keys == other_keys) & (keys != 0)
    if settings.chisq_max is not None:
        is_used &= np.abs(z1 * z2) < settings.chisq_max
    blank = replace(blank, variants=int(np.count_nonzero(is_used)))
    if blank.variants < 2 * settings.blocks:
        reason = f"They share only {blank.variants:,} variants with the same, unambiguous alleles."
        return replace(blank, reason=reason)

    studies, edges = ((z1, traits[0].n), (z2, traits[1].n)), block_edges(is_used, settings.blocks)
    steps: list[Mask | None] = [None] * 3
    if cut := settings.two_step:
        first, second = is_used & (z1**2 < cut), is_used & (z2**2 < cut)
        steps = [first, second, first & second]
    try:
        one, two = (
            Regression(reference, study, study, is_used, edges).fit(settings.intercept, step)
            for study, step in zip(studies, steps, strict=False)
        )
        both = Regression(reference, *studies, is_used, edges, (one.line, two.line)).fit(
            settings.covariance_intercept, steps[2]
        )
    except UnidentifiedError as error:
        return replace(blank, reason=str(error))

    covariance, covariance_se = jackknife(both.total * math.sqrt(factors[0] * factors[1]))
    intercept, intercept_se = _intercept(both, settings.covariance_intercept)
    result = replace(
        blank,
        covariance=covariance,
        covariance_se=covariance_se,
        intercept=intercept,
        intercept_se=intercept_se,
        h2=(factors[0] * float(one.total[0]), factors[1] * float(two.total[0])),
    )
    fits = zip(traits, (one, two), strict=True)
    if weak := [trait.name for trait, fit in fits if not _is_clearly_positive(fit.total)]:
        reason = f"The h2 of {listed(weak)} is not clearly above 0, so rg would divide by noise."
        return replace(result, reason=reason)
    rg, se = jackknife(both.total / np.sqrt(one.total * two.total))
    log10_p = (log_one_sided_p(abs(rg) / max(se, 1e-15)) + math.log(2)) / LN_10
    return replace(result, rg=rg, se=se, log10_p=log10_p)


def _intercept(fit: Fit, fixed: float | None) -> tuple[float, float]:
    return jackknife(fit.intercept) if fixed is None else (fixed, math.nan)


def _is_clearly_positive(totals: Floats) -> bool:
    h2, se = jackknife(totals)
    return bool(h2 > Z_95 * se and totals.min() > 0)


def _annotations(fit: Fit, partition: Partition, factor: float) -> list[Annotation]:
    """Each has the heritability of the variants in it, whichever annotation's coefficient that is.

    This is the method of Finucane et al. 2015, Nature Genetics 47:1228.
    """
    totals, variants = partition.totals, partition.variants
    overlap = (
        np.full((len(totals),) * 2, np.nan) if partition.overlap is None else partition.overlap
    )
    annotations = []
    for name, size, held, coefficients in zip(
        partition.names, totals, overlap @ fit.coefficients.T, fit.coefficients.T, strict=True
    ):
        variance, variance_se = jackknife(held)
        coefficient, coefficient_se = jackknife(coefficients)
        annotation = Annotation(
            *(name, variance, factor * variance, factor * variance_se, variance_se),
            role="additive",
            variants=round(size),
            coefficient=coefficient,
            coefficient_se=coefficient_se,
        )
        if len(totals) > 1 and size > 0 and fit.total.all():
            enrichment, se = jackknife(held / fit.total * variants / size)
            annotation = replace(annotation, enrichment=enrichment, enrichment_se=se)
            if size < variants:
                gap, gap_se = jackknife(held / size - (fit.total - held) / (variants - size))
                log10_p = _core.log10_student_p(gap / gap_se, len(held) - 1) if gap_se else np.nan
                annotation = replace(annotation, enrichment_p=10**log10_p)
        annotations.append(annotation)
    return annotations
