import numpy as np
import pytest

import heritas
from twins.genotypes import random_calls


@pytest.mark.parametrize("missing", [0, 0.1])
def test_adjusted_scores_of_unlinked_variants_average_one(missing):
    """Without the adjustment, each of about 390 partners adds 1 / (n - 1)."""
    calls = random_calls(np.random.default_rng(0), 100, 5000, missing, lowest_frequency=0.1)
    adjusted, plain = (
        heritas.ldscore(calls, window_variants=200, adjust=adjust).scores
        for adjust in (True, False)
    )
    assert adjusted.mean() == pytest.approx(1, abs=0.02)
    assert plain.mean() == pytest.approx(1 + 392 / 99, abs=0.02)
