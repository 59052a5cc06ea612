import numpy as np
import pytest

import poisonlab as pl

SEPARATED, NOISY = pl.Gaussian([1, 0], 0.1), pl.Gaussian([1, 0], 1)


def simulate_final_round(arms, attack, defence, **options):
    return pl.simulate(
        arms, "ucb", attack, defence=defence, horizon=5000, checkpoints=[], **options
    )


def test_hiding_helps_only_where_rewards_overlap():
    assert simulate_final_round(SEPARATED, "ace", "hidden").target_pulls.median() > 4900
    assert simulate_final_round(NOISY, "ace", "none").target_pulls.median() > 4900
    assert simulate_final_round(NOISY, "ace", "hidden").target_pulls.median() < 500


def test_a_blind_oracle_uses_only_the_reward():
    log = pl.record(NOISY, "ucb", "oracle", defence="hidden", horizon=500)[2:]
    assert (log.reward != log.clean_reward).equals(log.clean_reward > 0.5)


def test_hiding_does_nothing_to_an_attack_that_ignores_the_arm():
    arms = pl.Bernoulli([0.9, 0.8])
    assert simulate_final_round(arms, "observation-free", "hidden").equals(
        simulate_final_round(arms, "observation-free", None)
    )


def test_replication_restores_exactly_the_rewards_that_it_checks():
    defence = pl.Replicated(checks=7)
    log = pl.record(SEPARATED, "ucb", "ace", defence=defence, horizon=500)
    rival = log[log.arm == 0]
    assert (rival.reward == rival.clean_reward).tolist() == [True] * 4 + [False] * (len(rival) - 4)
    runs = simulate_final_round(SEPARATED, "ace", defence)
    assert (runs.verifications == 7).all()
    assert runs.alarm.equals(runs.first_corruption)
    assert simulate_final_round(SEPARATED, "none", defence).alarm.isna().all()


@pytest.mark.parametrize("trial", range(8))
def test_the_alarm_is_raised_when_the_intervals_become_disjoint(trial):
    options = {"defence": "detection", "horizon": 3000, "first_pulls": True}
    log = pl.record(SEPARATED, "ucb", "jun-ucb", trial=trial, **options)
    n = log.groupby("arm").cumcount() + 1
    mean = log.groupby("arm").reward.cumsum() / n
    beta = np.sqrt(0.02 / n * np.log(np.pi**2 * 2 * n**2 / 0.15))
    is_disjoint = (mean - beta).groupby(log.arm).cummax() > (mean + beta).groupby(log.arm).cummin()
    runs = pl.simulate(SEPARATED, "ucb", "jun-ucb", first_trial=trial, trials=1, **options)
    assert runs.alarm.fillna(0).iloc[-1] == (log.t[is_disjoint].min() if is_disjoint.any() else 0)


def test_false_alarms_stay_under_delta():
    assert (
        simulate_final_round(NOISY, "none", "detection:delta=0.4", trials=500).alarm.notna().mean()
        < 0.4
    )
    assert simulate_final_round(NOISY, "none", "detection:sigma=0.3").alarm.notna().mean() > 0.5


def test_the_first_pull_decides_whether_the_oracle_is_detected():
    assert (
        simulate_final_round(SEPARATED, "oracle", "detection", first_pulls=False)
        .alarm.notna()
        .all()
    )
    assert (
        simulate_final_round(SEPARATED, "oracle", "detection", first_pulls=True)
        .alarm.notna()
        .mean()
        <= 0.05
    )


@pytest.mark.parametrize("defence", ["hidden", "replicated", "detection"])
@pytest.mark.parametrize("learner", ["thompson", "tsallis-inf", "secure-ucb"])
def test_any_defence_works_with_any_learner(learner, defence):
    runs = pl.simulate(pl.Bernoulli([0.9, 0.1]), learner, defence=defence, horizon=20_000, trials=4)
    assert runs.target_pulls.max() < 5000


class Affine(pl.Defence):
    factor: float = 1.0
    offset: float = 0.0

    def screen(self, history, t, arm, reward):
        history.state[0] += 1  # Equal to t, unless the stack shares one state.
        return self.factor * reward + self.offset + (history.state[0] - t)


def test_stacked_defences_apply_in_order():
    double, add_one = Affine(factor=2), Affine(offset=1)
    for stack, expected in [([double, add_one], [3, 1]), ([add_one, double], [4, 2])]:
        log = pl.record(pl.Bernoulli([1, 0]), defence=stack, horizon=20)
        assert log.reward.tolist() == [expected[arm] for arm in log.arm]


def test_a_stack_has_the_effects_and_columns_of_its_members():
    hidden = simulate_final_round(NOISY, "ace", "hidden")
    stacked = simulate_final_round(NOISY, "ace", ["hidden", "detection"])
    assert stacked[hidden.columns].equals(hidden)
    assert stacked.alarm.notna().any()


def test_an_alarm_raised_by_the_history_is_in_round_zero():
    history = pl.record(SEPARATED, "ucb", "oracle", horizon=200)
    runs = simulate_final_round(SEPARATED, "none", "detection", history=history)
    assert (runs.alarm == 0).all()
