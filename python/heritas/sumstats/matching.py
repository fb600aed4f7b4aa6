"""From a study's rows to its statistics at the reference's variants."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heritas.arrays import Floats, Indices, Mask
from heritas.counts import FilterCount
from heritas.errors import InputError
from heritas.io.sumstats import Statistics
from heritas.sumstats.reference import Reference

# Shares of the study or the reference, whichever is smaller. Positions on two genome builds
# coincide by chance at well under the first.
LEAST_OVERLAP, FAIR_OVERLAP = 0.05, 0.5


@dataclass(frozen=True, eq=False)
class Matched:
    """One trait. Arrays have a value for each variant of the reference, and 0 where unknown."""

    name: str
    z: Floats
    n: Floats
    alleles: tuple[Indices, Indices] | None = None
    """None if signs cannot be compared with another study's."""
    case_fraction: float | None = None
    counts: tuple[FilterCount, ...] = ()
    notes: tuple[str, ...] = ()
    source: dict[str, Any] = field(default_factory=dict)
    pairs: NDArray[np.int32] | None = None
    """Once `oriented`, a key for each pair of alleles. It is 0 if ambiguous, as for A and T."""

    @property
    def is_known(self) -> Mask:
        return self.n > 0

    def oriented(self) -> Self:
        """Ready for comparison: z is for an allele that the strand and the order do not alter."""
        if self.alleles is None:
            return self
        effect, other = self.alleles
        # A, C, G and T are 1 to 4, so a base's complement is 5 less itself.
        # Pairs are turned to the strand on which they sum to less than 5, and the sum is the key.
        is_turned = (effect <= 4) & (other <= 4) & (effect + other > 5)
        is_clear = (effect > 0) & (other > 0) & (effect != other) & (effect + other != 5)
        keys = (effect + other + is_turned * (10 - 2 * (effect + other))) * is_clear
        z = self.z * (1.0 - 2 * ((effect < other) == is_turned))
        return replace(self, z=z, alleles=None, pairs=keys.astype(np.int32))


@dataclass(frozen=True)
class Limits:
    info: float
    maf: float | None
    n_min: float | None


def match(
    name: str, study: Statistics, reference: Reference, n: float | None, limits: Limits
) -> Matched:
    if n is None and study.n is None:
        raise InputError(
            f"{study.origin} gives no sample size. Give it with --n, or name its column with "
            "--columns n=NAME."
        )
    sizes = study.n if n is None and study.n is not None else np.full(len(study.z), n)
    is_kept, counts = np.ones(len(sizes), bool), list[FilterCount]()

    def keep(step: str, passing: Mask) -> None:
        before = counts[-1].remaining if counts else len(sizes)
        left = int(np.count_nonzero(np.logical_and(is_kept, passing, out=is_kept)))
        if left == 0:
            raise InputError(f"No variant of {study.origin} is left after this filter: {step}.")
        if left < before:
            counts.append(FilterCount(step, "variants", before - left, left))

    if study.is_additive is not None:
        keep("not the additive test", study.is_additive)
    rows, way, notes = _reference_rows(study, reference, is_kept)
    keep("not in the reference", rows >= 0)
    if not reference.is_complete.all():
        keep("no LD score or weight", reference.is_complete[rows])
    keep(
        "no usable statistic or sample size", (np.abs(study.z) < 1e6) & (sizes > 0) & (sizes < 1e12)
    )
    if study.info is not None and limits.info > 0:
        keep(f"imputation quality below {limits.info:g}", ~(study.info < limits.info))
    if limits.maf:
        if study.frequency is None:
            raise InputError(f"--maf needs allele frequencies, but {study.origin} has none.")
        maf = np.minimum(study.frequency, 1 - study.frequency)
        keep(f"MAF below {limits.maf:g}", maf >= limits.maf - 1e-12)
    if not np.all(rows[1:] > rows[:-1]):
        copies = np.bincount(rows[is_kept], minlength=len(reference))
        keep("listed more than once", copies[rows] == 1)
    least = limits.n_min
    if least is None and not study.header.is_munged:
        least = float(np.quantile(sizes[is_kept], 0.9)) / 1.5
    if least:
        keep(f"sample size below {least:,.0f}", sizes >= least)

    chosen: Mask | slice = is_kept if counts else slice(None)
    targets = rows[chosen]

    def placed(values: NDArray[Any]) -> NDArray[Any]:
        result = np.zeros(len(reference), values.dtype)
        result[targets] = values[chosen]
        return result

    alleles = None
    if study.alleles is not None and study.is_signed:
        alleles = placed(study.alleles[0]), placed(study.alleles[1])
    source: dict[str, Any] = {
        **{"file": study.origin, "layout": study.header.layout, "columns": study.header.columns},
        **{"z": study.z_source, "matched_by": way, "rows": len(sizes)},
    }
    fraction = study.case_fraction if n is None else None
    figures = placed(study.z), placed(sizes.astype(np.float64, copy=False)), alleles
    return Matched(name, *figures, fraction, tuple(counts), notes, source)


def _reference_rows(
    study: Statistics, reference: Reference, is_test: Mask
) -> tuple[Indices, str, tuple[str, ...]]:
    """Each row's variant in the reference, or -1; how they were matched; and any warning."""
    rows = np.full(len(is_test), -1)
    for place, keys in enumerate(study.names):
        if place == 0:
            rows = reference.by_id.find(keys)
        elif len(left := np.flatnonzero(rows < 0)):
            rows[left] = reference.by_id.find(keys[left])
    is_named = (rows >= 0) & is_test
    named = found = int(np.count_nonzero(is_named))
    possible = min(int(np.count_nonzero(is_test)), len(reference))

    for keys in study.places if named < possible else ():
        # Positions are trusted unless variants known by name show that the builds differ.
        is_checked = is_named & (keys != 0)
        agrees = keys[is_checked] == reference.places[rows[is_checked]]
        if 2 * np.count_nonzero(agrees) < len(agrees):
            continue
        is_taken = np.zeros(len(reference) + 1, bool)  # The last is for the row -1.
        is_taken[rows] = True
        left = np.flatnonzero(rows < 0)
        candidates = reference.by_place.find(keys[left])
        rows[left] = np.where(is_taken[candidates], -1, candidates)
        found = int(np.count_nonzero((rows >= 0) & is_test))

    way = " and ".join(["name"] * (named > 0) + ["position"] * (found > named))
    if found >= FAIR_OVERLAP * possible:
        return rows, way, ()
    if study.places and 2 * named <= found:
        cause = "Their positions differ too, so they are probably on different genome builds."
    elif named < LEAST_OVERLAP * possible:
        cause = "They seem to name variants differently, and there are no positions to go by."
    else:
        cause = "Is the study on an array or part of the genome, or is the reference?"
    message = (
        f"Only {found:,} of the {np.count_nonzero(is_test):,} variants in {study.origin} (such as "
        f"{study.example}) are among the reference's {len(reference):,} (such as "
        f"{reference.example}). {cause}"
    )
    if found < LEAST_OVERLAP * possible:
        raise InputError(message)
    return rows, way, (message,)
