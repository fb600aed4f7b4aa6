"""From variances to shares of variance, with delta-method standard errors and warnings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from heritas.arrays import Floats
from heritas.errors import listed
from heritas.relatedness.matrix import Role
from heritas.study import Design
from heritas.variance.inference import Z_95, liability_factor, log_one_sided_p
from heritas.variance.results import Component, Estimate

AnyEstimate = TypeVar("AnyEstimate", bound=Estimate)

IMPRECISE_SE = 0.25
IMPOSSIBLE_SES = 5
CONFOUNDED_CORRELATION = 0.99


class Term(Protocol):
    """What a result says of a random term. A `Grm` is one."""

    @property
    def name(self) -> str: ...
    @property
    def role(self) -> Role: ...
    @property
    def variants(self) -> int | None: ...


@dataclass(frozen=True, eq=False)
class Variances:
    """The terms' variances, with the residual last."""

    values: Floats
    covariance: Floats
    scales: Floats
    """What a unit of each adds to the variance among the analysed samples: tr(CKC) / (n - 1)."""

    def ratio(self, top: Floats, bottom: Floats) -> tuple[float, float]:
        """The ratio of two weighted sums of the scaled variances, and its SE."""
        total = (bottom * self.scales) @ self.values
        if total == 0:
            return np.nan, np.nan
        ratio = (top * self.scales) @ self.values / total
        gradient = self.scales * (top - ratio * bottom) / total
        return float(ratio), max(float(gradient @ self.covariance @ gradient), 0.0) ** 0.5


def blank_estimate(design: Design, method: str) -> Estimate:
    """What is known of a trait before it is fitted."""
    return Estimate(
        design.trait,
        method,
        len(design.y),
        scale="liability" if design.prevalence else "observed",
        notes=design.notes,
        counts=design.counts,
        samples=design.samples,
        prevalence=design.prevalence,
        case_fraction=float(design.y.mean()) if design.is_binary and len(design.y) else None,
    )


def scale_factor(estimate: Estimate) -> float:
    """From a share of the observed variance to the estimate's scale."""
    prevalence, cases = estimate.prevalence, estimate.case_fraction
    return liability_factor(prevalence, cases) if prevalence and cases else 1.0


def flagged(estimate: AnyEstimate, flag: str, note: str) -> AnyEstimate:
    flags = tuple(dict.fromkeys((*estimate.flags, flag)))
    return replace(estimate, flags=flags, notes=(*estimate.notes, note))


def with_shares(
    estimate: Estimate, terms: Sequence[Term], variances: Variances, factor: float | None = None
) -> Estimate:
    """Fills in h2, its interval and the components.

    Shares are multiplied by `factor`, by default the one that leads to the estimate's scale.
    """
    factor = scale_factor(estimate) if factor is None else factor
    roles = np.array([*(term.role for term in terms), "residual"])
    everything, is_additive = np.ones(len(roles)), (roles == "additive") * 1.0

    def share(weights: Floats) -> tuple[float, float]:
        ratio, se = variances.ratio(weights, everything)
        return factor * ratio, factor * se

    sizes = [term.variants or np.nan for term in terms if term.role == "additive"]
    variance_ses = np.sqrt(np.maximum(variances.covariance.diagonal(), 0)).tolist()
    components = []
    for place, (term, own) in enumerate(zip(terms, np.eye(len(roles)), strict=False)):
        figures = float(variances.values[place]), *share(own), variance_ses[place]
        component = Component(term.name, *figures, term.role, term.variants)
        if term.role == "additive" and term.variants and len(sizes) > 1:
            ratio, se = np.array(variances.ratio(own, is_additive)) * sum(sizes) / term.variants
            component = replace(component, enrichment=float(ratio), enrichment_se=float(se))
        components.append(component)
    explained, se = share((roles != "residual") * 1.0)
    figures = float(variances.values[-1]), 1 - explained, se, variance_ses[-1]
    components.append(Component("residual", *figures, "residual"))

    h2, se = share(is_additive)
    total = share(is_additive + (roles == "family")) if "family" in roles else (np.nan, np.nan)
    estimate = replace(
        estimate,
        h2=h2,
        se=se,
        interval=(h2 - Z_95 * se, h2 + Z_95 * se),
        components=tuple(components),
        total_h2=total[0],
        total_se=total[1],
        covariance=variances.covariance,
    )
    if negative := [repr(c.name) for c in components if c.h2 < -IMPOSSIBLE_SES * c.se < 0]:
        note = (
            f"The share of {listed(negative)} is far below 0 for its SE. That happens where V is "
            "nearly singular, and SEs and p-values then do not hold. Fit fewer components, or use "
            "--constrain."
        )
        estimate = flagged(estimate, "negative_share", note)
    return with_cautions(_with_confounding(estimate, variances.covariance))


def with_wald_test(estimate: Estimate) -> Estimate:
    """Completes a moment estimate, which has no likelihood to test and nothing to converge."""
    log_p = log_one_sided_p(estimate.h2 / estimate.se) if estimate.se > 0 else np.nan
    return replace(estimate, converged=True, log10_p=log_p / math.log(10))


def with_overlaps(estimate: Estimate, overlaps: Floats, sizes: Floats) -> Estimate:
    """Enrichments for leading components that share variants.

    `overlaps[c, d]` is the part of component d's weight on c's variants, and `sizes[c]` is c's
    share of all the variants.
    """
    if estimate.covariance is None:
        return estimate
    values, shares = np.transpose([(c.variance, c.h2) for c in estimate.components])
    scales = np.divide(
        shares, values, out=np.full_like(values, 1 / values.sum()), where=values != 0
    )
    variances = Variances(values, estimate.covariance, scales)
    is_additive = np.array([c.role == "additive" for c in estimate.components]) * 1.0
    components = list(estimate.components)
    for place, (row, size) in enumerate(zip(overlaps, sizes.tolist(), strict=True)):
        ratio, se = variances.ratio(np.pad(row, (0, len(values) - len(row))), is_additive)
        components[place] = replace(
            components[place], enrichment=ratio / size, enrichment_se=se / size
        )
    return replace(estimate, components=tuple(components))


def with_cautions(estimate: AnyEstimate) -> AnyEstimate:
    """Flags an h2 outside [0, 1], or too imprecise to mean much."""
    if not 0 <= estimate.h2 <= 1 and np.isfinite(estimate.h2):
        is_noise = max(-estimate.h2, estimate.h2 - 1) < Z_95 * estimate.se
        cause = (
            "by less than sampling error allows. Such estimates are kept, since bounding them "
            "biases sums and averages upward"
            if is_noise
            else "by more than sampling error explains. Look for repeated samples, shared "
            "environment, outliers, or a trait that was adjusted for the genotypes"
        )
        estimate = flagged(estimate, "out_of_range", f"h2 lies outside [0, 1], {cause}.")
    if estimate.se > IMPRECISE_SE:
        note = f"The SE of h2 is above {IMPRECISE_SE}, so these samples say little about it."
        estimate = flagged(estimate, "imprecise", note)
    return estimate


def _with_confounding(estimate: Estimate, covariance: Floats) -> Estimate:
    """Terms other than the residual, with which every GRM of unrelated samples is confounded."""
    deviations = np.sqrt(np.maximum(covariance.diagonal()[:-1], 0))
    limits = CONFOUNDED_CORRELATION * np.outer(deviations, deviations)
    for first, second in np.argwhere(np.triu(covariance[:-1, :-1] < -limits, 1))[:1]:
        names = " and ".join(estimate.components[place].name for place in (first, second))
        note = f"The matrices {names} are so alike that only their sum is well estimated."
        estimate = flagged(estimate, "weakly_identified", note)
    return estimate
