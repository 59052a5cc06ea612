"""Executes a notebook in this process, which saves starting a kernel and repeating its imports."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib as mpl
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from poisonlab.io.atomic import write_atomically


def execute_notebook(notebook: dict[str, Any]) -> dict[str, Any]:
    """Run the code cells of `notebook`, store their outputs in it, and return its variables.

    Raises:
        Exception: Whatever a cell raises.
    """
    mpl.use("agg")
    code_cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    with TemporaryDirectory() as directory:
        config = Config(HistoryManager={"enabled": False})
        shell = InteractiveShell.instance(config=config, ipython_dir=directory)
        for count, cell in enumerate(code_cells, 1):
            # With the trap already entered, `run_cell` keeps the capturing display hook.
            with shell.display_trap, capture_output() as captured:
                result = shell.run_cell("".join(cell["source"]))
            result.raise_error()
            streams = {"stdout": captured.stdout, "stderr": captured.stderr}
            cell["execution_count"] = count
            cell["outputs"] = [
                {"output_type": "stream", "name": name, "text": text}
                for name, text in streams.items()
                if text
            ] + [
                {"output_type": "display_data", "data": output.data, "metadata": output.metadata}
                for output in captured.outputs
            ]
    return shell.user_ns


def write_notebook(notebook: dict[str, Any], path: Path) -> None:
    """Write `notebook` atomically."""
    with write_atomically(path) as temporary_path:
        text = json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True)
        temporary_path.write_text(text + "\n", encoding="utf-8")
