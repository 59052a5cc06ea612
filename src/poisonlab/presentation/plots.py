"""Axes, curves, labels and legends that the figures share."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from poisonlab.presentation.labels import format_power_of_ten, format_spec
from poisonlab.presentation.style import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED, SKY

_ATTACK_COLOURS = {
    "none": GREY,
    "ace": BLUE,
    "oracle": GREEN,
    "jun-greedy": ORANGE,
    "jun-ucb": RED,
    "jun-ucb-authors": PURPLE,
}


def escape_mathtext(text: str) -> str:
    """Return `text` such that Matplotlib does not parse it as mathematics."""
    return text.replace("$", r"\$")


def format_label(spec: str) -> str:
    """Return the label of a spec, escaped for Matplotlib."""
    return escape_mathtext(format_spec(spec))


def get_attack_colours(attacks: Iterable[str]) -> dict[str, str]:
    """Return each attack's colour. A built-in attack has the same colour in every figure."""
    fallbacks = cycle([SKY, "black", *PALETTE])
    return {name: _ATTACK_COLOURS.get(name) or next(fallbacks) for name in dict.fromkeys(attacks)}


def create_panels(
    count: int,
    max_columns: int,
    panel_size: tuple[float, float],
    margin: float = 0.5,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and exactly `count` axes, on a grid with as few empty cells as possible.

    Args:
        count: The number of panels.
        max_columns: The most panels in a row.
        panel_size: Each panel's width and height, in inches.
        margin: Extra height for a legend or a shared label, in inches.
        options: Passed to `plt.subplots`.
    """
    row_count = ceil(count / max_columns)
    column_count = ceil(count / row_count)
    size = (column_count * panel_size[0], margin + row_count * panel_size[1])
    figure, grid = plt.subplots(row_count, column_count, figsize=size, squeeze=False, **options)
    for index in range(count, grid.size):
        grid.flat[index].remove()
        grid.flat[index - column_count].tick_params(labelbottom=True)
    return figure, list(grid.flat[:count])


def draw_curve(axes: Axes, curve: pd.DataFrame, colour: str, **line_options: Any) -> None:
    """Draw column `value` against the index, with a band from `low` to `high`."""
    axes.fill_between(curve.index, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(curve.index, curve.value, color=colour, **line_options)


def set_log_axis(axes: Axes, name: str, tick_count: int = 4) -> None:
    """Make axis "x" or "y" logarithmic, with few enough ticks for a small panel."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(LogLocator(numticks=tick_count))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: format_power_of_ten(value)))


def add_legend(figure: Figure, lines: Mapping[str, Mapping[str, Any]], column_count: int) -> None:
    """Add a legend above the panels, from each label's `Line2D` options."""
    figure.legend(
        handles=[Line2D([], [], **options) for options in lines.values()],
        labels=list(map(escape_mathtext, lines)),
        loc="outside upper center",
        ncols=column_count,
        columnspacing=1,
        handlelength=1.8,
    )


def format_compact(value: float) -> str:
    """Return about four characters, for a heat map's cell.

    >>> [format_compact(value) for value in (0, 0.564, 123, 999, 49_876, 3.2e14)]
    ['0', '0.56', '120', '1k', '50k', '3e14']
    """
    rounded = float(f"{value:.2g}")
    if rounded >= 1e6:
        return f"{value:.0e}".replace("e+0", "e").replace("e+", "e")
    return f"{rounded / 1000:g}k" if rounded >= 1000 else f"{rounded:g}"
