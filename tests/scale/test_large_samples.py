"""heritas h2 with no stored GRM."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas.memory import using_memory
from heritas.relatedness import relatives
from heritas.relatedness.recipe import GrmRecipe
from heritas.simulation import simulate_genotypes, simulate_traits
from heritas.workflows import size


def gametes(rng, calls):
    return rng.binomial(1, calls / 2)


def assert_agree(streamed, stored):
    assert streamed.samples == stored.samples
    for estimate, exact in zip(streamed, stored, strict=True):
        assert estimate.method == exact.method
        assert "monte_carlo_error" not in exact.details
        assert abs(estimate.h2 - exact.h2) < 3 * estimate.details["monte_carlo_error"]
        assert [c.name for c in estimate.components] == [c.name for c in exact.components]


def test_it_leaves_out_the_same_relatives_and_gives_the_same_estimates(monkeypatch):
    monkeypatch.setattr(size, "DESCRIBED_SAMPLES", 400)
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.02, 0.5, 2500), (900, 2500))
    calls[860:] = gametes(rng, calls[:40]) + gametes(rng, calls[40:80])
    genotypes = heritas.open_genotypes(calls)
    traits, options = simulate_traits(genotypes, h2=0.5), {"method": "sc,ms,he", "grm_cutoff": 0.2}
    stored = heritas.h2(genotypes, traits, **options)
    streamed = heritas.h2(genotypes, traits, solver="stochastic", **options)

    assert stored.samples == 860
    assert_agree(streamed, stored)
    assert streamed.expected_se == pytest.approx(stored.expected_se, rel=0.02)
    assert streamed.relatedness.counts.sum() == 400 * 399 // 2
    notes = " ".join(streamed.all_notes())
    for phrase in "no stored GRM", "400 samples taken at random", "solver is stochastic":
        assert phrase in notes


def test_families_get_a_sparse_thresholded_grm():
    rng = np.random.default_rng(1)
    parents = rng.binomial(2, rng.uniform(0.1, 0.5, 3000), (2, 200, 3000)).repeat(4, axis=1)
    genotypes = heritas.open_genotypes(gametes(rng, parents).sum(axis=0))
    traits = simulate_traits(genotypes, h2=0.5)
    stored = heritas.h2(genotypes, traits, threshold=0.15)
    streamed = heritas.h2(genotypes, traits, threshold=0.15, solver="stochastic")
    assert streamed.is_families
    assert streamed[0].method == "threshold"
    assert_agree(streamed, stored)


@pytest.mark.parametrize("pair_bytes", [20, 10**8])
def test_populations_are_not_taken_for_families(monkeypatch, pair_bytes):
    """Also when the pairs within populations are too many to list."""
    monkeypatch.setattr(relatives, "BYTES_PER_PAIR", pair_bytes)
    rng = np.random.default_rng(2)
    frequency = np.clip(0.4 + rng.normal(0, 0.13, (2, 3000)), 0.05, 0.95).repeat(200, axis=0)
    calls = rng.binomial(2, frequency)
    calls[1] = calls[0]
    genotypes = heritas.open_genotypes(calls)
    with using_memory("4G"):
        result = heritas.h2(
            genotypes,
            simulate_traits(genotypes, h2=0.5),
            method="he",
            qc=False,
            solver="stochastic",
        )
    assert not result.is_families
    assert 395 <= result.samples < 400
    assert "strongly structured" in " ".join(result.notes)


@pytest.fixture(scope="module")
def large():
    """Its GRM and counts take 380 MB."""
    genotypes = simulate_genotypes(10_000, 400, maf=(0.1, 0.5), ld=0)
    return genotypes, simulate_traits(genotypes, h2=0.5)


def test_a_sample_too_large_for_its_grm(large):
    genotypes, traits = large
    with using_memory("330M"):
        (estimate,) = heritas.h2(genotypes, traits, method="sc", pcs=0)
        cases = traits.assign(trait1=(traits.trait1 > 0).astype(int))
        result = heritas.h2(genotypes, cases, prevalence=0.05, pcs=0, grm_cutoff=None, ld_bins=1)
    assert "exact one needs about" in " ".join(estimate.notes)
    assert estimate.interval[0] < 0.5 < estimate.interval[1]
    assert (result[0].method, result[0].scale) == ("he", "liability")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"method": "sc,tcs"}, "--method tcs"),
        ({"method": "pcgc"}, "--method pcgc"),
        ({"method": "ldak", "power": "profile"}, "--power profile"),
        ({"solver": "exact"}, "--solver exact"),
        ({"dominance": True}, "--dominance"),
        ({"random": "cage"}, "--random"),
    ],
)
def test_what_needs_stored_grms_is_refused_at_once(large, monkeypatch, options, named):
    monkeypatch.delattr(GrmRecipe, "rows")
    genotypes, traits = large
    table = traits.assign(cage=pd.Series(np.arange(10_000) // 5))
    with using_memory("330M"), pytest.raises(heritas.InputError, match=rf"^{named} .* [\d.]+ MB"):
        heritas.h2(genotypes, table, traits="trait1", **options)


def test_the_command_line(run, bfile):
    printed = run(f"h2 --bfile {bfile} --pheno {bfile}.phen --method sc --solver stochastic")
    assert "The solver is stochastic, as asked." in printed
    assert json.loads(Path("heritas.h2.json").read_text())["settings"]["solver"] == "stochastic"
    assert "random probes" in Path("heritas.html").read_text()
