"""Our trials against published values. Each table has a z-score per value that our run covers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from poisonlab.analysis.references import load_reference
from poisonlab.analysis.trials import add_pull_columns, select_rows

RESAMPLE_COUNT = 2000
FIGURE_4_TRIALS = 100
# The caption of Zuo's Table 1 and the author's notebook say 10; the paper's text says 20.
ZUO_TRIALS = 10

# The components that do what the authors' scripts do, by the names in the reference files.
SCRIPT_LEARNERS = {"thompson-paper": "thompson-authors"}
SCRIPT_BASELINES = {"epsilon-greedy": "jun-greedy", "ucb": "jun-ucb-authors"}
# The Thompson attack with the constants of Zuo's Algorithm 5; the defaults are the notebook's.
ZUO_PAPER_ATTACK = "zuo-thompson:scale=4,log_scale=8"

_OFFLINE_STATISTICS: dict[str, Callable[..., Any]] = {
    "ratio_mean": np.mean,
    "ratio_sd": partial(np.std, ddof=1),
    "q05": partial(np.quantile, q=0.05),
    "median": np.median,
    "q95": partial(np.quantile, q=0.95),
}


def compare_online_scripts(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each mean in the output of the authors' online scripts."""
    reference, rows = load_reference("authors_online"), []
    runs = add_pull_columns(runs[runs.t.isin(reference.horizon)])
    for theirs in reference.replace({"learner": SCRIPT_LEARNERS}).itertuples():
        labels = {"learner": theirs.learner, "attack": theirs.attack, "gap": theirs.gap}
        ours = select_rows(runs, **labels, t=theirs.horizon)
        for metric in ("cost", "other_pulls") if len(ours) > 1 else ():
            comparison = _compare(ours[metric], getattr(theirs, f"{metric}_mean"), theirs.trials)
            rows.append(labels | {"horizon": theirs.horizon, "score": metric} | comparison)
    return _build_table(rows)


def compare_offline_scripts(attacks: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each statistic of the effort ratio in the authors' offline output."""
    rows = []
    for theirs in load_reference("authors_offline").itertuples():
        ours = select_rows(attacks, learner=theirs.learner).effort_ratio
        for name, statistic in _OFFLINE_STATISTICS.items() if len(ours) > 1 else ():
            comparison = _compare(ours, getattr(theirs, name), theirs.trials, statistic=statistic)
            rows.append({"learner": theirs.learner, "score": name} | comparison)
    return _build_table(rows)


def compare_figure_3(attacks: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each bin of Figure 3: the share of trials up to its upper edge.

    The tails hold too few trials for a normal approximation, so z is the quantile of the p-value
    of Fisher's exact test.
    """
    from scipy import stats  # Slow to import, and only this function needs it.

    rows = []
    for learner, bins in load_reference("published_figure_3").groupby("learner", sort=False):
        ours, total = select_rows(attacks, learner=learner).effort_ratio, bins.trials.sum()
        for edge, count in zip(bins.hi, bins.trials.cumsum(), strict=True) if len(ours) else ():
            our_count = (ours <= edge).sum()
            test = stats.fisher_exact([[count, total - count], [our_count, len(ours) - our_count]])
            shares = {"theirs": count / total, "ours": our_count / len(ours)}
            z = np.sign(shares["theirs"] - shares["ours"]) * stats.norm.isf(test.pvalue / 2)
            rows.append({"learner": learner, "ratio_up_to": edge, **shares, "z": z + 0.0})
    return _build_table(rows)


def load_figure_4() -> pd.DataFrame:
    """Return the mean costs of Figure 4, labelled with the components that the scripts run."""
    published = load_reference("published_figure_4")
    attacks = published.attack.mask(
        published.attack == "jun", published.learner.map(SCRIPT_BASELINES)
    )
    return published.assign(attack=attacks).replace({"learner": SCRIPT_LEARNERS})


def compare_figure_4(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each mean cost of Figure 4."""
    published, rows = load_figure_4(), []
    runs = runs[runs.t.isin(published.t)]
    for theirs in published.itertuples():
        labels = {name: getattr(theirs, name) for name in ("learner", "attack", "gap", "t")}
        if len(ours := select_rows(runs, **labels).cost) > 1:
            rows.append(labels | _compare(ours, theirs.cost, FIGURE_4_TRIALS, rounding=0.005))
    return _build_table(rows)


def compare_zuo_costs(runs: pd.DataFrame, thompson_attack: str = "zuo-thompson") -> pd.DataFrame:
    """Return a row for each cost in Zuo's Table 1, with this attack against Thompson sampling."""
    published, rows = load_reference("zuo_costs"), []
    runs = runs[runs.t.isin(published.horizon)]
    for theirs in published.replace({"attack": {"zuo-thompson": thompson_attack}}).itertuples():
        labels = {"attack": theirs.attack, "sigma": theirs.sigma, "gap": theirs.gap}
        if len(ours := select_rows(runs, **labels, t=theirs.horizon).cost) > 1:
            rows.append(labels | _compare(ours, theirs.cost, ZUO_TRIALS, rounding=0.05))
    return _build_table(rows)


def _compare(
    ours: pd.Series,
    theirs: float,
    their_trial_count: int,
    rounding: float = 0.0,
    statistic: Callable[..., Any] = np.mean,
) -> dict[str, float]:
    """Return their statistic less ours, beyond `rounding`, in standard errors of the difference."""
    sample = ours.to_numpy(float)
    value = statistic(sample)
    if statistic is np.mean:
        their_error = sample.std(ddof=1) / np.sqrt(their_trial_count)
    else:
        resamples = np.random.default_rng(0).choice(sample, (RESAMPLE_COUNT, their_trial_count))
        their_error = statistic(resamples, axis=1).std()
    error = their_error * np.sqrt(1 + their_trial_count / sample.size)
    difference = theirs - value - np.clip(theirs - value, -rounding, rounding)
    with np.errstate(divide="ignore"):
        z = difference / error if difference else 0.0
    return {"theirs": theirs, "ours": value, "standard_error": error, "z": z}


def _build_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows or {"z": []})
