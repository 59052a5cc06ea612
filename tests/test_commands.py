import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import poisonlab as pl
from poisonlab.cli import main

ROOT = Path(__file__).parents[1]


def test_simulate_command_matches_api(capsys, tmp_path):
    options = "--means 1 0.5 -1 --sigma 0.3 --attack ace --defence detection --target 1 --budget 9"
    options += " --horizon 1e3 --trials 3 --seed 4 --json"
    assert main(["simulate", *options.split(), "--out", str(tmp_path / "runs.parquet")]) == 0
    settings = {"defence": "detection", "target": 1, "budget": 9, "trials": 3, "seed": 4}
    runs = pl.simulate(pl.Gaussian([1, 0.5, -1], 0.3), "ucb", "ace", horizon=1000, **settings)
    printed = pd.DataFrame(json.loads(capsys.readouterr().out))
    assert printed.astype(runs.dtypes).equals(runs)
    assert pd.read_parquet(tmp_path / "runs.parquet").equals(runs)


def test_simulate_prints_means(capsys):
    options = "--arms bernoulli --means 1 0 --learner greedy --horizon 50"
    assert main(["simulate", *options.split()]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split() == ["50", "0", "0", "1", "0.02", "1"]


def test_recorded_log_round_trips(tmp_path):
    assert main(["simulate", "--horizon", "99", "--record", str(tmp_path / "log.csv")]) == 0
    written = pd.read_csv(tmp_path / "log.csv")
    assert written.equals(pl.record(pl.Gaussian([1, 0], 0.1), horizon=99))


def test_list_prints_parameters_and_assumptions(capsys):
    assert main(["list", "--json"]) == 0
    rows = {(row["kind"], row["name"]): row for row in json.loads(capsys.readouterr().out)}
    assert rows["attack", "ace"]["parameters"] == {"sigma": None, "delta": 0.05, "margin": 0}
    assert rows["learner", "beta-thompson"]["traits"] == ["assumes rewards in [0, 1]", "leaps"]


def test_check_exits_with_status_1_for_invalid_plugin(tmp_path, capsys):
    source = "from poisonlab import Learner\nclass InvalidArm(Learner):\n name = 'invalid-arm'\n"
    (tmp_path / "invalid_arm.py").write_text(source + " def choose(self, history, t): return -1")
    assert main(["check", str(tmp_path / "invalid_arm.py")]) == 1
    assert "invalid_arm.py, line 4" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command_line",
    [
        "",
        "simulat",
        "simulate --horizon ten",
        "simulate --horizon 2.5",
        "simulate --sigma -1",
        "simulate --arms bernoulli --sigma 1",
        "simulate --learner ubc",
        "simulate --out runs.txt",
        "simulate --plugin missing.py",
        "list --colour",
        "reproduce . --configfile missing.yaml",
    ],
)
def test_invalid_input_exits_with_status_2_and_one_line(command_line, capsys):
    assert main(command_line.split()) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)


def test_text_outside_output_encoding_is_escaped(tmp_path):
    (tmp_path / "log.csv").write_text("arm,reward\né,1\nb,0\n", encoding="utf-8")
    command = [sys.executable, "-m", "poisonlab", "audit", "log.csv", "--learner", "greedy"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"\xe9" in subprocess.check_output(command, cwd=tmp_path, env=environment)


def test_help_imports_no_numerical_library():
    code = "import sys, poisonlab.cli as c; c.build_parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_wheel_reproduces_without_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    command = [sys.executable, "-m", "poisonlab", "reproduce", "my run", "--quick", "paper"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        command, cwd=tmp_path, env=environment, stderr=subprocess.STDOUT
    )
    assert b"site/poisonlab/_workflow/profiles" in output
    assert (tmp_path / "my run/results/quick/figures/paper/online_cost.pdf").exists()
