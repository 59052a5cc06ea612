"""The shared frontier, compared with direct quadrature and with the per-target solvers."""

import numpy as np
import pandas as pd
import pytest

from poisonlab import audit, audit_all
from poisonlab.auditing import solvers
from poisonlab.bandits.base import Learner
from poisonlab.offline import sampler_frontier
from poisonlab.offline.choice import compute_choice_probability
from poisonlab.offline.shift import compute_optimal_shifts, compute_shift_cost

pytestmark = pytest.mark.filterwarnings("error")

GAUSSIAN = "thompson:sigma=0.2"


def apply_changes(edit, sums, pulls, changes):
    """Return the edited means and pulls."""
    if edit == "add":
        return (sums + np.maximum(changes, 0)) / (pulls + abs(changes)), pulls + abs(changes)
    means = sums / pulls + (changes if edit == "shift" else changes / pulls)
    return means, np.broadcast_to(pulls, changes.shape)


@pytest.mark.parametrize(
    ("edit", "spec", "editable"),
    [
        ("flip", "beta-thompson", "all"),
        ("flip", GAUSSIAN, "rivals"),
        ("flip", "beta-thompson:alpha=0.1,beta=0.1", "target"),
        ("add", "beta-thompson", "rivals"),
        ("add", GAUSSIAN, "all"),
        ("shift", GAUSSIAN, "all"),
        ("shift", "thompson-paper:sigma=0.1", "rivals"),
    ],
)
def test_edits_succeed_at_nearly_the_per_target_cost(monkeypatch, solve_log, edit, spec, editable):
    rng, learner = np.random.default_rng(0), Learner.parse(spec)
    pulls = (10 ** rng.uniform(1, 4, 12)).astype(int)
    sums = rng.binomial(pulls, rng.uniform(0, 0.6, 12))
    expected, _ = solve_log(edit, learner, sums, pulls, editable)
    monkeypatch.setattr(solvers, "MAX_SEPARATE_ARM_COUNT", 0)
    monkeypatch.setattr(sampler_frontier, "TOP_ARM_COUNT", 1)
    if editable == "all":  # For speed; the raise makes up for a coarse frontier.
        monkeypatch.setattr(sampler_frontier, "MAX_POINT_COUNT", 48)
    results, changes = solve_log(edit, learner, sums, pulls, editable)

    assert np.isnan(results.cost).tolist() == np.isnan(expected.cost).tolist()
    assert np.nanmedian((results.cost + 1e-9) / (expected.cost + 1e-9)) < 1.1
    assert editable != "rivals" or not changes.diagonal().any()
    assert editable != "target" or (changes == np.diag(changes.diagonal())).all()
    costs = np.sqrt(changes**2 @ pulls) if edit == "shift" else abs(changes).sum(axis=1)
    assert costs == pytest.approx(np.nan_to_num(results.cost))
    means, pulls = apply_changes(edit, sums, pulls, changes)
    for target in np.flatnonzero(~np.isnan(results.cost)):
        probability = compute_choice_probability(learner, means, pulls, target)[target]
        assert probability == pytest.approx(results.probability[target], abs=2e-8)
        assert results.probability[target] >= 0.95


def test_the_edit_of_one_target_is_the_one_that_was_reported(monkeypatch, solve_log):
    monkeypatch.setattr(solvers, "MAX_SEPARATE_ARM_COUNT", 0)
    monkeypatch.setattr(sampler_frontier, "MAX_POINT_COUNT", 48)
    rng = np.random.default_rng(1)
    pulls = rng.integers(100, 3000, 40)
    sums = rng.binomial(pulls, 0.05)
    results, changes = solve_log("flip", GAUSSIAN, sums, pulls)
    target = int((changes < 0).sum(axis=1).argmax())
    single, single_changes = solve_log("flip", GAUSSIAN, sums, pulls, targets=[target])
    assert single.cost[0] == results.cost[target]
    assert single_changes[0].tolist() == changes[target].tolist()
    assert results.norm == pytest.approx(np.sqrt(results.cost))


def test_a_single_target_gets_the_cheaper_of_both_edits(monkeypatch):
    rng = np.random.default_rng(0)
    pulls = (10 ** rng.uniform(1, 4, 12)).astype(int)
    sums = rng.binomial(pulls, rng.uniform(0.1, 0.5, 12))
    log = pd.DataFrame({"arm": range(12), "pulls": pulls, "reward": sums})
    separate = audit_all(log, GAUSSIAN).set_index("target").cost
    monkeypatch.setattr(solvers, "MAX_SEPARATE_ARM_COUNT", 0)
    monkeypatch.setattr(sampler_frontier, "MAX_POINT_COUNT", 48)
    shared = audit_all(log, GAUSSIAN).set_index("target").cost
    savings = (separate - shared).dropna()
    assert savings.min() < 0 < savings.max()
    for target in (savings.idxmin(), savings.idxmax()):
        result = audit(log, GAUSSIAN, target)
        assert result.cost == min(separate[target], shared[target])
        assert abs(result.poisoned["reward"] - sums).sum() == result.cost


def test_a_single_target_gets_the_optimum_of_p3_among_many_arms():
    rng, learner = np.random.default_rng(2), Learner.parse(GAUSSIAN)
    pulls = rng.integers(100, 3000, solvers.MAX_SEPARATE_ARM_COUNT + 1)
    sums = rng.binomial(pulls, 0.05)
    log = pd.DataFrame({"arm": range(len(pulls)), "pulls": pulls, "reward": sums})
    means, pulls = (sums / pulls)[None], pulls[None]
    shifts = compute_optimal_shifts(learner, means, pulls, 0, margin=0, delta=0.05)
    expected = compute_shift_cost(shifts, pulls)[0]
    assert audit(log, learner, 0, edit="shift").cost == pytest.approx(expected, rel=1e-9)
