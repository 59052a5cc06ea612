from dataclasses import dataclass

import numpy as np

from poisonlab.bandits.rewards.base import RewardModel
from poisonlab.validation import PROBABILITY


@dataclass(frozen=True)
class Bernoulli(RewardModel):
    """Arm a pays 1 with probability means[a], and otherwise 0."""

    name = "bernoulli"
    support = (0.0, 1.0)
    leaps = True
    sigma = 0.5
    _mean_range = PROBABILITY

    def draw(self, rng: np.random.Generator, mean: float) -> float:
        return 1.0 if rng.random() < mean else 0.0

    def draw_total(self, rng: np.random.Generator, mean: float, count: int) -> float:
        return rng.binomial(count, mean)
