import numpy as np
import pytest

import heritas
from heritas.relatedness import VariantModel, component_grms
from heritas.simulation import simulate_genotypes, simulate_traits
from twins.stochastic import stretches

SEEDS = 40


def families(rng, parents=60, children=400, variants=3000):
    """Three populations of full and half siblings, at unlinked variants."""
    frequency = rng.uniform(0.3, 0.7, variants) + rng.uniform(-0.2, 0.2, (3, variants))
    founders = rng.binomial(2, frequency[np.arange(parents) % 3]) / 2
    pairs = 3 * rng.integers(parents // 3, size=(2, children)) + np.arange(children) % 3
    return heritas.open_genotypes((rng.random((2, children, variants)) < founders[pairs]).sum(0))


@pytest.mark.parametrize(
    ("kind", "count", "method"),
    [
        ("unrelated", 1, "reml"),
        ("unrelated", 3, "reml"),
        ("families", 1, "reml"),
        ("families", 3, "rhe"),
    ],
)
def test_the_spread_over_seeds_is_the_reported_error(kind, count, method):
    rng = np.random.default_rng(0)
    view = families(rng) if kind == "families" else simulate_genotypes(400, 3000, ld=0.5)
    grms = component_grms(view, VariantModel.from_labels(stretches(view, count)))
    pheno = simulate_traits(view, h2=0.5)
    fit, options = (
        (heritas.reml, {"solver": "stochastic"})
        if method == "reml"
        else (heritas.randomised_he, {})
    )
    found = [fit(grms, pheno, seed=seed, threads=1, **options)[0] for seed in range(SEEDS)]
    values, errors = np.array([(e.h2, e.monte_carlo_error) for e in found]).T
    error = np.sqrt(np.mean(errors**2))
    # The 99.8% range of a standard deviation from 40 draws.
    assert 0.66 < values.std(ddof=1) / error < 1.36
    if method == "reml":
        assert abs(values.mean() - heritas.reml(grms, pheno).h2) < 3.3 * error / np.sqrt(SEEDS)


@pytest.mark.parametrize("h2", [0, 0.5])
def test_jackknife_intervals_cover_and_hold_their_level(h2):
    view = simulate_genotypes(1000, 3000, ld=0.5, missing=0.01)
    pheno = simulate_traits(view, h2=h2, traits=400)
    found = heritas.randomised_he(view, pheno, components=stretches(view, 4))
    table, parts = found.to_frame(), found.components_frame().query("name != 'residual'")
    assert 0.915 < ((table.lower < h2) & (h2 < table.upper)).mean() < 0.985
    assert 0.93 < (abs(parts.h2 - h2 / 4) < 1.96 * parts.se).mean() < 0.97
    if h2 == 0:
        assert 0.015 < (table.p < 0.05).mean() < 0.085


def test_the_error_holds_where_v_is_nearly_singular():
    few = simulate_genotypes(400, 100, ld=0)
    trait = simulate_traits(few, h2=0.999)
    fits = [heritas.reml(few, trait, solver="stochastic", seed=seed)[0] for seed in range(25)]
    spread = np.std([fit.h2 for fit in fits], ddof=1)
    assert 0.6 < spread / np.mean([fit.monte_carlo_error for fit in fits]) < 1.5
