import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from heritas import InputError
from heritas.samples import Samples
from heritas.study import prepare_study

N = 60
SAMPLES = Samples.named(f"s{number}" for number in range(N))
Y = np.random.default_rng(1).normal(size=N)
SEX = np.arange(N) % 2


def design(pheno=Y, **options):
    study = prepare_study(SAMPLES, pheno, **options)
    return study.design(study.trait_names[0])


@pytest.fixture
def file_with(tmp_path):
    def file_with(first_cells, rest=Y):
        cells = [*first_cells, *rest[len(first_cells) :]]
        rows = [f"{iid},{cell}" for iid, cell in zip(SAMPLES.iid, cells, strict=True)]
        (tmp_path / "pheno.csv").write_text("\n".join(["IID,y", *rows]))
        return tmp_path / "pheno.csv"

    return file_with


def test_missing_codes_are_counted_and_zero_is_a_value(file_with):
    found = design(file_with(["NA", "NaN", ".", "", "-9", "-9.0", "0"]))
    np.testing.assert_allclose(found.y, [0, *Y[7:]], rtol=1e-12)
    assert [(c.step, c.removed, c.remaining) for c in found.counts] == [
        ("missing phenotype", 6, 54)
    ]
    assert found.notes == ("y: -9 was read as missing for 2 samples.",)


@pytest.mark.parametrize("cell", ["<0.1", "dead", "inf", '"1,234"', "#DIV/0!"])
def test_other_text_is_an_error_naming_the_cell(file_with, cell):
    with pytest.raises(InputError, match=r"Column y of .*pheno.csv has '.*' for sample s1,"):
        design(file_with([1.5, cell]))


def test_minus_nine_within_the_range_must_be_settled(file_with):
    path = file_with([-9], 10 * Y)
    with pytest.raises(InputError, match="--missing-code -9 if it means missing"):
        design(path)
    assert design(path, missing_code=-9).rows[0] == 1
    assert design(path, missing_code="NA").y[0] == -9


def test_other_missing_codes(file_with):
    with pytest.raises(InputError, match="--missing-code -999"):
        design(file_with([-999]))
    assert design(file_with(["-999.0"]), missing_code="-999").rows[0] == 1
    assert design(file_with(["dead"]), missing_code="dead").rows[0] == 1


@pytest.mark.parametrize(("missing", "control"), [(np.nan, 0), (-9, 0), (np.nan, 1), (0, 1)])
def test_case_control_codings_agree(missing, control):
    found = design(np.r_[missing, SEX[1:] + control], prevalence=0.1)
    np.testing.assert_array_equal(found.y, SEX[1:])
    assert (found.is_binary, found.prevalence) == (True, 0.1)


def test_prevalence_belongs_to_case_control_traits():
    counts = design(np.arange(N) % 3)
    assert not counts.is_binary
    assert "read as quantitative" in counts.notes[0]
    study = prepare_study(SAMPLES, np.c_[Y, SEX], prevalence=0.2)
    assert [study.design(name).prevalence for name in study.trait_names] == [None, 0.2]
    assert "--prevalence was not applied" in study.design("trait1").notes[0]
    with pytest.raises(InputError, match="not so of trait1"):
        design(prevalence=0.2)
    with pytest.raises(InputError, match="between 0 and 1"):
        design(SEX, prevalence=5)


def test_covariates_are_in_gctas_order_and_coding():
    batch = np.array([10, 9, 2])[np.arange(N) % 3]
    found = design(covar=pd.DataFrame({"batch": batch}), qcovar=pd.DataFrame({"age": Y**2}))
    assert found.names == ("intercept", "age", "batch=2", "batch=9")
    np.testing.assert_array_equal(found.x, np.c_[np.ones(N), Y**2, batch == 2, batch == 9])


def test_one_table_serves_all_three():
    table = SAMPLES.to_frame().assign(sex=SEX, y=Y, age=Y**2, z=-Y)
    study = prepare_study(SAMPLES, table, covar_columns="Sex", qcovar=table, qcovar_columns=[3])
    assert study.trait_names == ("y", "z")
    assert study.covariate_names == ("intercept", "age", "sex=1")
    assert prepare_study(SAMPLES, table, traits=[4, "y"]).trait_names == ("z", "y")
    with pytest.raises(InputError, match=r"no column 5 in .* it has 4: sex, y, age, z"):
        prepare_study(SAMPLES, table, traits=5)


def test_counts_add_up():
    table = SAMPLES.to_frame().assign(y=np.r_[np.nan, Y[1:]])[:-3]
    found = design(table, qcovar=np.r_[np.nan, np.nan, -9, Y[3:] ** 2])
    assert [count.removed for count in found.counts] == [3, 1, 2]
    assert found.counts[-1].remaining == len(found.rows) == N - 6


def test_aliased_columns_are_named_and_dropped():
    qcovar = pd.DataFrame({"constant": 0.1, "female": SEX, "male": 1 - SEX})
    site = np.where(np.arange(N) < 4, "c", np.where(np.arange(N) < 30, "a", "b"))
    covar = pd.DataFrame({"sex": SEX + 1, "site": site, "country": "UK"})
    found = design(np.where(site == "c", np.nan, Y), covar=covar, qcovar=qcovar)
    assert found.names == ("intercept", "female", "site=b")
    assert "constant, male, sex=2, site=c, country=UK" in found.notes[0]


def test_bad_scaling_is_not_collinearity():
    year = 1950.0 + np.arange(N) % 30
    qcovar = np.c_[year, year**2, year**3, 1e-12 * Y**2, 1.7e9 + Y**3]
    assert len(design(np.r_[np.nan, Y[1:]], qcovar=qcovar).columns) == 6


@given(st.integers(0, 2**32 - 1), st.floats(0, 0.95))
def test_kept_columns_are_the_first_basis_of_the_design(seed, missing):
    rng = np.random.default_rng(seed)
    qcovar = rng.integers(0, 2, (N, 4)) @ rng.integers(0, 2, (4, 5))
    traits = np.where(rng.random((N, 3)) < missing, np.nan, rng.normal(size=(N, 3)))
    study = prepare_study(SAMPLES, traits, qcovar=qcovar, covar=rng.integers(0, 20, N))
    for found in map(study.design, study.trait_names):
        if len(found.rows):
            x = study.covariates[found.rows]
            ranks = [0, *(np.linalg.matrix_rank(x[:, : end + 1]) for end in range(x.shape[1]))]
            np.testing.assert_array_equal(found.columns, np.flatnonzero(np.diff(ranks)))


def test_the_wrong_kind_of_column_names_the_other_option():
    with pytest.raises(InputError, match=r"'F' for sample s0.* with --covar"):
        design(qcovar=pd.Series(np.array(["F", "M"])[SEX]))
    with pytest.raises(InputError, match=r"60 different values .* with --qcovar"):
        design(covar=Y / 100)


def test_levels_as_people_type_them():
    def levels(first):
        return design(
            covar=pd.DataFrame({"site": [first, *["São Paulo", "Oslo"] * 29, "Oslo"]})
        ).names

    assert levels("Sa\u0303o\u00a0Paulo ") == levels("-9.0") == ("intercept", "site=São Paulo")
    with pytest.raises(InputError, match="letter case or a full stop: 'oslo', 'Oslo'"):
        levels("oslo")
    assert (
        "one sample each, which may be misspelt: 'Olso'"
        in design(covar=["Olso", *["Oslo"] * 59]).notes[0]
    )
    with pytest.raises(InputError, match="#REF! for sample s0"):
        levels("#REF!")


def test_constant_and_empty_traits_still_have_designs():
    traits = np.c_[np.ones(N), np.full(N, np.nan)]
    study = prepare_study(SAMPLES, traits, covar=SEX, trim=3, transform="standardise")
    assert [study.design(name).x.shape for name in study.trait_names] == [(N, 2), (0, 1)]


def test_added_covariates_come_last():
    study = prepare_study(SAMPLES, Y, covar=SEX).with_covariates(["PC1"], np.r_[np.nan, Y[1:] ** 2])
    assert study.design("trait1").names == ("intercept", "covar1=1", "PC1")
    assert np.isnan(study.covariates[0]).all()


def test_trimming_then_transforming():
    outlying = np.r_[40, Y[1:]]
    found = design(outlying, trim=4, transform="standardise")
    np.testing.assert_allclose(found.y, stats.zscore(Y[1:], ddof=1))
    assert found.counts[0].step == "phenotype beyond 4 SD"
    tied = Y.round(1)
    expected = stats.norm.ppf((stats.rankdata(tied) - 0.5) / N)
    np.testing.assert_allclose(design(tied, transform="rank").y, expected)
    rare = np.arange(N) == 0
    np.testing.assert_array_equal(design(rare, trim=3, transform="rank").y, rare)


@pytest.mark.parametrize("header", ["#IID", "IID"])
def test_plinks_missing_category(tmp_path, header):
    path, sites = tmp_path / "covar", np.r_[["NONE"] * 3, np.where(SEX[3:], "north", "south")]
    pd.DataFrame({header: SAMPLES.iid, "site": sites}).to_csv(path, sep="\t", index=False)
    if header == "IID":
        with pytest.raises(InputError, match="NONE, which PLINK 2 writes for a missing category"):
            design(covar=path)
        assert len(design(covar=path, missing_code="NA").y) == N
    found = design(covar=path, missing_code="NONE" if header == "IID" else None)
    np.testing.assert_array_equal(found.y, Y[3:])


def test_a_shared_prevalence_passes_over_no_two_valued_trait():
    study = prepare_study(SAMPLES, np.c_[Y, SEX, 2 * SEX - 1], prevalence=0.2)
    found = study.design("trait3")
    assert (found.is_binary, found.prevalence) == (True, 0.2)
    np.testing.assert_array_equal(found.y, SEX)
    for codes, shown in (SEX + 2, "2, 3"), (2 * SEX, "0, 2"), (np.arange(N) % 3 - 1, "-1, 0, 1"):
        with pytest.raises(InputError, match=f"trait2 .* takes only the values {shown}"):
            prepare_study(SAMPLES, np.c_[SEX, codes], prevalence=0.2)


def test_an_environment_is_not_a_measurement():
    table = pd.DataFrame({"y": Y, "age": 40 + np.arange(N) % 15})
    for options in {}, {"qcovar_columns": "age"}:
        with pytest.raises(InputError, match=r"15 different numbers .* --gxe is for categories"):
            prepare_study(SAMPLES, table, environments="age", **options)
    declared = prepare_study(SAMPLES, table, environments="age", covar_columns="age")
    assert list(declared.environments) == ["age"]


def test_a_random_term_is_not_also_fixed():
    cage = np.arange(N) % 6
    table = pd.DataFrame({"y": Y, "cage": cage, "room": cage // 2})
    for options in (
        {"groups": "cage", "environments": "cage"},
        {"groups": "cage", "covar": cage},
        {"groups": "room", "covar_columns": "cage"},
    ):
        with pytest.raises(InputError, match="cannot be a random term, since the fixed effects"):
            prepare_study(SAMPLES, table, **options)
    assert list(prepare_study(SAMPLES, table, groups="cage", covar_columns="room").groups) == [
        "cage"
    ]


def test_columns_in_a_comma_list():
    table = pd.DataFrame({"a": Y, "b": -Y, "mass, kg": Y**2})
    for text, names in (
        ("b, a", ["b", "a"]),
        ("mass, kg", ["mass, kg"]),
        ("a,3", ["a", "mass, kg"]),
    ):
        assert list(prepare_study(SAMPLES, table, traits=text).trait_names) == names
    with pytest.raises(InputError, match="Separate names with commas: a,b"):
        prepare_study(SAMPLES, table, traits="a b")


def test_traits_in_a_dict():
    by_id = dict(zip(SAMPLES.iid[::-1], Y[::-1], strict=True))
    for pheno in {"y": Y}, {"IID": list(by_id), "y": Y[::-1]}, by_id, {"y": by_id}:
        np.testing.assert_array_equal(design(pheno).y, Y)
    with pytest.raises(InputError, match="dict of trait columns does not make a table"):
        design({"a": Y, "b": Y[1:]})
    with pytest.raises(InputError, match="not a 0-dimensional set"):
        design({1.0, 2.0})
