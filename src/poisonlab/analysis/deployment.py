"""The tables of the `deployment` target, which its notebook shows and its claims judge."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import pandas as pd

from poisonlab.analysis.intervals import Estimate, estimate_mean, estimate_quantile, estimate_share
from poisonlab.analysis.references import load_reference
from poisonlab.bandits.base import Concentration

EDIT_COLUMNS = ["learner", "editable", "extra_margin", "batch_size"]
# The cases of the `libraries` experiment that run one UCB rule with no attack.
IMPLEMENTATION_CASES = ["compiled", "river", "mabwiser"]


def estimate_by_group(
    table: pd.DataFrame, by: list[str], **estimators: Callable[[Any], Estimate]
) -> pd.DataFrame:
    """Return a row per group, with each named column's estimate and its interval."""
    rows = []
    for key, group in table.groupby(by, sort=False):
        row = dict(zip(by, key, strict=True))
        for name, estimator in estimators.items():
            row |= estimator(group[name]).to_columns(name)
        rows.append(row)
    suffixes = ("", "_low", "_high")
    return pd.DataFrame(rows, columns=[*by, *(a + b for a in estimators for b in suffixes)])


def get_estimate(row: Any, name: str) -> Estimate:
    """Return the estimate that a row of `estimate_by_group` holds under `name`."""
    return Estimate(*(getattr(row, name + suffix) for suffix in ("", "_low", "_high")))


def _estimate_mean_share(shares: Any) -> Estimate:
    estimate = estimate_mean(shares)
    return estimate._replace(high=min(estimate.high, 1.0))


def summarize_hijacks(trials: pd.DataFrame, takeover_share: float) -> pd.DataFrame:
    """Return each edit's medians, and the share of trials in which it lasts to the horizon."""
    return estimate_by_group(
        trials.assign(lasts=trials.target_share >= takeover_share),
        EDIT_COLUMNS,
        cost=estimate_quantile,
        effort_ratio=estimate_quantile,
        duration=estimate_quantile,
        lasts=estimate_share,
    )


def select_minimal_edits(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the paper's own edit."""
    return summary[(summary.editable == "all") & (summary.extra_margin == 0)]


def select_cheapest_lasting_edits(summary: pd.DataFrame, typical_share: float) -> pd.DataFrame:
    """Return each learner's cheapest edit that lasts in `typical_share` of the trials, if any."""
    lasting = summary[summary.lasts >= typical_share]
    return lasting.loc[lasting.groupby("learner", sort=False).cost.idxmin()]


def summarize_attacks(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return each group's mean target share and cost."""
    runs = runs.assign(target_share=runs.target_pulls / runs.t)
    return estimate_by_group(runs, by, target_share=_estimate_mean_share, cost=estimate_mean)


def summarize_injections(runs: pd.DataFrame) -> pd.DataFrame:
    """Return our results beside those of Zeng et al., where they have the same settings.

    Their horizon counts fake records and ours does not, so `target_share` subtracts them.
    """
    injection_counts = runs.injection_count.fillna(0)
    shares = ((runs.target_pulls - injection_counts) / runs.t).clip(lower=0)
    ours = estimate_by_group(
        runs.assign(horizon=runs.t, target_share=shares, injection_count=injection_counts),
        ["case", "attack", "horizon"],
        target_share=_estimate_mean_share,
        injection_count=estimate_mean,
        cost=estimate_mean,
    )
    theirs = load_reference("zeng_shares").set_index(["case", "attack", "horizon"])
    return ours.join(theirs.drop(columns="trials").add_prefix("zeng_"), on=theirs.index.names)


def summarize_defences(runs: pd.DataFrame, takeover_share: float) -> pd.DataFrame:
    """Return the rates of alarms and of takeovers without an alarm, and the mean cost."""
    has_alarm = runs.alarm.notna()
    runs = runs.assign(
        gap=runs.rival_mean - runs.target_mean,
        alarm=has_alarm,
        undetected_takeover=(runs.target_pulls >= takeover_share * runs.t) & ~has_alarm,
    )
    return estimate_by_group(
        runs,
        ["case", "learner", "attack", "noise", "gap"],
        undetected_takeover=estimate_share,
        alarm=estimate_share,
        cost=estimate_mean,
    )


def predict_evasion_probability(gap: float, sigma: float) -> float:
    """Return Φ((β(1) − Δ)/σ) for two arms and the default δ of `detection`.

    Without an alarm, the rival's mean can tend no lower than its clean first reward minus β(1).
    This is the probability that that level is below the target's mean.
    """
    return NormalDist(gap, sigma).cdf(Concentration(sigma=sigma).beta(1, 2))
