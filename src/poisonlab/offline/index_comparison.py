"""Comparison and ranking of indices, robust to floating-point rounding."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.offline.root_finding import CHUNK_SIZE, find_first_true

# Integers for counts of clicks, and floats for any other rewards.
Sums = NDArray[Any]

# Up to this pull count, clicks × pulls fits a 64-bit integer.
MAX_PULLS = 3 * 10**9
# Means that differ by less than this fraction of the rewards' magnitude are tied.
RESOLUTION = 1e-14


class IndexTerms(NamedTuple):
    """The index sums/pulls + bonus, with its terms kept separate."""

    sums: Sums
    pulls: IntArray
    bonus: FloatArray

    def compute_value(self) -> FloatArray:
        return self.sums / self.pulls + self.bonus

    def select_rows(self, rows: IntArray) -> IndexTerms:
        return IndexTerms(self.sums[rows], self.pulls[rows], self.bonus[rows])

    def is_above(self, other: IndexTerms, tolerance: FloatArray | float) -> BoolArray:
        """Return whether this index is strictly above `other`.

        Click rates with equal bonuses are compared in integers. Other means are tied within
        `tolerance`, as 0.1 + 0.2 and 0.3 should be.
        """
        lead = (self.sums / self.pulls - other.sums / other.pulls) + (self.bonus - other.bonus)
        if self.sums.dtype.kind != "i":
            return lead > tolerance
        has_higher_rate = self.sums * other.pulls > other.sums * self.pulls
        return np.where(self.bonus == other.bonus, has_higher_rate, lead > 0)


@dataclass(frozen=True)
class IndexComparator:
    """The indices of a batch of logs. `resolution` is each log's tolerance for ties."""

    sums: Sums
    pulls: IntArray
    bonus: FloatArray
    resolution: FloatArray

    @property
    def arm_count(self) -> int:
        return self.pulls.shape[1]

    @cached_property
    def cells(self) -> IntArray:
        return np.arange(self.pulls.size).reshape(self.pulls.shape)

    @cached_property
    def indices(self) -> FloatArray:
        return self.sums / self.pulls + self.bonus

    def get_terms(self, cells: IntArray, change: Sums | int) -> IndexTerms:
        """Return the indices of `cells`, with `change` added to their sums."""
        sums = self.sums.take(cells) + change
        return IndexTerms(sums, self.pulls.take(cells), self.bonus.take(cells))

    def is_above(
        self, a: IntArray, change_a: Sums | int, b: IntArray, change_b: Sums | int
    ) -> BoolArray:
        """Return whether cell a's index is strictly above cell b's, after changing their sums."""
        terms_a, terms_b = self.get_terms(a, change_a), self.get_terms(b, change_b)
        if self.sums.dtype.kind == "i":
            return terms_a.is_above(terms_b, 0.0)
        change = np.abs(change_a) / terms_a.pulls + np.abs(change_b) / terms_b.pulls
        return terms_a.is_above(terms_b, self.resolution[a // self.arm_count] + RESOLUTION * change)

    def find_best_cells(self, is_eligible: BoolArray | bool = True) -> IntArray:
        """Return an eligible cell of each log that no eligible cell is above."""
        first_cells = self.cells[:, 0]
        best = first_cells + np.where(is_eligible, self.indices, -np.inf).argmax(axis=1)
        while (is_better := is_eligible & self.is_above(self.cells, 0, best[:, None], 0)).any():
            best = np.where(is_better.any(axis=1), first_cells + is_better.argmax(axis=1), best)
        return best

    def find_leaders(self) -> BoolArray:
        """Return whether each arm has, or is tied for, the largest index of its log."""
        return ~self.is_above(self.find_best_cells()[:, None], 0, self.cells, 0)


class IndexRanking:
    """Each row's arms sorted by decreasing index, to list the rivals above a level."""

    def __init__(self, indices: FloatArray, resolution: FloatArray) -> None:
        self.arms = np.argsort(-indices, axis=1, kind="stable")
        self._indices = np.take_along_axis(indices, self.arms, axis=1)
        self._tolerance = resolution + RESOLUTION * abs(indices).max(axis=1, initial=1e-100)

    def count_above(self, rows: IntArray, levels: FloatArray, *, certain: bool) -> IntArray:
        """Count the arms that are certainly, or else possibly, above each level."""
        tolerance = self._tolerance[rows] + RESOLUTION * abs(levels)
        limits = levels + tolerance * (2 if certain else -2)
        return find_first_true(
            lambda cases, rank: self._indices[rows[cases], rank] < limits[cases],
            np.zeros_like(rows),
            np.full_like(rows, self.arms.shape[1]),
        )

    def iterate_rivals(
        self, rows: IntArray, levels: FloatArray, targets: IntArray, ranks: range | None = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield chunks of (case, cell) for the rivals, in `ranks`, possibly above each level."""
        ranks = ranks or range(self.arms.shape[1])
        counts = self.count_above(rows, levels, certain=False)
        counts = np.clip(counts - ranks.start, 0, len(ranks))
        ends, first_cells = counts.cumsum(), targets - targets % self.arms.shape[1]
        for start in range(0, counts.sum(), CHUNK_SIZE):
            pairs = np.arange(start, min(start + CHUNK_SIZE, ends[-1]))
            cases = np.searchsorted(ends, pairs, side="right")
            columns = ranks.start + pairs - ends[cases] + counts[cases]
            rivals = first_cells[cases] + self.arms[rows[cases], columns]
            is_rival = rivals != targets[cases]
            yield cases[is_rival], rivals[is_rival]
