import numpy as np
import pytest

from heritas import InputError
from heritas.samples import Samples


def samples(text, origin="the data"):
    *fid, iid = np.array([name.split() for name in text.split(",")], dtype=object).T
    return Samples(iid, fid[0] if fid else None, origin)


@pytest.mark.parametrize(
    ("ours", "theirs", "positions"),
    [
        ("a 007,b 7,c 1e5,d NA", "NA,7,100000", [-1, 1, -1, 0]),
        ("a x,b y", "0 y,0 x", [1, 0]),
        ("a 1,b 1,b 2", "b 2,b 1", [-1, 1, 0]),
        ("b 1,b 2", "a 1,b 1,b 2", [1, 2]),
        ("a_x,b_y", "b y,a x", [1, 0]),
        ("a 1,b 1", "b_1,a_1", [1, 0]),
    ],
)
def test_matching(ours, theirs, positions):
    assert samples(ours).positions_in(samples(theirs)).tolist() == positions


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ("a x,b y", "a x,b y,a x", "Repeated sample IDs in theirs: a x"),
        ("x,x", "x", "Repeated sample IDs in ours: x"),
        ("a 1,b 1", "1,2", "Families in ours reuse the same IIDs, so theirs needs an FID"),
        ("x,y", "p,q", "IDs in the first: x, y. In the second: p, q"),
        ("07,08,09,10", "7,8,9,10", "leading zeros or letter case: 07 and 7"),
    ],
)
def test_refusals(ours, theirs, message):
    with pytest.raises(InputError, match=message):
        samples(ours, "ours").positions_in(samples(theirs, "theirs"))


def test_repeated_records_are_allowed_when_asked_for():
    assert samples("y,x,y").positions_in(samples("x,y"), repeats=True).tolist() == [1, 0, 1]
