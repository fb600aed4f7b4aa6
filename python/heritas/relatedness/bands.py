"""A GRM in bands of rows that fit in memory, here or on a cluster."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from heritas.cluster import map_tasks, task_budget, worker_count
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.io.grm import packed_size, rows_within
from heritas.memory import INTERPRETER_BYTES, format_size, require_memory, table_bytes
from heritas.relatedness.recipe import Band, GrmRecipe, Room
from heritas.runtime import progress, using_threads

Result = TypeVar("Result")

MOST_ENTRIES = 1 << 29
"""In a band, however much memory there is: an interruption loses the band in progress."""
BYTES_PER_ENTRY = 9
"""A value, its count, and a comparison."""
BYTES_PER_SAMPLE = 1300
"""The core's centring terms."""
BYTES_PER_THREAD = 10 << 20
LEAST_ROOM = 48 << 20
TILE_ROWS = 48


def as_built(band: Band) -> Band:
    return band


def fixed_bytes(genotypes: Genotypes) -> int:
    """What a build takes whatever its rows and windows."""
    source = genotypes.source
    tables = table_bytes(len(source.samples) + len(source.variants))
    return INTERPRETER_BYTES + tables + BYTES_PER_SAMPLE * genotypes.shape[0]


def band_room(genotypes: Genotypes) -> int:
    """The bytes that are left for a band and its windows."""
    samples, fixed = genotypes.shape[0], fixed_bytes(genotypes)
    least = fixed + max(LEAST_ROOM, 2 * TILE_ROWS * BYTES_PER_ENTRY * samples)
    job = f"Even in bands, a GRM of {samples:,} samples"
    require_memory(least, job, "Allow more memory.")
    if least > (budget := task_budget()):
        raise InputError(
            f"{job} needs about {format_size(least)} of memory, but a worker can spare only "
            f"{format_size(budget)}. Raise the workers' limit."
        )
    return budget - fixed


def map_bands(
    function: Callable[[Band], Result], recipe: GrmRecipe, rows: range, room: int
) -> Iterator[Result]:
    """`function` of each band in turn, applied where the band is built.

    Half of `room` is the band's. The caller must let go of one before asking for the next.
    """
    entries = min(MOST_ENTRIES, room // 2 // BYTES_PER_ENTRY)
    total = packed_size(rows.stop) - packed_size(rows.start)
    if workers := worker_count():
        # A worker also holds its last band, and a copy while that is sent.
        entries = min(entries // 3, 1 + total // (4 * workers))
    bands = _split(rows, entries)
    results = map_tasks(_build_band, (function, recipe, room), bands)
    with progress(f"Bands of {recipe.name}", total) as advance:
        for band in bands:
            yield next(results)
            advance(packed_size(band.stop) - packed_size(band.start))


def _split(rows: range, entries: int) -> list[range]:
    bands, first = [], rows.start
    while first < rows.stop:
        last = rows_within(packed_size(first) + entries)
        if last < rows.stop:
            last = max(last // TILE_ROWS, first // TILE_ROWS + 1) * TILE_ROWS
        bands.append(range(first, first := min(last, rows.stop)))
    return bands


def _build_band(shared: tuple[Callable[[Band], Result], GrmRecipe, int], rows: range) -> Result:
    function, recipe, room = shared
    with (
        using_threads() as wanted,
        using_threads(min(wanted, max(2, room // 8 // BYTES_PER_THREAD))),
    ):
        return function(recipe.rows(rows, Room(room // 4, room // 8)))
