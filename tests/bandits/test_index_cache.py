"""The index caches against evaluating every index in every round: the results must be equal."""

import numpy as np
import pytest

import poisonlab as pl
from poisonlab.bandits import fast_paths


class ScaledIndex(pl.IndexLearner):
    """A monotone index that is not the mean plus a bonus, and is infinite at first."""

    leaps = True

    def index(self, mean, pulls, t):
        return np.inf if pulls < 3 else np.exp(3 * mean) * (1 + np.sqrt(np.log(t) / pulls))


@pytest.mark.parametrize("seed", range(24))
def test_a_cache_changes_no_result(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    means = rng.random([2, 5, 70, 300][seed % 4])
    arms = pl.Gaussian(means, 0.2) if rng.random() < 0.5 else pl.Bernoulli(means.round(1))
    choices = {
        "learner": ["ucb", "greedy", ScaledIndex()],
        "attack": ["none", "ace", "oracle"],
        "defence": [None, None, "hidden"],
        "budget": [None, 20],
        "ties": ["random", "first"],
        "leap": [True, False],
        "max_steps": [None, 3000],
        "corruption_probability": [1, 0.9],
        "history": [None, pl.record(arms, horizon=400)],
    }
    options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    results = []
    for threshold in (0, np.inf):
        monkeypatch.setattr(fast_paths, "MIN_CACHED_EVALUATIONS", threshold)
        results.append(pl.simulate(arms, horizon=10**4, trials=5, **options))
    assert results[0].equals(results[1])
