"""Experiments that join several parameter sweeps in one artifact."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from poisonlab.bandits.run_config import RunConfig
from poisonlab.experiments.base import Horizon
from poisonlab.experiments.parameter_sweep import ParameterSweep
from poisonlab.experiments.series import Series, SeriesExperiment


class CaseExperiment(SeriesExperiment):
    """Named sweeps, each of which overrides `defaults`. Only the horizon is reported."""

    kind: ClassVar = "cases"

    horizon: Horizon = Field(description="The rounds in a trial, unless a case has its own.")
    defaults: dict[str, Any] = Field({}, description="Arguments of `simulate` for every case.")
    cases: Annotated[dict[str, dict[str, Any]], Field(min_length=1)] = Field(
        description="For each name, arguments of `simulate` in which lists are swept."
    )

    def select_cases(self) -> dict[str, dict[str, Any]]:
        """Return the cases to run."""
        return self.cases

    def iter_series(self) -> Iterator[Series]:
        shared = {"trials": self.trials, "horizon": self.horizon, "checkpoints": []} | self.defaults
        for name, overrides in self.select_cases().items():
            for series in ParameterSweep.model_validate(shared | overrides).series:
                arguments = series.arguments
                means = arguments.arms.reward_model.means
                target = arguments.run_config.target
                labels = {
                    "case": name,
                    "arms": arguments.arms.name or arguments.arms.model,
                    "rival_mean": max(means[:target] + means[target + 1 :]),
                    "target_mean": means[target],
                    "noise": arguments.arms.reward_model.get_default_sigma(),
                    "learner": arguments.learner,
                    "attack": arguments.attack,
                    "batch_size": arguments.batch_size,
                    "corruption_probability": arguments.corruption_probability,
                }
                yield Series(labels, arguments)


class LibraryExperiment(CaseExperiment):
    """Cases whose learners come from river and MABWiser.

    Importing those takes seconds, so the cases are validated when they run, and not whenever the
    config is read. MABWiser is optional: without it, the case named "mabwiser" has no rows.
    """

    kind: ClassVar = "libraries"
    libraries: ClassVar = tuple(filter(find_spec, ("river", "mabwiser")))

    def select_cases(self) -> dict[str, dict[str, Any]]:
        missing = {"mabwiser"} - set(self.libraries)
        return {name: case for name, case in self.cases.items() if name not in missing}

    def iter_run_configs(self) -> Iterator[RunConfig]:
        return iter(())

    def list_data_files(self) -> list[Path]:
        return []
