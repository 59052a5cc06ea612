"""Reads JSON Lines files in bounded memory."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from poisonlab.io.streams import open_binary, read_chunks
from poisonlab.io.table import BlockReader, Table, TableFormat
from poisonlab.validation import InputError

if TYPE_CHECKING:
    import pandas as pd


class JsonLinesTable(Table):
    """A file with one JSON object per line. The header is the keys of its first chunk."""

    def __init__(self, path: Path, file_format: TableFormat) -> None:
        # JSON numbers always have a decimal point.
        self._path, self.format = path, replace(file_format, decimal=".")
        with open_binary(path) as (stream, _):
            records = _iterate_records(next(read_chunks(stream, file_format.encoding)), 1)
            self.header = list({key: None for record in records for key in record})
        if not self.header:
            raise InputError(f"{path} has no records")

    def _read_blocks(
        self, columns: Sequence[int], number_columns: Collection[int]
    ) -> Iterator[BlockReader]:
        row_number = self.first_row_number
        with open_binary(self._path) as (stream, _):
            for chunk in filter(bytes.strip, read_chunks(stream, self.format.encoding)):
                cells = self._parse_columns(chunk, columns, row_number)
                all_columns = range(len(self.header))
                yield cells, partial(self._parse_columns, chunk, all_columns, row_number)
                row_number += len(cells)

    def _parse_columns(self, chunk: bytes, columns: Sequence[int], row_number: int) -> pl.DataFrame:
        schema = {self.header[i]: pl.String for i in columns}
        cells = _parse_chunk(chunk, row_number, schema=schema)
        return cells.rename({self.header[i]: str(i) for i in columns})

    def read_frame(self) -> pd.DataFrame:
        with open_binary(self._path) as (stream, _):
            text = b"".join(read_chunks(stream, self.format.encoding))
            cells = _parse_chunk(text, self.first_row_number, infer_schema_length=None)
        cells = cells[list(dict.fromkeys([*self.header, *cells.columns]))]
        frame = cells.to_pandas(use_pyarrow_extension_array=True)
        frame.index += self.first_row_number
        return frame


def _parse_chunk(chunk: bytes, first_row_number: int, **options: Any) -> pl.DataFrame:
    try:
        return pl.read_ndjson(chunk, **options)
    except pl.exceptions.PolarsError:
        # Polars names no row in its errors, and rejects the NaN that Python's `json` writes.
        lines = map(json.dumps, _iterate_records(chunk, first_row_number))
        return pl.read_ndjson("\n".join(lines).encode(), **options)


def _iterate_records(chunk: bytes, first_row_number: int) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(parse_constant=lambda _: None)
    lines = filter(str.strip, chunk.decode().split("\n"))
    for row_number, line in enumerate(lines, first_row_number):
        try:
            if not isinstance(record := decoder.decode(line), dict):
                raise ValueError(f"found a {type(record).__name__}")
        except ValueError as error:
            reason = getattr(error, "msg", error)
            raise InputError(
                f"row {row_number}: expected one JSON object per line ({reason})"
            ) from None
        yield record
