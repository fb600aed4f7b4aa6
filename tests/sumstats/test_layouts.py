"""One scan, written as each program writes it and as people save it."""

import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import special

import heritas
from heritas import InputError
from heritas.io.sumstats import read_statistics

# Each column is NAME:what it holds. A is the effect allele and B the other.
LAYOUTS = {
    "GWAS-SSF": "chromosome:chr base_pair_location:bp effect_allele:A other_allele:B beta:beta "
    "standard_error:se effect_allele_frequency:f p_value:p rsid:id n:n",
    "PLINK 2": "#CHROM:chr POS:bp ID:id REF:ref ALT:alt A1:A TEST:add OBS_CT:n BETA:beta SE:se "
    "T_STAT:z P:p ERRCODE:dot",
    "PLINK 2, logistic": "#CHROM:chr POS:bp ID:id REF:ref ALT:alt PROVISIONAL_REF?:dot A1:A "
    "OMITTED:B FIRTH?:dot TEST:add OBS_CT:n OR:odds LOG(OR)_SE:se P:p",
    "PLINK 1": "CHR:chr SNP:id BP:bp A1:A A2:B TEST:add NMISS:n BETA:beta P:p",
    "GEMMA": "chr:chr rs:id ps:bp n_miss:one allele1:A allele0:B af:f beta:beta se:se p_wald:p",
    "REGENIE": "CHROM:chr GENPOS:bp ID:id ALLELE0:B ALLELE1:A A1FREQ:f INFO:one N:n TEST:add "
    "BETA:beta SE:se CHISQ:chi LOG10P:mlogp EXTRA:dot",
    "BOLT-LMM": "SNP:id CHR:chr BP:bp GENPOS:f ALLELE1:A ALLELE0:B A1FREQ:f F_MISS:f BETA:beta "
    "SE:se P_BOLT_LMM_INF:short_p P_BOLT_LMM:short_p",
    "SAIGE": "CHR:chr POS:bp MarkerID:place Allele1:B Allele2:A AC_Allele2:n AF_Allele2:f "
    "BETA:beta SE:se Tstat:f var:f p.value:p N_case:half N_ctrl:half",
    "METAL": "MarkerName:id Allele1:a Allele2:b Weight:n Zscore:z P-value:p Direction:sign",
    "METAL, by SE": "MarkerName:place Allele1:a Allele2:b Effect:short_beta StdErr:short_se "
    "P-value:p Direction:sign TotalSampleSize:n",
    "fastGWA": "CHR:chr SNP:id POS:bp A1:A A2:B N:n AF1:f BETA:beta SE:se P:p",
    "LDAK": "Predictor:id A1:A A2:B Direction:beta Stat:chi n:n",
    "LDAK, assoc": "Chromosome:chr Predictor:id Basepair:bp A1:A A2:B Wald_Stat:z Wald_P:p "
    "Effect:beta SD:se A1_Mean:f MAF:f",
    "ldsc": "SNP:id A1:A A2:B Z:z N:n",
    "other": "chr:chr pos:bp EA:A NEA:B b:beta se:se N:n",
    "other, with REF and ALT": "ID:id REF:ref ALT:alt A1:A BETA:beta SE:se N:n",
    "other, for ALT": "ID:id REF:B ALT:A BETA:beta SE:se N:n",
}


def written_as(layout, scan, seed=0):
    """With rows shuffled, and some alleles swapped and some on the other strand."""
    rng, rows = np.random.default_rng(seed), scan.to_frame("a")
    is_swapped, is_flipped = rng.random((2, len(rows))) < 0.3
    bases = np.array([["A", "G"], ["T", "C"]])[is_flipped * 1]
    effect, other = np.where(is_swapped, bases.T[::-1], bases.T)
    beta, se = rows["beta"] * (1 - 2 * is_swapped), rows["standard_error"]
    p = 2 * special.ndtr(-abs(beta / se))
    values = pd.DataFrame(
        {"chr": rows["chromosome"], "bp": rows["base_pair_location"], "id": rows["variant_id"]}
    ).assign(
        place=lambda t: "chr" + t["chr"] + ":" + t["bp"].astype(str) + ":" + other + ":" + effect,
        **{"A": effect, "B": other, "a": np.char.lower(effect), "b": np.char.lower(other)},
        **{"ref": bases[:, 0], "alt": bases[:, 1], "f": rows["effect_allele_frequency"]},
        **{"beta": beta, "se": se, "odds": np.exp(beta), "z": beta / se, "chi": (beta / se) ** 2},
        **{"p": p, "mlogp": -np.log10(p), "short_p": p.map("{:.1E}".format)},
        **{"short_beta": beta.round(3), "short_se": se.round(3), "n": 1500, "half": 750},
        **{"add": "ADD", "dot": ".", "one": 1, "sign": "+?-"},
    )
    names, sources = zip(*(column.split(":") for column in LAYOUTS[layout].split()), strict=True)
    return values[list(sources)].set_axis(names, axis=1).sample(frac=1, random_state=seed)


def h2(table, scores, **options):
    return heritas.ldsc(table, scores, **options).h2


def test_every_layout_gives_the_same_answer(scan, scores, tmp_path):
    paths = {layout: tmp_path / f"{place}.txt" for place, layout in enumerate(LAYOUTS)}
    for seed, (layout, path) in enumerate(paths.items()):
        delimiter = " " if layout in ("REGENIE", "LDAK") else "\t"
        written_as(layout, scan, seed).to_csv(path, sep=delimiter, index=False)
    sizes = dict.fromkeys(("BOLT-LMM", "GEMMA", "LDAK, assoc"), 1500)
    result = heritas.ldsc(paths, scores, n=sizes | {"ldsc": None})
    expected = heritas.ldsc(scan, scores)["a"]
    for estimate in result:
        assert estimate.details["source"]["layout"] == estimate.trait.split(",")[0]
        assert [estimate.h2, estimate.se] == pytest.approx([expected.h2, expected.se], rel=1e-9)
    for first, second in combinations(LAYOUTS, 2):
        pair = result.correlation(first, second)
        assert (pair.rg, pair.variants) == (pytest.approx(1, abs=1e-3), 5000)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("quoted.csv", {"quoting": 1}),
        (
            "excel.csv",
            {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        ),
        ("from_r.txt.gz", {"sep": " ", "quoting": 2, "index": True, "index_label": False}),
    ],
)
def test_as_people_save_it(scan, scores, tmp_path, name, options):
    table = written_as("fastGWA", scan)
    table.to_csv(tmp_path / name, **{"index": False} | options)
    assert h2(tmp_path / name, scores) == pytest.approx(h2(table, scores), rel=1e-12)


def test_p_values_beyond_floating_point(tmp_path):
    path = tmp_path / "tiny.txt"
    path.write_text("SNP BETA P N\na -1 1e-2134 9\nb 1 0 9\nc 1 1 9\nd NA 0.05 9\ne 2 0.05 9\n")
    z = read_statistics(path, "tiny", {}).z
    assert (special.log_ndtr(z[0]) + np.log(2)) / np.log(10) == pytest.approx(-2134)
    np.testing.assert_allclose(z[1:], [np.inf, 0, np.nan, 1.959964], atol=1e-6)


def test_a_p_of_zero_falls_back_on_the_effect(scan, scores):
    table = written_as("METAL, by SE", scan)
    table.loc[table["P-value"].idxmin(), "P-value"] = 0
    assert heritas.ldsc(table, scores)[0].variants == len(table)


def test_rows_that_are_left_out_are_counted(scan, scores):
    table = written_as("REGENIE", scan).reset_index(drop=True)
    clean = table[15:]
    table.loc[:1, ["ID", "GENPOS"]] = "absent", 1
    table.loc[2:4, ["BETA", "CHISQ", "LOG10P"]] = np.nan
    table.loc[5:8, "N"] = 900
    table["INFO"] = np.where(table.index.isin(range(9, 14)), 0.5, 1)
    messy = pd.concat([table, table[14:15], table[:7].assign(TEST="AGE")])
    estimate = heritas.ldsc(messy, scores)[0]
    assert [count.removed for count in estimate.counts] == [7, 2, 3, 5, 2, 4]
    assert estimate.variants == estimate.counts[-1].remaining == len(clean)
    assert estimate.h2 == pytest.approx(h2(clean, scores), rel=1e-12)


def test_columns_can_be_named(scan, scores):
    table = written_as("ldsc", scan)
    renamed = table.rename(columns={"SNP": "locus", "N": "people"})
    with pytest.raises(InputError, match=r"neither names nor positions.*locus.*--columns"):
        h2(renamed, scores)
    assert h2(renamed, scores, columns={"id": "locus", "n": "people"}) == h2(table, scores)
    with pytest.raises(InputError, match="no study has such a column"):
        h2(table, scores, columns={"n": "people"})


def test_a_named_sample_size_outranks_counts_of_cases(scan, scores):
    table = written_as("SAIGE", scan).assign(Neff=1000)
    named = [{}, {"n": "Neff"}, {"effective_n": "Neff"}]
    assert [heritas.ldsc(table, scores, columns=own)[0].n for own in named] == [1500, 1000, 1000]


@pytest.mark.parametrize(
    ("layout", "change", "message"),
    [
        ("BOLT-LMM", lambda t: t, "no sample size.*--n"),
        ("GEMMA", lambda t: t, "no sample size.*--n"),
        ("other", lambda t: t.assign(pos=t["pos"] + 17), "genome builds"),
        (
            "ldsc",
            lambda t: t.assign(SNP="x" + t["SNP"]),
            r"such as xv\d.*name variants differently",
        ),
        ("other", lambda t: t.assign(b=np.exp(t["b"])), "odds_ratio=b"),
        ("other", lambda t: t.assign(se=["?", *t["se"][1:]]), r"line 2: se is '\?'"),
        ("ldsc", lambda t: t.assign(Z=t["Z"] ** 2).rename(columns={"Z": "P"}), "above 1"),
        ("ldsc", lambda t: t[:0], "no rows"),
        ("ldsc", lambda t: t[:150], "Only 150 variants"),
    ],
)
def test_faults_are_named(scan, scores, layout, change, message):
    with pytest.raises(InputError, match=message):
        h2(change(written_as(layout, scan)), scores)


def test_a_short_row_names_its_line(scores, tmp_path):
    rows = [f"v{number}\t0.5\t100" for number in range(1, 400)]
    (tmp_path / "cut.tsv").write_text("\n".join(["SNP\tZ\tN", *rows, "", "v400\t0.2"]))
    with pytest.raises(InputError, match=r"cut.tsv, line 402: 2 columns"):
        h2(tmp_path / "cut.tsv", scores)


def test_references_as_folders_and_prefixes(folder, scores, tmp_path):
    study = folder / "scan.a.tsv"
    scores.write(tmp_path / "whole")
    (tmp_path / "split").mkdir()
    for path in (folder / "ld").iterdir():
        shutil.copy(path, tmp_path / "split" / f"base.{path.name}")
    shutil.copy(folder / "ld/2.l2.ldscore.gz", tmp_path / "split/base.2_old.l2.ldscore.gz")
    expected = h2(study, tmp_path / "whole")
    assert expected == pytest.approx(h2(study, scores), rel=1e-3)
    for name in "split", "split/", "split/base.", "split/base.@", "whole.l2.ldscore.gz":
        if "@" in name:
            (tmp_path / "split/base.2_old.l2.ldscore.gz").unlink()
        assert h2(study, f"{tmp_path}/{name}", w_ld=folder / "ld") == expected
    (tmp_path / "split/base.2.l2.ldscore.gz").unlink()
    assert "chromosome 2" in heritas.ldsc(study, tmp_path / "split").notes[0]
    with pytest.raises(InputError, match=r"There is no file.*whole.l2.ldscore.gz"):
        h2(study, tmp_path / "hole")


def test_scores_in_any_letter_case_and_with_further_columns(folder, scores, tmp_path):
    study, prefix = folder / "scan.a.tsv", tmp_path / "ld"
    scores.write(prefix)
    expected, path = h2(study, prefix), tmp_path / "ld.l2.ldscore.gz"
    table = pd.read_csv(path, sep="\t").rename(columns=str.lower)
    table.assign(note="checked", batch=1).to_csv(path, sep="\t", index=False)
    assert h2(study, prefix) == expected
    (tmp_path / "ld.l2.M_5_50").write_text("NA")
    with pytest.raises(InputError, match="must hold a number"):
        h2(study, prefix)
    with pytest.raises(InputError, match=r"ref_ld takes the result of heritas\.ldscore"):
        h2(study, table)
