"""Randomised Haseman-Elston regression: moment estimates from one or two passes over the data.

With C the projection off the covariates, and A_k = C K_k C less its mean eigenvalue,

    sum_l tr(A_k A_l) s_l = y'A_k y,

and the traces are means of (A_k z)'(A_l z) over random probes z.
"""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from heritas.arrays import Float32s, Floats
from heritas.genotypes import Genotypes
from heritas.memory import memory_budget, require_memory
from heritas.relatedness import Grm, VariantModel
from heritas.relatedness.operator import GrmOperator, on_rows
from heritas.relatedness.shards import component_operators
from heritas.runtime import checked_seed, progress, using_threads
from heritas.study import Study, StudyOptions, TableLike
from heritas.variance.greml import as_result
from heritas.variance.results import Estimate, Heritability
from heritas.variance.shares import Variances, blank_estimate, flagged, with_shares, with_wald_test
from heritas.variance.solution import Problem, fittable_groups, unfit_reason
from heritas.variance.stochastic import ACCURACY, held_bytes, with_monte_carlo_error
from heritas.variance.terms import (
    ComponentsLike,
    ModelledGenotypes,
    RelatednessLike,
    open_analysis,
)

METHOD = "rhe"
BATCH, MOST_PROBES = 16, 1024
TRAITS_AT_ONCE = 16


def randomised_he(
    data: RelatednessLike,
    pheno: TableLike,
    *,
    components: ComponentsLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    **study_options: Unpack[StudyOptions],
) -> Heritability:
    """SNP heritability by randomised Haseman-Elston regression, with jackknife SEs.

    It is less precise than REML, but 100 components cost little more than one (Pazokitoroudi et
    al. 2020, Nature Communications 11:4020). The arguments are those of `reml`.

    >>> from heritas.simulation import simulate_genotypes, simulate_traits
    >>> genotypes = simulate_genotypes(1000, 2000)
    >>> estimate = randomised_he(genotypes, simulate_traits(genotypes, h2=0.5))["trait1"]
    >>> estimate.interval[0] < 0.5 < estimate.interval[1]
    True
    """
    with using_threads(threads):
        source, study = open_analysis(data, pheno, components, study_options)
        grms = (
            moment_operators(*source, len(study.designs))
            if isinstance(source, ModelledGenotypes)
            else source
        )
        estimates = fit_randomised_he(grms, study, seed=seed)
    return as_result(estimates, grms)


def moment_operators(genotypes: Genotypes, model: VariantModel, traits: int) -> list[GrmOperator]:
    shape = genotypes.shape[0], len(model.names), min(traits, TRAITS_AT_ONCE), BATCH
    return component_operators(genotypes, model, limbs=2, reserve=2 * _working_bytes(*shape))


def fit_randomised_he(
    grms: Sequence[Grm | GrmOperator], study: Study, *, seed: int = 0
) -> tuple[Estimate, ...]:
    """An estimate for each trait of a study, from GRMs or operators on that study's samples."""
    estimates: dict[str, Estimate] = {}
    for problems in fittable_groups(study, METHOD, lambda d: unfit_reason(d, len(grms)), estimates):
        while problems:
            traits, width = _plan(grms, problems)
            some, problems = problems[:traits], problems[traits:]
            with using_threads():
                fitted = _Moments(grms, some).fit(width, checked_seed(seed))
            estimates |= {estimate.trait: estimate for estimate in fitted}
    return tuple(estimates[trait] for trait in study.trait_names)


class _Moments:
    """The equations of some traits on the same samples."""

    def __init__(self, grms: Sequence[Grm | GrmOperator], problems: Sequence[Problem]) -> None:
        self.problems, self.q = problems, problems[0].basis.q
        self.terms = [on_rows(grm, problems[0].basis.rows) for grm in grms]
        self.y = np.column_stack([problem.y for problem in problems])
        samples, effects = self.q.shape
        self.means, self.scales = np.empty((2, len(grms)))
        # Traits x components x samples: each sample's term of y'A_k y.
        self.observed = np.empty((len(problems), len(grms), samples), np.float32)
        for place, term in enumerate(self.terms):
            image = term @ np.hstack([self.q, self.y])
            within, trace = np.einsum("ij,ij->j", self.q, image[:, :effects]), term.diagonal.sum()
            self.means[place] = (trace - within.sum()) / (samples - effects)
            self.scales[place] = (trace - within[0]) / (samples - 1)
            self.observed[:, place] = (self._centred(place, self.y, image[:, effects:]) * self.y).T
        self.forms = self.observed.sum(axis=2, dtype=np.float64)

    def fit(self, width: int, seed: int) -> list[Estimate]:
        """Adds probes until every trait's Monte Carlo error is small beside its SE."""
        rng, batches = np.random.default_rng(seed), []
        expected = np.zeros_like(self.observed)
        with progress("Probes") as advance:
            while True:
                images = self._probe(rng, width)
                batches.append(np.matmul(images, images.transpose(0, 2, 1)).astype(np.float64))
                draws = np.concatenate(batches)
                inverse = _pseudo_inverse(draws.mean(axis=0))
                solutions = self.forms @ inverse
                # Each sample's term of sum_l tr(A_k A_l) s_l. Later batches barely move s.
                for solution, own in zip(solutions.astype(np.float32), expected, strict=True):
                    own += np.einsum("rki,ri->ki", images, solution @ images)
                del images
                advance(width)
                if len(draws) < BATCH:
                    continue
                estimates = [
                    self._estimate(trait, draws, inverse, expected[trait] / len(draws), seed)
                    for trait in range(len(self.problems))
                ]
                if len(draws) >= MOST_PROBES or all(map(_is_sharp, estimates)):
                    return estimates

    def _centred(self, place: int, block: Floats, image: Floats) -> Floats:
        """A_k times a block of contrasts, given K_k times it."""
        return np.asarray(image - self.q @ (self.q.T @ image) - self.means[place] * block)

    def _probe(self, rng: np.random.Generator, width: int) -> Float32s:
        """Probes x components x samples: A_k z."""
        probes = np.ascontiguousarray(np.where(rng.random((width, len(self.q))) < 0.5, -1.0, 1.0).T)
        probes -= self.q @ (self.q.T @ probes)
        images = np.empty((width, len(self.terms), len(self.q)), np.float32)
        for place, term in enumerate(self.terms):
            images[:, place] = self._centred(place, probes, term @ probes).T
        return images

    def _estimate(
        self, trait: int, draws: Floats, inverse: Floats, expected: Float32s, seed: int
    ) -> Estimate:
        problem, solution = self.problems[trait], inverse @ self.forms[trait]
        blank = blank_estimate(problem.design, METHOD)
        if (np.diag(inverse @ draws.mean(axis=0)) < 0.999).any():
            note = "Some components cannot be told from each other or from the residual."
            return flagged(blank, "not_identified", note)
        # From the components and y's variance, which is 1, to the components and the residual.
        to_variances = problem.unit**2 * np.eye(len(solution) + 1)
        to_variances[-1, :-1] = -(problem.unit**2) * self.means
        values, scales = to_variances @ np.append(solution, 1), np.append(self.scales, 1)

        def variances(covariance: Floats) -> Variances:
            return Variances(values, to_variances @ covariance @ to_variances.T, scales)

        sampling = _jackknife(self.observed[trait] - expected, problem, inverse)
        estimate = with_wald_test(with_shares(blank, self.terms, variances(sampling)))
        shifts = np.pad(draws @ solution @ inverse, ((0, 0), (0, 1)))
        errors = variances(np.cov(shifts, rowvar=False) / len(draws))
        details = {"probes": len(draws), "seed": seed}
        return with_monte_carlo_error(estimate, self.terms, errors, details)


def _jackknife(residuals: Float32s, problem: Problem, inverse: Floats) -> Floats:
    """The covariance of the components and y's variance, from leaving out one sample at a time.

    A pair's own noise is in both its samples' terms, so the jackknife counts it twice (Efron and
    Stein 1981, Annals of Statistics 9:586). It is the covariance under no heritability, and is
    taken off once.
    """
    terms = np.vstack(
        [2 * inverse.astype(np.float32) @ residuals, problem.y**2 / problem.contrasts]
    )
    terms -= terms.mean(axis=1, keepdims=True)
    covariance = terms @ terms.T
    values, vectors = np.linalg.eigh(2 * inverse)
    root = vectors * np.sqrt(np.maximum(values, 0))
    whiten = np.linalg.pinv(root)
    ratios, directions = np.linalg.eigh(whiten @ covariance[:-1, :-1] @ whiten.T)
    # The ratios are at least 2 in expectation. In a tiny sample they may fall far short.
    root = root @ directions
    covariance[:-1, :-1] = root * np.maximum(ratios - 1, 0.5) @ root.T
    return np.asarray(covariance)


def _pseudo_inverse(products: Floats) -> Floats:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    scales = np.where(lengths > 1e-4, 1 / lengths, 0)
    outer = np.outer(scales, scales)
    return np.asarray(np.linalg.pinv(products * outer, 1e-6, hermitian=True) * outer)


def _is_sharp(estimate: Estimate) -> bool:
    if not estimate.components:
        return True
    errors = [
        estimate.details["monte_carlo_error"],
        *estimate.details["component_monte_carlo_errors"],
    ]
    ses = [estimate.se, *(component.se for component in estimate.components)]
    return not (np.array(errors) > ACCURACY * np.array(ses)).any()


def _working_bytes(samples: int, components: int, traits: int, width: int) -> int:
    return samples * (4 * components * (width + 2 * traits + 6) + 80 * max(width, traits))


def _plan(grms: Sequence[Grm | GrmOperator], problems: Sequence[Problem]) -> tuple[int, int]:
    """The traits, and the probes, that memory allows at once."""
    samples, effects = problems[0].basis.q.shape
    held = held_bytes(grms, samples) + 80 * len(grms[0]) * effects
    for traits, width in (min(len(problems), TRAITS_AT_ONCE), BATCH), (1, BATCH), (1, 4):
        if (
            needed := held + _working_bytes(len(grms[0]), len(grms), traits, width)
        ) <= memory_budget():
            break
    job = f"Haseman-Elston regression on {samples:,} samples with {len(grms)} components"
    require_memory(needed, job, "Use fewer components, or allow more memory.")
    return traits, width
