"""`heritas.gmatrix` on data as users hold them."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

import heritas
from heritas import InputError
from heritas.io.plink import write_plink_files
from heritas.multivariate import Gibbs, fit_many
from heritas.multivariate.formula import random_terms
from heritas.report.gmatrix import gmatrix_page
from heritas.simulation import (
    line_design,
    simulate_design,
    simulate_genotypes,
    simulate_half_sibs,
    simulate_lines,
    simulate_traits,
)
from twins.designs import relatedness

G = np.array([[4, 1, 0.5], [1, 4, 1], [0.5, 1, 3]])
TRAITS = ["trait1", "trait2", "trait3"]


def fit(data, **options):
    return heritas.gmatrix(data, **{"traits": TRAITS, "rank_test": "none"} | options)


@pytest.fixture
def flies():
    table, rng = simulate_lines(G, lines=40, members=4), np.random.default_rng(1)
    return table.assign(age=rng.normal(50, 9, 160), block=rng.integers(1, 5, 160))


@pytest.fixture
def gappy(flies):
    flies[TRAITS] = flies[TRAITS].mask(np.random.default_rng(2).random((160, 3)) < 0.15)
    return flies


def people(traits=3, count=300):
    (terms, root), rng = relatedness(), np.random.default_rng(3)
    grm = terms["grm"]
    values = root @ rng.normal(size=(300, traits)) + rng.normal(size=(300, traits))
    table = pd.DataFrame(values, columns=[f"trait{number + 1}" for number in range(traits)])
    return table.assign(IID=grm.samples.iid)[:count], grm


@pytest.mark.parametrize("structure", ["unstructured", "semidefinite", 2])
def test_order_and_units_are_irrelevant(gappy, structure):
    options, units = {"random": "line", "fixed": "age", "structure": structure}, [1e6, 1, 1e-6]
    plain = fit(gappy, **options)
    gappy[TRAITS] = (gappy[TRAITS] + 100) * units
    changed = fit(gappy.sample(frac=1, random_state=0), traits=TRAITS[::-1], **options)
    assert_allclose(changed.g[::-1, ::-1] / np.outer(units, units), plain.g, atol=1e-5)
    assert_allclose(np.flip(changed.heritabilities, 1), plain.heritabilities, atol=1e-4)


def test_half_sibs_by_every_spelling():
    table = simulate_half_sibs(G / 32, sires=30, dams=3, offspring=3)
    result = fit(table, random="dam,sire")
    assert (result.route, result.genetic, result.iterations) == ("balanced", "sire", 1)
    assert_allclose(result.g, 4 * result.covariances["sire"])
    assert_allclose(result.heritabilities.estimate, np.diag(result.g / result.phenotypic))
    assert "4 times the sire matrix" in repr(result)

    pedigree = table[["sire", "dam"]].reset_index(names="id").assign(id=lambda t: t["id"] + 1)
    animal = fit(table.assign(id=pedigree["id"]), pedigree=pedigree, random="dam")
    assert_allclose(animal.g, result.g, atol=1e-5)
    assert animal.log_likelihood == pytest.approx(result.log_likelihood, abs=1e-6)

    table["dam"] = table.index // 3 % 3
    assert_allclose(fit(table, random="sire/dam").g, result.g)
    assert fit(table, random="sire+dam").route == "sparse"
    with pytest.raises(InputError, match="sire/dam"):
        fit(table, random="sire,dam")
    with pytest.raises(InputError, match="sire/dam"):
        fit(table.assign(id=pedigree["id"]), pedigree=pedigree, random="sire,dam")


def test_sires_within_herds_are_still_sires():
    table = simulate_half_sibs(G / 32, sires=30, dams=3, offspring=3)
    table["herd"], table["sire"] = table.index // 27, table.index // 9
    plain, nested = fit(table, random="herd,sire"), fit(table, random="herd/sire")
    assert_allclose(nested.g, plain.g)
    assert (nested.genetic, nested.multiplier) == ("herd:sire", 4)


@pytest.mark.parametrize(
    ("formula", "terms"),
    [("a/b:c", "a a:b:c"), ("a:b/c", "a:b a:b:c"), ("a*b*c", "a b c a:b a:c b:c a:b:c")],
)
def test_formulas_expand_as_in_r(formula, terms):
    assert [":".join(term) for term in random_terms(formula, "abc")] == terms.split()


@pytest.mark.parametrize("blocks", [2, 3, 4])
def test_a_few_random_blocks_leave_g_and_its_rank_as_fixed_ones_do(flies, blocks):
    flies["block"] %= blocks
    flies[TRAITS] += 3 * np.random.default_rng(0).normal(size=(blocks, 3))[flies["block"]]
    result = fit(flies, random="line,block", rank_test="calibrated", replicates=99)
    assert_allclose(result.g, fit(flies, random="line", fixed="factor(block)").g, atol=0.05)
    assert np.isfinite(result.heritabilities).all()
    assert result.rank == 3


@pytest.mark.parametrize("seed", range(8))
def test_as_many_traits_as_lines_give_a_semidefinite_g(seed):
    table = simulate_lines(np.zeros((6, 6)), lines=6, members=10, seed=seed)
    result = heritas.gmatrix(table, random="line", replicates=39)
    assert (result.structure, result.converged) == ("semidefinite", True)
    assert result.eigenvalues.min() == pytest.approx(0, abs=1e-6)
    assert result.rank is not None


def test_a_term_called_g_does_not_hide_g(flies):
    table, grm = people(count=160)
    grm = replace(grm, name="G", notes=("Of the GRM.",))
    result = fit(
        flies.assign(IID=table.IID), traits="trait1", grm=grm, random="line", genetic="line"
    )
    assert result.matrix("G").estimate == result.covariances["line"]
    assert "Of the GRM." in result.notes


def test_a_status_is_on_the_observed_scale(flies):
    (note,) = fit(flies.assign(ill=1 + (flies.trait1 > 0)), traits="ill", random="line").notes
    assert "observed scale" in note


def test_the_id_column_is_no_trait(flies):
    result = fit(
        flies.assign(fly=range(160)), traits=None, id="fly", random="line", fixed="age,block"
    )
    assert list(result.traits) == TRAITS


def test_fixed_effects_by_trait_and_aliased_ones(gappy):
    clean = fit(gappy, random="line", fixed="factor(block),age@trait1")
    gappy["months"] = 12 * gappy["age"]
    gappy["trait1"] += gappy["age"] + (gappy["block"] == 2)
    lists = dict.fromkeys(TRAITS, "factor(block)") | {"trait1": "factor(block),age,months"}
    result = fit(gappy, random="line", fixed=lists)
    assert_allclose(result.g, clean.g, atol=1e-6)
    assert "aliased: months" in repr(result)

    gappy.loc[gappy["trait1"].first_valid_index(), "age"] = np.nan
    fewer = fit(gappy, random="line", fixed="age@trait1,block")
    assert np.subtract(clean.trait_counts, fewer.trait_counts).tolist() == [1, 0, 0]
    assert "factor(block)" in repr(fewer)


def test_a_constant_trait_is_left_out_and_a_weak_one_has_no_correlation(flies):
    flies["trait2"] -= 0.8 * flies.groupby("line")["trait2"].transform("mean")
    result = fit(flies.assign(trait3=2.0), random="line")
    assert result.traits == ("trait1", "trait2")
    assert np.isfinite(result.g).all()
    assert np.isnan(result.genetic_correlations.estimate[0, 1])
    assert "correlations with trait2 are missing" in repr(result)


def test_a_record_with_only_a_constant_trait_is_not_counted(flies):
    flies.loc[:39, TRAITS] = np.nan
    assert fit(flies.assign(trait3=2.0), random="line").n == 120


def test_nine_traits_on_100_samples_end_with_a_rank():
    table, grm = people(9, 100)
    result = heritas.gmatrix(table, grm=grm, replicates=39)
    assert result.converged
    assert result.structure == "semidefinite"
    assert "has rank" in repr(result)
    assert result.rank is not None


def test_traits_on_disjoint_samples(flies):
    flies.loc[::2, "trait1"] = flies.loc[1::2, "trait2"] = np.nan
    result = fit(flies, random="line", traits=TRAITS[:2], rank_test="calibrated")
    assert np.isfinite(result.g).all()
    assert np.isnan(result.residual[0, 1])
    assert (result.converged, result.rank) == (True, 2)
    sampled = fit(flies, random="line", traits=TRAITS[:2], gibbs=Gibbs(iterations=100, burn_in=0))
    assert np.isnan(sampled.correlations("residual").estimate[0, 1])
    assert np.isfinite(sampled.genetic_correlations).all()


def test_repeated_records_need_a_permanent_term():
    table, grm = people(count=80)
    twice = pd.concat([table, table], ignore_index=True)
    twice[TRAITS] += np.random.default_rng(4).normal(size=(160, 3))
    with pytest.raises(InputError, match=r"Repeated sample IDs.*add IID to --random"):
        fit(twice, grm=grm)
    result = fit(twice, grm=grm, random="IID", structure="semidefinite")
    assert result.terms == (grm.name, "IID", "residual")
    assert_allclose(np.diag(result.residual), 1, atol=0.4)


def test_one_trait_on_a_grm_is_heritas_reml():
    table, grm = people()
    covariate = table[["IID", "trait2"]].sample(290, random_state=0)
    (single,) = heritas.reml(grm, table[["IID", "trait1"]], qcovar=covariate)
    result = fit(table[::-1], traits="trait1", grm=grm, qcovar=covariate)
    assert_allclose(np.ravel(result.heritabilities), [single.h2, single.se], atol=1e-5)
    assert result.n == 290


def test_many_traits_are_tested_by_bisection():
    loadings = np.random.default_rng(5).normal(size=(14, 3))
    result = heritas.gmatrix(simulate_lines(loadings @ loadings.T, lines=80), random="line")
    assert result.rank == 3
    assert len(result.rank_test.dimensions) == 4


def test_likelihood_ratios_are_those_of_the_factor_analytic_fits(gappy):
    test = fit(gappy, random="line", rank_test="likelihood-ratio").rank_test
    likelihoods = [fit(gappy, random="line", structure=rank).log_likelihood for rank in range(4)]
    assert_allclose([d.statistic for d in test.dimensions], 2 * np.diff(likelihoods), atol=1e-4)


def test_gmax_projects_below_the_null_eigenvalues(flies):
    test = fit(flies, random="line", rank_test="sztepanacz-blows", replicates=500).rank_test
    assert (test.gmax_projections <= test.null_eigenvalues[:, 0]).all()


def test_many_fits_equal_single_ones(flies, gappy):
    for table in gappy, gappy.fillna(0.0):
        many = fit_many([table[TRAITS]], flies[["line"]].to_dict("list"))
        assert_allclose(many.covariances["line"][0], fit(table, random="line").g, atol=1e-6)


def test_fits_with_no_unstructured_maximum_end_as_semidefinite():
    design = line_design(50, 1 + np.arange(50) % 9)
    values = simulate_design(design, [np.zeros((5, 5)), np.eye(5)], datasets=2000)
    many = fit_many(values[[251, 277, 696, 996, 1133]], design)
    assert many.converged.all()
    assert many.fell_back.any()
    assert many.eigenvalues[many.fell_back].min() > -1e-12


def test_sampling_missing_values_equals_absorbing_them():
    """An effect of its own for a value removes it, by other code than that for a missing value."""
    table, grm = people(2, 100)
    gibbs = Gibbs("inverse-wishart", iterations=8000, burn_in=200, thin=2, chains=2)
    options = {"traits": TRAITS[:2], "grm": grm, "gibbs": gibbs}
    own = {f"own{row}": 1.0 * (table.index == row) for row in range(20)}
    gaps = table.assign(trait1=table["trait1"].mask(table.index < 20))
    first = fit(gaps, **options)
    second = fit(table.assign(**own), fixed={"trait1": list(own)}, **options)
    assert_allclose(first.g, second.g, atol=0.03)
    assert_allclose(first.residual, second.residual, atol=0.03)


def test_draws_do_not_depend_on_the_threads(gappy):
    gibbs = Gibbs(iterations=50, burn_in=0, thin=1)
    one, two = (fit(gappy, random="line", gibbs=gibbs, threads=count) for count in (1, 2))
    assert_allclose(one.posterior.draws, two.posterior.draws)
    assert "not mixed" in repr(one)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            {"trait3": lambda t: (t.trait1 + t.trait2).round(4)},
            {},
            "trait1, trait2, trait3 are lin",
        ),
        ({"trait3": lambda t: t.age}, {"fixed": "age"}, "explain all of trait3"),
        ({"trait3": lambda t: t.index // 4}, {}, "always share the value of trait3"),
        (
            {"sire": lambda t: (t.index // 4 - 9).where(t.index > 39, 0)},
            {"random": "sire"},
            "0 for 40",
        ),
        ({"dam": lambda t: t.line.mask(t.index < 3, "*")}, {"random": "dam"}, "Write NA"),
        ({}, {"random": "line/block*age"}, "both / and"),
        ({"trait1": "tall"}, {}, "'tall'"),
        ({"line": "one"}, {}, "only one level"),
        ({"line": range(160)}, {}, "its own level"),
        ({"line": None}, {}, "No record is left"),
        ({"vial": lambda t: t.line}, {"random": "line,vial"}, "group the records alike"),
        ({}, {"fixed": "line"}, "absorbed by the fixed"),
        ({}, {"fixed": "age@block"}, "not among the traits"),
        ({}, {"random": "strain"}, "no column strain"),
        ({}, {"random": None}, "Name the random terms"),
        ({}, {"structure": 4}, "from 0 to 3"),
        ({}, {"genetic": "sire"}, "one of line"),
        ({}, {"replicates": 10}, "too few"),
        ({}, {"grm": np.eye(5) + 1}, "--id"),
        ({}, {"gibbs": Gibbs(df=2)}, "above 2"),
    ],
)
def test_faults_are_named(flies, change, options, message):
    with pytest.raises(InputError, match=message):
        fit(flies.assign(**change), **{"random": "line"} | options)


@pytest.mark.parametrize("further", ["", "--iterations 200 --rank-test sztepanacz-blows"])
def test_the_command(tmp_path, flies, further, command):
    flies.rename(columns={"trait1": "<b>$x$"}).to_csv(tmp_path / "flies.csv", index=False)
    words = (
        f"gmatrix --data {tmp_path}/flies.csv --random line --fixed age,block --out {tmp_path}/g"
    )
    command(f"{words} {further}", out=None)
    record = json.loads((tmp_path / "g.gmatrix.json").read_text())
    assert (list(record["covariances"]), record["rank"]) == (["line", "residual"], 3)
    assert_allclose(record["eigenvalues"], np.linalg.eigvalsh(record["covariances"]["line"])[::-1])
    rows = pd.read_csv(tmp_path / "g.gmatrix.tsv", sep="\t").query("quantity == 'h2'")
    assert_allclose(rows["estimate"], record["heritabilities"])
    assert "<b>$x$" not in (tmp_path / "g.html").read_text()
    assert (tmp_path / "g.gmatrix.draws.tsv").exists() == bool(further)


def test_a_table_without_a_header_is_named_as_in_other_commands(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, grm = people()
    table[["IID", *TRAITS]].to_csv("bare.txt", sep=" ", header=False, index=False)
    grm.write("k")
    command("gmatrix --pheno bare.txt --pheno-name 1,trait3 --grm k --rank-test none")
    assert json.loads((tmp_path / "out.gmatrix.json").read_text())["traits"] == TRAITS[::2]


def test_genotypes_give_the_fit_of_their_stored_grm(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view = simulate_genotypes(200, 220, maf=(0.01, 0.5))
    write_plink_files("c", view.samples, view.variants, [view.calls()])
    simulate_traits(view, h2=0.5, traits=2)[20:].to_csv("c.csv", index=False)
    view.samples.to_frame()[:190].to_csv("some.csv", index=False)
    heritas.grm(view.filter(maf=0.05)).write("k")
    heritas.grm(view.filter(max_maf=0.2)).write("rare")

    def run(words):
        command(f"gmatrix --data c.csv --rank-test none {words}")
        return json.loads((tmp_path / "out.gmatrix.json").read_text())

    monkeypatch.setattr("heritas.report.gmatrix.figures", lambda _: {})
    built, stored = run("--bfile c --maf 0.05"), run("--grm k")
    assert_allclose(built["G"], stored["G"], atol=1e-6)
    assert any("MAF" in count["step"] for count in built["counts"])
    several = run("--grm k,rare --keep some.csv")
    assert (list(several["covariances"]), several["n"]) == (["k", "rare", "residual"], 170)
    assert "Give one of" in command("gmatrix --data c.csv --grm k --bfile c", 2)
    assert "need a GRM" in command("gmatrix --data c.csv --random FID --keep some.csv", 2)


def test_families_taken_as_lines_are_noted_and_other_terms_shown(flies):
    chicks = flies.rename(columns={"line": "dam"})
    assert "--relatives full-sibs" in str(fit(chicks, random="dam"))
    result = fit(chicks, random="dam,block", relatives="full-sibs")
    assert "--relatives" not in str(result)
    assert "Share of block" in str(result)
    assert f"{result.shares('block').estimate[0]:.3f} (" in str(result)


def test_true_asks_for_the_usual_sampler(flies):
    usual = fit(flies, traits="trait1", random="line", gibbs=Gibbs())
    assert fit(flies, traits="trait1", random="line", gibbs=True).g == usual.g


@pytest.mark.parametrize("has_grm", [False, True])
def test_fixed_effects_are_generalised_least_squares(gappy, has_grm):
    table, grm = people(count=160)
    data = gappy.assign(IID=table.IID, age=gappy.age + 1e6, trait2=gappy.trait2 * 1e4 + 1e7)
    kinship = grm.to_numpy()[:160, :160] if has_grm else np.equal.outer(*[data.line.to_numpy()] * 2)
    term = {"grm": grm} if has_grm else {"random": "line"}
    result = fit(data, fixed="factor(block),age@trait2", fixed_effects=True, **term)

    blocks = np.column_stack([np.ones(160), *(data.block == level for level in (2, 3, 4))])
    design = block_diag(blocks, np.column_stack([blocks, gappy.age]), blocks)
    values = data[TRAITS].to_numpy().T.ravel()
    seen = ~np.isnan(values)
    covariance = np.kron(result.g, kinship) + np.kron(result.residual, np.eye(160))
    weighted = np.linalg.solve(covariance[np.ix_(seen, seen)], design[seen])
    inverse, shift = np.linalg.inv(design[seen].T @ weighted), np.eye(13)
    shift[4, 8] = -1e6
    effects = result.fixed_effects
    assert effects.effect[4:9].tolist() == ["intercept", "block=2", "block=3", "block=4", "age"]
    assert_allclose(effects.estimate, shift @ inverse @ weighted.T @ values[seen], rtol=1e-5)
    assert_allclose(effects.se, np.sqrt(np.diag(shift @ inverse @ shift.T)), rtol=1e-5)
    assert_allclose(result.to_frame().query("term == 'fixed'").se, effects.se)
    assert "block=4" in gmatrix_page(result)


def test_a_measurement_given_as_a_factor_names_the_option_it_came_from(flies):
    data = flies.assign(weight=np.linspace(0, 1, len(flies)))
    with pytest.raises(InputError, match=r"too many for categories\. For a slope, --fixed"):
        fit(data, random="line", fixed="factor(weight)")
