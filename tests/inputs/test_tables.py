"""Tables and lists, saved as people and programs save them."""

import gzip
import io
import os
import signal
import threading
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from heritas import InputError, read_table
from heritas.io.delimited import read_rows
from heritas.io.frames import sample_list, sample_table
from heritas.io.layout import find_layout
from heritas.io.tables import read_path_list, read_variant_list
from heritas.samples import Samples

IDS = ["007", "7", "1e5", "NA", "x"]
SAMPLES = Samples(np.array(IDS, dtype=object), np.array(list("abcde"), dtype=object))
VALUES = np.array([[0.5, 1], [np.nan, 2], [-1.25, 3], [2.75, np.nan], [0.125, 5]])
BODY = "a 007 0.5 1\nb 7 NA 2\nc 1e5 -1.25 3\nd NA 2.75 NA\ne x 0.125 5\n"
CLEAN = "FID IID height weight\n" + BODY
LINES = CLEAN.splitlines()
CSV, TSV = CLEAN.replace(" ", ","), CLEAN.replace(" ", "\t")


def each_line(edit):
    return "".join(edit(number, line) + "\n" for number, line in enumerate(LINES))


def quoted(line, separator):
    return separator.join(f'"{cell}"' for cell in line.split())


WITH_HEADER = {
    "spaces": CLEAN,
    "tabs": TSV,
    "commas": CSV,
    "commas and spaces": CLEAN.replace(" ", ", "),
    "semicolons": CLEAN.replace(" ", ";"),
    "semicolons and decimal commas": CLEAN.replace(" ", ";").replace(".", ","),
    "tabs and decimal commas": TSV.replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(".", ","),
    "quoted decimal commas": each_line(lambda _, line: quoted(line.replace(".", ","), ",")),
    "aligned": each_line(lambda _, line: "".join(f"{cell:>9}" for cell in line.split())),
    "tabs mixed with spaces": each_line(lambda n, line: line.replace(" ", "\t", n % 3)),
    "pasted": each_line(lambda _, line: line.replace(" ", "\t").replace("\t", " ", 1)),
    "quotes": each_line(lambda _, line: quoted(line, ",")),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": TSV.replace("\n", "\r"),
    "BOM": "\ufeff" + CSV,
    "no last newline": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of commas": CSV.replace("\n", "\n,,,\n"),
    "trailing tabs": TSV.replace("\n", "\t\n"),
    "some trailing commas": each_line(lambda n, line: line.replace(" ", ",") + "," * (n == 3)),
    "empty first column": each_line(lambda _, line: "," + line.replace(" ", ",")),
    "title": "Field trial\n" + CLEAN,
    "title as wide as the table": "Field trial of 2024\n\n" + CLEAN,
    "title with a quote": 'Pots of 5"\n' + CSV,
    "padded title": "Field trial,,,\n,,,\n" + CSV,
    "comments": "## source=scale\n# weighed twice\n" + CLEAN,
    "hash": "#" + TSV,
    "hash and space": "# " + CLEAN,
    "lower case": CLEAN.replace("FID IID", "fid iid"),
    "other ID names": CLEAN.replace("FID IID", "herd tag"),
    "no FID": "#" + each_line(lambda _, line: line.split(" ", 1)[1]),
    "IDs last": each_line(lambda _, line: " ".join(line.split()[2:] + line.split()[:2])),
    "R's row names": each_line(lambda n, line: f'"{n}" {line}' if n else line),
    "pandas' index": each_line(lambda n, line: f"{n or ''},{line.replace(' ', ',')}"),
    "blank for missing": CSV.replace(",NA,2\n", ",,2\n").replace(",NA\n", ",\n"),
    "dot for missing": CLEAN.replace("NA 2\n", ". 2\n").replace("NA\n", "NaN\n"),
    "shuffled": "\n".join([LINES[0], *LINES[:0:-1]]),
}
WITHOUT_HEADER = {
    "spaces": BODY,
    "BOM and commas": "\ufeff" + BODY.replace(" ", ","),
    "no FID": "".join(line.split(" ", 1)[1] + "\n" for line in LINES[1:]),
    "FID 0": "".join("0" + line[1:] + "\n" for line in LINES[1:]),
    "title": "Field trial\n\n" + BODY,
    "comment": "# weighed in 2024\n" + BODY,
    "missing first": "\n".join([LINES[2], LINES[1], *LINES[3:]]),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_clean(data, names=("height", "weight")):
    table = sample_table(data, SAMPLES, "trait")
    assert table.names == list(names)
    assert (table.positions >= 0).all()
    np.testing.assert_array_equal(table.values.to_numpy(float)[table.positions], VALUES)


@pytest.mark.parametrize("layout", WITH_HEADER)
def test_layouts_with_a_header(save, layout):
    assert_clean(save(WITH_HEADER[layout]))
    assert_clean(read_table(save(WITH_HEADER[layout])))


@pytest.mark.parametrize("layout", WITHOUT_HEADER)
def test_layouts_without_a_header(save, layout):
    assert_clean(save(WITHOUT_HEADER[layout]), ["trait1", "trait2"])
    assert_clean(read_table(save(WITHOUT_HEADER[layout])), ["V1", "V2"])


def test_gzip(save):
    assert_clean(save(gzip.compress(CLEAN.encode()), "table.txt.gz"))


def test_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN], daemon=True).start()
    assert_clean(pipe)


def test_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes on the trial"])
    sheet = book.create_sheet("Data")
    sheet.append(["Field trial"])
    sheet.append(LINES[0].split())
    for fid, iid, values in zip(SAMPLES.fid, [7, 7, *IDS[2:]], VALUES, strict=True):
        sheet.append([fid, iid, *(None if np.isnan(value) else value for value in values)])
    sheet["B3"].number_format = "000"
    book.save(tmp_path / "table.xlsx")
    assert_clean(tmp_path / "table.xlsx")
    book.copy_worksheet(sheet)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="several sheets: Data, Data Copy"):
        read_table(tmp_path / "table.xlsx")


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("row", ["f y 0.5", "f y 0.5 1 2"])
@pytest.mark.parametrize("line", [2, 4, 3000])
def test_a_row_of_the_wrong_width_is_named(save, separator, row, line):
    lines = [LINES[0], *(f"f i{number} 0.5 NA" for number in range(3000))]
    lines.insert(line - 1, row)
    with pytest.raises(InputError, match=rf"table.txt, line {line}: [35] columns where the header"):
        read_table(save("\n".join(lines).replace(" ", separator)))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t", "is empty"),
        (LINES[0], "t", "no rows of data"),
        ("a 007\n" + BODY, "t", "line 1: 2 columns"),
        (CLEAN.encode("utf-16"), "t", "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "t", "not UTF-8"),
        (CLEAN.replace("x", "é").encode("cp1252"), "t", "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "t.gz", "Cannot read"),
        (CLEAN.replace("weight", "height"), "t", "more than one column named height"),
        (CSV.replace("1e5", ""), "t", "after that of 7 has no sample ID"),
        ("IID;y\n7;987\nx;1.234\n", "t", "decimals or thousands"),
        (CLEAN + LINES[1], "t", "Repeated sample IDs in .*: a 007"),
        ("FID IID y\nq r 1\n", "t", "IDs in the first: a 007, .* In the second: q r"),
    ],
)
def test_errors_name_their_cause(save, content, name, message):
    with pytest.raises(InputError, match=message):
        sample_table(save(content, name), SAMPLES, "trait")


def test_a_first_row_with_text_is_not_lost_as_a_header(save):
    table = sample_table(save(BODY.replace("0.5 1", "tall heavy")), SAMPLES, "trait")
    assert table.values.iloc[0].tolist() == ["tall", "heavy"]
    ids = ["A", "B", *map(str, range(9))]
    assert sample_list(save("\n".join(ids)), Samples.named("A12")).iid.tolist() == ids
    assert read_variant_list(save("\n".join(ids)), pd.Series(ids)).all()


def test_two_columns_without_a_header(save):
    assert read_table(save("f a\nf b\n")).columns.tolist() == ["FID", "IID"]
    assert read_table(save("a 12\nb NA\n")).columns.tolist() == ["IID", "V1"]


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "absent")
    with pytest.raises(InputError, match="Is a directory"):
        read_table(tmp_path)


def test_tables_without_ids_keep_their_names_and_types(save):
    table = read_table(save("strength,batch,plot\n62.8,A,01\n60.1,NA,02\n"), text=["plot"])
    assert table["strength"].tolist() == [62.8, 60.1]
    assert table["batch"].isna().tolist() == [False, True]
    assert table["plot"].tolist() == ["01", "02"]


def test_text_far_down_a_numeric_column(save):
    rows = "".join(f"i{number},{number}\n" for number in range(300_000))
    assert read_table(save(f"IID,y\n{rows}last,oops\n"))["y"].iloc[-1] == "oops"


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.set_index(["FID", "IID"]),
        lambda frame: frame.drop(columns="FID").set_index("IID").rename_axis(None),
        lambda frame: frame.drop(columns="FID").rename(columns={"IID": "tag"}),
        lambda frame: frame.drop(columns=["FID", "IID"]),
    ],
)
def test_pandas_objects(form):
    assert_clean(form(SAMPLES.to_frame().assign(height=VALUES[:, 0], weight=VALUES[:, 1])))


def test_arrays_are_in_the_samples_order():
    assert_clean(VALUES, ["trait1", "trait2"])
    with pytest.raises(InputError, match="4 rows and no IDs, but there are 5 samples"):
        sample_table(VALUES[1:], SAMPLES, "trait")
    with pytest.raises(InputError, match="IDs or row numbers"):
        sample_table(pd.DataFrame(VALUES).dropna(), SAMPLES, "trait")


@pytest.mark.parametrize(
    "content",
    ["007\nNA\n", "a 007\nd NA\n", "\ufeffFID,IID\r\na,007\r\nd,NA\r\n", "#IID\n007\n\nNA\n007"],
)
def test_sample_lists(save, content):
    assert sample_list(save(content), SAMPLES).iid.tolist() == ["007", "NA"]


@pytest.mark.parametrize(
    "content",
    ["rs1\nrs3\n", "SNP\r\nrs1\r\nrs3", "rs1 rs3", "rs1 0.1\nrs3 0.2", "1 rs1 .\n1 rs3 ."],
)
def test_variant_lists(save, content):
    found = read_variant_list(save(content), pd.Series(["rs1", ".", "rs3", "rs4"]))
    assert found.tolist() == [True, False, True, False]


def test_path_lists(save, tmp_path):
    save("", "my data.grm.id")
    paths = read_path_list(save('\ufeff# bins\r\n"my data"\r\n\r\n/some where/b \r\n'))
    assert list(map(str, paths)) == [str(tmp_path / "my data"), "/some where/b"]


def test_a_zstd_table_in_frames_or_cut_short(tmp_path):
    zstandard = pytest.importorskip("zstandard")
    data = zstandard.compress(CLEAN.encode()) + zstandard.compress(b"f y 1 2\n")
    (path := tmp_path / "table.zst").write_bytes(data)
    assert len(read_table(path)) == 6
    path.write_bytes(data[:-9])
    with pytest.raises(InputError, match="cut short"):
        read_table(path)


def test_an_interrupt_is_not_taken_for_a_ragged_table():
    class Interrupted(io.BytesIO):
        def read1(self, size=-1):
            signal.default_int_handler(signal.SIGINT, None)

        read = read1

    layout = find_layout(io.BytesIO(CLEAN.encode()), "table", None)
    stream = Interrupted(CLEAN.encode())
    with (
        mock.patch("heritas.io.delimited._check_widths") as check,
        pytest.raises(KeyboardInterrupt),
    ):
        read_rows(stream, "table", layout)
    check.assert_not_called()
