"""Summaries of a grid experiment's table, which has a row per pairing and trial."""

from typing import Any

import pandas as pd

from poisonlab.analysis.intervals import estimate_mean, estimate_share

PAIRING_COLUMNS = ["instance", "learner", "attack", "defence", "first_pulls", "budget"]


def summarize_grid(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row per pairing: means with intervals, and the rate and delay of any alarms."""
    rows = []
    for labels, trials in runs.groupby(PAIRING_COLUMNS, sort=False):
        row: dict[str, Any] = dict(zip(PAIRING_COLUMNS, labels, strict=True))
        row |= estimate_mean(trials.target_pulls / trials.t).to_columns("target_share")
        row |= estimate_mean(trials.cost).to_columns("cost")
        row |= estimate_mean(trials.regret).to_columns("regret")
        if "verifications" in trials:
            row["verifications"] = trials.verifications.mean()
        if "alarm" in trials and trials.alarms.all():
            row |= estimate_share(trials.alarm.notna()).to_columns("alarm_rate")
            delays = (trials.alarm - trials.first_corruption).dropna()
            if (delays >= 0).any():
                row["median_delay"] = delays[delays >= 0].median()
        rows.append(row | {"caveat": trials.caveat.iloc[0]})
    table = pd.DataFrame(rows)
    return table.assign(target_share_high=table.target_share_high.clip(upper=1))
