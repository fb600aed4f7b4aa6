"""A multivariate result as tables, sentences and a record for JSON."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heritas.arrays import Floats

if TYPE_CHECKING:
    from heritas.multivariate.results import GMatrix

MOST_PRINTED_TRAITS, MOST_PRINTED_EFFECTS = 8, 40
TEST_NAMES = {
    "roy": "Roy's largest root",
    "bootstrap": "a parametric bootstrap",
    "likelihood-ratio": "likelihood ratios",
    "sztepanacz-blows": "Sztepanacz and Blows's randomisation test",
}


def record(result: "GMatrix") -> dict[str, Any]:
    test, posterior, effects = result.rank_test, result.posterior, result.fixed_effects
    h2, rg = result.heritabilities, result.genetic_correlations
    plain = ["traits", "n", "trait_counts", "genetic", "multiplier", "structure", "route"]
    plain += ["log_likelihood", "iterations", "converged", "counts", "notes", "settings"]
    return {name: getattr(result, name) for name in plain} | {
        "covariances": result.covariances,
        "covariance_ses": {term: result.matrix(term).se for term in result.terms},
        "G": result.g,
        "phenotypic": result.phenotypic,
        "heritabilities": h2.estimate,
        "heritability_ses": h2.se,
        "genetic_correlations": rg.estimate,
        "genetic_correlation_ses": rg.se,
        "eigenvalues": result.eigenvalues,
        "eigenvalue_intervals": result.eigenvalue_intervals.T,
        "eigenvectors": result.eigenvectors.T,
        "fixed_effects": None if effects is None else effects.to_dict("records"),
        "rank": result.rank,
        "rank_test": test
        and {
            **{
                name: getattr(test, name) for name in ("method", "statistic", "alpha", "replicates")
            },
            "dimensions": test.to_frame().to_dict("records"),
        },
        "posterior": posterior
        and {
            "least_effective_size": posterior.effective_sizes.min(),
            "largest_r_hat": posterior.r_hats.max(),
        },
    }


def tidy_frame(result: "GMatrix") -> pd.DataFrame:
    traits = np.array(result.traits, dtype=object)
    rows, columns = np.tril_indices(len(traits))
    parts = []

    def add(quantity: str, term: str, **values: Any) -> None:
        parts.append(pd.DataFrame({"quantity": quantity, "term": term, **values}))

    pairs = {"trait": traits[columns], "other": traits[rows]}
    for place, name in enumerate(result.matrix_names):
        estimate, se = (part[rows, columns] for part in result.matrix(name))
        mixing = {}
        if result.posterior and name in result.terms:
            own = slice(place * len(rows), (place + 1) * len(rows))
            sizes, r_hats = result.posterior.effective_sizes, result.posterior.r_hats
            mixing = {"effective_size": sizes[own], "r_hat": r_hats[own]}
        add("covariance", name, **pairs, estimate=estimate, se=se, **mixing)
    add("h2", result.genetic, trait=traits, **result.heritabilities._asdict())
    for name in result.terms:
        add("share", name, trait=traits, **result.shares(name)._asdict())
    apart = {key: values[rows != columns] for key, values in pairs.items()}
    for name in *result.terms, "phenotypic":
        estimate, se = (part[rows, columns][rows != columns] for part in result.correlations(name))
        add("correlation", name, **apart, estimate=estimate, se=se)
    numbers = np.arange(1, len(traits) + 1).astype(str)
    lower, upper = result.eigenvalue_intervals
    add(
        "eigenvalue",
        result.genetic,
        other=numbers,
        estimate=result.eigenvalues,
        lower=lower,
        upper=upper,
    )
    loadings = {"trait": np.tile(traits, len(traits)), "other": numbers.repeat(len(traits))}
    add("eigenvector", result.genetic, **loadings, estimate=result.eigenvectors.T.ravel())
    if result.fixed_effects is not None:
        add("fixed_effect", "fixed", **result.fixed_effects.rename(columns={"effect": "other"}))
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def draws_frame(result: "GMatrix", draws: Floats) -> pd.DataFrame:
    """A posterior's draws, with a column TERM[TRAIT,TRAIT] for each parameter."""
    pairs = [
        (result.traits[b], result.traits[a]) for a, b in np.argwhere(np.tri(len(result.traits)))
    ]
    names = [f"{term}[{first},{second}]" for term in result.terms for first, second in pairs]
    frame = pd.DataFrame(draws.reshape(-1, len(names)), columns=names)
    return pd.concat([pd.DataFrame({"chain": frame.index // draws.shape[1] + 1}), frame], axis=1)


def headline(result: "GMatrix") -> str:
    test, traits = result.rank_test, len(result.traits)
    if test is None:
        return "The number of genetic dimensions was not tested."
    return (
        f"The data support {test.rank} of {traits} genetic dimension{'s' * (traits > 1)}, by "
        f"{TEST_NAMES[test.method]} at the {100 * test.alpha:g}% level."
    )


def description(result: "GMatrix") -> str:
    structure = result.structure
    form = structure if isinstance(structure, str) else f"factor-analytic of rank {structure}"
    lead = f"{result.n:,} records, with the random terms {', '.join(result.terms[:-1])}."
    if result.posterior is None:
        return f"{lead} REML, {form}: log likelihood {result.log_likelihood:.3f}."
    return (
        f"{lead} Posterior means and SDs of {len(result.posterior.pooled):,} draws: effective size "
        f"at least {result.posterior.effective_sizes.min():,.0f}, R-hat at most "
        f"{result.posterior.r_hats.max():.3f}."
    )


def trait_table(result: "GMatrix") -> pd.DataFrame:
    others = [term for term in result.terms[:-1] if term != result.genetic]
    return pd.DataFrame(
        {
            "Trait": result.traits,
            "Records": [f"{count:,}" for count in result.trait_counts],
            "Genetic variance": _text(np.diag(result.g)),
            "Phenotypic variance": _text(np.diag(result.phenotypic)),
            "h2 (SE)": _with_errors(*result.heritabilities, ".3f"),
            **{f"Share of {t} (SE)": _with_errors(*result.shares(t), ".3f") for t in others},
        }
    )


def effect_table(effects: pd.DataFrame) -> pd.DataFrame:
    cells = _with_errors(effects["estimate"].to_numpy(), effects["se"].to_numpy(), ".4g")
    return pd.DataFrame(
        {"Trait": effects["trait"], "Fixed effect": effects["effect"], "Estimate (SE)": cells}
    )


def matrix_table(
    result: "GMatrix", title: str, estimate: Floats, se: Floats, form: str
) -> pd.DataFrame:
    cells = [_with_errors(row, errors, form) for row, errors in zip(estimate, se, strict=True)]
    rows = [[trait, *row] for trait, row in zip(result.traits, cells, strict=True)]
    return pd.DataFrame(rows, columns=[title, *result.traits])


def dimension_table(result: "GMatrix") -> pd.DataFrame:
    limits = zip(*map(_text, result.eigenvalue_intervals), strict=True)
    table = pd.DataFrame(
        {
            "Dimension": np.arange(1, len(result.traits) + 1),
            "Eigenvalue": _text(result.eigenvalues),
            "95% interval": [f"{lower} to {upper}" for lower, upper in limits],
        }
    )
    if result.rank_test:
        tested = result.rank_test.to_frame().set_index("dimension").reindex(table["Dimension"])
        for title, name in ("Statistic", "statistic"), ("Critical", "critical"), ("p", "p"):
            table[title] = _text(tested[name].to_numpy(), ".3g", "")
    return table


def summary(result: "GMatrix") -> list[str | pd.DataFrame]:
    """With many traits the matrices are left to the files."""
    parts: list[str | pd.DataFrame] = [description(result), trait_table(result)]
    if 1 < len(result.traits) <= MOST_PRINTED_TRAITS:
        parts.append(matrix_table(result, "G (SE)", *result.matrix("G"), ".4g"))
        parts.append(matrix_table(result, "rg (SE)", *result.genetic_correlations, ".3f"))
    if result.fixed_effects is not None and len(result.fixed_effects) <= MOST_PRINTED_EFFECTS:
        parts.append(effect_table(result.fixed_effects))
    return [*parts, dimension_table(result), headline(result), *result.notes]


def _text(values: Floats, form: str = ".4g", missing: str = "NA") -> list[str]:
    return [missing if np.isnan(value) else format(value, form) for value in values]


def _with_errors(values: Floats, errors: Floats, form: str) -> list[str]:
    pairs = zip(_text(values, form), _text(errors, form.replace(".4", ".2")), strict=True)
    return [value if value == "NA" else f"{value} ({error})" for value, error in pairs]
