"""Plots the costs of an audit. Users' ids are drawn as text, never as mathematics."""

from pathlib import Path
from textwrap import fill

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from poisonlab.auditing.result import UPPER_BOUND, Report
from poisonlab.io.table import format_texts
from poisonlab.presentation.style import BLUE, GREY, PAGE_WIDTH, STYLE, save_figure

MAX_BARS, MAX_LABEL_LENGTH = 40, 32
COST_LABELS = {
    "flip": "Records changed",
    "add": "Records added",
    "shift": "Size of the shift, ‖ε‖₂",
}


def plot_report(report: Report, learner_spec: str, path: Path) -> None:
    """Plot each target's cost or, for many experiments, the distribution of their lowest costs."""
    with mpl.rc_context({**STYLE, "text.parse_math": False, "text.usetex": False}):  # type: ignore[dict-item]
        figure = Figure()
        axes = figure.subplots()
        if report.experiments[-1] == 0:
            title = _draw_targets(axes, report)
            height = 1.1 + 0.16 * min(len(report.targets), MAX_BARS)
        else:
            title, height = _draw_experiments(axes, report), 2.8
        qualifier = " (upper bound)" if UPPER_BOUND in report.columns["status"] else ""
        axes.set_xlabel(COST_LABELS[report.columns["edit"][0]] + qualifier)
        # Matplotlib's own wrapping would parse the title as mathematics.
        figure.suptitle(fill(f"{learner_spec} {title}", 75), fontsize="medium")
        figure.set_size_inches(0.75 * PAGE_WIDTH, height)
        save_figure(figure, path)


def _draw_targets(axes: Axes, report: Report) -> str:
    columns = {name: values[:MAX_BARS] for name, values in report.columns.items()}
    is_count, lengths = columns["edit"][0] != "shift", np.nan_to_num(report.costs[:MAX_BARS])
    bars = axes.barh(np.arange(len(lengths)), lengths, color=BLUE)
    labels = [
        status if cost is None else format(cost, "," if is_count else ".3g")
        for cost, status in zip(columns["cost"], columns["status"], strict=True)
    ]
    axes.bar_label(bars, labels, padding=2, fontsize="small", color=GREY)
    axes.set_yticks(np.arange(len(lengths)), map(_format_label, columns["target"]))
    axes.set_ylim(len(lengths) - 0.4, -0.6)
    axes.set_xlim(0, 1.15 * lengths.max() or 1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=is_count))
    target_count = len(report.targets)
    is_truncated = target_count > MAX_BARS
    axes.set_ylabel("Target" + f" (the cheapest {MAX_BARS} of {target_count:,})" * is_truncated)
    return (
        f"now favours arm {_format_label(columns['current'][0])}: the cost of changing its choice"
    )


def _draw_experiments(axes: Axes, report: Report) -> str:
    costs = np.sort(report.costs[report.find_cheapest_rows()])
    is_answered = [arm is not None for arm in report.columns["current"]]
    experiment_count = len(set(report.experiments[is_answered]))
    shares = np.arange(len(costs) + 1) / experiment_count
    axes.step(np.append(costs[:1], costs), shares if len(costs) else [], where="post", color=BLUE)
    if len(costs) and costs[-1] > 30 * costs[0] > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("Experiments overturned within this cost")
    axes.grid(linewidth=0.3)
    return f"on {experiment_count:,} experiments: the cheapest edit of each"


def _format_label(arm: object) -> str:
    [text] = format_texts([arm])
    return text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 1] + "…"
