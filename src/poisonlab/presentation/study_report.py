"""The notebook and the report page of a block under `experiments:`."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from poisonlab.io.atomic import write_atomically
from poisonlab.presentation.tables import format_table

_INTRODUCTION = """# {name}

This notebook draws the figures and the table of `{name}`. The workflow replaces it when it
redraws them, so save it under another name before you edit it.

When you run it yourself, it displays the figures and writes no file. To save a figure, call
`figure.savefig("my_figure.pdf")`."""

_SETUP = """import pandas as pd

from poisonlab import plot_panels, summarize_trials
from poisonlab.presentation.notebook_io import NotebookIO

notebook = NotebookIO({name!r})
runs = pd.read_parquet("../{name}.parquet")
runs"""


def build_notebook(
    name: str, figures: Sequence[Mapping[str, Any]], by: Sequence[str], metrics: Sequence[str]
) -> dict[str, Any]:
    """Return a notebook that saves each figure, and leaves the table in the variable `summary`."""
    sources = [_SETUP.format(name=name)]
    for figure in figures:
        # `repr` keeps the user's text a literal.
        literals = {key: repr(value) for key, value in figure.items() if key != "name"}
        if where := figure.get("where"):
            items = (f"{key!r}: {_format_literal(value)}" for key, value in where.items())
            literals["where"] = f"{{{', '.join(items)}}}"
        arguments = "".join(f"    {key}={literal},\n" for key, literal in literals.items())
        sources.append(
            f"figure = plot_panels(\n    runs,\n{arguments})\n"
            f"notebook.save_figure(figure, {figure['name']!r})"
        )
    sources.append(f"summary = summarize_trials(runs, by={by!r}, metrics={metrics!r})\nsummary")
    cells: list[dict[str, Any]] = [
        {"cell_type": "markdown", "source": _INTRODUCTION.format(name=name)},
        *({"cell_type": "code", "source": source} for source in sources),
    ]
    return {
        "cells": [cell | {"id": f"cell-{i}", "metadata": {}} for i, cell in enumerate(cells)],
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def _format_literal(value: Any) -> str:
    return "float('inf')" if value == float("inf") else repr(value)


def write_report(
    directory: Path, study: Mapping[str, Any], summary: pd.DataFrame, versions: Mapping[str, str]
) -> None:
    """Write `directory`/report.html, with the figures in that directory embedded."""
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    images = [(directory / f"{figure['name']}.png").read_bytes() for figure in study["figures"]]
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        name=study["name"],
        figures=zip(
            study["figures"], (base64.b64encode(image).decode() for image in images), strict=True
        ),
        table=format_table(summary),
        has_capped_trials="capped_trials" in summary and summary.capped_trials.any(),
        caveats=study["caveats"],
        config=yaml.safe_dump(
            study["config"], default_flow_style=None, allow_unicode=True, sort_keys=False
        ),
        versions=versions,
    )
    with write_atomically(directory / "report.html") as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")
