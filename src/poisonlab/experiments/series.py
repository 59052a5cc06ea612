"""Experiments that are a list of `simulate` calls. Each call's rows are one series."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonlab.bandits.run_config import RunConfig
from poisonlab.experiments.arguments import SimulateArguments
from poisonlab.experiments.base import Experiment

if TYPE_CHECKING:
    import pandas as pd

type SeriesRunner = Callable[[SimulateArguments, int, range, int], pd.DataFrame]


@dataclass(frozen=True)
class Series:
    """The arguments of one `simulate` call, and the columns that label its rows."""

    labels: dict[str, Any]
    arguments: SimulateArguments
    max_trials: int | None = None

    def limit_trials(self, trials: range) -> range:
        return range(trials.start, min(trials.stop, self.max_trials or trials.stop))


class SeriesExperiment(Experiment):
    """An experiment whose subclass defines `iter_series`. The workflow caches each series."""

    def iter_series(self) -> Iterator[Series]:
        raise NotImplementedError

    @cached_property
    def series(self) -> list[Series]:
        return list(self.iter_series())

    def iter_run_configs(self) -> Iterator[RunConfig]:
        return (series.arguments.run_config for series in self.series)

    def estimate_step_count(self, trials: range) -> float:
        if not any(self.iter_run_configs()):  # A subclass defers `series` until it runs.
            return super().estimate_step_count(trials)
        return sum(
            len(series.limit_trials(trials)) * series.arguments.horizon for series in self.series
        )

    def list_data_files(self) -> list[Path]:
        return list(
            dict.fromkeys(
                file for series in self.series for file in series.arguments.list_data_files()
            )
        )

    def run_trials(
        self,
        seed: int,
        trials: range,
        threads: int,
        run_series: SeriesRunner = SimulateArguments.run_trials,
    ) -> pd.DataFrame:
        import pandas as pd

        tables = []
        for index, series in enumerate(self.series):
            if series_trials := series.limit_trials(trials):
                table = run_series(series.arguments, seed, series_trials, threads)
                caveat = series.arguments.run_config.get_caveat() or ""
                labels = pd.DataFrame(
                    {"series": index, **series.labels, "caveat": caveat}, index=table.index
                )
                tables.append(pd.concat([table, labels], axis=1))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"series": []})
