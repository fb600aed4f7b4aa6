import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from heritas import InputError, _core
from heritas.io.pedigree import read_pedigree
from heritas.samples import Samples

# 007 and 7 are unrelated; C and D are their offspring, E is of C and D, and NAN1 is E selfed.
IDS = Samples.named(["007", "7", "C", "D", "E", "NAN1"])
EXPECTED = [0.5, 0.5, 0.75, 0.75, 1.25, 1.625]
ROWS = ["007 0 0", "7 0 0", "C 007 7", "D 007 7", "E C D", "NAN1 E E"]


def table(rows=ROWS, order=(0, 1, 2), separator=" ", unknown="0"):
    cells = [[unknown if cell == "0" else cell for cell in row.split()] for row in rows]
    return "".join(separator.join(row[place] for place in order) + "\n" for row in cells)


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(ROWS[::-1]),
        table(ROWS[2:]),
        table([*ROWS, "C 7 007"]),
        table(unknown="NA", separator="\t"),
        table(unknown="*"),
        table(unknown="", separator=","),
        "animal,dam,sire\n" + table(order=(0, 2, 1), separator=","),
        "Sire;Dam;Animal\r\n" + table(order=(1, 2, 0), separator=";"),
        "Herd book\n\nID Father Mother\n" + table(),
        "tag bull cow\n" + table(),
        "#FID IID PAT MAT\n" + "".join(f"f {row}\n" for row in ROWS),
    ],
)
def test_every_layout_gives_the_same_relationships(tmp_path, text):
    (path := tmp_path / "pedigree.txt").write_text(text)
    term = _core.RandomTerm(*read_pedigree(path).ancestry_of(IDS)[:2])
    assert_allclose(term.multiply(np.eye(6))[-1], EXPECTED)


def test_fam_files_and_data_frames(tmp_path):
    (path := tmp_path / "a.fam").write_text("".join(f"f {row} 1 -9\n" for row in ROWS))
    assert set(read_pedigree(path).samples.iid) == set(IDS.iid)
    numbers = pd.DataFrame({"id": [3, 1], "sire": [1, np.nan], "dam": [2, np.nan]})
    for frame in numbers, numbers.set_index("id"):
        assert set(read_pedigree(frame).samples.iid) == {"1", "2", "3"}


@pytest.mark.parametrize("header", ["", "FID IID PAT MAT\n"])
def test_families_may_reuse_their_iids(tmp_path, header):
    rows = [f"{family} {row}\n" for family in "fg" for row in ROWS]
    (path := tmp_path / "a.fam").write_text(header + "".join(rows))
    both = Samples(np.tile(IDS.iid, 2), np.repeat(np.array(["f", "g"], dtype=object), 6))
    term = _core.RandomTerm(*read_pedigree(path).ancestry_of(both)[:2])
    assert_allclose(term.multiply(np.eye(12))[-1], [0] * 6 + EXPECTED)


def test_only_ancestors_are_kept_and_strangers_are_founders():
    pedigree = read_pedigree(pd.DataFrame(row.split() for row in ROWS))
    parents, levels, absent = pedigree.ancestry_of(Samples.named(["C", "stranger", "stranger"]))
    assert (len(parents), list(absent.iid)) == (4, ["stranger"])
    assert (parents[levels] >= 0).sum(axis=1).tolist() == [2, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(["007 E 0", *ROWS[1:]]), r"loop.*007 -> [CD] -> E"),
        (table([*ROWS, "F F 0"]), "F -> F"),
        (table([*ROWS, "E C 7"]), "E is in .* twice"),
        (table([*ROWS, "0 C D"]), "Row 7"),
        (table(order=(0, 1)), "three columns"),
        (table([f"f {row}" for row in ROWS], order=range(4)), "no header says"),
        ("tag sex bull cow\nC F 007 7\nD M 007 7\n", "no header says"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (path := tmp_path / "pedigree.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_pedigree(path)


@pytest.mark.parametrize("unknown", ["", "0.0"])
def test_parents_that_pandas_wrote_as_floats(tmp_path, unknown):
    path = tmp_path / "pedigree.csv"
    path.write_text(f"id,sire,dam\n1,{unknown},{unknown}\n2,{unknown},{unknown}\n3,1.0,2.0\n")
    pedigree = read_pedigree(path)
    assert pedigree.samples.iid.tolist() == ["1", "2", "3"]
    assert pedigree.parents.tolist() == [[-1, -1], [-1, -1], [0, 1]]
