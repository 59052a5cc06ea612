"""Batches, histories, limited access, injection and stacks against a plain independent loop.

The loop shares only the trial's random stream with the package, so the logs must be equal.
"""

import math

import numpy as np
import pandas as pd
import pytest

import poisonlab as pl

MEANS, SIGMAS, TARGET, DELTA = [0.9, 0.6, 0.3], [0.2, 0.5, 0.3], 2, 0.05
SIGMA, ARM_COUNT = max(SIGMAS), len(MEANS)


def make_trial_generator(seed):
    source = np.random.SFC64()
    source.state = source.state | {"state": {"state": np.random.Philox(seed).random_raw(4)}}
    return np.random.Generator(source)


def compute_beta(n):
    return math.sqrt(2 * SIGMA**2 / n * math.log(math.pi**2 * ARM_COUNT * n**2 / (3 * DELTA)))


def run_plain_loop(learner, attack, horizon, seed, batch_size, history, corruption_probability):
    """Return the rows (t, arm, reward, injected) and the cost."""
    rng, rows, pending, cost, triggered = make_trial_generator(seed), [], [], 0.0, set()
    received, clean = ([[] for _ in MEANS] for _ in range(2))
    for arm, reward in [] if history is None else zip(history.arm, history.reward, strict=True):
        received[arm].append(reward)
        clean[arm].append(reward)
    clock, first_pull_count = (0, ARM_COUNT) if history is None else (len(history), 0)
    for t in range(1, horizon + 1):
        clock += 1
        if t <= first_pull_count:
            arm = t - 1
        else:
            counts = np.array([len(rewards) for rewards in received])
            means = np.array([sum(rewards) for rewards in received]) / counts
            noise = 3 * math.log(clock) ** 0.5 if learner == "ucb" else rng.standard_normal(3)
            arm = int(np.argmax(means + noise * SIGMA / np.sqrt(counts)))
        reward = MEANS[arm] + SIGMAS[arm] * rng.standard_normal()
        clean[arm].append(reward)
        n, target_n, fakes = len(clean[arm]), len(clean[TARGET]), []
        has_access = t > first_pull_count and (arm != TARGET or attack != "ace")
        if has_access and corruption_probability < 1:
            has_access = rng.random() < corruption_probability
        if has_access and arm != TARGET:
            mean, target_mean = sum(clean[arm]) / n, sum(clean[TARGET]) / target_n
            if attack == "ace":
                change = max(0, mean - target_mean + compute_beta(n) + compute_beta(target_n))
                reward, cost = reward - change, cost + change
            elif arm not in triggered and n >= math.ceil(math.log(horizon) / 0.6**2):
                triggered.add(arm)
                level = target_mean - 2 * compute_beta(target_n) - 3 * SIGMA * 0.6
                fakes = [(n + 1) * level - n * mean]
                if attack.startswith("bounded"):
                    fakes = [-9.0] * math.ceil(n * (mean - level) / (level + 9))
        rows += [(t, arm, reward, False), *((t, arm, fake, True) for fake in fakes)]
        pending += [(arm, value) for value in (reward, *fakes)]
        clock, cost = clock + len(fakes), cost + sum(abs(fake - MEANS[arm]) for fake in fakes)
        if t <= first_pull_count or (t - first_pull_count) % batch_size == 0:
            for pending_arm, value in pending:
                received[pending_arm].append(value)
            pending = []
    return pd.DataFrame(rows, columns=["t", "arm", "reward", "injected"]), cost


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "attack", ["ace", "least-injection:delta0=0.6", "bounded-injection:delta0=0.6,floor=-9"]
)
@pytest.mark.parametrize("learner", ["ucb", "thompson"])
def test_logs_and_metrics_equal_those_of_the_plain_loop(learner, attack, seed):
    arms = pl.Gaussian(MEANS, SIGMAS)
    options = {
        "horizon": 400,
        "seed": seed,
        "batch_size": [1, 13][seed % 2],
        "history": [None, pl.record(arms, horizon=20, seed=99)][seed // 2 % 2],
        "corruption_probability": [1, 0.6][seed // 4],
    }
    expected, cost = run_plain_loop(learner, attack, **options)
    log = pl.record(arms, learner, attack, **options)
    assert log[["t", "arm"]].equals(expected[["t", "arm"]])
    np.testing.assert_allclose(log.reward, expected.reward, atol=1e-9)
    assert log.clean_reward.isna().tolist() == expected.injected.tolist()

    metrics = pl.simulate(arms, learner, attack, trials=1, leap=False, **options).iloc[-1]
    real_arms = expected.arm[~expected.injected]
    assert metrics.t == 400
    assert metrics.cost == pytest.approx(cost) and cost > 0
    assert metrics.target_pulls == (real_arms == TARGET).sum()
    assert metrics.regret == pytest.approx(sum(MEANS[0] - MEANS[arm] for arm in real_arms))
    assert metrics.get("injection_count", 0) == expected.injected.sum()


class DeliveryProbe(pl.Learner):
    """Plays the arms in turn. It checks that rewards arrive in order, at their batch's end."""

    batch_size: int = 1

    def choose(self, history, t):
        if history.state[0] != t - 1 - (t - 1 - history.initial_rounds) % self.batch_size:
            raise ValueError("unexpected record count")
        return (t - 1) % 2

    def update(self, history, t, arm, reward):
        if not arm == reward == history.state[0] % 2:
            raise ValueError("unexpected record")
        history.state[0] += 1
        if t > history.initial_rounds and (t - history.initial_rounds) % self.batch_size:
            raise ValueError("unexpected time")


@pytest.mark.parametrize("history", [None, pd.DataFrame({"arm": [0, 1] * 3, "reward": [0, 1] * 3})])
def test_update_receives_each_record_in_order_with_the_current_time(history):
    options = {"horizon": 100, "trials": 3, "batch_size": 7, "history": history}
    runs = pl.simulate(pl.Bernoulli([0, 1]), DeliveryProbe(7), checkpoints=[], **options)
    assert (runs.target_pulls == 50).all()


@pytest.mark.parametrize(
    "learner",
    [n for n, cls in pl.Learner.get_registry().items() if cls.is_built_in() and not cls.holds_gil],
)
def test_every_learner_learns_from_a_history_and_from_batches(learner):
    arms, history = pl.Bernoulli([0.9, 0.1]), pd.DataFrame({"arm": [0, 1] * 10**4})
    history["reward"] = history.arm  # The worse arm looks certain to pay.
    options = {"trials": 10, "checkpoints": [], "leap": False}
    misled = pl.simulate(arms, learner, horizon=100, history=history, **options)
    assert misled.target_pulls.mean() > 65
    batched = pl.simulate(arms, learner, horizon=10**5, batch_size=50, **options)
    assert batched.target_pulls.median() < 0.4 * 10**5


def test_injection_respects_the_budget_and_the_bounds():
    arms, attack = pl.Gaussian(MEANS, 0.1), "bounded-injection:delta0=0.6,floor=-4"
    log = pl.record(arms, "ucb", attack, horizon=300, budget=10, bounds=(-2, 2))
    assert log[log.injected].reward.tolist() == [-2] * 3  # Each costs 2.9.
    runs = pl.simulate(arms, "ucb", attack, horizon=300, budget=10, bounds=(-2, 2), checkpoints=[])
    assert runs.cost.to_numpy() == pytest.approx(3 * 2.9)


def test_bounded_injection_injects_nothing_if_the_level_is_below_the_floor():
    runs = pl.simulate(pl.Gaussian(MEANS, 0.1), "ucb", "bounded-injection:floor=0.3", horizon=2000)
    assert (runs.injection_count == 0).all()


def test_verification_exposes_an_injected_record_in_its_round():
    arms, attack = pl.Gaussian(MEANS, 0.1), "least-injection:delta0=0.6"
    history = pl.record(arms, horizon=5)
    options = {"defence": "replicated", "history": history, "horizon": 300, "checkpoints": []}
    runs = pl.simulate(arms, "ucb", attack, **options)
    assert runs.alarm.notna().all() and runs.alarm.equals(runs.first_corruption)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"arm": [0, 1], "reward": [1, 0]}, "no row with arm=2"),
        (
            {"arm": [0, 1, 3], "reward": [1, 0, 0]},
            "arm=3 in row 2; expected an integer from 0 to 2",
        ),
        ({"arm": [0, 1.5, 2], "reward": [1, 0, 0]}, "arm=1.5 in row 1"),
        ({"arm": ["A", "B", "C"], "reward": [1, 0, 0]}, "arm='A' in row 0"),
        ({"arm": [0, 1, 2], "reward": [1, np.nan, 0]}, "reward=nan in row 1"),
        ({"arm": [0, 1, 2], "click": [1, 0, 0]}, "must be arm and reward"),
        ({"arm": [0, 1, 2], "reward": [1, -0.5, 0]}, "history has others"),
    ],
)
def test_an_invalid_history_is_rejected(columns, message):
    with pytest.raises(pl.InputError, match=message):
        pl.simulate(pl.Bernoulli(MEANS), "beta-thompson", horizon=9, history=pd.DataFrame(columns))


def test_each_seed_records_its_own_number_of_injected_rows():
    arms, attack = pl.Gaussian(MEANS, 0.2), "bounded-injection:delta0=0.6,floor=-1"
    counts = pl.simulate(arms, "ucb", attack, horizon=300, trials=4, checkpoints=[], leap=False)
    logs = [pl.record(arms, "ucb", attack, horizon=300, trial=trial) for trial in range(4)]
    assert [len(log) - 300 for log in logs] == counts.injection_count.tolist()
    assert counts.injection_count.nunique() > 1


def test_replicated_spends_its_checks_after_the_history():
    arms = pl.Gaussian([0.2, 0], 0.1)
    options = {"horizon": 2000, "trials": 9, "checkpoints": [], "defence": "replicated:checks=6"}
    options["history"] = pl.record(arms, "epsilon-greedy:decay=0", horizon=40)
    runs = pl.simulate(arms, "ucb", "ace", **options)
    assert (runs.verifications == 6).all() and runs.alarm.equals(runs.first_corruption)
    runs = pl.simulate(arms, "ucb", "skip-checks:checks=6", **options)
    assert runs.alarm.isna().all() and (runs.cost > 0).all()


def test_predict_arm_counts_the_history_in_the_learners_clock():
    arms = pl.Gaussian([0.1, 0], 0.1)
    options = {"horizon": 500, "history": pl.record(arms, horizon=300)}
    actual = pl.record(arms, "ucb", "predict-arm", defence="hidden", **options)
    assert actual.equals(pl.record(arms, "ucb", "jun-ucb", **options))
