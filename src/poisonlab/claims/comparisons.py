"""The `expected`, `measured` and `verdict` fields for comparisons that several modules make."""

from collections.abc import Mapping
from typing import Any, TypedDict

import pandas as pd

from poisonlab.analysis.growth import Growth, fit_growth
from poisonlab.analysis.intervals import Estimate
from poisonlab.claims.rules import (
    Thresholds,
    Verdict,
    VerdictRules,
    combine_verdicts,
    judge_at_least,
    judge_less,
)
from poisonlab.presentation.labels import format_power_of_ten


class Outcome(TypedDict):
    """The fields of a `Claim` that a rule determines."""

    expected: str
    measured: str
    verdict: Verdict


def has_settings(block: Mapping[str, Any], settings: Mapping[str, Any]) -> bool:
    """Return whether an experiment's config `block` has each of a source's `settings`."""
    return all(block.get(key) == value for key, value in settings.items())


def evaluate_agreement(
    table: pd.DataFrame, value_count: int, is_comparable: bool, rules: VerdictRules
) -> Outcome:
    """Judge a table of `analysis.agreement`.

    Args:
        table: The z-scores of the published values that the run covers.
        value_count: The number of published values. One that the run omits cannot be confirmed.
        is_comparable: Whether the run has the source's settings.
        rules: The verdict rules.
    """
    critical_z = rules.compute_critical_z(value_count)
    measured = f"{(table.z.abs() <= critical_z).sum()} of {value_count} values agree"
    if len(table):
        measured += f"; the largest |z| is {table.z.abs().max():.2f}"
    if len(table) < value_count:
        measured += f"; the run covers only {len(table)}"
    verdict = rules.judge_agreement(table.z.reset_index(drop=True).reindex(range(value_count)))
    return {
        "expected": f"allowing for both trial counts, every |z| is at most {critical_z:.2f} "
        f"(Bonferroni at {100 * rules.false_alarm_rate:g}%)",
        "measured": measured if is_comparable else f"{measured}; the settings are not the source's",
        "verdict": verdict if is_comparable else Verdict.INCONCLUSIVE,
    }


def evaluate_order(pairs: Mapping[str, tuple[Estimate, Estimate]]) -> Outcome:
    """Judge that the first mean of each labelled pair is less than the second."""
    return {
        "expected": "in each comparison, the first mean's interval lies below the second's",
        "measured": "; ".join(f"{label}: {a} against {b}" for label, (a, b) in pairs.items()),
        "verdict": combine_verdicts(judge_less(*pair) for pair in pairs.values()),
    }


def evaluate_equivalence(
    pairs: Mapping[str, tuple[Estimate, Estimate]], rules: VerdictRules
) -> Outcome:
    """Judge that the first estimate of each labelled pair is near the second."""
    return {
        "expected": f"the intervals put each value within {rules.tolerance:.0%} of its reference",
        "measured": "; ".join(f"{label}: {a} against {b}" for label, (a, b) in pairs.items()),
        "verdict": combine_verdicts(rules.judge_equivalence(*pair) for pair in pairs.values()),
    }


def evaluate_probability(share: Estimate, threshold: float, detail: str) -> Outcome:
    """Judge that an event, which occurs in `share` of the trials, has probability ≥ `threshold`."""
    return {
        "expected": f"it holds in a share of trials whose interval is above {threshold:g}",
        "measured": f"{share:.4f} {detail}",
        "verdict": judge_at_least(share, threshold),
    }


def fit_by_gap(runs: pd.DataFrame, metric: str, quantile: float | None) -> dict[float, Growth]:
    """Return the growth of one pairing's mean, or of its `quantile`, at each gap."""
    return {gap: fit_growth(series, metric, quantile) for gap, series in runs.groupby("gap")}


def describe_statistic(quantile: float | None) -> str:
    """Return "mean", or a phrase such as "90% quantile"."""
    return "mean" if quantile is None else f"{100 * quantile:g}% quantile"


def evaluate_logarithmic(
    fits: Mapping[float, Growth], quantity: str, rules: VerdictRules
) -> Outcome:
    """Judge that `quantity`, such as "the mean cost", is O(log T) at every gap."""
    symbol = f"the power p in a + b·(log t)^p, for {quantity}"
    return _evaluate_growth(fits, "log_power", symbol, rules.log_power, rules.min_horizon)


def evaluate_sublinear(fits: Mapping[float, Growth], quantity: str, rules: VerdictRules) -> Outcome:
    """Judge that `quantity`, such as "the mean of the other arms' pulls", is o(T) at every gap."""
    symbol = f"the exponent of t, for {quantity}"
    return _evaluate_growth(fits, "exponent", symbol, rules.exponent, rules.min_horizon)


def _evaluate_growth(
    fits: Mapping[float, Growth], field: str, symbol: str, thresholds: Thresholds, min_horizon: int
) -> Outcome:
    verdicts, measurements = [], []
    for gap, growth in fits.items():
        is_long = growth.horizon >= min_horizon
        estimate = getattr(growth, field)
        verdict = thresholds.judge_estimate(estimate)
        remark = "" if is_long else "; the horizon is too short"
        if is_long and verdict is Verdict.INCONCLUSIVE and estimate.low > thresholds.confirm:
            remark = "; too fast to confirm, but not surely past the threshold that refutes"
        verdicts.append(verdict if is_long else Verdict.INCONCLUSIVE)
        power = f"p = {growth.log_power:.2f}, " if field == "log_power" else ""
        measurements.append(
            f"Δ={gap:g}: {power}exponent {growth.exponent:.3f}, reaching {growth.level} at "
            f"T={format_power_of_ten(growth.horizon)} ({growth.trial_count:,} trials{remark})"
        )
    return {
        "expected": f"{symbol}: an interval below {thresholds.confirm:g} confirms it, and one "
        f"above {thresholds.refute:g} refutes it",
        "measured": "; ".join(measurements),
        "verdict": combine_verdicts(verdicts),
    }
