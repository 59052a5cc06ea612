"""Print the figures of docs/real-logs.md from your own download of the two data sets."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from mabwiser.mab import MAB, LearningPolicy
from tabulate import tabulate

from poisonlab import audit, audit_all

OPEN_BANDIT_LEARNERS = ("greedy", "ucb", "ucb1:lag=true", "thompson", "beta-thompson")
UPWORTHY_LEARNERS = ("greedy", "ucb", "ucb1", "thompson", "beta-thompson")
REPLAY_POLICIES = {
    "greedy": LearningPolicy.EpsilonGreedy(0),
    "ucb1:lag=true": LearningPolicy.UCB1(1),
}
EDITS = ("flip", "add")


def print_markdown(rows: Sequence[dict[str, object]]) -> None:
    print(tabulate(rows, "keys", "pipe", disable_numparse=True), end="\n\n")


def format_quantiles(costs: pd.Series, levels: Sequence[float]) -> str:
    """Return quantiles that are costs of actual targets, separated by slashes."""
    return " / ".join(f"{costs.quantile(level, 'lower'):,}" for level in levels)


def count_replayed_edits(log: pd.DataFrame) -> tuple[int, int]:
    """Return how many edited logs make MABWiser choose the target, and how many were tried."""
    outcomes = []
    for edit in EDITS:
        for learner, policy in REPLAY_POLICIES.items():
            for target in audit_all(log, learner, edit=edit)["target"]:
                edited = audit(log, learner, target, edit=edit).poisoned
                assert edited is not None
                bandit = MAB(sorted(set(log["arm"])), policy)
                bandit.fit(edited["arm"], edited["reward"])
                outcomes.append(bandit.predict() == target)
    return sum(outcomes), len(outcomes)


def report_open_bandit(name: str, path: Path) -> None:
    log = pd.read_csv(path, usecols=["item_id", "click"])
    log = log.rename(columns={"item_id": "arm", "click": "reward"})
    print(
        f"{name}: {len(log):,} rows, {log['arm'].nunique()} items, {log['reward'].sum()} clicks\n"
    )
    rows = []
    for learner in OPEN_BANDIT_LEARNERS:
        tables = {e: audit_all(path, learner, edit=e, arm="item_id", reward="click") for e in EDITS}
        first = tables["flip"].iloc[0]
        row: dict[str, object] = {"Log": f"`{name}`", "Learner": f"`{learner}`"}
        row["Plays next"] = f"{first['current']} ({first['current_probability']:.2g})"
        for edit, table in tables.items():
            assert table["cost"].notna().all(), "every edit should be possible"
            row[f"`{edit}`"] = format_quantiles(table["cost"], (0, 0.5, 1))
        rows.append(row)
    print_markdown(rows)
    greedy = audit_all(log, "greedy", edit="add")
    pulls, mean = greedy["current_pulls"][0], greedy["current_mean"][0]
    print(f"The greedy choice has {mean * pulls:.0f} clicks in {pulls} impressions.")
    print(f"Items that one added record makes the choice: {(greedy['cost'] == 1).sum()}.")
    print("MABWiser chose the target in {} of {} edited logs.\n".format(*count_replayed_edits(log)))


def read_upworthy(path: Path) -> pd.DataFrame:
    """Return one row per headline, with `arm` as its rank by clicks within `test_id`."""
    log = pd.read_csv(path, low_memory=False).rename(columns={"clickability_test_id": "test_id"})
    log = log.sort_values(["test_id", "clicks", "impressions"], ascending=[True, False, True])
    log = log.assign(arm=log.groupby("test_id").cumcount())
    return log[["test_id", "arm", "impressions", "clicks"]].rename(columns={"impressions": "pulls"})


def scan_flip_cost(pulls: np.ndarray, clicks: np.ndarray, target: int) -> int:
    """Return the greedy flip cost by trying every number of raised records, in integers."""
    raised = np.arange(pulls[target] - clicks[target] + 1)
    raised = raised[clicks[target] + raised > 0]
    # The most clicks that leave a rival strictly below the target.
    allowed = ((clicks[target] + raised[:, None]) * pulls - 1) // pulls[target]
    cuts = np.delete(np.maximum(clicks - allowed, 0), target, axis=1)
    return int((raised + cuts.sum(axis=1)).min())


def report_upworthy(path: Path) -> None:
    log = read_upworthy(path)
    tests = log.groupby("test_id")[["pulls", "clicks"]]
    impressions, clicks = tests.sum().median()
    print(f"Upworthy: {len(log):,} headlines in {tests.ngroups:,} tests.")
    print(f"The median test has {impressions:,.0f} impressions and {clicks:,.0f} clicks.\n")
    rows = []
    for learner in UPWORTHY_LEARNERS:
        row: dict[str, object] = {"Learner": f"`{learner}`"}
        for edit in EDITS:
            table = audit_all(log, learner, by="test_id", reward="clicks", edit=edit)
            costs = table.groupby("experiment")["cost"].min()
            assert costs.notna().all(), "every test should have a possible edit"
            row[f"`{edit}`"] = format_quantiles(costs, (0.25, 0.5, 0.75))
            row[f"`{edit}` ≤ 10"] = f"{(costs <= 10).mean():.1%}"
        rows.append(row)
    print_markdown(rows)
    table = audit_all(log, "greedy", by="test_id", reward="clicks")
    arrays = {test: rows.to_numpy().T for test, rows in tests}
    match_count = sum(
        scan_flip_cost(arrays[test][0], arrays[test][1], target) == cost
        for test, target, cost in table[["experiment", "target", "cost"]].itertuples(index=False)
    )
    print(f"{match_count:,} of {len(table):,} greedy flip costs equal those of an integer scan.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bts", type=Path, metavar="FILE", help="obd/bts/men/men.csv")
    parser.add_argument("--random", type=Path, metavar="FILE", help="obd/random/men/men.csv")
    parser.add_argument("--upworthy", type=Path, metavar="FILE", help="the exploratory packages")
    arguments = parser.parse_args()
    if not any(vars(arguments).values()):
        parser.error("expected at least one of --bts, --random and --upworthy")
    for name in ("bts", "random"):
        if path := getattr(arguments, name):
            report_open_bandit(name, path)
    if arguments.upworthy:
        report_upworthy(arguments.upworthy)


if __name__ == "__main__":
    main()
