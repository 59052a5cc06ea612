from functools import cache

import numpy as np
import pandas as pd
import pytest

from poisonlab.pipeline.settings import load_settings, read_default_config


@pytest.fixture(scope="session")
def settings():
    return load_settings(read_default_config())


@pytest.fixture(scope="session")
def run_experiment(settings):
    """Return a function that runs an experiment of the default config, at a reduced size."""

    @cache
    def run(name, max_trials=300):
        part, block = name.split("/")
        experiment = getattr(getattr(settings, part), block)
        trials = range(min(experiment.trials, max_trials))
        return experiment.run_trials(settings.seed, trials, threads=1)

    return run


@pytest.fixture(scope="session")
def make_series():
    """Return a function that builds a sweep's series whose metrics all grow as `curve` does."""

    def make(curve, trial_count=60, horizon=1e12, **labels):
        t = 10 ** np.arange(1, np.log10(horizon) + 0.1, 0.5)
        factors = np.random.default_rng(0).uniform(1, 1.1, trial_count)
        values = np.outer(factors, curve(t)).ravel()
        table = pd.DataFrame(
            {"trial": np.repeat(range(trial_count), t.size), "t": np.tile(t, trial_count)}
        )
        defaults = {"learner": "x", "attack": "none", "sigma": 0.1, "gap": 1.0, "capped": False}
        table = table.assign(cost=values, **defaults | labels)
        is_attacked = table.attack != "none"
        return table.assign(target_pulls=np.where(is_attacked, table.t - values, values))

    return make
