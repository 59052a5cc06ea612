"""The validated arguments of a run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.assumptions import find_broken_assumption, validate_reward_range
from poisonlab.bandits.base import Attack, Defence, IndexLearner, Learner, RivalAttack
from poisonlab.bandits.component import Component
from poisonlab.bandits.diagnostics import make_function_error
from poisonlab.bandits.feedback import RecordBuffer
from poisonlab.bandits.inputs import validate_history
from poisonlab.bandits.overrides import overrides_method
from poisonlab.bandits.rewards import Gaussian, RewardModel
from poisonlab.validation import (
    NON_NEGATIVE,
    PROBABILITY,
    InputError,
    format_value,
    make_value_error,
    validate_bounds,
    validate_float,
    validate_integer,
)

if TYPE_CHECKING:
    import pandas as pd

# For `Gaussian` arms. Up to here every count is exact as a float.
MAX_HORIZON = 10**15
# For other arms, whose sums have been tested up to here.
MAX_NON_GAUSSIAN_HORIZON = 10**12
MAX_BATCH_SIZE = 10**12
# A learner with `update` needs each record of a batch in memory.
MAX_BUFFERED_RECORDS = 10**7
# Longer sums arise only from leaps, which round once per leap.
MAX_SUMMED_ROUNDS = 10**9

DefenceArgument = str | Defence | Sequence[str | Defence] | None


@dataclass(frozen=True, eq=False)
class RunConfig:
    """The components and options that define the distribution of a trial."""

    arms: RewardModel
    learner: Learner
    attack: Attack
    defences: tuple[Defence, ...]
    target: int
    horizon: int
    budget: float
    bounds: tuple[float, float]
    first_pulls: bool
    ties: str
    batch_size: int
    history: RecordBuffer | None
    corruption_probability: float

    @classmethod
    def from_arguments(
        cls,
        arms: RewardModel,
        learner: str | Learner,
        attack: str | Attack = "none",
        defence: DefenceArgument = None,
        *,
        horizon: int,
        target: int | str | None = None,
        budget: float | None = None,
        bounds: Sequence[float] | None = None,
        first_pulls: bool | None = None,
        strict: bool = True,
        ties: str = "random",
        batch_size: int = 1,
        history: pd.DataFrame | None = None,
        corruption_probability: float = 1.0,
    ) -> RunConfig:
        """Validate the arguments of `simulate`, and fill in their defaults."""
        if not isinstance(arms, RewardModel):
            raise make_value_error("arms", arms, "a RewardModel, such as Gaussian(means, sigma)")
        if not (isinstance(ties, str) and ties in ("random", "first")):
            raise make_value_error("ties", ties, "'random' or 'first'")
        arm_count, sigma = len(arms.means), arms.get_default_sigma()
        resolved_attack: Attack = _resolve_component(Attack, attack, sigma)
        stack: Any = defence if isinstance(defence, list | tuple) else [defence]
        if first_pulls is None:
            first_pulls = resolved_attack.first_pulls
        max_horizon = MAX_HORIZON if type(arms) is Gaussian else MAX_NON_GAUSSIAN_HORIZON
        config = cls(
            arms,
            _resolve_component(Learner, learner, sigma),
            resolved_attack,
            tuple(_resolve_component(Defence, d, sigma) for d in stack if d is not None),
            _resolve_target(target, arms),
            validate_integer("horizon", horizon, arm_count if history is None else 1, max_horizon),
            math.inf if budget is None else validate_float("budget", budget, NON_NEGATIVE),
            (-math.inf, math.inf) if bounds is None else validate_bounds(bounds),
            validate_flag("first_pulls", first_pulls),
            ties,
            validate_integer("batch_size", batch_size, 1, MAX_BATCH_SIZE),
            None if history is None else _build_history_records(history, arms),
            validate_float("corruption_probability", corruption_probability, PROBABILITY),
        )
        config._validate_components(validate_flag("strict", strict))
        return config

    def _validate_components(self, strict: bool) -> None:
        learner, attack = self.learner, self.attack
        _require_method(self.arms, "draw", "draw_for_arm")
        _require_method(learner, "index" if isinstance(learner, IndexLearner) else "choose")
        if isinstance(attack, RivalAttack):
            _require_method(attack, "lower")
        else:
            _require_method(attack, "corrupt", "inject")
        if min(self.batch_size, self.horizon) > MAX_BUFFERED_RECORDS and overrides_method(
            learner, "update"
        ):
            expected = f"at most {MAX_BUFFERED_RECORDS:,} for a learner with `update`"
            raise make_value_error("batch_size", self.batch_size, expected)
        validate_reward_range(self, strict)

    def get_caveat(self) -> str | None:
        """Return the assumption that this run breaks, if any."""
        return find_broken_assumption(self)

    @cached_property
    def arm_sigmas(self) -> FloatArray:
        return self.arms.get_arm_sigmas()

    @cached_property
    def rounding_margin(self) -> float:
        """The bias that rounding can give a mean, or 0 if the noise dithers the rounding."""
        largest_sum = max(map(abs, self.arms.means)) * min(self.horizon, MAX_SUMMED_ROUNDS)
        resolution = math.ulp(largest_sum)
        return resolution if self.arm_sigmas.min() < 4 * resolution else 0.0

    @property
    def verifies(self) -> bool:
        return any(component.verifies for component in (self.learner, *self.defences))

    @property
    def alarms(self) -> bool:
        return any(component.alarms for component in (self.learner, *self.defences))

    @property
    def hides_arm(self) -> bool:
        return any(defence.hides_arm for defence in self.defences)

    @property
    def injects(self) -> bool:
        return overrides_method(self.attack, "inject")

    @cached_property
    def screening_defences(self) -> list[tuple[int, Defence]]:
        """Each defence that defines `screen`, with its index in the stack."""
        return [item for item in enumerate(self.defences) if overrides_method(item[1], "screen")]

    @cached_property
    def attacked(self) -> bool:
        can_act = self.budget > 0 and self.corruption_probability > 0
        return can_act and self.attack.get_name() != "none"


def _resolve_component(kind: Any, spec: str | Component, sigma: float) -> Any:
    # A plug-in's name may be redefined, so only built-in specs are cached.
    if type(spec) is str and (component := _resolve_built_in(kind, spec, sigma)):
        return component
    return kind.parse(spec).with_default_sigma(sigma)


@lru_cache
def _resolve_built_in(kind: Any, spec: str, sigma: float) -> Any:
    component = kind.parse(spec).with_default_sigma(sigma)
    return component if component.is_built_in() and not component.holds_gil else None


def _resolve_target(target: Any, arms: RewardModel) -> int:
    last_arm, labels = len(arms.means) - 1, arms.labels
    if target is None:
        return last_arm
    if labels and np.isscalar(target) and target in labels:
        return labels.index(target)
    # Among numeric labels, an arm's number could be mistaken for another arm's label.
    if labels and (isinstance(target, str) or isinstance(labels[0], Real)):
        raise make_value_error("target", target, f"one of the labels {format_value(labels)}")
    return validate_integer("target", target, 0, last_arm)


def _build_history_records(history: pd.DataFrame, arms: RewardModel) -> RecordBuffer:
    arm_numbers, rewards = validate_history(history, len(arms.means), arms.labels)
    return RecordBuffer(arm_numbers, rewards, rewards, rewards.size)


def validate_flag(name: str, value: object) -> bool:
    """Return `value` as a bool, or raise `InputError` unless it is True, False, 1 or 0."""
    if not (isinstance(value, int | np.bool_ | np.integer) and value in (0, 1)):
        raise make_value_error(name, value, "True or False")
    return bool(value)


def _require_method(instance: Any, *methods: str) -> None:
    """Raise `InputError` unless the instance's class defines one of `methods`."""
    if any(overrides_method(instance, method) for method in methods):
        return
    cls = type(instance)
    message = f"{vars(cls).get('name', cls.__name__)} needs a method named `{methods[0]}`"
    public = (value for name, value in vars(cls).items() if name[0] != "_")
    function = next((value for value in public if hasattr(value, "__code__")), None)
    raise make_function_error(function, message) if function else InputError(message)
