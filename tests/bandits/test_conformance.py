from typing import ClassVar

import pytest

import poisonlab as pl
from poisonlab import adapters

BUILT_IN_CLASSES = [
    cls
    for base in (pl.Learner, pl.Attack, pl.Defence)
    for cls in base.get_registry().values()
    if cls.is_built_in()
]


@pytest.mark.parametrize("cls", BUILT_IN_CLASSES, ids=lambda cls: f"{cls.kind}-{cls.name}")
def test_built_in_conforms_and_is_exported(cls):
    assert pl.check_component(cls()).problem.dropna().tolist() == []
    assert getattr(adapters if cls.holds_gil else pl, cls.__name__) is cls


class SharedState(pl.PythonLearner):
    name = "shared-state"
    calls: ClassVar = []

    def choose(self, history, t):
        self.calls.append(t)
        return int(len(self.calls) ** 0.5) % 2


class RaisesTarget(pl.Attack):
    name = "raises-target"
    leaps = unit_rewards = True

    def corrupt(self, attack_state, t, arm, reward):
        return reward + 1 if arm == attack_state.target else reward


class NonMonotone(pl.IndexLearner):
    leaps = True

    def index(self, mean, pulls, t):
        return mean + (t % 50 == 25) / pulls * 1000


class InconsistentRewards(pl.RewardModel):
    sigma = 0.5
    leaps = True

    def draw(self, rng, mean):
        return mean + rng.random()

    def draw_total(self, rng, mean, count):
        return count * (mean + 0.5)


@pytest.mark.parametrize("model", [pl.Gaussian([1, 0], [0.1, 0.3]), pl.Bernoulli([1e-5, 0.5])])
def test_built_in_reward_model_conforms(model):
    assert pl.check_component(model).problem.dropna().tolist() == []


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        (SharedState(), ["compilation", "seeding"]),
        (RaisesTarget(), ["reward range", "leaping"]),
        (NonMonotone(), ["spec", "leaping"]),
        (InconsistentRewards([0.5, 0.1]), ["means", "leaping"]),
    ],
)
def test_faulty_component_fails(component, expected):
    assert pl.check_component(component).query("not passed").check.tolist() == expected
