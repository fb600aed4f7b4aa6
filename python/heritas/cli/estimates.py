"""How every estimator's results are printed and written."""

from typing import TYPE_CHECKING, Annotated

from heritas.cli.command import Run
from heritas.cli.options import option

if TYPE_CHECKING:
    from heritas.variance import Heritability

# With more estimates than this, their components and counts are in the files only.
MOST_IN_DETAIL = 4

WriteSamples = Annotated[bool, option("Write the samples used for each trait.", "--write-samples")]


def report_estimates(run: Run, result: "Heritability", write_samples: bool = False) -> None:
    from heritas.cli.terminal import counts_text
    from heritas.io.tsv import write_sample_lists, write_tsv

    name = run.record["command"]
    write_tsv(result.to_frame(), run.out.path(f".{name}.tsv"))
    write_tsv(result.components_frame(), run.out.path(f".{name}.components.tsv"))
    if write_samples:
        used = {(e.trait, e.method): e.samples for e in result if e.samples is not None}
        write_sample_lists(used, run.out.path(f".{name}.samples"))
    counts = counts_text(result.all_counts())
    details = [result.components_summary()] if len(result) <= MOST_IN_DETAIL else []
    run.report(result.to_dict(), counts, *details, result.summary(), *result.all_notes())
