"""Generalised least squares for the fixed effects, at the fitted matrices.

With V = sum_k K_k (x) G_k on the cells that are seen, b = (X'V^-1 X)^-1 X'V^-1 y, whose covariance
is (X'V^-1 X)^-1. The routes of the fit project X away, so V^-1 X comes from conjugate gradients.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from heritas.arrays import Floats
from heritas.memory import INTERPRETER_BYTES, require_memory
from heritas.multivariate.matrices import unpack
from heritas.multivariate.records import Records
from heritas.runtime import progress

TOLERANCE, MOST_STEPS = 1e-8, 5000


class Unscaled(NamedTuple):
    """The records' fixed effects and traits in their own units."""

    names: list[str]
    columns: Floats
    values: Floats


def estimate_effects(records: Records, given: Unscaled, parameters: Floats) -> pd.DataFrame:
    """A row for each trait and effect. All are NaN if V is too near singular to be solved."""
    from scipy.linalg import block_diag
    from scipy.sparse.linalg import LinearOperator, cg

    is_seen, deviations = records.is_seen.T, records.deviations
    *matrices, residual = unpack(parameters / records.units, len(deviations))

    def multiply(cells: Floats) -> Floats:
        block = np.zeros(records.values.shape)
        block.T[is_seen] = cells.ravel()
        parts = (t.multiply(block @ g) for t, g in zip(records.terms, matrices, strict=True))
        return np.asarray(sum(parts, block @ residual).T[is_seen])

    cells, count = int(is_seen.sum()), int(records.applies.sum())
    job = f"Estimating {count:,} fixed effects from {cells:,} trait values"
    require_memory(INTERPRETER_BYTES + 24 * cells * count, job, "Leave out --fixed-effects.")
    # Orthonormal columns and traits of unit variance keep the equations well scaled.
    owns = zip(is_seen, records.applies.T, strict=True)
    factors = [np.linalg.qr(given.columns[seen][:, own]) for seen, own in owns]
    basis = block_diag(*(factor.Q for factor in factors))
    values = (given.values / deviations).T[is_seen]
    ordinary = basis.T @ values
    targets = np.column_stack([basis, values - basis @ ordinary])
    covariance = LinearOperator((cells, cells), multiply, dtype=float)
    products = np.empty((basis.shape[1], targets.shape[1]))
    with progress("Fixed effects", targets.shape[1]) as advance:
        for place, target in enumerate(targets.T):
            solved, failed = cg(covariance, target, rtol=TOLERANCE, maxiter=MOST_STEPS)
            if failed:
                products[:] = np.nan
                break
            products[:, place] = basis.T @ solved
            advance(1)

    inverse = np.linalg.inv(products[:, :-1])
    to_units = block_diag(
        *(np.linalg.inv(f.R) * sd for f, sd in zip(factors, deviations, strict=True))
    )
    variances = np.einsum("ab,ab->a", to_units @ inverse, to_units)
    traits, effects = np.nonzero(records.applies.T)
    return pd.DataFrame(
        {
            "trait": np.array(records.traits, dtype=object)[traits],
            "effect": np.array(given.names, dtype=object)[effects],
            "estimate": to_units @ (ordinary + inverse @ products[:, -1]),
            "se": np.sqrt(np.where(variances > 0, variances, np.nan)),
        }
    )
