"""An estimate in the layout of GCTA's .hsq files."""

import numpy as np

from heritas.variance import Estimate
from heritas.variance.inference import liability_factor
from heritas.variance.shares import Variances


def hsq_text(estimate: Estimate) -> str:
    """Ratios here are GCTA's bare ones, which differ from h2 unless each GRM's scale is 1."""
    assert estimate.covariance is not None
    values = np.array([component.variance for component in estimate.components])
    count, everything = len(values) - 1, np.ones(len(values))
    variances = Variances(values, estimate.covariance, everything)
    labels = ["V(G)"] if count == 1 else [f"V(G{number + 1})" for number in range(count)]

    def row(label: str, value: float, se: float) -> str:
        return f"{label}\t{value:.6f}\t{se:.6f}"

    def ratio_rows(suffix: str, factor: float) -> list[str]:
        def ratio_row(label: str, weights: np.ndarray) -> str:
            ratio, se = variances.ratio(weights, everything)
            return row(f"{label}/Vp{suffix}", factor * ratio, factor * se)

        rows = list(map(ratio_row, labels, np.eye(count + 1)))
        return rows + ["", ratio_row("Sum of V(G)", np.append(np.ones(count), 0))] * (count > 1)

    lines = ["Source\tVariance\tSE"]
    for label, component in zip([*labels, "V(e)"], estimate.components, strict=True):
        lines.append(row(label, component.variance, component.variance_se))
    lines += [row("Vp", values.sum(), max(estimate.covariance.sum(), 0) ** 0.5), *ratio_rows("", 1)]
    if estimate.prevalence and estimate.case_fraction:
        lines += [
            "Ratios that end in _L are on the liability scale:",
            f"(share of cases in the sample = {estimate.case_fraction:.6f}; "
            f"prevalence = {estimate.prevalence:.6f})",
            *ratio_rows("_L", liability_factor(estimate.prevalence, estimate.case_fraction)),
        ]
    lines.append(f"logL\t{estimate.log_likelihood:.3f}")
    if test := estimate.test:
        lines += [
            f"logL0\t{test.null_log_likelihood:.3f}",
            f"LRT\t{test.statistic:.3f}",
            f"df\t{len(test.components)}",
            f"Pval\t{estimate.p:.4e}",
        ]
    lines += [f"n\t{estimate.n}", "", "Fix_eff\tSE"]
    lines += [f"{fixed.effect:.6f}\t{fixed.se:.6f}" for fixed in estimate.fixed_effects]
    return "\n".join(lines) + "\n"
