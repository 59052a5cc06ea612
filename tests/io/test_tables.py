import bz2
import csv
import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from poisonlab.io import streams
from poisonlab.io.number_parsing import read_matrix
from poisonlab.io.readers import LogFile, open_table
from poisonlab.io.table import TableFormat
from poisonlab.io.writers import OUTPUT_SUFFIXES, write_table
from poisonlab.validation import InputError

TEXT = b"x,y\n1,2.5\n3,-4\n"
VALUES = [[1, 2.5], [3, -4]]


def read_values(source, names=("x", "y")):
    table = open_table(source, names)
    return read_matrix(table, [table.find_column("--column", name) for name in names])[0].tolist()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", zstd.compress),
        ("lz4", lambda content: pa.compress(content, "lz4", asbytes=True)),
    ],
)
def test_compressed_file_is_read_and_a_corrupt_one_is_refused(save_file, suffix, compress):
    assert read_values(save_file(compress(TEXT), f"table.csv.{suffix}")) == VALUES
    lines = b'{"x": 1, "y": 2.5, "z": NaN}\n\n{"y": -4, "x": "3"}\n'
    assert read_values(save_file(compress(lines), f"table.jsonl.{suffix}")) == VALUES
    with pytest.raises(InputError, match="cannot read"):
        read_values(save_file(compress(TEXT)[:-9], f"table.csv.{suffix}"))


def test_archive_must_hold_one_table(save_file, tmp_path):
    with tarfile.open(tmp_path / "table.tar.gz", "w:gz") as archive:
        archive.add(save_file(TEXT), "table.csv")
    assert read_values(tmp_path / "table.tar.gz") == VALUES
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("table.csv", TEXT)
        archive.writestr("__MACOSX/._table.csv", b"\0")
    assert read_values(path) == VALUES
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", TEXT)
    with pytest.raises(InputError, match="holds 2 files"):
        read_values(path)


@pytest.mark.parametrize(
    "text",
    [
        "Title, with, commas, in it\n\nx,y\n1,2.5\n3,-4\n",
        "Title;\n;\nx;y\n1;2,5\n3;-4\n",
        "x\ty\r1\t2.5\r3\t-4\r",
    ],
)
def test_header_is_found_without_column_names(save_file, text):
    table = open_table(save_file(text))
    assert (table.header, read_matrix(table, [0, 1])[0].tolist()) == (["x", "y"], VALUES)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$12.50", "$1,020.00", "-$3", "($4.25)", "0"], [12.5, 1020, -3, -4.25, 0]),
        (["12,50 €", "1.020,00\u00a0€", "−3 €"], [12.5, 1020, -3]),
        (["USD 5", "7.5 USD"], [5, 7.5]),
        (["6.1%", "0.7 %", "0"], [0.061, 0.007, 0]),
        (["Yes", " no", "TRUE", "f", "Y", "off", "1"], [1, 0, 1, 0, 1, 0, 1]),
        (["1'200.5", "1 300", "12,34,567"], [1200.5, 1300, 1234567]),
        (["1.250", "3"], [1.25, 3]),
        (["1,250", "3"], "row 2: .* decimals or thousands"),
        (["€1.250", "€3"], "row 2: .* decimals or thousands"),
        (["$1", "€2"], "row 3: .* unit differs"),
        (["6%", "4"], "row 3: .* unit differs"),
        (["2.5", "yes"], "row 3: 'x' is 'yes'"),
        (["yes", "maybe"], "row 3: 'x' is 'maybe'"),
        (["1", "< 10%"], "row 3: 'x' is '< 10%'"),
        (["1", "nan"], "row 3: 'x' is 'nan'"),
        (["1", "1e200"], "row 3: .* within"),
        (["True", ""], "row 3: 'x' is missing"),
    ],
)
def test_number_formats(save_file, cells, expected):
    path = save_file("x,note\n" + "".join(f'"{cell}",a\n' for cell in cells))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_values(path, ["x"])
    else:
        assert read_values(path, ["x"]) == [[value] for value in expected]


@pytest.mark.parametrize("seed", range(20))
def test_cells_equal_those_of_the_csv_module_across_chunk_boundaries(save_file, monkeypatch, seed):
    monkeypatch.setattr(streams, "FIRST_CHUNK_BYTES", 30)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 50)
    rng = np.random.default_rng(seed)
    choices = ["x^2", "007", "é", "", "x,y", 'say "hi"', "two\nlines"][: rng.integers(3, 8)]
    rows = rng.choice(choices, (40, 3)).tolist()
    text = io.StringIO()
    csv.writer(text, lineterminator=["\n", "\r\n"][seed % 2]).writerows([list("xyz"), *rows])
    table = open_table(save_file(text.getvalue()), ["x"])
    assert table.read_frame().fillna("").to_numpy().tolist() == rows
    cells = [cell or "" for block in table.iterate_blocks([1]) for cell in block.cells["1"]]
    assert cells == [row[1] for row in rows]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1,2,a\n1,2,5,a\n", "row 3: the header has 3 cells"),
        ("1,2,5,a\n1,2\n", "row 2: the header has 3 cells"),
        ("1,2,a\n1,2\n", "row 3: the header has 3 cells"),
        ('1,2,"open\n1,2,a\n1,2,"b"\n', "row 2: a quote"),
    ],
)
def test_malformed_row_is_refused_even_in_an_unused_column(save_file, body, message):
    with pytest.raises(InputError, match=message):
        read_values(save_file("x,y,note\n" + body))


@pytest.mark.parametrize("line", ['{"x": 1, "y"', '{"x": 1, "y": NaN}', "[1, 2]"])
@pytest.mark.parametrize("row_count", [1, 9])
def test_malformed_json_line_is_named(save_file, monkeypatch, line, row_count):
    monkeypatch.setattr(streams, "FIRST_CHUNK_BYTES", 50)
    with pytest.raises(InputError, match=f"row {row_count + 1}: "):
        read_values(save_file('{"x": 1, "y": 2}\n' * row_count + line, "events.log"))


def test_inch_marks_do_not_merge_rows(save_file):
    assert read_values(save_file('x,y,size\n1,2.5,5" tv\n3,-4,6" tv\n')) == VALUES


def test_sheet_row_of_errors_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["x", "y"], [1, 2], ["#N/A", "#N/A"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="row 3: 'x' is '#N/A'"):
        read_values(tmp_path / "table.xlsx")


def test_numeric_cell_among_text_ignores_the_decimal_option(tmp_path):
    pd.DataFrame({"x": [1.125, "2,5"]}).to_excel(tmp_path / "table.xlsx")
    assert read_values(LogFile(tmp_path / "table.xlsx", decimal=","), ["x"]) == [[1.125], [2.5]]


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
@pytest.mark.parametrize("file_format", [TableFormat(), TableFormat(";", ",", "utf-16")])
def test_written_floats_read_back_exactly(tmp_path, suffix, file_format):
    frame = pd.DataFrame({"x": [1.125, 2.375], "y": [0.1 + 0.2, -1e-9]})
    write_table(frame, path := tmp_path / f"table{suffix}", file_format)
    source = LogFile(path, file_format.encoding)
    assert read_values(source) == frame.to_numpy().tolist()
    assert read_values(source, ["x"]) == [[1.125], [2.375]]


def test_binary_column_is_refused_as_json(tmp_path):
    with pytest.raises(InputError, match="binary column 'x'"):
        write_table(pd.DataFrame({"x": [[b"a"]]}), tmp_path / "table.jsonl")


def test_sheet_keeps_long_decimal_ids_distinct(tmp_path):
    ids = [Decimal(10**18 + 1), Decimal(10**18 + 2)]
    write_table(pd.DataFrame({"id": ids}), tmp_path / "table.xlsx")
    assert open_table(tmp_path / "table.xlsx").read_frame()["id"].tolist() == list(map(str, ids))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 9, 2, name="event"),
        pd.Index(["u", "v"], name="user"),
        pd.Index([9, 4]),
        pd.MultiIndex.from_tuples([(1, "a"), (2, "b")], names=["day", "user"]),
    ],
)
def test_parquet_round_trip_keeps_the_index_and_types(tmp_path, index):
    frame = pd.DataFrame({"x": pd.array([1, None]), "y": [2.5, 3]}, index)
    frame.to_parquet(tmp_path / "source.parquet")
    table = open_table(tmp_path / "source.parquet")
    write_table(table.read_frame(), tmp_path / "copy.parquet", table.format)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "copy.parquet"), frame)


def test_parquet_string_view_is_read(tmp_path):
    columns = {"x": pa.array(["1", "3"], pa.string_view()), "y": [2.5, -4]}
    pq.write_table(pa.table(columns), path := tmp_path / "table.parquet")
    assert read_values(path) == VALUES
    assert open_table(path).read_frame().iloc[[1]]["x"].tolist() == ["3"]
