"""The base class of experiments, and the field types that they share."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from poisonlab import experiments
from poisonlab.bandits.base import Attack, Defence, Learner
from poisonlab.bandits.component import Component
from poisonlab.bandits.run_config import MAX_HORIZON, RunConfig
from poisonlab.config_model import ConfigModel, Count, Natural, Number

if TYPE_CHECKING:
    import pandas as pd

_kinds: dict[str, type[Experiment]] = {}

# The work of a job of a few seconds.
DEFAULT_STEP_COUNT = 10**8


def _make_spec_validator(role: type[Component]) -> AfterValidator:
    return AfterValidator(lambda spec: role.parse(spec) and spec)


Delta = Annotated[Number, Field(gt=0, lt=0.5)]
ArmCount = Annotated[Natural, Field(ge=2)]
Horizon = Annotated[Count, Field(le=MAX_HORIZON)]
LearnerSpec = Annotated[str, _make_spec_validator(Learner)]
AttackSpec = Annotated[str, _make_spec_validator(Attack)]
DefenceSpec = Annotated[str, _make_spec_validator(Defence)]


class Experiment(ConfigModel):
    """A config block that produces one artifact. A block selects a subclass by its `kind`."""

    kind: ClassVar[str]
    # What its results depend on, apart from the modules of its class and base classes: paths in
    # the package, and distributions other than `cache_keys.NUMERICAL_LIBRARIES`.
    source_paths: ClassVar[tuple[str, ...]] = ("bandits",)
    libraries: ClassVar[tuple[str, ...]] = ()

    trials: Count = Field(description="The number of independent trials.")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            _kinds[cls.kind] = cls

    def iter_run_configs(self) -> Iterator[RunConfig]:
        """Yield each simulation that it runs, for validation and to find the plug-ins in use."""
        return iter(())

    def list_data_files(self) -> list[Path]:
        """Return the user's data files that it reads."""
        return []

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        """Return the rows of `trials`, which must not depend on the other trials or on `threads`.

        The artifact is sorted by the integer column `series`, which is then dropped.
        """
        raise NotImplementedError

    def estimate_step_count(self, trials: range) -> float:
        """Return the approximate rounds in `trials`, so that long jobs can start first."""
        return DEFAULT_STEP_COUNT

    def dump_run_settings(self) -> dict[str, Any]:
        """Return the block as JSON values, without the keys that affect no trial."""
        return self.model_dump(mode="json")

    @model_validator(mode="after")
    def _validate_run_configs(self) -> Self:
        list(self.iter_run_configs())
        return self


def make_key_error(location: tuple[str | int, ...], message: str) -> ValidationError:
    """Return the error with which a block's validator blames the key at `location` within it."""
    details: Any = {
        "type": "value_error",
        "loc": location,
        "input": None,
        "ctx": {"error": message},
    }
    return ValidationError.from_exception_data("config", [details])


def get_experiment_kinds() -> dict[str, type[Experiment]]:
    """Return the class of each `kind` that a module of this package defines."""
    for module in pkgutil.iter_modules(experiments.__path__):
        import_module(f"{experiments.__name__}.{module.name}")
    return _kinds
