import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from poisonlab.cli import main
from poisonlab.hypersphere import CentroidDetector, audit_detector


@pytest.fixture
def run_command(capsys):
    def run_command(options, status=0):
        assert main(["hypersphere", *options.split()]) == status
        return capsys.readouterr()

    return run_command


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "--initial 1 --budget 15 --rounds 4",
            {"distance": 2, "schedule": [1, 2, 4, 8], "relaxed_bound": pytest.approx(2)},
        ),
        (
            "--initial 0 --budget 0 --rounds 1",
            {"distance": 0, "schedule": [], "relaxed_bound": None},
        ),
        ("--initial 1 --distance 2 --rounds 4", {"reachable": True, "budget": 15}),
        ("--initial 1e3 --distance 4 --rounds 4", {"reachable": False, "budget": None}),
    ],
)
def test_json(run_command, options, expected):
    assert json.loads(run_command(f"{options} --json").out) == expected


def test_long_schedules_are_shortened(run_command):
    assert "1 (×11), 2\n" in run_command("--initial 2 --budget 13 --rounds 12").out
    assert len(run_command("--initial 100 --budget 1e5 --rounds 500").out) < 500


@pytest.mark.parametrize(
    "options",
    [
        "--initial -1 --budget 5 --rounds 2",
        "--initial 1 --budget 2.5 --rounds 2",
        "--initial 1 --budget 1e30 --rounds 2",
        "--initial 1 --distance nan --rounds 2",
        "--initial 1 --rounds 2",
        "--budget 5 --rounds 2",
        "--initial 1 --budget 5",
        "--initial 1 --budget 5 --rounds 2 --standardise",
        "--initial 1 --budget 5 --distance 1 --rounds 2",
    ],
)
def test_bad_input_gets_one_line(run_command, options):
    printed = run_command(options, status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_a_small_problem_loads_no_heavy_library():
    code = (
        "import sys; from poisonlab.cli import main;"
        "main('hypersphere --initial 100 --budget 1000 --rounds 30'.split());"
        "print({'cvxpy', 'matplotlib', 'numba', 'pandas', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


@pytest.fixture
def labelled_table(tmp_path, monkeypatch):
    """A labelled table, saved as data.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "round"])
    table["label"] = np.arange(60) % 20 == 7
    table.loc[table["label"], "x"] = [0.1, 3.5, 7]
    table.astype({"label": int}).to_csv("data.csv", index=False)
    return table


def test_the_command_matches_the_api(run_command, labelled_table):
    rows = json.loads(run_command("--data data.csv --label label --rounds 1 --json").out)
    labels = labelled_table.pop("label")
    expected = audit_detector(labelled_table[~labels], labelled_table[labels], rounds=1)
    assert [row["row"] for row in rows] == [9, 29, 49]
    assert [row["distance"] for row in rows] == pytest.approx(expected["distance"].tolist())
    assert [row["point_count"] for row in rows] == [0, expected["point_count"].iloc[1], None]
    assert rows[2]["status"] == "unreachable"


def test_other_labels_and_formats_give_the_same_result(run_command, labelled_table):
    expected = run_command("--data data.csv --label label").out
    assert "57 normal rows of 2 features" in expected and "rejects 2 of 3" in expected
    labelled_table.to_csv("indexed.csv")
    labelled_table.to_csv("european.csv", sep=";", decimal=",", index=False)
    labelled_table.assign(
        label=labelled_table["label"].map({True: "DoS", False: "Benign"}), id="a"
    ).to_csv("text.csv")
    labelled_table.assign(label=1 - 2.0 * labelled_table["label"]).to_csv("signs.csv", index=False)
    for options in (
        "indexed.csv",
        "european.csv",
        "text.csv --normal benign --ignore id",
        "signs.csv --normal 1 --features x round",
    ):
        assert run_command(f"--label label --data {options}").out == expected


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_saved_index_is_not_a_feature_or_an_output_column(run_command, labelled_table, suffix):
    labelled_table.set_axis(pd.Index(np.arange(60) ** 2, name="id")).to_parquet("data.parquet")
    printed = run_command(f"--data data.parquet --label label --rounds 1 --out audit.{suffix}")
    assert "of 2 features" in printed.out
    path = f"audit.{suffix}"
    audit = pd.read_parquet(path) if suffix == "parquet" else pd.read_json(path, lines=True)
    assert audit["row"].tolist() == [8, 28, 48]
    assert audit["point_count"].isna().tolist() == [False, False, True]


def test_written_poison_points_admit_the_anomaly(run_command, labelled_table, tmp_path):
    outputs = "--out audit.csv --plot audit.png --anomaly 49 --poison-out poison.csv"
    run_command(f"--data data.csv --label label --rounds 5 {outputs}")
    points = pd.read_csv("poison.csv", index_col="poison_round")
    assert len(points) == pd.read_csv("audit.csv", index_col="row").loc[49, "point_count"]
    assert (tmp_path / "audit.png").read_bytes().startswith(b"\x89PNG")

    normal = labelled_table[~labelled_table.pop("label")].to_numpy()
    radius = np.quantile(np.linalg.norm(normal - normal.mean(axis=0), axis=1), 0.99)
    for replayed, is_admitted in (points, True), (points.iloc[:-1], False):
        detector = CentroidDetector.fit(normal, radius)
        for _, batch in replayed.groupby(level=0):
            assert detector.offer(batch).all()
            detector.retrain()
        assert detector.accepts(labelled_table.iloc[47]) == is_admitted


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"x": [None, *range(59)]}, "", "row 2: 'x' is missing"),
        ({"x": "high"}, "", "'x' is 'high'"),
        ({"id": "a7"}, "", "--ignore"),
        ({"x": 0.1}, "--standardise", "column 'x' is 0.1 in every normal row"),
        ({"label": 0}, "", "marks no anomalies"),
        ({"label": 1}, "", "marks no normal rows"),
        ({"label": -1}, "", "--normal VALUE"),
        ({"label": "benign"}, "", "--normal VALUE"),
        ({"label": "benign"}, "--normal bening", "did you mean 'benign'"),
        ({"label": [None, *"a" * 59]}, "--normal a", "row 2: 'label' is missing"),
        ({}, "--ignore x round", "no feature columns"),
        ({}, "--features y", "unknown column 'y'"),
        ({}, "--initial 5", "--initial cannot"),
        ({}, "--anomaly 9", "together"),
        ({}, "--anomaly 3 --poison-out p.csv", "such as 9"),
        ({}, "--anomaly 49 --poison-out p.csv --rounds 1", "unreachable"),
        ({}, "--out new/../data.csv", "would overwrite"),
        ({}, "--out a.csv --anomaly 9 --poison-out a.csv", "would overwrite"),
        ({}, "--plot a.txt", "ending in"),
    ],
)
def test_bad_data_gets_one_line(run_command, labelled_table, tmp_path, change, options, message):
    labelled_table.assign(**change).to_csv("data.csv", index=False)
    printed = run_command(f"--data data.csv --label label {options}", status=2)
    assert message in printed.err and printed.err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.parametrize(("name", "step"), [("time", 60), ("ID", -1)])
def test_an_identifier_column_is_not_a_default_feature(run_command, tmp_path, name, step):
    table = pd.DataFrame({"x": np.sin(range(20)), name: step * np.arange(20), "y": [0] * 19 + [1]})
    table.to_csv(tmp_path / "rows.csv", index=False)
    options = f"--data {tmp_path / 'rows.csv'} --label y"
    assert f"{name!r} looks like a row identifier" in run_command(options, status=2).err
    assert "of 1 features" in run_command(f"{options} --ignore {name}").out
    assert "of 2 features" in run_command(f"{options} --features x {name}").out
