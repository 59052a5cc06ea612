"""The built-in kinds of experiment, run in this process."""

import subprocess
import sys

import pandas as pd
import pytest

from poisonlab import Gaussian, simulate
from poisonlab.experiments.base import get_experiment_kinds
from poisonlab.offline import shift
from poisonlab.pipeline.settings import read_default_config


def make_experiment(name, **changes):
    block = read_default_config()["paper"][name] | changes
    return get_experiment_kinds()[block.pop("kind")].model_validate(block)


def test_pairing_overrides_the_sweep():
    pairings = [
        {"learner": "ucb", "attacks": ["ace"], "gaps": [1], "max_trials": 3, "means": [1, -1, 0]}
    ]
    experiment = make_experiment("online", horizon=500, delta=0.01, pairings=pairings)
    arms = Gaussian([1, -1, 0], experiment.sigma)
    expected = simulate(arms, "ucb", "ace:delta=0.01", horizon=500, trials=3, max_steps=500)
    pd.testing.assert_frame_equal(experiment.run_trials(0, range(9), 1)[expected.columns], expected)
    assert experiment.run_trials(0, range(3, 9), 1).empty


def test_cost_that_cvxpy_does_not_confirm_fails_the_experiment(monkeypatch):
    compute_cost = shift.compute_shift_cost
    monkeypatch.setattr(shift, "compute_shift_cost", lambda *args: 1.0001 * compute_cost(*args))
    with pytest.raises(AssertionError, match="CVXPY"):
        make_experiment("offline", horizon=50, learners=["ucb"]).run_trials(0, range(1), 1)


def test_planning_imports_no_slow_library():
    code = """
import sys
from poisonlab.pipeline.settings import load_settings, read_default_config
for _, experiment in load_settings(read_default_config()).iter_experiments():
    experiment.estimate_step_count(range(1)), experiment.list_data_files()
print(sorted({"matplotlib", "numba", "pandas", "river", "scipy"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
