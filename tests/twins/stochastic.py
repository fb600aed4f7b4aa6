import numpy as np


def moment_variances(grms, x, y):
    """Haseman-Elston with exact traces: least squares of Cyy'C on the C K C and C."""
    c = np.eye(len(y)) - x @ np.linalg.pinv(x)
    predictors = np.column_stack([(c @ k @ c).ravel() for k in [*grms, np.eye(len(y))]])
    return np.linalg.lstsq(predictors, np.outer(c @ y, c @ y).ravel())[0]


def assert_agree(found, exact):
    """Within three reported Monte Carlo errors, which are under a tenth of the SEs."""
    assert found.converged
    assert found.flags == exact.flags
    assert abs(found.h2 - exact.h2) <= 3 * found.monte_carlo_error
    assert 0 < found.monte_carlo_error < 0.1 * found.se
    errors = found.details["component_monte_carlo_errors"]
    for own, other, error in zip(found.components, exact.components, errors, strict=True):
        assert abs(own.h2 - other.h2) <= 3 * error + 0.005 * other.se
        assert error < 0.1 * own.se
    difference = found.log_likelihood - exact.log_likelihood
    assert abs(difference) <= 3 * found.details["log_likelihood_error"] + 0.05


def stretches(genotypes, count):
    return np.arange(genotypes.shape[1]) * count // genotypes.shape[1]
