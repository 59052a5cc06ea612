"""How far flipping n records of an arm moves its sum towards one bound of the rewards.

The best n records to flip are those farthest from the bound.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from poisonlab.array_types import FloatArray, IntArray


@dataclass(frozen=True)
class BinaryCapacity:
    """For 0/1 rewards. `record_counts` counts each arm's records that are not at the bound."""

    record_counts: IntArray

    def sum_distances(self, cells: IntArray, n: IntArray, power: int = 1) -> IntArray:
        return n


@dataclass(frozen=True)
class BoundedCapacity:
    """For any bounded rewards, stored as runs of equal distance, sorted by cell and farthest first.

    Positions number the records of all cells consecutively, with one unused position after each
    cell. Row `power − 1` of `prefix_sums` sums distance^power over the cell's earlier runs.
    """

    record_counts: IntArray
    cell_positions: IntArray
    run_positions: IntArray
    distances: FloatArray
    prefix_sums: FloatArray

    @classmethod
    def from_runs(cls, cells: IntArray, distances: FloatArray, counts: IntArray) -> Self:
        """Build it from runs sorted by cell and by decreasing distance. Every cell has a run."""
        first_runs = np.flatnonzero(np.diff(cells, prepend=-1))
        positions = counts.cumsum() - counts + cells
        prefix_sums = np.stack([sum_earlier_values(counts * distances**p, cells) for p in (1, 2)])
        record_counts = np.add.reduceat(counts * (distances > 0), first_runs)
        return cls(record_counts, positions[first_runs], positions, distances, prefix_sums)

    def sum_distances(self, cells: IntArray, n: IntArray, power: int = 1) -> FloatArray:
        """Return Σ distance^power over the first n records of each cell."""
        positions = self.cell_positions[cells] + n
        runs = np.searchsorted(self.run_positions, positions, side="right") - 1
        remainder = (positions - self.run_positions[runs]) * self.distances[runs] ** power
        return self.prefix_sums[power - 1, runs] + remainder


FlipCapacity = BinaryCapacity | BoundedCapacity


def sum_earlier_values(values: FloatArray, groups: IntArray) -> FloatArray:
    """Return the exclusive prefix sums of non-negative `values` within the sorted `groups`.

    >>> sum_earlier_values(np.array([1e15, 1.0, 0.1, 0.2]), np.array([0, 0, 1, 1]))
    array([0.e+00, 1.e+15, 0.e+00, 1.e-01])
    """
    # Multiples of `unit` accumulate exactly, so that only the small remainders are rounded.
    unit = 2 * np.spacing(values.sum())
    multiples = np.rint(values / unit) * unit
    parts = np.stack([multiples, values - multiples])
    prefix_sums = parts.cumsum(axis=1) - parts
    return (prefix_sums - prefix_sums[:, np.searchsorted(groups, groups)]).sum(axis=0)
