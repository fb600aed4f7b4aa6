import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from heritas import _core
from heritas._core import CellKind
from heritas.io.sumstats_text import keys_of, place_keys
from twins import sumstats as twin


@given(
    seed=st.integers(0, 10**6),
    variants=st.integers(1, 1500),
    annotations=st.integers(1, 4),
    weighting=st.sampled_from([None, 0, 900]),
    is_one_study=st.booleans(),
)
def test_block_moments(isa, seed, variants, annotations, weighting, is_one_study):
    rng = np.random.default_rng(seed)
    scores = rng.gamma(1, 3, (variants, annotations)) - 0.5
    studies = [[rng.normal(size=variants), rng.uniform(500, 1500, variants)] for _ in range(2)]
    columns = [scores.sum(axis=1), rng.random(variants), *studies[0], *studies[not is_one_study]]
    is_used = rng.random(variants) < 0.8
    edges = np.r_[0, np.sort(rng.integers(variants + 1, size=2)), variants]
    if weighting is not None:
        weighting = rng.uniform(0.5, 1.5, 3).tolist(), rng.uniform(0, 1e-4, 3).tolist(), weighting
    own = weighting and _core.Weighting(*weighting)
    expected = twin.block_moments(scores, columns, is_used, weighting, edges)
    moments = _core.block_moments(scores, columns, is_used, own, edges).reshape(expected.shape)
    np.testing.assert_allclose(moments, expected, rtol=1e-9, atol=1e-9)


@given(st.lists(st.integers(-5, 60)), st.lists(st.integers(-5, 60)))
def test_index_finds_the_first_position(keys, wanted):
    found = _core.KeyIndex(np.array(keys, np.int64)).find(np.array(wanted, np.int64))
    assert found.tolist() == [keys.index(key) if key and key in keys else -1 for key in wanted]


@settings(max_examples=100)
@given(
    values=st.lists(st.floats(-1e99, 1e99).filter(lambda v: not 0 < abs(v) < 1e-99), min_size=1),
    style=st.sampled_from(["{!r}", "{:.3f}", "{:+E}", '"{:g}"']),
    delimiter=st.sampled_from("\t,; "),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_numbers_are_read_as_python_reads_them(values, style, delimiter, ending):
    cells, decimal = [style.format(value) for value in values], "," if delimiter == ";" else "."
    text = ending.join(f'"a{delimiter}b"{delimiter} {cell.replace(".", decimal)}' for cell in cells)
    layout = _core.TextLayout(delimiter, decimal, 2, ["NA"])
    read, rows, fault = _core.parse_columns(text.encode(), layout, [(1, CellKind.number)])
    assert fault is None
    expected = [float(cell.strip('"')) for cell in cells]
    np.testing.assert_allclose(read[0, :rows].view(np.float64), expected, rtol=1e-14)


@settings(max_examples=200)
@given(st.text('0123456789.eE-+"\t \r\n:chrX\u2212', max_size=30), st.sampled_from("\t "))
def test_any_text_fits_the_room_that_is_counted_for_it(text, delimiter):
    layout = _core.TextLayout(delimiter, ".", 1, ["NA"])
    for kind in CellKind.__members__.values():
        read, rows, _ = _core.parse_columns(text.encode(), layout, [(0, kind)])
        assert rows <= read.shape[1] == len(text.splitlines())


def test_names_of_places():
    places = keys_of(["1:500", "chr1_500_A_G", "01:500:T:C", "X:7", "rs5", "."], CellKind.place)
    chromosomes = keys_of(["1.0", "Chr1", "chr01", "23", "0", "NA"], CellKind.chromosome)
    assert places.tolist() == place_keys(chromosomes, np.array([500] * 3 + [7] * 3)).tolist()
    assert len(set(places)) == 3
