"""One colour-blind-safe style, sized for a two-column paper."""

from pathlib import Path

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from poisonlab.io.atomic import write_atomically

# Widths in inches, of one column and of both.
COLUMN_WIDTH, PAGE_WIDTH = 3.25, 6.75

# The palette of Okabe and Ito, less its yellow, which is faint on white.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#555555",
)

STYLE = {
    "axes.labelsize": 8,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8,
    "figure.constrained_layout.use": True,
    "figure.figsize": (COLUMN_WIDTH, 2.3),
    "font.size": 8,
    "image.cmap": "cividis",
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "savefig.dpi": 200,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


def use_style() -> None:
    """Apply the style over Matplotlib's defaults, so that a user's own settings cannot leak in."""
    mpl.rcdefaults()
    mpl.rcParams.update(STYLE)  # type: ignore[arg-type]


def save_figure(figure: Figure, path: str | Path) -> None:
    """Save a figure in the format of the path's suffix, with the same bytes every time."""
    undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
    with write_atomically(path) as temporary_path, mpl.rc_context({"svg.hashsalt": "poisonlab"}):
        figure.savefig(temporary_path, metadata=undated.get(temporary_path.suffix))
