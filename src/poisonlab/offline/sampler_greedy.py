"""Few flipped or added records that give the target a probability of at least 1 − δ.

A normal approximation orders the records greedily, by their effect on that probability. The exact
probability then decides how many are needed. So the edit always works, but a cheaper one may exist.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.offline.choice import PROBABILITY_DECIMALS, compute_rounded_probabilities
from poisonlab.offline.edit_models import EditModel, RecordEdits
from poisonlab.offline.posteriors import approximate_posterior
from poisonlab.offline.root_finding import find_first_true
from poisonlab.offline.rules import GaussianRule, SamplerRule

# The approximation is solved for these fractions of δ in turn, until the exact probability agrees.
DELTA_FRACTIONS = (0.5, 1e-2, 1e-5, 0.0)
# A step covers this fraction of the remaining distance, and at least MIN_STEP standard deviations.
STEP_FRACTION, MIN_STEP = 1 / 6, 0.05
# Rivals whose log gain is within this of the best are edited in the same step.
GAIN_TOLERANCE = 0.3
# An added record's effect falls with the pulls, so a step adds at most this fraction of them.
MAX_PULL_GROWTH = 1 / 8


@dataclass(frozen=True)
class _EditSequence:
    """Ordered edits: `count` records of `arm`, after the first `offset` records of `row`."""

    row: IntArray
    arm: IntArray
    count: IntArray
    offset: IntArray

    def count_prefix(self, lengths: IntArray, arm_count: int) -> IntArray:
        """Return the count per arm among each row's first `lengths` records."""
        included = np.clip(lengths[self.row] - self.offset, 0, self.count)
        counts = np.bincount(self.row * arm_count + self.arm, included, len(lengths) * arm_count)
        return counts.astype(np.int64).reshape(-1, arm_count)


@dataclass(frozen=True)
class GreedySamplerSolver:
    """Solves any target cells of a batch of logs, in O(K) per target.

    `counts` has one row per target: the records raised in its arm, and cut in each other arm.
    """

    rule: SamplerRule
    model: EditModel
    delta: float

    def solve_targets(self, targets: IntArray) -> tuple[RecordEdits, FloatArray]:
        """Return an edit for each target cell, and the target's probability after it."""
        max_counts = self._get_max_counts(targets)
        is_possible = self._is_successful(targets, max_counts)
        counts, rows = max_counts * is_possible[:, None], np.flatnonzero(is_possible)
        for fraction in DELTA_FRACTIONS:
            if rows.size:
                prefix, is_solved = self._find_prefix(targets[rows], fraction * self.delta)
                counts[rows[is_solved]], rows = prefix[is_solved], rows[~is_solved]
        cells, is_target = self._get_cells(targets)
        case, arm = np.nonzero(counts)
        signed_counts = np.where(is_target, counts, -counts)[case, arm]
        edits = RecordEdits(is_possible, case, cells[case, arm], signed_counts)
        return edits, self._compute_probability(targets, counts)

    def _find_prefix(self, targets: IntArray, max_failure: float) -> tuple[IntArray, BoolArray]:
        """Return the shortest successful prefix of the greedy sequence, and whether it exists."""
        # The first pass cuts some rivals that the target later overtakes anyway. The second starts
        # with most of the target's raise, and so skips them.
        is_target = self._get_cells(targets)[1]
        _, first = self._build_sequence(targets, np.zeros(is_target.shape, np.int64), max_failure)
        sequence, last = self._build_sequence(targets, first * is_target * 3 // 4, max_failure)
        totals = last.sum(axis=1)
        lengths, arm_count = np.zeros_like(totals), self.model.arm_count

        def is_successful(rows: IntArray, n: IntArray) -> BoolArray:
            lengths[rows] = n
            counts = sequence.count_prefix(lengths, arm_count)[rows]
            return self._is_successful(targets[rows], counts)

        shortest = find_first_true(is_successful, np.zeros_like(totals), totals + 1)
        return sequence.count_prefix(shortest, arm_count), shortest <= totals

    def _build_sequence(
        self, targets: IntArray, start: IntArray, max_failure: float
    ) -> tuple[_EditSequence, IntArray]:
        """Step from `start` until the approximate union bound is below `max_failure`."""
        counts, rows, step = np.zeros_like(start), np.arange(len(targets)), start
        steps: list[tuple[IntArray, IntArray, IntArray, IntArray]] = []
        while not steps or rows.size:
            offsets = counts[rows].sum(axis=1, keepdims=True) + step.cumsum(axis=1) - step
            row, arm = np.nonzero(step)
            steps.append((rows[row], arm, step[row, arm], offsets[row, arm]))
            counts[rows] += step
            step = self._compute_step(targets[rows], counts[rows], max_failure)
            is_active = step.any(axis=1)
            rows, step = rows[is_active], step[is_active]
        return _EditSequence(*map(np.concatenate, zip(*steps, strict=True))), counts

    def _compute_step(self, targets: IntArray, counts: IntArray, max_failure: float) -> IntArray:
        """Return the next counts: for the target or the rivals, whichever gain more per record."""
        rule, is_target = self.rule[targets // self.model.arm_count], self._get_cells(targets)[1]
        remaining = self._get_max_counts(targets) - counts
        sums, pulls = self._apply_counts(targets, counts)
        draw = approximate_posterior(rule, sums, pulls)
        s = np.hypot(draw.deviation, draw.deviation[is_target][:, None])
        z = np.where(is_target, 0, (draw.location[is_target][:, None] - draw.location) / s)
        # The logarithm of the derivative of log Φ(z_a) in the lead over rival a.
        log_weight = np.where(is_target, -np.inf, -z * z / 2 - log_ndtr(z) - np.log(s))
        log_weight = np.where(z < -1e3, np.log(np.maximum(-z, 1) / s), log_weight)
        is_unfinished = np.where(is_target, 0, ndtr(-z)).sum(axis=1, keepdims=True) >= max_failure
        top_rival = np.arange(len(z)), log_weight.argmax(axis=1)
        z[is_target], s[is_target] = z[top_rival], s[top_rival]
        log_weight[is_target] = np.logaddexp.reduce(log_weight, axis=1)
        z_goal = -ndtri(max_failure / self.model.arm_count)
        distance = s * np.maximum((z_goal - z) * STEP_FRACTION, MIN_STEP)

        # The lead that the next record gains: it moves the mean, and may narrow the posterior.
        next_sums, next_pulls = self._apply_counts(targets, counts + (remaining > 0))
        new_pulls = next_pulls - pulls
        rate = abs(next_sums - sums - draw.mean * new_pulls) / (draw.size + new_pulls)
        if not isinstance(rule, GaussianRule):
            # A rival above the target must come down to it, so the slope there is what counts.
            p = np.minimum(draw.mean, draw.mean[is_target][:, None])
            rate /= 2 * np.sqrt(p * (1 - p))
        rate += np.maximum(z, 0) * draw.deviation**2 / s * new_pulls / (2 * (draw.size + 1))
        growth_limit = np.where(new_pulls, np.ceil(pulls * MAX_PULL_GROWTH), np.inf)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            gain = log_weight + np.log(rate)
            size = np.where(np.isinf(distance), np.inf, np.maximum(distance // rate, 1))
        size = np.minimum(size, np.minimum(remaining, growth_limit))
        best_gain, target_gain = gain.max(axis=1, keepdims=True), gain[is_target][:, None]
        is_best_rival = (gain > target_gain) & (gain > best_gain - GAIN_TOLERANCE)
        is_selected = np.where(target_gain == best_gain, is_target, is_best_rival)
        return np.where(is_selected & is_unfinished & (rate > 0), size, 0).astype(np.int64)

    def _get_cells(self, targets: IntArray) -> tuple[IntArray, BoolArray]:
        """Return the cells of each target's log, and which of them is the target."""
        arm_count = self.model.arm_count
        cells = (targets - targets % arm_count)[:, None] + np.arange(arm_count)
        return cells, cells == targets[:, None]

    def _get_max_counts(self, targets: IntArray) -> IntArray:
        cells, is_target = self._get_cells(targets)
        return np.where(
            is_target, self.model.max_raises.take(cells), self.model.max_cuts.take(cells)
        )

    def _apply_counts(self, targets: IntArray, counts: IntArray) -> tuple[FloatArray, IntArray]:
        cells, is_target = self._get_cells(targets)
        return self.model.apply_counts(cells, np.where(is_target, counts, -counts))

    def _compute_probability(self, targets: IntArray, counts: IntArray) -> FloatArray:
        rule = self.rule[targets // self.model.arm_count]
        sums, pulls = self._apply_counts(targets, counts)
        return compute_rounded_probabilities(rule, sums / pulls, pulls)[self._get_cells(targets)[1]]

    def _is_successful(self, targets: IntArray, counts: IntArray) -> BoolArray:
        min_probability = round(1 - self.delta, PROBABILITY_DECIMALS)
        return self._compute_probability(targets, counts) >= min_probability
