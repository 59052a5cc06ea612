import numpy as np
import pytest

from poisonlab import History, Intel
from poisonlab.bandits.state import InjectionRequest, VerificationState
from poisonlab.bandits.ties import TieBreaker


class StubGenerator:
    """A generator that returns the given draws."""

    def __init__(self, draws):
        self.draws = iter(draws)

    def random(self):
        return next(self.draws)

    standard_normal = random


@pytest.fixture
def make_history():
    def build_history(component, pulls, means, draws=(), horizon=1000):
        pulls, arms, rng = np.array(pulls), len(pulls), StubGenerator(draws)
        sums, state = pulls * np.array(means, float), np.zeros(component.state_size(arms))
        internals = VerificationState(), TieBreaker(rng, True), np.zeros(arms)
        return History(arms, horizon, arms, pulls, sums, state, rng, *internals)

    return build_history


@pytest.fixture
def attack_state():
    """Arm 0 has just paid 1.2 on its second pull, after 0.8. The target averages 0.1."""
    return Intel(
        arms=2,
        horizon=1000,
        target=1,
        pulls=np.array([2, 4]),
        history_pulls=np.zeros(2, int),
        injected_pulls=np.zeros(2, int),
        clean_sums=np.array([2.0, 0.4]),
        sent_sums=np.array([0.8, 0.4]),
        true_means=np.array([0.9, 0.0]),
        state=np.zeros(2),
        rng=None,
        _request=InjectionRequest(),
        _ties=TieBreaker(None, False),
        _scores=np.zeros(2),
    )
