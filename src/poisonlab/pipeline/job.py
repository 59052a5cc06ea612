"""The command line that every rule's script shares."""

import argparse
import atexit
import gc
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonlab.validation import InputError

if TYPE_CHECKING:
    import pandas as pd

Tables = Mapping[str, "pd.DataFrame"]


class Job(argparse.Namespace):
    """The parsed arguments of a script."""

    settings: dict[str, Any]
    input: list[Path]
    output: list[Path]
    threads: int


def run_job(main: Callable[[Job], Tables | None]) -> None:
    """Run `main`, and write each table that it returns to the output with that stem."""
    parser = argparse.ArgumentParser(
        description=sys.modules["__main__"].__doc__, fromfile_prefix_chars="@"
    )
    parser.add_argument("--settings", type=json.loads, default={}, help="a JSON object, or @FILE")
    parser.add_argument("--input", type=Path, nargs="*", default=[])
    parser.add_argument("--output", type=Path, nargs="+", required=True)
    parser.add_argument("--threads", type=int, default=1)
    job = parser.parse_args(namespace=Job())
    # Imports and compilation allocate many long-lived objects, and collecting them, during the job
    # and at exit, takes a tenth of a typical job's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        if (tables := main(job)) is not None:
            # Imported here, so that jobs without tables start without pandas.
            from poisonlab.pipeline.artifacts import write_artifact

            for path in job.output:
                write_artifact(tables[path.stem], path)
    except InputError as error:
        sys.exit(f"poisonlab: {error}")
