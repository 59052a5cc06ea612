"""What a row is taken to mean: an event, a sum, a mean, a running total or a summary."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from poisonlab.auditing import audit, audit_all
from poisonlab.cli import main
from poisonlab.validation import InputError

AD_EXPORT = """Ad report
"May 1, 2026 - May 31, 2026"
Status,Ad,Campaign,Impr.,Clicks,CTR
Enabled,Total Care,Total,"25,881","1,020",3.94%
Enabled,spring,Brand,"12,400",470,3.79%
Paused,autumn,Brand,0,0, --
Total: Ads, --, --,"38,281","1,490",3.89%
Total: Account,,,"91,007","2,204",2.42%
Total: Video, --, --, --, --, --
"""


def get_pulls(table):
    pairs = [(table["current"][0], table["current_pulls"][0])]
    return dict([*pairs, *zip(table["target"], table["target_pulls"], strict=True)])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("arm,n,x\nA,9000,0.06\nB,2000,0.04\n", "--pulls n --reward x", "9000 pulls and mean 0.06"),
        ("arm,users,x\nA,9000,6%\nB,2000,4%\n", "--reward x", "9000 pulls and mean 0.06"),
        ("arm,n,x\nA,10,55.5\nB,20,60\n", "--pulls n --reward x", "10 pulls and mean 5.55"),
        ("arm,n,avgStars\nA,90,4\nB,20,3\n", "--pulls n --reward avgStars", "90 pulls and mean 4"),
        ("arm,reward,failures\nA,30,70\nB,20,80\n", "", "100 pulls and mean 0.3"),
        ("arm,x,losses\nA,3,1\nB,2,8\n", "--reward x --pulls losses", "4 pulls and mean 0.75"),
        ("arm,Besucher,reward\nA,10,5\nB,90,9\n", "", "10 pulls and mean 0.5"),
        (
            "Tag,arm,Zustellungen,reward\nMo,A,20,4\nMo,B,99,9\nDi,A,20,2\nDi,B,90,8\n",
            "",
            "40 pulls and mean 0.15",
        ),
        (
            "arm,impressions,reward\nA,50,1\nB,900,1\nA,50,0\nB,900,1\n",
            "",
            "100 pulls and mean 0.01",
        ),
        (
            "date,arm,visitors,reward\n03,A,300,36\n03,B,300,30\n01,A,100,5\n01,B,100,20\n",
            "",
            "300 pulls and mean 0.12",
        ),
        (
            "arm,n,x\n" + "".join(f"A,{n},0.5\nB,{n},0.25\n" for n in (108, 104, 100)),
            "--reward x",
            "108 pulls and mean 0.5",
        ),
        ("arm,users,reward\nA,9000,0.06\nB,2000,0.04\n", "", "9000 pulls and mean 0.06"),
        ("arm,x,count\nA,0,70\nA,1,30\nB,0,500\nB,1,50\n", "--reward x", "100 pulls and mean 0.3"),
        ("arm,q,reward\nA,10,5\nA,12,6\nB,900,40\nB,999,50\n", "", "22 pulls and mean 0.5"),
        (
            "day,arm,n,x\n1,A,100,0.7\n1,B,100,0.4\n2,A,200,0.5\n2,B,200,0.3\n",
            "--pulls n --reward x",
            "200 pulls and mean 0.5",
        ),
        ("day,A,B\n1,1,0\n2,1,1\n3,0,\n", "", "3 pulls and mean 0.666667"),
        ("arm,pulls,reward\nA,100,9\nB,100,5\nTotal,160,13\n", "", "100 pulls and mean 0.09"),
        ("arm,reward\nA,5\nB,1\nB,2\n", "--edit add", "1 pulls and mean 5"),
    ],
)
def test_first_remedy_of_each_question_gives_the_right_reading(
    save_file, capsys, text, options, expected
):
    command = ["audit", str(save_file(text)), "--learner=greedy", *options.split()]
    assert main(command) == 2
    pattern = r"(?:give|with|at least) (--cumulative|--(?:wide|bounds) \S+ \S+|--[\w-]+ \w+)"
    remedies = re.findall(pattern, capsys.readouterr().err)
    assert main(command + shlex.split(" ".join(remedies))) == 0
    assert f"'A' next, with probability 1. That arm has {expected}." in capsys.readouterr().out


@pytest.mark.parametrize("column", ["age", "price", "position", "page_views", "t", "user_id"])
def test_events_with_an_integer_covariate_are_not_refused(column):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": [0, 1] * 100, "reward": rng.integers(2, size=200)})
    log[column] = rng.integers(1, 30, 200)
    table = audit_all(log, "greedy")
    assert get_pulls(table) == {0: 100, 1: 100}
    shifted = audit(log, "greedy", table["target"][0], edit="shift").poisoned
    assert audit_all(shifted, "greedy")["current"][0] == table["target"][0]


def test_daily_totals_are_summed():
    rng = np.random.default_rng(0)
    for _ in range(20):
        pulls = rng.integers(900, 1100, 8)
        log = pd.DataFrame({"day": np.arange(8) // 2, "arm": [0, 1] * 4, "pulls": pulls})
        table = audit_all(log.assign(reward=rng.binomial(pulls, 0.1)), "greedy")
        assert get_pulls(table) == {0: pulls[::2].sum(), 1: pulls[1::2].sum()}


@pytest.mark.parametrize(
    "round_rates",
    [
        lambda rates: rates,
        lambda rates: rates.round(4),
        lambda rates: rates.astype(np.float32),
        lambda rates: [f"{rate:.4g}" for rate in rates],
        lambda rates: [f"{rate:.2%}" for rate in rates],
    ],
)
def test_rounded_rates_are_flipped_like_their_counts(round_rates):
    log = pd.DataFrame({"arm": list("abc"), "pulls": [997, 1499, 701], "reward": [301, 7, 59]})
    rates = log.assign(rate=round_rates(log["reward"].to_numpy() / log["pulls"].to_numpy()))
    actual, expected = audit_all(rates, "ucb", mean="rate"), audit_all(log, "ucb")
    pd.testing.assert_frame_equal(actual, expected, rtol=0.01)
    assert actual["cost"].tolist() == expected["cost"].tolist()


def test_means_that_give_no_counts_are_shifted():
    log = pd.DataFrame({"arm": ["a", "b"], "pulls": [10, 40], "score": [0.634, 0.512]})
    result = audit(log, "greedy", "b", mean="score", margin=0.01)
    assert (result.current, result.edit) == ("a", "shift")
    assert result.cost == pytest.approx((0.634 - 0.512 + 0.01) * np.sqrt(10 * 40 / 50))


def test_count_with_rounding_error_is_flipped():
    log = pd.DataFrame({"arm": ["a", "b"], "n": [1000, 1000], "x": [29.999999999999996, 20]})
    assert audit(log, "greedy", "b", pulls="n", reward="x").cost == 11


def test_advertising_export_runs_as_downloaded(save_file, caplog):
    table = audit_all(save_file(AD_EXPORT), "greedy", arm="Ad", pulls="Impr.", reward="Clicks")
    assert get_pulls(table) == {"Total Care": 25_881, "spring": 12_400, "autumn": 0}
    assert table["status"].tolist() == ["exact", "no pulls"]
    assert table["cost"][0] == 19  # 489/12,400 > 1,020/25,881 > 488/12,400
    assert "Left out summary rows 7, 8, 9." in caplog.text


@pytest.mark.parametrize(
    "summary",
    [
        ",Total,300,20",
        ",Grand Total,297,20",
        ",Total: account,900,31\n,Total: mobile,40,2",
        ",All variants,300,20",
        ",Gesamt,300,20",
        ",,300,20",
        ",--,300,20",
        ",A Total,200,15\n,B Total,100,5\n,Grand total,300,20",
        "Total,A,200,15\nTotal,B,100,5\nTotal,Total,300,20",
        "x,Subtotal,200,14\ny,Subtotal,100,6",
        ",Total,,",
        "Total without removed ads,--,250,17",
        "Total: all ads,n/a,300,20",
        "Total: 300 visitors",
    ],
)
def test_summary_rows_of_totals_are_left_out(save_file, summary):
    text = f"segment,arm,pulls,reward\nx,A,100,9\nx,B,100,5\ny,A,100,6\n{summary}\n"
    assert get_pulls(audit_all(save_file(text), "greedy")) == {"A": 200, "B": 100}


@pytest.mark.parametrize("summary", [",Total,3", "Total,,3", ",Average,0.6", "Total,A,2", ",,3"])
def test_summary_rows_of_events_are_left_out(save_file, summary):
    text = f"day,arm,reward\n1,A,1\n2,A,1\n3,A,0\n4,B,1\n5,B,0\n{summary}\n"
    result = audit(save_file(text), "greedy", "B")
    assert (result.edit, result.current_pulls, len(result.poisoned)) == ("flip", 3, 5)


@pytest.mark.parametrize("name", ["Total", "Total Rewards", "All", "Subtotal banner", "--"])
def test_real_arm_may_be_named_like_a_summary(save_file, name):
    totals = f"region,arm,pulls,reward\nAll,A,100,9\nAll,B,100,5\nAll,{name},100,7\n"
    assert get_pulls(audit_all(save_file(totals), "greedy")) == {"A": 100, "B": 100, name: 100}
    events = f"arm,reward\nA,1\nB,0\n{name},1\n{name},1\n"
    assert get_pulls(audit_all(save_file(events), "greedy")) == {"A": 1, "B": 1, name: 2}


def test_closing_events_of_a_segment_named_all_are_kept():
    log = pd.DataFrame({"segment": ["new"] * 4 + ["all"] * 4, "arm": [0, 1] * 4, "reward": 0})
    assert get_pulls(audit_all(log, "greedy")) == {0: 4, 1: 4}


def test_similar_ids_stay_distinct_and_are_reported(caplog):
    log = pd.DataFrame({"arm": ["control", "CONTROL"], "reward": [1, 0]})
    assert get_pulls(audit_all(log, "greedy")) == {"control": 1, "CONTROL": 1}
    assert "different arms: 'CONTROL' / 'control'" in caplog.text


def test_summary_rows_can_be_kept(save_file):
    path = save_file("arm,pulls,reward\nA,100,9\nB,100,5\nTotal,200,14\n")
    assert get_pulls(audit_all(path, "greedy", summary_rows="keep"))["Total"] == 200


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ("B,9,1", "single arm"),
        ("A,9,1\ny,C,9,1", "no target"),
        ("A,9,1\ny,B,0,0", "no pulls"),
        ("A,9,1\ny,B,9,", "invalid row"),
        ("A,9,1\ny,B,n/a,1", "invalid row"),
        ("A,9,1\ny,B,9,12", "invalid row"),
        ("A,3e9,1\ny,A,3e9,1\ny,B,9,1", "too large"),
    ],
)
def test_unusable_experiment_gets_a_status(save_file, caplog, rows, status):
    path = save_file(f"test,arm,pulls,clicks\nx,A,9,5\nx,B,9,4\ny,{rows}\n")
    table = audit_all(path, "greedy", by="test", target="B", reward="clicks")
    assert table["status"].tolist() == ["exact", status]
    assert table["cost"].tolist() == [2, pd.NA]
    assert f"Status {status!r} for 1 of the experiments" in caplog.text


def test_log_without_a_usable_experiment_is_refused(save_file):
    with pytest.raises(InputError, match="experiment 'x': found the single arm 'A'"):
        audit_all(save_file("test,arm,reward\nx,A,1\ny,B,1\n"), "greedy", by="test")


@pytest.mark.parametrize(
    "text",
    [
        "Customer ID,arm,impressions,reward\n12,A,1000,50\n12,B,1200,48\n",
        "day,subject,arm,sent,reward\n1,w,A,900,50\n1,x,B,950,48\n2,y,A,800,40\n2,z,B,850,41\n",
        "arm,visitors,reward\nA,1000,50\nB,1200,48\nC,--,0\n",
        "day,device,arm,views,reward\n"
        + "".join(f"{i // 4},{'md'[i // 2 % 2]},{'AB'[i % 2]},5,{i % 3 // 2}\n" for i in range(8)),
    ],
)
def test_totals_without_named_pulls_are_refused(save_file, text):
    with pytest.raises(InputError, match="look like totals"):
        audit_all(save_file(text), "greedy")


@pytest.mark.parametrize("column", ["page_views", "visits", "session_count"])
def test_rare_events_with_a_count_of_activity_are_not_refused(column):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": [0, 1] * 500, "reward": rng.binomial(1, 0.02, 1000)})
    log[column] = rng.integers(1, 10, 1000)
    assert get_pulls(audit_all(log, "greedy")) == {0: 500, 1: 500}


def test_amounts_are_not_counts_of_successes(save_file):
    for name, unit in [("x", "$"), ("revenue", "")]:
        path = save_file(f"arm,pulls,{name}\nA,1000,{unit}500\nB,900,{unit}400\n")
        with pytest.raises(InputError, match=f"give --sum {name}"):
            audit_all(path, "greedy", reward=name)
    path = save_file("arm,pulls,x\nA,1000,$500\nB,900,$400\n")
    assert audit(path, "greedy", "B", sum="x").edit == "shift"
    with pytest.raises(InputError, match="give --mean reward"):
        audit_all(save_file("arm,pulls,reward\nA,1000,5%\nB,200,6%\n"), "greedy")


def test_running_totals_of_segments_are_added_up():
    arms = [("A", "mobile", 100), ("A", "desktop", 300), ("B", "mobile", 50), ("B", "desktop", 400)]
    rows = [(day, *keys, day * n, day * n // 10) for day in (1, 2, 3) for *keys, n in arms]
    log = pd.DataFrame(rows, columns=["day", "arm", "device", "pulls", "reward"])
    with pytest.raises(InputError, match="running totals"):
        audit_all(log, "greedy")
    assert get_pulls(audit_all(log, "greedy", cumulative=True)) == {"A": 1200, "B": 1350}


def test_dates_order_running_totals_whatever_their_name(save_file):
    rows = "02.01.2026,A,200,7\n02.01.2026,B,200,6\n01.01.2026,A,100,2\n01.01.2026,B,100,3\n"
    with pytest.raises(InputError, match="running totals"):
        audit_all(save_file(f"Datum,arm,pulls,reward\n{rows}"), "greedy")


def test_short_window_of_running_totals_differs_from_days_that_grow_by_chance():
    log = pd.DataFrame({"day": [1, 2, 3] * 2, "arm": list("AAABBB")})
    log["pulls"] = [1000, 1030, 1050, 990, 1010, 1040]
    daily = log.assign(reward=[41, 52, 55, 38, 47, 58])
    assert get_pulls(audit_all(daily, "greedy")) == {"A": 3080, "B": 3040}
    with pytest.raises(InputError, match="running totals"):
        audit_all(log.assign(reward=[50, 52, 52, 40, 41, 43]), "greedy")


@pytest.mark.parametrize("edit", ["flip", "add", "shift"])
def test_edit_of_short_daily_totals_is_not_refused(edit):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"day": [1, 2] * 2, "arm": list("AABB"), "pulls": [100, 200, 100, 200]})
    for _ in range(10):
        # The counts of A fall, so these are not running totals until an edit makes them rise.
        log["clicks"] = [21, 20, *np.sort(rng.integers(1, 20, 2))]
        options = {"reward": "clicks", "edit": edit}
        poisoned = audit(log, "greedy", "B", editable="rivals", **options).poisoned
        assert audit(poisoned, "greedy", "B", **options).current == "B"


def test_totals_with_a_repeated_count_are_not_a_frequency_table(save_file):
    path = save_file("arm,n,orders\nA,500,20\nA,500,30\nB,600,20\nB,600,28\n")
    assert get_pulls(audit_all(path, "greedy", pulls="n", reward="orders"))["A"] == 1000


@pytest.mark.parametrize(
    "closing_rows",
    ['Total,2200,4.5%\n\n"©2026 Example Corp."', ",2200,4.5%,Grand total", "All ads,2200,4.5%"],
)
def test_summary_of_rounded_rates_is_left_out(save_file, closing_rows):
    path = save_file(f"arm,pulls,rate\nA,1000,5.0%\nB,1200,4.0%\n{closing_rows}\n")
    assert get_pulls(audit_all(path, "greedy", mean="rate")) == {"A": 1000, "B": 1200}


def test_only_rival_may_be_named_like_a_summary(save_file):
    path = save_file("arm,pulls,reward\nA,100000,5000\nCombined,100000,5001\n")
    assert audit(path, "greedy", "A").cost == 2


@pytest.mark.parametrize("pulls", [None, 1])
def test_missing_arm_stops_only_its_experiment(pulls):
    log = pd.DataFrame({"test": [1, 1, 2, 2], "arm": ["A", "B", "A", None], "reward": [1, 0, 1, 0]})
    table = audit_all(log.assign(pulls=pulls) if pulls else log, "greedy", by="test")
    assert table["status"].tolist() == ["exact", "invalid row", "invalid row"]


def test_rounding_of_rates_does_not_hide_running_totals():
    log = pd.DataFrame({"arm": list("AAABBB"), "pulls": [22, 42, 63, 22, 42, 63]})
    with pytest.raises(InputError, match="running totals"):
        audit_all(log.assign(rate=(1 / log["pulls"]).round(4)), "greedy", mean="rate")


@pytest.mark.parametrize("name", ["metric", "Metric Name", "KPI"])
@pytest.mark.parametrize("is_totals", [True, False])
def test_different_metrics_are_not_added_up(name, is_totals):
    log = pd.DataFrame({name: ["buy", "buy", "open", "open"], "arm": list("ABAB")})
    log = log.assign(pulls=9, reward=[3, 6, 5, 4]) if is_totals else log.assign(reward=[0, 1, 1, 0])
    with pytest.raises(InputError, match=f"give --by {shlex.quote(name)}$"):
        audit_all(log, "greedy")
    leaders = audit_all(log, "greedy", by=name).set_index("experiment")["current"]
    assert leaders.to_dict() == {"buy": "B", "open": "A"}
    assert audit_all(log.head(2), "greedy")["current"].tolist() == ["B"]
