"""Logs of rewards as inputs of a simulation: a starting history, or empirical arms."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.validation import InputError, format_value, make_value_error

if TYPE_CHECKING:
    import pandas as pd

    from poisonlab.io.table import Table

LOG_COLUMNS = ("arm", "reward")
# Within this, sums and squares stay far inside the range of a float.
MAX_MAGNITUDE = 1e30


def validate_log(name: str, log: Any) -> tuple[pd.Series, FloatArray]:
    """Return the `arm` and `reward` columns of the argument `name`, or raise `InputError`."""
    import pandas as pd

    if not isinstance(log, pd.DataFrame):
        raise make_value_error(name, log, "a DataFrame with the columns arm and reward")
    columns = log.columns.tolist()
    if any(columns.count(column) != 1 for column in LOG_COLUMNS):
        raise make_value_error(f"the columns of {name}", columns, "arm and reward, once each")
    rewards = _convert_to_floats(log["reward"])
    is_valid = np.abs(rewards) <= MAX_MAGNITUDE
    raise_for_invalid_row(name, log["reward"], is_valid, "a number from -1e30 to 1e30")
    raise_for_invalid_row(name, log["arm"], log["arm"].notna().to_numpy(), "an arm")
    return log["arm"], rewards


def _convert_to_floats(column: pd.Series) -> FloatArray:
    """Return a copy of the column, with NaN for each cell that is not a real number."""
    import pandas as pd

    numbers = pd.to_numeric(column, errors="coerce")
    if column.dtype.kind in "mM" or numbers.dtype.kind == "c":
        return np.full(len(column), np.nan)
    return numbers.to_numpy(float, copy=True, na_value=np.nan)


def number_arms(arm_column: pd.Series) -> tuple[IntArray, tuple[Any, ...]]:
    """Return each row's arm number, and the sorted labels that the numbers index."""
    codes, distinct = arm_column.factorize()
    labels = distinct.tolist()
    try:  # Not `factorize(sort=True)`, which follows the order of a Categorical's categories.
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        raise make_value_error("the arms of log", labels, "all numbers or all text") from None
    return np.argsort(order)[codes], tuple(labels[index] for index in order)


def validate_history(
    history: Any, arm_count: int, labels: tuple[Any, ...]
) -> tuple[IntArray, FloatArray]:
    """Return each row's arm number and reward. An arm is given by its label or by its number."""
    import pandas as pd

    arm_column, rewards = validate_log("history", history)
    numbers = _convert_to_floats(arm_column)
    is_valid = (numbers >= 0) & (numbers < arm_count) & (numbers == np.floor(numbers))
    expected = f"an integer from 0 to {arm_count - 1}"
    if labels:
        indices = pd.Index(labels, object, tupleize_cols=False).get_indexer(
            arm_column.astype(object)
        )
        if (indices >= 0).all() or not is_valid.all():
            numbers, is_valid, expected = indices, indices >= 0, f"one of {format_value(labels)}"
    raise_for_invalid_row("history", arm_column, is_valid, expected)
    arms = numbers.astype(np.int64)
    if not (pulls := np.bincount(arms, minlength=arm_count)).all():
        missing = format_value((labels or range(arm_count))[pulls.argmin()])
        raise InputError(f"history has no row with arm={missing}; expected every arm")
    return arms, rewards


def raise_for_invalid_row(name: str, column: pd.Series, is_valid: Any, expected: str) -> None:
    """Raise `InputError` for the first row of `column` that is not valid."""
    if not is_valid.all():
        cell = column.iloc[[np.argmin(is_valid)]]
        raise InputError(
            f"{name} has {column.name}={format_value(cell.tolist()[0])} in row {cell.index[0]}; "
            f"expected {expected}"
        )


def read_log(path: str | Path) -> pd.DataFrame:
    """Read the columns `arm` and `reward` of a file, indexed by row number.

    Raises:
        InputError: If the file is invalid. The message names it.
    """
    from poisonlab.io.readers import open_table

    table = open_table(path, LOG_COLUMNS)
    try:
        return _read_log_columns(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_log_columns(table: Table) -> pd.DataFrame:
    import pandas as pd

    from poisonlab.io.ids import encode_ids
    from poisonlab.io.number_parsing import read_matrix
    from poisonlab.io.table import concatenate_rows

    if not all(map(table.has_column, LOG_COLUMNS)):
        raise make_value_error("the columns", table.header, "arm and reward")
    arm_column, reward_column = (table.find_column(name, name) for name in LOG_COLUMNS)
    rewards, positions = read_matrix(table, [reward_column])
    cells = concatenate_rows(block.cells for block in table.iterate_blocks([arm_column]))
    codes, ids = encode_ids(table, cells[positions], str(arm_column))
    labels = pd.Series(ids).astype(str)
    row_numbers = table.get_row_labels(positions)
    if (is_missing := (labels == "").to_numpy()[codes]).any():
        raise InputError(f"row {row_numbers[is_missing.argmax()]}: 'arm' is missing")
    # Numeric labels become numbers, unless that merges two of them, such as 1.1 and 1.10.
    if (numbers := pd.to_numeric(labels, errors="coerce")).nunique() == len(labels):
        labels = numbers
    return pd.DataFrame({"arm": labels.to_numpy()[codes], "reward": rewards[:, 0]}, row_numbers)
