"""What a reader must know to take a multivariate result rightly."""

from collections.abc import Iterator

import numpy as np

from heritas.errors import listed
from heritas.multivariate.fitting import FREE, Structure
from heritas.multivariate.results import GMatrix

RELATIVES = {2: "Full sibs share half", 4: "Half-sibs share a quarter"}


def notes_on(result: GMatrix, asked: Structure) -> Iterator[str]:
    if result.multiplier != 1:
        yield (
            f"{RELATIVES[int(result.multiplier)]} of the additive covariance, so G is "
            f"{result.multiplier:g} times the {result.genetic} matrix. Heritabilities use G; the "
            f"eigenvalues are those of the {result.genetic} matrix."
        )
    if not result.converged:
        yield (
            "The chains have not mixed, so these figures are not to be trusted. Raise --iterations."
            if result.posterior
            else "The fit did not converge, so these figures are not to be trusted. The data may "
            "be too few for so many traits."
        )
    if result.structure != asked and not result.posterior:
        yield (
            f"The {asked} likelihood has no maximum on these data: it rises without limit as "
            "negative variance makes the records' covariance singular. The matrices were therefore "
            f"kept semidefinite, and the genetic one has rank {_numerical_rank(result)}."
        )
    yield from _unidentified(result)

    is_known = ~np.isnan(np.diag(result.g))
    is_weak = result.estimates.is_weak(result.weights(result.genetic)) & is_known
    if len(result.traits) > 1 and is_weak.any():
        yield (
            f"Genetic correlations with {listed(np.compress(is_weak, result.traits), 20)} are "
            "missing, because the genetic variance is not a standard error above 0. The "
            "covariances stand."
        )
    h2, rg = result.heritabilities.estimate, result.genetic_correlations.estimate
    if ((h2 < 0) | (h2 > 1)).any() or (np.abs(rg) > 1 + 1e-6).any():
        yield (
            "Sampling error has put a heritability outside 0 to 1, or a correlation beyond 1."
            + " Bounding the estimates (--structure semidefinite) would bias them."
            * (result.structure in FREE)
        )
    if result.rank_test and result.rank_test.method == "sztepanacz-blows":
        yield (
            "Sztepanacz and Blows's test finds a dimension that is not there in 43% to 91% of "
            "simulated data sets. Draw conclusions from the default test."
        )
    if result.rank_test and result.rank_test.method == "likelihood-ratio":
        yield "Chi-square is only a rough guide to these ratios. The default test is calibrated."


def _unidentified(result: GMatrix) -> Iterator[str]:
    for term, matrix in result.covariances.items():
        pairs = [
            result.traits[a] if a == b else f"{result.traits[b]} with {result.traits[a]}"
            for a, b in np.argwhere(np.tril(np.isnan(matrix)))
        ]
        if pairs:
            yield (
                f"The data cannot determine the {term} (co)variance of {listed(pairs)}: no record "
                "or group has both traits, or another term accounts for the same resemblance."
            )


def _numerical_rank(result: GMatrix) -> int:
    deviations = np.sqrt(np.abs(np.nan_to_num(np.diag(result.phenotypic), nan=1)))
    matrix = np.nan_to_num(result.g) / np.outer(deviations, deviations)
    return int((np.linalg.eigvalsh(matrix) > 1e-5).sum())
