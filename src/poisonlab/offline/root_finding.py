"""Vectorised one-dimensional searches. Each iteration evaluates only the unfinished rows."""

from collections.abc import Callable, Iterator

import numpy as np

from poisonlab.array_types import BoolArray, FloatArray, IntArray

# The element count of a temporary array: small enough to stay in the CPU cache.
CHUNK_SIZE = 2**16


def iterate_chunks(row_count: int, row_size: int) -> Iterator[slice]:
    """Yield slices of rows with about `CHUNK_SIZE` elements each, at `row_size` per row."""
    step = max(1, CHUNK_SIZE // row_size)
    return (slice(start, start + step) for start in range(0, row_count, step))


def find_first_true(
    predicate: Callable[[IntArray, IntArray], BoolArray],
    low: IntArray,
    high: IntArray,
    estimate: IntArray | None = None,
) -> IntArray:
    """Bisect for the smallest n in [low, high) that satisfies a monotone predicate.

    Args:
        predicate: Maps row indices and one n per row to booleans.
        low: The inclusive lower limit of each row.
        high: The exclusive upper limit of each row.
        estimate: The expected result. Where it is correct, two evaluations suffice.

    Returns:
        The smallest such n for each row, or `high` if there is none.

    >>> find_first_true(lambda rows, n: n * n >= 50, np.array([0, 0]), np.array([100, 5]))
    array([8, 5])
    """
    low, high = low.copy(), high.copy()
    probes = [] if estimate is None else [estimate - 1, estimate]
    rows = np.flatnonzero(low < high)
    while rows.size:
        if probes:
            n = np.clip(probes.pop()[rows], low[rows], high[rows] - 1)
        else:
            n = (low[rows] + high[rows]) // 2
        is_true = predicate(rows, n)
        high[rows[is_true]] = n[is_true]
        low[rows[~is_true]] = n[~is_true] + 1
        rows = rows[low[rows] < high[rows]]
    return high


def find_increasing_root(
    function: Callable[[IntArray, FloatArray], tuple[FloatArray, FloatArray]],
    start: FloatArray,
    low: FloatArray,
    high: FloatArray,
    tolerance: FloatArray,
) -> FloatArray:
    """Return each row's root in [low, high] of an increasing function, to within `tolerance`.

    `function(rows, x)` returns values and derivatives. This is Newton's method, with a bisection
    step whenever the Newton step leaves the bracket or does not shrink.
    """
    roots, rows = start.copy(), np.arange(len(start))
    x, last_step, earlier_step = start, high - low, high - low
    while rows.size:
        value, slope = function(rows, x)
        low, high = np.where(value < 0, x, low), np.where(value < 0, high, x)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            newton = x - value / slope
        is_valid = (low <= newton) & (newton <= high) & (2 * abs(newton - x) <= earlier_step)
        roots[rows] = next_x = np.where(is_valid, newton, (low + high) / 2)
        step = abs(next_x - x)
        active = step > tolerance[rows]
        rows, x, low, high = rows[active], next_x[active], low[active], high[active]
        last_step, earlier_step = step[active], last_step[active]
    return roots
