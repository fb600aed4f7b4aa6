"""The law of the k-th largest eigenvalue at the edge of a real symmetric random matrix.

With mu the eigenvalues of the operator Ai(s + x + y) on x, y > 0, and t = sqrt(1 - z^2),

    sum_c P(c eigenvalues exceed s) z^c = (A + B) / 2 + (1 - z)(A - B) / 2t,

where A = prod(1 - t mu) and B = prod(1 + t mu). The operator is discretised by Gauss-Legendre
quadrature and the coefficients are read off the unit circle (Bornemann 2010).
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from heritas.arrays import Floats
from heritas.errors import InputError

NEGLIGIBLE_AIRY = 12
"""Beyond this, Ai is under 1e-12."""


@dataclass(frozen=True)
class ShiftedGamma:
    """Gamma(shape, scale) - shift."""

    shape: float
    scale: float
    shift: float

    def pdf(self, x: ArrayLike) -> Floats:
        from scipy.special import gammaln, xlogy

        z = np.maximum((np.asarray(x) + self.shift) / self.scale, 0)
        return np.asarray(np.exp(xlogy(self.shape - 1, z) - z - gammaln(self.shape)) / self.scale)

    def cdf(self, x: ArrayLike) -> Floats:
        from scipy.special import gammainc

        return np.asarray(gammainc(self.shape, np.maximum(np.add(x, self.shift), 0) / self.scale))

    def quantile(self, probability: ArrayLike) -> Floats:
        from scipy.special import gammaincinv

        points = gammaincinv(self.shape, np.asarray(probability, np.float64))
        return np.asarray(self.scale * points - self.shift)


@dataclass(frozen=True)
class TracyWidom:
    """The Tracy-Widom law (beta = 1) of the k-th largest eigenvalue, to about 1e-9.

    >>> round(float(TracyWidom(1).quantile(0.95)), 4)
    0.9793
    """

    k: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.k, int | np.integer) or self.k < 1:
            raise InputError(f"Eigenvalues are counted from 1, so k cannot be {self.k}.")

    def cdf(self, x: ArrayLike) -> Floats:
        series = _distribution(self.k)
        return np.asarray(np.clip(series(np.clip(np.asarray(x), *series.domain)), 0, 1))

    def sf(self, x: ArrayLike) -> Floats:
        """The upper tail."""
        return 1 - self.cdf(x)

    def pdf(self, x: ArrayLike) -> Floats:
        series = _distribution(self.k)
        inside = np.clip(np.asarray(x), *series.domain)
        return np.asarray(np.maximum(series.deriv()(inside), 0) * (inside == x))

    def quantile(self, probability: ArrayLike) -> Floats:
        wanted = np.asarray(probability, np.float64)
        if not ((wanted > 0) & (wanted < 1)).all():
            raise InputError("A probability must lie between 0 and 1.")
        low, high = _distribution(self.k).domain
        for _ in range(50):
            middle = (low + high) / 2
            is_below = self.cdf(middle) < wanted
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.asarray(low)

    @cached_property
    def mean(self) -> float:
        return self._moment(1, 0)

    @cached_property
    def sd(self) -> float:
        return float(np.sqrt(self._moment(2, self.mean)))

    @cached_property
    def skewness(self) -> float:
        return self._moment(3, self.mean) / self.sd**3

    @property
    def gamma(self) -> ShiftedGamma:
        """The approximation with the same three moments (Chiani 2014)."""
        shape, scale = 4 / self.skewness**2, self.sd * self.skewness / 2
        return ShiftedGamma(shape, scale, shape * scale - self.mean)

    def rescale(self, eigenvalues: ArrayLike, null: ArrayLike) -> Floats:
        """k-th eigenvalues on this law's scale, by the mean and SD of a sample of them under the
        null (Saccenti et al. 2011; equation 3 of Sztepanacz and Blows 2017)."""
        sample = np.asarray(null, np.float64)
        return np.asarray(self.mean + self.sd * (eigenvalues - sample.mean()) / sample.std(ddof=1))

    def _moment(self, order: int, centre: float) -> float:
        series = _distribution(self.k)
        power = (Chebyshev.identity(series.domain) - centre) ** order
        low, high = (power * series.deriv()).integ()(series.domain)
        return float(high - low)


@cache
def _distribution(k: int) -> Chebyshev:
    """The CDF, interpolated across all but 1e-11 of the mass."""
    # The k-th eigenvalue lies near the k-th zero of Ai.
    centre, spread = -((1.5 * np.pi * (k - 0.75)) ** (2 / 3)), 1.27 / k**0.25
    domain = centre - 7.5 * spread, centre + (7.5 + 3 / k) * spread
    return Chebyshev.interpolate(lambda points: _fewer_above(k, points), 70, domain)


def _fewer_above(k: int, points: Floats) -> Floats:
    """The probability that fewer than k eigenvalues exceed each point."""
    from scipy.special import airy

    nodes, weights = leggauss(50 + 3 * k)
    z = np.exp(2j * np.pi * (np.arange(2 * k + 32) + 0.5) / (2 * k + 32))
    t, coefficients = np.sqrt(1 - z * z), (z[:, None] ** -np.arange(k)).sum(axis=1)
    # Ai is slow to call, so it is interpolated once over all that the kernels need of it.
    reach = points.min(), NEGLIGIBLE_AIRY + 4
    ai = Chebyshev.interpolate(lambda x: airy(x)[0], 120 + 3 * k, reach)
    rows, columns = np.tril_indices(len(nodes))
    result = np.empty(len(points))
    for place, point in enumerate(points):
        half = max(NEGLIGIBLE_AIRY - point, 4) / 2
        arguments = np.minimum(point + half * (nodes[rows] + nodes[columns] + 2), reach[1])
        kernel = np.zeros((len(nodes), len(nodes)))
        kernel[rows, columns] = half * np.sqrt(weights[rows] * weights[columns]) * ai(arguments)
        scaled = t[:, None] * np.linalg.eigvalsh(kernel)
        a, b = np.prod(1 - scaled, axis=1), np.prod(1 + scaled, axis=1)
        result[place] = np.mean(((a + b) / 2 + (1 - z) * (a - b) / (2 * t)) * coefficients).real
    return result
