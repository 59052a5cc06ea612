"""Writes a DataFrame so that it reads back unchanged, and no text in it becomes a formula."""

import datetime
import json
import math
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
from polars.datatypes import unpack_dtypes

from poisonlab.io.atomic import write_atomically
from poisonlab.io.formulas import escape_formulas
from poisonlab.io.number_parsing import format_numbers
from poisonlab.io.table import MAX_CELL_LENGTH, TableFormat
from poisonlab.validation import InputError

OUTPUT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
MAX_SHEET_ROWS, MAX_SHEET_CELL_LENGTH = 2**20 - 1, 2**15 - 1
# A spreadsheet keeps this many significant digits.
SHEET_DIGITS = 15
WRITTEN_ROWS = 2**17


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    file_format: TableFormat | None = None,
    number_columns: Collection[int] | None = None,
) -> int:
    """Write `frame` atomically and without its index, in the format of the suffix of `path`.

    Args:
        frame: The table.
        path: A file name that ends in one of `OUTPUT_SUFFIXES`.
        file_format: The conventions to keep: usually `Table.format` of the source.
        number_columns: The indices of the columns that take the decimal mark of `file_format`.
            The default is every column of floats.

    Returns:
        The number of cells that were given a leading apostrophe, which only CSV and TSV need.

    Raises:
        InputError: If the suffix is unknown, or if the format cannot hold some cell.
    """
    suffix, file_format = Path(path).suffix.lower(), file_format or TableFormat()
    if suffix not in OUTPUT_SUFFIXES:
        raise InputError(f"{path} must end in one of {', '.join(OUTPUT_SUFFIXES)}")
    if number_columns is None:
        number_columns = [i for i, dtype in enumerate(frame.dtypes) if dtype.kind == "f"]
    try:
        with write_atomically(path) as temporary_path:
            if suffix == ".parquet":
                _write_parquet(frame, temporary_path, file_format.pandas_metadata)
            elif suffix == ".xlsx":
                _write_workbook(frame, temporary_path, file_format.sheet or "log")
            elif suffix == ".jsonl":
                _write_json_lines(frame, temporary_path, file_format.encoding)
            else:
                return _write_delimited(frame, temporary_path, file_format, number_columns)
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError) as error:
        raise InputError(f"cannot write {path}: {str(error)[:200]!r}") from None
    return 0


def _convert_column(cells: pd.Series) -> pa.Array:
    """Return the column in its own type, or as text if it mixes types, as a sheet's may."""
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(cells)
    return pa.array(cells.astype(str))


def _convert_frame(frame: pd.DataFrame) -> pa.Table:
    arrays = [_convert_column(cells) for _, cells in frame.items()]
    return pa.table(arrays, names=[str(name) for name in frame.columns])


def _write_parquet(frame: pd.DataFrame, path: Path, metadata: dict[str, Any] | None) -> None:
    from pyarrow import parquet

    table = _convert_frame(frame)
    if metadata:
        # The source's index is a column of `frame`, and an edit may have made integers floats.
        indices = [i["name"] if isinstance(i, dict) else i for i in metadata["index_columns"]]
        columns = {column["field_name"]: column for column in metadata["columns"]}
        for field in table.schema:
            column = columns.setdefault(field.name, {"name": field.name, "field_name": field.name})
            if "numpy_type" not in column or pa.types.is_float64(field.type):
                column |= {"pandas_type": "object", "numpy_type": "object", "metadata": None}
        metadata = metadata | {
            "index_columns": [name for name in indices if name in table.column_names],
            "columns": list(columns.values()),
        }
        table = table.replace_schema_metadata({"pandas": json.dumps(metadata)})
    parquet.write_table(table, path)


def _write_json_lines(frame: pd.DataFrame, path: Path, encoding: str) -> None:
    cells = pl.DataFrame(_convert_frame(frame))
    for name, dtype in cells.schema.items():
        # Polars panics on binary data, even inside a list or struct.
        if pl.Binary in unpack_dtypes(dtype):
            raise InputError(f"JSON cannot hold the binary column {name!r}; write Parquet instead")
    path.write_text(cells.write_ndjson(), encoding, newline="")


def _format_column(cells: pd.Series) -> pl.Series:
    if isinstance(cells.dtype, pd.ArrowDtype) and pa.types.is_nested(cells.dtype.pyarrow_dtype):
        values = pa.array(cells).to_pylist()
        texts = [
            None if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in values
        ]
        return pl.Series(texts, dtype=pl.String)
    if cells.dtype.kind not in "bO" or isinstance(cells.dtype, pd.StringDtype):
        with suppress(pa.ArrowException):
            return pl.Series(pa.array(cells).cast(pa.large_string()))
    return pl.Series(pa.array(cells.astype(str), pa.large_string()))


def _write_delimited(
    frame: pd.DataFrame, path: Path, file_format: TableFormat, number_columns: Collection[int]
) -> int:
    delimiter = file_format.delimiter if file_format.delimiter in (";", "|") else ","
    delimiter = "\t" if path.suffix.lower() == ".tsv" else delimiter
    is_ambiguous = delimiter == ";" or file_format.decimal == ","
    escaped_count = 0

    def format_cells(cells: pd.Series, is_number_column: bool = False) -> pl.Series:
        nonlocal escaped_count
        if cells.dtype.kind in "iu":
            return pl.Series(pa.array(cells))
        text = _format_column(cells)
        if is_ambiguous and is_number_column and cells.dtype.kind == "f":
            text = format_numbers(text, file_format.decimal)
        escaped = escape_formulas(text)
        escaped_count += 0 if escaped is text else int((escaped != text).sum())
        return escaped.replace("", None)

    header = format_cells(pd.Series(list(map(str, frame.columns)))).to_frame().transpose()
    with path.open("w", encoding=file_format.encoding, newline="") as file:
        file.write(header.write_csv(include_header=False, separator=delimiter))
        for start in range(0, len(frame), WRITTEN_ROWS):
            columns = enumerate(frame.iloc[start : start + WRITTEN_ROWS].items())
            rows = pl.DataFrame(
                {str(i): format_cells(cells, i in number_columns) for i, (_, cells) in columns}
            )
            file.write(rows.write_csv(include_header=False, separator=delimiter))
    return escaped_count


def _write_workbook(frame: pd.DataFrame, path: Path, sheet_name: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) > MAX_SHEET_ROWS:
        raise InputError(f"a sheet holds {MAX_SHEET_ROWS:,} rows; write CSV or Parquet instead")
    columns = [[str(name), *map(_convert_cell, cells.tolist())] for name, cells in frame.items()]
    for text in (value for column in columns for value in column if isinstance(value, str)):
        if len(text) > MAX_SHEET_CELL_LENGTH or ILLEGAL_CHARACTERS_RE.search(text):
            start = text[:MAX_CELL_LENGTH]
            raise InputError(f"a sheet cannot hold {start!r}; write CSV or Parquet instead")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(sheet_name)

    def make_cell(value: Any) -> Any:
        if not isinstance(value, str | float):
            return value
        # openpyxl would make "=…" a formula, and round a float to 16 digits.
        cell = WriteOnlyCell(sheet, str(value))
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    for row in zip(*columns, strict=True):
        sheet.append([make_cell(value) for value in row])
    workbook.save(path)


def _convert_cell(value: Any) -> Any:
    """Return `value` if a sheet can hold it exactly, and otherwise its text."""
    if pd.isna(value) is True or (isinstance(value, str) and not value):
        return None
    if isinstance(value, int | Decimal):
        return value if len(Decimal(value).as_tuple().digits) <= SHEET_DIGITS else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value) if getattr(value, "tzinfo", None) else value
    return str(value)
