"""The report of a comparison of methods."""

import heritas
from heritas.report.citations import cited_in
from heritas.report.comparison_figures import figures
from heritas.report.heritability import counts_table
from heritas.report.page import render_page
from heritas.workflows.comparison import Comparison
from heritas.workflows.comparison.fitting import COMPARED


def comparison_page(result: Comparison, *, command: str = "") -> str:
    """One self-contained HTML page."""
    table, methods = result.to_frame(), methods_paragraph(result)
    worst = (
        table[table["fits"] > 0]
        .groupby("method", as_index=False)
        .agg(
            rmse=("rmse", "max"),
            lowest=("bias", "min"),
            highest=("bias", "max"),
            coverage=("coverage", "min"),
        )
    )
    return render_page(
        "comparison.html",
        result=result,
        ranked=worst.sort_values("rmse").to_dict("records"),
        figures=figures(result),
        counts=counts_table(result.counts),
        methods=methods,
        references=cited_in(methods),
        command=command,
    )


def methods_paragraph(result: Comparison) -> str:
    """What was done, in sentences for a paper."""
    settings, described = result.settings, {}
    for name, own in result.architectures.items():
        parts = [f"h² {own.h2:g}", f"a frequency power of {own.causal_power:g}"]
        for label, value in (
            ("a shared environment", own.shared_environment),
            ("a population shift", own.shift),
            ("a prevalence", own.prevalence),
            ("a case fraction", own.case_fraction),
        ):
            parts += [f"{label} of {value:g}"] if value else []
        described[name] = ", ".join(parts)
    if len(kinds := set(described.values())) > 1:
        kinds = {"; ".join(f"{text} ({name})" for name, text in described.items())}
    source = "denser genotypes" if settings["causal_from_denser"] else "the variants analysed"
    cutoff = settings["grm_cutoff"]
    used = [f"{name}, {COMPARED[name].description}" for name in settings["method"]]
    sentences = [
        f"Following Evans et al. 2018, Heritas {heritas.__version__} simulated "
        f"{settings['replicates']:,} traits for each architecture, with seed {settings['seed']}.",
        f"Each had its own causal variants, drawn from {source}, with normal effects scaled to "
        f"give the genetic variance exactly. Traits had {kinds.pop()}.",
        f"The analysis had {result.samples:,} samples, {result.variants:,} autosomal variants and "
        f"{settings['pcs']} principal components as covariates.",
        "Relatives were kept."
        if cutoff is None
        else f"No pair was related above {cutoff:g}, except in methods that model relatives.",
        f"The method{'s were' if len(used) > 1 else ' was'} {'; '.join(used)}.",
    ]
    return " ".join(sentences)
