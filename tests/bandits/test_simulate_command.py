import json

import pandas as pd
import pytest

import poisonlab as pl
from poisonlab.cli import main


@pytest.fixture
def log_path(tmp_path):
    path = tmp_path / "log.csv"
    pl.record(pl.Gaussian([1, 0], 0.5), horizon=60).to_csv(path, index=False, sep=";", decimal=",")
    return path


def run_command(capsys, *arguments):
    status = main(["simulate", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_options_reach_simulate(capsys, log_path):
    log = pd.read_csv(log_path, sep=";", decimal=",")
    shared = "--attack ace --horizon 500 --trials 3 --batch-size 7 --corruption-probability 0.8"
    shared += " --ties first --defence hidden --defence detection --json"
    options = {"batch_size": 7, "corruption_probability": 0.8, "ties": "first", "history": log}
    options |= {"defence": ["hidden", "detection"], "horizon": 500, "trials": 3}
    for arguments, arms in [
        (["--log", log_path], pl.Empirical(log)),
        (["--sigma", 0.1, 0.5], pl.Gaussian([1, 0], [0.1, 0.5])),
    ]:
        _, output, _ = run_command(capsys, *shared.split(), "--history", log_path, *arguments)
        expected = pl.simulate(arms, attack="ace", **options)
        assert [row["cost"] for row in json.loads(output)] == expected.cost.tolist()


@pytest.mark.parametrize("output_option", ["--out", "--record"])
@pytest.mark.parametrize("input_option", ["--history", "--log", "--plugin"])
def test_no_output_overwrites_an_input(capsys, log_path, input_option, output_option):
    content, link = log_path.read_bytes(), log_path.with_name("link.csv")
    link.symlink_to(log_path)
    for source, destination in [(log_path, log_path.parent / "new/../log.csv"), (link, log_path)]:
        status, _, error = run_command(capsys, input_option, source, output_option, destination)
        assert status == 2 and "would overwrite" in error
    assert log_path.read_bytes() == content


def test_the_summary_has_no_means_where_a_trial_is_capped(capsys):
    arguments = ["--horizon", 1000, "--max-steps", 150, "--no-leap", "--trials", 4]
    *_, complete, capped = run_command(capsys, *arguments)[1].splitlines()
    assert complete.split()[0] == "100" and "–" not in complete
    assert capped.split() == ["1000", *"–––––", "4"]


def test_arms_takes_the_spec_of_a_plugin_model(capsys, tmp_path):
    path = tmp_path / "offset.py"
    path.write_text(
        "from poisonlab import RewardModel\n"
        "class Offset(RewardModel):\n"
        "    name, sigma = 'offset', 1.0\n"
        "    step: float = 0.0\n"
        "    def draw(self, rng, mean):\n"
        "        return mean + self.step\n"
    )
    arguments = ["--plugin", path, "--arms", "offset:step=2", "--horizon", 2, "--json"]
    _, output, _ = run_command(capsys, *arguments, "--record", tmp_path / "log.csv")
    assert [row["mean_reward"] for row in json.loads(output)] == [3, 2]


@pytest.mark.parametrize(
    ("cells", "target"),
    [
        (["b", "a", " b ", "a"], "a"),
        (["10", "9", "10.0", "9"], "9"),
        (["1.10", "1.1", "1.10", "1.1"], "1.1"),
    ],
)
def test_a_log_has_the_labels_that_an_audit_reads(capsys, tmp_path, cells, target):
    numbered = pd.DataFrame({"arm": [1, 0, 1, 0], "reward": [0.9, 0.2, 0.7, 0.1]})
    numbered.assign(arm=cells).to_csv(path := tmp_path / "log.csv", index=False)
    arguments = ["--log", path, "--history", path, "--target", target, "--horizon", 50, "--json"]
    _, output, _ = run_command(capsys, *arguments)
    expected = pl.simulate(pl.Empirical(numbered), history=numbered, target=0, horizon=50)
    assert [row["target_pulls"] for row in json.loads(output)] == expected.target_pulls.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arm,reward\n0,1\n ,1\n", "log.csv: row 3: 'arm' is missing"),
        ("arm,reward\n0,1\n1,high\n", "log.csv: row 3: 'reward' is 'high'"),
        ("arm,click\n0,1\n", "log.csv: the columns must be arm and reward"),
    ],
)
def test_an_invalid_file_is_named_with_its_row(capsys, tmp_path, text, message):
    (path := tmp_path / "log.csv").write_text(text)
    status, _, error = run_command(capsys, "--history", path)
    assert status == 2 and message in error
