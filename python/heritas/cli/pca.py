"""heritas pca"""

from typing import Annotated

from heritas.cli.command import Run
from heritas.cli.inputs import GenotypeOptions, GrmOptions, SeedOption
from heritas.cli.options import option
from heritas.errors import InputError


def pca(
    run: Run,
    genotypes: GenotypeOptions,
    stored: GrmOptions,
    pcs: Annotated[
        int | None, option("How many: by default 10, or all those of --project.", "--pcs", "--pca")
    ] = None,
    loadings: Annotated[bool, option("Write each variant's loadings.", "--loadings")] = False,
    project: Annotated[
        str | None, option("Place the samples on the PCs of these loadings.", metavar="FILE")
    ] = None,
    subsets: Annotated[
        int | None, option("Split the samples into so many subsets of ancestry, by k-means.")
    ] = None,
    seed: SeedOption = 0,
) -> None:
    """Find principal components of genotypes or a GRM, or project samples on earlier ones."""
    import numpy as np

    import heritas
    from heritas.ancestry.components import DEFAULT_PCS
    from heritas.cli.terminal import counts_text
    from heritas.io.tsv import write_tsv

    source = stored.open(genotypes)
    if isinstance(source, list) and (loadings or project):
        raise InputError("--loadings and --project need genotypes, not a stored GRM.")
    if project and not isinstance(source, list):
        if loadings or subsets is not None:
            raise InputError("--project finds no new PCs, so it takes no --loadings or --subsets.")
        placed = heritas.project(source, project, pcs=pcs)
        write_tsv(placed.to_frame(), run.out.path(".eigenvec"))
        run.report(
            {
                "counts": placed.counts,
                "samples": len(placed.samples),
                "variants": placed.variants,
                "notes": placed.notes,
            },
            counts_text(placed.counts),
            f"Projected {len(placed.samples):,} samples, by {placed.variants:,} variants.",
            *placed.notes,
        )
        return

    pcs, notes = DEFAULT_PCS if pcs is None else pcs, tuple[str, ...]()
    if isinstance(source, list):
        whole = source[0] if len(source) == 1 else heritas.merge_grms(source)
        result, notes = heritas.pca(whole, pcs=pcs), whole.notes
    else:
        result = heritas.pca(source, pcs=pcs)
    notes += result.notes
    np.savetxt(run.out.path(".eigenval"), result.eigenvalues, "%.7g")
    write_tsv(result.to_frame().round(8), run.out.path(".eigenvec"))
    if loadings and result.loadings is not None:
        write_tsv(result.loadings, run.out.path(".loadings.tsv"))
    record = result.to_dict() | {"notes": notes, "settings": {"pcs": pcs}}
    run.report(record, counts_text(result.counts), result.summary(), *notes)
    if subsets is not None:
        members = result.subsets(subsets, seed=seed)
        write_tsv(members, run.out.path(".subsets.tsv"))
        sizes = np.bincount(members.subset)[1:].tolist()
        run.report({"subset_sizes": sizes}, f"Subsets of {', '.join(map(str, sizes))} samples.")
