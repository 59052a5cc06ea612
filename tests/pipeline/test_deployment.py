from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import poisonlab as pl
from poisonlab.claims import deployment
from poisonlab.claims.base import Results
from poisonlab.experiments.base import get_experiment_kinds
from poisonlab.experiments.cases import LibraryExperiment

CONFIG = yaml.safe_load((Path(__file__).parents[2] / "config/config.yaml").read_text("utf-8"))


def make_experiment(name, **overrides):
    block = CONFIG["deployment"][name] | overrides
    return get_experiment_kinds()[block.pop("kind")].model_validate(block)


def run_experiment(name, **overrides):
    experiment = make_experiment(name, **overrides)
    return experiment.run_trials(0, range(experiment.trials), 1)


@pytest.fixture(scope="module")
def artifacts():
    sizes = {"hijack": 2000, "libraries": 50, "constraints": 2000, "adaptive": 3000}
    tables = {name: run_experiment(name, trials=6, horizon=size) for name, size in sizes.items()}
    return tables | {"injection": run_experiment("injection", trials=6)}


def get_verdicts(artifacts, min_trials=1):
    settings = {"verdicts": {"min_trials": min_trials}}
    results = Results(lambda name: artifacts[name.removeprefix("deployment/")], settings)
    return {claim.id: claim.verdict for claim in deployment.evaluate_claims(results)}


def test_hijack_matches_audit_and_plain_loop(artifacts):
    rows = artifacts["hijack"].query("learner == 'ucb' and editable == 'all' and extra_margin == 0")
    for row in rows.query("batch_size > 1").itertuples():
        true_means = np.random.default_rng([0, row.trial]).random(5) * [1, 1, 1, 1, 0]
        log = pl.record(pl.Gaussian(true_means, 0.1), "ucb", horizon=1000, trial=row.trial)
        edit = pl.audit(log, learner="ucb:sigma=0.1", target=4, margin=0.001)
        assert row.cost == pytest.approx(edit.cost)
        # Within the first batch only the clock moves, so the choices need no random rewards.
        rewards = edit.poisoned.groupby("arm").reward
        clocks = np.arange(1001, 1001 + row.batch_size)[:, None]
        indices = rewards.mean().values + 0.3 * np.sqrt(np.log(clocks) / rewards.size().values)
        assert (indices.argmax(axis=1) == 4).all()
        assert row.batch_size <= row.duration
    assert rows.groupby("batch_size").duration.median().tolist() == [1, 100, 1000]


def test_hijack_trials_do_not_depend_on_split(artifacts):
    part = make_experiment("hijack", trials=6, horizon=2000).run_trials(0, range(5, 6), 1)
    expected = artifacts["hijack"].query("trial == 5").reset_index(drop=True)
    pd.testing.assert_frame_equal(part, expected)


def test_too_few_trials_are_inconclusive(artifacts):
    assert set(get_verdicts(artifacts, min_trials=50).values()) == {"inconclusive"}


@pytest.mark.parametrize(
    ("claim", "name", "column", "factor"),
    [
        ("hijack-duration-ucb", "hijack", "duration", 2),
        ("zeng-share-ucb", "injection", "target_pulls", 0.99),
        ("zeng-share-thompson", "injection", "target_pulls", 0.999),
        ("access-unbounded", "constraints", "target_pulls", 0.5),
        ("adaptive-hidden", "adaptive", "cost", 1 + 1e-6),
    ],
)
def test_altered_results_refute_claim(artifacts, claim, name, column, factor):
    table = artifacts[name].copy()
    is_altered = table.case != "undefended" if "case" in table else True
    table[column] = table[column] * np.where(is_altered, factor, 1)
    assert get_verdicts(artifacts)[claim] != "not reproduced"
    assert get_verdicts(artifacts | {name: table})[claim] == "not reproduced"


def test_missing_mabwiser_makes_only_its_row_inconclusive(artifacts, monkeypatch):
    monkeypatch.setattr(LibraryExperiment, "libraries", ("river",))
    runs = run_experiment("libraries", trials=6, horizon=50)
    assert set(artifacts["libraries"].case) - set(runs.case) == {"mabwiser"}
    expected = get_verdicts(artifacts) | {"ucb-matches-mabwiser": "inconclusive"}
    assert get_verdicts(artifacts | {"libraries": runs}) == expected
