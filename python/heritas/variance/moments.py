"""Haseman-Elston and PCGC regression: products of traits on relatedness, over pairs of samples."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from heritas import _core
from heritas.arrays import Float32s, Floats
from heritas.io.grm import packed_size
from heritas.memory import INTERPRETER_BYTES, require_memory
from heritas.relatedness import Grm, component_grms
from heritas.runtime import using_threads
from heritas.study import Design, Study, StudyOptions, TableLike
from heritas.variance.ascertainment import liability_terms
from heritas.variance.greml import as_result
from heritas.variance.results import Estimate, Heritability
from heritas.variance.shares import Variances, blank_estimate, flagged, with_shares, with_wald_test
from heritas.variance.solution import Reason, fittable_groups, unfit_reason
from heritas.variance.terms import ModelledGenotypes, RelatednessLike, open_analysis

Regression = Literal["he", "pcgc"]


def haseman_elston(
    data: RelatednessLike,
    pheno: TableLike,
    *,
    threads: int | None = None,
    **study_options: Unpack[StudyOptions],
) -> Heritability:
    """Heritability by regressing y_i y_k on A_ik (Haseman and Elston 1972, Behav Genet 2:3).

    It takes what `reml` takes. Covariates are projected out of the trait and of the GRMs. The SE
    is a jackknife over samples, less the variance that it counts twice because a pair has two.
    """
    return _analyse(data, pheno, "he", threads, study_options)


def pcgc(
    data: RelatednessLike,
    pheno: TableLike,
    *,
    threads: int | None = None,
    **study_options: Unpack[StudyOptions],
) -> Heritability:
    """Liability-scale heritability in a case-control sample (Golan et al. 2014, PNAS 111:E5272).

    Unlike REML it is unbiased when cases are oversampled. It needs `prevalence`. With covariates,
    h2 is a share of the liability that they leave unexplained.
    """
    return _analyse(data, pheno, "pcgc", threads, study_options)


def fit_moments(grms: Sequence[Grm], study: Study, method: Regression) -> tuple[Estimate, ...]:
    """An estimate for each trait of a study, from GRMs on that study's samples."""
    estimates: dict[str, Estimate] = {}
    count = len(grms)
    for problems in fittable_groups(
        study, method, lambda d: _unfit_reason(d, count, method), estimates
    ):
        basis = problems[0].basis
        analysed = len(basis.rows)
        job = f"Regression over the pairs of {analysed:,} samples"
        size = regression_bytes(len(study.samples), analysed, count, basis.q.shape[1] > 1)
        require_memory(size, job, "Use fewer samples (--keep), or more memory.")
        own = [grm.without_counts().select_samples(basis.rows) for grm in grms]
        scales = np.array([grm.scale for grm in own])
        shared = _PairRegression(own, basis.q, np.ones(analysed)) if method == "he" else None
        for problem in problems:
            design = problem.design
            if shared:
                regression, y, variance = shared, problem.y, problem.unit**2
            else:
                y, factors = liability_terms(basis.q, design.y, design.prevalence or math.nan)
                regression, variance = _PairRegression(own, basis.q, factors), 1.0
            blank = blank_estimate(design, method)
            estimates[design.trait] = regression.estimate(blank, y, variance, grms, scales)
    return tuple(estimates[trait] for trait in study.trait_names)


def regression_bytes(samples: int, analysed: int, grms: int, has_covariates: bool = True) -> int:
    """The GRMs, and their copies on the analysed samples and without the covariates."""
    copies = (analysed < samples) + has_covariates
    return 4 * grms * (packed_size(samples) + copies * packed_size(analysed)) + INTERPRETER_BYTES


class _PairRegression:
    """Least squares of y_i y_k on the pairs i > k, from each sample's sums over its own pairs."""

    def __init__(self, grms: Sequence[Grm], basis: Floats, factors: Floats) -> None:
        # The intercept is left in the GRMs, as in GCTA, and gets a regressor of its own. What
        # the other covariates take from the residual goes into one more. Those two are kept as
        # their roots R, of which they are RR'.
        covariates, self._roots = basis[:, 1:], [np.ones((len(basis), 1))]
        # Without covariates the factors are all equal, so the trait can take them instead.
        self._grms, self._divisor = grms, factors[0]
        if covariates.size:
            self._grms = [Grm(_without(grm, covariates, factors), grm.samples) for grm in grms]
            self._roots.append(factors[:, None] * covariates)
            self._divisor = 1
        count = len(grms)
        self._own_normal = np.empty((len(basis), *[count + len(self._roots)] * 2))
        first, second = np.tril_indices(count)
        sums = _core.off_diagonal_products(tuple(grm.values for grm in self._grms))
        self._own_normal[:, first, second] = self._own_normal[:, second, first] = sums
        for place, root in enumerate(self._roots, count):
            self._own_normal[:, place] = self._own_normal[..., place] = self._own_sums(root)

    def _own_sums(self, root: Floats) -> Floats:
        """Samples x regressors: the sum over a sample's pairs of the regressor times RR'."""
        images = [grm @ root - grm.diagonal[:, None] * root for grm in self._grms]
        images += [r @ (r.T @ root) - (r**2).sum(axis=1)[:, None] * root for r in self._roots]
        return np.column_stack([(image * root).sum(axis=1) for image in images])

    def estimate(
        self, blank: Estimate, y: Floats, variance: float, grms: Sequence[Grm], scales: Floats
    ) -> Estimate:
        samples, count, y = len(y), len(grms), y / self._divisor
        own_right = self._own_sums(y[:, None])
        normal, right = self._own_normal.sum(axis=0) / 2, own_right.sum(axis=0) / 2
        lengths = np.sqrt(normal.diagonal())
        if not lengths.all() or np.linalg.cond(normal / np.outer(lengths, lengths)) > 1e9:
            note = "Off their diagonals, the matrices are constant or cannot be told apart."
            return flagged(blank, "not_identified", note)
        inverse = np.linalg.inv(normal)
        slopes = inverse @ right
        without_each = np.linalg.solve(normal - self._own_normal, (right - own_right)[..., None])
        jackknife = np.cov(without_each[..., 0].T, ddof=0)[:count, :count] * (samples - 1)
        squares = ((y @ y) ** 2 - (y**4).sum()) / 2 - slopes @ right
        ordinary = inverse[:count, :count] * squares / (math.comb(samples, 2) - len(slopes))
        is_corrected = np.linalg.eigvalsh(jackknife - ordinary)[0] > 0
        covariance = jackknife - ordinary * is_corrected

        # The residual is what the terms leave of the trait's variance.
        spread = np.vstack([np.eye(count), -scales]) * variance
        values = spread @ slopes[:count] + np.append(np.zeros(count), variance)
        variances = Variances(values, spread @ covariance @ spread.T, np.append(scales, 1))
        estimate = with_shares(blank, grms, variances, 1.0 if blank.method == "pcgc" else None)
        return replace(
            with_wald_test(estimate),
            details={
                "slopes": slopes[:count],
                "ordinary_se": np.sqrt(ordinary.diagonal()),
                "plain_jackknife_se": np.sqrt(jackknife.diagonal()),
            },
        )


def _without(grm: Grm, covariates: Floats, factors: Floats) -> Float32s:
    """D C A C D, where C = I - Q Q' projects out the covariates and D holds the factors."""
    product = grm @ covariates
    half = covariates @ (covariates.T @ product) / 2 - product
    left, right = np.hstack([covariates, half]), np.hstack([half, covariates])
    return _core.update_packed(grm.values, left, right, factors)


def _unfit_reason(design: Design, terms: int, method: Regression) -> Reason | None:
    if method == "pcgc" and not design.prevalence:
        return "not_applicable", "PCGC needs --prevalence, and a trait coded 1/0 or 2/1."
    return unfit_reason(design, terms + 2)


def _analyse(
    data: RelatednessLike,
    pheno: TableLike,
    method: Regression,
    threads: int | None,
    study_options: StudyOptions,
) -> Heritability:
    with using_threads(threads):
        source, study = open_analysis(data, pheno, None, study_options)
        grms = component_grms(*source) if isinstance(source, ModelledGenotypes) else source
        estimates = fit_moments(grms, study, method)
    return as_result(estimates, grms)
