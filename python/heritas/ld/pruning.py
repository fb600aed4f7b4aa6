"""Subsets of variants without strong LD: PLINK's pruning and LDAK's thinning."""

from collections.abc import Iterator

import numpy as np

from heritas import _core
from heritas.arrays import Indices, Mask
from heritas.errors import InputError
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.ld.band import require_band_memory, stream, varies
from heritas.ld.windows import Track, Window, pair_counts
from heritas.runtime import progress, using_threads

LDAK_WINDOW = Window(100, "kb")
PAIRS_AT_ONCE = 1 << 28
"""Short chromosomes share a band until it holds this many pairs, at a bit each."""
WIDE_WINDOW = 256
NEAR = 32
"""Where a variant has over WIDE_WINDOW later ones to meet, pruning starts with the NEAR nearest."""


def prune(
    genotypes: GenotypesLike,
    *,
    r2: float = 0.2,
    window_variants: int | None = None,
    window_kb: float | None = None,
    step: int | None = None,
    threads: int | None = None,
) -> Mask:
    """Which variants to keep so that no window has a pair above `r2`: PLINK's --indep-pairwise.

    A window holds `window_variants` (default 1,000) and moves on by `step` (default two fifths of
    the window), or spans `window_kb` and moves on by one variant. Of a pair, the variant with the
    higher MAF stays. Constant variants go, and unplaced ones stay.
    """
    _check_r2(r2)
    window = Window.chosen(window_kb, None, window_variants, Window(1000, "variants"))
    step = _checked_step(step, window)
    genotypes = open_genotypes(genotypes)
    with using_threads(threads):
        kept = varies(genotypes)
        track = Track.of(genotypes.variants, window)
        is_start, stops = _sliding_windows(track, window, step)
        ends = np.maximum.accumulate(np.where(is_start, stops, 0))
        if pair_counts(ends).sum() > WIDE_WINDOW * len(track):
            near_ends = np.minimum(ends, np.arange(len(track)) + 1 + NEAR)
            _prune_pass(genotypes, track, is_start, stops, near_ends, r2, kept)
        _prune_pass(genotypes, track, is_start, stops, ends, r2, kept)
    return kept


def thin(
    genotypes: GenotypesLike,
    *,
    r2: float = 0.98,
    window_kb: float | None = None,
    window_cm: float | None = None,
    window_variants: int | None = None,
    threads: int | None = None,
) -> Mask:
    """Which variants survive LDAK's --thin: no two within a window (100 kb) reach `r2`.

    Of a pair, the later variant stays. Constant variants go, and unplaced ones stay.
    """
    _check_r2(r2)
    window = Window.chosen(window_kb, window_cm, window_variants, LDAK_WINDOW)
    genotypes = open_genotypes(genotypes)
    with using_threads(threads):
        kept = varies(genotypes)
        # As in LDAK, close neighbours go first, which leaves the wide pass fewer pairs.
        has_near_pass = window.unit != "cM" and window.size > 25
        passes = [Window(10, window.unit), window] if has_near_pass else [window]
        track = Track.of(genotypes.variants, window)
        for each in passes:
            track = track.among(kept)
            ends, threshold = track.ends(each), r2 - _rounding(genotypes)
            for rows, band in _link_bands(
                genotypes, track, ends, threshold, "Thinning", pairwise=False
            ):
                kept[track.index[rows]] = ~band.has_later_link()
    return kept


def _prune_pass(
    genotypes: Genotypes,
    track: Track,
    is_start: Mask,
    stops: Indices,
    ends: Indices,
    r2: float,
    kept: Mask,
) -> None:
    """Narrows `kept`. Only its variants are read, but the windows stay where they were."""
    is_left = kept[track.index]
    place = np.zeros(len(track) + 1, np.int64)
    np.cumsum(is_left, out=place[1:])
    track, ends = track.among(kept), place[ends[is_left]]
    starts, stops = place[:-1][is_start], place[stops[is_start]]
    starts, stops = starts[starts < stops], stops[starts < stops]
    maf, threshold = genotypes.summary.maf, r2 + _rounding(genotypes)
    for rows, band in _link_bands(genotypes, track, ends, threshold, "Pruning", pairwise=True):
        index = track.index[rows]
        left, here = kept[index], slice(*np.searchsorted(starts, [rows.start, rows.stop]))
        band.prune(starts[here] - rows.start, stops[here] - rows.start, maf[index], left)
        kept[index] = left


def _check_r2(r2: float) -> None:
    if not 0 < r2 <= 1:
        raise InputError(f"The r2 threshold must be above 0 and at most 1, not {r2}.")


def _checked_step(step: int | None, window: Window) -> int:
    if window.unit == "kb":
        if step not in (None, 1):
            raise InputError(
                f"A window in kb moves on by one variant, so the step cannot be {step}."
            )
        return 1
    if window.size < 2:
        raise InputError("A pruning window must hold at least 2 variants.")
    if step is None:
        return max(1, int(window.size) * 2 // 5)
    if not 1 <= step <= window.size or step % 1:
        raise InputError(
            f"The step must be a whole number from 1 to the window's {window}, not {step}."
        )
    return int(step)


def _rounding(genotypes: Genotypes) -> float:
    """How far a computed r2 may lie from a threshold that it equals."""
    return 1e-5 if genotypes.has_dosages else 1e-12


def _sliding_windows(track: Track, window: Window, step: int) -> tuple[Mask, Indices]:
    """Whether a window starts at each variant, and where one that did would stop."""
    is_start = np.zeros(len(track), bool)
    for rows in track.chromosomes():
        is_start[rows][::step] = True
    return is_start, track.ends(
        window if window.unit == "kb" else Window(window.size - 1, window.unit)
    )


def _link_bands(
    genotypes: Genotypes, track: Track, ends: Indices, threshold: float, task: str, pairwise: bool
) -> Iterator[tuple[slice, _core.LinkBand]]:
    """Runs of whole chromosomes, each with its pairs at or above the threshold."""
    pairs, start = np.concatenate([[0], np.cumsum(pair_counts(ends))]), 0
    with progress(task, len(track)) as advance:
        for chromosome in track.chromosomes():
            if (
                chromosome.stop == len(track)
                or pairs[chromosome.stop] - pairs[start] > PAIRS_AT_ONCE
            ):
                rows = slice(start, chromosome.stop)
                require_band_memory(
                    genotypes, ends[rows] - start, (pairs[rows.stop] - pairs[start]) / 8
                )
                band = _core.LinkBand(ends[rows] - start, threshold, pairwise)
                stream(band, genotypes, track.index[rows], advance)
                yield rows, band
                start = chromosome.stop
