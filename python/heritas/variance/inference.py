"""Tests and scales for variance components.

Tail probabilities are natural logarithms, because family data give p-values that underflow.
"""

import math
from statistics import NormalDist

import numpy as np

NORMAL = NormalDist()
Z_95 = NORMAL.inv_cdf(0.975)


def log_chi_square_tail(statistic: float, df: int) -> float:
    """log P(chi-square > statistic), by the finite series for whole degrees of freedom."""
    if statistic <= 0 or df == 0:
        return 0.0 if statistic <= 0 else -math.inf
    half = statistic / 2
    orders = np.arange(df / 2 - 1, -0.25, -1)
    terms = [order * math.log(half) - half - math.lgamma(order + 1) for order in orders]
    if df % 2 and half < 700:
        terms.append(math.log(math.erfc(math.sqrt(half))))
    elif df % 2:
        series = 1 - 1 / (2 * half) + 3 / (2 * half) ** 2
        terms.append(-half + math.log(series / math.sqrt(math.pi * half)))
    return min(float(np.logaddexp.reduce(terms)), 0.0)


def log_one_sided_p(z: float) -> float:
    """log P(standard normal > z)."""
    log_tail = log_chi_square_tail(z * z, 1) - math.log(2)
    return log_tail if z >= 0 else math.log1p(-math.exp(log_tail))


def log_likelihood_ratio_p(statistic: float, estimates: list[float], constrained: bool) -> float:
    """The test that the components with these estimates are all 0.

    One component is tested one-sidedly, by the signed root. Several are tested by chi-square, or
    if they were bounded by its binomial mixture (Self and Liang 1987, JASA 82:605).
    """
    count = len(estimates)
    if count == 1:
        return log_one_sided_p(math.copysign(math.sqrt(statistic), estimates[0]))
    if not constrained:
        return log_chi_square_tail(statistic, count)
    terms = [
        math.log(math.comb(count, df)) - count * math.log(2) + log_chi_square_tail(statistic, df)
        for df in range(count + 1)
    ]
    return min(float(np.logaddexp.reduce(terms)), 0.0)


def liability_factor(prevalence: float, case_fraction: float) -> float:
    """Observed to liability scale, for an ascertained sample (Lee et al. 2011, AJHG 88:294)."""
    density = NORMAL.pdf(NORMAL.inv_cdf(prevalence))
    return (prevalence * (1 - prevalence) / density) ** 2 / (case_fraction * (1 - case_fraction))


def format_p(log10_p: float) -> str:
    """Such as 0.031 or 1.3e-181, however small."""
    if not math.isfinite(log10_p):
        return "NA"
    if log10_p > -3:
        return f"{10**log10_p:.2g}"
    exponent = math.floor(log10_p + 0.002)
    return f"{10 ** (log10_p - exponent):.1f}e{exponent}"
