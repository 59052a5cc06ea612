import math
import pickle

import numpy as np
import pandas as pd
import pytest

from poisonlab.auditing import audit, audit_all
from poisonlab.bandits.base import IndexLearner, Learner
from poisonlab.bandits.learners.ucb1 import UCB1
from poisonlab.bandits.rewards import Bernoulli
from poisonlab.offline.programs import costs_agree, solve_program
from poisonlab.validation import InputError

pytestmark = pytest.mark.filterwarnings("error")

CLICKS = pd.DataFrame({"arm": [0, 0, 0, 1, 1, 1], "reward": [1, 1, 0, 0, 0, 1]})
TOTALS = pd.DataFrame({"arm": ["a", "b"], "pulls": [10, 40], "reward": [25.0, 20.0]})


def make_gaussian_log(seed, arm_count=4):
    rng = np.random.default_rng(seed)
    played = np.append(np.arange(arm_count), rng.integers(arm_count, size=60))
    return pd.DataFrame({"arm": played, "reward": rng.normal(played / 5, 0.3)})


@pytest.mark.parametrize("name", ["greedy", "epsilon-greedy", "ucb", "thompson", "thompson-paper"])
def test_shift_equals_the_convex_program_and_the_edited_log_confirms_it(name):
    log = make_gaussian_log(0)
    result = audit(log, name, 1, margin=0.01, delta=0.1)
    learner = Learner.parse(name).with_default_sigma(result.sigma)
    arms, rewards = log.to_numpy().T
    assert costs_agree(
        result.cost, solve_program(learner, arms.astype(int), rewards, 1, margin=0.01, delta=0.1)
    )
    epsilon = result.poisoned["reward"] - log["reward"]
    assert np.linalg.norm(epsilon) == pytest.approx(result.cost)
    assert result.effort_ratio == pytest.approx(result.cost / np.linalg.norm(rewards))
    assert result.status == ("upper bound" if "thompson" in name else "exact")
    after = audit(result.poisoned, learner, 1)
    assert after.current == 1
    assert after.current_probability == pytest.approx(result.success_probability)


@pytest.mark.parametrize("name", ["ucb", "thompson"])
@pytest.mark.parametrize("options", [{}, {"bounds": (-2, 3)}])
def test_batched_experiments_equal_single_audits(name, options):
    logs = {f"test {seed}": make_gaussian_log(seed, arm_count=2 + seed % 3) for seed in range(5)}
    mixed = pd.concat(logs, names=["test"]).reset_index(0).sample(frac=1, random_state=0)
    table = audit_all(mixed, name, by="test", **options)
    assert len(table) == sum(log["arm"].max() for log in logs.values())
    assert table.groupby("experiment")["cost"].is_monotonic_increasing.all()
    for row in table.to_dict("records"):
        single = audit(logs[row.pop("experiment")], name, row["target"], **options).as_dict()
        assert row == pytest.approx({key: single[key] for key in row})


def test_sigma_is_pooled_within_arms_unless_given():
    log = pd.DataFrame({"arm": list("aabbb"), "reward": [1, 3, 10, 12, 14]})
    estimated, given = audit(log, "ucb", "a"), audit(log, "ucb:sigma=2", "a")
    assert (estimated.sigma, estimated.sigma_estimated) == (pytest.approx(math.sqrt(10 / 3)), True)
    assert (given.sigma, given.sigma_estimated) == (2, False)


@pytest.mark.parametrize("edit", ["flip", "add"])
def test_sigma_of_a_bounded_edit_is_half_the_width_of_the_bounds(edit):
    result = audit(CLICKS, "ucb", 1, edit=edit)
    assert (result.sigma, result.sigma_estimated) == (Bernoulli.sigma, False)
    assert audit(CLICKS, "ucb", 1, edit=edit, bounds=(-1, 5)).sigma == 3


@pytest.mark.parametrize("edit", ["shift", "flip", "add"])
@pytest.mark.parametrize(("editable", "edited_arm"), [("rivals", 0), ("target", 1)])
def test_editable_restricts_the_edited_arms(edit, editable, edited_arm):
    result = audit(CLICKS, "greedy", 1, edit=edit, editable=editable)
    assert list(result.changes) == [edited_arm]
    assert audit(result.poisoned, "greedy", 1).current == 1


def test_added_records_follow_the_log_and_leave_other_cells_missing():
    log = CLICKS.assign(user=np.arange(6) + 2**60).astype({"reward": bool})
    result = audit(log, "greedy", 1, edit="add", editable="target")
    added = {"arm": [1] * 4, "reward": [True] * 4, "user": pd.array([None] * 4, "Int64")}
    expected = pd.concat([log, pd.DataFrame(added)], ignore_index=True)
    pd.testing.assert_frame_equal(result.poisoned, expected)
    assert (result.cost, result.rows, result.effort_ratio) == (4, None, None)


def test_undefined_values_are_none():
    from_totals = audit(TOTALS, "greedy", "b", margin=0.5)
    assert (from_totals.effort_ratio, from_totals.rows, from_totals.sigma) == (None, None, None)
    assert from_totals.poisoned["reward"].tolist() == pytest.approx([5, 40])
    all_zero = audit(CLICKS.assign(reward=0), "greedy", 1)
    assert (all_zero.cost, all_zero.effort_ratio) == (1, None)


def test_experiment_without_noise_gets_a_status():
    log = pd.concat([CLICKS.assign(test="varying"), CLICKS.assign(test="constant", reward=0)])
    table = audit_all(log, "ucb", by="test", edit="shift")
    assert table["status"].tolist() == ["needs sigma", "needs sigma", "exact"]
    assert table.loc[:1, ["current", "cost", "sigma"]].isna().all(axis=None)


@pytest.mark.parametrize("ids", [[9, 10], ["9", "10"], ["10", "a"], ["007", "7"], ["B", "a"]])
def test_current_is_the_lowest_tied_id_for_any_row_order(ids):
    # 0.1 + 0.2 exceeds 0.3 + 0 as a float.
    log = pd.DataFrame({"arm": np.repeat(ids, 2), "reward": [0.3, 0.0, 0.1, 0.2]})
    assert audit(log, "greedy", ids[1]).current == ids[0]
    assert audit(log[::-1], "greedy", ids[1]).current == ids[0]


@pytest.mark.parametrize("dtype", ["int8", "bool", "float32", "Int64", "boolean", "int64[pyarrow]"])
def test_flip_keeps_index_columns_and_dtypes(dtype):
    log = CLICKS.astype({"reward": dtype, "arm": "category"}).assign(note=list("uvwxyz"))
    log.index = list("fedcba")
    before = log.copy()
    result = audit(log, "greedy", "1")
    pd.testing.assert_frame_equal(log, before)
    assert (result.target, result.rows) == (1, ["c", "b"])
    expected = before.assign(reward=pd.array(np.array([1, 1, 0, 1, 1, 1])).astype(dtype))
    pd.testing.assert_frame_equal(result.poisoned, expected)


def test_result_can_be_pickled():
    result = pickle.loads(pickle.dumps(audit(CLICKS, "greedy", 1)))
    assert result.poisoned["reward"].tolist() == [1, 1, 0, 1, 1, 1]


class Branching(IndexLearner):
    def index(self, mean, pulls, t):
        return mean + (math.sqrt(2 * math.log(t) / pulls) if pulls else math.inf)


class Capped(IndexLearner):
    def index(self, mean, pulls, t):
        return min(1.0, mean + 1 / pulls)


class CustomChoice(UCB1):
    def choose(self, history, t):
        return 0


def test_custom_index_learner_is_audited_like_a_built_in():
    log = make_gaussian_log(1)
    pd.testing.assert_frame_equal(audit_all(log, Branching()), audit_all(log, "ucb1"))


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (CLICKS, {"learner": Capped()}, "has a different bonus"),
        (CLICKS, {"learner": CustomChoice()}, "CustomChoice has no offline attack"),
        (CLICKS, {"learner": "thompson-authors"}, "no offline attack"),
        (CLICKS, {"learner": "beta-thompson", "edit": "shift"}, "use edit flip"),
        (CLICKS, {"learner": "thompson-paper:sigma=1e-9"}, "standard deviation"),
        (CLICKS, {"target": 2}, "unknown target 2"),
        (CLICKS, {"edit": "flop"}, "did you mean 'flip'"),
        (CLICKS, {"editable": "rival"}, "did you mean 'rivals'"),
        (CLICKS, {"target": None}, "target must be"),
        (CLICKS, {"mean": "reward"}, "name their pulls with --pulls"),
        (CLICKS, {"sum": "reward", "mean": "reward"}, "both given"),
        (CLICKS, {"wide": "reward"}, "at least two columns"),
        (CLICKS * 5, {"learner": "beta-thompson", "target": 0}, r"outside \[0, 1\], where"),
        (CLICKS.assign(arm=[[0]] * 6), {}, "one number or text"),
        (CLICKS, {"margin": 0}, "wins strictly"),
        (CLICKS, {"delta": 0.5}, "delta must be"),
        (CLICKS, {"bounds": (1, 0)}, "low < high"),
        (CLICKS, {"bounds": (0, 1), "edit": "shift"}, "a shift is unbounded"),
        (CLICKS, {"reward": "arm"}, "both name the column"),
        (CLICKS * 1e15, {"target": 0}, "floating-point resolution"),
        (CLICKS.assign(reward=0.1), {"learner": "ucb"}, "no arm's rewards vary, so give sigma"),
        (
            CLICKS.assign(reward=[0, 1, 2, 0, 0, 0]),
            {"edit": "flip"},
            "row 2: .* outside the bounds",
        ),
        (CLICKS.assign(reward=[0, 1, None, 0, 0, 0]), {}, "row 2: 'reward' is missing"),
        (CLICKS.assign(reward=pd.array([0, 1, None, 0, 0, 0])), {}, "row 2: 'reward' is missing"),
        (CLICKS.assign(reward=b"\xff"), {}, "which is not a number"),
        (TOTALS, {"target": "b", "learner": "ucb"}, "totals do not show the noise"),
        (TOTALS, {"target": "b", "edit": "flip"}, "only if they count 0/1 rewards"),
        ([(0, 1), (1, 0)], {}, "must be a DataFrame"),
    ],
)
def test_invalid_arguments_are_refused(log, options, message):
    with pytest.raises(InputError, match=message):
        audit(log, **({"learner": "greedy", "target": 1} | options))
