"""The bulk of a sample covariance matrix's eigenvalues."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heritas.arrays import Floats
from heritas.errors import InputError


@dataclass(frozen=True)
class MarchenkoPastur:
    """The limit for p independent variables on n samples (Marchenko and Pastur 1967).

    >>> MarchenkoPastur(0.25).edges
    (0.25, 2.25)
    """

    ratio: float
    """p / n. Above 1, a share 1 - 1 / ratio of the eigenvalues is exactly 0."""
    variance: float = 1.0

    def __post_init__(self) -> None:
        if not (self.ratio > 0 and self.variance > 0):
            raise InputError("The Marchenko-Pastur ratio and variance must be above 0.")

    @property
    def edges(self) -> tuple[float, float]:
        root = self.ratio**0.5
        return self.variance * (1 - root) ** 2, self.variance * (1 + root) ** 2

    def pdf(self, x: ArrayLike) -> Floats:
        """The density, without any mass at 0."""
        x, (low, high) = np.asarray(x, np.float64), self.edges
        height = np.sqrt(np.maximum((high - x) * (x - low), 0))
        return np.asarray(height / (2 * np.pi * self.ratio * self.variance * np.where(x, x, 1)))

    def cdf(self, x: ArrayLike) -> Floats:
        x, root = np.asarray(x, np.float64), self.ratio**0.5
        # With x = 1 + ratio - 2 root cos(angle), the density has an elementary integral.
        angle = np.arccos(np.clip((1 + self.ratio - x / self.variance) / (2 * root), -1, 1))
        turn = np.arctan2((1 + root) * np.sin(angle / 2), abs(1 - root) * np.cos(angle / 2))
        area = 2 * root * np.sin(angle) + (1 + self.ratio) * angle - 2 * abs(1 - self.ratio) * turn
        return np.asarray(area / (2 * np.pi * self.ratio) + (x >= 0) * max(1 - 1 / self.ratio, 0))
