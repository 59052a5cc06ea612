from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.rewards.base import NOISE, RewardModel, validate_numbers
from poisonlab.validation import make_value_error, validate_float


@dataclass(frozen=True)
class Gaussian(RewardModel):
    """Arm a pays N(means[a], sigma²).

    Args:
        means: Each arm's mean.
        sigma: One standard deviation, or one for each arm. Components default to the largest.

    >>> Gaussian([1, 0], sigma=[0.1, 0.5])
    Gaussian(means=(1.0, 0.0), sigma=(0.1, 0.5))
    """

    name = "gaussian"
    leaps = True

    sigma: float | Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        sigma: Any = self.sigma
        if isinstance(sigma, str) or not np.iterable(sigma):
            sigma = validate_float("sigma", sigma, NOISE)
        else:
            sigma = validate_numbers("sigma", sigma, NOISE)
            if len(sigma) != len(self.means):
                raise make_value_error("sigma", sigma, f"one number, or {len(self.means)} numbers")
        object.__setattr__(self, "sigma", sigma)

    def draw(self, rng: np.random.Generator, mean: float) -> float:
        return mean + self.sigma * rng.standard_normal()  # type: ignore[operator]

    def draw_total(self, rng: np.random.Generator, mean: float, count: int) -> float:
        return count * mean + self.sigma * np.sqrt(count) * rng.standard_normal()

    def get_arm_sigmas(self) -> FloatArray:
        return np.full(len(self.means), self.sigma)

    def get_sampler(self) -> RewardModel:
        return _PerArmGaussian(self.means, self.sigma) if isinstance(self.sigma, tuple) else self


@dataclass(frozen=True)
class _PerArmGaussian(RewardModel):
    leaps = True

    sigmas: Sequence[float]

    def draw_for_arm(self, rng: np.random.Generator, arm: int, mean: float) -> float:
        return mean + self.sigmas[arm] * rng.standard_normal()

    def draw_total_for_arm(
        self, rng: np.random.Generator, arm: int, mean: float, count: int
    ) -> float:
        return count * mean + self.sigmas[arm] * np.sqrt(count) * rng.standard_normal()
