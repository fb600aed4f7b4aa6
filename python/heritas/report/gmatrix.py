"""The report of a G matrix."""

import pandas as pd

from heritas.multivariate import GMatrix, tables
from heritas.report.gmatrix_figures import figures
from heritas.report.page import render_page


def gmatrix_page(result: GMatrix, *, command: str = "") -> str:
    """One self-contained HTML page."""
    names = result.matrix_names
    loadings = pd.DataFrame(result.eigenvectors).map("{:.3f}".format)
    loadings.columns = pd.Index([f"Dimension {place + 1}" for place in range(loadings.shape[1])])
    return render_page(
        "gmatrix.html",
        result=result,
        headline=tables.headline(result),
        description=tables.description(result),
        traits=tables.trait_table(result),
        dimensions=tables.dimension_table(result),
        loadings=pd.concat([pd.DataFrame({"Trait": result.traits}), loadings], axis=1),
        correlations=tables.matrix_table(result, "", *result.genetic_correlations, ".3f"),
        matrices={
            name: tables.matrix_table(result, "", *result.matrix(name), ".4g") for name in names
        },
        effects=None if result.fixed_effects is None else tables.effect_table(result.fixed_effects),
        figures=figures(result),
        command=command,
    )
