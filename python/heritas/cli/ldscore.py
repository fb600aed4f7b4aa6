"""heritas ldscore, prune, thin and weights"""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from heritas.cli.command import Run
from heritas.cli.inputs import GenotypeOptions
from heritas.cli.options import option
from heritas.errors import InputError

if TYPE_CHECKING:
    from heritas.arrays import Mask
    from heritas.genotypes import Genotypes


@dataclass
class WindowOptions:
    window_kb: Annotated[
        float | None,
        option("Distance to each side.", "--ld-wind-kb", "--window-kb", panel="Window"),
    ] = None
    window_cm: Annotated[
        float | None, option("The same in cM.", "--ld-wind-cm", "--window-cm", panel="Window")
    ] = None
    window_variants: Annotated[
        int | None,
        option("The same in variants.", "--ld-wind-snps", "--window-length", panel="Window"),
    ] = None


def ldscore(
    run: Run,
    genotypes: GenotypeOptions,
    window: WindowOptions,
    annot: Annotated[
        str | None, option("Annotations in ldsc's layout, thin or not.", metavar="FILE")
    ] = None,
    adjust: Annotated[bool, option("Take the sampling bias from each r2.")] = True,
    region_kb: Annotated[
        float | None,
        option("Also write means over regions of this many kb.", "--ld-score-region", metavar="KB"),
    ] = None,
) -> None:
    """LD scores in ldsc's layout. The window is 1,000 kb unless one is given."""
    from heritas import ld
    from heritas.cli.terminal import counts_text
    from heritas.io.tsv import write_tsv

    if region_kb is not None:
        ld.Window(region_kb, "kb")  # A bad size is refused before the work.
    result = ld.ldscore(_open(genotypes), **asdict(window), annotations=annot, adjust=adjust)
    result.write(run.out)
    if region_kb is not None:
        table = result.to_frame()[["CHR", "SNP", "BP"]].assign(
            MAF=result.maf, ldscore_SNP=result.scores, ldscore_region=result.regional(region_kb)
        )
        write_tsv(table[result.scored].round(6), run.out.path(".ldscore.tsv"))
    run.report(result.to_dict(), counts_text(result.counts), result.summary())


def prune(
    run: Run,
    genotypes: GenotypeOptions,
    indep_pairwise: Annotated[
        tuple[str, int, float],
        option("The window is in variants, or as in 500kb.", metavar="WINDOW STEP R2"),
    ] = ("1000", 400, 0.2),
) -> None:
    """List variants in weak LD with each other, as PLINK's --indep-pairwise does."""
    from heritas import ld

    window, step, r2 = indep_pairwise
    size = window.lower().removesuffix("kb")
    if not (size.isdecimal() or (size != window and size.replace(".", "", 1).isdecimal())):
        raise InputError(f"The window must be a number of variants, or as in 500kb: not {window}.")
    view = _open(genotypes)
    if size == window:
        kept = ld.prune(view, r2=r2, window_variants=int(size), step=step)
    else:
        kept = ld.prune(view, r2=r2, window_kb=float(size), step=step)
    _write_lists(run, view, kept, ".prune")


def thin(
    run: Run,
    genotypes: GenotypeOptions,
    window: WindowOptions,
    r2: Annotated[
        float, option("No pair that is left reaches this.", "--r2", "--window-prune")
    ] = 0.98,
) -> None:
    """List the variants that survive LDAK's thinning. The window is 100 kb unless one is given."""
    from heritas import ld

    view = _open(genotypes)
    _record_window(run, window)
    _write_lists(run, view, ld.thin(view, r2=r2, **asdict(window)), ".thin")


def weights(
    run: Run,
    genotypes: GenotypeOptions,
    window: WindowOptions,
    solver: Annotated[
        Literal["nnls", "simplex", "quick"],
        option("Least squares, least absolute error, or one over each variant's sum of r2."),
    ] = "nnls",
    thin_r2: Annotated[float, option("Thin first, at this r2.", "--r2", "--window-prune")] = 0.98,
    no_thin: Annotated[bool, option("Do not thin first.", "--no-thin")] = False,
    min_r2: Annotated[float, option("Treat any lower r2 as 0.", "--min-r2", "--min-cor")] = 0,
    half_life: Annotated[
        float | None, option("The distance that halves an r2, in the window's unit.")
    ] = None,
) -> None:
    """LDAK's weights, for `heritas grm --weights`. The window is 100 kb unless one is given."""
    from heritas import ld
    from heritas.cli.terminal import counts_text
    from heritas.io.ldscores import write_weights

    view = _open(genotypes)
    _record_window(run, window)
    values = ld.ldak_weights(
        view,
        **asdict(window),
        solver=solver,
        thin_r2=None if no_thin else thin_r2,
        min_r2=min_r2,
        half_life=half_life,
    )
    write_weights(run.out.path(".weights.short"), view.variants["id"], values)
    counts = view.select_variants(values > 0, "weight 0").counts
    run.report(
        {"counts": counts, "variants": counts[-1].remaining, "total_weight": values.sum()},
        counts_text(counts),
        f"The weights sum to {values.sum():,.1f}.",
        _unplaced_text(view, "have weight 1"),
    )


def _open(options: GenotypeOptions) -> "Genotypes":
    """The autosomes, unless --chr names the chromosomes."""
    view = options.open()
    return view.autosomes() if options.chr is None else view


def _record_window(run: Run, options: WindowOptions) -> None:
    from heritas.ld.pruning import LDAK_WINDOW
    from heritas.ld.windows import Window

    window = Window.chosen(
        options.window_kb, options.window_cm, options.window_variants, LDAK_WINDOW
    )
    run.report({"settings": {"window": str(window)}})


def _write_lists(run: Run, view: "Genotypes", kept: "Mask", stem: str) -> None:
    from heritas.cli.terminal import counts_text
    from heritas.io.ldscores import write_variant_lists

    write_variant_lists(run.out, stem, view.variants["id"], kept)
    counts = view.select_variants(kept, "in LD or constant").counts
    run.report(
        {"counts": counts, "variants": counts[-1].remaining},
        counts_text(counts),
        _unplaced_text(view, "are kept"),
    )


def _unplaced_text(view: "Genotypes", fate: str) -> str:
    from heritas.ld import is_placed

    count = view.shape[1] - is_placed(view.variants).sum()
    text = f"Variants without a position ({count:,}) are in no window, and {fate} if they vary."
    return text if 0 < count < view.shape[1] else ""
