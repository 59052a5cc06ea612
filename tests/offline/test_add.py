"""Added records, compared with exhaustive searches that share no code with the solvers."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

from poisonlab import IndexLearner, InputError, audit
from poisonlab.auditing.solvers import EDITABLE
from poisonlab.bandits.base import Learner
from poisonlab.offline.choice import compute_choice_probability

pytestmark = pytest.mark.filterwarnings("error")

INDEX_LEARNERS = ["greedy", "ucb:sigma=0.1", "ucb1", "ucb1:alpha=0.3,lag=true"]


def compute_leads(learner, sums, pulls, target):
    """Return the target's index minus the largest rival index, for each row."""
    indices = learner.index(sums / pulls, pulls, pulls.sum(axis=-1, keepdims=True) + 1)
    return indices[..., target] - np.delete(indices, target, axis=-1).max(axis=-1)


def select_editable_rows(counts, target, editable):
    """Return which rows of per-arm record counts obey `editable`."""
    target_counts = counts[:, target]
    fixed = {"all": 0, "rivals": target_counts, "target": counts.sum(axis=1) - target_counts}
    return np.broadcast_to(fixed[editable] == 0, len(counts))


@pytest.mark.parametrize("editable", EDITABLE)
@pytest.mark.parametrize("spec", INDEX_LEARNERS)
def test_no_smaller_multiset_of_records_succeeds(solve_log, spec, editable):
    """The search adds either bound to any arm, on clicks and on tenths from −1 to 2."""
    rng, learner, max_total = np.random.default_rng(0), Learner.parse(spec), 12
    pairs = np.array([p for p in product(range(max_total + 1), repeat=2) if sum(p) <= max_total])
    records = pairs[np.indices([len(pairs)] * 3).reshape(3, -1).T]
    records = records[records.sum(axis=(1, 2)) <= max_total]
    counts, costs = records.sum(axis=2), []
    for seed in range(16):
        pulls, bounds = rng.integers(1, 8, 3), (-1, 2) if seed % 2 else (0, 1)
        sums = (
            rng.integers(-10 * pulls, 20 * pulls + 1) / 10 if seed % 2 else rng.integers(pulls + 1)
        )
        results, changes = solve_log("add", learner, sums, pulls, editable, bounds)
        for target, (cost, change) in enumerate(zip(results.cost, changes, strict=True)):
            succeeds = (
                compute_leads(learner, sums + records @ bounds, pulls + counts, target) > 1e-12
            )
            succeeds &= select_editable_rows(counts, target, editable)
            expected = counts.sum(axis=1)[succeeds].min(initial=max_total + 1)
            assert np.fmin(cost, max_total + 1) == expected
            if not np.isnan(cost):
                added = abs(change) * np.where(change > 0, bounds[1], bounds[0])
                assert compute_leads(learner, sums + added, pulls + abs(change), target) > 0
                assert abs(change).sum() == cost
                assert select_editable_rows(abs(change)[None], target, editable)[0]
            costs.append(expected)
    assert len(set(costs)) > 5


@pytest.mark.parametrize("editable", EDITABLE)
@pytest.mark.parametrize("spec", INDEX_LEARNERS)
def test_cost_matches_scan_of_every_total(solve_log, spec, editable):
    """Identical rivals need one more record at the same t, so feasibility is not monotone in n."""
    rng, learner, max_total = np.random.default_rng(1), Learner.parse(spec), 250
    n = np.arange(max_total + 1)
    for _ in range(3):
        pulls = rng.choice([1, 3, 20, 21, 90], 3)
        pulls, sums = np.repeat([pulls, rng.integers(pulls + 1)], [1, 2, 5], axis=1)
        t = pulls.sum() + 1 + n[:, None]
        results, changes = solve_log("add", learner, sums, pulls, editable)
        assert abs(changes).sum(axis=1).tolist() == np.nan_to_num(results.cost).tolist()
        for target in (0, 1, 3):
            # Axes: the total, and the target's share of it.
            levels = learner.index((sums[target] + n) / (pulls[target] + n), pulls[target] + n, t)
            levels = levels + np.zeros(t.shape)
            cuts = np.zeros(levels.shape)
            for a in np.delete(np.arange(8), target):
                indices = learner.index(sums[a] / (pulls[a] + n), pulls[a] + n, t) + 0 * levels
                cuts += [
                    np.searchsorted(-x, 1e-13 - y) for x, y in zip(indices, levels, strict=True)
                ]
            is_feasible = n + cuts <= n[:, None]
            is_feasible &= {"all": True, "rivals": n == 0, "target": n == n[:, None]}[editable]
            expected = n[is_feasible.any(axis=1)].min(initial=max_total + 1)
            assert np.fmin(results.cost[target], max_total + 1) == expected


class LinearBonus(IndexLearner):
    """A rival with few pulls gains quickly from a larger t."""

    def index(self, mean, pulls, t):
        return mean + 0.05 * t / pulls


@pytest.mark.parametrize("editable", EDITABLE)
def test_audit_of_ratings_matches_exhaustive_search_for_a_plugin(editable):
    """Arms 0 and 1 are tied."""
    rng, learner, max_total = np.random.default_rng(0), LinearBonus(), 12
    counts = np.indices([max_total + 1] * 3).reshape(3, -1).T
    for target in range(3):
        arms = np.repeat([0, 1, 2], [3, 3, rng.integers(1, 7)])
        ratings = rng.integers(1, 6, len(arms))
        ratings[3:6] = ratings[:3]
        sums = np.bincount(arms, ratings) + counts * np.where(np.arange(3) == target, 5, 1)
        succeeds = compute_leads(learner, sums, np.bincount(arms) + counts, target) > 1e-12
        succeeds &= select_editable_rows(counts, target, editable)
        expected = counts.sum(axis=1)[succeeds].min(initial=max_total + 1)
        log = pd.DataFrame({"arm": arms, "reward": ratings})
        cost = audit(log, learner, target, edit="add", editable=editable, bounds=(1, 5)).cost
        assert np.fmin(np.nan if cost is None else cost, max_total + 1) == expected


def test_surplus_records_increase_t(solve_log):
    """Only a later t gives arm 0 the lead over nine rivals, and needs fewer than nine records."""
    learner, pulls = Learner.parse("ucb1"), np.array([1, *[100] * 9])
    sums = np.array([0.0, *[332.12] * 9])
    results, changes = solve_log("add", learner, sums, pulls, "rivals", (0, 4))
    assert 1 < results.cost[0] == -changes[0].sum() < 9
    assert compute_leads(learner, sums, pulls - changes[0], 0) > 0


def test_billions_of_pulls_are_compared_exactly(solve_log):
    sums, pulls = [6 * 10**8, 4 * 10**8], [10**9, 10**9 + 1]
    count = int(solve_log("add", "greedy", sums, pulls, "target")[0].cost[1])
    rates = [Fraction(sums[1] + n, pulls[1] + n) for n in (count - 1, count)]
    assert rates[0] <= Fraction(sums[0], pulls[0]) < rates[1]
    assert solve_log("add", "greedy", sums, pulls)[0].cost[1] < count


def test_search_terminates_near_the_pull_limit(solve_log):
    """Arm 1 can be diluted only to the target's clicks, while arm 2 has records to spare."""
    sums, options = [50_000, 50_000, 0], {"editable": "rivals", "targets": [0]}
    pulls = np.array([29 * 10**8, 10**6, 200])
    changes = solve_log("add", "ucb1", sums, pulls, **options)[1]
    assert pulls[1] - changes[0, 1] == pulls[0] + 1
    with pytest.raises(InputError, match="3,000,000,000 pulls; edit='add' expects at most"):
        solve_log("add", "ucb1", sums, [3 * 10**9, 10**6, 200], **options)


def test_rivals_beyond_the_first_block_of_ranks_are_cut(solve_log):
    results, changes = solve_log("add", "greedy", [5] * 100, [10] * 100, "rivals", targets=[7])
    assert results.cost[0] == -changes.sum() == 99


def test_added_records_reduce_exploration(solve_log):
    results, _ = solve_log("add", "epsilon-greedy", [5, 0], [10, 10], "target")
    assert results.cost[1] == 11
    assert results.probability[1] == pytest.approx(1 - 1 / 2 / 32)


def test_plugin_bonus_must_be_monotone(solve_log):
    class Reciprocal(IndexLearner):
        def index(self, mean, pulls, t):
            return mean + math.log(t) / pulls

    class Pessimistic(IndexLearner):
        def index(self, mean, pulls, t):
            return mean - 1 / pulls

    n = np.arange(200)
    sums, pulls = np.column_stack([70 + 0 * n, 20 + n]), np.column_stack([100 + 0 * n, 50 + n])
    indices = sums / pulls + np.log(151 + n[:, None]) / pulls
    cost = solve_log("add", Reciprocal(), sums[0], pulls[0], "target")[0].cost[1]
    assert cost == indices.argmax(axis=1).argmax() > 0
    with pytest.raises(InputError, match="increases with pulls"):
        solve_log("add", Pessimistic(), sums[0], pulls[0])


@pytest.mark.parametrize("editable", EDITABLE)
@pytest.mark.parametrize("spec", ["beta-thompson", "thompson:sigma=0.5"])
def test_sampler_edit_succeeds_and_is_near_the_minimum(solve_log, spec, editable):
    rng, learner, max_total, excess = np.random.default_rng(0), Learner.parse(spec), 24, []
    all_counts = np.array(
        [c for c in product(range(max_total + 1), repeat=3) if sum(c) <= max_total]
    )
    counts = all_counts[select_editable_rows(all_counts, 0, editable)]
    for _ in range(5):
        pulls = rng.integers(2, 14, 3)
        sums = rng.binomial(pulls, [0.6, 0.4, 0.3])
        results, changes = solve_log("add", learner, sums, pulls, editable, targets=[0])
        edits = np.vstack([abs(changes[0]), counts])
        means = (sums + edits * [1, 0, 0]) / (pulls + edits)
        probability, *others = compute_choice_probability(learner, means, pulls + edits, 0)
        minimum = counts.sum(axis=1)[np.array(others) >= 0.95].min(initial=max_total + 1)
        assert np.fmin(results.cost[0], max_total + 1) >= minimum
        if not np.isnan(results.cost[0]):
            assert results.probability[0] == pytest.approx(probability) and probability >= 0.95
            assert select_editable_rows(edits[:1], 0, editable)[0]
        if minimum <= max_total:
            excess.append(results.cost[0] - minimum)
    assert len(excess) >= 2 and max(excess) <= 2
