"""The report of a heritability analysis."""

from collections.abc import Iterable

import pandas as pd

import heritas
from heritas.counts import FilterCount
from heritas.errors import listed
from heritas.report.citations import cited_in
from heritas.report.figures import figures
from heritas.report.page import render_page
from heritas.workflows import Analysis
from heritas.workflows.methods import METHODS, USED_BY

SETTING_SENTENCES = {
    "common_maf": "The single GRM used variants of MAF {:g} or more.",
    "ld_window_kb": "LD scores summed bias-adjusted r² within {:g} kb.",
    "power": "The frequency power was: {}.",
    "threshold": "The threshold was {:g}.",
    "smoothing": "The smoothing level was: {}.",
}


def heritability_page(result: Analysis, *, command: str = "") -> str:
    """One self-contained HTML page."""
    traits = dict.fromkeys(estimate.trait for estimate in result)
    methods = methods_paragraph(result)
    return render_page(
        "heritability.html",
        result=result,
        leading=[result[trait] for trait in traits],
        notes=result.all_notes(),
        components=result.components_summary(),
        tests=_tests_table(result),
        figures=figures(result),
        counts=counts_table(result.all_counts()),
        methods=methods,
        references=cited_in(methods),
        command=command,
    )


def _tests_table(result: Analysis) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            **{"trait": trait, "test": name},
            "statistic": f"{check.statistic:.2f}" * check.applies,
            "p": f"{check.p:.2g}" if check.applies else "not applicable",
        }
        for trait, checks in result.tests.items()
        for name, check in checks.items()
    )
    return table.loc[:, (table != "").any()]


def counts_table(counts: Iterable[FilterCount]) -> pd.DataFrame:
    return pd.DataFrame(
        {"filter": c.step, "of": c.unit, "removed": f"{c.removed:,}", "left": f"{c.remaining:,}"}
        for c in counts
    )


def methods_paragraph(result: Analysis) -> str:
    """What was done, in sentences for a paper."""
    settings, names = result.settings, result.settings["method"]
    sentences = [
        f"SNP heritability was estimated with Heritas {heritas.__version__}, following Evans et "
        f"al. 2018, from {result.samples:,} samples and {result.variants:,} autosomal variants."
    ]
    if steps := list(map(str, result.counts)):
        sentences.append(f"Filters removed {'; '.join(steps)}.")
    if settings["grm_cutoff"] is None:
        sentences.append("Relatives were kept.")
    else:
        keeping = [name for name in names if METHODS[name].keeps_relatives]
        but = f", except in {' and '.join(keeping)}, which keep relatives" * bool(keeping)
        sentences.append(f"No pair was related above {settings['grm_cutoff']:g}{but}.")
    pcs = [f"{settings['pcs']} principal components of LD-pruned common variants"]
    others = [listed(settings["covariates"], 12)] * bool(settings["covariates"])
    fixed = ["an intercept", *pcs * bool(settings["pcs"]), *others]
    sentences.append(f"The fixed effects were {'; '.join(fixed)}.")
    used = [f"{name}, {METHODS[name].description}" for name in names]
    sentences.append(f"The method{'s were' if len(used) > 1 else ' was'} {'; '.join(used)}.")
    for setting, sentence in SETTING_SENTENCES.items():
        if USED_BY[setting].intersection(names):
            sentences.append(sentence.format(settings[setting]))
    if terms := dict.fromkeys(c.name for e in result for c in e.components if c.role == "other"):
        sentences.append(f"Further random terms, not counted in h², were {listed(terms, 12)}.")
    if stochastic := dict.fromkeys(e.method for e in result if "monte_carlo_error" in e.details):
        sentences.append(
            f"Traces in {listed(stochastic, 12)} were estimated from random probes, with seed "
            f"{settings['seed']}."
        )
    bounded = [name for name in names if settings["constrain"] and name in USED_BY["constrain"]]
    bounds = f"kept at or above 0 in {listed(bounded, 12)}" if bounded else "not constrained"
    sentences.append(f"Variances were {bounds}, and intervals are 1.96 standard errors each way.")
    if any(estimate.scale == "liability" for estimate in result):
        sentences.append("Case-control results are on the liability scale (Lee et al. 2011).")
    return " ".join(sentences)
