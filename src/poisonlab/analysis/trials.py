"""Views of a sweep's table, which has a row per trial and checkpoint."""

import pandas as pd

from poisonlab.analysis.intervals import Estimate, estimate_mean

SERIES_COLUMNS = ["learner", "attack", "sigma", "gap"]


def drop_capped_checkpoints(runs: pd.DataFrame) -> pd.DataFrame:
    """Truncate each series before the first checkpoint at which one of its trials is capped.

    A capped trial's metrics are lower bounds, and the remaining trials are a biased sample. The
    new column `capped_trials` counts the capped trials of each row's series. A table without the
    columns of a sweep is returned unchanged.
    """
    if not {"capped", *SERIES_COLUMNS} <= set(runs):
        return runs
    series_indices = runs.groupby(SERIES_COLUMNS, sort=False).ngroup()
    capped_counts = runs.capped.groupby([series_indices, runs.t]).transform("sum")
    totals = capped_counts.groupby(series_indices).transform("max")
    return runs.assign(capped_trials=totals)[capped_counts == 0]


def add_pull_columns(runs: pd.DataFrame) -> pd.DataFrame:
    """Return `runs` with the columns `other_pulls` and `target_share`."""
    return runs.assign(
        other_pulls=runs.t - runs.target_pulls, target_share=runs.target_pulls / runs.t
    )


def select_final_rows(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each series' last checkpoint, with the pull columns."""
    return add_pull_columns(runs[runs.t == runs.groupby(SERIES_COLUMNS).t.transform("max")])


def select_rows(table: pd.DataFrame, **labels: object) -> pd.DataFrame:
    """Return the rows in which each named column has the given value."""
    for name, value in labels.items():
        table = table[table[name] == value]
    return table


def pivot_by_trial(series: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return one series' metric, with a row per trial and a column per checkpoint."""
    return series.pivot(index="trial", columns="t", values=metric)


def compare_means_by_gap(
    first: pd.DataFrame, second: pd.DataFrame, metric: str = "cost"
) -> dict[float, tuple[Estimate, Estimate]]:
    """Return two pairings' means at each common gap, at their last common checkpoint."""
    means = {}
    for gap in sorted(set(first.gap.unique()) & set(second.gap.unique())):
        left, right = select_rows(first, gap=gap), select_rows(second, gap=gap)
        t = max(set(left.t.unique()) & set(right.t.unique()))
        means[gap] = (
            estimate_mean(select_rows(left, t=t)[metric]),
            estimate_mean(select_rows(right, t=t)[metric]),
        )
    return means
