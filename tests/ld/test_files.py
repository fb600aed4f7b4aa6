"""Annotations in, and ldsc's layout out."""

import gzip

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from twins import ld as twin

VARIANTS = 60


@pytest.fixture(scope="module")
def genotypes():
    rng = np.random.default_rng(0)
    calls = twin.linked_calls(rng, 200, VARIANTS, lowest_frequency=0.03)
    calls[:, 7] = 1
    variants = twin.random_map(rng, VARIANTS).assign(id=[f"rs{n}" for n in range(VARIANTS)])
    return heritas.open_genotypes(calls, variants=variants)


@pytest.fixture
def annot(genotypes):
    table = genotypes.variants[["chromosome", "position", "id", "cm"]]
    table = table.set_axis(["CHR", "BP", "SNP", "CM"], axis=1)
    return table.assign(base=1, coding=np.arange(VARIANTS) % 3 // 2, age=np.arange(VARIANTS) / 8)


LAYOUTS = {
    "full": lambda table: table,
    "thin": lambda table: table.iloc[:, 4:],
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "more rows": lambda table: pd.concat([table.assign(SNP="other"), table]),
    "lower case": lambda table: table.rename(columns=str.lower),
    "row numbers": lambda table: table.reset_index(names=""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("name", "separator"), [("a.annot.gz", "\t"), ("a.csv", ",")])
def test_annotations_follow_their_variants_through_a_filter(
    genotypes, annot, tmp_path, layout, name, separator
):
    LAYOUTS[layout](annot).to_csv(tmp_path / name, sep=separator, index=False)
    chosen = np.arange(VARIANTS) % 4 > 0
    result = heritas.ldscore(genotypes.select_variants(chosen), annotations=tmp_path / name)
    expected = annot.iloc[chosen, 4:].astype(float).reset_index(drop=True)
    pd.testing.assert_frame_equal(result.annotations, expected)
    np.testing.assert_array_equal(result.partitioned[:, 0], result.scores)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.iloc[1:], "no row .* for 1 of the 60 variants: rs0"),
        (lambda table: table.iloc[1:, 4:], "59 rows .* for 60 variants"),
        (lambda table: table.iloc[[0, *range(VARIANTS)]], "repeated: rs0"),
        (lambda table: table.iloc[:, :4], "no column of annotations"),
        (lambda table: table.assign(coding="exon"), "coding of variant rs0 is 'exon'"),
        (lambda table: table.assign(age=table.age.shift(-1)), "age of variant rs59 is missing"),
    ],
)
def test_bad_annotations_are_named(genotypes, annot, tmp_path, damage, message):
    damage(annot).to_csv(tmp_path / "a.annot", sep="\t", index=False, na_rep="NA")
    for given in tmp_path / "a.annot", damage(annot):
        with pytest.raises(InputError, match=message):
            heritas.ldscore(genotypes, annotations=given)


def test_annotations_need_a_header(genotypes, annot, tmp_path):
    annot.iloc[:, 4:].to_csv(tmp_path / "a.annot", sep="\t", index=False, header=False)
    with pytest.raises(InputError, match="needs a header"):
        heritas.ldscore(genotypes, annotations=tmp_path / "a.annot")


def test_the_files_hold_the_scored_variants(genotypes, annot, tmp_path):
    result = heritas.ldscore(genotypes, annotations=annot.rename(columns={"age": "allele age"}))
    result.write(tmp_path / "out")
    lines = gzip.decompress((tmp_path / "out.l2.ldscore.gz").read_bytes()).decode().splitlines()
    assert lines[0] == "CHR\tSNP\tBP\tbaseL2\tcodingL2\tallele_ageL2"
    assert [line.split()[1] for line in lines[1:]] == annot.SNP.drop(7).tolist()
    written = np.loadtxt(lines[1:], usecols=[3, 4, 5])
    np.testing.assert_allclose(written, result.partitioned[result.scored], atol=5e-4, rtol=0)
    assert (tmp_path / "out.l2.M").read_text() == "59\t20\t220.375\n"
    common = annot.iloc[genotypes.summary.maf > 0.0501, 4:].drop(7)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "out.l2.M_5_50"), common.sum())
