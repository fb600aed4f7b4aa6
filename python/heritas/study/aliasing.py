"""Which columns of a design repeat what the earlier ones hold.

X (n x c) begins with the intercept. A column is aliased if its residual on the earlier ones is
under 1e-7 of its centred length, so neither units nor origin matter. The design is orthonormalised
once, as Q. The Gram matrix of a subset of rows is then Q'Q less that of the few rows left out.
"""

import numpy as np

from heritas.arrays import Floats, Indices, Mask

TOLERANCE = 1e-7
# Squared pivots of a subset's Gram matrix. Between these, rounding could decide the matter.
SURELY_ALIASED, SURELY_FREE = 1e-13, 1e-5


class Aliasing:
    """Finds the independent columns on any subset of the complete rows."""

    def __init__(self, covariates: Floats, complete: Mask) -> None:
        self._covariates, self._complete = covariates, complete
        self._known: dict[bytes, Indices] = {}
        unit = _unit_columns(covariates[complete])
        self._columns, triangle = _independent_columns(unit)
        self._basis = unit[:, self._columns] @ np.linalg.inv(triangle)
        self._gram = self._basis.T @ self._basis

    def independent_columns(self, rows: Mask) -> Indices:
        key = np.packbits(rows).tobytes()
        if key not in self._known:
            self._known[key] = self._on_subset(rows)
        return self._known[key]

    def _on_subset(self, rows: Mask) -> Indices:
        left_out = self._basis[~rows[self._complete]]
        if not len(left_out):
            return self._columns
        pivots = _squared_pivots(self._gram - left_out.T @ left_out)
        if ((np.abs(pivots) > SURELY_ALIASED) & (pivots < SURELY_FREE)).any():
            return _independent_columns(_unit_columns(self._covariates[rows]))[0]
        return self._columns[pivots >= SURELY_FREE]


def _unit_columns(x: Floats) -> Floats:
    """Columns of length 1, centred after the first. A constant one becomes 0."""
    largest = np.abs(x).max(axis=0)
    unit = x / np.where(largest > 0, largest, 1)
    unit[:, 1:] -= unit[:, 1:].mean(axis=0)
    lengths = np.linalg.norm(unit, axis=0)
    unit /= np.where(lengths > 1e-13 * np.sqrt(len(x)), lengths, np.inf)
    return unit


def _independent_columns(unit: Floats) -> tuple[Indices, Floats]:
    """The columns kept and their triangular factor, by Gram-Schmidt on the design's own factor."""
    factor = np.asarray(np.linalg.qr(unit, mode="r"))
    basis = np.zeros((len(factor), len(factor)))
    kept: list[int] = []
    for place, column in enumerate(factor.T):
        earlier = basis[: len(kept)]
        for _ in range(2):  # The second pass removes what rounding left of the first.
            column = column - (earlier @ column) @ earlier
        if (length := np.linalg.norm(column)) > TOLERANCE:
            basis[len(kept)] = column / length
            kept.append(place)
    return np.array(kept), basis[: len(kept)] @ factor[:, kept]


def _squared_pivots(gram: Floats) -> Floats:
    """Those of a Cholesky factorisation that passes over the columns with next to none."""
    try:
        pivots = np.diag(np.linalg.cholesky(gram)) ** 2
        if pivots.min() >= SURELY_FREE:
            return pivots
    except np.linalg.LinAlgError:
        pivots = np.empty(len(gram))
    factor = np.zeros_like(gram)
    for place in range(len(gram)):
        row = gram[place, place:] - factor[:place, place] @ factor[:place, place:]
        pivots[place] = row[0]
        if row[0] >= SURELY_FREE:
            factor[place, place:] = row / np.sqrt(row[0])
    return pivots
