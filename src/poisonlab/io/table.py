"""The interface that every table source implements: a header, and blocks of rows."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from poisonlab.array_types import IntArray
from poisonlab.io.formulas import unescape_formula
from poisonlab.validation import InputError, make_unknown_name_error, make_value_error

if TYPE_CHECKING:
    import pandas as pd

MAX_TITLE_ROWS = 100
MAX_ROWS_IN_MEMORY = 10**8
MAX_CELL_LENGTH = 60
#: The column of a block that holds each row's 0-based position in the table.
POSITION = "position"
#: The words with which exports label a summary row.
SUMMARY_WORDS = (
    r"(grand |sub-? ?)?totals?|sum|all|overall|combined|average|mean|summe|gesamt(summe|ergebnis)?"
    r"|insgesamt|totale|totaal|totalt|итого|всего|合計|合计|总计|總計|합계"
)
#: The copyright line with which some exports end.
FOOTER_PATTERN = r"^\s*© ?\d{4}"


@dataclass(frozen=True)
class TableFormat:
    """The conventions of a source file, which a file derived from it keeps."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    #: The "pandas" entry of a Parquet file's metadata, which names its index.
    pandas_metadata: dict[str, Any] | None = None


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a table. Column i is named `str(i)`, and `POSITION` is added."""

    #: The requested columns.
    cells: pl.DataFrame
    _read_all_cells: Callable[[], pl.DataFrame]

    @cached_property
    def all_cells(self) -> pl.DataFrame:
        """Every column, read on first use. The numbers of a text file are still text."""
        return self._read_all_cells().with_columns(self.cells[POSITION])


type BlockReader = tuple[pl.DataFrame, Callable[[], pl.DataFrame]]


class Table(ABC):
    """An open table, which can be read repeatedly. Blank rows keep their positions."""

    header: list[str]
    format: TableFormat
    #: The row number of position 0.
    first_row_number = 1

    @abstractmethod
    def _read_blocks(
        self, columns: Sequence[int], number_columns: Collection[int]
    ) -> Iterator[BlockReader]:
        """Yield the cells of `columns`, with a function that reads all cells of the same rows."""

    def iterate_blocks(
        self, columns: Iterable[int], number_columns: Collection[int] = ()
    ) -> Iterator[Block]:
        """Yield the rows in blocks of bounded size. The first block is small, to serve as a sample.

        Args:
            columns: The indices of the columns to read.
            number_columns: Those that may be converted to floats while reading, because "." can
                only be their decimal mark.

        Raises:
            InputError: If the file is malformed or has no rows.
        """
        start = 0
        for cells, read_all_cells in self._read_blocks(sorted(set(columns)), number_columns):
            if len(cells):
                positions = pl.int_range(start, start + len(cells), eager=True)
                yield Block(cells.hstack([positions.alias(POSITION)]), read_all_cells)
                start += len(cells)
        if start == 0:
            raise InputError("the table has a header but no rows")

    def read_frame(self) -> pd.DataFrame:
        """Return all cells under their header, indexed by row label."""
        import pyarrow as pa

        # Converting block by block avoids a second copy of the whole table.
        parts = []
        for block in self.iterate_blocks(range(len(self.header))):
            validate_row_count(block.cells[POSITION][-1] + 1)
            parts.append(block.cells.drop(POSITION).to_arrow())
        frame: pd.DataFrame = pa.concat_tables(parts).to_pandas()
        frame.columns = self.header
        frame.index += self.first_row_number
        return frame

    def get_row_labels(self, positions: Sequence[int] | IntArray) -> list[Any]:
        """Return the names of these rows: row numbers in a file, or a DataFrame's index labels."""
        return (np.asarray(positions, np.int64) + self.first_row_number).tolist()

    def restore_cells(self, cells: pl.Series, positions: pl.Series) -> list[Any]:
        """Return cells of one column of a block as the objects that the source holds."""
        return cells.to_list()

    def has_column(self, name: object) -> bool:
        """Return whether some column has this name, ignoring case."""
        return normalize_name(name) in map(normalize_name, self.header)

    def find_column(self, option: str, name: object) -> int:
        """Return the index of the column that `option` names. Case only matters between equals.

        Raises:
            InputError: If no column or several columns have this name.
        """
        if not isinstance(name, str | int | tuple):
            raise make_value_error(option, name, "the name of one column")
        for normalize in (normalize_text, normalize_name):
            key = normalize(name)
            matches = [i for i, cell in enumerate(self.header) if normalize(cell) == key]
            if len(matches) > 1:
                raise InputError(f"{len(matches)} columns are called {name!r}; rename all but one")
            if matches:
                return matches[0]
        error = make_unknown_name_error("column", name, format_texts(self.header))
        raise InputError(f"{error} ({option} names the column)")

    def make_cell_error(self, block: Block, position: int, column: int, problem: str) -> InputError:
        """Return the error for an invalid cell, with its row, column and value."""
        value = block.all_cells[position - block.cells[POSITION][0], str(column)]
        text = "" if value is None else str(value).strip()[:MAX_CELL_LENGTH]
        description = f"is {text!r}, {problem}" if text else "is missing"
        [label] = self.get_row_labels([position])
        return InputError(f"row {label}: {self.header[column]!r} {description}")


def concatenate_rows(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate `parts`, or raise `InputError` as soon as they exceed `MAX_ROWS_IN_MEMORY`."""
    frames, row_count = [], 0
    for part in parts:
        frames.append(part)
        validate_row_count(row_count := row_count + len(part))
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="vertical_relaxed")


def validate_row_count(row_count: int) -> None:
    """Raise `InputError` if `row_count` rows are too many to hold in memory."""
    if row_count > MAX_ROWS_IN_MEMORY:
        raise InputError(
            f"this request needs at least {row_count:,} rows in memory; the limit is"
            f" {MAX_ROWS_IN_MEMORY:,}"
        )


def is_blank(cells: pl.Series) -> pl.Series:
    """Return which cells are null, NaN or only whitespace."""
    if cells.dtype == pl.String:
        return (cells.str.strip_chars() == "").fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()


def is_blank_row(cells: pl.DataFrame) -> pl.Series:
    """Return which rows of a block have only blank cells."""
    return pl.select(pl.all_horizontal(map(is_blank, cells.drop(POSITION)))).to_series()


def normalize_text(value: object) -> str:
    """Return `str(value)` in NFC form, without padding or the escape that `write_table` adds."""
    return unicodedata.normalize("NFC", unescape_formula(str(value).strip()))


def normalize_name(value: object) -> str:
    """Return `normalize_text(value)` for a case-insensitive comparison."""
    return normalize_text(value).casefold()


def format_texts(values: Iterable[object]) -> list[str]:
    """Return the non-blank values for a one-line message: truncated, with controls escaped."""
    texts = (text[:MAX_CELL_LENGTH] for text in map(normalize_text, values) if text)
    return [text if text.isprintable() else repr(text)[1:-1] for text in texts]


def find_header(
    rows: Sequence[Sequence[object]], column_names: Iterable[object]
) -> tuple[int, tuple[int, int]]:
    """Return the index of the header among the first rows of a file, and a score for it.

    The header is the first row with the most of `column_names`. If no row has any, it is the first
    full row. The score compares delimiters or sheets: the names found, then the regular rows.
    """
    names = set(map(normalize_name, column_names))
    texts = [[normalize_name(cell) for cell in row] for row in rows]
    widths = Counter(len(row) for row in texts if any(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)

    def rank_row(index: int) -> tuple[int, bool, int]:
        row = texts[index]
        if match_count := len(names.intersection(row)):
            return match_count, True, 0
        # The first column of a saved DataFrame has no name.
        return 0, len(row) == width and any(row), sum(map(bool, row[1:]))

    if not widths:
        return -1, (0, -1)
    index = max(range(len(rows)), key=rank_row)
    return index, (rank_row(index)[0], widths[width] * (width > 1))
