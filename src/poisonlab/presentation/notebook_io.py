"""A notebook's interface to the pipeline: artifacts in, figures and tables out."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from poisonlab.analysis.trials import drop_capped_checkpoints
from poisonlab.pipeline.artifacts import read_artifact
from poisonlab.presentation.style import save_figure, use_style
from poisonlab.presentation.tables import format_table, save_table


class NotebookIO:
    """Reads from $POISONLAB_RESULTS, and writes under $POISONLAB_OUTPUT.

    Only the workflow sets the second, so a notebook opened in JupyterLab displays its figures and
    overwrites none.
    """

    def __init__(self, part: str) -> None:
        self.part = part
        self.results_directory = Path(os.environ.get("POISONLAB_RESULTS", "../results"))
        output = os.environ.get("POISONLAB_OUTPUT")
        self.output_directory = Path(output) if output else None
        use_style()

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the run that produced the artifacts."""
        return json.loads((self.results_directory / self.part / "settings.json").read_bytes())

    def load_artifact(self, name: str) -> pd.DataFrame:
        """Return the table `name`, as in "paper/online", without its capped checkpoints."""
        return drop_capped_checkpoints(read_artifact(self.results_directory / f"{name}.parquet"))

    def save_figure(self, figure: Figure, name: str) -> None:
        """Display and close `figure`, and write it as `name`.png and `name`.pdf."""
        if self.output_directory is None:
            display(figure)
        else:
            png_path = self.output_directory / self.part / f"{name}.png"
            save_figure(figure, png_path)
            # Solving the layout again would double the time for the PDF.
            figure.set_layout_engine("none")
            save_figure(figure, png_path.with_suffix(".pdf"))
            display(Image(png_path, retina=True))
        plt.close(figure)

    def save_table(self, table: pd.DataFrame, name: str, csv_only: Collection[str] = ()) -> None:
        """Display `table`, and write `name`.csv and, without the columns `csv_only`, `name`.tex."""
        if self.output_directory is not None:
            omitted = [column + suffix for column in csv_only for suffix in ("", "_low", "_high")]
            latex_table = table.drop(columns=omitted, errors="ignore")
            save_table(table, self.output_directory / "tables", name, latex_table=latex_table)
        with pd.option_context("display.max_colwidth", None):
            display(format_table(table))
