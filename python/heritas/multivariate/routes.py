"""The cheapest exact form of a model's likelihood."""

from dataclasses import dataclass

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Mask
from heritas.memory import INTERPRETER_BYTES, require_memory
from heritas.multivariate.balanced import Strata
from heritas.multivariate.matrices import pack
from heritas.multivariate.records import Records
from heritas.runtime import progress
from heritas.variance.exact import LARGE_SAMPLES

MOST_SPECTRAL_LEVELS = 1000
"""Above this, the sparse equations are quicker than a factor's eigenvectors."""
EVALUATIONS = 20
"""About how many a fit and its rank test take."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Contrasts whose covariances are eigenvalue x G + E."""

    eigenvalues: Floats
    values: Floats


@dataclass(frozen=True, eq=False)
class Route:
    name: str
    model: _core.CovarianceModel
    start: Floats
    columns: Floats | None = None
    """The fixed effects whose determinant is in the model's likelihood, if any is."""
    strata: Strata | None = None
    spectrum: Spectrum | None = None
    """Of uniform records with one term."""


def route_for(records: Records) -> Route:
    count, traits = records.values.shape
    parameters = (len(records.terms) + 1) * traits * (traits + 1) // 2
    _require(80 * parameters**2, f"A model of {parameters:,} variances and covariances")
    first, *others = records.terms
    is_plain = records.is_uniform and records.columns.shape[1] == 1
    if is_plain and (strata := Strata.of(records.terms, traits)):
        squares = strata.mean_squares(records.values)
        model = _core.StrataModel(list(squares), strata.df, strata.coefficients)
        return Route("balanced", model, pack(strata.estimates(squares)), strata=strata)
    if spectrum := factor_spectrum(records):
        none = np.empty((len(spectrum.values), 0)), np.empty((0, traits), dtype=bool)
        spectral = _core.SpectralModel(spectrum.eigenvalues, spectrum.values, *none)
        return Route("spectral", spectral, _start(records), spectrum=spectrum)
    if first.grm is not None and not others and _is_spectral_cheaper(records):
        return _grm_route(records)

    working = 40 * count * traits * parameters
    design = records.values, records.columns, records.applies
    if first.grm is None:
        sparse = _core.SparseModel([term.sparse for term in records.terms], *design)
        _require(sparse.bytes + working, f"The mixed-model equations of {count:,} records")
        return Route("sparse", sparse, _start(records), records.columns)
    cells = int(records.is_seen.sum())
    _require(
        8 * cells**2 + 4 * len(records.terms) * count**2 + working,
        f"With several terms or many missing values, a GRM's fit to {cells:,} trait values",
    )
    dense = _core.DenseModel(tuple(term.packed for term in records.terms), *design)
    return Route("dense", dense, _start(records), records.columns)


def log_likelihood_offset(records: Records, route: Route) -> float:
    """What takes the core's likelihood to that of orthonormal contrasts, in the traits' units."""
    df = records.is_seen.sum(axis=0) - records.applies.sum(axis=0)
    offset = -df @ np.log(np.sqrt(2 * np.pi) * records.deviations)
    for seen, own in zip(records.is_seen.T, records.applies.T, strict=True):
        if route.columns is not None:
            triangle = np.linalg.qr(route.columns[seen][:, own], mode="r")
            offset += np.log(np.abs(np.diag(triangle))).sum()
    return float(offset)


def factor_spectrum(records: Records) -> Spectrum | None:
    """Of uniform records with one factor, from the eigenvectors of Z'CZ among its levels."""
    term, *others = records.terms
    if others or not (term.is_factor and records.is_uniform and term.size <= MOST_SPECTRAL_LEVELS):
        return None
    values, basis = records.values, records.shared_basis
    sums = np.zeros((term.size, values.shape[1] + basis.shape[1]))
    np.add.at(sums, term.levels, np.hstack([values, basis]))
    totals, absorbed = np.hsplit(sums, [values.shape[1]])
    eigenvalues, vectors = np.linalg.eigh(np.diag(np.bincount(term.levels)) - absorbed @ absorbed.T)
    is_between = eigenvalues > 1e-9 * eigenvalues[-1]
    eigenvalues, vectors = eigenvalues[is_between], vectors[:, is_between]
    between = vectors.T @ totals / np.sqrt(eigenvalues)[:, None]

    # Any rotation of the contrasts within levels will do, so all but a triangle of them are 0.
    fitted = (vectors @ (between / np.sqrt(eigenvalues)[:, None]))[term.levels]
    rest = values - fitted + basis @ (basis.T @ fitted)
    _, singular, axes = np.linalg.svd(rest, full_matrices=False)
    rows = np.zeros((len(values) - basis.shape[1], values.shape[1]))
    filled = np.vstack([between, singular[:, None] * axes])[: len(rows)]
    rows[: len(filled)] = filled
    return Spectrum(np.pad(eigenvalues, (0, len(rows) - len(eigenvalues))), rows)


def _further_effects(records: Records) -> tuple[Mask, Mask]:
    """The records with a missing trait, and for each fixed effect that only some traits have and
    then each of those records, its traits."""
    is_partial = np.asarray(~records.is_seen.all(axis=1))
    return is_partial, np.vstack(
        [records.applies[~records.is_shared], ~records.is_seen[is_partial]]
    )


def _is_spectral_cheaper(records: Records) -> bool:
    """In multiply-adds at the speed of a matrix product."""
    (count, traits), applies = records.values.shape, _further_effects(records)[1]
    columns, effects = len(applies), float(applies.sum())
    step = traits * count * columns * (columns + effects) + effects**3
    spectral = count**3 / 2 + 25 * count**2 * columns + EVALUATIONS * step
    return bool(spectral < EVALUATIONS * float(records.is_seen.sum()) ** 3 / 2)


def _grm_route(records: Records) -> Route:
    (count, traits), (is_partial, applies) = records.values.shape, _further_effects(records)
    _require(
        8 * count**2 + 8 * len(applies) * (6 * count + traits * applies.sum()),
        f"The eigenvalues of a GRM of {count:,} samples",
    )
    indicators = np.flatnonzero(is_partial) == np.arange(count)[:, None]
    own = records.columns[:, ~records.is_shared]
    block = np.hstack([np.nan_to_num(records.values), own, indicators])
    with progress("Finding the GRM's eigenvalues"):
        eigenvalues, rotated = _core.rotate_to_spectrum(
            records.terms[0].packed, records.shared_basis, block, count >= LARGE_SAMPLES
        )
    values, further = np.hsplit(rotated, [traits])
    columns = records.columns.copy()
    columns[:, records.is_shared] = records.shared_basis
    model = _core.SpectralModel(eigenvalues, values, further, applies)
    spectrum = Spectrum(eigenvalues, values) if records.is_uniform else None
    return Route("spectral", model, _start(records), columns, spectrum=spectrum)


def _start(records: Records) -> Floats:
    """Each term takes a share of the traits' correlations, with missing values as 0."""
    filled = np.nan_to_num(records.values)
    unit = filled / np.linalg.norm(filled, axis=0)
    shares = np.append(np.full(len(records.terms), 0.3 / len(records.terms)), 0.7)
    return pack((shares / records.scales)[:, None, None] * (unit.T @ unit))


def _require(size: float, job: str) -> None:
    require_memory(size + INTERPRETER_BYTES, job, "Use fewer traits or records, or more memory.")
