"""Quality control against PLINK 2.00a3.5's --hardy and --missing, which print six digits."""

import numpy as np
import pandas as pd
import pytest

from heritas import open_genotypes
from heritas.genotypes import quality


@pytest.fixture(scope="module")
def genotypes(reference):
    return open_genotypes(reference / "genotypes" / "eurmiss")


def test_hardy_weinberg(genotypes, reference):
    expected = pd.read_csv(reference / "plink2" / "p_qc.hardy.head.gz", sep="\t")["P"]
    p = quality.hardy_weinberg(genotypes)[: len(expected)]
    np.testing.assert_allclose(p, expected, rtol=5e-6)


def test_call_rates(genotypes, reference):
    variants = pd.read_csv(reference / "plink2" / "p_qc.vmiss.head.gz", sep="\t")
    called = genotypes.summary.called[: len(variants)]
    np.testing.assert_array_equal(called, variants["OBS_CT"] - variants["MISSING_CT"])
    samples = pd.read_csv(reference / "plink2" / "p_qc.smiss", sep="\t")
    rates = 1 - samples["MISSING_CT"] / samples["OBS_CT"]
    np.testing.assert_allclose(quality.sample_call_rates(genotypes), rates, rtol=1e-12)
