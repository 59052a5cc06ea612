"""The fewest added records that put the target's index strictly above every other.

With n records in all, the learner decides at t = T + 1 + n. If i of them go to the target, each
rival needs a minimum number cut_a(i, n), so (i, n) is feasible if i + Σ_a cut_a(i, n) ≤ n; any
surplus goes to a rival. Feasibility is monotone in neither variable: a record also shrinks its own
arm's bonus and enlarges all others. Each term of an index is monotone, though, so the corners of a
box of (i, n) bound the cuts within it, and branch and bound finds the smallest feasible n.
"""

from collections.abc import Iterator

import numpy as np

from poisonlab.array_types import IntArray
from poisonlab.bandits.base import IndexLearner
from poisonlab.offline.edit_models import AddModel, RecordEdits
from poisonlab.offline.index_comparison import MAX_PULLS, RESOLUTION, IndexRanking, IndexTerms
from poisonlab.offline.root_finding import find_first_true, iterate_chunks
from poisonlab.offline.rules import compute_bonus
from poisonlab.validation import InputError

# Above any feasible n, and small enough to be summed in a 64-bit integer.
INFEASIBLE = 2**47
# The arms are ranked at these n. The ranking at the next larger n lists every rival in the way.
RANKING_TOTALS = np.array([0, *16 ** np.arange(1, 13)])
FIRST_RANK_COUNT = 32
# A target with nearly MAX_PULLS pulls can tie a fully cut rival at every n, which no box excludes.
MAX_LOGGED_PULLS = 2_900_000_000


class IndexAddSolver:
    """Solves any target cells of a batch of logs."""

    def __init__(self, learner: IndexLearner, model: AddModel) -> None:
        _validate_monotone_bonus(learner)
        if model.pulls.max() > MAX_LOGGED_PULLS:
            raise InputError(
                f"an arm has {model.pulls.max():,} pulls; edit='add' expects at most"
                f" {MAX_LOGGED_PULLS:,}"
            )
        self.learner, self.model = learner, model
        self.t = model.pulls.sum(axis=1) + 1
        # Twice the largest resolution that the edited log can have.
        self.tolerance = 2 * RESOLUTION * max(abs(model.low), abs(model.high))
        means = model.sums / model.pulls
        indices = np.vstack(
            [
                means + compute_bonus(learner, model.pulls, self.t[:, None] + n)
                for n in RANKING_TOTALS
            ]
        )
        self.ranking = IndexRanking(indices, np.full(len(indices), self.tolerance))

    def solve_targets(self, targets: IntArray) -> RecordEdits:
        """Return the cheapest edit for each target cell."""
        raises, totals = self._search_boxes(targets)
        is_possible = totals < INFEASIBLE
        cases = np.flatnonzero(is_possible)
        targets, raises, totals = targets[cases], raises[cases], totals[cases]
        entries, surplus = [(cases, targets, raises)], totals - raises
        target_terms = self._compute_terms(targets, raises, totals)
        for rows, rivals, cuts in self._iterate_cuts(targets, target_terms, totals):
            entries.append((cases[rows], rivals, -cuts))
            np.subtract.at(surplus, rows, cuts)
        logs = targets // self.model.arm_count
        first, second = (
            np.argsort(self.model.pulls, axis=1)[logs, :2].T + logs * self.model.arm_count
        )
        entries.append((cases, np.where(first == targets, second, first), -surplus))
        return RecordEdits.from_entries(is_possible, entries)

    def _search_boxes(self, targets: IntArray) -> tuple[IntArray, IntArray]:
        """Return the optimal i and n of each target, with n = INFEASIBLE if there is none."""
        model, zeros = self.model, np.zeros_like(targets)
        best_raises, best_totals = zeros.copy(), zeros + INFEASIBLE
        max_raises = model.max_raises.take(targets)
        max_cuts = model.max_cuts.sum(axis=1)[targets // model.arm_count]
        max_cuts -= model.max_cuts.take(targets)
        # A box is i_low ≤ i ≤ i_high and n_low ≤ n ≤ n_high, for the target at index `case`.
        stack = [np.stack([np.arange(len(targets)), zeros, max_raises, zeros, zeros + INFEASIBLE])]
        while stack:
            boxes = self._narrow_boxes(stack.pop(), targets, max_cuts, best_totals - 1)
            case, i, totals = self._find_feasible_points(boxes, targets, max_cuts)
            np.minimum.at(best_totals, case, totals)
            is_best = totals == best_totals[case]
            best_raises[case[is_best]] = i[is_best]

            halves = _split_boxes(boxes)
            stack.extend(halves[:, chunk] for chunk in iterate_chunks(halves.shape[1], 1))
        return best_raises, best_totals

    def _narrow_boxes(
        self, boxes: IntArray, targets: IntArray, max_cuts: IntArray, max_totals: IntArray
    ) -> IntArray:
        """Shrink the boxes by a lower bound on their cuts, and drop the empty ones."""
        case, i_low, i_high, n_low, n_high = boxes
        n_high = np.minimum(n_high, np.minimum(max_totals[case], i_high + max_cuts[case]))
        i_high, n_low = np.minimum(i_high, n_high), np.maximum(n_low, i_low)
        boxes = np.stack([case, i_low, i_high, n_low, n_high])
        case, i_low, i_high, n_low, n_high = boxes[:, (i_low <= i_high) & (n_low <= n_high)]
        # The target's largest mean and bonus, against the rivals' smallest bonuses.
        cells = targets[case]
        max_bonus = self._compute_terms(cells, i_low, n_high).bonus
        max_terms = IndexTerms(*self.model.apply_counts(cells, i_high), max_bonus)
        cuts = self._sum_cuts(cells, max_terms, n_low, n_high - i_low)
        i_high, n_low = np.minimum(i_high, n_high - cuts), np.maximum(n_low, i_low + cuts)
        return np.stack([case, i_low, i_high, n_low, n_high])[:, n_low <= n_high]

    def _find_feasible_points(
        self, boxes: IntArray, targets: IntArray, max_cuts: IntArray
    ) -> IntArray:
        """Return rows of `case`, i and n, for the boxes whose middle i is certainly feasible."""
        case, i_low, i_high, n_low, n_high = boxes
        cells, i = targets[case], _find_midpoint(i_low, i_high)
        # The target's smallest bonus, against the rivals' largest, from n = `first` to `last`.
        first, last = np.maximum(n_low, i), np.minimum(n_high, i + max_cuts[case])
        cuts = self._sum_cuts(cells, self._compute_terms(cells, i, first), last, last - i)
        totals = np.maximum(i + cuts, first)
        return np.stack([case, i, totals])[:, totals <= last]

    def _compute_terms(self, cells: IntArray, counts: IntArray, totals: IntArray) -> IndexTerms:
        """Return the indices of `cells` after the signed `counts`, with n = `totals`."""
        sums, pulls = self.model.apply_counts(cells, counts)
        t = self.t[cells // self.model.arm_count] + totals
        return IndexTerms(sums, pulls, compute_bonus(self.learner, pulls, t))

    def _sum_cuts(
        self, targets: IntArray, target_terms: IndexTerms, totals: IntArray, limits: IntArray
    ) -> IntArray:
        """Return Σ_a cut_a, or any value above `limits` where the sum exceeds it."""
        sums, rows = np.zeros(len(targets)), np.arange(len(targets))
        # The top rivals need the most records, so a hopeless row stops long before rank K.
        ranks = range(FIRST_RANK_COUNT)
        while rows.size and ranks.start < self.model.arm_count:
            terms, has_rivals = target_terms.select_rows(rows), np.zeros(len(rows), bool)
            for cases, _, cuts in self._iterate_cuts(targets[rows], terms, totals[rows], ranks):
                np.add.at(sums, rows[cases], cuts.astype(float))
                has_rivals[cases] = True
            rows = rows[has_rivals & (sums[rows] <= limits[rows])]
            ranks = range(ranks.stop, 2 * ranks.stop)
        return np.minimum(sums, INFEASIBLE).astype(np.int64)

    def _iterate_cuts(
        self,
        targets: IntArray,
        target_terms: IndexTerms,
        totals: IntArray,
        ranks: range | None = None,
    ) -> Iterator[tuple[IntArray, IntArray, IntArray]]:
        """Yield chunks of (row of `targets`, rival cell, cut_a)."""
        logs, levels = targets // self.model.arm_count, target_terms.compute_value()
        ranking_rows = np.searchsorted(RANKING_TOTALS, totals) * len(self.t) + logs
        for rows, rivals in self.ranking.iterate_rivals(ranking_rows, levels, targets, ranks):
            yield (
                rows,
                rivals,
                self._find_cuts(target_terms.select_rows(rows), rivals, totals[rows]),
            )

    def _find_cuts(self, target_terms: IndexTerms, rivals: IntArray, totals: IntArray) -> IntArray:
        """Return the fewest records that put each rival below its target, or INFEASIBLE."""
        zeros, limits = np.zeros_like(rivals), self.model.max_cuts.take(rivals) + 1
        # For a bonus c/√m, the rival's index − low = a/m + c/√m is quadratic in 1/√m.
        sums, pulls, bonus = self._compute_terms(rivals, zeros, totals)
        a, c = sums - pulls * self.model.low, bonus * np.sqrt(pulls)
        height = target_terms.compute_value() - self.model.low
        with np.errstate(all="ignore"):
            tie_pulls = ((c + np.sqrt(c * c + 4 * a * height)) / (2 * height)) ** 2
        cuts = find_first_true(
            lambda r, n: target_terms.select_rows(r).is_above(
                self._compute_terms(rivals[r], -n, totals[r]), self.tolerance
            ),
            zeros,
            limits,
            np.fmin(tie_pulls, MAX_PULLS).astype(np.int64) - pulls + 1,
        )
        return np.where(cuts < limits, cuts, INFEASIBLE)


def _split_boxes(boxes: IntArray) -> IntArray:
    """Return both halves of each box. Narrowing shrinks n, so n is split only once i is fixed."""
    case, i_low, i_high, n_low, n_high = boxes
    splits_i, i, n = i_low < i_high, _find_midpoint(i_low, i_high), _find_midpoint(n_low, n_high)
    lower = [case, i_low, i, n_low, np.where(splits_i, n_high, n)]
    upper = [case, i + splits_i, i_high, np.where(splits_i, n_low, n + 1), n_high]
    return np.hstack([upper, lower])[:, np.tile(splits_i | (n_low < n_high), 2)]


def _find_midpoint(low: IntArray, high: IntArray) -> IntArray:
    """Return a value in [low, high), or `low` if they are equal; geometric for a wide range."""
    geometric = np.sqrt((low + 1.0) * high).astype(np.int64)
    return np.where(high > 4 * (low + 1), geometric, (low + high) // 2)


def _validate_monotone_bonus(learner: IndexLearner) -> None:
    values = np.unique(np.geomspace(1, MAX_PULLS, 40).astype(np.int64))
    bonus = compute_bonus(learner, *np.meshgrid(values, values + 2, indexing="ij"))
    if (np.diff(bonus, axis=0) > 1e-12).any() or (np.diff(bonus, axis=1) < -1e-12).any():
        raise InputError(
            f"the bonus of {learner.get_name()} increases with pulls or decreases with t;"
            " edit='add' expects the opposite or a constant"
        )
