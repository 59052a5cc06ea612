import numpy as np
import pandas as pd
import pytest

import poisonlab as pl

OPTIONS = {"horizon": 3000, "trials": 20, "checkpoints": [], "leap": False}


def make_random_arms(seed):
    rng = np.random.default_rng(seed)
    return pl.Gaussian([*rng.uniform(0, 1, rng.integers(1, 5)), 0], rng.uniform(0.1, 1))


@pytest.mark.parametrize("seed", range(4))
def test_predict_arm_equals_undefended_attack(seed):
    arms = make_random_arms(seed)
    expected = pl.simulate(arms, "ucb:scale=2", "jun-ucb", ties="first", **OPTIONS)
    actual = pl.simulate(
        arms, "ucb:scale=2", "predict-arm:scale=2", defence="hidden", ties="first", **OPTIONS
    )
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize("checks", [30, 31, 37])
def test_skip_checks_skips_exactly_the_verified_rewards(checks):
    def run_attack(skipped):
        arms, defence = pl.Gaussian([1.0, 0.9, 0.0], 0.5), pl.Replicated(checks=checks)
        return pl.simulate(arms, "ucb", pl.SkipChecks(checks=skipped), defence=defence, **OPTIONS)

    runs = run_attack(checks)
    assert runs.alarm.isna().all()
    assert runs.target_pulls.min() > 2700
    assert run_attack(checks - 3).alarm.notna().all()


@pytest.mark.parametrize("first_pulls", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_evade_detection_keeps_every_rival_homogeneous(seed, first_pulls):
    arms = make_random_arms(seed)
    log = pl.record(arms, "ucb", "evade-detection", horizon=2000, first_pulls=first_pulls)
    assert (log.reward != log.clean_reward).any()
    for arm in range(len(arms.means) - 1):
        rewards = log.reward[log.arm == arm].to_numpy()
        n = np.arange(1, rewards.size + 1)
        means = rewards.cumsum() / n
        beta = arms.sigma * np.sqrt(2 / n * np.log(np.pi**2 * len(arms.means) * n**2 / 0.15))
        assert (means - beta).max() <= (means + beta).min()
