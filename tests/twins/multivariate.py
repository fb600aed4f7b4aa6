"""The multivariate restricted likelihood, with V written out over every cell."""

import numpy as np


def relationship_matrix(parents):
    """A by the tabular method. Parents come first, and -1 is unknown."""
    count = len(parents)
    a = np.zeros((count + 1, count + 1))
    for own, (sire, dam) in enumerate(parents):
        a[own, :own] = a[:own, own] = (a[sire, :own] + a[dam, :own]) / 2
        a[own, own] = 1 + a[sire, dam] / 2
    return a[:count, :count]


def derivatives(kinships, seen):
    """dV for each parameter, on the cells that are seen."""
    traits, cells = seen.shape[1], np.ix_(seen.ravel(), seen.ravel())
    result = []
    for kinship in [*kinships, np.eye(len(seen))]:
        for a, b in zip(*np.tril_indices(traits), strict=True):
            unit = np.zeros((traits, traits))
            unit[a, b] = unit[b, a] = 1
            result.append(np.kron(kinship, unit)[cells])
    return np.array(result)


def evaluate(point, kinships, values, columns, applies):
    """The log likelihood of orthonormal contrasts, its score and its average information; or None
    unless their covariance is positive definite."""
    seen = ~np.isnan(values)
    x = np.kron(columns, np.eye(values.shape[1]))[seen.ravel()][:, applies.ravel()]
    contrasts = np.linalg.svd(x).U[:, x.shape[1] :]
    parts = contrasts.T @ derivatives(kinships, seen) @ contrasts
    v, y = np.tensordot(point, parts, 1), contrasts.T @ values[seen]
    if np.linalg.eigvalsh(v)[0] <= 0:
        return None
    inverse = np.linalg.inv(v)
    working = parts @ inverse @ y
    likelihood = -(np.linalg.slogdet(2 * np.pi * v)[1] + y @ inverse @ y) / 2
    score = (working @ inverse @ y - (parts * inverse).sum(axis=(1, 2))) / 2
    return likelihood, score, working @ inverse @ working.T / 2
