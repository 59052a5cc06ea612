"""Conversion between a log's rows and the solvers' per-arm record counts."""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.offline.capacity import BoundedCapacity, sum_earlier_values


@dataclass(frozen=True)
class RewardCounts:
    """A histogram: `counts[k]` records of `cells[k]` have `rewards[k]`. Entries may repeat."""

    cells: IntArray
    rewards: FloatArray
    counts: IntArray

    def make_capacities(
        self, bounds: tuple[float, float]
    ) -> tuple[BoundedCapacity, BoundedCapacity]:
        """Return the capacities towards the upper and the lower bound."""
        # Complex numbers sort by their real part first, and faster than `lexsort`.
        order = np.argsort(self.cells + 1j * self.rewards)
        cells, rewards, counts = self.cells[order], self.rewards[order], self.counts[order]
        sizes = np.bincount(cells)
        reverse = (2 * sizes.cumsum() - sizes - 1)[cells] - np.arange(len(cells))
        return (
            BoundedCapacity.from_runs(cells, bounds[1] - rewards, counts),
            BoundedCapacity.from_runs(cells, rewards[reverse] - bounds[0], counts[reverse]),
        )


def flip_rewards(
    row_arms: IntArray,
    row_rewards: FloatArray,
    row_pulls: IntArray | None,
    counts: IntArray,
    bounds: tuple[float, float],
) -> FloatArray:
    """Flip each arm's records that are farthest from the bound, and among equals the earliest.

    Args:
        row_arms: The arm index of each row.
        row_rewards: The reward of each row, or its number of successes if `row_pulls` is given.
        row_pulls: The pull count of each row, or None for one event per row.
        counts: The number of each arm's records to move to the upper (+) or lower (−) bound.
        bounds: The lower and upper bound.

    Returns:
        The edited `row_rewards`.

    >>> arms, rewards = np.array([0, 1, 1]), np.array([4.0, 3.0, 2.0])
    >>> flip_rewards(arms, rewards, None, np.array([-1, 1]), (1, 5))
    array([1., 3., 5.])
    """
    rows = np.flatnonzero((counts != 0)[row_arms])
    rows = rows[np.argsort(row_arms[rows], kind="stable")]
    arms, rewards = row_arms[rows], row_rewards.astype(float)
    bound = np.where(counts[arms] > 0, bounds[1], bounds[0])
    if row_pulls is None:
        order = np.lexsort((-abs(bound - rewards[rows]), arms))
        rank = np.arange(len(rows)) - np.searchsorted(arms[order], arms[order])
        selected = order[rank < abs(counts[arms[order]])]
        rewards[rows[selected]] = bound[selected]
    else:
        capacity = abs(bound * row_pulls[rows] - rewards[rows])
        offset = sum_earlier_values(capacity, arms)
        rewards[rows] += np.sign(counts[arms]) * np.clip(abs(counts[arms]) - offset, 0, capacity)
    return rewards


def list_added_records(
    counts: IntArray, bounds: tuple[float, float]
) -> tuple[IntArray, FloatArray, IntArray]:
    """Return the arm index, reward and number of added records for each arm with a nonzero count.

    >>> list_added_records(np.array([-2, 0, 3]), (1.0, 5.0))
    (array([0, 2]), array([1., 5.]), array([2, 3]))
    """
    arms = np.flatnonzero(counts)
    rewards = np.where(counts[arms] > 0, bounds[1], bounds[0]).astype(float)
    return arms, rewards, abs(counts[arms]).astype(np.int64)
