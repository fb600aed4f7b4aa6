"""The recommended quality control, and where it must give way to the data."""

from collections.abc import Mapping

from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes

RECOMMENDED = {"info": 0.3, "mind": 0.1, "geno": 0.05, "hwe": 1e-6, "mac": 5.0}

# A filter that would remove more than this share describes the panel, not faults in it.
MOST_LOST = {"mind": 0.25, "geno": 0.5, "hwe": 0.1}
WHY_SO_MANY = {
    "mind": "as in sparse genotyping; missing calls are handled pair by pair instead",
    "geno": "as in sparse genotyping; missing calls are handled pair by pair instead",
    "hwe": "as in inbred lines, crosses or several breeds",
}


def chosen_limits(qc: bool | Mapping[str, float | None]) -> dict[str, float]:
    """The recommended limits with the user's changes. `None` turns a filter off."""
    if isinstance(qc, bool):
        return dict(RECOMMENDED) if qc else {}
    if unknown := set(qc) - set(RECOMMENDED):
        raise InputError(f"qc can set {listed(RECOMMENDED)}, but not {listed(sorted(unknown))}.")
    return {name: limit for name, limit in {**RECOMMENDED, **qc}.items() if limit is not None}


def apply_qc(
    genotypes: Genotypes, qc: bool | Mapping[str, float | None]
) -> tuple[Genotypes, list[str]]:
    """The filtered view, and a note for each default that was skipped."""
    notes = []
    for name, limit in chosen_limits(qc).items():
        if name == "info" and not genotypes.has_dosages and genotypes.source.quality is None:
            continue
        is_default = isinstance(qc, bool) or name not in qc
        axis, unit = (0, "samples") if name == "mind" else (1, "variants")
        try:
            filtered = genotypes.filter(**{name: limit})  # type: ignore[arg-type]
            lost = 1 - filtered.shape[axis] / genotypes.shape[axis]
        except InputError:  # Nothing passes.
            if not is_default or name not in MOST_LOST:
                raise
            filtered, lost = genotypes, 1
        if is_default and lost > MOST_LOST.get(name, 1):
            notes.append(
                f"--{name} {limit:g} was skipped. It would remove {lost:.0%} of the {unit}, "
                f"{WHY_SO_MANY[name]}."
            )
        else:
            genotypes = filtered
    return genotypes, notes
