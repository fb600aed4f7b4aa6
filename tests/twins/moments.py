import numpy as np


def haseman_elston(matrices, y, covariates):
    """Slopes, their ordinary SEs and their jackknife SEs, from the explicit list of pairs."""
    x = np.column_stack([np.ones(len(y)), covariates])
    residuals = y - x @ np.linalg.lstsq(x, y)[0]
    residuals /= np.sqrt(residuals @ residuals / (len(y) - x.shape[1]))
    centred = covariates - covariates.mean(axis=0)
    hat = centred @ np.linalg.pinv(centred)
    away = np.eye(len(y)) - hat
    first, second = np.tril_indices(len(y), -1)
    terms = [*(away @ k @ away for k in matrices), np.ones_like(hat), hat]
    design = np.column_stack([term[first, second] for term in terms])
    products = residuals[first] * residuals[second]

    slopes, squares = np.linalg.lstsq(design, products)[:2]
    ordinary = np.linalg.inv(design.T @ design).diagonal() * squares / (len(design) - len(slopes))
    others = [(first != sample) & (second != sample) for sample in range(len(y))]
    without = [np.linalg.lstsq(design[pairs], products[pairs])[0] for pairs in others]
    jackknife = np.var(without, axis=0) * (len(y) - 1)
    return np.array([slopes, ordinary**0.5, jackknife**0.5])[:, : len(matrices)]
