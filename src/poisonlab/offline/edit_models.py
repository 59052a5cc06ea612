"""The effect of an integer edit count on an arm's sum and pulls, for each kind of edit.

A positive count raises the target, and a negative count cuts a rival.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.offline.capacity import FlipCapacity
from poisonlab.offline.index_comparison import MAX_PULLS, Sums
from poisonlab.validation import make_unknown_name_error

EDITABLE = ("all", "rivals", "target")
# The number of units in the largest shift of a `ShiftModel`.
SHIFT_STEP_COUNT = 2**32


def select_editable(editable: str) -> tuple[bool, bool]:
    """Return whether the target, and whether the rivals, may be edited."""
    if editable not in EDITABLE:
        raise make_unknown_name_error("editable", editable, EDITABLE)
    return editable != "rivals", editable != "target"


@dataclass(frozen=True)
class EditModel:
    """A batch of logs, with the maximum count of each arm as the target and as a rival."""

    sums: Sums
    pulls: IntArray
    max_raises: IntArray
    max_cuts: IntArray

    @property
    def arm_count(self) -> int:
        return self.pulls.shape[1]

    def apply_counts(self, cells: IntArray, counts: IntArray) -> tuple[Sums, IntArray]:
        """Return the sums and pulls of `cells` after an edit by the signed `counts`."""
        raise NotImplementedError

    def compute_cost(self, cells: IntArray, counts: IntArray) -> FloatArray:
        """Return the cost of each cell's edit, in a unit that adds over cells."""
        return abs(counts).astype(float)

    def compute_cost_resolution(self, cells: IntArray) -> float:
        """Return the smallest difference in cost that matters in the log with these cells."""
        return 1.0


@dataclass(frozen=True)
class FlipModel(EditModel):
    """Each unit moves one logged reward to a bound."""

    up: FlipCapacity
    down: FlipCapacity

    @classmethod
    def from_capacities(
        cls, sums: Sums, pulls: IntArray, up: FlipCapacity, down: FlipCapacity, editable: str
    ) -> Self:
        can_raise, can_cut = select_editable(editable)
        max_raises = up.record_counts.reshape(pulls.shape) * can_raise
        max_cuts = down.record_counts.reshape(pulls.shape) * can_cut
        return cls(sums, pulls, max_raises, max_cuts, up, down)

    def apply_counts(self, cells: IntArray, counts: IntArray) -> tuple[Sums, IntArray]:
        increase = self.up.sum_distances(cells, np.maximum(counts, 0))
        decrease = self.down.sum_distances(cells, np.maximum(-counts, 0))
        return self.sums.take(cells) + (increase - decrease), self.pulls.take(cells)

    def compute_squared_norm(self, cells: IntArray, counts: IntArray) -> FloatArray:
        increase = self.up.sum_distances(cells, np.maximum(counts, 0), power=2)
        decrease = self.down.sum_distances(cells, np.maximum(-counts, 0), power=2)
        return np.add(increase, decrease, dtype=float)


@dataclass(frozen=True)
class AddModel(EditModel):
    """Each unit appends one record at a bound, up to `MAX_PULLS` pulls per arm."""

    low: float
    high: float

    @classmethod
    def from_bounds(
        cls, sums: Sums, pulls: IntArray, bounds: tuple[float, float], editable: str
    ) -> Self:
        can_raise, can_cut = select_editable(editable)
        # Integer sums stay integers, so that click rates are compared exactly.
        low, high = map(int, bounds) if sums.dtype.kind == "i" else bounds
        max_counts = MAX_PULLS - pulls
        return cls(sums, pulls, max_counts * can_raise, max_counts * can_cut, low, high)

    def apply_counts(self, cells: IntArray, counts: IntArray) -> tuple[Sums, IntArray]:
        sums = self.sums.take(cells) + counts * np.where(counts > 0, self.high, -self.low)
        return sums, self.pulls.take(cells) + abs(counts)


@dataclass(frozen=True)
class ShiftModel(EditModel):
    """Each unit shifts all of an arm's rewards by `unit`. The cost is ‖ε‖₂²."""

    unit: FloatArray
    deviation: FloatArray

    @classmethod
    def from_deviations(
        cls, sums: Sums, pulls: IntArray, deviation: FloatArray, editable: str
    ) -> Self:
        can_raise, can_cut = select_editable(editable)
        # Either side alone wins with this shift, for any supported δ and K.
        max_shift = 12 * deviation.max(axis=1) + np.ptp(sums / pulls, axis=1)
        max_counts = np.full(pulls.shape, SHIFT_STEP_COUNT)
        unit = max_shift[:, None] / max_counts
        return cls(sums, pulls, max_counts * can_raise, max_counts * can_cut, unit, deviation)

    def apply_counts(self, cells: IntArray, counts: IntArray) -> tuple[Sums, IntArray]:
        pulls = self.pulls.take(cells)
        return self.sums.take(cells) + counts * self.unit.take(cells) * pulls, pulls

    def compute_cost(self, cells: IntArray, counts: IntArray) -> FloatArray:
        return self.pulls.take(cells) * (counts * self.unit.take(cells)) ** 2

    def compute_cost_resolution(self, cells: IntArray) -> float:
        return (self.pulls.take(cells) * (self.deviation.take(cells) / 10) ** 2).min()


@dataclass(frozen=True)
class RecordEdits:
    """Sparse edits for some cases: entry k edits `cell[k]` by `count[k]` in case `case[k]`."""

    is_possible: BoolArray
    case: IntArray
    cell: IntArray
    count: IntArray

    @classmethod
    def from_entries(
        cls, is_possible: BoolArray, entries: list[tuple[IntArray, IntArray, IntArray]]
    ) -> Self:
        """Concatenate (case, cell, count) arrays."""
        return cls(is_possible, *map(np.concatenate, zip(*entries, strict=True)))

    def sum_by_case(self, values: FloatArray | IntArray) -> FloatArray:
        """Return the sum of the entries' `values` for each case, or NaN if it is impossible."""
        totals = np.bincount(self.case, values, len(self.is_possible))
        return np.where(self.is_possible, totals, np.nan)
