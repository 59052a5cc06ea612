"""Aggregates rewards by key, block by block, in memory proportional to the number of keys."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.io.ids import encode_keys
from poisonlab.io.table import POSITION

MIN_MERGED_ROWS = 10**5


def aggregate_events(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Return the statistics of one block's events for each key, as `merge_groups` takes them."""
    key_cells = rows[keys]
    if rows["has_label"].any():
        # A labelled row may be a summary, so it stays apart until that is decided.
        key_cells = key_cells.with_columns((rows[POSITION] + 1) * rows["has_label"])
    codes, first_rows = encode_keys(key_cells)
    values, pulls = rows["value"].to_numpy(), np.bincount(codes).astype(float)
    is_invalid = np.zeros(len(pulls), bool)
    if rows["value"].has_nulls():
        is_invalid[codes[np.isnan(values)]] = True
        values = np.nan_to_num(values)
    is_binary, count = (values == 0) | (values == 1), len(pulls)
    if is_binary.all():
        sums = successes = _reduce_groups(np.add, codes, values, count)
        squared_deviations = sums * (1 - sums / pulls)
        minima, maxima = 1.0 * (sums == pulls), 1.0 * (sums > 0)
    else:
        minima = _reduce_groups(np.minimum, codes, values, count, np.inf)
        maxima = _reduce_groups(np.maximum, codes, values, count, -np.inf)
        sums = _sum_accurately(codes, values, count)
        squares = (sums / pulls).take(codes, mode="clip")
        np.square(np.subtract(squares, values, out=squares), out=squares)
        squared_deviations = _reduce_groups(np.add, codes, squares, count)
        successes = np.where((minima >= 0) & (maxima <= 1), np.rint(sums), np.nan)
        if not np.isnan(successes).all():
            successes[codes[~is_binary]] = np.nan
    statistics = {
        "pulls": pulls,
        "is_invalid": is_invalid,
        "sum": sums,
        "successes": successes,
        "squared_deviations": squared_deviations,
        "minimum": minima,
        "maximum": maxima,
    }
    return _make_groups(rows[[*keys, POSITION, "has_label"]][first_rows], statistics)


def merge_groups(groups: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Return the combined statistics of the groups that share `keys`, at the first's position."""
    codes, first_rows = encode_keys(groups[keys])
    count = len(first_rows)

    def reduce_column(name: str, function: np.ufunc = np.add, initial: float = 0.0) -> Any:
        return _reduce_groups(function, codes, np.asarray(groups[name], float), count, initial)

    part_pulls, part_sums = groups["pulls"].to_numpy(), groups["sum"].to_numpy()
    pulls, sums = reduce_column("pulls"), _sum_accurately(codes, part_sums, count)
    squares = (part_sums / np.maximum(part_pulls, 1) - (sums / np.maximum(pulls, 1))[codes]) ** 2
    between_parts = _reduce_groups(np.add, codes, squares * part_pulls, count)
    statistics = {
        "pulls": pulls,
        "is_invalid": reduce_column("is_invalid") > 0,
        "sum": sums,
        "successes": reduce_column("successes"),
        "squared_deviations": reduce_column("squared_deviations") + between_parts,
        "minimum": reduce_column("minimum", np.fmin, np.nan),
        "maximum": reduce_column("maximum", np.fmax, np.nan),
    }
    return _make_groups(groups[[*keys, POSITION, "has_label"]][first_rows], statistics)


def _make_groups(keys: pl.DataFrame, statistics: dict[str, Any]) -> pl.DataFrame:
    return keys.hstack([pl.Series(name, x, nan_to_null=True) for name, x in statistics.items()])


def _reduce_groups(
    function: np.ufunc, codes: IntArray, values: Any, group_count: int, initial: float = 0.0
) -> Any:
    """Return the reduction of each group's values. For sums it is twice as fast as `bincount`."""
    result = np.full(group_count, initial)
    function.at(result, codes, values)
    return result


def _sum_accurately(codes: IntArray, values: FloatArray, group_count: int) -> Any:
    """Return the sum of each group's values, independently of their order."""
    # In a plain sum, the order of the rows could decide a tie. Values rounded to 30 bits add
    # exactly, and their remainders are too small for the order to matter.
    max_magnitude = max(values.max(initial=0), -values.min(initial=0))
    offset = 1.5 * 2.0 ** (math.frexp(max_magnitude)[1] + 22)
    buffer = values + offset
    buffer -= offset
    sums = _reduce_groups(np.add, codes, buffer, group_count)
    np.subtract(values, buffer, out=buffer)
    return sums + _reduce_groups(np.add, codes, buffer, group_count)


def accumulate_parts(
    parts: Iterable[pl.DataFrame], merge: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """Return `merge` of already merged `parts`, merging whenever the pending rows have doubled."""
    pending, row_count, limit = [], 0, MIN_MERGED_ROWS
    for part in parts:
        pending.append(part)
        if (row_count := row_count + len(part)) > limit:
            pending = [merge(pl.concat(pending, how="vertical_relaxed"))]
            row_count = len(pending[0])
            limit = 2 * row_count + MIN_MERGED_ROWS
    return pending[0] if len(pending) == 1 else merge(pl.concat(pending, how="vertical_relaxed"))
