"""What results and figures show as the last line of a notebook's cell."""

import numpy as np
import pytest

import heritas
from heritas.report.association import qq_plot
from heritas.report.sumstats import correlation_plot
from heritas.simulation import simulate_genotypes, simulate_lines, simulate_traits


@pytest.fixture(scope="module")
def cohort():
    genotypes = simulate_genotypes(200, 1000)
    traits = simulate_traits(genotypes, h2=0.5, traits=2)
    return genotypes, traits.rename(columns={"trait1": "<b>", "trait2": "a trait with a long name"})


def test_results_are_tables_in_which_names_stay_text(cohort):
    flies = simulate_lines(np.eye(2)).rename(columns={"trait1": "<b>"})
    fit = heritas.reml(*cohort)
    scan = heritas.gwas(*cohort)
    first = np.int64(0)
    for result in fit, fit[first], scan, scan[first], heritas.gmatrix(flies, random="line"):
        html = result._repr_html_()
        assert "<td>&lt;b&gt;</td>" in html
        assert "<b>" not in html
    assert repr(heritas.grm(cohort[0])) == "<Grm G: 200 samples, from 999 variants>"
    with pytest.raises(KeyError, match=r"no estimate for b, only <b> \(reml\)"):
        fit["b"]
    with pytest.raises(TypeError, match=r"'pheno_name'\. It takes method, traits"):
        heritas.h2(*cohort, pheno_name="<b>")


def test_results_are_short_at_a_prompt(cohort):
    for result, words in (
        (heritas.pca(cohort[0], pcs=3), "share of variance"),
        (heritas.h2(*cohort, method="ldsc")[0], "intercept (SE)"),
        (heritas.ldscore(cohort[0]), "LD scores of 999 variants within"),
        (heritas.gwas(*cohort)[0], "inflation"),
        (heritas.reml(*cohort)[0], "95% interval"),
    ):
        assert words in repr(result)
        assert words in result._repr_html_()
        assert f"{type(result).__name__}(" not in repr(result)


def test_figures_are_pictures_with_whole_labels(cohort):
    scan = heritas.gwas(*cohort)
    assert qq_plot(scan, 0)._repr_png_().startswith(b"\x89PNG")
    figure = correlation_plot(heritas.ldsc(scan, heritas.ldscore(cohort[0]), blocks=20))
    figure.draw_without_rendering()
    assert min(label.get_window_extent().x0 for label in figure.axes[0].get_yticklabels()) >= 0
