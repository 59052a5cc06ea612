"""The arguments of `simulate`, as a config gives them."""

from annotationlib import Format
from functools import cache, cached_property
from inspect import signature
from math import ceil, log10
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from poisonlab.bandits.rewards import RewardModel, make_reward_model
from poisonlab.bandits.run_config import RunConfig
from poisonlab.config_model import ConfigModel, Count, Natural, Number, Positive
from poisonlab.experiments.base import AttackSpec, DefenceSpec, Horizon, LearnerSpec, make_key_error
from poisonlab.pipeline.location import find_input_file

if TYPE_CHECKING:
    import pandas as pd

_RUN_CONFIG_PARAMETERS = signature(
    RunConfig.from_arguments, annotation_format=Format.STRING
).parameters


@cache
def _read_log(path: Path, modification_time: int) -> pd.DataFrame:
    from poisonlab.bandits.inputs import read_log

    return read_log(path)


def _load_log(name: str) -> pd.DataFrame:
    path = find_input_file(name)
    if not path.is_file():
        raise ValueError(f"{name} is not a file")
    return _read_log(path.resolve(), path.stat().st_mtime_ns)


def _validate_log(name: str) -> str:
    _load_log(name)
    return name


# The tags are left out of an error's key.
_BY_SHAPE = Discriminator(lambda value: "<list>" if isinstance(value, list) else "<scalar>")
Sigmas = Annotated[
    Annotated[Positive, Tag("<scalar>")] | Annotated[list[Positive], Tag("<list>")], _BY_SHAPE
]
Defences = Annotated[
    Annotated[DefenceSpec, Tag("<scalar>")] | Annotated[list[DefenceSpec], Tag("<list>")], _BY_SHAPE
]
Bound = Annotated[float, Field(allow_inf_nan=True)]
LogFile = Annotated[str, AfterValidator(_validate_log)]


class Arms(ConfigModel):
    """The reward model."""

    name: str | None = Field(
        default=None, exclude=True, description="Its label, where arms are swept."
    )
    model: str = Field(default="gaussian", examples=["gaussian", "bernoulli", "empirical"])
    means: list[Number] | None = Field(default=None, description="Each arm's mean.")
    sigma: Sigmas | None = Field(
        default=None, description="The Gaussian noise, of all arms or of each."
    )
    log: LogFile | None = Field(
        default=None, description="The rewards that empirical arms resample."
    )

    @cached_property
    def reward_model(self) -> RewardModel:
        log = None if self.log is None else _load_log(self.log)
        return make_reward_model(self.model, self.means, self.sigma, log)

    @model_validator(mode="after")
    def _validate_reward_model(self) -> Self:
        self.reward_model  # noqa: B018
        return self


class SimulateArguments(ConfigModel):
    """One call of `simulate`, apart from its number of trials."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    arms: Arms = Field(description="The reward model.")
    learner: LearnerSpec = Field(default="ucb", description="A spec, as in ucb:scale=2.")
    attack: AttackSpec = Field(default="none", description="A spec, as in ace:margin=0.1.")
    defence: Defences | None = Field(default=None, description="A spec. A nested list is a stack.")
    horizon: Horizon = Field(description="The rounds in a trial.")
    target: Natural | None = Field(
        default=None, description="The promoted arm; by default the last."
    )
    budget: Annotated[Number, Field(ge=0)] | None = Field(
        default=None, description="The cost limit."
    )
    bounds: tuple[Bound, Bound] | None = Field(
        default=None, description="The range of sent rewards."
    )
    first_pulls: bool | None = Field(
        default=None, description="Whether first pulls can be attacked."
    )
    ties: Literal["random", "first"] = Field(default="random", description="How ties are broken.")
    batch_size: Count = Field(default=1, description="The rounds between the learner's updates.")
    history: LogFile | None = Field(
        default=None, description="The log that the learner starts from."
    )
    corruption_probability: Annotated[Number, Field(ge=0, le=1)] = Field(
        default=1.0, description="The probability that the attacker can alter a round."
    )
    strict: bool = Field(
        default=True, description="Refuse rewards outside a component's assumed range."
    )
    checkpoints: list[Count] | None = Field(default=None, description="The rounds to report.")
    max_steps: Annotated[Count, Field(le=2**62)] | None = Field(
        default=None, description="Stop a trial after this many rounds and leaps."
    )
    leap: bool = Field(default=True, description="If false, simulate every round.")
    seed: Natural | None = Field(default=None, description="By default, the config's seed.")
    first_trial: Annotated[Natural, Field(le=10**14)] = Field(default=0, description="Its index.")
    workers: Count | None = Field(
        default=None, exclude=True, description="The most threads in a job."
    )

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """The arguments of `simulate` that are not at their defaults."""
        values = self.model_dump(exclude_defaults=True, exclude={"arms"})
        values |= {"arms": self.arms.reward_model, "learner": self.learner}
        return values | ({} if self.history is None else {"history": _load_log(self.history)})

    @cached_property
    def run_config(self) -> RunConfig:
        return RunConfig.from_arguments(
            **{key: value for key, value in self.keywords.items() if key in _RUN_CONFIG_PARAMETERS}
        )

    def list_data_files(self) -> list[Path]:
        """Return the absolute paths of the logs that it reads."""
        return [find_input_file(name).resolve() for name in (self.arms.log, self.history) if name]

    def count_checkpoints(self) -> int:
        """Return an upper bound on the rows of one trial."""
        default_count = ceil(8 * log10(self.horizon))
        return 1 + (default_count if self.checkpoints is None else len(self.checkpoints))

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        """Return the rows of `trials`, which count from `first_trial`."""
        from poisonlab.bandits.simulation import simulate

        trial_options = {
            "first_trial": self.first_trial + trials.start,
            "trials": len(trials),
            "workers": min(threads, self.workers or threads),
        }
        keywords: dict[str, Any] = {"seed": seed} | self.keywords | trial_options
        table = simulate(**keywords)
        table.attrs.clear()
        return table

    @model_validator(mode="after")
    def _validate_checkpoints(self) -> Self:
        if (last := max(self.checkpoints or [0])) > self.horizon:
            message = f"got {last:,}; expected at most horizon={self.horizon:,}"
            raise make_key_error(("checkpoints",), message)
        return self
