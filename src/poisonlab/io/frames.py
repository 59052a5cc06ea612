"""Reads a pandas DataFrame as a table, and changes one while keeping its types."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.io.number_parsing import format_numbers
from poisonlab.io.table import BlockReader, Table, TableFormat, is_blank
from poisonlab.validation import InputError

FIRST_BLOCK_ROWS, BLOCK_ROWS = 2**15, 2**20


class FrameTable(Table):
    """A DataFrame, whose rows are named by their index labels."""

    def __init__(self, frame: pd.DataFrame, file_format: TableFormat) -> None:
        # A lazy copy, so that later changes to the caller's frame do not reach a result.
        self._frame = replace_view_types(frame)
        self.header = [str(name) for name in frame.columns]
        self.format = file_format

    def _read_blocks(
        self, columns: Sequence[int], number_columns: Collection[int]
    ) -> Iterator[BlockReader]:
        row_count = len(self._frame)
        for start, stop in pairwise(
            [0, *range(FIRST_BLOCK_ROWS, row_count, BLOCK_ROWS), row_count]
        ):
            rows = self._frame.iloc[start:stop]
            yield _convert_rows(rows, columns), partial(_convert_rows, rows, range(rows.shape[1]))

    def read_frame(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)

    def get_row_labels(self, positions: Sequence[int] | IntArray) -> list[Any]:
        return self._frame.index[positions].tolist()

    def restore_cells(self, cells: pl.Series, positions: pl.Series) -> list[Any]:
        return self._frame.iloc[positions.to_numpy(), int(cells.name)].tolist()


def replace_view_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a lazy copy without Arrow's view types, whose rows pandas cannot select."""
    substitutes = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    frame = frame.copy(deep=False)
    for index, dtype in enumerate(frame.dtypes):
        if substitute := substitutes.get(getattr(dtype, "pyarrow_dtype", None)):
            cells = pa.array(frame.iloc[:, index]).cast(substitute)
            frame.isetitem(index, pd.arrays.ArrowExtensionArray(cells))
    return frame


def _convert_rows(rows: pd.DataFrame, columns: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({str(i): convert_column(rows.iloc[:, i]) for i in columns})


def convert_column(cells: pd.Series) -> pl.Series:
    """Return the column in its own type, or as text if it mixes types, as a sheet's may."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return pl.Series(cells.to_numpy(), nan_to_null=True)
    with suppress(pa.ArrowException, pl.exceptions.PolarsError, OverflowError, TypeError):
        if (series := pl.Series(pa.array(cells))).dtype == pl.Categorical:
            return series.cast(pl.String)
        if not series.dtype.is_nested():
            return series
    try:
        texts = cells.astype(object).map(_format_cell, na_action="ignore")
        return pl.Series(pa.array(texts, pa.string(), from_pandas=True))
    except UnicodeError:
        raise InputError(f"the column {str(cells.name)!r} holds invalid Unicode") from None


def _format_cell(value: object) -> str:
    if isinstance(value, float) and np.isfinite(value):
        # 1.25 becomes 125e-2, which has the same value under either decimal mark.
        sign, digits, exponent = Decimal(str(value)).as_tuple()
        mantissa = "-" * sign + "".join(map(str, digits))
        return str(int(value)) if value.is_integer() else f"{mantissa}e{exponent}"
    return str(value)


def assign_numbers(
    frame: pd.DataFrame, column: int, values: FloatArray, decimal: str | None
) -> None:
    """Replace a column with `values`, in its own type if that holds them. NaN keeps the cell."""
    cells, is_kept = frame.iloc[:, column], np.isnan(values)
    if cells.dtype.kind in "biuf":
        values = np.where(is_kept, cells.to_numpy(float, na_value=np.nan), values)
    elif not is_blank(convert_column(cells[is_kept])).all():
        # Some cell is not a number, so the column stays text.
        texts = format_numbers(pl.Series(values), decimal).to_numpy()
        frame.isetitem(column, np.where(is_kept, cells, texts))
        return
    frame.isetitem(column, _narrow_numbers(values, cells.dtype))


def _narrow_numbers(values: FloatArray, dtype: Any) -> Any:
    """Return `values` as `dtype` if that is exact, and otherwise as integers or floats."""
    is_missing = np.isnan(values)
    present = values[~is_missing]
    is_integral = (np.rint(present) == present).all() and (abs(present) < 2**53).all()
    for candidate in [dtype] * (dtype.kind in "biuf") + [np.dtype(np.int64)] * int(is_integral):
        with np.errstate(all="ignore"):
            narrowed = np.nan_to_num(values).astype(
                getattr(candidate, "numpy_dtype", candidate.type)
            )
        if (narrowed[~is_missing] == present).all():
            cells = pd.Series(narrowed, dtype=candidate)
            return (_make_nullable(cells).mask(is_missing) if is_missing.any() else cells).array
    return values


def _make_nullable(cells: pd.Series) -> pd.Series:
    """Return `cells` in a type that holds missing values without turning integers into floats."""
    is_nullable = not isinstance(cells.dtype, np.dtype) or cells.dtype.kind not in "biu"
    return cells if is_nullable else cells.convert_dtypes()


def append_rows(
    frame: pd.DataFrame,
    templates: IntArray,
    copied_columns: Collection[int],
    numbers: Mapping[int, FloatArray],
    decimal: str | None,
) -> pd.DataFrame:
    """Return `frame` with one new row per template.

    Args:
        frame: The table.
        templates: For each new row, the position of the row from which it copies cells.
        copied_columns: The indices of the copied columns.
        numbers: The new values of other columns, by index. All remaining cells are missing.
        decimal: The decimal mark, for a column of numbers that is stored as text.
    """
    if len(templates) == 0:
        return frame
    row_count = len(frame)
    result = frame.iloc[np.append(np.arange(row_count), templates)].reset_index(drop=True)
    padded = np.append(np.arange(row_count), np.full(len(templates), -1))
    for column in range(frame.shape[1]):
        values = numbers.get(column)
        if column not in copied_columns and (values is None or np.isnan(values).any()):
            cells = _make_nullable(frame.iloc[:, column]).array
            result.isetitem(column, cells.take(padded, allow_fill=True))
        if values is not None:
            assign_numbers(result, column, np.append(np.full(row_count, np.nan), values), decimal)
    # New rows continue a numbering, and have no label in any other index.
    if frame.index.dtype.kind in "iu":
        labels = pd.Index(frame.index.max() + 1 + np.arange(len(templates)), name=frame.index.name)
        return result.set_axis(frame.index.append(labels))
    return result.set_axis(frame.index.take(padded, allow_fill=True, fill_value=np.nan))
