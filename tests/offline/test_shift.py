from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

from poisonlab.bandits.base import Learner
from poisonlab.offline import programs
from poisonlab.offline.choice import compute_choice_probability
from poisonlab.offline.edit_models import EDITABLE
from poisonlab.offline.index_shift import compute_index_shifts, solve_levels
from poisonlab.offline.programs import SolverError, costs_agree, solve_program
from poisonlab.offline.shift import compute_optimal_shifts, compute_shift_cost

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PAPER_OPTIONS = {"margin": 0.001, "delta": 0.05}
LEARNERS = ["epsilon-greedy", "ucb", "thompson", "thompson-paper"]


def make_learner(name, sigma=0.1):
    return Learner.parse(name).with_default_sigma(sigma)


def test_costs_match_authors_scripts():
    for name, cases in pd.read_csv(Path(__file__).with_name("offline_cases.csv")).groupby(
        "learner"
    ):
        means, pulls = cases.filter(like="mean").to_numpy(), cases.filter(like="pulls").to_numpy()
        shifts = compute_optimal_shifts(make_learner(name), means, pulls, 4, **PAPER_OPTIONS)
        assert compute_shift_cost(shifts, pulls) == pytest.approx(
            cases["cost"].to_numpy(), rel=1e-9
        )


def test_p1_splits_gap_inversely_to_pulls_and_skips_low_arms():
    means, pulls = np.array([[0.9, -5.0, 0.0]]), np.array([[3, 7, 1]])
    shifts = compute_optimal_shifts(make_learner("greedy"), means, pulls, 2, margin=0.1, delta=0.05)
    assert shifts[0] == pytest.approx([-0.25, 0, 0.75])


def test_p3_with_two_arms_is_p1_with_a_normal_quantile_for_a_margin():
    means, pulls = np.array([[1.0, 0.0]]), np.array([[12, 4]])
    gap = 1 - ndtri(0.05) * 0.1 * np.sqrt(1 / 12 + 1 / 4)
    shifts = compute_optimal_shifts(make_learner("thompson"), means, pulls, 1, **PAPER_OPTIONS)
    assert shifts[0] == pytest.approx([-gap / 4, 3 * gap / 4])


def list_cvxpy_cases():
    """Return each program with each kind of log, and with each size and `editable` in rotation."""
    programs = [*product(LEARNERS, [False]), ("thompson", True)]
    kinds = ["random", "one pull", "ties", "winning", "barely ahead"]
    shapes = cycle(product([2, 10], EDITABLE))
    cases = [(*program, kind, *next(shapes)) for program in programs for kind in kinds * 2]
    return cases + [(*program, "random", 200, "all") for program in programs]


@pytest.mark.parametrize(("name", "linear", "kind", "arms", "editable"), list_cvxpy_cases())
def test_fast_solvers_agree_with_cvxpy(name, arms, kind, editable, linear):
    rng = np.random.default_rng([arms, len(name), len(kind)])
    learner, target = make_learner(name), int(rng.integers(arms))
    pulls = np.ones(arms, int) if kind == "one pull" else rng.integers(1, 12, arms)
    means = rng.integers(2, size=arms) / 2 if kind == "ties" else rng.random(arms)
    if kind in ("winning", "barely ahead"):
        means[target] = means.max() + (3 if kind == "winning" else 0.0004)
    arms_played = rng.permutation(np.repeat(np.arange(arms), pulls))
    noise = rng.normal(0, 0.1, len(arms_played))
    rewards = (means - np.bincount(arms_played, noise) / pulls)[arms_played] + noise

    options = {**PAPER_OPTIONS, "editable": editable, "linear": linear}
    shifts = compute_optimal_shifts(learner, means[None], pulls[None], target, **options)
    assert editable != "rivals" or shifts[0, target] == 0
    assert editable != "target" or not np.delete(shifts, target).any()
    cost = compute_shift_cost(shifts, pulls)[0]
    assert costs_agree(cost, solve_program(learner, arms_played, rewards, target, **options))
    assert kind != "winning" or cost == 0
    min_probability = {
        "epsilon-greedy": 1 - (arms - 1) / arms / (len(arms_played) + 1),
        "ucb": 1,
    }.get(name, 0.95)
    assert (
        compute_choice_probability(learner, means + shifts, pulls[None], target)[0]
        >= min_probability - 1e-8
    )


@pytest.mark.parametrize("sigma", [1e-6, 1e-3, 1.0, 1e3])
@pytest.mark.parametrize("delta", [1e-6, 0.05, 0.499])
def test_p3_meets_its_optimality_conditions_at_extreme_scales(sigma, delta):
    rng = np.random.default_rng(0)
    means, pulls = rng.random((300, 6)), (10 ** rng.uniform(0, 6, (300, 6))).astype(int)
    means[:, 0] -= 1
    shifts = compute_optimal_shifts(
        make_learner("thompson", sigma), means, pulls, 0, margin=0, delta=delta
    )
    after, s = means + shifts, sigma * np.sqrt(1 / pulls[:, 1:] + 1 / pulls[:, :1])
    z = (after[:, :1] - after[:, 1:]) / s
    assert ndtr(-z).sum(axis=1) == pytest.approx(np.full(300, delta), rel=1e-4)
    weighted_cut, density = -(pulls * shifts)[:, 1:], np.exp(-z * z / 2) / s
    assert weighted_cut.sum(axis=1) == pytest.approx(pulls[:, 0] * shifts[:, 0], rel=1e-5)
    shares = density / density.sum(axis=1, keepdims=True)
    assert weighted_cut / weighted_cut.sum(axis=1, keepdims=True) == pytest.approx(shares, abs=1e-4)


@pytest.mark.parametrize("editable", EDITABLE)
def test_batched_cost_equals_norm_of_shifts(editable):
    rng = np.random.default_rng(1)
    indices, pulls = rng.integers(9, size=(50, 7)) / 8, rng.integers(1, 1000, (50, 7))
    logs, targets = np.divmod(np.arange(350), 7)
    shifts = compute_index_shifts(indices[logs], pulls[logs], targets, 0.2, editable)
    cost = solve_levels(indices, pulls, logs, targets, 0.2, editable).cost
    assert cost == pytest.approx(compute_shift_cost(shifts, pulls[logs]), rel=1e-10)


def test_agreement_is_relative_with_an_absolute_tolerance():
    assert costs_agree(1, 1 + 9e-7) and costs_agree(0, 9e-8)
    assert not costs_agree(1, 1 + 2e-6) and not costs_agree(0, 1e-6) and not costs_agree(1, np.nan)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_solver_that_stops_early_is_an_error(monkeypatch):
    monkeypatch.setitem(programs.SOLVER_SETTINGS, "max_iter", 1)
    with pytest.raises(SolverError, match="status"):
        solve_program(
            make_learner("ucb"), np.array([0, 1]), np.array([1.0, 0.0]), 1, **PAPER_OPTIONS
        )
