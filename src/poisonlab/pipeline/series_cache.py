"""A cache of simulated trials, so that a larger grid or more trials compute only what is new."""

import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd

from poisonlab.experiments.arguments import SimulateArguments
from poisonlab.experiments.series import SeriesExperiment
from poisonlab.pipeline import cache_keys
from poisonlab.pipeline.artifacts import read_artifact, write_artifact
from poisonlab.validation import InputError


class SeriesCache:
    """Stores trials as `directory`/CODE_KEY/SERIES_KEY-SEED/START-STOP.parquet.

    Concurrent jobs can share a directory. Entries of any other `code_key` are deleted.
    """

    def __init__(self, directory: Path, code_key: str, experiment: SeriesExperiment) -> None:
        self.directory = directory / code_key
        for path in directory.glob("*"):
            if path != self.directory:
                shutil.rmtree(path, ignore_errors=True)
        # Hashed before any trial runs, so that an edit during the job cannot label old results.
        self.keys = {
            id(series.arguments): _compute_series_key(series.arguments)
            for series in experiment.series
        }

    def run_series(
        self, arguments: SimulateArguments, seed: int, trials: range, threads: int
    ) -> pd.DataFrame:
        """Return `arguments.run_trials(seed, trials, threads)`, simulating only missing trials."""
        key = f"{self.keys[id(arguments)]}-{seed}"
        directory = self.directory / key
        blocks = [range(*map(int, path.stem.split("-"))) for path in directory.glob("[0-9]*")]
        tables, start = [], trials.start
        while start < trials.stop:
            block = next((block for block in blocks if start in block), None)
            if block is None:
                later_starts = (block.start for block in blocks if block.start > start)
                block = range(start, min([trials.stop, *later_starts]))
            path, table = directory / f"{block.start}-{block.stop}.parquet", None
            with suppress(FileNotFoundError, InputError):  # A damaged block is recomputed.
                table = read_artifact(path)
            if table is None:
                table = arguments.run_trials(seed, block, threads)
                write_artifact(table, path)
                print(f"Simulated trials {block.start} to {block.stop - 1} of series {key}")
            row_count = len(table) // len(block)
            first, stop = ((trial - block.start) * row_count for trial in (start, trials.stop))
            tables.append(table.iloc[first:stop])
            start = block.stop
        return pd.concat(tables, ignore_index=True)


def _compute_series_key(arguments: SimulateArguments) -> str:
    sources = cache_keys.list_plugin_sources([arguments.run_config])
    return cache_keys.compute_key(
        arguments.model_dump(mode="json"), [*sources, *arguments.list_data_files()], ()
    )
