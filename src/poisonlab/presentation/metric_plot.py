"""Plots of a metric against a swept name or time, from a table of `simulate`."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from poisonlab.analysis.summary import summarize_trials, to_names, validate_columns
from poisonlab.presentation.fonts import list_font_families, validate_glyphs
from poisonlab.presentation.labels import format_spec
from poisonlab.presentation.plots import add_legend, create_panels, escape_mathtext, set_log_axis
from poisonlab.presentation.style import COLUMN_WIDTH, PAGE_WIDTH, PALETTE, STYLE
from poisonlab.validation import InputError, make_value_error

_COLUMN_LABELS = {
    "t": "Round t",
    "cost": "Attack cost",
    "target_share": "Target's share of pulls",
    "alarm_share": "Share of trials with an alarm",
    "injection_count": "Injected records",
    "sigma": "σ",
    "delta": "δ",
}
_SPEC_COLUMNS = ("learner", "attack", "defence")
_MARKERS = "osD^vPX"
_LINE_STYLES = ("-", "--", ":", "-.")
# The mean advance of a legend's character, and the width of its handle, in inches.
_CHARACTER_WIDTH, _HANDLE_WIDTH = 0.058, 0.36


def plot_metric(
    table: pd.DataFrame,
    x: str = "t",
    y: str = "cost",
    hue: str | Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    statistic: str = "mean",
    xscale: str | None = None,
    yscale: str = "linear",
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    labels: Mapping[Any, str] | None = None,
) -> Axes:
    """Draw a metric's estimate over the trials, with its 95% interval.

    A point at which a trial is capped is omitted, and a note on the axes says so.

    Args:
        table: The rows of `simulate`, or of several calls with columns that identify them.
        x: "t" for curves over time, or a column, which is then drawn at the horizon.
        y: A column, or `target_share` or `alarm_share`.
        hue: The columns that select a line.
        ax: The axes to draw on. The default is a new figure, as wide as a paper's column.
        statistic: "mean" or "median".
        xscale, yscale: "linear" or "log". The default is "log" for "t", and otherwise "linear".
        xlabel, ylabel, title: Plain text.
        labels: The text to show for a column's name or for a value.

    Returns:
        The axes.

    Raises:
        InputError: If a column is unknown, or a line would pool trials of different calls.

    >>> from poisonlab import Gaussian, simulate
    >>> runs = simulate(Gaussian([1.0, 0.0], sigma=0.1), "ucb", "ace", horizon=1000)
    >>> plot_metric(runs, y="target_share").get_xscale()
    'log'
    """
    if ax is None:
        options: dict[str, Any] = {
            "xscale": xscale,
            "yscale": yscale,
            "xlabel": xlabel,
            "ylabel": ylabel,
        }
        return plot_panels(
            table, x, y, hue, statistic=statistic, title=title, labels=labels, **options
        ).axes[0]
    plot = _Plot(table, x, y, to_names(hue), [], statistic, labels)
    plot.draw_panel(ax, plot.summary, xscale, yscale)
    ax.set_xlabel(escape_mathtext(plot.format_column(x) if xlabel is None else xlabel))
    ax.set_ylabel(escape_mathtext(plot.format_metric() if ylabel is None else ylabel))
    if title:
        ax.set_title(escape_mathtext(title))
    if plot.hue:
        ax.legend()
    return ax


def plot_panels(
    table: pd.DataFrame,
    x: str = "t",
    y: str = "cost",
    hue: str | Sequence[str] | None = None,
    *,
    panels: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    statistic: str = "mean",
    xscale: str | None = None,
    yscale: str = "linear",
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    labels: Mapping[Any, str] | None = None,
    font: str | None = None,
) -> Figure:
    """Draw `plot_metric` in one or more panels of a new figure that is sized for a paper.

    Args:
        table, x, y, hue, statistic, xscale, yscale, xlabel, ylabel, title, labels: As in
            `plot_metric`.
        panels: The columns that select a panel.
        where: The only value to draw of some columns.
        font: An installed font family, for characters that DejaVu Sans lacks.

    Returns:
        The figure, 3.25 inches wide for one panel and otherwise 6.75.

    Raises:
        InputError: As `plot_metric` does, or if `font` is not installed.
    """
    where, panel_names = where or {}, to_names(panels)
    validate_glyphs("", font)
    validate_columns(table, list(where))
    for name, value in where.items():
        if not (selected := table[name] == value).any():
            raise InputError(f"where: no row has {name}={value!r}")
        table = table[selected]
    plot = _Plot(table, x, y, to_names(hue), panel_names, statistic, labels)
    groups = _split_table(plot.summary, panel_names)
    # With several names, each row holds the values of the last one.
    max_columns = plot.summary[panel_names[-1]].nunique() if len(panel_names) > 1 else 4
    max_columns = max_columns if 2 <= max_columns <= 4 else 4
    width = COLUMN_WIDTH if len(groups) == 1 else PAGE_WIDTH
    if title is None:
        title = plot.format_values(list(where), list(where.values()))
    with mpl.rc_context(STYLE | {"font.family": list_font_families(font)}):  # type: ignore[arg-type]
        figure, axes = create_panels(len(groups), max_columns, (1, 1), sharex=True, sharey=True)
        row_count, column_count = axes[0].get_subplotspec().get_geometry()[:2]  # type: ignore[union-attr]
        title_length = int(0.8 * width / column_count / _CHARACTER_WIDTH)
        for ax, (values, summary) in zip(axes, groups.items(), strict=True):
            plot.draw_panel(ax, summary, xscale, yscale)
            lines = plot.format_values(panel_names, values, "\n").splitlines()
            wrapped = "\n".join(fill(line, title_length, break_long_words=False) for line in lines)
            ax.set_title(escape_mathtext(wrapped))
        texts = (
            escape_mathtext(plot.format_column(x) if xlabel is None else xlabel),
            escape_mathtext(plot.format_metric() if ylabel is None else ylabel),
        )
        if len(axes) == 1:
            axes[0].set(xlabel=texts[0], ylabel=texts[1])
        else:
            figure.supxlabel(texts[0], fontsize="medium")
            figure.supylabel(texts[1], fontsize="medium")
        height = 0.55 + row_count * (1.5 + 0.12 * len(panel_names))
        height += plot.add_heading(figure, title, width)
        figure.set_size_inches(width, height)
    return figure


class _Plot:
    """The estimates of one figure, with the line styles and x positions that its panels share."""

    def __init__(
        self,
        table: pd.DataFrame,
        x: str,
        y: str,
        hue: list[str],
        panels: list[str],
        statistic: str,
        labels: Mapping[Any, str] | None,
    ) -> None:
        self.x, self.y, self.hue, self.statistic = x, y, hue, statistic
        self.labels = {str(key): text for key, text in (labels or {}).items()}
        self.summary = summarize_trials(
            table, list(dict.fromkeys([*panels, *hue, x])), y, statistic
        )
        positions = self.summary[x]
        is_numeric = positions.dtype.kind in "iuf"
        self.is_categorical = not (is_numeric and np.isfinite(positions).all())
        self.categories = list((positions.sort_values() if is_numeric else positions).unique())
        self.is_ordered = is_numeric
        self.styles: dict[tuple[Any, ...], dict[str, Any]] = {
            values: {
                "color": PALETTE[index % len(PALETTE)],
                "linestyle": _LINE_STYLES[(index if x == "t" else index // len(PALETTE)) % 4],
                "marker": "" if x == "t" and len(self.categories) > 1 else _MARKERS[index % 7],
            }
            for index, values in enumerate(_split_table(self.summary, hue))
        }

    def format_column(self, name: str) -> str:
        default = _COLUMN_LABELS.get(name) or name[:1].upper() + name[1:].replace("_", " ")
        return self.labels.get(name, default)

    def format_metric(self) -> str:
        is_median = self.statistic == "median" and self.y not in self.labels
        return self.format_column(self.y) + " (median)" * is_median

    def format_value(self, name: str, value: Any) -> str:
        text = f"{value:.10g}".replace("inf", "∞") if isinstance(value, float) else str(value)
        default = " + ".join(map(format_spec, text.split(" + "))) if name in _SPEC_COLUMNS else text
        return self.labels.get(text, self.labels.get(str(value), default))

    def format_values(self, names: list[str], values: Sequence[Any], separator: str = ", ") -> str:
        """Return a line's or panel's label. A value that is not self-explanatory gets its name."""
        parts = []
        for name, value in zip(names, values, strict=True):
            text = self.format_value(name, value)
            if text not in self.labels.values() and (value == "none" or not isinstance(value, str)):
                column = self.labels.get(name) or _COLUMN_LABELS.get(name, name.replace("_", " "))
                text = f"No {column}" if value == "none" else f"{column} = {text}"
            parts.append(text)
        return separator.join(parts)

    def draw_panel(self, ax: Axes, summary: pd.DataFrame, xscale: str | None, yscale: str) -> None:
        xscale = xscale or ("log" if self.x == "t" else "linear")
        for values, line in _split_table(summary, self.hue).items():
            self._draw_line(ax, line.sort_values(self.x) if self.is_ordered else line, values)
        if self.is_categorical:
            ticks = [escape_mathtext(self.format_value(self.x, value)) for value in self.categories]
            is_crowded = sum(map(len, ticks)) > 24
            slanted: dict[str, Any] = (
                {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
            )
            ax.set_xticks(range(len(ticks)), ticks, **slanted)
            ax.set_xlim(-0.5, len(ticks) - 0.5)
        else:
            _set_scale(ax, "x", xscale, self.summary[self.x])
        _set_scale(ax, "y", yscale, self.summary[self.y])
        if "capped_trials" in summary and summary.capped_trials.any():
            note = "Points with capped trials are omitted"
            ax.text(0.02, 0.98, note, transform=ax.transAxes, va="top", fontsize="x-small")

    def _draw_line(self, ax: Axes, line: pd.DataFrame, values: tuple[Any, ...]) -> None:
        style = self.styles[values]
        # Matplotlib leaves a label that starts with an underscore out of the legend.
        label = escape_mathtext(self.format_values(self.hue, values))
        label = " " + label if label.startswith("_") else label
        estimate, low, high = (line[self.y + suffix] for suffix in ("", "_low", "_high"))
        positions = line[self.x].to_numpy()
        if self.is_categorical:
            offset = (list(self.styles).index(values) + 0.5) / len(self.styles) - 0.5
            positions = np.array(list(map(self.categories.index, positions))) + 0.5 * offset
        if not self.is_ordered:
            style = style | {"linestyle": ""}
        ax.plot(positions, estimate, label=label, **style)
        # An unbounded interval, as that of a single trial, is not drawn.
        low, high = (limit.where(np.isfinite(low + high)) for limit in (low, high))
        if style["marker"]:
            ax.vlines(positions, low, high, color=style["color"], linewidth=0.8)
        else:
            ax.fill_between(positions, low, high, color=style["color"], alpha=0.2, linewidth=0)

    def add_heading(self, figure: Figure, title: str, width: float) -> float:
        """Add the title and the legend above the panels, and return their height in inches."""
        if not self.hue:
            if title:
                figure.suptitle(escape_mathtext(title), fontsize="medium")
            return 0.2 * bool(title)
        lines = {
            self.format_values(self.hue, values): style for values, style in self.styles.items()
        }
        entry_width = _HANDLE_WIDTH + _CHARACTER_WIDTH * max(map(len, lines))
        row_count = -(-len(lines) // max(1, int(width / entry_width)))
        add_legend(figure, lines, -(-len(lines) // row_count))
        if title:
            figure.legends[0].set_title(escape_mathtext(title))
        return 0.1 + 0.15 * row_count + 0.2 * bool(title)


def _split_table(table: pd.DataFrame, names: list[str]) -> dict[tuple[Any, ...], pd.DataFrame]:
    return dict(iter(table.groupby(names, sort=False, dropna=False))) if names else {(): table}


def _set_scale(ax: Axes, name: str, scale: str, values: pd.Series) -> None:
    if scale not in ("linear", "log"):
        raise make_value_error(f"{name}scale", scale, "'linear' or 'log'")
    magnitudes = values[values.abs() > 0].abs()
    if scale == "linear" or magnitudes.empty:
        is_integer = name == "x" and values.dtype.kind in "iu"
        getattr(ax, f"{name}axis").set_major_locator(
            MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_integer)
        )
    elif (values <= 0).any():
        # A log axis would silently drop the zeros.
        threshold = 10 ** np.floor(np.log10(magnitudes.min()))
        getattr(ax, f"set_{name}scale")("symlog", linthresh=threshold, linscale=0.5)
    elif magnitudes.max() >= 100 * magnitudes.min():
        set_log_axis(ax, name, tick_count=6)
    else:
        getattr(ax, f"set_{name}scale")("log")
