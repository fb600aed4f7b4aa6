"""A damaged binary file gives an InputError or usable values, and never a crash."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritas import InputError, open_genotypes, read_table

FILES = [
    *("hard.bed", "hard.pgen", "soft.pgen", "hard.bgen", "hard.v11.bgen", "hard.v13.bgen"),
    *("soft.bgen", "hard.b.bcf", "soft.b.bcf", "soft.ds.vcf.gz"),
]
seeds = st.integers(0, 2**32 - 1)


def cut(data, seed):
    return data[: np.random.default_rng(seed).integers(len(data))]


def corrupt(data, seed):
    """A few bytes, as often in the header as anywhere else."""
    rng = np.random.default_rng(seed)
    damaged = bytearray(data)
    for place in rng.integers(
        min(len(data), rng.choice([32, 512, len(data)])), size=rng.integers(1, 5)
    ):
        damaged[place] = rng.choice([0, 255, rng.integers(256)])
    return damaged


@pytest.fixture(scope="module")
def scratch(cohort, tmp_path_factory):
    return shutil.copytree(cohort.folder, tmp_path_factory.mktemp("damaged") / "copy")


def read_damaged(cohort, scratch, name, damage, seed):
    (scratch / name).unlink()  # An earlier example may still have it mapped.
    (scratch / name).write_bytes(damage((cohort.folder / name).read_bytes(), seed))
    return open_genotypes(scratch / name).dosages()


@pytest.mark.parametrize("name", FILES)
@given(seeds)
def test_truncation_is_always_an_error(cohort, scratch, name, seed):
    with pytest.raises(InputError, match=name):
        read_damaged(cohort, scratch, name, cut, seed)


@pytest.mark.parametrize("name", FILES)
@given(seeds)
def test_corruption(cohort, scratch, name, seed):
    try:
        dosages = read_damaged(cohort, scratch, name, corrupt, seed)
    except InputError:
        return
    assert not ((dosages < 0) | (dosages > 2)).any()


@pytest.fixture(scope="module", params=["xlsx", "csv.gz", "csv.xz", "csv.bz2", "csv.zst"])
def packed_table(request, tmp_path_factory):
    pytest.importorskip({"xlsx": "openpyxl", "csv.zst": "zstandard"}.get(request.param, "gzip"))
    path = tmp_path_factory.mktemp("packed") / f"table.{request.param}"
    table = pd.DataFrame({"IID": [f"s{number}" for number in range(40)], "y": np.arange(40) / 4})
    (table.to_excel if request.param == "xlsx" else table.to_csv)(path, index=False)
    return path, path.read_bytes(), table


@pytest.mark.parametrize("damage", [cut, corrupt])
@given(seeds)
def test_packed_tables(packed_table, damage, seed):
    path, data, table = packed_table
    path.write_bytes(damage(data, seed))
    try:
        found = read_table(path)
    except InputError:
        return
    # Zstandard keeps no checksum by default, so only its truncation can be seen.
    if damage is cut or path.suffix != ".zst":
        assert found.to_numpy().tolist() == table.to_numpy().tolist()
