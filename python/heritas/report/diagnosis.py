"""The report of a diagnosis."""

import math

import pandas as pd

import heritas
from heritas.diagnostics import Diagnosis, PaperAnalyses, Spectrum
from heritas.diagnostics.experiment import SIMULATED
from heritas.diagnostics.structure import StructureAxes
from heritas.errors import listed
from heritas.report.citations import cited_in
from heritas.report.diagnosis_figures import figures
from heritas.report.heritability import counts_table
from heritas.report.page import render_page


def diagnosis_page(result: Diagnosis, *, command: str = "") -> str:
    """One self-contained HTML page."""
    methods = methods_paragraph(result)
    return render_page(
        "diagnosis.html",
        result=result,
        figures=figures(result),
        spectrum=_spectrum_table(result.spectrum),
        comparisons=result.paper and _paper_table(result.paper),
        simulated=SIMULATED,
        counts=counts_table(result.counts),
        methods=methods,
        references=cited_in(methods),
        command=command,
    )


def methods_paragraph(result: Diagnosis) -> str:
    settings = result.settings
    fixed = listed(["an intercept", *settings["covariates"]], 12)
    pcs = f", and again with {settings['pcs']} principal components" * bool(settings["pcs"])
    return (
        f"GREML with one GRM (Yang et al. 2010) of {result.samples:,} samples and "
        f"{result.variants:,} common variants was checked with Heritas {heritas.__version__}. The "
        f"fixed effects were {fixed}{pcs}. Each score test was compared with {settings['draws']} "
        "draws from the fitted model on the same genotypes, and findings were corrected for the "
        "number of tests of bias. Axes of structure were counted by permuting the samples in each "
        "group of chromosomes, and by the Tracy-Widom law (Patterson et al. 2006)."
    ) + " The further analyses follow Kumar et al. 2016." * bool(result.paper)


def _spectrum_table(spectrum: Spectrum) -> pd.DataFrame:
    def number(value: float) -> str:
        return f"{value:,.1f}" if math.isfinite(value) else "singular"

    def axes(found: StructureAxes) -> str:
        if found.count is None:
            return "not applicable"
        p = f"= {found.test.p:.2g}" if found.test.p > 1e-8 else "< 1e-8"
        return f"{'at least ' * found.is_lower_bound}{found.count} (p {p})"

    bound = "at least " * (spectrum.method != "exact" and not spectrum.near_zero)
    rows = [
        ("Axes of structure, by permutation", axes(spectrum.permutation), "0"),
        ("By Tracy-Widom, which LD inflates", axes(spectrum.tracy_widom), "0"),
        ("Effective markers", f"{spectrum.effective_markers:,.0f}", f"{spectrum.variants:,}"),
        ("Largest eigenvalue", f"{spectrum.leading[0]:.3f}", f"{spectrum.law.edges[1]:.3f}"),
        (
            "Condition number",
            bound + number(spectrum.condition_number),
            number(spectrum.expected_condition_number),
        ),
        ("Distance from Marchenko-Pastur", f"{spectrum.distance_from(spectrum.law):.3f}", "near 0"),
    ]
    if gaps := spectrum.spacing:
        rows += [
            ("Median gap", f"{gaps['median']:.2g}", f"{gaps['expected_median']:.2g}"),
            ("Least gap between eigenvalues", f"{gaps['least']:.2g}", ""),
        ]
    return pd.DataFrame(rows, columns=["", "observed", "unlinked, unrelated"])


def _paper_table(paper: PaperAnalyses) -> pd.DataFrame:
    subsets = paper.resampling
    rows = [
        ("Subsets outside the full 95% interval", subsets.outside, ".0%"),
        ("Subsets beyond 4 SEs (the paper's test)", subsets.beyond_limit, ".0%"),
        ("Subsets outside the corrected range", subsets.outside_corrected, ".0%"),
        ("SD of the subsets, in full-data SEs", subsets.spread, ".2f"),
        ("Mean of the subsets", subsets.mean, ".2f"),
    ]
    if paper.noise:
        rows += [
            ("Change in h² with measurement error", paper.noise.shift, ".3f"),
            ("SD of h² with measurement error", paper.noise.spread, ".3f"),
        ]
    return pd.DataFrame(
        {
            "": name,
            "observed": f"{value.observed:{form}}",
            "if the model is true": f"{value.low:{form}} to {value.high:{form}}",
        }
        for name, value, form in rows
    )
