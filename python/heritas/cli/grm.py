"""heritas grm"""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from heritas.cli.command import Run, option
from heritas.cli.inputs import GenotypeOptions, GrmOptions
from heritas.errors import InputError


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
) -> None:
    """Build a genomic relationship matrix, or subset or merge stored ones."""
    from heritas import relatedness
    from heritas.cli.terminal import counts_text

    source = stored.open(genotypes)
    if not isinstance(source, list):
        result = relatedness.grm(source, **asdict(model))
    elif model != ModelOptions():
        raise InputError("A stored GRM cannot be scaled, weighted or coded anew; give genotypes.")
    else:
        result = source[0] if len(source) == 1 else relatedness.merge_grms(source)
    if grm_cutoff is not None:
        kept = relatedness.unrelated(relatedness.related_pairs(result, grm_cutoff))
        result = result.select_samples(kept, f"related above {grm_cutoff:g}")
    if threshold is not None:
        result = relatedness.threshold_grm(result, threshold)
    result.write(run.out)

    mean_diagonal = float(result.diagonal.mean(dtype=float))
    variants = f" from {result.variants:,} variants" if result.variants else ""
    run.report(
        {
            "counts": result.counts,
            "notes": result.notes,
            "samples": len(result),
            "variants": result.variants,
            "mean_diagonal": mean_diagonal,
        },
        counts_text(result.counts),
        f"A GRM of {len(result):,} samples{variants}, with mean diagonal {mean_diagonal:.4f}.",
        *result.notes,
    )
