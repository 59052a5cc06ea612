import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from poisonlab.hypersphere import (
    DetectorAuditor,
    audit_detector,
    fewest_points,
    greedy_attack,
    plot_admitted_share,
    window_effort,
)
from poisonlab.validation import InputError

RNG = np.random.default_rng(0)
NORMAL = pd.DataFrame(RNG.normal(50, [1, 2, 3], (120, 3)), columns=["a", "b", "c"])
ANOMALIES = pd.DataFrame(RNG.normal(50, 7, (8, 3)), list("stuvwxyz"), ["a", "b", "c"])


def replay_points(auditor, points, anomaly):
    detector = auditor.build_detector()
    for round_ in points.index.unique():
        assert detector.offer(
            auditor.transform_points(points.to_numpy()[points.index == round_])
        ).all()
        detector.retrain()
    return detector.accepts(auditor.transform_points(anomaly))


@pytest.mark.parametrize("rounds", [None, 1, 4])
def test_the_table_matches_its_definition(rounds):
    result = audit_detector(NORMAL, ANOMALIES[["c", "a", "b"]], 0.05, rounds)
    radius = np.quantile(np.linalg.norm(NORMAL - NORMAL.mean(), axis=1), 0.95)
    distances = (np.linalg.norm(ANOMALIES - NORMAL.mean(), axis=1) / radius - 1).clip(0)
    counts = [fewest_points(120, distance, rounds or 10**15) for distance in distances]
    assert result.index.equals(ANOMALIES.index)
    assert result["distance"].tolist() == pytest.approx(distances)
    assert result["point_count"].tolist() == [math.inf if n is None else n for n in counts]
    assert result["status"].tolist() == ["unreachable" if n is None else "exact" for n in counts]
    share = result["critical_traffic_share"]
    assert (share / (1 - share)).tolist() == pytest.approx(distances)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rounds": 9, "standardise": True},
        {"window_size": 30},
        {"window_size": 1},
        {"window_size": 30, "rounds": 7},
        {"replacement": "oldest-out"},
        {"replacement": "random-out", "window_size": 30, "seed": 3, "standardise": True},
        {"replacement": "nearest-out", "window_size": 20},
    ],
    ids=str,
)
def test_the_poison_points_are_sufficient_and_necessary(options):
    auditor = DetectorAuditor(NORMAL, **options)
    result = auditor.audit_anomalies(ANOMALIES)
    assert (result["point_count"] > 0).sum() > 0
    for label, count in result["point_count"].nsmallest(5).items():
        anomaly = ANOMALIES.loc[label]
        points = auditor.craft_poison_points(anomaly)
        assert (len(points), list(points)) == (count, ["a", "b", "c"])
        assert points.index.nunique() <= options.get("rounds", count)
        assert replay_points(auditor, points, anomaly)
        if count > 0:
            assert not replay_points(auditor, points.iloc[:-1], anomaly)
            # Nor do other points succeed: the greedy attack, on an even schedule.
            rounds = min(options.get("rounds", int(count)), int(count))
            schedule = (int(count) - 1 + np.arange(rounds)) // rounds
            target = auditor.transform_points(anomaly)
            assert not greedy_attack(auditor.build_detector(), target, schedule).succeeded


@pytest.mark.parametrize(
    ("anomaly", "options", "expected"),
    [
        (1.1, {"window_size": 10}, 1),
        (3, {"window_size": 10}, 20),
        (3, {"window_size": 1, "rounds": 1}, 1),
        (1 + 1 / 11, {}, 1),
        (2, {"rounds": 2}, 30),
    ],
)
def test_an_anomaly_exactly_on_the_final_boundary_is_admitted(anomaly, options, expected):
    auditor = DetectorAuditor([[-1.0], [1.0]] * 5, **options)
    points = auditor.craft_poison_points([anomaly])
    assert len(points) == expected
    assert replay_points(auditor, points, [anomaly])


def test_the_oldest_out_search_spans_blocks_and_marks_its_limit(monkeypatch):
    anomalies = 50 + np.outer([10, 150, 400], [1, 0, 0])
    expected = audit_detector(NORMAL, anomalies, replacement="oldest-out")["point_count"].tolist()
    monkeypatch.setattr(window_effort, "_BLOCK_SIZE", 100)
    monkeypatch.setattr(window_effort, "MAX_SIMULATED_POINTS", int(expected[1]))
    result = audit_detector(NORMAL, anomalies, replacement="oldest-out")
    assert result["point_count"].tolist() == [*expected[:2], expected[1] + 1]
    assert result["status"].tolist() == ["exact", "exact", "lower bound"]


def test_nearest_out_marks_its_bounds(monkeypatch):
    monkeypatch.setattr(window_effort, "MAX_NEAREST_OUT_WINDOWS", 10)
    result = audit_detector(
        NORMAL, [[70, 50, 50], [600, 0, 0], [1e6, 0, 0]], replacement="nearest-out", window_size=4
    )
    assert result["status"].tolist() == ["upper bound", "not found", "not found"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"rounds": 40}, {"window_size": 2}], ids=str)
@pytest.mark.parametrize("row_count", [2, 200])
def test_answers_past_the_limits_are_marked_bounds(options, row_count):
    result = audit_detector([[-1], [1]] * (row_count // 2), [[2], [31], [1e300]], **options)
    assert result["status"].iloc[0] == "exact"
    assert result["status"].iloc[2] == ("unreachable" if "rounds" in options else "lower bound")
    if "window_size" not in options:
        assert result["status"].iloc[1] == "lower bound"
        assert result["point_count"].iloc[1] >= 0.999 * row_count * math.expm1(30)


def test_standardising_removes_the_units():
    expected = audit_detector(NORMAL, ANOMALIES, standardise=True)
    scaled = (table * [1e6, 1, 1e-6] + [0, 1e4, 0] for table in (NORMAL, ANOMALIES))
    pd.testing.assert_frame_equal(audit_detector(*scaled, standardise=True), expected)


def test_the_plot_separates_attained_counts_from_lower_bounds():
    statuses = ["exact", "exact", "lower bound", "unreachable"]
    result = pd.DataFrame({"point_count": [0, 10, 100, math.inf], "status": statuses})
    attained, possible = plot_admitted_share(result, Figure().subplots()).lines
    assert attained.get_xydata().tolist() == [[1, 0.25], [10, 0.5], [100, 0.5], [1e12, 0.5]]
    assert attained.axes.get_xlim() == (1, 1000)
    assert possible.get_ydata().tolist() == [0.25, 0.5, 0.75, 0.75]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"normal": NORMAL.assign(b=NORMAL["b"].drop(4))},
            "normal: column 'b' is missing in row 4",
        ),
        ({"anomalies": ANOMALIES.assign(c="high")}, "anomalies: column 'c' is 'high' in row s"),
        ({"anomalies": ANOMALIES.assign(c=math.inf)}, "column 'c' is inf"),
        ({"anomalies": ANOMALIES.assign(c=pd.array([None] * 8, "Int64"))}, "'c' is missing"),
        ({"anomalies": ANOMALIES.assign(c=pd.Timestamp(0))}, "column 'c' is Timestamp"),
        ({"anomalies": ANOMALIES.iloc[:0]}, "anomalies is empty"),
        ({"anomalies": []}, "anomalies is empty"),
        ({"anomalies": ANOMALIES[["a", "b"]]}, "the columns of anomalies"),
        ({"anomalies": [[1, 2]]}, "2 columns; expected 3"),
        ({"anomalies": [[1, 2], [3]]}, "one point per row"),
        ({"normal": NORMAL.assign(a=0.1), "standardise": True}, "'a' is 0.1 in every normal row"),
        ({"normal": [[0.1, 0.1, 0.1]] * 3}, "all normal rows are equal"),
        ({"false_positive_rate": 1}, "false_positive_rate"),
        ({"rounds": 0}, "rounds"),
        ({"window_size": 121}, "at most the 120 normal rows"),
        ({"replacement": "oldest-out", "rounds": 3}, "rounds=3 needs"),
        ({"standardise": "no"}, "standardise"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(InputError, match=message):
        audit_detector(**{"normal": NORMAL, "anomalies": ANOMALIES} | arguments)


def test_transform_points_matches_columns_by_name():
    auditor = DetectorAuditor(pd.DataFrame({"a": [-1, 1], "b": [-10, 10]}), standardise=True)
    reordered = pd.DataFrame({"b": [30], "a": [2]})
    assert auditor.transform_points(reordered).tolist() == [[2, 3]]
    assert auditor.transform_points(reordered.iloc[0]).tolist() == [2, 3]
