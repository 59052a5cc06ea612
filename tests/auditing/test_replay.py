"""Edited logs, replayed in MABWiser."""

import numpy as np
import pandas as pd
import pytest
from mabwiser.mab import MAB, LearningPolicy

from poisonlab.auditing import audit, audit_all

ARMS = ["a", "b", "c", "d"]


def make_click_log(seed):
    rng = np.random.default_rng(seed)
    arms = rng.choice(4, 600, p=[0.4, 0.3, 0.2, 0.1])
    rewards = rng.binomial(1, np.array([0.5, 0.4, 0.3, 0.2])[arms])
    return pd.DataFrame({"arm": np.array(ARMS)[arms], "reward": rewards})


def fit_bandit(policy, log):
    bandit = MAB(ARMS, policy, seed=0)
    bandit.fit(log["arm"].tolist(), log["reward"].tolist())
    return bandit


@pytest.mark.parametrize("edit", ["flip", "shift", "add"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("spec", "policy"),
    [("greedy", LearningPolicy.EpsilonGreedy(0)), ("ucb1:lag=true", LearningPolicy.UCB1(1))],
)
def test_index_policies_choose_the_target(spec, policy, seed, edit):
    log = make_click_log(seed)
    table = audit_all(log, spec, edit=edit)
    assert set(table["current"]) == {fit_bandit(policy, log).predict()}
    for target in table["target"]:
        assert fit_bandit(policy, audit(log, spec, target, edit=edit).poisoned).predict() == target


@pytest.mark.parametrize("target", ARMS[1:])
def test_thompson_chooses_the_target_with_the_reported_probability(target):
    result = audit(make_click_log(0), "beta-thompson", target)
    choices = fit_bandit(LearningPolicy.ThompsonSampling(), result.poisoned).predict([[0]] * 20_000)
    assert result.success_probability >= 0.95
    assert choices.count(target) / 20_000 == pytest.approx(result.success_probability, abs=0.006)


def test_wrong_log_convention_undoes_a_minimal_edit():
    log, policy = make_click_log(0), LearningPolicy.UCB1(1)
    edited = audit(log, "ucb1", "d", edit="shift", margin=1e-6).poisoned
    assert fit_bandit(policy, edited).predict() != "d"
    edited = audit(log, "ucb1:lag=true", "d", edit="shift", margin=1e-6).poisoned
    assert fit_bandit(policy, edited).predict() == "d"
