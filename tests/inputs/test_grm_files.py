import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heritas
from heritas import InputError
from heritas.memory import using_memory
from heritas.relatedness import VariantModel, component_grms, group_matrix, threshold_by_subsampling
from twins import relatedness as twin
from twins.genotypes import random_calls

IDS = ["007", "7", "1e5", "NA", *(f"s{number}" for number in range(26))]


@pytest.fixture
def calls():
    return random_calls(np.random.default_rng(1), 30, 200, 0.05, 0.1)


@pytest.fixture
def grm(calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = heritas.grm(heritas.open_genotypes(calls, samples=IDS))
    result.write("g")
    return result


def write_text_grm(grm, lines=None):
    rows, columns = np.tril_indices(len(grm))
    entries = zip(rows + 1, columns + 1, grm.variant_counts, grm.values, strict=True)
    text = "".join(["{}\t{}\t{:.6e}\t{:.6e}\n".format(*entry) for entry in entries][:lines])
    Path("g.grm.gz").write_bytes(gzip.compress(text.encode()))


@pytest.mark.parametrize("path", ["g", "g.grm", "g.grm.bin", "g.grm.id"])
def test_a_round_trip(grm, path):
    read = heritas.read_grm(path)
    assert list(read.samples.iid) == IDS
    np.testing.assert_array_equal(read.values, grm.values)
    np.testing.assert_array_equal(read.variant_counts, grm.variant_counts)


def test_a_grm_can_overwrite_its_own_files(grm):
    heritas.read_grm("g").filter(remove=["7"]).write("g")
    kept = np.delete(np.arange(30), 1)
    np.testing.assert_array_equal(heritas.read_grm("g").to_numpy(), grm.to_numpy()[kept][:, kept])


def test_without_counts_it_is_read_but_not_merged(grm):
    Path("g.grm.N.bin").unlink()
    np.testing.assert_array_equal(heritas.read_grm("g").values, grm.values)
    with pytest.raises(InputError, match=r"\.grm\.N\.bin"):
        heritas.merge_grms(["g", grm])


def test_earlier_counts_do_not_outlive_their_grm(grm):
    heritas.read_grm(grm.to_frame()).write("g")
    assert heritas.read_grm("g").variant_counts is None


def test_the_text_layout(grm):
    write_text_grm(grm)
    Path("g.grm.bin").unlink()
    assert heritas.read_grm("g").values == pytest.approx(grm.values, rel=1e-6)
    write_text_grm(grm, 400)
    with pytest.raises(InputError, match="400 of the 465"):
        heritas.read_grm("g")


def test_mphs_layout_under_the_same_suffix(grm):
    Path("m.grm.iid").write_text("\n".join(IDS))
    by_columns = (grm.to_numpy() * 200)[np.triu_indices(30)].astype(np.float32)
    Path("m.grm.bin").write_bytes(
        np.int32(30).data.tobytes() + np.r_[200, by_columns].astype("f4").tobytes()
    )
    assert heritas.read_grm("m").values == pytest.approx(grm.values, abs=1e-6)


def test_a_row_slice_gives_both_sizes(grm):
    Path("g.grm.id").write_text("".join(f"{name}\t{name}\n" for name in IDS[20:]))
    grm.values[210:].tofile("g.grm.bin")
    with pytest.raises(InputError, match=r"1,020 bytes.*need 220.*parts"):
        heritas.read_grm("g")


def test_an_entry_that_is_not_finite_names_its_pair(grm):
    grm.values[4] = np.nan
    grm.write("g")
    with pytest.raises(InputError, match="7 and 1e5"):
        heritas.read_grm("g")


@pytest.mark.parametrize("suffix", ["bin", "N.bin", "id", "gz"])
@given(seed=st.integers(0, 2**32 - 1))
def test_damage_never_crashes_and_truncation_is_an_error(grm, suffix, seed):
    rng = np.random.default_rng(seed)
    grm.write("g")
    write_text_grm(grm)
    path, name = Path(f"g.grm.{suffix}"), "g.grm.gz" if suffix == "gz" else "g"
    content = np.frombuffer(path.read_bytes(), np.uint8).copy()
    path.write_bytes(content[: rng.integers(len(content) - 8)].tobytes())
    with pytest.raises(InputError):
        heritas.read_grm(name)
    content[rng.integers(len(content), size=4)] = rng.integers(256, size=4)
    path.write_bytes(content.tobytes())
    with suppress(InputError):
        heritas.reml(name, rng.normal(size=30))


def test_grms_in_different_orders_are_realigned(calls, grm):
    rng = np.random.default_rng(2)
    genotypes = heritas.open_genotypes(calls, samples=IDS)
    first, second = (heritas.grm(genotypes.select_variants(np.arange(k, 200, 2))) for k in (0, 1))
    shuffled = second.select_samples(rng.permutation(30))
    assert heritas.merge_grms([first, shuffled]).values == pytest.approx(grm.values, abs=1e-6)
    y = pd.Series(rng.normal(size=30), IDS)
    fits = [heritas.reml([first, other], y, constrain=True) for other in (second, shuffled)]
    assert fits[0].h2 == fits[1].h2


def test_degenerate_variants_and_a_pair_with_nothing_in_common(calls):
    calls[:, :3] = [0, np.nan, 1]
    calls[0, :100] = calls[1, 100:] = np.nan
    grm = heritas.grm(heritas.open_genotypes(calls, samples=IDS))
    assert twin.largest_error(grm.to_numpy(), twin.grm(calls)[0]) < 1e-6
    assert grm.counts[-1].removed + grm.variants == 200
    assert "007 and 7" in grm.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "#CHROM\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n1\t2\tA\tB\t0.3\t9\n1\t0\tB\tA\t0.2\t9\n",
        " CHR SNP A1 A2 MAF NCHROBS\n 1 0 A B 0.2 9\n 1 2 B A 0.3 9\n 1 1 C T 0.1 9\n",
        "0\tA\t0.2\n2\tA\t0.7\n",
    ],
)
def test_supplied_frequencies_follow_their_alleles(calls, tmp_path, text):
    (tmp_path / "p.txt").write_text(text)
    grm = heritas.grm(calls, frequencies=tmp_path / "p.txt")
    expected, _ = twin.grm(calls[:, [0, 2]], frequency=np.array([0.2, 0.7]))
    assert twin.largest_error(grm.to_numpy(), expected) < 1e-6


def test_a_fit_that_cannot_fit_is_refused_with_the_figure(grm):
    with using_memory("100M"), pytest.raises(InputError, match=r"needs about [\d.]+ MB.*100\.0 MB"):
        heritas.reml(grm, np.arange(30.0), solver="exact")


def test_weights_are_found_by_name_among_several_columns(calls):
    weights = np.linspace(1, 5, 200)
    table = pd.DataFrame({"CHR": 7, "weight": weights, "SNP": range(200)})
    assert (
        twin.largest_error(
            heritas.grm(calls, weights=table).to_numpy(), twin.grm(calls, weights)[0]
        )
        < 1e-6
    )
    with pytest.raises(InputError, match="several columns"):
        heritas.grm(calls, weights=table.rename(columns={"weight": "info"}))


def test_a_family_column_beside_an_index_of_iids_is_no_trait(grm):
    table = pd.DataFrame({"FID": range(30), "y": np.sin(np.arange(30))}, pd.Index(IDS, name="IID"))
    assert [estimate.trait for estimate in heritas.reml(grm, table)] == ["y"]


def test_the_same_grm_is_not_merged_twice(grm):
    grm.write("copy")
    with pytest.raises(InputError, match=r"GRMs 1 and 2 of the list \(G and copy\) are the same"):
        heritas.merge_grms([grm, "copy"])


def test_additive_and_dominance_grms_are_not_merged_in_silence(calls, grm):
    genotypes = heritas.open_genotypes(calls, samples=IDS)
    dominance = heritas.grm(genotypes, coding="dominance")
    with pytest.raises(InputError, match="G and D are of different kinds"):
        heritas.merge_grms([grm, dominance])
    dominance.write("d")
    with pytest.raises(InputError, match="d is not, as when it is a dominance GRM"):
        heritas.merge_grms([grm, "d"])
    first, second = (heritas.grm(genotypes.select_variants(np.arange(k, 200, 2))) for k in (0, 1))
    assert "dominance" in heritas.merge_grms([first, "d"]).notes[0]
    assert heritas.merge_grms([first, second]).notes == ()


def test_an_asymmetric_array_is_not_taken_for_genotypes(grm):
    one_entry = grm.to_numpy()
    one_entry[1, 0] = 0.75
    for square in one_entry, abs(one_entry), np.tril(abs(one_entry)):
        with pytest.raises(InputError, match=r"symmetric, .* 0 and 1 is 0\.75 below the diagonal"):
            heritas.reml(square, np.arange(30.0))
    dosages = np.random.default_rng(0).uniform(0, 2, (30, 30))
    assert heritas.reml(dosages, np.arange(30.0))[0].components[0].variants == 30


def test_alleles_that_are_numbers_match_their_frequencies(calls, tmp_path):
    variants = pd.DataFrame(
        {"id": [f"rs{n}" for n in range(200)], "allele": "1", "other_allele": "2"}
    )
    view, file = heritas.open_genotypes(calls, variants=variants), tmp_path / "p.txt"
    file.write_text("rs0 1 0.2\nrs2 2 0.3\n")
    expected, _ = twin.grm(calls[:, [0, 2]], frequency=np.array([0.2, 0.7]))
    assert twin.largest_error(heritas.grm(view, frequencies=file).to_numpy(), expected) < 1e-6
    file.write_text("rs0 A 0.2\nrs2 G 0.3\n")
    with pytest.raises(InputError, match="of the alleles A, G, but the same variants have 1"):
        heritas.grm(view, frequencies=file)


def test_values_that_are_indexed_by_variant_id_are_aligned(calls):
    values = np.linspace(0.1, 0.9, 200)
    backwards = pd.Series(values, list(map(str, range(200))))[::-1]
    for keyword, named in (
        ("weights", backwards),
        ("weights", backwards.to_frame()),
        ("frequencies", backwards),
    ):
        expected = heritas.grm(calls, **{keyword: values}).values
        np.testing.assert_array_equal(heritas.grm(calls, **{keyword: named}).values, expected)
    with pytest.raises(InputError, match="not just one column"):
        heritas.grm(calls, weights=pd.DataFrame({"weight": values}))


def test_a_frame_may_name_its_samples_in_the_columns_alone(grm):
    frame = grm.to_frame().reset_index(drop=True)
    assert heritas.read_grm(frame).samples.iid.tolist() == IDS


def test_z_is_x_with_the_sexes_exchanged(calls):
    def on(chromosome, sex, **settings):
        view = heritas.open_genotypes(
            calls, variants=pd.DataFrame({"chromosome": [chromosome] * 200})
        )
        view.source.sex[:] = sex
        return heritas.grm(view, coding="x", **settings).values

    sex = np.repeat([1, 2], [10, 20])
    np.testing.assert_array_equal(on("chrZ", sex), on("X", 3 - sex))
    with pytest.raises(InputError, match="sex"):
        on("X", 0, frequencies=np.full(200, 0.3))


def test_vanradens_dominance_sums_unstandardised_products(calls):
    calls = np.nan_to_num(calls)
    p = calls.mean(axis=0) / 2
    codes = np.choose(calls.astype(int), [-2 * p**2, 2 * p * (1 - p), -2 * (1 - p) ** 2])
    expected = codes @ codes.T / ((2 * p * (1 - p)) ** 2).sum()
    found = heritas.grm(calls, coding="dominance", scaling="vanraden").to_numpy()
    assert twin.largest_error(found, expected) < 1e-6


def test_a_memory_limit_may_be_a_float(calls, grm):
    with using_memory(3e8):
        heritas.write_grm(calls, "banded")
    np.testing.assert_allclose(heritas.read_grm("banded").values, grm.values, atol=1e-6)


def test_bad_arguments_are_named(calls, grm):
    for message, request in {
        "list of one or more": lambda: heritas.merge_grms([]),
        "one label for each of the 30": lambda: group_matrix(grm.samples, [1, 2], "cage"),
        "--threshold": lambda: heritas.write_grm(calls, "out", threshold=np.nan),
        "seed": lambda: threshold_by_subsampling(calls, seed=-1),
        "no weight": lambda: heritas.grm(calls, weights=np.zeros(200)),
    }.items():
        with pytest.raises(InputError, match=message):
            request()


def test_the_first_part_is_not_a_grm(calls, tmp_path):
    for parts in 1, 2:
        heritas.write_grm(calls, tmp_path / "g", part=(1, parts))
    assert len(heritas.read_grm(tmp_path / "g.part_1_1")) == 30
    with pytest.raises(InputError, match=r"one of the 2 parts .* --join"):
        heritas.read_grm(tmp_path / "g.part_2_1")


def test_a_model_for_more_variants(calls):
    model = VariantModel.single(201)
    with pytest.raises(InputError, match="made for 201 variants"):
        component_grms(heritas.open_genotypes(calls), model)
    with pytest.raises(InputError, match="made for 201 variants"):
        heritas.reml(calls, np.arange(30.0), components=model)
