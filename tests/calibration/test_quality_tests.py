"""Exact tests are conservative, but should not be far so."""

import numpy as np
import pytest

from heritas import open_genotypes
from heritas.genotypes import quality
from twins.genotypes import random_calls


@pytest.fixture(scope="module")
def null():
    return open_genotypes(random_calls(np.random.default_rng(4), 1000, 5000, 0.1, 0.1))


def test_hardy_weinberg_error_rate(null):
    assert 0.03 < np.mean(quality.hardy_weinberg(null) < 0.05) < 0.056


def test_differential_missingness_error_rate(null):
    p = quality.differential_missingness(null, np.arange(1000) % 3 == 0)
    assert 0.03 < np.mean(p < 0.05) < 0.056
