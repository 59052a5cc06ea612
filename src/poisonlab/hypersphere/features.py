"""Validation and summary statistics of a detector's feature table."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.validation import InputError, format_value, make_value_error

if TYPE_CHECKING:
    import pandas as pd

# Rows per block, so that temporary arrays stay in the processor's cache.
_BLOCK_SIZE = 2048


class Features(NamedTuple):
    """A matrix of finite floats. `columns` is None if the source had no column names."""

    values: FloatArray
    index: pd.Index
    columns: list[Hashable] | None


def convert_features(name: str, table: Any, columns: Sequence[Hashable] | None = None) -> Features:
    """Convert a DataFrame or a 2-D array. Named columns are put in the order of `columns`."""
    import pandas as pd

    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    has_names = isinstance(table, pd.DataFrame)
    try:
        frame = table if has_names else pd.DataFrame(np.asarray(table), copy=False)
    except TypeError, ValueError:
        raise make_value_error(name, table, "a table with one point per row") from None
    if frame.empty:
        raise InputError(f"{name} is empty, with shape {frame.shape}; expected at least one value")
    if has_names and columns is not None and list(frame.columns) != list(columns):
        if set(frame.columns) != set(columns) or frame.shape[1] != len(columns):
            raise make_value_error(f"the columns of {name}", list(frame), format_value(columns))
        frame = frame[list(columns)]

    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        values = frame.to_numpy(float)
    else:
        # Through text, so that dates and complex numbers fail instead of becoming floats.
        values = frame.apply(
            lambda column: (
                column
                if column.dtype.kind in "biuf"
                else pd.to_numeric(column.astype(str), errors="coerce")
            )
        ).to_numpy(float)
    with np.errstate(over="ignore", invalid="ignore"):
        is_finite = np.isfinite(values.sum()) or np.isfinite(values).all()
    if not is_finite:
        row, column = np.argwhere(~np.isfinite(values))[0].tolist()
        cell = frame.iloc[[row], column].tolist()[0]
        found = "is missing" if pd.isna(cell) is True else f"is {format_value(cell)}"
        raise InputError(
            f"{name}: column {format_value(frame.columns.tolist()[column])} {found} "
            f"in row {frame.index[row]}; expected a finite number"
        )
    return Features(values, frame.index, list(frame.columns) if has_names else None)


def compute_standard_deviations(normal: Features, mean: FloatArray) -> FloatArray:
    """Return each column's standard deviation, or raise `InputError` if one is constant."""
    square_sums = sum(block.sum(axis=0) for block in _square_blocks(normal.values, mean))
    deviations = np.sqrt(square_sums / len(normal.values))
    # The rounding of the mean can give a constant column a small positive deviation.
    for column in np.flatnonzero(deviations <= 1e-6 * np.abs(mean)).tolist():
        if (normal.values[:, column] == normal.values[0, column]).all():
            name = normal.columns[column] if normal.columns else column
            raise InputError(
                f"column {format_value(name)} is {normal.values[0, column]:g} in every normal row, "
                "so it cannot be standardised; remove it, or do not standardise"
            )
    return deviations


def compute_distances(values: FloatArray, mean: FloatArray, scale: FloatArray) -> FloatArray:
    """Return ‖(x − mean)/scale‖ for each row x of `values`."""
    weights = scale**-2
    blocks = _square_blocks(values, mean)
    return np.sqrt(np.concatenate([np.einsum("ij,j->i", block, weights) for block in blocks]))


def _square_blocks(values: FloatArray, mean: FloatArray) -> Iterator[FloatArray]:
    for start in range(0, len(values), _BLOCK_SIZE):
        block = values[start : start + _BLOCK_SIZE] - mean
        yield np.square(block, out=block)
