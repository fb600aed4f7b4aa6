"""heritas grm"""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from heritas.cli.command import Run
from heritas.cli.inputs import GenotypeOptions, GrmOptions
from heritas.cli.options import option
from heritas.errors import InputError

if TYPE_CHECKING:
    from heritas.genotypes import Genotypes
    from heritas.relatedness import Grm, WrittenGrm


@dataclass
class ModelOptions:
    scaling: Annotated[
        Literal["gcta", "vanraden", "ldak"],
        option("GCTA's standardised variants, VanRaden's first method, or LDAK's kinship."),
    ] = "gcta"
    power: Annotated[
        float | None, option("Of 2p(1-p) in the variance of effects: by scaling, -1, 0 or -0.25.")
    ] = None
    weights: Annotated[str | None, option("Variant IDs and their weights.", metavar="FILE")] = None
    frequencies: Annotated[
        str | None,
        option("Allele frequencies to use.", "--read-freq", "--update-freq", metavar="FILE"),
    ] = None
    coding: Annotated[
        Literal["additive", "dominance", "x"], option("x is the X chromosome's GRM.")
    ] = "additive"


def grm(
    run: Run,
    genotypes: GenotypeOptions,
    stored: GrmOptions,
    model: ModelOptions,
    grm_cutoff: Annotated[
        float | None, option("Keep a large set of samples with no pair related above this.")
    ] = None,
    threshold: Annotated[
        float | None, option("Set entries up to this to 0.", "--threshold", "--make-bK")
    ] = None,
    part: Annotated[
        str | None, option("Build only the I-th of N shares, as in a job array.", metavar="I/N")
    ] = None,
    join: Annotated[
        str | None, option("Join the parts that were built with this --out.", metavar="PREFIX")
    ] = None,
) -> None:
    """Build a genomic relationship matrix of any size, or subset or merge stored ones."""
    from heritas import relatedness
    from heritas.cli.terminal import counts_text
    from heritas.genotypes.filters import require_between

    require_between("--grm-cutoff", grm_cutoff, 0, 2)
    require_between("--threshold", threshold, 0, 2)
    if join is None:
        result = _write(run, stored.open(genotypes), model, grm_cutoff, threshold, _part(part))
    elif (genotypes, stored, model, grm_cutoff, threshold, part) != (
        *(GenotypeOptions(), GrmOptions(), ModelOptions()),
        *(None, None, None),
    ):
        raise InputError("--join takes the parts as they are, with no other input or setting.")
    else:
        result = relatedness.join_grm_parts(join, run.out)

    variants = f" from {result.variants:,} variants" if result.variants else ""
    rows = f"Rows {result.rows.start + 1:,} to {result.rows.stop:,} of a" if part else "A"
    run.report(
        {
            "counts": result.counts,
            "notes": result.notes,
            "samples": result.samples,
            "variants": result.variants,
            "mean_diagonal": result.mean_diagonal,
        },
        counts_text(result.counts),
        f"{rows} GRM of {result.samples:,} samples{variants}, with mean diagonal "
        f"{result.mean_diagonal:.4f}.",
        *result.notes,
    )


def _write(
    run: Run,
    source: "list[Grm] | Genotypes",
    model: ModelOptions,
    cutoff: float | None,
    threshold: float | None,
    part: tuple[int, int] | None,
) -> "WrittenGrm":
    from heritas import relatedness
    from heritas.io.grm_parts import part_stem
    from heritas.relatedness.on_disk import needs_bands

    if not isinstance(source, list):
        if part or needs_bands(source, run.out.prefix, (cutoff, threshold) != (None, None)):
            run.record_suffix = (part_stem(*part) if part else "") + run.record_suffix
            return relatedness.write_grm(
                source, run.out, part=part, cutoff=cutoff, threshold=threshold, **asdict(model)
            )
        result = relatedness.grm(source, **asdict(model))
    elif model != ModelOptions():
        raise InputError("A stored GRM cannot be scaled, weighted or coded anew; give genotypes.")
    elif part:
        raise InputError("A stored GRM cannot be built in parts; give genotypes.")
    else:
        result = source[0] if len(source) == 1 else relatedness.merge_grms(source)
    variants = result.variants
    if cutoff is not None:
        kept = relatedness.unrelated(relatedness.related_pairs(result, cutoff))
        result = result.select_samples(kept, f"related above {cutoff:g}")
    if threshold is not None:
        result = relatedness.threshold_grm(result, threshold)
    result.write(run.out)
    samples, mean_diagonal = len(result), float(result.diagonal.mean(dtype=float))
    return relatedness.WrittenGrm(
        samples, variants, range(samples), mean_diagonal, result.counts, result.notes
    )


def _part(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    number, _, parts = text.partition("/")
    if not (number.isdecimal() and parts.isdecimal()):
        raise InputError(f"--part takes a number and a count, such as 3/20, not {text}.")
    return int(number), int(parts)
