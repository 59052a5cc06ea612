"""A metric against time, with a band around it."""

import numpy as np
import pandas as pd

from poisonlab.analysis.intervals import estimate_mean
from poisonlab.analysis.trials import pivot_by_trial

# Above this ratio of mean to median, a few trials dominate the mean.
MAX_MEAN_TO_MEDIAN = 2


def compute_mean_curve(series: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the mean and its 95% interval at each checkpoint."""
    estimates = {t: estimate_mean(values) for t, values in series.groupby("t")[metric]}
    return pd.DataFrame(estimates.values(), index=list(estimates))


def compute_median_curve(series: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the median and the quartiles at each checkpoint."""
    values = pivot_by_trial(series, metric)
    quantiles = np.quantile(values, [0.5, 0.25, 0.75], axis=0).T
    return pd.DataFrame(quantiles, index=values.columns, columns=["value", "low", "high"])


def has_dominant_outliers(series: pd.DataFrame, metric: str) -> bool:
    """Return whether a few trials dominate the mean at the last checkpoint."""
    final = series[metric][series.t == series.t.max()]
    return bool(final.mean() > MAX_MEAN_TO_MEDIAN * final.median())
