"""Blocks under `experiments:`: their expansion, their errors and the series cache."""

import json
import random
from itertools import product

import pandas as pd
import pytest
import yaml

from poisonlab import Empirical, Gaussian, InputError, simulate
from poisonlab.experiments.arguments import SimulateArguments
from poisonlab.experiments.parameter_sweep import ParameterSweep
from poisonlab.pipeline.artifacts import sort_by_series
from poisonlab.pipeline.location import get_workflow_root
from poisonlab.pipeline.series_cache import SeriesCache
from poisonlab.pipeline.settings import load_settings, read_default_config

ARMS = Gaussian([1.0, 0.0], 0.1)
BLOCK = {"arms": {"means": [1.0, 0.0], "sigma": 0.1}, "horizon": 200, "trials": 4}


def load_study(text, name="mine"):
    experiments = {name: BLOCK | yaml.safe_load(text)}
    return load_settings(read_default_config() | {"experiments": experiments}).experiments[name]


def run_study(text):
    """Return the rows as a job computes them, from the block's JSON."""
    block = json.loads(json.dumps(load_study(text).dump_run_settings()))
    return sort_by_series(ParameterSweep.model_validate(block).run_trials(7, range(4), 1))


def test_rows_are_those_of_simulate_with_a_column_per_swept_name():
    table = run_study("""{learner: [ucb, thompson], attack: "ace:margin={margin}",
        grid: {margin: [0, 1e-1]}}""")
    expected = [
        simulate(ARMS, learner, f"ace:margin={margin}", horizon=200, trials=4, seed=7).assign(
            learner=learner, margin=margin
        )
        for learner, margin in product(["ucb", "thompson"], [0.0, 0.1])
    ]
    pd.testing.assert_frame_equal(
        table.reset_index(drop=True), pd.concat(expected, ignore_index=True)
    )


LOG = pd.DataFrame({"arm": [0, 1, 0, 1], "reward": [1.0, 0.25, 0.5, 0.0]})


@pytest.mark.parametrize(
    ("key", "text", "label", "value"),
    [
        ("horizon", "[1e2]", 100, 100),
        ("target", "[0]", 0, 0),
        ("budget", "[null]", float("inf"), None),
        ("budget", "[1.5]", 1.5, 1.5),
        ("bounds", "[[0, 1]]", "[0, 1]", (0, 1)),
        ("bounds", "[[0, .inf]]", "[0, inf]", (0, float("inf"))),
        ("first_pulls", "[true]", True, True),
        ("ties", "[first]", "first", "first"),
        ("batch_size", "[10]", 10, 10),
        ("corruption_probability", "[0.5]", 0.5, 0.5),
        ("history", "[log.csv]", "log.csv", LOG),
        ("defence", "[[hidden, detection]]", "hidden + detection", ["hidden", "detection"]),
        ("checkpoints", "[[5, 50]]", "[5, 50]", [5, 50]),
        ("max_steps", "[20]", 20, 20),
        ("leap", "[false]", False, False),
        ("seed", "[0]", 0, 0),
        ("first_trial", "[3]", 3, 3),
        ("arms", "[{name: A, means: [1, 0], sigma: [1, 2]}]", "A", Gaussian([1, 0], [1, 2])),
        ("arms", "[{name: B, model: empirical, log: log.csv}]", "B", Empirical(LOG)),
    ],
)
def test_argument_can_be_swept(key, text, label, value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    arguments = {"arms": ARMS, "attack": "ace", "horizon": 200, "trials": 4, "seed": 7}
    expected = simulate(**arguments | {key: value}).assign(**{key: label})
    pd.testing.assert_frame_equal(run_study(f"{{attack: ace, {key}: {text}}}"), expected)


def test_config_accepts_every_argument_of_simulate():
    code = getattr(simulate, "__wrapped__", simulate).__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    assert set(parameters) == {"trials", *SimulateArguments.model_fields}


def test_placeholders_reach_the_arms_and_leave_the_spec_label():
    study = load_study("""{arms: {means: ["{gap}", 0], sigma: "{sigma}"},
        attack: [none, "ace:margin={gap},delta=0.1"], grid: {gap: [2], sigma: [3]}}""")
    assert study.series[1].labels == {"attack": "ace:delta=0.1", "gap": 2, "sigma": 3}
    config = study.series[1].arguments.run_config
    assert (config.arms, config.attack.margin) == (Gaussian([2, 0], 3), 2)


def test_broken_assumption_is_a_column():
    table = run_study("{learner: [ucb, tsallis-inf], strict: false}")
    assert table.groupby("learner").caveat.first().str.contains("assumes").tolist() == [True, False]


def test_every_swept_name_has_a_role_in_each_figure():
    sweep = "learner: [ucb, thompson], budget: [1, 10, 100], target: [0, 1], leap: [true]"
    default = load_study(f"{{{sweep}}}").resolved_figures[0]
    assert (default.x, default.hue, default.panels) == ("budget", ["learner"], ["target"])
    figure = "{name: a, where: {budget: 10}}"
    (given,) = load_study(f"{{{sweep}, figures: [{figure}]}}").resolved_figures
    assert (given.x, given.hue, given.panels) == ("t", ["learner"], ["target"])


VALUES = list(range(1, 201))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizn: 5", "unknown key experiments.mine.horizn; did you mean 'horizon'?"),
        ("arms: {means: [1, 0], sigm: 1}", "experiments.mine.arms.sigm; did you mean 'sigma'?"),
        ("arms: {means: [1, 0], sigma: 0}", "mine.arms.sigma: should be greater than 0, not 0"),
        ("arms: {means: [1, 0]}", "mine.arms: gaussian arms have no sigma"),
        ("arms: {model: gausian, means: [1, 0]}", "mine.arms: unknown reward model 'gausian'"),
        ("arms: 2", "mine.arms: should be a mapping, not 2"),
        ("learner: [ucb, ucbb]", "mine.learner: unknown learner 'ucbb'"),
        ("learner: [ucb, ucb]", "mine.learner: 'ucb' is listed twice"),
        ("learner: []", "mine.learner: got 0 values"),
        ("defence: [[hidden, hiden]]", "mine.defence.1: unknown defence 'hiden'"),
        ("history: absent.csv", "mine.history: absent.csv is not a file"),
        ("checkpoints: [201]", "mine.checkpoints: got 201"),
        ("target: [0, 2]", "mine: target must be an integer from 0 to 1, not 2 (at target=2)"),
        ("trials: [1, 2]", "mine.trials: should be a valid integer"),
        ("trials: 1e8", "mine.trials: 100,000,000 trials"),
        ("attack: 'ace:margin={m}'", "mine.attack: unknown grid entry 'm'"),
        ("{attack: 'ace:margin={m}', grid: {m: [-1]}}", "mine.attack: ace: margin must be"),
        ("{budget: {b}, grid: {b: [1]}}", "mine.budget: got {b} unquoted"),
        ("grid: {budget: [1]}", "mine.grid.budget: is not used"),
        ("{budget: '{cost}', grid: {cost: [1]}}", "mine.grid.cost: is already a column"),
        (f"{{budget: {VALUES}, seed: {VALUES}}}", "mine: the grid has 40,000 combinations"),
        ("figures: [{name: a, hu: x}]", "mine.figures.0.hu; did you mean 'hue'?"),
        ("figures: [{name: a, x: margin}]", "mine.figures.0.x: unknown swept name 'margin'"),
        ("figures: [{name: a, y: verifications}]", "mine.figures.0.y: unknown metric"),
        ("figures: [{name: ../a}]", "mine.figures.0.name: got the name '../a'"),
        ("figures: [{name: a}, {name: A}]", "mine.figures.1.name: 'A' is listed twice"),
        ("figures: [{name: a, title: 攻撃}]", "mine.figures.0.title: '攻' (U+653B) has no glyph"),
        ("figures: [{name: a, font: Absent}]", "mine.figures.0.font: font 'Absent' is not"),
        ("{seed: [1], figures: [{name: a, where: {seed: 2}}]}", "0.where: unknown value of seed"),
        (f"{{seed: {VALUES}, figures: [{{name: a}}]}}", "0.hue: seed has 200 values"),
    ],
    ids=lambda value: value[:40],
)
def test_invalid_block_gets_one_line_that_names_the_key(text, message):
    with pytest.raises(InputError) as caught:
        load_study(text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_name_must_be_safe_as_a_file_name():
    with pytest.raises(InputError, match=r"experiments\.a/b: got the name 'a/b'"):
        load_study("{}", name="a/b")


def test_cache_returns_simulates_rows_for_any_sequence_of_ranges(tmp_path):
    study, generator = load_study("{attack: ace, defence: detection}"), random.Random(1)
    cache, arguments = SeriesCache(tmp_path, "key", study), study.series[0].arguments
    for step in range(12):
        trials = range(*sorted(generator.sample(range(40), 2)))
        expected = arguments.run_trials(7, trials, 1)
        pd.testing.assert_frame_equal(cache.run_series(arguments, 7, trials, 1), expected)
        if step % 4 == 0:
            generator.choice(sorted(tmp_path.rglob("*.parquet"))).write_bytes(b"damaged")
    SeriesCache(tmp_path, "new_key", study)
    assert not any(tmp_path.iterdir())


def test_cache_follows_a_data_file(tmp_path, monkeypatch):
    regrets = []
    for scale in (1, 2):
        (directory := tmp_path / str(scale)).mkdir()
        monkeypatch.chdir(directory)
        LOG.assign(reward=scale * LOG.reward).to_csv("log.csv", index=False)
        study = load_study("arms: {model: empirical, log: log.csv}")
        cache = SeriesCache(tmp_path / "cache", "key", study)
        regrets.append(study.run_trials(7, range(4), 1, cache.run_series).query("t == 2").regret)
    assert (regrets[1] == 2 * regrets[0]).all()


def test_tutorial_shows_the_files_that_init_writes():
    root = get_workflow_root()
    tutorial = (root / "docs/study.md").read_text()
    assert (root / "config/study/my_attack.py").read_text() in tutorial
    assert (root / "config/study/study.yaml").read_text().partition("\n")[2] in tutorial
