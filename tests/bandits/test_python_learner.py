import json
import pickle
import random
import sys
from dataclasses import field

import numpy as np
import pandas as pd
import pytest
from mabwiser.mab import MAB, LearningPolicy
from river import bandit, proba

import poisonlab as pl
from poisonlab.adapters import MABWiserLearner, RiverLearner
from poisonlab.cli import main

GAUSSIAN = pl.Gaussian([0.9, 0.6, 0.4], sigma=0.3)
BERNOULLI = pl.Bernoulli([0.9, 0.4])


def simulate_learner(learner, arms=GAUSSIAN, **options):
    return pl.simulate(arms, learner, **{"horizon": 100, "trials": 4, "checkpoints": []} | options)


class DictGreedy(pl.PythonLearner):
    """Has its own `__init__`, and state that would leak between trials if it were shared."""

    def __init__(self):
        self.rewards = {}

    def choose(self, history, t):
        return max(self.rewards, key=lambda arm: np.mean(self.rewards[arm]))

    def update(self, history, t, arm, reward):
        self.rewards.setdefault(arm, []).append(reward)


class CompiledGreedy(pl.Greedy):
    """Consumes the two draws with which a Python learner's trial is seeded."""

    def update(self, history, t, arm, reward):
        if history.state[0] == 0:
            history.state[0] = 1 + history.rng.random() + history.rng.random()


@pytest.mark.parametrize(
    "options",
    [
        {"attack": "ace"},
        {"attack": "oracle", "batch_size": 7, "corruption_probability": 0.5},
        {"attack": "least-injection:delta0=1"},
        {"history": pd.DataFrame({"arm": [0, 1, 2, 2], "reward": [0.0, 0.1, 0.5, 0.9]})},
    ],
)
def test_trials_equal_compiled_learner(options):
    learner = DictGreedy()
    actual, expected = (simulate_learner(item, **options) for item in (learner, CompiledGreedy()))
    pd.testing.assert_frame_equal(actual, expected)
    assert learner.rewards == {}


class RandomArm(pl.PythonLearner):
    source: str = "history"
    generators: dict = field(
        default_factory=lambda: {"numpy": np.random.default_rng(0), "python": random.Random()}
    )

    def choose(self, history, t):
        modules = {"history": history.rng, "np.random": np.random, "random": random}
        return int((self.generators | modules)[self.source].random() * history.arms)


@pytest.mark.parametrize("source", ["history", "numpy", "python", "np.random", "random"])
def test_every_generator_is_seeded_per_trial(source):
    global_states = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    full = simulate_learner(RandomArm(source), trials=6)
    part = simulate_learner(RandomArm(source), trials=3, first_trial=3, workers=2)
    assert part.regret.tolist() == full.regret.tolist()[3:]
    assert full.regret.nunique() > 3
    assert pickle.dumps((random.getstate(), np.random.get_state())) == global_states  # noqa: NPY002


class Failing(pl.PythonLearner):
    result: object = 0

    def choose(self, history, t):
        return {}["missing"] if t == 9 else self.result


def test_exception_names_line_trial_and_round():
    message = r"test_python_learner.py, line \d+: KeyError: 'missing' in trial 5 at t=9"
    with pytest.raises(pl.InputError, match=message) as caught:
        simulate_learner(Failing(), first_trial=5)
    assert isinstance(caught.value.__cause__, KeyError)


@pytest.mark.parametrize(
    ("result", "message"), [(0.9, "0.9"), (np.nan, "nan"), (3, "3"), (None, "NoneType")]
)
def test_invalid_arm_raises(result, message):
    with pytest.raises(pl.InputError, match=f"test_python_learner.py.*{message}.*t=4"):
        simulate_learner(Failing(result))


def test_verification_is_counted_and_returns_clean_reward():
    class Verifier(pl.PythonLearner):
        def choose(self, history, t):
            return 0

        def update(self, history, t, arm, reward):
            if history.verify() != reward:
                history.raise_alarm(t)

    runs = simulate_learner(Verifier(), attack="oracle")
    assert (runs.verifications.tolist(), runs.alarm.tolist()) == ([100] * 4, [4] * 4)


def test_undeclared_verification_raises():
    def read_clean_reward(history):
        return history.verify()

    class Indirect(pl.PythonLearner):
        def choose(self, history, t):
            return read_clean_reward(history) > 0

    with pytest.raises(pl.InputError, match="set verifies = True"):
        simulate_learner(Indirect())


@pytest.mark.parametrize("learner", ["ucb1:lag=true", "river", "mabwiser"])
def test_recorded_choices_replay_in_both_libraries(learner):
    log = pl.record(GAUSSIAN, learner, "ace", horizon=150)
    policy, model = bandit.UCB(delta=1), MAB([0, 1, 2], LearningPolicy.UCB1(alpha=1))
    for row in log.itertuples():
        if row.t > 3:
            assert policy.pull([0, 1, 2]) == model.predict() == row.arm
        policy.update(row.arm, row.reward)
        model.partial_fit([row.arm], [row.reward])


@pytest.mark.parametrize(
    "learner",
    [
        RiverLearner(bandit.EpsilonGreedy(epsilon=0.2, seed=1)),
        RiverLearner(bandit.ThompsonSampling()),
        RiverLearner(bandit.ThompsonSampling(proba.Gaussian(), burn_in=5)),
        RiverLearner(bandit.BayesUCB(), non_binary="sample"),
        RiverLearner(bandit.Exp3(gamma=0.3)),
        MABWiserLearner(LearningPolicy.EpsilonGreedy(0.2)),
        MABWiserLearner(LearningPolicy.ThompsonSampling()),
    ],
    ids=str,
)
def test_adapter_learns_and_its_spec_repeats_its_trials(learner):
    runs = simulate_learner(learner, BERNOULLI, trials=6)
    assert runs.target_pulls.mean() < 40
    assert runs.target_pulls.nunique() > 1
    for same in (str(learner), pickle.loads(pickle.dumps(learner))):
        part = simulate_learner(same, BERNOULLI, trials=2, first_trial=4)
        assert part.target_pulls.tolist() == runs.target_pulls.tolist()[4:]


def test_river_beta_posterior_rejects_samples_or_passes_non_binary_rewards():
    def get_share(mode, **options):
        learner = RiverLearner(bandit.ThompsonSampling(), mode)
        return simulate_learner(learner, BERNOULLI, attack="ace", **options).target_pulls.mean()

    with pytest.raises(pl.InputError, match=r"reward=-.*success.*in trial 0 at t=\d"):
        get_share("raise")
    assert get_share("pass") < 20 < 60 < get_share("sample", bounds=(0, 1))


def test_library_exception_names_trial_and_round():
    with pytest.raises(pl.InputError, match=r"RiverLearner raised .* in trial 0 at t=\d"):
        simulate_learner("river:policy=Exp3,gamma=0.5", pl.Bernoulli([1, 0]), horizon=10**4)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("river:policy=UBC", "did you mean 'UCB'"),
        ("river:dleta=1", "did you mean 'delta'"),
        ("river:delta=high", "delta must be a finite number"),
        ("river:policy=EpsilonGreedy", "epsilon"),
        ("river:policy=LinUCBDisjoint", "non-contextual"),
        ("mabwiser:policy=LinUCB", "non-contextual"),
        ("mabwiser:alpha=-1", "negative"),
    ],
)
def test_invalid_spec_raises(spec, message):
    with pytest.raises(pl.InputError, match=message):
        pl.Learner.parse(spec)


def test_missing_mabwiser_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mabwiser", None)
    with pytest.raises(pl.InputError, match=r"poisonlab\[mabwiser\]"):
        MABWiserLearner()


def test_command_runs_adapter(capsys):
    spec = "river:policy=EpsilonGreedy,epsilon=0.1"
    assert main(["simulate", "--learner", spec, "--horizon", "50", "--trials", "2", "--json"]) == 0
    expected = pl.simulate(pl.Gaussian([1, 0], 0.1), spec, horizon=50, trials=2)
    assert json.loads(capsys.readouterr().out) == expected.to_dict("records")
