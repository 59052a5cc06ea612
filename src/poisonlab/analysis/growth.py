"""The growth rate of a metric, from its level at the checkpoints nearest T^½, T^¾ and T."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from poisonlab.analysis.intervals import TAIL_PROBABILITY, Estimate
from poisonlab.analysis.trials import pivot_by_trial
from poisonlab.array_types import FloatArray

HORIZON_POWERS = (0.5, 0.75, 1.0)
RESAMPLE_COUNT = 1000

type Weights = NDArray[np.uint8]


@dataclass(frozen=True)
class Growth:
    """The growth of one statistic of a metric, with bootstrap intervals over trials.

    Attributes:
        level: The statistic at the horizon.
        exponent: b in t^b, from T^¾ to T.
        log_power: p in a + b·(log t)^p, from the increments before and after T^¾. It does not
            depend on a or b, so the cost of the first rounds cannot hide a faster growth.
        start: The checkpoint nearest T^¾.
        horizon: T.
        trial_count: The number of trials.
    """

    level: Estimate
    exponent: Estimate
    log_power: Estimate
    start: int
    horizon: int
    trial_count: int


def fit_growth(series: pd.DataFrame, metric: str, quantile: float | None = None) -> Growth:
    """Return the growth of a metric's mean, or of its `quantile`, in one series of a sweep."""
    checkpoints = np.unique(series.t)
    distances = np.abs(np.log(checkpoints) - np.outer(HORIZON_POWERS, np.log(checkpoints[-1])))
    window = checkpoints[distances.argmin(axis=1)]
    values = pivot_by_trial(series[series.t.isin(window)], metric)[window].to_numpy(float)
    statistic = _compute_mean if quantile is None else partial(_compute_quantile, level=quantile)
    weights = _draw_weights(len(values))
    first, middle, last = (statistic(column, weights) for column in values.T)

    log_t = np.log(window)
    # An increment smaller than one pull is not resolved, and would make the ratio arbitrary.
    resolution = series.gap.iloc[0] if metric in ("cost", "regret") else 1.0
    with np.errstate(all="ignore"):  # A metric of 0 has no exponent, nor has a single checkpoint.
        exponent = np.log(last / middle) / (log_t[2] - log_t[1])
        early_slope = np.maximum(middle - first, resolution) / (log_t[1] - log_t[0])
        late_slope = np.maximum(last - middle, 0) / (log_t[2] - log_t[1])
        # The slope against log t is proportional to (log t)^(p−1).
        log_ratio = np.log((log_t[2] + log_t[1]) / (log_t[1] + log_t[0]))
        log_power = np.maximum(0, 1 + np.log(late_slope / early_slope) / log_ratio)
    return Growth(
        level=_summarize_resamples(last),
        exponent=_summarize_resamples(exponent),
        log_power=_summarize_resamples(log_power),
        start=int(window[1]),
        horizon=int(window[2]),
        trial_count=len(values),
    )


@cache
def _draw_weights(trial_count: int) -> Weights:
    """Return how often each trial (column) occurs in each resample. Row 0 is the sample."""
    rng = np.random.default_rng(0)
    weights = np.ones((1 + RESAMPLE_COUNT, trial_count), np.uint8)
    for row in weights[1:]:
        row[:] = np.bincount(rng.integers(trial_count, size=trial_count), minlength=trial_count)
    return weights


def _compute_mean(values: FloatArray, weights: Weights) -> FloatArray:
    return np.einsum("j,ij->i", values, weights) / len(values)


def _compute_quantile(values: FloatArray, weights: Weights, level: float) -> FloatArray:
    """Return Parzen's mid-quantile, which is continuous in the distribution even for counts."""
    distinct, indices = np.unique(values, return_inverse=True)
    # A resample's quantile is within 3√n ranks (6 standard deviations or more) of the sample's,
    # so the values outside that window only need counting.
    levels = np.clip(level + np.array([-3, 3]) / len(values) ** 0.5, 0, 1)
    first, last = np.quantile(indices, levels, method="nearest") + np.array([-1, 1])
    in_window = (first <= indices) & (indices <= last)
    ranks = level * len(values) - weights.compress(indices < first, axis=1).sum(axis=1, dtype=int)
    distinct, indices = np.unique(values[in_window], return_inverse=True)
    quantiles = np.empty(len(weights))
    for resample, trial_weights in enumerate(weights.compress(in_window, axis=1)):
        counts = np.bincount(indices, trial_weights, len(distinct))
        mid_ranks = (counts.cumsum() - counts / 2)[counts > 0]
        quantiles[resample] = np.interp(ranks[resample], mid_ranks, distinct[counts > 0])
    return quantiles


def _summarize_resamples(values: FloatArray) -> Estimate:
    low, high = np.quantile(values[1:], [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY], method="nearest")
    # Rounding keeps a constant metric's exponent at 0, and not at -1e-17.
    return Estimate(*(np.round([values[0], low, high], 9) + 0.0).tolist())
