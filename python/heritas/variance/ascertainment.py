"""The liability-threshold model in a sample that holds more cases than its population."""

import numpy as np

from heritas.arrays import Floats
from heritas.study import Design
from heritas.variance.inference import NORMAL

# Keeps a covariate that all but decides the status from giving a few samples all the weight.
LEAST_RISK = 1e-3


def is_ascertained(design: Design) -> bool:
    """Whether the odds of being a case are over twice, or under half, those in the population."""
    if not design.prevalence or not 0 < design.y.sum() < len(design.y):
        return False
    return not 0.5 < _sampling_ratio(design.prevalence, design.y.mean()) < 2


def liability_terms(basis: Floats, status: Floats, prevalence: float) -> tuple[Floats, Floats]:
    """Standardised statuses z and factors f such that E[z_i z_k] is near h2 f_i f_k A_ik.

    Each sample's risk comes from a logistic regression on the covariates' orthonormal `basis`.
    """
    risk = _logistic_risk(basis, status)
    ratio = _sampling_ratio(prevalence, status.mean())
    population_risk = risk * ratio / (1 - risk + risk * ratio)
    density = np.array([NORMAL.pdf(NORMAL.inv_cdf(value)) for value in population_risk])
    deviation = np.sqrt(risk * (1 - risk))
    factors = density * deviation / (population_risk * (1 - population_risk))
    return (status - risk) / deviation, factors


def _sampling_ratio(prevalence: float, case_fraction: float) -> float:
    """A control's chance of being sampled, relative to a case's."""
    return prevalence * (1 - case_fraction) / (case_fraction * (1 - prevalence))


def _logistic_risk(basis: Floats, status: Floats) -> Floats:
    risk = np.full(len(status), status.mean())
    least = LEAST_RISK * min(risk[0], 1 - risk[0])
    for _ in range(30):
        weights = risk * (1 - risk)
        working = weights * np.log(risk / (1 - risk)) + status - risk
        log_odds = basis @ np.linalg.solve(basis.T @ (weights[:, None] * basis), basis.T @ working)
        before, risk = risk, np.clip((1 + np.tanh(log_odds / 2)) / 2, least, 1 - least)
        if np.abs(risk - before).max() < 1e-10:
            break
    return risk
