"""Every genotype format gives the same view."""

import resource
import shutil
import sys

import numpy as np
import pytest

from heritas import InputError, grm, open_genotypes
from heritas.genotypes import quality
from heritas.io import pgen, vcf
from heritas.memory import using_memory

HARD = ["bed", "pgen", "bgen", "v11.bgen", "v13.bgen", "given.vcf", "z.vcf.gz", "b.bcf"]
SOFT = {"pgen": 0, "given.vcf": 0, "bgen": 4e-5, "ds.vcf.gz": 1e-4, "gp.vcf": 1e-4, "b.bcf": 0}
"""With the precision to which PLINK 2 writes each."""
NAN = np.nan


def assert_holds(view, expected, tolerance=0):
    np.testing.assert_allclose(view.dosages().T, expected, rtol=0, atol=tolerance)
    rng = np.random.default_rng(0)
    samples, variants = (rng.permutation(size)[: size // 2 + 1] for size in view.shape)
    part = view.select_samples(samples).select_variants(variants)
    expected = np.asarray(expected)[np.ix_(samples, variants)]
    np.testing.assert_allclose(part.dosages().T, expected, rtol=0, atol=tolerance)
    np.testing.assert_allclose(part.summary.called, np.isfinite(expected).sum(axis=0))
    assert view.dosages(slice(0)).shape == (0, view.shape[0])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(pgen, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(vcf, "rows_per_block", lambda _: 7)


@pytest.fixture
def copy(cohort, tmp_path):
    return shutil.copytree(cohort.folder, tmp_path / "copy")


@pytest.mark.parametrize("suffix", HARD)
def test_hard_calls(cohort, small_blocks, suffix):
    view = open_genotypes(cohort.folder / f"hard.{suffix}")
    assert not view.has_dosages
    assert_holds(view, cohort.calls)
    assert view.samples.iid[7] == "s7"
    assert view.variants.iloc[-1].tolist() == ["3", "v150", 0, 150, "C", "A"]


@pytest.mark.parametrize("suffix", SOFT)
def test_dosages(cohort, small_blocks, suffix):
    view = open_genotypes(cohort.folder / f"soft.{suffix}")
    assert view.has_dosages
    assert_holds(view, cohort.dosages, SOFT[suffix])
    np.testing.assert_allclose(view.summary.variance, np.nanvar(cohort.dosages, axis=0), atol=1e-4)
    rates = quality.sample_call_rates(view)
    np.testing.assert_allclose(rates, np.isfinite(cohort.dosages).mean(axis=1))


def test_a_bgen_too_large_to_spool_is_decoded_on_demand(cohort):
    with using_memory("100K"):
        soft, hard = (open_genotypes(cohort.folder / f"{name}.bgen") for name in ("soft", "hard"))
    assert (soft.has_dosages, hard.has_dosages) == (True, False)
    assert_holds(soft, cohort.dosages, SOFT["bgen"])


def test_every_format_gives_the_same_grm(cohort, plink2, tmp_path):
    expected = grm(cohort.calls).to_numpy()
    for chromosome in 1, 2, 3:
        start = f"--pfile {cohort.folder}/hard --chr {chromosome} --out c{chromosome}"
        for action in "--make-bed --export bgen-1.2", "--make-pgen --export vcf":
            plink2(tmp_path, f"{start} {action}")
    for suffix in "bed", "pgen", "bgen", "vcf":
        parts = [tmp_path / f"c{chromosome}.{suffix}" for chromosome in (1, 2, 3)]
        np.testing.assert_allclose(grm(parts).to_numpy(), expected, rtol=0, atol=1e-6)
    for suffix in HARD:
        found = grm(cohort.folder / f"hard.{suffix}").to_numpy()
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("suffix", ["pgen", "given.vcf", "b.bcf"])
def test_the_grm_of_dosages_matches_its_definition(cohort, suffix):
    mean = np.nanmean(cohort.dosages, axis=0)
    z = (cohort.dosages - mean)[:, mean % 2 > 0] / np.sqrt(mean * (1 - mean / 2))[mean % 2 > 0]
    called, z = np.isfinite(z).astype(float), np.nan_to_num(z)
    found = grm(cohort.folder / f"soft.{suffix}").to_numpy()
    np.testing.assert_allclose(found, z @ z.T / (called @ called.T), rtol=0, atol=1e-6)


def test_dosages_are_tested_by_plinks_hard_calls(cohort, plink2, tmp_path):
    plink2(tmp_path, f"--pfile {cohort.folder}/soft --make-bed --out called")
    views = open_genotypes(cohort.folder / "soft.pgen"), open_genotypes(tmp_path / "called")
    np.testing.assert_array_equal(*map(quality.hardy_weinberg, views))


def test_a_set_is_realigned_by_id(cohort, plink2, tmp_path):
    (tmp_path / "order").write_text("".join(f"s{number}\n" for number in range(60, -1, -1)))
    start = f"--pfile {cohort.folder}/hard"
    plink2(tmp_path, f"{start} --chr 1 --export vcf --out c1")
    plink2(tmp_path, f"{start} --chr 2 --indiv-sort file order --make-bed --out c2")
    plink2(tmp_path, f"{start} --chr 3 --make-pgen vzs --out c3")
    view = open_genotypes([tmp_path / name for name in ("c1", "c2", "c3")])
    assert (view.has_dosages, view.counts) == (False, ())
    assert_holds(view, cohort.calls)

    (tmp_path / "one").write_text("s0\n")
    plink2(tmp_path, f"--pfile {cohort.folder}/soft --chr 3 --remove one --make-pgen --out d3")
    view = open_genotypes([tmp_path / name for name in ("c1", "c2", "d3")])
    assert_holds(view, np.c_[cohort.calls[1:, :100], cohort.dosages[1:, 100:]])
    assert [(c.step, c.removed) for c in view.counts] == [("not in every genotype file", 1)]
    with pytest.raises(InputError, match="listed 2 times"):
        open_genotypes([tmp_path / "c2", tmp_path / "c2.bed"])


def test_multiallelic_sites_are_left_out_and_counted(write_vcf, plink2, tmp_path):
    records = [
        [1, "C", "R2=0.9", "GT", "0|1", "1|1", "0|0"],
        [1, "C,G", "R2=0.5", "GT", "0|2", "1|2", "0|0"],
        [1, "T", "R2=0.3", "GT", "0|0", "1|0", "./."],
    ]
    write_vcf(tmp_path / "m.vcf", records)
    plink2(tmp_path, "--vcf m.vcf --make-pgen --out m")
    with pytest.importorskip("bgen").BgenWriter(tmp_path / "m.bgen", 3, list("abc")) as writer:
        writer.add_variant("", "v1", "1", 1, ["A", "C"], np.eye(3)[[1, 2, 0]])
        writer.add_variant("", "v2", "1", 2, ["A", "C", "G"], np.eye(6)[[3, 4, 0]])
        writer.add_variant("", "v3", "1", 3, ["A", "T"], np.r_[np.eye(3)[:2], [[NAN] * 3]])
    for name in "m.bgen", "m.vcf", "m.pgen":
        view = open_genotypes(tmp_path / name)
        assert_holds(view, [[1, 0], [2, 1], [0, NAN]])
        assert [(c.step, c.removed, c.remaining) for c in view.counts] == [("multi-allelic", 1, 2)]
        if name != "m.bgen":
            assert view.filter(info=0.9).variants["id"].tolist() == ["v1"]
    both = open_genotypes([tmp_path / "m.vcf", tmp_path / "m.pgen"])
    assert [(c.removed, c.remaining) for c in both.counts] == [(2, 4)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("GT 0/1 1|0 ./1 .", [1, 1, NAN, NAN]),
        ("GT 1 0 0/1 .", [2, 0, 1, NAN]),
        ("GT 1 0 1 .", [2, 0, 2, NAN]),
        ("DS 0.25 . 2.001 0", [0.25, NAN, 2, 0]),
        ("GT:DS:GP 0/0:0.5:1,0,0 0/0:.:0.5,0.25,0.25 1/1 ./.:1.5", [0.5, 0.75, 2, 1.5]),
        ("GT:DS 1:0.75 0/1:0.75 .:0.5 .", [1.5, 0.75, 0.5, NAN]),
        ("GP 0.25,0.75 0,0,0 . 0,0.5,0.5", [1.5, NAN, NAN, 1.5]),
        ("GP 0,100,100 100,3,3 100,100,0 .", [0, 1.5, 2, NAN]),
        ("GT:GP 0/1:. 1/1:. 0/0:. ./.:.", [1, 2, 0, NAN]),
    ],
)
def test_vcf_fields(write_vcf, tmp_path, cells, expected):
    view = open_genotypes(write_vcf(tmp_path / "x.vcf", [["X", "C", ".", *cells.split()]]))
    np.testing.assert_allclose(view.dosages()[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("GT 0/0/1/1 0/0/0/0", "polyploid"),
        ("DS 2.5 0", "DS outside 0 to 2 .* at 1:2"),
        ("GT 0/0", "damaged or cut short, after 1:1"),
        ("GT 0/2 0/0", "allele that the site lacks at 1:2"),
    ],
)
def test_bad_vcf_records(write_vcf, tmp_path, cells, message):
    records = [[1, "C", ".", "GT", "0/0", "0/1"], [1, "C", ".", *cells.split()]]
    with pytest.raises(InputError, match=message):
        open_genotypes(write_vcf(tmp_path / "x.vcf", records))


@pytest.mark.parametrize("separator", "/|")
def test_males_x_and_phase_agree_across_formats(write_vcf, plink2, tmp_path, separator):
    cells = [cell.replace("/", separator) for cell in ("1", "0", "0/1", "1/1")] * 15
    write_vcf(tmp_path / "x.vcf", [["X", "C", ".", "GT", *cells]])
    (tmp_path / "sex.psam").write_text(
        "#IID SEX\n" + "".join(f"s{n} {sex}\n" for n, sex in enumerate("1122" * 15))
    )
    plink2(tmp_path, "--vcf x.vcf --psam sex.psam --lax-chrx-import --make-pgen --out x")
    plink2(tmp_path, "--pfile x --make-bed --export bgen-1.2 ref-first --out x")
    for suffix in "bed", "pgen", "bgen":
        view = open_genotypes(tmp_path / f"x.{suffix}").x_chromosome()
        assert not view.has_dosages
        assert view.dosages().tolist() == [[2, 0, 1, 2] * 15]
        assert view.sex.tolist() == [1, 1, 2, 2] * 15


def test_bgen_samples(copy):
    lines = (copy / "hard.sample").read_text().splitlines(keepends=True)
    (copy / "hard.sample").unlink()
    assert open_genotypes(copy / "hard.bgen").samples.iid[7] == "s7"
    (copy / "hard.v11.sample").rename(copy / "other")
    with pytest.raises(InputError, match="no sample IDs"):
        open_genotypes(copy / "hard.v11.bgen")
    assert open_genotypes(copy / "hard.v11.bgen", sample_file=copy / "other").shape == (61, 150)
    for kept, message in (
        (lines[:-1], "holds 61 samples, but .* lists 60"),
        (lines[:2] + lines[:1:-1], "another order"),
    ):
        (copy / "hard.sample").write_text("".join(kept))
        with pytest.raises(InputError, match=message):
            open_genotypes(copy / "hard.bgen")


def test_impossible_bgen_probabilities(tmp_path):
    path = tmp_path / "x.bgen"
    with pytest.importorskip("bgen").BgenWriter(path, 3, list("abc"), compression=None) as writer:
        writer.add_variant("", "v1", "1", 1, ["A", "C"], np.eye(3))
    path.write_bytes(path.read_bytes()[:-2] + bytes([200, 200]))
    with pytest.raises(InputError, match=r"damaged .* v1.* sum to more"):
        open_genotypes(path)


@pytest.mark.parametrize("name", ["hard.given.vcf", "soft.given.vcf"])
def test_no_room_for_the_spool(cohort, name):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match="Set TMPDIR"):
            open_genotypes(cohort.folder / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_untidy_fam_and_bim(cohort, copy):
    fam = "".join(f"0 {number:03} p q 0 -9{' extra' * (number % 3)}\r\n" for number in range(61))
    (copy / "hard.fam").write_text("\ufeff" + fam + "\r\n")
    (copy / "hard.bim").write_text("chr1 . 0 -9 A C more\n" * 149 + "chr1 NA NA 1e5 T A more")
    view = open_genotypes(copy / "hard")
    assert_holds(view, cohort.calls)
    assert view.samples.iid[7] == "007"
    assert view.variants.iloc[-1].tolist() == ["chr1", "NA", 0, 100_000, "T", "A"]


def without_lines(count):
    return lambda data: b"".join(data.splitlines(keepends=True)[:-count])


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("hard.bed", lambda data: data[:-1], "has 2,402 bytes, but .* need 2,403"),
        ("hard.bed", lambda data: data[:2] + b"\0" + data[3:], "sample-major"),
        ("hard.bed", lambda _: b"chr1\t1\t2\n", "not a PLINK .bed"),
        ("hard.bim", without_lines(1), "149 variants of"),
        ("hard.bim", lambda data: data.replace(b"\t9\t", b"\tnine\t"), "v9 has 'nine'"),
        ("hard.bim", lambda data: data[:-5], "line 150: 4 columns"),
        ("hard.fam", without_lines(1), "60 samples of"),
        ("hard.fam", lambda data: data.replace(b"s1\t", b"s2\t"), "Repeated sample IDs"),
        ("hard.psam", without_lines(1), "holds 61 samples, but .* lists 60"),
        ("hard.pvar", without_lines(1), "holds 150 variants, but .* lists 149"),
        ("hard.pgen", lambda data: data[:-1], "damaged or cut short"),
        ("hard.bgen", lambda data: data[:-1], "damaged or cut short"),
        ("hard.b.bcf", lambda data: data[:-28], "cut short"),
    ],
)
def test_files_that_disagree(copy, name, edit, message):
    (copy / name).write_bytes(edit((copy / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        open_genotypes(copy / name)


def test_a_fam_short_of_a_line_that_the_size_hides(cohort, plink2, tmp_path):
    (tmp_path / "one").write_text("s0\n")
    plink2(tmp_path, f"--pfile {cohort.folder}/hard --remove one --make-bed --out x")
    (tmp_path / "x.fam").write_bytes(without_lines(1)((tmp_path / "x.fam").read_bytes()))
    with pytest.raises(InputError, match="more than the 59 samples"):
        open_genotypes(tmp_path / "x")


def test_the_wrong_option_or_path(cohort):
    with pytest.raises(InputError, match=r"no file .*soft.bed. Did you mean --pfile"):
        open_genotypes(cohort.folder / "soft", format="bed")
    with pytest.raises(InputError, match="no genotypes at"):
        open_genotypes(cohort.folder / "absent")


def test_a_missing_extra_gives_the_install_command(cohort, monkeypatch):
    monkeypatch.setitem(sys.modules, "pgenlib", None)
    with pytest.raises(InputError, match=r"pip install 'heritas\[pgen\]'"):
        open_genotypes(cohort.folder / "hard.pgen")


def test_sample_and_variant_files_saved_by_other_tools(cohort, tmp_path):
    shutil.copy(cohort.folder / "hard.pgen", tmp_path)
    pvar = (cohort.folder / "hard.pvar").read_text()
    (tmp_path / "hard.pvar").write_text(pvar.replace("\tv1\t", "\tv1 \t"))
    people = "".join(f'"f"\t"s{number}"\t2.0\n' for number in range(61))
    (tmp_path / "hard.psam").write_text('"#FID"\t"iid"\t"Sex"\n' + people)
    view = open_genotypes(tmp_path / "hard").filter(extract=["v1"])
    assert (view.shape, view.samples.labels()[0], set(view.sex)) == ((61, 1), "f s0", {2})


@pytest.mark.parametrize(
    "header", ["#FID IID PAT MAT SEX PHENO1", "V1 V2 V3 V4 V5 V6", "0 1 2 3 4 5"]
)
def test_a_header_in_a_fam_is_not_a_sample(cohort, tmp_path, header):
    """With 61 samples, the .bed has the right size for 62."""
    for suffix in "bed", "bim":
        shutil.copy(cohort.folder / f"hard.{suffix}", tmp_path)
    people = (cohort.folder / "hard.fam").read_text().replace("\t", " ")
    (tmp_path / "hard.fam").write_text(f"{header}\n{people}")
    view = open_genotypes(tmp_path / "hard")
    assert view.samples.iid.tolist() == [f"s{number}" for number in range(61)]
