"""Score tests of the one-GRM model, against a null that is simulated on the sample's genotypes.

With V the fitted covariance, q = V^-1 y is scaled so that y'q is the number of contrasts, and

    inflation       sum over blocks k != l of (E_k q)'(E_l q), E_k a block's GRM less its diagonal
    top_pc          max over the leading axes u of the whitened GRM of (u'q)^2 / u'V^-1 u
    relatives       q'Rq, with R_ij = 1 for close relatives
    heterogeneity   max over blocks of |q'A_k q|, standardised

Null draws are q = V^-1/2 z. Fitting h2 fixes q'Aq, so each form is judged by its residual from a
regression on q'Aq over the draws (Neyman's C(alpha)). No draw then needs a fit, and no block needs
a decomposition.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from heritas.arrays import Floats, Indices
from heritas.diagnostics.blocks import GenomeBlocks
from heritas.diagnostics.checks import LEVEL, Check
from heritas.diagnostics.contrasts import MOST_H2, Contrasts, Expansion
from heritas.relatedness import RelatedPairs
from heritas.relatedness.operator import GrmOperator, on_rows
from heritas.runtime import progress
from heritas.variance.inference import NORMAL

TESTS = ("inflation", "top_pc", "relatives", "heterogeneity")
CLOSE = 0.2
"""Close relatives are above this, on a GRM whose mean diagonal is 1."""
RUN_WIDTH, RUNS_IN_A_PASS = 32, 4
TOLERANCE = 0.02
# The axes' variances only weigh one against another, so they need not be exact beyond this.
AXES_H2 = 0.8
GENOTYPES_READ = 2e11
"""By default, in one product with all the draws."""
# Traits share a null if their variances along every axis agree to about half of this.
GRID_STEP = 0.1
# Beyond this excess kurtosis, as with a rare disease, a trait's null is drawn from its own values.
MOST_KURTOSIS = 2
# A test has low power if it would miss more than this share of the variance.
USEFUL = {"inflation": 0.1, "top_pc": 0.1, "relatives": 0.3, "heterogeneity": 0.25}
POWER_Z = NORMAL.inv_cdf(0.8)
CONTROL, INFLATION, TOP_PC, AXIS, RELATIVES, BY_BLOCK = 0, 1, 2, 3, 4, slice(5, None)


@dataclass(frozen=True, eq=False)
class ScoreTests:
    """The tests for traits that have the same samples and fixed effects."""

    contrasts: Contrasts
    rows: Indices
    """The samples, as positions in `blocks`, `whitened` and `pairs`."""
    blocks: GenomeBlocks
    whitened: GrmOperator
    pairs: RelatedPairs | None
    """None if they are too many to list."""
    draws: int
    seed: int

    def run(self, traits: Floats, variances: Floats) -> list[dict[str, Check]]:
        """`traits` is samples x traits, and `variances` has the fitted Vg and Ve of each."""
        traits = self.contrasts.project(traits)
        traits /= traits.std(axis=0)
        h2 = self._on_grid(variances)
        observed = self._observed(traits, h2)
        by_values: dict[bytes, list[int]] = {}
        for place, y in enumerate(traits.T):
            is_own = (y**4).mean() - 3 > MOST_KURTOSIS
            by_values.setdefault(np.sort(y).round(6).tobytes() * bool(is_own), []).append(place)
        results = {}
        for values, places in by_values.items():
            null = self._null(np.unique(h2[places]), np.frombuffer(values) if values else None)
            for place in places:
                results[place] = self._judge(observed[:, place], null[h2[place]], h2[place])
        return [results[place] for place in range(len(h2))]

    def _observed(self, traits: Floats, h2: Floats) -> Floats:
        forms = []
        for first in range(0, len(h2), RUN_WIDTH):
            block, levels = traits[:, first : first + RUN_WIDTH], h2[first : first + RUN_WIDTH]
            (run,) = self.contrasts.expand([block], levels.max(), TOLERANCE / 4)
            q = np.empty_like(block)
            for level in np.unique(levels):
                q[:, levels == level] = run.times_power(level, -1)[:, levels == level]
            forms.append(self._forms(q, _dots(q, block), levels))
        return np.hstack(forms)

    @cached_property
    def _axes(self) -> Floats:
        return self.contrasts.axes_of(on_rows(self.whitened, self.rows))

    @cached_property
    def _expanded_axes(self) -> Expansion:
        return self.contrasts.expand([self._axes], AXES_H2, TOLERANCE)[0]

    @cached_property
    def _grms(self) -> list[GrmOperator]:
        return [on_rows(grm, self.rows) for grm in self.blocks.grms]

    @cached_property
    def _close(self) -> Any:
        """The lower triangle of R, or None if it is empty."""
        if not self.pairs:
            return None
        from scipy.sparse import csr_array

        entries: Any = np.ones(len(self.pairs)), (self.pairs.second, self.pairs.first)
        lower = csr_array(entries, (len(self.pairs.samples),) * 2)[self.rows][:, self.rows]
        return lower if lower.nnz else None

    def _on_grid(self, variances: Floats) -> Floats:
        genetic, residual = np.fmax(variances * [self.contrasts.scale, 1], 1e-300).T
        h2 = np.minimum(genetic / (genetic + residual), MOST_H2)
        largest = max(self._expanded_axes.nodes.max(), 1)
        steps = np.round(np.log1p(largest * h2 / (1 - h2)) / GRID_STEP)
        odds = np.expm1(GRID_STEP * steps) / largest
        return np.asarray(odds / (1 + odds))

    def _null(self, levels: Floats, values: Floats | None) -> dict[float, Floats]:
        """Forms x draws, for each heritability. One Lanczos run serves them all."""
        forms: dict[float, list[Floats]] = {level: [] for level in levels}
        with progress("Null draws", self.draws) as advance:
            for noise in self._noise(values):
                starts = np.array_split(noise, -(-noise.shape[1] // RUN_WIDTH), axis=1)
                runs = self.contrasts.expand(starts, levels.max(), TOLERANCE)
                squares = (self.contrasts.project(noise) ** 2).sum(axis=0)
                for level in levels:
                    q = np.hstack([run.times_power(level, -0.5) for run in runs])
                    forms[level].append(self._forms(q, squares, np.full(len(squares), level)))
                advance(len(squares))
        return {level: np.hstack(parts) for level, parts in forms.items()}

    def _noise(self, values: Floats | None) -> Iterator[Floats]:
        rng, width = np.random.default_rng(self.seed), RUN_WIDTH * RUNS_IN_A_PASS
        for first in range(0, self.draws, width):
            shape = len(self.rows), min(width, self.draws - first)
            if values is None:
                yield rng.standard_normal(shape)
            else:
                yield rng.permuted(np.broadcast_to(values[:, None], shape), axis=0)

    def _forms(self, q: Floats, fit_forms: Floats, h2: Floats) -> Floats:
        """The rows CONTROL to BY_BLOCK, for each column of q."""
        q = q * np.sqrt(self.contrasts.count / fit_forms)
        total, own_squares, by_block = np.zeros_like(q), np.zeros(q.shape[1]), []
        for share, grm in zip(self.blocks.shares, self._grms, strict=True):
            image = grm @ q
            by_block.append(_dots(q, image) / self.contrasts.scale)
            image -= grm.diagonal[:, None] * q
            image = self.contrasts.project(image)
            total += share * image
            own_squares += share**2 * _dots(image, image)
        relatives = 0 * h2 if self._close is None else 2 * _dots(q, self._close @ q)
        along = (self._axes.T @ q) ** 2 / np.column_stack(
            [*map(self._expanded_axes.precisions, h2)]
        )
        control, inflation = self.blocks.shares @ by_block, _dots(total, total) - own_squares
        return np.vstack([control, inflation, along.max(0), along.argmax(0), relatives, by_block])

    def _judge(self, observed: Floats, null: Floats, h2: float) -> dict[str, Check]:
        centre = null.mean(axis=1, keepdims=True)
        forms = np.column_stack([observed, null]) - centre
        control = forms[CONTROL, 1:]
        slopes = forms[:, 1:] @ control / max(control @ control, 1e-300)
        residuals = forms - np.outer(slopes, forms[CONTROL])
        spread = np.maximum(residuals[:, 1:].std(axis=1), 1e-9)
        z = residuals / spread[:, None]
        largest = np.abs(z[BY_BLOCK]).max(axis=0)

        # A term of share s moves its form by s times half the form's variance.
        def detectable(scores: Floats, sd: float) -> float:
            return float(2 * (_critical(scores) + POWER_Z) / sd)

        shift = np.sqrt(np.quantile(null[TOP_PC], 1 - LEVEL)) + POWER_Z
        along_first = shift**2 / self._expanded_axes.precisions(h2)[0] / self.contrasts.count
        by_block = dict(zip((g.name for g in self._grms), z[BY_BLOCK, 0].tolist(), strict=True))
        checks = {
            "inflation": _check("inflation", z[INFLATION], along_first),
            "top_pc": replace(
                _check("top_pc", z[TOP_PC], along_first, axis=int(observed[AXIS]) + 1),
                statistic=float(observed[TOP_PC]),
            ),
            "relatives": _check(
                "relatives",
                z[RELATIVES],
                detectable(z[RELATIVES], spread[RELATIVES]),
                pairs=0 if self._close is None else self._close.nnz,
            ),
            "heterogeneity": _check(
                "heterogeneity",
                largest,
                detectable(largest, np.median(spread[BY_BLOCK])),
                z_by_block=by_block,
                critical=_critical(largest),
            ),
        }
        return checks | {name: Check.not_applicable(why) for name, why in self._obstacles()}

    def _obstacles(self) -> Iterator[tuple[str, str]]:
        if self.pairs is None:
            yield "relatives", f"The pairs related above {CLOSE} are too many to list."
        elif self._close is None:
            yield "relatives", f"No two samples are related above {CLOSE}."
        if len(self._grms) < 2:
            for name in "inflation", "heterogeneity":
                yield name, "The variants are too few to cut into blocks."


def default_draws(samples: int, variants: int) -> int:
    """One less than a multiple of 60, so that a third of the level is a p-value that can occur."""
    return next((n for n in (959, 479, 239) if n * samples * variants <= GENOTYPES_READ), 119)


def null_bytes(samples: int) -> int:
    """The bases of one pass's Lanczos runs, at 30 steps, and its blocks of vectors."""
    return samples * RUN_WIDTH * RUNS_IN_A_PASS * (4 * 30 + 8 * 8)


def blank_checks(reason: str) -> dict[str, Check]:
    return dict.fromkeys(TESTS, Check.not_applicable(reason))


def _check(name: str, scores: Floats, detectable: float, **details: Any) -> Check:
    """`scores` has the observed one, then the draws."""
    p = float((scores >= scores[0]).mean())
    is_weak = detectable > USEFUL[name] and p > LEVEL
    return Check(
        float(scores[0]), p, "low_power" if is_weak else "tested", float(detectable), "", details
    )


def _critical(scores: Floats) -> float:
    return float(np.quantile(scores[1:], 1 - LEVEL))


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))
