import numpy as np
import pytest

import heritas
from heritas.relatedness import related_pairs, smooth_grm, unrelated


@pytest.mark.parametrize(
    ("data", "cutoff", "output", "lowest_degree_first"),
    [
        ("eur", 0.025, "eur_cut025", 160),
        ("eur", 0.05, "eur_cut05", 343),
        ("mouse", 0.25, "mouse_cut25", 134),
    ],
)
def test_no_fewer_samples_are_kept_than_by_gcta(
    reference, data, cutoff, output, lowest_degree_first
):
    grm = heritas.grm(reference / "genotypes" / data)
    kept = unrelated(related_pairs(grm, cutoff))
    by_gcta = grm.filter(keep=reference / f"gcta/grm/{output}.grm.id")
    assert len(related_pairs(by_gcta, cutoff)) == 0
    assert np.tril(grm.select_samples(kept).to_numpy(), -1).max() <= cutoff
    assert kept.sum() >= max(lowest_degree_first, len(by_gcta))


@pytest.mark.parametrize(("data", "has_relatives"), [("eur", False), ("mouse", True)])
def test_smoothing_tells_real_families_from_unrelated_people(reference, data, has_relatives):
    notes = smooth_grm(heritas.grm(reference / "genotypes" / data), 0.05).notes
    assert any("Few of these samples" in note for note in notes) != has_relatives
