"""The fewest flipped records that put the target's index strictly above every other.

Once i of the target's records are raised, each rival needs a minimum number cut_a(i) lowered,
independently of the others. So the cost is i + Σ_a cut_a(i). Rounding to integers gives that sum
many local minima. Branch and bound over i finds the global one, since no cut_a increases with i.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.offline.capacity import BinaryCapacity
from poisonlab.offline.edit_models import FlipModel, RecordEdits
from poisonlab.offline.index_comparison import IndexComparator, IndexRanking
from poisonlab.offline.root_finding import find_first_true, iterate_chunks


class IndexFlipSolver:
    """Solves any target cells of a batch of logs, after one sort."""

    def __init__(self, comparator: IndexComparator, model: FlipModel) -> None:
        self.comparator, self.model = comparator, model
        self.is_binary = isinstance(model.down, BinaryCapacity)
        self.ranking = IndexRanking(comparator.indices, comparator.resolution)
        self.top_cells = comparator.cells[:, :1] + self.ranking.arms[:, :2]
        # The two arms with the largest index after the maximum cut decide what is possible.
        min_sums = model.apply_counts(comparator.cells, -model.max_cuts)[0]
        fully_cut = replace(comparator, sums=min_sums)
        first = fully_cut.find_best_cells()
        second = fully_cut.find_best_cells(comparator.cells != first[:, None])
        self.limiting_cells = np.column_stack([first, second])

    def solve_targets(self, targets: IntArray) -> RecordEdits:
        """Return the cheapest edit for each target cell."""
        rivals = self._select_rival(self.limiting_cells, targets)
        min_raises = self._find_raises(targets, rivals, self.model.max_cuts.take(rivals))
        is_possible = min_raises <= self.model.max_raises.take(targets)
        cases = np.flatnonzero(is_possible)
        targets = targets[cases]
        raises = self._search_raises(targets, min_raises[cases])
        entries = [(cases, targets, raises)]
        for rows, rivals, cuts in self._iterate_cuts(targets, raises):
            entries.append((cases[rows], rivals, -cuts))
        return RecordEdits.from_entries(is_possible, entries)

    def _search_raises(self, targets: IntArray, min_raises: IntArray) -> IntArray:
        """Return the i that minimises the cost of each target."""
        top = self._select_rival(self.top_cells, targets)
        # One raise more than the top rival needs also covers any that rounding ranked below it.
        without_cuts = self._find_raises(targets, top, np.zeros_like(top)) + 1
        best_raises = np.clip(without_cuts, min_raises, self.model.max_raises.take(targets))
        cuts = self._sum_cuts(targets, best_raises)
        best_costs = best_raises + cuts
        # An interval is low ≤ i < high, with lower bounds on two cuts at `high`: the top rival's,
        # and the total of the others.
        top_cut = self._find_cuts(targets, best_raises, top)
        stack = [np.stack([np.arange(len(top)), min_raises, best_raises, top_cut, cuts - top_cut])]
        while stack:
            intervals = stack.pop()
            intervals = intervals[:, intervals[1] < intervals[2]]
            case, low, high, top_cut, other_cuts = intervals
            bound = low + top_cut
            if self.is_binary:
                # i + cut(i) is a rounded linear function, so its minimum is at an endpoint.
                ends = (i + self._find_cuts(targets[case], i, top[case]) for i in (low, high - 1))
                bound = np.minimum(*ends)
            intervals = intervals[:, bound + other_cuts < best_costs[case]]
            case, low, high, top_cut, other_cuts = intervals

            i = (low + high) // 2
            cuts = self.ranking.count_above(*self._compute_levels(targets[case], i), certain=True)
            can_improve = low + cuts < best_costs[case]
            cuts[can_improve] = self._sum_cuts(targets[case[can_improve]], i[can_improve])
            improved = np.flatnonzero(i + cuts < best_costs[case])
            np.minimum.at(best_costs, case[improved], (i + cuts)[improved])
            improved = improved[(i + cuts)[improved] == best_costs[case[improved]]]
            best_raises[case[improved]] = i[improved]

            middle_cut = self._find_cuts(targets[case], i, top[case])
            lower_halves = np.stack([case, low, i, middle_cut, cuts - middle_cut])[:, can_improve]
            halves = np.hstack([lower_halves, np.stack([case, i + 1, high, top_cut, other_cuts])])
            stack.extend(halves[:, chunk] for chunk in iterate_chunks(halves.shape[1], 1))
        return best_raises

    def _select_rival(self, cell_pairs: IntArray, targets: IntArray) -> IntArray:
        first, second = cell_pairs[targets // self.model.arm_count].T
        return np.where(first == targets, second, first)

    def _find_raises(self, targets: IntArray, rivals: IntArray, cuts: IntArray) -> IntArray:
        """Return the smallest i that beats each rival after `cuts`, or the maximum raise + 1."""
        decrease = self.model.down.sum_distances(rivals, cuts)
        return find_first_true(
            lambda r, i: self.comparator.is_above(
                targets[r], self.model.up.sum_distances(targets[r], i), rivals[r], -decrease[r]
            ),
            np.zeros_like(targets),
            self.model.max_raises.take(targets) + 1,
        )

    def _find_cuts(self, targets: IntArray, raises: IntArray, rivals: IntArray) -> IntArray:
        """Return cut_a(i), for an i at which the rival can be beaten."""
        comparator, down = self.comparator, self.model.down
        increase = self.model.up.sum_distances(targets, raises)
        low, high = np.zeros_like(rivals), self.model.max_cuts.take(rivals)
        if self.is_binary:
            excess = comparator.indices.take(rivals) - self._compute_levels(targets, raises)[1]
            low = np.clip(excess * comparator.pulls.take(rivals), 0, high).astype(np.int64)
            high = np.minimum(low + 2, high)
        return find_first_true(
            lambda r, n: comparator.is_above(
                targets[r], increase[r], rivals[r], -down.sum_distances(rivals[r], n)
            ),
            low,
            high,
        )

    def _compute_levels(self, targets: IntArray, raises: IntArray) -> tuple[IntArray, FloatArray]:
        """Return each target's log, and its index after `raises`."""
        terms = self.comparator.get_terms(targets, self.model.up.sum_distances(targets, raises))
        return targets // self.model.arm_count, terms.compute_value()

    def _iterate_cuts(
        self, targets: IntArray, raises: IntArray
    ) -> Iterator[tuple[IntArray, IntArray, IntArray]]:
        """Yield chunks of (row of `targets`, rival cell, cut_a(i))."""
        logs, levels = self._compute_levels(targets, raises)
        for rows, rivals in self.ranking.iterate_rivals(logs, levels, targets):
            yield rows, rivals, self._find_cuts(targets[rows], raises[rows], rivals)

    def _sum_cuts(self, targets: IntArray, raises: IntArray) -> IntArray:
        totals = np.zeros_like(targets)
        for rows, _, cuts in self._iterate_cuts(targets, raises):
            np.add.at(totals, rows, cuts)
        return totals
