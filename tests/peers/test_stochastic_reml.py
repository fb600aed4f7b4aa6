import pytest

import heritas
from twins.stochastic import assert_agree, stretches


@pytest.mark.parametrize(
    ("name", "h2", "log_likelihood"), [("mouse", 0.595443, -295.728), ("test", 0.022347, -1943.245)]
)
def test_gctas_fits(reference, name, h2, log_likelihood):
    prefix = reference / "genotypes" / name
    found = heritas.reml(prefix, f"{prefix}.phen", traits=1, solver="stochastic")[0]
    genetic, residual = (component.variance for component in found.components)
    assert genetic / (genetic + residual) == pytest.approx(h2, abs=3 * found.monte_carlo_error)
    error = found.details["log_likelihood_error"]
    assert found.log_likelihood == pytest.approx(log_likelihood, abs=3 * error)


@pytest.mark.parametrize("name", ["mouse", "test"])
def test_four_components_agree_with_the_exact_fit(reference, name):
    view = heritas.open_genotypes(reference / "genotypes" / name)
    pheno, options = reference / "genotypes" / f"{name}.phen", {"components": stretches(view, 4)}
    found, exact = (
        heritas.reml(view, pheno, traits=1, solver=solver, **options)[0]
        for solver in ("stochastic", "exact")
    )
    assert_agree(found, exact)
