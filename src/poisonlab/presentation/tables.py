"""Tables as CSV for programs, and as formatted text for LaTeX, notebooks and the report."""

from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from docutils.core import publish_doctree

from poisonlab.io.atomic import write_atomically
from poisonlab.io.formulas import escape_formulas
from poisonlab.pipeline.location import get_workflow_root
from poisonlab.presentation.labels import format_spec
from poisonlab.presentation.latex import render_latex

SPEC_COLUMNS = ("learner", "attack", "defence")
MAX_DIGITS = 7


def format_cell(value: Any) -> str:
    """Return a cell's text: four significant digits for a float, and nothing for NA."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"
    return str(value)


def format_interval(value: float, low: float, high: float) -> str:
    """Return "value [low, high]" with 3 significant digits, or more if the limits need them.

    >>> format_interval(0.12345, 0.1, 0.2), format_interval(0.99964, 0.99961, 0.99968)
    ('0.123 [0.1, 0.2]', '0.9996 [0.9996, 0.9997]')
    """
    if pd.isna(value):
        return ""
    separating = (n for n in range(3, MAX_DIGITS) if f"{low:.{n}g}" != f"{high:.{n}g}")
    digit_count = next(separating, MAX_DIGITS)
    texts = [f"{float(f'{x:.{digit_count}g}'):.{MAX_DIGITS}g}" for x in (value, low, high)]
    return "{} [{}, {}]".format(*texts)


def format_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the text of each cell, for readers.

    Columns x, x_low and x_high become one, as "x [low, high]", and specs become labels.
    """
    cells = table.astype(object).map(format_cell)
    for name in [name for name in table if {f"{name}_low", f"{name}_high"} <= set(table)]:
        limits = [f"{name}_low", f"{name}_high"]
        cells[name] = [format_interval(*row) for row in table[[name, *limits]].to_numpy(float)]
        cells = cells.drop(columns=limits)
    labels = {name: cells[name].map(format_spec) for name in SPEC_COLUMNS if name in cells}
    return cells.assign(**labels).rename(columns=lambda name: str(name).replace("_", " "))


def render_csv(table: pd.DataFrame) -> str:
    """Return the table as CSV in which no text cell is a spreadsheet formula."""
    text = table.select_dtypes(exclude=["number", "bool"]).astype(object).fillna("").astype(str)
    escaped = table.assign(
        **{
            str(name): escape_formulas(pl.Series(column.tolist(), dtype=pl.String)).to_list()
            for name, column in text.items()
        }
    )
    return escaped.to_csv(index=False, float_format="%.8g", lineterminator="\n")


def read_caption(name: str) -> str:
    """Return workflow/report/`name`.rst as one line of plain text."""
    source = (get_workflow_root() / f"workflow/report/{name}.rst").read_text(encoding="utf-8")
    return " ".join(publish_doctree(source).astext().split())


def save_table(
    table: pd.DataFrame,
    directory: Path,
    name: str,
    caption: str | None = None,
    latex_table: pd.DataFrame | None = None,
) -> None:
    """Write `name`.csv, and `name`.tex with the label tab:`name`.

    Args:
        table: The rows.
        directory: The output directory.
        name: The stem of both files.
        caption: Plain text. The default is `read_caption(name)`.
        latex_table: A narrower table to typeset in place of `table`.
    """
    typeset = table if latex_table is None else latex_table
    numeric_columns = [str(name).replace("_", " ") for name in typeset.select_dtypes("number")]
    caption = read_caption(name) if caption is None else caption
    latex = render_latex(format_table(typeset), caption, f"tab:{name}", numeric_columns)
    for suffix, text in (("csv", render_csv(table)), ("tex", latex)):
        with write_atomically(directory / f"{name}.{suffix}") as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
