"""Filters on the view, and what chromosome labels mean."""

import numpy as np
import pandas as pd
import pytest

from heritas import InputError, open_genotypes
from twins import genotypes as twin

CALLS = twin.random_calls(np.random.default_rng(2), 100, 80, missing=0.05, lowest_frequency=0.005)


def on(labels, calls=None):
    labels = labels.split()
    if calls is None:
        calls = np.tile(2.0 * (np.arange(100) % 2), (len(labels), 1)).T
    return open_genotypes(calls, variants=pd.DataFrame({"chromosome": labels}))


def labels_of(view):
    return " ".join(view.variants["chromosome"])


@pytest.mark.parametrize(
    ("labels", "autosome_num", "autosomes", "x"),
    [
        ("chr1 2L 1A scaffold_9 chrX Y XY MT chrM 0", None, "chr1 2L 1A scaffold_9", "chrX"),
        ("1 22 23 24 25 26", None, "1 22", "23"),
        ("1 23 26 29 X", None, "1 23 26 29", "X"),
        ("1 23 26 27 28", 26, "1 23 26", "27"),
        ("18 19 20 24", 18, "18", "19"),
        ("1 28 Z W", None, "1 28", "Z"),
    ],
)
def test_chromosome_rules(labels, autosome_num, autosomes, x):
    view = on(labels).autosomes(autosome_num)
    assert labels_of(view) == autosomes
    assert view.counts[0].removed == len(labels.split()) - view.shape[1]
    assert view.autosomes() is view
    assert labels_of(on(labels).x_chromosome(autosome_num)) == x


def test_a_heterozygous_y_stops_and_asks():
    view = on("1 " * 70 + "24 " * 10, CALLS)
    with pytest.raises(InputError, match=r"24 is PLINK's code for Y.* --autosome-num"):
        view.autosomes()
    assert [view.autosomes(number).shape[1] for number in (22, 24)] == [70, 80]


def test_choosing_chromosomes():
    view = on("chr1 2 3 4 23 2L")
    assert labels_of(view.filter(chromosomes="1,3-4,X")) == "chr1 3 4 23"
    assert labels_of(view.filter(chromosomes=[2, "2l"])) == "2 2L"
    with pytest.raises(InputError, match=r"No variant is left.* chromosomes chr1, 2, 3"):
        view.filter(chromosomes=7)


def test_filters_run_in_order_and_their_counts_add_up():
    options = {"mind": 0.08, "geno": 0.07, "maf": 0.02, "max_maf": 0.4, "mac": 5}
    view = open_genotypes(CALLS).filter(keep=range(90), remove=["3"], exclude=["0"], **options)
    calls = np.delete(CALLS[:90, 1:], 3, axis=0)
    calls = calls[np.isnan(calls).mean(axis=1) <= 0.08]
    calls = calls[:, np.isnan(calls).mean(axis=0) <= 0.07]
    minor = np.minimum(np.nansum(calls, axis=0), np.nansum(2 - calls, axis=0))
    maf = minor / (2 * np.isfinite(calls).sum(axis=0))
    calls = calls[:, (maf >= 0.02) & (maf <= 0.4) & (minor >= 5)]
    np.testing.assert_array_equal(view.dosages().T, calls)
    for unit, before, after in zip(("samples", "variants"), CALLS.shape, view.shape, strict=True):
        assert before - sum(c.removed for c in view.counts if c.unit == unit) == after
    assert view.filter(maf=0.02, geno=0.07) is view


@pytest.mark.parametrize("content", ["", "#FID IID\n", "nobody\n"])
def test_a_list_may_remove_nothing_but_not_keep_nothing(tmp_path, content):
    (path := tmp_path / "list").write_text(content)
    view = open_genotypes(CALLS)
    assert [count.removed for count in view.filter(remove=path, exclude=path).counts] == [0, 0]
    for option in "keep", "extract":
        with pytest.raises(InputError):
            view.filter(**{option: path})


def test_a_figure_at_its_threshold_passes():
    calls = np.full((50, 2), 2.0)
    calls[:7, 0], calls[:15, 1], calls[20:, 1] = 1, np.nan, 0
    assert open_genotypes(calls).filter(maf=0.07, mac=7, geno=0.3).shape == (50, 2)


def test_degenerate_variants_have_finite_summaries():
    calls = np.array([[0, np.nan, 1, 0], [0, np.nan, 1, 0], [0, np.nan, 1, 2]])
    view = open_genotypes(calls).filter(remove=["2"], hwe=1e-6)
    np.testing.assert_array_equal(view.summary.maf, [0, 0, 0.5, 0])
    np.testing.assert_array_equal(view.summary.variance, 0)


def test_imputation_quality_is_the_share_of_the_variance_left():
    calls = np.repeat([0, 1, 1, 2], 25)
    view = open_genotypes(np.column_stack([1 + (calls - 1) * r for r in (1, 0.9, 0.5)]))
    assert [view.filter(info=least).shape[1] for least in (0.2, 0.3, 0.9)] == [3, 2, 1]
    with pytest.raises(InputError, match="hard calls only"):
        open_genotypes(CALLS).filter(info=0.8)


def test_differential_missingness():
    calls, status = CALLS.copy(), np.arange(100) % 2
    calls[1:60:2, 7] = np.nan
    view = open_genotypes(calls).filter_differential_missingness(status, p=1e-5)
    assert set(range(80)) - set(view.variant_index) == {7}


@pytest.mark.parametrize("option", [{"maf": 5}, {"geno": -1}, {"hwe": np.nan}, {"mac": -1}])
def test_thresholds_are_checked(option):
    with pytest.raises(InputError, match="must"):
        open_genotypes(CALLS).filter(**option)


def test_arrays_as_other_libraries_give_them():
    missing = np.isnan(CALLS)
    for array in np.where(missing, -127, CALLS).astype(np.int8), np.ma.masked_invalid(CALLS):
        np.testing.assert_array_equal(open_genotypes(array).dosages().T, CALLS)
    with pytest.raises(InputError, match=r"from 0 to 2.* holds -1"):
        open_genotypes(CALLS - 1)


@pytest.mark.parametrize(("label", "haploid"), [("X", 1), ("23.0", 1), ("chrZ", 2)])
def test_hardy_weinberg_leaves_out_the_sex_with_one_copy(label, haploid):
    calls = np.repeat([0, 2, 0, 1, 2], [100, 100, 25, 50, 25])[:, None]
    view = on(label, calls)
    view.source.sex[:] = np.repeat([haploid, 3 - haploid], [200, 100])
    assert view.filter(hwe=0.5).shape == (300, 1)


def test_variants_may_be_listed_in_a_table():
    view = open_genotypes(CALLS, variants=pd.DataFrame({"id": [f"rs{n}" for n in range(80)]}))
    for table in view.variants[:5], view.variants[:5].set_index("id"):
        assert view.filter(exclude=table).variant_index.tolist() == list(range(5, 80))


def test_lists_that_would_remove_nothing_by_mistake(tmp_path):
    view = on("1 6")
    (tmp_path / "regions").write_text("5 44000000 51500000 r1\n6 25000000 33500000 MHC\n")
    for cause, option in {
        "select_variants": {"exclude": np.array([True, False])},
        "select_samples": {"remove": np.arange(100) < 5},
        "lists regions": {"exclude": tmp_path / "regions"},
    }.items():
        with pytest.raises(InputError, match=cause):
            view.filter(**option)


def test_frames_of_genotypes_as_pandas_holds_them():
    index = pd.MultiIndex.from_arrays([["f"] * 100, np.arange(100.0)])
    view = open_genotypes(pd.DataFrame(CALLS, index).astype("Int64"))
    np.testing.assert_array_equal(view.dosages().T, CALLS)
    assert view.samples.labels()[7] == "f 7"


def test_arrays_that_cannot_be_opened():
    with pytest.raises(InputError, match="array of numbers"):
        open_genotypes([[0, 1], [1]])
    with pytest.raises(InputError, match="'x' as its position"):
        open_genotypes(CALLS[:, :2], variants=pd.DataFrame({"position": ["1", "x"]}))
    with pytest.raises(InputError, match="a view has its own"):
        open_genotypes(on("1"), samples=range(100))
