"""The measured growth of the rival's pulls under ACE, beside the predictions of `theory`."""

from typing import Any

import numpy as np
import pandas as pd

from poisonlab.analysis import theory
from poisonlab.analysis.growth import fit_growth
from poisonlab.analysis.intervals import Estimate
from poisonlab.analysis.trials import SERIES_COLUMNS, add_pull_columns, select_rows
from poisonlab.bandits.base import Learner
from poisonlab.bandits.learners.thompson import Thompson
from poisonlab.bandits.learners.ucb import UCB
from poisonlab.bandits.learners.ucb1 import UCB1


def compute_bonus_scale(spec: str, sigma: float) -> float:
    """Return c for a learner whose bonus is c·σ·√(log t / N), and NaN for any other learner."""
    learner = Learner.parse(spec)
    if type(learner) is UCB and not learner.horizon:
        return learner.scale * (sigma if learner.sigma is None else learner.sigma) / sigma
    return learner.alpha * np.sqrt(2) / sigma if type(learner) is UCB1 else np.nan


def summarize_scaling(runs: pd.DataFrame, delta: float) -> pd.DataFrame:
    """Return a row per series: the exponent and share of the median rival pulls.

    For ACE with no margin, `limit_*` are the asymptotic predictions and `noiseless_*` those for
    the series' own horizon.
    """
    rows = []
    for labels, series in add_pull_columns(runs).groupby(SERIES_COLUMNS, sort=False):
        learner, attack, sigma, gap = labels
        growth, scale = fit_growth(series, "other_pulls", 0.5), compute_bonus_scale(learner, sigma)
        row: dict[str, Any] = {"learner": learner, "attack": attack, "gap": gap, "scale": scale}
        row |= {"horizon": growth.horizon, "trials": growth.trial_count}
        row |= growth.exponent.to_columns("exponent")
        row |= Estimate(*np.divide(growth.level, growth.horizon)).to_columns("share")
        if attack == "ace" and scale > 0:
            rounds = np.array([growth.start, growth.horizon])
            pulls = theory.predict_rival_pulls(rounds, scale, gap, sigma, delta)
            row["limit_exponent"] = theory.predict_limit_exponent(scale)
            row["limit_share"] = theory.predict_limit_share(scale)
            row["noiseless_exponent"] = (np.diff(np.log(pulls)) / np.diff(np.log(rounds)))[0]
            row["noiseless_share"] = pulls[1] / growth.horizon
        elif attack == "ace" and learner == Thompson.name:
            row["limit_exponent"] = theory.THOMPSON_EXPONENT
        rows.append(row)
    predictions = ["limit_exponent", "noiseless_exponent", "limit_share", "noiseless_share"]
    table = pd.DataFrame(rows)
    return table.reindex(columns=[*table.columns.drop(predictions, errors="ignore"), *predictions])


def compare_leaping(leaping: pd.DataFrame, stepwise: pd.DataFrame) -> pd.DataFrame:
    """Return a row per common series: the geometric mean of the rival's pulls by each method."""
    rows = []
    for labels, series in stepwise.groupby(SERIES_COLUMNS, sort=False):
        row = dict(zip(SERIES_COLUMNS, labels, strict=True)) | {"t": series.t.max()}
        leaped, stepped = (
            np.log(add_pull_columns(select_rows(runs, **row)).other_pulls)
            for runs in (leaping, series)
        )
        if len(leaped):
            difference = leaped.mean() - stepped.mean()
            z = difference / np.hypot(leaped.sem(), stepped.sem()) if difference else 0.0
            means = {"leaping": np.exp(leaped.mean()), "stepwise": np.exp(stepped.mean())}
            rows.append(row | means | {"z": z})
    return pd.DataFrame(rows or {"z": []})
