from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space


class Point(NamedTuple):
    log_likelihood: float
    score: np.ndarray
    information: np.ndarray
    projection: np.ndarray

    @property
    def distance_to_optimum(self):
        """In standard errors."""
        return np.sqrt(self.score @ np.linalg.solve(self.information, self.score))


def evaluate(matrices, y, x, variances):
    """GCTA's restricted likelihood, on explicit contrasts. The residual is last."""
    matrices = [*matrices, np.eye(len(y))]
    contrasts = null_space(x.T)
    inner = contrasts.T @ np.tensordot(variances, matrices, 1) @ contrasts
    log_determinant = 2 * np.log(np.linalg.cholesky(inner).diagonal()).sum()
    p = contrasts @ np.linalg.solve(inner, contrasts.T)
    working = np.array([k @ p @ y for k in matrices])
    return Point(
        -(log_determinant + np.linalg.slogdet(x.T @ x)[1] + y @ p @ y) / 2,
        (working @ p @ y - [np.sum(p * k) for k in matrices]) / 2,
        working @ p @ working.T / 2,
        p,
    )


def fixed_effects(matrices, y, x, variances):
    """Generalised least squares: the effects and their SEs."""
    weighted = np.linalg.solve(np.tensordot(variances, [*matrices, np.eye(len(y))], 1), x)
    covariance = np.linalg.inv(x.T @ weighted)
    return covariance @ weighted.T @ y, np.sqrt(covariance.diagonal())


def shares(matrices, variances):
    """Each term's share of the variance among the samples."""
    centring = np.eye(len(matrices[0])) - 1 / len(matrices[0])
    scales = [np.trace(centring @ k) / (len(k) - 1) for k in matrices]
    return variances * [*scales, 1] / (variances @ [*scales, 1])


def draw(rng, matrices, variances, traits=1):
    """Samples x traits from the model."""
    v = np.tensordot(variances, [*matrices, np.eye(len(matrices[0]))], 1)
    return np.linalg.cholesky(v) @ rng.normal(size=(len(v), traits))
