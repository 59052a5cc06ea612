"""The optimal schedule when rounds are unlimited but each has a penalty, in one linear pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poisonlab.array_types import IntArray
from poisonlab.hypersphere.candidates import Candidates


def compute_gain(initial: int, budget: int, path: IntArray) -> float:
    """Return (N+M)·D − M for the schedule whose cumulative totals are `path`.

    It indices schedules as D does, but omits their common term, which would cancel their
    differences when M ≪ N. Penalties are in the same unit.
    """
    return float(np.sum(np.diff(path) * ((budget - path[1:]) / (initial + path[1:]))))


def solve_lagrangian(initial: int, budget: int, candidates: Candidates, penalty: float) -> IntArray:
    """Return the cumulative totals 0, …, M that maximise the gain less `penalty` per round."""
    size = candidates.size
    scan = _dispatcher.select_implementation(size)
    return candidates.get_totals(scan(initial, budget, *candidates, size, penalty))


def _scan_hull(
    initial: int, budget: int, starts: IntArray, stops: IntArray, size: int, penalty: float
) -> IntArray:
    """Compute G(b) = max over a < b of G(a) + (b − a)·w(b) − penalty, with w(b) = (M − b)/(N + b).

    The best a lies on the upper hull of the points (a, G(a)), and moves right as w(b) falls.
    Returns the candidate indices of the optimal path's totals.
    """
    previous = np.empty(size, np.int32)
    indices, totals, values = np.empty(size, np.int32), np.empty(size), np.empty(size)
    indices[0] = totals[0] = values[0] = front = back = index = 0
    for range_index in range(len(starts)):
        for total in range(max(starts[range_index], 1), stops[range_index]):
            index += 1
            weight = (budget - total) / (initial + total)
            while front < back and (
                values[front + 1] - values[front] >= (totals[front + 1] - totals[front]) * weight
            ):
                front += 1
            value = values[front] + ((total - totals[front]) * weight - penalty)
            previous[index] = indices[front]
            while front < back and (
                (value - values[back]) * (totals[back] - totals[back - 1])
                >= (values[back] - values[back - 1]) * (total - totals[back])
            ):
                back -= 1
            back += 1
            indices[back], totals[back], values[back] = index, total, value

            # Moving the hull to index 0 leaves most of its arrays' pages untouched.
            if front > 4 * (back - front) + 1024:
                for k in range(back - front + 1):
                    indices[k] = indices[front + k]
                    totals[k], values[k] = totals[front + k], values[front + k]
                front, back = 0, back - front

    path = [index]
    while path[-1] > 0:
        path.append(int(previous[path[-1]]))
    return np.array(path[::-1], np.int64)


@dataclass
class _Dispatcher:
    """Interprets the scan until that has cost a fraction of loading Numba, then compiles it."""

    interpreter_budget: int = 20_000

    @cached_property
    def compiled_scan(self) -> Any:
        from poisonlab.jit import kernel

        return kernel(_scan_hull)

    def select_implementation(self, size: int) -> Callable[..., IntArray]:
        self.interpreter_budget -= size
        return _scan_hull if self.interpreter_budget >= 0 else self.compiled_scan


_dispatcher = _Dispatcher()
