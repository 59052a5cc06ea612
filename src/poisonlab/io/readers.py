"""Opens a DataFrame or a file of any supported format as a `Table`."""

import codecs
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from poisonlab.io.delimited import DelimitedTable
from poisonlab.io.json_lines import JsonLinesTable
from poisonlab.io.streams import open_binary
from poisonlab.io.table import (
    MAX_TITLE_ROWS,
    Table,
    TableFormat,
    find_header,
    format_texts,
    normalize_name,
)
from poisonlab.validation import InputError, make_unknown_name_error, make_value_error

if TYPE_CHECKING:
    import pandas as pd

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class LogFile:
    """A file, with the reading options that its contents may not determine.

    Attributes:
        path: A CSV, TSV, JSON Lines, Parquet or xlsx file, which may be compressed.
        encoding: The encoding of a text file.
        decimal: "." or ",", for numbers such as 1,234 that are valid under both.
        sheet: The worksheet, if several have the requested columns.
    """

    path: str | os.PathLike[str]
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None


type TableSource = pd.DataFrame | LogFile | str | os.PathLike[str]


def open_table(source: TableSource, column_names: Sequence[object] = ()) -> Table:
    """Open a table and find its header.

    Args:
        source: A DataFrame, a `LogFile` or a path.
        column_names: Names that identify the header row, the delimiter and the worksheet.

    Returns:
        The table. It need not have `column_names`; `Table.find_column` reports a missing one.

    Raises:
        InputError: If the file or one of its options is invalid.
    """
    if isinstance(source, LogFile | str | os.PathLike):
        return _open_file(source if isinstance(source, LogFile) else LogFile(source), column_names)
    import pandas as pd

    from poisonlab.io.frames import FrameTable

    if not isinstance(source, pd.DataFrame):
        raise InputError(f"the table must be a DataFrame or a path, not {type(source).__name__}")
    return FrameTable(source, TableFormat())


def _open_file(file: LogFile, column_names: Sequence[object]) -> Table:
    path = Path(file.path).absolute()
    if not path.is_file():
        raise InputError(f"{file.path} is not a file")
    if file.decimal not in (None, ".", ","):
        raise make_value_error("decimal", file.decimal, "'.' or ','")
    try:
        "".encode(file.encoding)
    except LookupError, TypeError:
        raise InputError(f"unknown encoding {file.encoding!r}") from None
    file_format = TableFormat(None, file.decimal, codecs.lookup(file.encoding).name, file.sheet)
    with open_binary(path) as (stream, suffix):
        if suffix in WORKBOOK_SUFFIXES:
            return _open_workbook(stream.read(), file_format, column_names)
        starts_as_json = stream.read(2) == b'{"'
    if suffix in PARQUET_SUFFIXES:
        from poisonlab.io.parquet import ParquetTable

        return ParquetTable(path, file_format)
    if suffix in JSON_LINES_SUFFIXES or starts_as_json:
        return JsonLinesTable(path, file_format)
    return DelimitedTable(path, file_format, column_names)


def _open_workbook(content: bytes, file_format: TableFormat, names: Sequence[object]) -> Table:
    import pandas as pd
    from python_calamine import CalamineWorkbook, CellError

    from poisonlab.io.frames import FrameTable

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet = file_format.sheet
    if sheet is not None and sheet not in workbook.sheet_names:
        raise make_unknown_name_error("sheet", sheet, format_texts(workbook.sheet_names))
    # By default an error such as #N/A is read as an empty cell, and a row of them as blank.
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
            False, preserve_errors=True
        )
        for name in (workbook.sheet_names if sheet is None else [sheet])
    }
    headers = {
        name: find_header(rows[: MAX_TITLE_ROWS + 1], names) for name, rows in sheets.items()
    }
    name_count = len(set(map(normalize_name, names)))
    matches = [
        name for name, (row, score) in headers.items() if row >= 0 and score[0] == name_count
    ]
    if len(matches) > 1:
        listed = ", ".join(format_texts(matches))
        raise InputError(f"the sheets {listed} each hold a table; give --sheet")
    sheet = max(headers, key=lambda name: headers[name][1])
    if (header_index := headers[sheet][0]) < 0:
        raise InputError("the workbook has no header row")

    def convert_cell(value: object) -> object:
        if isinstance(value, float):
            return int(value) if value.is_integer() and abs(value) < 2**63 else value
        return value.value if isinstance(value, CellError) else None if value == "" else value

    header, *rows = ([*map(convert_cell, row)] for row in sheets[sheet][header_index:])
    frame = pd.DataFrame(rows, columns=["" if x is None else str(x) for x in header], dtype=object)
    frame.index += header_index + 2
    return FrameTable(frame, file_format)
