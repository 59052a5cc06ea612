"""Estimates of the metrics in a table of `simulate`, by group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from poisonlab.analysis.intervals import Estimate, estimate_mean, estimate_quantile, estimate_share
from poisonlab.validation import InputError, make_unknown_name_error, make_value_error

_ESTIMATORS = {"mean": estimate_mean, "median": estimate_quantile}
_MISSING = Estimate(np.nan, np.nan, np.nan)


def summarize_trials(
    table: pd.DataFrame,
    by: str | Sequence[str] = (),
    metrics: str | Sequence[str] = ("cost", "target_share", "regret"),
    statistic: str = "mean",
) -> pd.DataFrame:
    """Estimate metrics over the trials of each group, with 95% intervals.

    Args:
        table: The rows of `simulate`, or of several calls with columns that identify them.
        by: The columns that identify a group. Without "t", each group's last round is used.
        metrics: Columns of `table`, or `target_share` or `alarm_share`.
        statistic: "mean" or "median".

    Returns:
        A row per group, with `by`, `t`, `trials`, and METRIC, METRIC_low and METRIC_high. A table
        with `capped` adds `capped_trials`, and a group that has any gets no estimates.

    Raises:
        InputError: If a column is unknown, or a group has a trial more than once.

    >>> runs = pd.DataFrame({"trial": [0, 1], "t": 10, "cost": [1.0, 3.0]})
    >>> summarize_trials(runs, metrics="cost").cost.item()
    2.0
    """
    by, metrics = to_names(by), to_names(metrics)
    if statistic not in _ESTIMATORS:
        raise make_value_error("statistic", statistic, "'mean' or 'median'")
    table = _add_derived_columns(table)
    validate_columns(table, ["trial", "t", *by, *metrics])
    if "t" not in by:
        last_rounds = table.groupby(by, dropna=False).t.transform("max") if by else table.t.max()
        table, by = table[table.t == last_rounds], [*by, "t"]
    _validate_single_series(table, by)
    samples = {name: table[name].to_numpy(float, na_value=np.nan) for name in metrics}
    capped = table.capped.eq(True).to_numpy(bool, na_value=False) if "capped" in table else None
    rows = []
    groups = table.reset_index(drop=True).groupby(by, sort=False, dropna=False).ngroup()
    group_indices = list(groups.groupby(groups).indices.values())
    for indices in group_indices:
        row: dict[str, float] = {"trials": len(indices)}
        if capped is not None:
            row["capped_trials"] = int(capped[indices].sum())
        for name, sample in samples.items():
            is_known = not row.get("capped_trials") and not np.isnan(sample[indices]).any()
            estimate = _estimate_metric(name, sample[indices], statistic) if is_known else _MISSING
            row |= estimate.to_columns(name)
        rows.append(row)
    keys = table[by].iloc[[indices[0] for indices in group_indices]].reset_index(drop=True)
    return pd.concat([keys, pd.DataFrame(rows)], axis=1)


def to_names(names: str | Sequence[str] | None) -> list[str]:
    """Return one column name, several or none as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def validate_columns(table: pd.DataFrame, names: Sequence[str]) -> None:
    """Raise `InputError` unless `table` has rows and all these columns."""
    for name in names:
        if name not in table:
            raise make_unknown_name_error("column", name, table.columns)
    if table.empty:
        raise InputError("the table has no rows; expected at least one trial")


def _add_derived_columns(table: pd.DataFrame) -> pd.DataFrame:
    if {"target_pulls", "t"} <= set(table):
        table = table.assign(target_share=table.target_pulls / table.t)
    if "alarm" in table:
        table = table.assign(alarm_share=table.alarm.notna())
    # In a concatenated table, these are missing for the calls that can have none.
    return table.fillna({"verifications": 0, "injection_count": 0})


def _validate_single_series(table: pd.DataFrame, by: list[str]) -> None:
    repeated = table[table.duplicated([*by, "trial"], keep=False)]
    if len(repeated):
        labels = repeated.drop(columns=[*by, "trial"])
        counts = labels.groupby([repeated[name] for name in [*by, "trial"]], dropna=False).nunique()
        raise InputError(
            f"trial {repeated.trial.iloc[0]} occurs more than once for the same {', '.join(by)}; "
            f"group or select by what differs: {', '.join(counts.columns[counts.max() > 1])}"
        )


def _estimate_metric(name: str, sample: np.ndarray, statistic: str) -> Estimate:
    if name in ("alarm_share", "capped"):
        return estimate_share(sample)
    if statistic == "mean" and sample.min() < 0:
        raise InputError(f"{name} has the value {sample.min():g}; expected none below 0")
    estimate = _ESTIMATORS[statistic](sample)
    upper_limit = 1.0 if name == "target_share" else np.inf
    return estimate._replace(high=min(estimate.high, upper_limit))
