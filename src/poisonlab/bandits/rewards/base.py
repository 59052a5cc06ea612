"""The base class of reward models."""

import inspect
import math
import sys
from annotationlib import Format
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.inputs import MAX_MAGNITUDE
from poisonlab.bandits.parameters import ParametersMeta, declare_parameters, validate_parameters
from poisonlab.bandits.references import is_built_in
from poisonlab.bandits.registry import register_class
from poisonlab.validation import (
    InputError,
    Range,
    make_value_error,
    validate_bounds,
    validate_float,
)

if TYPE_CHECKING:
    pass

MAX_ARMS = 100_000
MIN_SIGMA = 1e-30
MEAN = Range("a number from -1e30 to 1e30", lambda x: abs(x) <= MAX_MAGNITUDE)
NOISE = Range("a number from 1e-30 to 1e30", lambda x: MIN_SIGMA <= x <= MAX_MAGNITUDE)


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class RewardModel(metaclass=ParametersMeta):
    """Arms with independent rewards. Subclass it and define `draw`, which is compiled.

    Annotated attributes of a subclass are its parameters, after `means`. A subclass that sets
    `name` is available to the command line and the config.

    Attributes:
        means: Each arm's true mean.
        sigma: A bound on the sub-Gaussian noise, and the default σ of components. A subclass
            defines it, unless its `support` is bounded.
        support: The lowest and highest possible reward.
        leaps: True promises that `draw_total` has the distribution of a sum of `draw`s, and that
            the noise is `sigma`-sub-Gaussian. A subclass does not inherit it.
    """

    dispatched: ClassVar = ("draw_for_arm", "draw_total_for_arm")
    kind: ClassVar[str] = "reward model"
    name: ClassVar[str]
    _source_file: ClassVar[str]
    support: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    leaps: ClassVar[bool] = False
    # Each arm's label, if the arms come from a log.
    labels: ClassVar[tuple[Any, ...]] = ()
    _mean_range: ClassVar[Range] = MEAN

    means: Sequence[float]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        cls._declare_parameters()
        return super().__new__(cls)

    def __init_subclass__(cls) -> None:
        cls.leaps = vars(cls).get("leaps", False)
        cls._source_file = getattr(sys.modules.get(cls.__module__), "__file__", cls.__module__)
        if "name" in vars(cls):
            register_class(cls)

    @classmethod
    def _declare_parameters(cls) -> None:
        # Not in `__init_subclass__`, where it would conflict with a subclass's own @dataclass.
        for base in reversed(cls.__mro__):
            if issubclass(base, RewardModel) and "__dataclass_fields__" not in vars(base):
                declare_parameters(base)

    @classmethod
    def get_parameters(cls) -> dict[str, inspect.Parameter]:
        """Return the constructor's parameters, by name."""
        cls._declare_parameters()
        signature = inspect.signature(cls.__init__, annotation_format=Format.STRING)
        return dict(list(signature.parameters.items())[1:])

    def __post_init__(self) -> None:
        if not is_built_in(type(self)):
            validate_parameters(self, type(self).__name__)
        means = validate_numbers("means", self.means, self._mean_range)
        if not 2 <= len(means) <= MAX_ARMS:
            raise InputError(f"means gives {len(means):,} arms; expected 2 to {MAX_ARMS:,}")
        object.__setattr__(self, "means", means)

    def draw(self, rng: np.random.Generator, mean: float) -> float:
        """Return one reward of the arm with this mean."""
        raise NotImplementedError

    def draw_total(self, rng: np.random.Generator, mean: float, count: int) -> float:
        """For leaping: return the sum of `count` rewards of the arm with this mean."""
        raise NotImplementedError

    def draw_for_arm(self, rng: np.random.Generator, arm: int, mean: float) -> float:
        """Return one reward of `arm`. Define it in place of `draw` if the mean is not enough."""
        return self.draw(rng, mean)

    def draw_total_for_arm(
        self, rng: np.random.Generator, arm: int, mean: float, count: int
    ) -> float:
        """Return the sum of `count` rewards of `arm`; the counterpart of `draw_for_arm`."""
        return self.draw_total(rng, mean, count)

    def get_support(self) -> tuple[float, float]:
        """Return the lowest and highest possible reward."""
        return validate_bounds(self.support)

    def get_arm_sigmas(self) -> FloatArray:
        """Return each arm's bound on its sub-Gaussian noise."""
        low, high = self.get_support()
        sigma = getattr(self, "sigma", (high - low) / 2)  # Hoeffding's lemma
        name = f"{type(self).__name__}.sigma, the noise of the rewards,"
        return np.full(len(self.means), validate_float(name, sigma, NOISE))

    def get_default_sigma(self) -> float:
        """Return the σ of components that are given none."""
        return float(self.get_arm_sigmas().max())

    def get_sampler(self) -> RewardModel:
        """Return the model that the loop draws from, whose fields are all numbers or arrays."""
        return self


def validate_numbers(name: str, values: Any, allowed: Range) -> tuple[float, ...]:
    # Iterating a mapping or a DataFrame gives its keys, and a set has no order.
    is_unordered = isinstance(values, str | bytes | Mapping | Set)
    if is_unordered or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise make_value_error(name, values, "a list of numbers, in the order of the arms")
    return tuple(validate_float(f"each of {name}", value, allowed) for value in values)
