"""Many data sets of one design, as in a study of sampling error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heritas import _core
from heritas.arrays import Floats, Mask
from heritas.errors import InputError
from heritas.multivariate.balanced import Strata
from heritas.multivariate.fitting import Fitter, Structure, check_structure
from heritas.multivariate.matrices import eigenvalues, pack, unpack
from heritas.multivariate.records import Records, Term
from heritas.multivariate.routes import route_for
from heritas.runtime import progress, using_threads

BATCH = 500


@dataclass(frozen=True, eq=False)
class ManyFits:
    """The estimates from many data sets of one design."""

    covariances: dict[str, Floats]
    """For each factor and the residual, data sets x traits x traits."""
    converged: Mask
    fell_back: Mask
    """Where the structure asked for had no maximum, so that the fit is semidefinite."""

    @property
    def eigenvalues(self) -> Floats:
        """Of the first factor's matrices: data sets x traits, largest first."""
        return eigenvalues(next(iter(self.covariances.values())))


def fit_many(
    datasets: ArrayLike,
    design: Mapping[str, ArrayLike],
    *,
    structure: Structure = "unstructured",
    threads: int | None = None,
) -> ManyFits:
    """REML fits of a mean and random factors, the first of which is the genetic one.

    Args:
        datasets: Data sets x records x traits, with NaN for missing.
        design: Each factor's label for each record.

    >>> from heritas.simulation import line_design, simulate_design
    >>> design = line_design(50, 5)
    >>> datasets = simulate_design(design, [np.zeros((3, 3)), np.eye(3)], datasets=100)
    >>> fit_many(datasets, design).eigenvalues.shape
    (100, 3)
    """
    values = np.asarray(datasets, np.float64)
    terms = tuple(Term(name, pd.factorize(np.asarray(own))[0]) for name, own in design.items())
    if values.ndim != 3 or values.size == 0 or {len(t.levels) for t in terms} != {values.shape[1]}:
        raise InputError(
            "Give data sets x records x traits, and each factor's label for each record."
        )
    if not all(term.levels.min() == 0 and 1 < term.size < len(term.levels) for term in terms):
        raise InputError("Each factor needs several levels, replicates, and no missing label.")
    traits = values.shape[2]
    check_structure(structure, traits)
    fitter = Fitter(traits, len(terms), 0, any(term.has_few_levels(traits) for term in terms))
    matrices, converged, fell_back = [], [], []
    with using_threads(threads), progress("Fitting", len(values)) as advance:
        for start in range(0, len(values), BATCH):
            models, starts, deviations = _models(values[start : start + BATCH], terms)
            fits = fitter.fit(models, starts, structure)
            units = deviations[:, None, :, None] * deviations[:, None, None, :]
            matrices.append(unpack(np.array([f.fit.parameters for f in fits]), traits) * units)
            converged += [fitted.converged for fitted in fits]
            fell_back += [fitted.structure != structure for fitted in fits]
            advance(len(fits))
    by_term = dict(zip([*design, "residual"], np.concatenate(matrices).swapaxes(0, 1), strict=True))
    return ManyFits(by_term, np.array(converged), np.array(fell_back))


def _models(
    values: Floats, terms: tuple[Term, ...]
) -> tuple[list[_core.CovarianceModel], Floats, Floats]:
    """Each data set's model, its start, and the SDs by which its traits were divided."""
    _, count, traits = values.shape
    if not (np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)).all():
        raise InputError("Every trait must vary in every data set.")
    if not np.isnan(values).any() and (strata := Strata.of(terms, traits)):
        squares, df, coefficients = strata.mean_squares(values), strata.df, strata.coefficients
        deviations = np.sqrt(np.einsum("s,rsaa->ra", df, squares) / (count - 1))
        squares /= deviations[:, None, :, None] * deviations[:, None, None, :]
        models: list[_core.CovarianceModel]
        models = [_core.StrataModel(list(own), df, coefficients) for own in squares]
        return models, pack(strata.estimates(squares)), deviations
    mean = np.full((count, 1), count**-0.5), np.ones((1, traits), dtype=bool)
    records = [Records.of(("",) * traits, own, *mean, terms) for own in values]
    routes = list(map(route_for, records))
    return (
        [route.model for route in routes],
        np.array([route.start for route in routes]),
        np.array([own.deviations for own in records]),
    )
