"""LDAK's weights (Speed et al. 2012), which even out how often each variant is tagged."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Indices
from heritas.errors import InputError
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.ld.band import require_band_memory, stream, varies
from heritas.ld.pruning import LDAK_WINDOW, thin
from heritas.ld.windows import Track, Window, pair_counts
from heritas.runtime import progress, using_threads

Solver: TypeAlias = Literal["nnls", "simplex", "quick"]

SECTION_VARIANTS = 1000
PAIRS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Section:
    """Variants solved together: a core whose weights are kept, and a window to either side."""

    start: int
    core: slice
    stop: int


def ldak_weights(
    genotypes: GenotypesLike,
    *,
    solver: Solver = "nnls",
    window_kb: float | None = None,
    window_cm: float | None = None,
    window_variants: int | None = None,
    thin_r2: float | None = 0.98,
    min_r2: float = 0,
    half_life: float | None = None,
    threads: int | None = None,
) -> Floats:
    """A weight w for each variant, such that Cw is near 1, with C the r2 in a window (100 kb).

    Variants are first thinned at `thin_r2`; those that go, and constant ones, have weight 0.
    Unplaced variants have weight 1. C drops any r2 below `min_r2`, and halves with each `half_life`
    of distance, in the window's unit. "nnls" minimises |Cw - 1|^2 over w >= 0; "simplex" minimises
    the sum of |Cw - 1| over 0 <= w <= 1; "quick" takes one over each row's sum.
    """
    if solver not in get_args(Solver):
        raise InputError(f"The solver must be nnls, simplex or quick, not {solver!r}.")
    if not 0 <= min_r2 <= 1:
        raise InputError(f"The smallest r2 must be between 0 and 1, not {min_r2}.")
    if half_life is not None and not 0 < half_life < np.inf:
        raise InputError(f"The half-life must be a positive number, not {half_life}.")
    window = Window.chosen(window_kb, window_cm, window_variants, LDAK_WINDOW)
    genotypes = open_genotypes(genotypes)
    with using_threads(threads):
        if thin_r2 is None:
            kept = varies(genotypes)
        else:
            kept = thin(
                genotypes,
                r2=thin_r2,
                window_kb=window_kb,
                window_cm=window_cm,
                window_variants=window_variants,
            )
        weights = kept.astype(np.float64)
        track = Track.of(genotypes.variants, window).among(kept)
        ends = track.ends(window)
        with progress("LDAK weights", len(track)) as advance:
            for batch in _batches(_sections(track, ends), ends):
                offset, stop = batch[0].start, batch[-1].stop
                part, part_ends = track[offset:stop], np.minimum(ends[offset:stop], stop) - offset
                require_band_memory(genotypes, part_ends, _solving_bytes(batch, part_ends))
                r2 = _band_of_r2(genotypes, part, part_ends)
                r2[r2 < min_r2] = 0
                if half_life is not None:
                    r2 *= _decay(part, part_ends, Window(half_life, window.unit))
                starts, stops = np.array([(each.start, each.stop) for each in batch]).T - offset
                solutions = _SOLVERS[solver](part_ends, r2, starts, stops)
                for section, solution in zip(batch, solutions, strict=True):
                    core = track.index[section.core]
                    weights[core] = solution[section.core.start - section.start :][: len(core)]
                    advance(len(core))
    return weights


def _sections(track: Track, ends: Indices) -> Iterator[Section]:
    for rows in track.chromosomes():
        count = rows.stop - rows.start
        inside_buffers = np.searchsorted(ends, rows.stop) - ends[rows.start]
        cores = 1 if inside_buffers <= SECTION_VARIANTS else -(-count // SECTION_VARIANTS)
        size = -(-count // cores)
        for start in range(rows.start, rows.stop, size):
            core = slice(start, min(start + size, rows.stop))
            yield Section(
                int(np.searchsorted(ends, start, "right")), core, int(ends[core.stop - 1])
            )


def _batches(sections: Iterator[Section], ends: Indices) -> Iterator[list[Section]]:
    """Runs of sections whose r2 is held at once, with at least one for each thread."""
    pairs = np.concatenate([[0], np.cumsum(pair_counts(ends))])
    batch: list[Section] = []
    for section in sections:
        batch.append(section)
        is_full = pairs[section.stop] - pairs[batch[0].start] > PAIRS_AT_ONCE
        if is_full and len(batch) % _core.thread_count() == 0:
            yield batch
            batch = []
    if batch:
        yield batch


def _solving_bytes(batch: list[Section], ends: Indices) -> float:
    """The pairs and their indices, and on each thread three matrices four windows wide."""
    counts, size = pair_counts(ends), max(each.stop - each.start for each in batch)
    matrices = 3 * min(len(batch), _core.thread_count())
    return float(32 * counts.sum() + 8 * matrices * size * min(size, 4 * counts.max()))


def _band_of_r2(genotypes: Genotypes, track: Track, ends: Indices) -> Floats:
    r2 = np.empty(pair_counts(ends).sum())
    stream(_core.ValueBand(ends, r2), genotypes, track.index, lambda _: None)
    return r2


def _decay(track: Track, ends: Indices, half_life: Window) -> Floats:
    (early, late), places = _pairs(ends), track.places(half_life)
    return np.exp2((places[early] - places[late]) / half_life.reach)


def _pairs(ends: Indices) -> tuple[Indices, Indices]:
    """The earlier and the later variant of each pair in a band."""
    counts = pair_counts(ends)
    early = np.repeat(np.arange(len(ends)), counts)
    return early, np.arange(len(early)) + (ends - np.cumsum(counts))[early]


def _quick(ends: Indices, r2: Floats, starts: Indices, stops: Indices) -> list[Floats]:
    tagging = 1 + sum(np.bincount(side, r2, len(ends)) for side in _pairs(ends))
    weights = np.reciprocal(tagging, dtype=np.float64)
    return [weights[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _simplex(ends: Indices, r2: Floats, starts: Indices, stops: Indices) -> list[Floats]:
    from scipy import optimize, sparse

    upper = sparse.csr_array((r2, _pairs(ends)), shape=(len(ends), len(ends)))

    def solve(start: int, stop: int) -> Floats:
        # The unknowns are w, and the parts of Cw - 1 above and below zero.
        size, block = stop - start, upper[start:stop, start:stop]
        identity = sparse.eye_array(size)
        fit = optimize.linprog(  # type: ignore[call-overload]
            np.repeat([0.0, 1.0, 1.0], size),
            A_eq=sparse.hstack([block + block.T + identity, -identity, identity]),
            b_eq=np.ones(size),
            bounds=[(0, 1)] * size + [(0, None)] * (2 * size),
        )
        if fit.x is None:
            raise InputError(f"The simplex weights were not found ({fit.message}). Use nnls.")
        return np.asarray(fit.x[:size]).clip(0, 1)

    return list(map(solve, starts.tolist(), stops.tolist()))


_SOLVERS = {"nnls": _core.nonnegative_weights, "simplex": _simplex, "quick": _quick}
