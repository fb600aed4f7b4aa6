"""Models that cannot be fitted, or that are not what was meant, refused with the reason."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Floats, Indices
from heritas.errors import InputError, counted, listed
from heritas.io.cells import plain_name
from heritas.io.pedigree import DAM_NAMES, SIRE_NAMES, UNKNOWN
from heritas.multivariate.records import Records, Term, residuals_on
from heritas.samples import Samples

DEPENDENT = 1e-6
"""An eigenvalue of the traits' correlations that only the rounding of a sum would leave."""


def level_pairs(first: Indices, second: Indices) -> int:
    """How many combinations of two terms' levels occur."""
    return len(np.unique(first * (second.max() + 1) + second))


def refuse_reused_dams(terms: Sequence[Term], written: Sequence[str]) -> None:
    """Dams numbered afresh for each sire look just like dams mated to every sire."""
    plain = {plain_name(term.name): term for term in terms}
    sire = next((plain[name] for name in SIRE_NAMES if name in plain), None)
    dam = next((plain[name] for name in DAM_NAMES if name in plain), None)
    if sire is None or dam is None or plain_name(dam.name) not in map(plain_name, written):
        return
    if level_pairs(sire.levels, dam.levels) >= 2 * dam.size:
        raise InputError(
            f"The same labels of {dam.name} occur with several of {sire.name}. If dams are "
            f"numbered within each sire, give --random {sire.name}/{dam.name}. If each really has "
            f"several mates, give --random {sire.name}+{dam.name}."
        )


def refuse_unknown_parents(name: str, labels: NDArray[np.object_]) -> None:
    """Those whose sire is 0 or * are not sibs. But 0 is also a label where they count from it, and
    its family is then of an ordinary size."""
    if plain_name(name) not in (*SIRE_NAMES, *DAM_NAMES):
        return
    sizes = Counter(labels[labels != ""])
    largest = max((size for label, size in sizes.items() if label != "0"), default=0)
    for code in sorted(UNKNOWN & sizes.keys()):
        if code != "0" or "1" not in sizes or sizes[code] > 2 * largest:
            raise InputError(
                f"{name} is {code} for {counted(sizes[code], 'records')}, which would be fitted as "
                "one family. Write NA if the parent is unknown, and otherwise another label."
            )


def has_repeated_records(samples: Samples, factors: Sequence[Term], id_name: str | None) -> bool:
    """They need a factor of the IDs, or all that they have in common would be called genetic."""
    people = pd.factorize(samples.labels("\t"))[0]
    repeated = samples[pd.Index(people).duplicated()].distinct().labels()
    if len(repeated) and not any(np.array_equal(factor.levels, people) for factor in factors):
        raise InputError(
            f"Repeated sample IDs in {samples.origin}: {listed(repeated)}. Give each one row, or "
            f"if these are repeated records, add {id_name} to --random."
        )
    return len(repeated) > 0


def check_records(records: Records, values: Floats) -> None:
    """The `values` are the traits as they were given."""
    is_explained = records.deviations < 1e-7 * np.nanstd(values, axis=0)
    if len(explained := np.compress(is_explained, records.traits)):
        raise InputError(f"The fixed effects explain all of {listed(explained)}. Leave it out.")
    _check_terms(records)
    _refuse_traits_of_levels(records, values)
    _refuse_dependent_traits(records)


def _check_terms(records: Records) -> None:
    names = [*(term.name for term in records.terms), "residual"]
    if len(set(names)) < len(names):
        raise InputError(f"Two terms have the same name among {listed(names, 20)}. Rename one.")
    factors = [term for term in records.terms if term.is_factor]
    for term in factors:
        if term.size == len(term.levels):
            raise InputError(
                f"Every record has its own level of {term.name}, which therefore cannot be told "
                "from the residual. Leave it out of --random, or give a --pedigree or --grm."
            )
        effects = np.random.default_rng(0).standard_normal(term.size)[term.levels]
        if np.abs(residuals_on(records.shared_basis, effects)).max() < 1e-8:
            cause = "has only one level" if term.size == 1 else "is absorbed by the fixed effects"
            raise InputError(f"The random term {term.name} {cause}, so it has no variance to fit.")
    for first, second in combinations(factors, 2):
        if first.size == second.size == level_pairs(first.levels, second.levels):
            raise InputError(
                f"{first.name} and {second.name} group the records alike. Keep one in --random."
            )
    for term in records.terms:
        if not term.scale > 0:
            raise InputError(f"The GRM {term.name} does not vary among the samples analysed.")


def _refuse_traits_of_levels(records: Records, values: Floats) -> None:
    """With no variance within levels, the likelihood has no maximum under any structure."""
    for term in records.terms:
        if term.size == len(term.levels):
            continue
        by_level = pd.DataFrame(values).groupby(term.levels)
        is_flat = (by_level.count().max() > 1) & ((by_level.max() - by_level.min()).max() == 0)
        if is_flat.any():
            raise InputError(
                f"Records that share a level of {term.name} always share the value of "
                f"{listed(np.compress(is_flat, records.traits))}, which leaves it no residual "
                "variance. Leave it out of --traits."
            )


def _refuse_dependent_traits(records: Records) -> None:
    """Each trait's records are tried with the other traits that most of them have."""
    is_seen, effects = records.is_seen, records.columns.shape[1]
    overlaps = is_seen.T.astype(np.float64) @ is_seen
    for group in np.unique(overlaps > np.diag(overlaps)[:, None] / 2, axis=0):
        rows, names = is_seen[:, group].all(axis=1), np.compress(group, records.traits)
        if rows.all() and rows.size <= effects + len(names):
            raise InputError(
                f"{rows.size:,} records are too few for {len(names)} traits and {effects} fixed "
                "effects."
            )
        if rows.sum() <= effects + len(names):
            continue
        rest = residuals_on(records.columns[rows], records.values[rows][:, group])
        values, vectors = np.linalg.eigh(rest.T @ rest / len(rest))
        is_involved = (np.abs(vectors[:, values < DEPENDENT]) > 1e-2).any(axis=1)
        if is_involved.sum() > 1:
            count = int((values < DEPENDENT).sum())
            raise InputError(
                f"The traits {listed(names[is_involved], 20)} are linearly dependent: together "
                f"they have rank {is_involved.sum() - count}. Leave out {count} of them."
            )
