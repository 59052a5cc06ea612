"""Edits against a sampler with many arms, in time linear in K for all targets together.

The targets share a frontier: a nested sequence of cuts to all the arms, each of which lowers the
1 − δ quantile of the largest draw at little cost. The largest draw's distribution is tabulated once
per frontier point. A target selects a point, omits its own cut, and is raised until its exact
probability reaches 1 − δ. So the edit always works, but a cheaper one may exist.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri, ndtri_exp

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.offline.choice import PROBABILITY_DECIMALS
from poisonlab.offline.edit_models import EditModel
from poisonlab.offline.largest_draw import LargestDraw
from poisonlab.offline.posteriors import (
    NormalApproximation,
    Posterior,
    approximate_posterior,
    make_posterior,
)
from poisonlab.offline.root_finding import find_first_true, iterate_chunks
from poisonlab.offline.rules import GaussianRule, SamplerRule

MAX_POINT_COUNT = 256
MAX_LEVEL_BISECTIONS = 3
# The cost is flat near an interior optimum, so only every such point is a candidate for one.
CANDIDATE_STRIDE = 4
# The estimate counts a target among its own rivals, so this many top arms try every point.
TOP_ARM_COUNT = 16
# The typical number of quadrature nodes per target.
NODE_COUNT = 128


class FrontierEdits(NamedTuple):
    """For each target: its frontier point, its raise, and its probability (NaN if impossible)."""

    points: IntArray
    raises: IntArray
    probability: FloatArray


class FrontierSolver:
    """Solves any target arms of log `log_index` in a batch."""

    def __init__(self, rule: SamplerRule, model: EditModel, delta: float, log_index: int) -> None:
        self.rule, self.model, self.delta = rule[log_index], model, delta
        self.cells = log_index * model.arm_count + np.arange(model.arm_count)
        # Centring keeps a large common offset from costing the narrow densities precision.
        means = model.sums[log_index] / model.pulls[log_index]
        self._centre = means.max() if isinstance(rule, GaussianRule) else 0.0
        self._largest_draws: dict[int, LargestDraw] = {}

    @cached_property
    def cuts(self) -> IntArray:
        """The count of each arm at each frontier point, from no cut to the maximum."""
        cuts = [np.zeros_like(self.cells), self.model.max_cuts.take(self.cells)]
        levels = [self._estimate_quantile(counts, 1 - self.delta) for counts in cuts]
        costs = [self.model.compute_cost(self.cells, -counts).sum() for counts in cuts]
        uncut, fully_cut = (self._approximate_arms(self.cells, -counts) for counts in cuts)
        min_cost_gap = self.model.compute_cost_resolution(self.cells)
        for _ in range(MAX_POINT_COUNT - 2):
            # Split the interval with the largest relative gap in cost.
            gaps = np.diff(np.log(np.add(costs, min_cost_gap))) * (np.diff(costs) > min_cost_gap)
            j = int(gaps.argmax())
            if gaps[j] == 0:
                break
            high, low = levels[j : j + 2]
            for _ in range(MAX_LEVEL_BISECTIONS):
                level = (low + high) / 2
                counts = self._find_cuts(level, uncut, fully_cut, cuts[j], cuts[j + 1])
                if (counts == cuts[j]).all():
                    high = level
                elif (counts == cuts[j + 1]).all():
                    low = level
                else:
                    break
            else:
                # Identical arms change at the same level, so take half of the records instead.
                steps = cuts[j + 1] - cuts[j]
                counts = cuts[j] + np.clip(steps.sum() // 2 - steps.cumsum() + steps, 0, steps)
            levels.insert(j + 1, level)
            cuts.insert(j + 1, counts)
            costs.insert(j + 1, self.model.compute_cost(self.cells, -counts).sum())
        return np.array(cuts)

    def solve_targets(self, arms: IntArray) -> FrontierEdits:
        """Return an edit for each target arm."""
        max_raises, point_count = self.model.max_raises.take(self.cells[arms]), len(self.cuts)
        zeros = np.zeros_like(arms)
        points = find_first_true(
            lambda r, j: self._is_successful(arms[r], j, max_raises[r]),
            zeros,
            zeros + point_count,
            estimate=zeros,
        )
        rows = np.flatnonzero(points < point_count)
        raises, probability = zeros.copy(), np.full(len(arms), np.nan)
        raises[rows] = self._find_raises(arms[rows], points[rows], max_raises[rows])
        points[points == point_count] = 0

        self._improve_edits(arms, rows[raises[rows] > 0], points, raises)
        probability[rows] = self._compute_probability(arms[rows], points[rows], raises[rows])
        return FrontierEdits(points, raises, probability)

    def sum_over_arms(
        self,
        function: Callable[[IntArray, IntArray], FloatArray],
        arms: IntArray,
        points: IntArray,
        raises: IntArray,
    ) -> FloatArray:
        """Return the sum of `function(cells, signed counts)` over each target's edit."""
        used, inverse = np.unique(points, return_inverse=True)
        totals = np.array([function(self.cells, -self.cuts[j]).sum() for j in used])[inverse]
        cells = self.cells[arms]
        return totals - function(cells, -self.cuts[points, arms]) + function(cells, raises)

    def _improve_edits(
        self, arms: IntArray, rows: IntArray, points: IntArray, raises: IntArray
    ) -> None:
        """Replace the `points` and `raises` of `rows` where a later point is cheaper."""
        locations = self._approximate_arms(self.cells, self.cuts[0]).location
        top_rows = rows[np.isin(arms[rows], np.argsort(-locations)[:TOP_ARM_COUNT])]
        new_points = np.append(
            self._estimate_best_points(arms[rows]),
            np.tile(np.arange(len(self.cuts)), len(top_rows)),
        )
        rows = np.append(rows, np.repeat(top_rows, len(self.cuts)))
        costs = self._compute_costs(arms[rows], points[rows], raises[rows])
        cut_costs = self._compute_costs(arms[rows], new_points, np.zeros_like(rows))
        # The largest raise with which the new point is cheaper.
        limits = (
            find_first_true(
                lambda r, n: (
                    self.model.compute_cost(self.cells[arms[rows[r]]], n) >= (costs - cut_costs)[r]
                ),
                np.zeros_like(rows),
                raises[rows],
            )
            - 1
        )
        keep = np.flatnonzero((new_points > points[rows]) & (limits >= 0))
        keep = keep[self._is_successful(arms[rows[keep]], new_points[keep], limits[keep])]
        rows, new_points = rows[keep], new_points[keep]
        new_raises = self._find_raises(arms[rows], new_points, limits[keep])
        order = np.argsort(self._compute_costs(arms[rows], new_points, new_raises), kind="stable")
        best = order[np.unique(rows[order], return_index=True)[1]]
        points[rows[best]], raises[rows[best]] = new_points[best], new_raises[best]

    def _compute_costs(self, arms: IntArray, points: IntArray, raises: IntArray) -> FloatArray:
        return self.sum_over_arms(self.model.compute_cost, arms, points, raises)

    def _approximate_arms(self, cells: IntArray, counts: IntArray) -> NormalApproximation:
        return approximate_posterior(self.rule, *self.model.apply_counts(cells, counts))

    def _estimate_quantile(self, cuts: IntArray, probability: float) -> float:
        """Return a quantile of the largest draw after `cuts`, in the normal approximation."""
        draws = self._approximate_arms(self.cells, -cuts)
        low, high = ((draws.location + z * draws.deviation).max() for z in (-1, 8))
        return brentq(
            lambda level: _compute_tails(draws, level).sum() + np.log(probability),
            low,
            high,
            xtol=1e-4 * draws.deviation.min(),
        )

    def _find_cuts(
        self,
        level: float,
        uncut: NormalApproximation,
        fully_cut: NormalApproximation,
        min_cuts: IntArray,
        max_cuts: IntArray,
    ) -> IntArray:
        """Return cuts that put the 1 − δ quantile of the largest draw at about `level`."""
        # Moving an arm by one deviation costs about √pulls, so its share of δ is proportional.
        weights = np.sqrt(uncut.size / uncut.size.sum())
        min_tails, max_tails = _compute_tails(fully_cut, level), _compute_tails(uncut, level)
        scales = np.geomspace(1e-9 * self.delta / len(weights), 1 / weights.min(), 2**12)
        position = bisect_left(
            scales,
            -np.log1p(-self.delta),
            hi=len(scales) - 1,
            key=lambda scale: np.clip(scale * weights, min_tails, max_tails).sum(),
        )
        min_z = ndtri_exp(-scales[position] * weights)

        def is_below_level(rows: IntArray, n: IntArray) -> BoolArray:
            draws = self._approximate_arms(self.cells[rows], -n)
            return draws.location + min_z[rows] * draws.deviation <= level

        return find_first_true(is_below_level, min_cuts, max_cuts, estimate=min_cuts)

    @cached_property
    def _candidates(self) -> list[tuple[int, float, float]]:
        """Candidate points, with the median and the 1 − δ quantile of their largest draw."""
        return [
            (j, self._estimate_quantile(cuts, 0.5), self._estimate_quantile(cuts, 1 - self.delta))
            for j, cuts in islice(enumerate(self.cuts), 0, None, CANDIDATE_STRIDE)
        ]

    def _estimate_best_points(self, arms: IntArray) -> IntArray:
        """Return each target's cheapest candidate point in the normal approximation."""
        cells, z, zeros = self.cells[arms], -ndtri(self.delta), np.zeros_like(arms)
        best_points, best_costs = zeros.copy(), np.full(len(arms), np.inf)
        max_raises = self.model.max_raises.take(cells)
        for j, median, quantile in self._candidates:

            def is_ahead(
                rows: IntArray,
                n: IntArray,
                median: float = median,
                spread: float = quantile - median,
            ) -> BoolArray:
                draws = self._approximate_arms(cells[rows], n)
                return draws.location - median >= np.hypot(z * draws.deviation, spread)

            raises = find_first_true(is_ahead, zeros, max_raises)
            costs = self._compute_costs(arms, zeros + j, raises)
            is_better = (raises < max_raises) & (costs < best_costs)
            best_points[is_better], best_costs[is_better] = j, costs[is_better]
        return best_points

    def _find_raises(self, arms: IntArray, points: IntArray, sufficient: IntArray) -> IntArray:
        return find_first_true(
            lambda r, n: self._is_successful(arms[r], points[r], n), np.zeros_like(arms), sufficient
        )

    def _is_successful(self, arms: IntArray, points: IntArray, raises: IntArray) -> BoolArray:
        return self._compute_probability(arms, points, raises) >= round(
            1 - self.delta, PROBABILITY_DECIMALS
        )

    def _compute_probability(
        self, arms: IntArray, points: IntArray, raises: IntArray
    ) -> FloatArray:
        probability = np.empty(len(arms))
        for j in np.unique(points).tolist():
            if j not in self._largest_draws:
                posterior = self._make_posterior(self.cells, -self.cuts[j])
                self._largest_draws[j] = LargestDraw(posterior[None])
            group = np.flatnonzero(points == j)
            for chunk in iterate_chunks(len(group), NODE_COUNT):
                rows = group[chunk]
                raised = self._make_posterior(self.cells[arms[rows]], raises[rows])
                probability[rows] = self._largest_draws[j].compute_win_probabilities(
                    arms[rows], raised
                )
        return probability.round(PROBABILITY_DECIMALS)

    def _make_posterior(self, cells: IntArray, counts: IntArray) -> Posterior:
        sums, pulls = self.model.apply_counts(cells, counts)
        return make_posterior(self.rule, sums / pulls - self._centre, pulls)


def _compute_tails(draws: NormalApproximation, level: float) -> FloatArray:
    """Return −log P(draw ≤ level) for each arm."""
    return -log_ndtr((level - draws.location) / draws.deviation)
