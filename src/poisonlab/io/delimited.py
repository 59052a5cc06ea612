"""Reads CSV and TSV files in bounded memory.

Polars maps a whole file into memory, and accepts rows of the wrong width and stray quotes when it
reads only some columns. So it gets one chunk at a time, and its result is checked against counts of
the chunk's bytes. A chunk that fails the check goes to the strict `csv` module.
"""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from poisonlab.io.streams import CHUNK_BYTES, open_binary, read_chunks
from poisonlab.io.table import (
    FOOTER_PATTERN,
    MAX_CELL_LENGTH,
    MAX_TITLE_ROWS,
    SUMMARY_WORDS,
    BlockReader,
    Table,
    TableFormat,
    find_header,
)
from poisonlab.validation import InputError

DELIMITERS = ",;\t|"
PREFETCHED_CHUNKS = 3
CACHED_BYTES = 2**17
# From the fastest to parse to the most general.
NUMBER_TYPES: tuple[Any, ...] = (pl.UInt8, pl.Float64, pl.String)


class DelimitedTable(Table):
    """A text file whose delimiter and header row are those that give `column_names`."""

    def __init__(self, path: Path, file_format: TableFormat, column_names: Sequence[object]):
        self._path = path
        with open_binary(path) as (stream, _):
            text = io.TextIOWrapper(stream, file_format.encoding, newline="")
            lines = list(islice(text, MAX_TITLE_ROWS + 1))
            lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
            candidates = []
            for delimiter in DELIMITERS:
                reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
                rows = [(cells, reader.line_num) for cells in reader]
                index, score = find_header([cells for cells, _ in rows], column_names)
                candidates.append((score, delimiter, index, rows))
        _, delimiter, index, rows = max(candidates, key=lambda candidate: candidate[0])
        if index < 0:
            raise InputError(f"{path} has no header row")
        # Rows and lines differ if a quoted cell holds a line break.
        self.header, self._header_line_count = rows[index]
        self.first_row_number = index + 2
        self.format = replace(file_format, delimiter=delimiter)
        self._delimiter = delimiter
        self._has_line_feeds = not any(line.endswith("\r") for line in lines[: rows[index][1]])
        self._schema = {str(index): pl.String for index in range(len(self.header))}

    def _read_blocks(
        self, columns: Sequence[int], number_columns: Collection[int]
    ) -> Iterator[BlockReader]:
        names = [str(column) for column in columns]

        number_types = NUMBER_TYPES if number_columns else NUMBER_TYPES[-1:]

        def parse_chunk(chunk: bytes) -> tuple[bytes, pl.DataFrame | None]:
            cells = self._parse_columns(chunk, names, number_columns, number_types)
            return chunk, self._parse_all_columns(chunk) if cells is None else cells

        row_number = self.first_row_number
        with open_binary(self._path) as (stream, _), ThreadPoolExecutor(2) as executor:
            chunks = read_chunks(stream, self.format.encoding, self._has_line_feeds)
            lines = next(chunks, b"").split(b"\n", self._header_line_count)
            body = lines[self._header_line_count :]
            chunks = self._align_to_rows(chain(body, chunks))
            for chunk, cells in executor.map(parse_chunk, chunks, buffersize=PREFETCHED_CHUNKS):
                if cells is None:
                    cells = self._parse_strictly(chunk, row_number)
                elif number_columns:
                    # A type that has failed once is not tried again.
                    dtype = cells[str(min(number_columns))].dtype
                    number_types = NUMBER_TYPES[min(NUMBER_TYPES.index(dtype), 1) :]
                yield cells[names], partial(self._parse_text, chunk, row_number)
                row_number += len(cells)

    def _align_to_rows(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the same bytes, with no chunk ending inside a quoted cell."""
        delimiter = re.escape(self._delimiter)
        cell = rf'(?:"(?:[^"]++|"")*+"|(?!"))[^{delimiter}\n]*+'
        complete_rows = re.compile(rf"(?:{cell}(?:{delimiter}{cell})*+\n)*+".encode())
        remainder = b""
        for chunk in chunks:
            chunk, remainder = remainder + chunk, b""
            # A quote that is still open after a whole chunk is reported by `_parse_strictly`.
            if _count_bytes(chunk, '"') % 2 and len(chunk) < 3 * CHUNK_BYTES:
                end = complete_rows.match(chunk).end()  # type: ignore[union-attr]
                chunk, remainder = chunk[:end], chunk[end:]
            if chunk:
                yield chunk
        if remainder:
            yield remainder

    def _scan_chunk(self, chunk: bytes, dtypes: dict[str, Any] | None = None) -> pl.LazyFrame:
        schema = self._schema | (dtypes or {})
        quote = '"' if b'"' in chunk else None
        # Polars would take a chunk that starts with "x^" for zlib data.
        chunk = codecs.BOM_UTF8 + chunk if chunk.startswith(b"x") else chunk
        return pl.scan_csv(
            chunk, has_header=False, separator=self._delimiter, schema=schema, quote_char=quote
        )

    def _parse_columns(
        self,
        chunk: bytes,
        names: list[str],
        number_columns: Collection[int],
        number_types: Sequence[Any],
    ) -> pl.DataFrame | None:
        """Return the named columns, or None unless each line is provably one complete row."""
        last_column, delimiter_count = len(self.header) - 1, _count_bytes(chunk, self._delimiter)
        # Without quotes, each line is certain to be parsed as one row.
        line_count = _count_lines(chunk) if b'"' in chunk else None
        if line_count and delimiter_count != line_count * last_column:
            return None
        for number_type in number_types:
            with suppress(pl.exceptions.PolarsError):
                query = self._scan_chunk(
                    chunk, dict.fromkeys(map(str, number_columns), number_type)
                )
                cells = query.select(*dict.fromkeys([*names, str(last_column)])).collect()
                # With this many delimiters, a long row implies a short one, which ends in null.
                is_regular = delimiter_count == len(cells) * last_column
                is_regular &= not cells[str(last_column)].has_nulls()
                return cells if is_regular and line_count in (None, len(cells)) else None
        return None

    def _parse_all_columns(self, chunk: bytes) -> pl.DataFrame | None:
        """Like `_parse_columns`, but allows an empty last cell and quoted delimiters."""
        with suppress(pl.exceptions.PolarsError):
            cells = self._scan_chunk(chunk).collect()
            delimiter_count = len(cells) * (cells.width - 1)
            if b'"' in chunk:
                counts = pl.all().str.count_matches(self._delimiter, literal=True).sum()
                delimiter_count += sum(cells.select(counts).row(0))
            expected = _count_lines(chunk), _count_bytes(chunk, self._delimiter)
            if (len(cells), delimiter_count) == expected:
                return cells
        return None

    def _parse_text(self, chunk: bytes, first_row_number: int) -> pl.DataFrame:
        cells = self._parse_all_columns(chunk)
        return self._parse_strictly(chunk, first_row_number) if cells is None else cells

    def _parse_strictly(self, chunk: bytes, first_row_number: int) -> pl.DataFrame:
        """Return all columns, or raise `InputError` with the number of the malformed row."""
        rows: list[list[str]] = []
        width, text = len(self.header), io.StringIO(chunk.decode(), newline="")
        try:
            for cells in csv.reader(text, delimiter=self._delimiter, strict=True):
                if len(cells) != width:
                    self._validate_irregular_row(cells, first_row_number + len(rows))
                    cells = cells[:width] + [""] * (width - len(cells))
                rows.append(cells)
        except csv.Error as error:
            row_number = first_row_number + len(rows)
            raise InputError(f"row {row_number}: a quote is misplaced ({error})") from None
        return pl.DataFrame(rows, self._schema, orient="row").select(pl.all().replace("", None))

    def _validate_irregular_row(self, cells: list[str], row_number: int) -> None:
        """Accept a blank row, empty extra cells, a footer, or a summary of another width."""
        width = len(self.header)
        if len(cells) > width:
            # A label may follow the last cell of a row that has no id.
            label = "" if all(cells[:width]) else SUMMARY_WORDS
            is_valid = re.fullmatch(f"(?i)({label})?", "".join(cells[width:]).strip())
        else:
            pattern = rf"(?i)\s*($|({SUMMARY_WORDS})\b)|{FOOTER_PATTERN}"
            is_valid = re.match(pattern, " ".join(cells))
        if not is_valid:
            text = self._delimiter.join(cells)[:MAX_CELL_LENGTH]
            raise InputError(
                f"row {row_number}: the header has {width} cells, but {text!r} has {len(cells)}"
            )


def _count_bytes(chunk: bytes, character: str) -> int:
    """Return `chunk.count(character)`, several times faster and without holding the GIL."""
    byte, data = ord(character), np.frombuffer(chunk, np.uint8)
    starts = range(0, len(chunk) if byte in chunk else 0, CACHED_BYTES)
    return sum(int(np.count_nonzero(data[i : i + CACHED_BYTES] == byte)) for i in starts)


def _count_lines(chunk: bytes) -> int:
    return _count_bytes(chunk, "\n") + (not chunk.endswith(b"\n"))
