import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from heritas import InputError
from heritas.randommatrix import MarchenkoPastur, TracyWidom

# Mean, SD, skewness and 95% point of the k-th largest eigenvalue.
KNOWN = [
    (-1.20653, 1.26798, 0.29346, 0.97932),
    (-3.26243, 1.01757, 0.16551, -1.54206),
    (-4.82163, 0.90686, 0.11762, -3.30006),
    (-6.16204, 0.83855, 0.09233, -4.76087),
    (-7.37012, 0.79010, 0.07654, -6.05334),
    (-8.48622, 0.75300, 0.06567, -7.23354),
    (-9.53318, 0.72318, 0.05769, -8.33172),
    (-10.52547, 0.69840, 0.05157, -9.36639),
    (-11.47297, 0.67729, 0.04670, -10.34985),
    (-12.38281, 0.65897, 0.04273, -11.29081),
]


@pytest.mark.parametrize("k", range(1, 11))
def test_tracy_widom_moments_and_critical_values(k):
    law = TracyWidom(k)
    assert_allclose([law.mean, law.sd, law.skewness, law.quantile(0.95)], KNOWN[k - 1], atol=2e-5)
    assert law.gamma.quantile(0.95) == pytest.approx(KNOWN[k - 1][3], abs=4e-4)


def test_tracy_widom_far_from_the_edge_sits_at_a_zero_of_the_airy_function():
    law = TracyWidom(40)
    assert law.mean == pytest.approx(-((1.5 * np.pi * 39.25) ** (2 / 3)), abs=0.01)
    assert_allclose(law.cdf([-1e3, law.mean, 1e3]), [0, 0.5, 1], atol=2e-3)
    assert 0 < law.skewness < TracyWidom(10).skewness


@pytest.mark.parametrize("law", [TracyWidom(2), TracyWidom(2).gamma])
def test_density_distribution_and_quantiles_agree(law):
    assert quad(law.pdf, -12, -3)[0] == pytest.approx(law.cdf(-3), abs=1e-7)
    assert_allclose(law.cdf(law.quantile([0.01, 0.5, 0.999])), [0.01, 0.5, 0.999], atol=1e-9)
    assert law.pdf(-1e3) == 0


def test_rescaled_eigenvalues_of_noise_exceed_the_critical_value_at_its_rate():
    noise = np.random.default_rng(1).normal(size=(3000, 100, 10))
    largest, law = np.linalg.eigvalsh(noise.mT @ noise)[:, -1], TracyWidom(1)
    assert 0.04 < np.mean(law.rescale(largest, largest) > law.quantile(0.95)) < 0.06


@pytest.mark.parametrize("ratio", [0.02, 0.5, 1, 3])
def test_marchenko_pastur(ratio):
    law = MarchenkoPastur(ratio, 2)
    (low, high), at_zero = law.edges, max(1 - 1 / ratio, 0)
    middle = 0.7 * low + 0.3 * high
    assert at_zero + quad(law.pdf, low, middle)[0] == pytest.approx(law.cdf(middle), abs=1e-7)
    assert_allclose(law.cdf([-1, low, high + 1]), [0, at_zero, 1], atol=1e-6)
    noise = np.random.default_rng(2).normal(0, 2**0.5, (200, round(200 / ratio)))
    values = np.linalg.eigvalsh(noise @ noise.T / noise.shape[1])
    assert np.mean(values < middle) == pytest.approx(law.cdf(middle), abs=0.015)


@pytest.mark.parametrize(
    "call", [lambda: TracyWidom(0), lambda: TracyWidom().quantile(1), lambda: MarchenkoPastur(0)]
)
def test_impossible_laws_are_refused(call):
    with pytest.raises(InputError):
        call()
