import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from poisonlab.auditing import audit, audit_all
from poisonlab.cli import main

CLICKS = "id,arm,reward,note\n01,0,1,=1+1\n02,0,1,-5\n03,0,0,@me\n04,1,0,\n05,1,0,NA\n"
SPECIAL_IDS = 'arm,reward\n$\\frac{$,2\n"\x1b[2J",1\n$x$,0.5\n'


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_audit(options, text=CLICKS, exit_code=0):
        Path("log.csv").write_text(text, encoding="utf-8")
        assert main(["audit", "log.csv", *options.split()]) == exit_code
        return capsys.readouterr()

    return run_audit


def test_output_shows_the_choice_sigma_and_each_arms_pulls_and_mean(run_command):
    out, err = run_command("--learner ucb")
    assert out.startswith("ucb plays '0' next") and "3 pulls and mean 0.666667" in out
    row = out.splitlines()[-1].split()
    assert (row[:3], row[-2:]) == (["1", "1", "exact"], ["2", "0"])
    assert "sigma is taken as 0.5" in err
    out, err = run_command("--learner ucb --edit shift --target 1")
    assert out.split()[-9:] == ["arm", "pulls", "mean", "0", "3", "0.666667", "1", "2", "0"]
    assert "sigma is estimated as 0.471405" in err


def test_several_by_columns_identify_an_experiment(run_command):
    text = "test,metric,arm,pulls,reward\nt,buy,A,9,3\nt,buy,B,9,6\nt,open,A,9,5\nt,open,B,9,4\n"
    options = "--learner greedy --by test --by metric"
    rows = json.loads(run_command(f"{options} --json", text).out)
    assert [(row["experiment"], row["cost"]) for row in rows] == [
        (["t", "buy"], 4),
        (["t", "open"], 2),
    ]
    assert "t/open" in run_command(options, text).out


def test_added_records_are_appended(run_command):
    run_command(
        "--learner greedy --edit add --editable rivals --out edited.csv",
        "t,arm,reward\n1,a,1\n2,b,0\n3,b,1\n",
    )
    assert Path("edited.csv").read_text() == "t,arm,reward\n1,a,1\n2,b,0\n3,b,1\n,a,0\n,a,0\n"


def test_parquet_output_keeps_a_named_index(run_command):
    log = pd.DataFrame({"arm": ["a", "b"], "reward": [1, 0]}, pd.RangeIndex(7, 9, name="event"))
    log.astype({"reward": "Int64"}).to_parquet("log.parquet")
    assert (
        main(
            [
                "audit",
                "log.parquet",
                "--learner",
                "greedy",
                "--edit",
                "shift",
                "--out",
                "edited.parquet",
            ]
        )
        == 0
    )
    pd.testing.assert_index_equal(pd.read_parquet("edited.parquet").index, log.index, exact=False)


def test_json_has_the_results_attributes(run_command):
    single = json.loads(run_command("--learner greedy --target 1 --json").out)
    assert single == audit("log.csv", "greedy", 1).as_dict()
    assert (single["cost"], single["rows"], single["changes"]) == (2, [5, 6], {"1": 2})
    [row] = json.loads(run_command("--learner greedy --json").out)
    assert row == {key: single[key] for key in row}


def test_csv_output_keeps_other_cells_as_typed_but_for_formulas(run_command):
    err = run_command("--learner greedy --out edited.csv").err
    assert Path("edited.csv").read_text() == (
        "id,arm,reward,note\n01,0,1,'=1+1\n02,0,1,-5\n03,0,0,'@me\n04,1,1,\n05,1,1,NA\n"
    )
    assert "2 cells got a leading '" in err


def test_csv_output_keeps_semicolons_decimal_commas_and_quoted_text(run_command):
    text = 'arm;reward;=note\na;1,5;"x;""y"""\nb;0,5;z\n'
    run_command("--learner greedy --margin 0.5 --out edited.csv", text)
    edited = pd.read_csv("edited.csv", sep=";", decimal=",")
    assert edited.to_dict("list") == {
        "arm": ["a", "b"],
        "reward": [0.75, 1.25],
        "'=note": ['x;"y"', "z"],
    }


def test_workbook_holds_formulas_as_text(run_command):
    run_command("--learner greedy --out edited.xlsx")
    first = openpyxl.load_workbook("edited.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in first] == [
        ("01", "s"),
        ("0", "s"),
        (1, "n"),
        ("=1+1", "s"),
    ]


@pytest.mark.parametrize("source", ["csv", "tsv", "parquet", "xlsx"])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_every_format_can_be_edited_into_every_other(run_command, source, suffix):
    run_command(f"--learner greedy --target 0 --out clean.{source}")
    assert main(["audit", f"clean.{source}", "--learner=greedy", f"--out=edited.{suffix}"]) == 0
    result = audit(f"edited.{suffix}", "greedy", 1)
    assert (result.current, result.cost) == ("1", 0)
    assert result.poisoned["id"].tolist() == ["01", "02", "03", "04", "05"]


def test_each_experiment_gets_its_cheapest_edit(run_command):
    header = "test,arm,pulls,reward\n"
    run_command(
        "--learner greedy --by test --out edited.csv --plot costs.svg",
        header + "x,a,9,5\nx,b,9,4\nx,c,9,0\ny,a,9,0\ny,b,9,3\n",
    )
    edited = pd.read_csv("edited.csv")
    assert abs(edited["reward"] - [5, 4, 0, 0, 3]).groupby(edited["test"]).sum().tolist() == [2, 4]
    assert audit_all(edited, "greedy", by="test")["current"].tolist() == ["b", "b", "a"]
    assert "2 experiments" in Path("costs.svg").read_text()


def test_impossible_edit_is_reported_and_writes_no_log(run_command):
    text = "arm,pulls,reward\na,1,0\nb,1000,5\n"
    out, err = run_command("--learner ucb1 --out edited.csv --plot costs.png", text, exit_code=1)
    assert "impossible" in out and "not written" in err
    assert not Path("edited.csv").exists()


def test_ids_stay_text_on_the_terminal_and_in_a_plot(run_command):
    assert "\x1b" not in run_command("--learner greedy --plot costs.svg", SPECIAL_IDS).out
    assert "\x1b" not in run_command("--learner greedy --target $x$", SPECIAL_IDS).out
    assert "\x1b" not in run_command("--learner greedy --target zzz", SPECIAL_IDS, exit_code=2).err
    # The SVG names each glyph that it draws, and mathematics would have no dollar sign.
    assert 'id="DejaVuSans-7"' in Path("costs.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out ./log.csv", "would overwrite log.csv"),
        ("--out link.csv", "would overwrite log.csv"),
        ("--out new/../log.csv", "would overwrite log.csv"),
        ("--plot new/../link.csv", "would overwrite log.csv"),
        ("--out edited.txt", "must be a file ending in"),
        ("--plot costs.gif", "must be a file ending in"),
        ("--target 9", "unknown target '9'"),
        ("--encoding klingon", "unknown encoding"),
        ("--by note", "row 5: 'note' is missing"),
    ],
)
def test_invalid_input_prints_one_line_and_keeps_the_log(run_command, options, message):
    Path("link.csv").symlink_to("log.csv")
    out, err = run_command(f"--learner greedy {options}", exit_code=2)
    assert (out, err.count("\n")) == ("", 1) and message in err
    assert Path("log.csv").read_text() == CLICKS


def test_plugin_is_audited_without_loading_the_heavy_libraries(tmp_path):
    (tmp_path / "log.csv").write_text(CLICKS)
    (tmp_path / "custom.py").write_text(
        "from poisonlab.bandits.base import IndexLearner\n"
        "class Custom(IndexLearner):\n"
        "    name = 'custom'\n"
        "    def index(self, mean, pulls, t):\n"
        "        return mean + 5 / pulls\n"
    )
    script = (
        "import sys; from poisonlab.cli import main;"
        "main('audit log.csv --learner custom --plugin custom.py'.split());"
        "print({'numba', 'scipy', 'matplotlib', 'cvxpy', 'pandas'} & set(sys.modules))"
    )
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert out.startswith("custom plays '1' next") and out.endswith("set()\n")
