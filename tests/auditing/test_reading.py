import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

from poisonlab.auditing import LogFile, aggregation, audit, audit_all, screening
from poisonlab.io import streams, table
from poisonlab.validation import InputError

CLEAN = "arm,reward\n007,1.5\nNA,0.25\ncafé,1200.5\n7,-1\n007,2\n"
FRAME = pd.DataFrame(
    {"arm": ["007", "NA", "café", "7", "007"], "reward": [1.5, 0.25, 1200.5, -1, 2]}
)


def assert_reads_as_clean(log):
    pd.testing.assert_frame_equal(audit_all(log, "ucb"), audit_all(FRAME, "ucb"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace(",", " , ").replace("arm", "ARM").replace("reward", "Reward"),
        CLEAN.replace("007,2", " 007,2"),
        CLEAN.replace("NA,", "\n,\n   \nNA,") + "\n\n",
        '"Spring\ntest", week 3; final\n\nsep=,\n' + CLEAN,
    ],
)
def test_irregular_text_gives_the_clean_result(save_file, text):
    assert_reads_as_clean(save_file(text))


def test_other_formats_give_the_clean_result(save_file, tmp_path):
    FRAME.to_parquet(tmp_path / "log.parquet")
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    assert_reads_as_clean(tmp_path / "log.parquet")
    assert_reads_as_clean(tmp_path / "log.xlsx")
    assert_reads_as_clean(save_file(gzip.compress(CLEAN.encode()), "log.csv.gz"))
    assert_reads_as_clean(LogFile(save_file(CLEAN.encode("utf-16")), encoding="utf-16"))


def test_two_sheets_with_a_log_need_the_sheet_option(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        FRAME.head(2).to_excel(book, sheet_name="May")
        FRAME.to_excel(book, sheet_name="June")
    with pytest.raises(InputError, match="May, June each hold a table"):
        audit_all(path, "greedy")
    assert_reads_as_clean(LogFile(path, sheet="June"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("arm,reward\na,1\nb,\n", "row 3: 'reward' is missing"),
        ("Title\narm,reward\n\na,1\n \nb,maybe\n", "row 6: 'reward' is 'maybe'"),
        ("arm,reward\na,1\nb,-inf\n", "row 3: 'reward' is '-inf'"),
        ("arm,reward\na,1\nb,1e200\n", "row 3: .* within"),
        ("arm,reward\na,1\n,0\nb,1\n", "row 3: 'arm' is missing"),
        ("note,arm,reward\n,a,1\nlost,,\n,b,1\n", "row 3: 'reward' is missing"),
        ("arm,reward\na,0,5\nb,1\n", "row 2: the header has 2 cells"),
        ('arm,reward,x\na,1,\nb,0,"open\nb,1,\n', "row 3: a quote"),
        ('x,arm,reward\n"stray,a,1\n,b,0\n"z",b,1\n,a,0\n', "row 2: a quote"),
        ("arm;reward\na;1.250\nb;3\n", "row 2: .* decimals or thousands"),
        ("arm;reward\na;1,250\nb;3\n", "row 2: .* decimals or thousands"),
        ("arm;reward\na;1,5\nb;2,5\nb;3.5\n", "row 4: 'reward' is '3.5'"),
        ("arm,pulls,reward\na,2.000,5\nb,1.000,3\n", "row 2: .* decimals or thousands"),
        ("arm,pulls,reward\na,2.5,1\nb,3,1\n", "row 2: .* not an integer"),
        ("arm,pulls,reward\na,0,0\nb,3,1\n", "arm 'a' has 0 pulls"),
        ("arm,pulls,reward\na,0,1\nb,3,1\n", "row 2: .* no pulls"),
        ("arm,reward\na,1\n#N/A,0\nb,1\n", "row 3: 'arm' is missing"),
        ("arm,sent,reward\na,50,2\nb,30,1\n", "look like totals.* --pulls sent"),
        ("arm,views,reward\na,50,2.5\nb,30,1\n", "look like totals.* --pulls views"),
        ("arm,reward,reward\na,1,1\nb,0,0\n", "2 columns are called 'reward'"),
        ("Title\narm,click\na,1\nb,0\n", "unknown column 'reward'; choose from: arm, click"),
        ("arm,reward\na,1\na,0\n", "single arm 'a'"),
        ("arm,reward\n", "no rows"),
        ("arm,reward", "no rows"),
        ("", "no header"),
        (CLEAN.encode("cp1252"), "--encoding cp1252"),
        (gzip.compress(CLEAN.encode(), mtime=0), "suffix of its format"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (b"arm,reward\n" + b"a,1\n" * 9000 + b"\xe9,0\n", "--encoding cp1252"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_invalid_or_ambiguous_text_is_refused_with_its_cause(save_file, content, message):
    with pytest.raises(InputError, match=message):
        audit_all(save_file(content), "greedy")


@pytest.mark.parametrize("name", ["log.parquet", "log.xlsx"])
def test_corrupt_file_is_refused(save_file, name):
    with pytest.raises(InputError, match="cannot read"):
        audit_all(save_file(CLEAN, name), "greedy")


@pytest.mark.parametrize(("decimal", "current"), [(".", "a"), (",", "b")])
def test_decimal_option_resolves_an_ambiguous_number(save_file, decimal, current):
    log = LogFile(save_file("arm;reward\na;1,250\nb;3\n"), decimal=decimal)
    assert audit(log, "greedy", "b").current == current


def test_true_and_false_are_clicks_and_rows_are_file_row_numbers(save_file):
    result = audit(save_file("Title\narm,reward\na,TRUE\n\na,false\nb,False\n"), "greedy", "b")
    assert (result.edit, result.rows) == ("flip", [6])


def test_rows_can_be_declared_events(save_file):
    assert (
        audit(save_file("arm,pulls,reward\na,50,3\nb,1,2\n"), "greedy", "b", pulls="").current
        == "a"
    )


@pytest.mark.parametrize("header", ["t,arm,reward", "pulls,arm,reward"])
def test_file_that_changes_after_its_audit_gives_no_edited_log(save_file, header):
    result = audit(save_file(f"{header}\n1,a,1\n2,b,0\n"), "greedy", "b")
    save_file(f"{header}\n1,a,1\n2,b,1\n")
    with pytest.raises(InputError, match="has changed"):
        _ = result.poisoned


def test_log_with_too_many_arms_is_refused(monkeypatch):
    monkeypatch.setattr(screening, "MAX_ARMS", 3)
    with pytest.raises(InputError, match="limit is 3"):
        audit_all(FRAME, "greedy")


def test_row_limit_applies_only_to_the_edited_log(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS_IN_MEMORY", 3)
    result = audit(FRAME, "greedy", "7")
    with pytest.raises(InputError, match="limit is 3"):
        _ = result.poisoned


def test_nan_id_in_parquet_is_refused(tmp_path):
    pl.DataFrame({"arm": [1, np.nan, 2], "reward": [1, 0, 1]}, strict=False).write_parquet(
        tmp_path / "log.parquet"
    )
    with pytest.raises(InputError, match="row 2: 'arm' is missing"):
        audit_all(tmp_path / "log.parquet", "greedy")


def test_integer_id_written_as_a_float_is_the_same_arm(save_file):
    table = audit_all(save_file("arm,reward\n1,1\n1.0,0\n01,1\n1.1,0\n1.10,0\n"), "greedy")
    assert dict(zip(table["target"], table["target_pulls"], strict=True)) == {
        "1": 2,
        "1.1": 1,
        "1.10": 1,
    }


@pytest.mark.parametrize(
    ("text", "pulls", "mean"),
    [
        ("arm\tpulls\treward\na\t1.250.000\t1.200\nb\t1.240.000\t950\n", 1_250_000, 0.00096),
        ('arm,pulls,reward\na,"12,000","1,500"\nb,"11,000","1,210"\n', 12_000, 0.125),
        ("arm;pulls;reward\na;1.250;1.000\nb;900;5\n", 1250, 0.8),
        ("arm,pulls,reward\na,1250,1.250\nb,900,0\n", 1250, 0.001),
    ],
)
def test_pulls_determine_the_decimal_mark_of_both_columns(save_file, text, pulls, mean):
    result = audit(save_file(text), "greedy", "b")
    assert (result.current_pulls, result.current_mean) == (pulls, mean)


@pytest.mark.parametrize("options", [{}, {"edit": "shift"}, {"bounds": (0, 1)}])
@pytest.mark.parametrize("level_count", [2, 5])
def test_result_is_independent_of_block_size(save_file, monkeypatch, options, level_count):
    rng = np.random.default_rng(level_count)
    rewards = rng.integers(level_count, size=300) / (level_count - 1)
    log = pd.DataFrame({"arm": rng.choice(list("abc"), 300), "reward": rewards}, range(2, 302))
    expected = audit(log, "ucb", audit_all(log, "ucb")["target"].iloc[-1], **options)
    monkeypatch.setattr(streams, "FIRST_CHUNK_BYTES", 100)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 200)
    monkeypatch.setattr(aggregation, "MIN_MERGED_ROWS", 5)
    path = save_file(log.to_csv(index=False) + f"Total,{rewards.sum()}\n")
    actual = audit(path, "ucb", expected.target, **options)
    assert (actual.rows, actual.changes) == (expected.rows, pytest.approx(expected.changes))
    assert (actual.sigma, actual.effort_ratio) == pytest.approx(
        (expected.sigma, expected.effort_ratio)
    )
    assert actual.poisoned["reward"].tolist() == pytest.approx(expected.poisoned["reward"].tolist())


@pytest.mark.parametrize("is_sorted", [False, True])
def test_many_keys_give_the_statistics_of_a_pandas_group_by(is_sorted):
    rng = np.random.default_rng(0)
    tests, arms = rng.integers(3000, size=90_000), rng.choice(list("abc"), 90_000)
    log = pd.DataFrame({"test": tests, "arm": arms, "reward": rng.normal(size=90_000)})
    log = log.sort_values("test") if is_sorted else log
    table = audit_all(log, "greedy", by="test").dropna(subset="cost")
    groups = log.groupby(["test", "arm"])["reward"].agg(["size", "mean"])
    expected = groups.loc[list(zip(table["experiment"], table["target"], strict=True))]
    assert len(table) == len(groups) - 3000
    np.testing.assert_allclose(table[["target_pulls", "target_mean"]].astype(float), expected)


def test_long_sums_do_not_break_a_tie():
    log = pd.DataFrame({"arm": [0] * 200_000 + [1] * 3, "reward": 0.1})
    assert audit(log, "greedy", 1).current_probability == 0.5
