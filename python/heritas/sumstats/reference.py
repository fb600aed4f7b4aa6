"""The LD scores that summary statistics are regressed on."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Union

import numpy as np
import pandas as pd

from heritas import _core
from heritas._core import CellKind
from heritas.arrays import Floats, Indices, Mask, PathLike
from heritas.errors import InputError, listed
from heritas.io import sumstats_reference as files
from heritas.io.sumstats_text import keys_of, place_keys

if TYPE_CHECKING:
    from heritas.ld import LdScores

ScoresLike: TypeAlias = Union[PathLike, "LdScores"]

NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Partition:
    """Annotations A, over the variants whose heritability is estimated."""

    names: tuple[str, ...]
    totals: Floats
    """The column sums of A, which ldsc calls M."""
    overlap: Floats | None
    """A'A. None if the annotations overlap, but it is not known how."""
    variants: float

    @classmethod
    def disjoint(cls, names: tuple[str, ...], totals: Floats) -> Self:
        return cls(names, totals, np.diag(totals), totals.sum())


@dataclass(frozen=True, eq=False)
class Reference:
    """Variants in map order. Names and places are keys."""

    ids: Indices
    places: Indices
    scores: Floats
    """Variants x annotations."""
    overall: Floats
    """Each variant's LD with all others."""
    weight_scores: Floats
    """Its LD with those in the regression, or NaN."""
    partition: Partition
    example: str
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    def on_rare_variants(self, remedy: str) -> tuple[str, ...]:
        """A note if h2 leaves out many of the variants for being rare."""
        if self.partition.variants >= NEARLY_ALL * len(self):
            return ()
        return (
            f"h2 is that of the {self.partition.variants:,.0f} variants with MAF above 5%, of "
            f"{len(self):,} with LD scores. {remedy} counts them all.",
        )

    @cached_property
    def by_id(self) -> _core.KeyIndex:
        return _core.KeyIndex(self.ids)

    @cached_property
    def by_place(self) -> _core.KeyIndex:
        return _core.KeyIndex(self.places)

    @cached_property
    def total(self) -> Floats:
        return self.scores[:, 0] if self.scores.shape[1] == 1 else self.scores.sum(axis=1)

    @cached_property
    def is_complete(self) -> Mask:
        return np.isfinite(self.total) & np.isfinite(self.weight_scores)

    @cached_property
    def predictors(self) -> tuple[Floats, Floats, Floats]:
        """The scores, their totals and the weights against counting LD twice, all finite."""
        base = 1 / np.fmax(self.weight_scores, 1)
        if self.is_complete.all():
            return self.scores, self.total, base
        return np.nan_to_num(self.scores), np.nan_to_num(self.total), base


def open_reference(
    scores: ScoresLike | Sequence[PathLike],
    weights: ScoresLike | None,
    include_rare: bool,
    annot: PathLike | None,
    frqfile: PathLike | None,
) -> Reference:
    prefixes: Sequence[Any] = scores if isinstance(scores, list | tuple) else [scores]
    if all(isinstance(prefix, str | os.PathLike) for prefix in prefixes):
        paths = [files.find_files(prefix, files.SCORES) for prefix in prefixes]
        reference = _read(paths, include_rare, annot, frqfile)
    else:
        scores, paths = _in_memory(scores, "ref_ld"), []
        reference, _ = reference_of(scores, scores.scored if include_rare else scores.common)
    if not (reference.partition.totals > 0).any():
        raise InputError("The reference counts no variant with MAF above 5%. Use --include-rare.")

    if isinstance(weights, str | os.PathLike):
        own = files.find_files(weights, files.SCORES)
        if [own] != paths or reference.scores.shape[1] > 1:
            read = files.read_scores(own)
            if len(read.names) > 1:
                raise InputError(f"--w-ld takes one LD score a variant, but {own[0]} has several.")
            reference = _weighted(reference, read.ids, read.scores[:, 0])
    elif weights is not None and weights is not scores:
        ids = keys_of(_in_memory(weights, "w_ld").variants["id"], CellKind.key)
        reference = _weighted(reference, ids, weights.scores)
    return _without_empty_annotations(reference)


def reference_of(scores: "LdScores", is_counted: Mask) -> tuple[Reference, Indices]:
    """With the position among the scores' variants of each of its own."""
    ids, places = variant_keys(scores.variants)
    rows = np.flatnonzero(scores.scored)
    rows = rows[np.argsort(places[rows], kind="stable")]
    if names := tuple(map(str, scores.annotations.columns)):
        counted = scores.annotations.to_numpy(np.float64)[is_counted]
        partition = Partition(names, counted.sum(axis=0), counted.T @ counted, len(counted))
    else:
        partition = Partition.disjoint(("G",), np.array([is_counted.sum()], np.float64))
    values = np.ascontiguousarray(scores.partitioned[rows] if names else scores.scores[rows, None])
    example, overall = scores.variants["id"].iloc[rows[0]], scores.scores[rows]
    return Reference(ids[rows], places[rows], values, overall, overall, partition, example), rows


def variant_keys(variants: pd.DataFrame) -> tuple[Indices, Indices]:
    """Of their names and their places, equal to those that are read from files."""
    chromosomes = keys_of(variants["chromosome"], CellKind.chromosome)
    places = place_keys(chromosomes, variants["position"].to_numpy())
    return keys_of(variants["id"], CellKind.key), places


def _in_memory(scores: object, keyword: str) -> "LdScores":
    from heritas.ld import LdScores

    if not isinstance(scores, LdScores):
        raise InputError(
            f"{keyword} takes the result of heritas.ldscore or the prefix of ldsc's files, not a "
            f"{type(scores).__name__}."
        )
    return scores


def _without_empty_annotations(reference: Reference) -> Reference:
    old, scores = reference.partition, reference.scores
    if len(old.names) == 1:
        return reference
    kept = np.fmax.reduce(scores) > np.fmin.reduce(scores)
    if kept.all() or not kept.any():
        return reference
    names = np.array(old.names, object)
    overlap = None if old.overlap is None else old.overlap[np.ix_(kept, kept)]
    return replace(
        reference,
        scores=np.ascontiguousarray(scores[:, kept]),
        partition=Partition(tuple(names[kept]), old.totals[kept], overlap, old.variants),
        notes=(*reference.notes, f"Left out, as their scores never vary: {listed(names[~kept])}."),
    )


def _read(
    paths: list[list[Path]], include_rare: bool, annot: PathLike | None, frqfile: PathLike | None
) -> Reference:
    if not paths:
        raise InputError("Name the reference's LD scores with --ref-ld.")
    first, *others = sets = [files.read_scores(own) for own in paths]
    if unlike := [own.paths[0] for own in others if not np.array_equal(own.ids, first.ids)]:
        raise InputError(f"{unlike[0]} and {first.paths[0]} do not score the same variants.")
    names = tuple(name for own in sets for name in own.names)
    if len(set(names)) < len(names):
        names = tuple(f"{name}_{at + 1}" for at, own in enumerate(sets) for name in own.names)
    scores = np.hstack([own.scores for own in sets]) if others else first.scores
    totals = np.concatenate([files.read_totals(own, include_rare) for own in sets])
    partition, notes = Partition.disjoint(names, totals), _gaps(first.paths)
    overall = scores[:, 0]
    if len(names) > 1:
        partition, note = _with_overlap(partition, sets, scores, include_rare, annot, frqfile)
        notes += (note,) * bool(note)
        is_disjoint = partition.overlap is not None and partition.variants >= totals.sum() - 0.5
        overall = scores.sum(axis=1) if is_disjoint else scores[:, totals.argmax()]
    return Reference(
        first.ids, first.places, scores, overall, overall, partition, first.example, notes
    )


def _with_overlap(
    partition: Partition,
    sets: list[files.ScoreFiles],
    scores: Floats,
    include_rare: bool,
    annot: PathLike | None,
    frqfile: PathLike | None,
) -> tuple[Partition, str]:
    """From the annotations, which are sought beside the scores unless they are named."""
    found = [[files.beside(files.stem_of(p), files.ANNOTATIONS) for p in s.paths] for s in sets]
    annotations = [[path for path in paths if path] for paths in found]
    if annot is not None:
        annotations = [files.find_files(annot, files.ANNOTATIONS)]
    unknown, totals = replace(partition, overlap=None), partition.totals
    lack = "The annotations seem to overlap, so their shares and enrichments need"
    if annot is None and not all(map(all, found)):
        # An annotation that holds another has the greater score at every variant, near enough.
        largest = scores[:, totals.argmax(), None]
        if len(sets) > 1 or ((scores <= largest + 0.05).mean(axis=0) > 0.98).sum() > 1:
            return unknown, f"{lack} the .annot files (--annot)."
        return partition, "The annotations are taken not to overlap. If they do, give --annot."

    frequencies = None
    if frqfile is not None and not include_rare:
        frequencies = files.find_files(frqfile, files.FREQUENCIES)
    overlap, variants = files.read_overlap(annotations, frequencies)
    if len(overlap) != len(totals):
        raise InputError(
            f"{annotations[0][0]} has {len(overlap)} annotations, but there are LD scores for "
            f"{len(totals)}."
        )
    if include_rare or frequencies:
        return replace(partition, overlap=overlap, variants=variants), ""
    if np.count_nonzero(overlap) == np.count_nonzero(overlap.diagonal()):
        if overlap.trace() == variants:
            return partition, ""
        lack = "The annotations do not divide up the variants, so their enrichments need"
    return unknown, f"{lack} allele frequencies (--frqfile), or --include-rare."


def _weighted(reference: Reference, ids: Indices, scores: Floats) -> Reference:
    if not np.array_equal(ids, reference.ids):
        rows = _core.KeyIndex(ids).find(reference.ids)
        if (rows < 0).all():
            raise InputError("The LD scores of --w-ld and --ref-ld have no variant in common.")
        scores = np.where(rows < 0, np.nan, scores[rows])
    return replace(reference, weight_scores=scores)


def _gaps(paths: list[Path]) -> tuple[str, ...]:
    """A note if the files are numbered like chromosomes, and some are absent."""
    stems = (files.stem_of(path).name for path in paths)
    numbers = {int(match[1]) for stem in stems if (match := re.search(r"(\d+)\D*$", stem))}
    if len(numbers) < 2 or max(numbers) > 2 * len(numbers):
        return ()
    absent = sorted(set(range(1, max(numbers))) - numbers)
    note = f"The reference has no file for chromosome {listed(absent)}, which h2 leaves out."
    return (note,) * bool(absent)
