"""Several traits in the breeding designs of quantitative genetics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas.arrays import Floats, Indices
from heritas.errors import InputError
from heritas.runtime import checked_seed


def line_design(lines: int, members: int | Sequence[int]) -> dict[str, Indices]:
    """Each individual's line. `members` is one count for all the lines, or one for each."""
    return {"line": _levels(lines, members, "lines")}


def half_sib_design(sires: int, dams: int, offspring: int | Sequence[int]) -> dict[str, Indices]:
    """Each individual's sire and dam, with so many dams to a sire and offspring to a dam."""
    dam = _levels(sires * dams, offspring, "dams")
    return {"sire": dam // dams, "dam": dam}


def simulate_design(
    design: dict[str, Indices], covariances: Sequence[ArrayLike], *, datasets: int, seed: int = 0
) -> Floats:
    """Data sets x individuals x traits, given a matrix for each factor and then the residual."""
    roots = [covariance_root(matrix) for matrix in covariances]
    if len(roots) != len(design) + 1 or len({len(root) for root in roots}) > 1:
        raise InputError("Give one matrix for each factor and one for the residual, of one size.")
    rng, factors = np.random.default_rng(checked_seed(seed)), list(design.values())
    values = rng.standard_normal((datasets, len(factors[0]), len(roots[0]))) @ roots[-1]
    for levels, root in zip(factors, roots, strict=False):
        values += (rng.standard_normal((datasets, levels.max() + 1, len(root))) @ root)[:, levels]
    return values


def simulate_lines(
    g: ArrayLike,
    *,
    lines: int = 50,
    members: int | Sequence[int] = 5,
    residual: ArrayLike | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The columns line, trait1, trait2 and so on. The residual matrix is I by default.

    >>> simulate_lines(np.eye(2), lines=10, members=3).shape
    (30, 3)
    """
    return _table(line_design(lines, members), [g, residual], seed)


def simulate_half_sibs(
    sire: ArrayLike,
    *,
    sires: int = 200,
    dams: int = 5,
    offspring: int | Sequence[int] = 5,
    dam: ArrayLike | None = None,
    residual: ArrayLike | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The columns sire, dam, trait1 and so on. `sire` is the covariance among sires, which is
    G / 4. By default that among their dams is the same, and the residual matrix is I."""
    covariances = [sire, sire if dam is None else dam, residual]
    return _table(half_sib_design(sires, dams, offspring), covariances, seed)


def _levels(groups: int, sizes: int | Sequence[int], plural: str) -> Indices:
    if groups < 1 or np.size(sizes) not in (1, groups) or np.min(sizes) < 0 or not np.any(sizes):
        raise InputError(f"A design needs some {plural}, and one size for all or one for each.")
    return np.repeat(np.arange(groups), sizes)


def _table(
    design: dict[str, Indices], covariances: list[ArrayLike | None], seed: int
) -> pd.DataFrame:
    identity = np.eye(len(np.atleast_2d(np.asarray(covariances[0]))))
    matrices = [identity if matrix is None else matrix for matrix in covariances]
    (values,) = simulate_design(design, matrices, datasets=1, seed=seed)
    labels = {name: [f"{name}{level + 1}" for level in levels] for name, levels in design.items()}
    traits = {f"trait{number + 1}": column for number, column in enumerate(values.T)}
    return pd.DataFrame(labels | traits)


def covariance_root(covariance: ArrayLike) -> Floats:
    """The symmetric square root, which unlike eigenvectors is the same on every machine."""
    matrix = np.atleast_2d(np.asarray(covariance, np.float64))
    if matrix.shape != matrix.T.shape or not np.allclose(matrix, matrix.T):
        raise InputError("A covariance matrix must be square and symmetric.")
    values, vectors = np.linalg.eigh(matrix)
    if values[0] < -1e-8 * abs(values[-1]):
        raise InputError(f"A covariance matrix cannot have the eigenvalue {values[0]:.3g}.")
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)
