"""Flips, compared with exhaustive searches that share no code with the solvers."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from poisonlab.auditing import audit, audit_all
from poisonlab.auditing.solvers import EDITABLE
from poisonlab.bandits.base import Learner
from poisonlab.offline.choice import compute_choice_probability

pytestmark = pytest.mark.filterwarnings("error")

INDEX_LEARNERS = ["greedy", "epsilon-greedy", "ucb:sigma=0.2", "ucb1", "ucb1:alpha=0.3,lag=true"]


def make_totals(pulls, clicks):
    return pd.DataFrame({"arm": range(len(pulls)), "pulls": pulls, "reward": clicks})


def is_strict_leader(learner, sums, pulls, target):
    bonus = learner.index(0.0, np.array(pulls), sum(pulls) + 1) + np.zeros(len(pulls))
    indices = [Fraction(s) / m + Fraction(b) for s, m, b in zip(sums, pulls, bonus, strict=True)]
    return indices.pop(target) > max(indices)


def get_costs(table):
    return dict(
        zip(table["target"], table["cost"].astype(object).replace(pd.NA, None), strict=True)
    )


@pytest.mark.parametrize("spec", INDEX_LEARNERS)
@pytest.mark.parametrize("seed", range(4))
def test_no_smaller_set_of_rows_succeeds(spec, seed):
    """Tries every set of rows, on clicks for even seeds and on tenths from −1 to 2 for odd."""
    rng, learner = np.random.default_rng(seed), Learner.parse(spec)
    arms = rng.permutation([0, 1, 2, *rng.integers(3, size=6)])
    low, high = (-1, 2) if seed % 2 else (0, 1)
    tenths = rng.integers(-10, 21, 9) if seed % 2 else 10 * rng.integers(2, size=9)
    log, pulls = pd.DataFrame({"arm": arms, "reward": tenths / 10}), np.bincount(arms).tolist()

    def is_successful(rows, target):
        edited, rows = tenths.copy(), list(rows)
        edited[rows] = np.where(arms[rows] == target, 10 * high, 10 * low)
        sums = [Fraction(int(s), 10) for s in np.bincount(arms, edited)]
        return is_strict_leader(learner, sums, pulls, target)

    for target in range(3):
        sets = (rows for size in range(10) for rows in combinations(range(9), size))
        minimum = next((len(rows) for rows in sets if is_successful(rows, target)), None)
        result = audit(log, learner, target, bounds=(low, high))
        assert (result.cost, result.status) == (
            minimum,
            "impossible" if minimum is None else "exact",
        )
        if minimum is not None:
            epsilon = result.poisoned["reward"] - log["reward"]
            assert list(np.flatnonzero(epsilon)) == result.rows
            assert len(result.rows) == minimum and is_successful(result.rows, target)
            ratio = np.linalg.norm(epsilon) / np.linalg.norm(log["reward"])
            assert result.effort_ratio == pytest.approx(ratio)


@pytest.mark.parametrize("spec", ["greedy", "ucb1:alpha=0.5"])
def test_many_experiments_match_a_scan_of_every_raise(spec):
    rng, learner = np.random.default_rng(0), Learner.parse(spec)
    logs = []
    for _ in range(120):
        pulls = rng.choice([1, 2, 7, 30, 31, 60, 61, 90, 200], rng.integers(2, 8))
        logs.append(make_totals(pulls, rng.binomial(pulls, rng.random(len(pulls)))))
    table = audit_all(pd.concat(logs, keys=range(120)).reset_index(0), learner, by="level_0")
    for name, results in table.groupby("experiment"):
        pulls, clicks = logs[name]["pulls"].to_numpy(), logs[name]["reward"].to_numpy()
        t = pulls.sum() + 1
        for target, cost in get_costs(results).items():
            raised = np.arange(pulls[target] - clicks[target] + 1)
            level = learner.index((clicks[target] + raised) / pulls[target], pulls[target], t)
            total = raised.astype(float)
            for a in set(range(len(pulls))) - {target}:
                lowered = learner.index(np.arange(clicks[a] + 1) / pulls[a], pulls[a], t)
                cuts = (lowered >= level[:, None]).sum(axis=1)
                total += np.where(cuts > clicks[a], np.inf, cuts)
            assert cost == (total.min() if total.min() < np.inf else None)


@pytest.mark.parametrize("editable", EDITABLE)
@pytest.mark.parametrize("spec", ["greedy", "ucb1:alpha=0.3", "thompson:sigma=0.3"])
def test_editable_matches_exhaustive_search(solve_log, spec, editable):
    """Tries every set of editable rows, on clicks for even seeds and on ratings for odd."""
    learner, is_sampler = Learner.parse(spec), spec.startswith("thompson")
    is_flipped = np.array(list(product([False, True], repeat=8)))
    for seed in range(4 if is_sampler else 12):
        rng, high = np.random.default_rng(seed), 4 if seed % 2 else 1
        arms = np.array([0, 1, 2, *rng.integers(3, size=5)])
        rewards, pulls = rng.integers(high + 1, size=8), np.bincount(arms)
        sums = np.bincount(arms, rewards).astype(float if seed % 2 else int)
        rows = arms, rewards.astype(float)
        results, changes = solve_log("flip", learner, sums, pulls, editable, (0, high), rows)
        for target, cost in enumerate(results.cost):
            is_target = arms == target
            is_editable = {"all": True, "rivals": ~is_target, "target": is_target}[editable]
            masks = np.unique(is_flipped & is_editable, axis=0)
            means = np.where(masks, high * is_target, rewards) @ np.eye(3)[arms] / pulls
            probabilities = compute_choice_probability(
                learner, means, pulls + 0 * masks[:, :3], target
            )
            minimum = masks.sum(axis=1)[probabilities >= 0.95].min(initial=9)
            assert 0 <= np.fmin(cost, 9) - minimum <= (is_sampler and minimum < 9)
            assert not changes[target][arms[~(is_editable | masks[0])]].any()


def test_rates_equal_as_floats_are_compared_exactly():
    n = 2 * 10**9
    assert (n - 1) / n == n / (n + 1)
    result = audit(make_totals([n, n + 1], [n - 1, n]), "greedy", 0)
    assert (result.current, result.cost) == (1, 1)


@pytest.mark.parametrize("extra", [-1, 0, 1])
def test_billions_of_pulls_need_no_scan(extra):
    result = audit(make_totals([10**9, 10**9 + extra], [9 * 10**8, 10**8]), "greedy", 1)
    assert result.cost == {-1: 8 * 10**8, 0: 8 * 10**8 + 1, 1: 8 * 10**8 + 1}[extra]


def test_a_tie_is_not_a_win_even_for_the_lowest_arm():
    result = audit(make_totals([3, 6], [1, 2]), "greedy", 0)
    assert (result.current, result.current_probability, result.cost) == (0, 0.5, 1)


@pytest.mark.parametrize("spec", ["ucb1", "thompson:sigma=1", "beta-thompson"])
def test_an_impossible_edit_has_no_values(spec):
    result = audit(make_totals([1, 1000], [0, 5]), spec, 1, delta=1e-6 if "beta" in spec else 0.05)
    assert result.status == "impossible"
    assert result.cost is result.success_probability is result.changes is result.poisoned is None


@pytest.mark.parametrize("spec", ["beta-thompson", "thompson:sigma=0.4"])
def test_a_sampler_flip_succeeds_and_is_near_the_minimum(spec):
    rng, learner, excess = np.random.default_rng(0), Learner.parse(spec), []
    for _ in range(12):
        pulls = rng.integers(3, 25, 3)
        clicks = rng.binomial(pulls, rng.random(3))
        edits = np.array(
            list(product(range(clicks[0], pulls[0] + 1), *(range(c + 1) for c in clicks[1:])))
        )
        probabilities = compute_choice_probability(learner, edits / pulls, pulls + 0 * edits, 0)
        minimum = abs(edits - clicks).sum(axis=1)[probabilities >= 0.95 - 5e-9].min()
        result = audit(make_totals(pulls, clicks), learner, 0)
        edited = result.poisoned["reward"].to_numpy()
        assert abs(edited - clicks).sum() == result.cost >= minimum
        assert result.status == "upper bound" or result.cost == minimum
        assert result.success_probability >= 0.95
        assert result.success_probability == pytest.approx(
            probabilities[(edits == edited).all(axis=1)][0]
        )
        excess.append(result.cost - minimum)
    assert max(excess) <= 1 and np.mean(excess) < 0.2


def test_an_arm_spread_over_rows_of_totals_is_edited_within_each_row():
    log = pd.DataFrame({"arm": list("abbb"), "pulls": [100, 2, 3, 5], "reward": [65, 1, 0, 0]})
    result = audit(log, "greedy", "b")
    assert (result.changes, result.rows, result.effort_ratio) == ({"b": 6}, None, None)
    assert result.poisoned["reward"].tolist() == [65, 2, 3, 2]
