"""Stacks of symmetric matrices, and the core's parameters: their lower triangles in a row."""

import numpy as np

from heritas.arrays import Floats, Indices


def pair_places(traits: int) -> Indices:
    """Traits x traits: where each entry stands among one matrix's parameters."""
    places = np.zeros((traits, traits), np.int64)
    rows, columns = np.tril_indices(traits)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places


def pack(matrices: Floats) -> Floats:
    """From ... x terms x traits x traits to ... x parameters."""
    rows, columns = np.tril_indices(matrices.shape[-1])
    return matrices[..., rows, columns].reshape(*matrices.shape[:-3], -1)


def unpack(parameters: Floats, traits: int) -> Floats:
    by_term = parameters.reshape(*parameters.shape[:-1], -1, traits * (traits + 1) // 2)
    return by_term[..., pair_places(traits)]


def eigenvalues(matrices: Floats) -> Floats:
    """Largest first."""
    return np.linalg.eigvalsh(matrices)[..., ::-1].astype(np.float64)


def relative_eigenvalues(matrices: Floats, bases: Floats) -> Floats:
    """Those of base^-1 matrix, largest first; infinite where the base is not positive definite."""
    values, vectors = np.linalg.eigh(bases)
    whitening = vectors / np.sqrt(np.where(values > 0, values, 1))[..., None, :]
    return np.where(values[..., :1] > 0, eigenvalues(whitening.mT @ matrices @ whitening), np.inf)


def trailing_part(matrix: Floats, base: Floats, rank: int) -> Floats:
    """What is left of a matrix without its leading dimensions, relative to a definite base."""
    root = np.linalg.cholesky(base)
    values, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, matrix).T))
    axes = root @ vectors[:, : len(values) - rank]
    return np.asarray(axes * values[: len(values) - rank] @ axes.T)


def normal_draws(mean: Floats, covariance: Floats, count: int, seed: int) -> Floats:
    """The covariance may be singular, and its variables in very different units."""
    scales = np.sqrt(np.maximum(np.diag(covariance), 0))
    divisors = np.where(scales > 0, scales, 1)
    values, vectors = np.linalg.eigh(covariance / np.outer(divisors, divisors))
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T * scales
    return np.asarray(mean + np.random.default_rng(seed).standard_normal((count, len(mean))) @ root)
