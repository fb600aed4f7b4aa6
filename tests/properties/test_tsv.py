import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from heritas.io import tsv

cells = st.tuples(st.text('ab \t\n"é', max_size=3), st.floats(), st.integers(0, 9), st.floats())


@given(st.lists(cells, max_size=40), st.permutations(range(4)), st.booleans())
@settings(max_examples=60)
def test_tables_are_written_as_pandas_writes_them(monkeypatch, tmp_path, rows, order, is_exact):
    monkeypatch.setattr(tsv, "CELLS_AT_ONCE", 8)
    monkeypatch.setattr(tsv, "RUNS_AT_ONCE", 2)
    frame = pd.DataFrame(rows, columns=["id", "x", "n", "y\tz"])
    frame = frame.iloc[:, order]
    if not is_exact:
        frame = frame.replace([np.inf, -np.inf], np.nan)
    tsv.write_verbatim(frame, tmp_path / "out", nine_digits=not is_exact)
    digits = None if is_exact else "%.9g"
    expected = frame.to_csv(sep="\t", index=False, na_rep="NA", float_format=digits)
    assert (tmp_path / "out").read_bytes().decode() == expected
