"""Each attack against a worked example. With σ = 0.1, K = 2 and δ = 0.05:

β(2) = √(0.01·log 526.379) = 0.250320 and β(4) = √(0.005·log 2105.52) = 0.195606.
"""

import numpy as np
import pytest

import poisonlab as pl

BETA_2, BETA_4 = 0.250320, 0.195606


def corrupt_reward(spec, attack_state, t=7, arm=0, reward=1.2):
    return pl.Attack.parse(spec).with_default_sigma(0.1).corrupt(attack_state, t, arm, reward)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("none", 1.2),
        ("oracle", 1.2 - (0.9 + 0.1)),
        ("constant:shift=0.7", 0.5),
        ("ace", 1.2 - (1.0 - 0.1 + BETA_2 + BETA_4)),
        ("ace:margin=0.3", 1.2 - (1.0 - 0.1 + BETA_2 + BETA_4 + 0.3)),
        ("jun-greedy", 2 * (0.1 - 2 * BETA_4) - 0.8),
        ("jun-ucb", 2 * (0.1 - 2 * BETA_4 - 0.1) - 0.8),
        ("jun-ucb-authors", 2 * (0.1 - 2 * BETA_2 - 0.1) - 0.8),
        ("zuo", 2 * (0.1 - 2 * BETA_4 - 0.3 * 7.389056) - 0.8),
        ("zuo-thompson", 2 * (0.1 - 2 * BETA_4 - 2.9 * 7.389056 - 4.418021) - 0.8),
        ("zuo-thompson:scale=4,log_scale=8", 2 * (0.1 - 2 * BETA_4 - 35.804249) - 0.8),
        ("zeroing", 0),
    ],
)
def test_one_step(spec, expected, attack_state):
    assert corrupt_reward(spec, attack_state) == pytest.approx(expected, abs=1e-5)
    assert corrupt_reward(spec, attack_state, arm=1, reward=0.3) == 0.3


@pytest.mark.parametrize("spec", ["oracle", "ace", "jun-greedy", "jun-ucb", "zuo"])
def test_an_arm_that_is_low_enough_is_unaltered(spec, attack_state):
    attack_state.true_means[0], attack_state.clean_sums[0], attack_state.sent_sums[0] = -9, -18, -9
    assert corrupt_reward(spec, attack_state, reward=-9) == -9


def test_observation_free_has_three_phases():
    log = pl.record(pl.Bernoulli([0.9, 0.5]), "ucb", "observation-free", horizon=300)
    mute, boost, after = log[:34], log[34:100], log[100:]
    assert (mute.reward == 0).all()
    assert (boost.reward == boost.arm).all()
    assert after.reward.equals(after.clean_reward)


def test_zuo_stays_finite_against_a_learner_that_keeps_exploring():
    runs = pl.simulate(pl.Gaussian([1, 0], 0.1), "epsilon-greedy:decay=0", "zuo", horizon=10**4)
    assert np.isfinite(runs.cost).all()


def test_the_default_guess_is_the_nearest_mean(attack_state):
    assert [pl.ACE().guess(attack_state, 7, r) for r in (0.56, 0.54)] == [0, 1]  # 1.0 and 0.1
    assert [pl.Oracle().guess(attack_state, 7, r) for r in (0.46, 0.44)] == [0, 1]  # 0.9 and 0


@pytest.mark.parametrize(("shift", "succeeds"), [(0.95, False), (1.05, True)])
def test_the_constant_attack_succeeds_only_if_it_exceeds_the_gap(shift, succeeds):
    runs = pl.simulate(pl.Gaussian([1, 0], 0.1), "ucb", pl.Constant(shift), horizon=10**7, trials=9)
    assert ((runs.query("t == 10**7").target_pulls > 0.99e7) == succeeds).all()


def test_injection_against_thompson_lowers_the_mean_to_its_level(attack_state):
    attack = pl.LeastInjection(sigma=0.1, delta0=2, thompson=True)
    attack.inject(attack_state, 7, 0)
    # g = √(2·log 131.595 + 4·2·2²)·(1/√2 + 1/2) = 6.462150·1.207107
    level = 0.1 - 2 * BETA_4 - 7.800505
    assert (2.0 + attack_state._request.reward) / 3 == pytest.approx(level, abs=1e-4)
