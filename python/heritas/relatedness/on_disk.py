"""GRMs of any size, built in bands of rows straight to disk."""

import hashlib
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

import numpy as np

from heritas.arrays import PathLike
from heritas.cluster import worker_count
from heritas.counts import FilterCount
from heritas.errors import InputError
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.genotypes.filters import require_between
from heritas.io.grm import id_lines, packed_size, rows_within
from heritas.io.grm_parts import (
    LEDGER,
    Ledger,
    concatenate_parts,
    part_stem,
    read_parts,
    require_disk,
    unfinished_folder,
    unfinished_grm,
)
from heritas.io.output import Destination, staged_outputs
from heritas.io.plink import read_id_file
from heritas.memory import INTERPRETER_BYTES, memory_budget
from heritas.relatedness import bands
from heritas.relatedness.build import grm_bytes, uncalled_note
from heritas.relatedness.recipe import Band, GrmRecipe, GrmSettings
from heritas.relatedness.relatives import pairs_by_bands, unrelated
from heritas.runtime import using_threads
from heritas.samples import Samples


@dataclass(frozen=True)
class WrittenGrm:
    """What the files hold. `heritas.read_grm` maps a whole one into memory."""

    samples: int
    variants: int | None
    rows: range
    mean_diagonal: float
    """Of those rows."""
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()


def write_grm(
    genotypes: GenotypesLike,
    prefix: Destination,
    *,
    part: tuple[int, int] | None = None,
    cutoff: float | None = None,
    threshold: float | None = None,
    threads: int | None = None,
    **settings: Unpack[GrmSettings],
) -> WrittenGrm:
    """Build a GRM into PREFIX.grm.bin, .grm.N.bin and .grm.id, within the memory budget.

    Finished rows wait in the folder PREFIX.grm.unfinished, and the same call resumes from them.

    Args:
        part: (I, N) builds only the I-th, from 1, of N equal shares, for `join_grm_parts`.
        cutoff: Keep a large set of samples with no pair related above this. It takes another pass.
        threshold: Set entries up to this to 0.
        settings: `scaling`, `weights` and the other keywords of `heritas.grm`.
    """
    require_between("--threshold", threshold, 0, 2)
    if part is not None and cutoff is not None:
        raise InputError("A cutoff needs the whole GRM, so it cannot be applied to a part.")
    with using_threads(threads), staged_outputs(prefix) as out:
        given = open_genotypes(genotypes)
        rows, stem = _rows_of(given.shape[0], part), part_stem(*part) if part else ""
        room, recipe = bands.band_room(given), GrmRecipe.of(given, **settings)
        if cutoff is not None:
            kept = np.flatnonzero(unrelated(pairs_by_bands(recipe, cutoff)))
            recipe = recipe.select_samples(kept, f"related above {cutoff:g}")
            rows = range(len(recipe))
        samples, size = recipe.genotypes.samples, (len(recipe), recipe.variants)
        empty = Ledger(_identity(recipe, threshold), recipe.name, *size, rows.start, rows.start)

        with unfinished_grm(unfinished_folder(out.prefix, stem), empty) as files:
            left = range(files.ledger.last, rows.stop)
            require_disk(out.prefix, 8 * (packed_size(left.stop) - packed_size(left.start)))
            for band in bands.map_bands(bands.as_built, recipe, left, room):
                if threshold is not None:
                    band.values[band.values <= np.float32(threshold)] = 0
                files.append(band.values, band.counts, _after(files.ledger, band))
                del band
            out.path(f"{stem}.grm.id").write_bytes(id_lines(samples[np.array(rows)]))
            if part is not None:
                files.ledger.write(out.path(stem + LEDGER))
            files.move_to(out, stem)
    result, done = _written(files.ledger, samples), left.start - rows.start
    notes = (f"An earlier run had finished {done:,} of the {len(rows):,} rows.",) * (done > 0)
    return replace(result, counts=recipe.counts, notes=result.notes + notes)


def join_grm_parts(parts: PathLike, prefix: Destination | None = None) -> WrittenGrm:
    """Join the files PARTS.part_N_I.grm.* into one GRM, by default PARTS.grm.*. They are kept."""
    found = read_parts(parts)
    ledgers = list(found.values())
    whole = replace(
        ledgers[-1],
        first=0,
        trace=sum(ledger.trace for ledger in ledgers),
        uncalled=sum(ledger.uncalled for ledger in ledgers),
        uncalled_example=max(ledger.uncalled_example for ledger in ledgers),
    )
    with staged_outputs(prefix or parts) as out:
        require_disk(out.prefix, 2 * whole.file_bytes)
        concatenate_parts(list(found), out)
        return _written(whole, read_id_file(out.path(".grm.id")))


def needs_bands(genotypes: Genotypes, prefix: Path, is_copied: bool) -> bool:
    """Whether a GRM is better built to disk than in memory, where it may have to be copied."""
    samples = genotypes.shape[0]
    beside = bands.fixed_bytes(genotypes) - INTERPRETER_BYTES + bands.LEAST_ROOM
    if unfinished_folder(prefix).exists() or worker_count():
        return True
    is_long = packed_size(samples) > bands.MOST_ENTRIES and not is_copied
    return is_long or grm_bytes(samples, 1 + 2 * is_copied) + beside > memory_budget()


def _rows_of(samples: int, part: tuple[int, int] | None) -> range:
    number, parts = part or (1, 1)
    if not 1 <= number <= parts:
        raise InputError(f"Parts are numbered from 1 to their count, so {number}/{parts} is none.")
    # No part is then shorter than a row.
    if parts > (most := (samples + 1) // 2):
        raise InputError(f"A GRM of {samples:,} samples has at most {most:,} parts, not {parts:,}.")
    return range(*(rows_within(packed_size(samples) * i // parts) for i in (number - 1, number)))


def genotype_checksum(view: Genotypes) -> str:
    """By content, since jobs often work on their own copies of the files."""
    content = hashlib.sha256()
    for block in view.reported_blocks("Checksum of the genotypes"):
        content.update(
            np.ascontiguousarray(
                view.dosages(block) if view.has_dosages else view.calls(block)
            ).data
        )
    return content.hexdigest()


def _identity(recipe: GrmRecipe, threshold: float | None) -> dict[str, str]:
    return {
        "samples": hashlib.sha256(id_lines(recipe.genotypes.samples)).hexdigest(),
        "genotypes": genotype_checksum(recipe.genotypes),
        "settings": f"{recipe.choices} {threshold}",
        "versions of Heritas": version("heritas"),
    }


def _after(ledger: Ledger, band: Band) -> Ledger:
    trace = float(band.values[band.starts[1:] - 1].sum(dtype=float))
    ledger = replace(ledger, last=band.rows.stop, trace=ledger.trace + trace)
    example = band.first_uncalled if band.uncalled else ledger.uncalled_example
    return replace(ledger, uncalled=ledger.uncalled + band.uncalled, uncalled_example=example)


def _written(ledger: Ledger, samples: Samples) -> WrittenGrm:
    rows, notes = range(ledger.first, ledger.last), []
    if ledger.uncalled:
        notes.append(uncalled_note(ledger.uncalled, ledger.uncalled_example, samples, ledger.name))
    return WrittenGrm(
        ledger.samples, ledger.variants, rows, ledger.trace / len(rows), (), (*notes,)
    )
