"""The share of anomalies that a detector admits, against the attacker's budget."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# The axis ends here, since one extreme outlier could otherwise stretch it to 10³⁰⁰.
MAX_PLOTTED_BUDGET = 1e12


def plot_admitted_share(
    result: pd.DataFrame, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw the share of anomalies that can each be admitted with at most a given budget.

    Args:
        result: The table from `audit_detector`. Lower bounds are drawn as a dotted continuation.
        ax: The axes to draw on. Defaults to a new pyplot figure.
        label: The curve's legend label.

    Returns:
        The axes.
    """
    from matplotlib.ticker import PercentFormatter

    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots()[1]
    counts = result["point_count"].to_numpy()
    is_attained = (result["status"] != "lower bound").to_numpy()
    steps = np.unique(counts[(counts > 1) & (counts <= MAX_PLOTTED_BUDGET)])
    budgets = np.concatenate([[1], steps, [MAX_PLOTTED_BUDGET]])
    # The axis also covers the curves that it has already.
    right = max(min(10 * steps.max(initial=1), MAX_PLOTTED_BUDGET), ax.get_xlim()[1])
    attained, possible = (
        np.searchsorted(np.sort(subset), budgets, side="right") / len(counts)
        for subset in (counts[is_attained], counts)
    )
    (line,) = ax.step(budgets, attained, where="post", label=label)
    if (possible > attained).any():
        ax.step(budgets, possible, where="post", color=line.get_color(), linestyle=":")
    ax.set(xscale="log", xlabel="poison points", ylabel="anomalies admitted", ylim=(0, 1.02))
    ax.set_xlim(1, right)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax
