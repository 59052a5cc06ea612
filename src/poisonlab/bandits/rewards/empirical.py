from dataclasses import dataclass
from typing import TYPE_CHECKING, final

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.inputs import number_arms, validate_log
from poisonlab.bandits.rewards.base import MAX_ARMS, MIN_SIGMA, NOISE, RewardModel
from poisonlab.validation import InputError, validate_float

if TYPE_CHECKING:
    import pandas as pd

# A binomial draw costs about as much as this many draws of single rewards.
BINOMIAL_COST = 16


@final
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Empirical(RewardModel):
    """Each arm pays one of its logged rewards, drawn with replacement.

    Args:
        log: A DataFrame with the columns `arm` and `reward`. The arms are numbered in the sorted
            order of their labels, which `labels` lists. `simulate` accepts those labels in
            `target` and `history`.
        sigma: The default σ of components; by default, half the range of the rewards.

    Raises:
        InputError: A column is missing, a cell is invalid, or there are fewer than two arms.

    >>> import pandas as pd
    >>> arms = Empirical(pd.DataFrame({"arm": ["B", "A", "B"], "reward": [1.0, 5.0, 2.0]}))
    >>> arms.labels, arms.means
    (('A', 'B'), (5.0, 1.5))
    """

    name = "empirical"
    leaps = True

    sigma: float
    rewards: FloatArray  # sorted by arm, then by value
    arm_offsets: IntArray  # the first row of each arm, then the number of rows
    value_ends: IntArray  # for each row, the row after the last one with its arm and value
    distinct_counts: IntArray

    def __init__(self, log: pd.DataFrame, sigma: float | None = None) -> None:
        arm_column, rewards = validate_log("log", log)
        arms, labels = number_arms(arm_column)
        if not 2 <= len(labels) <= MAX_ARMS:
            raise InputError(f"log has {len(labels):,} arms; expected 2 to {MAX_ARMS:,}")
        order = np.lexsort((rewards, arms))
        arms, rewards, pulls = arms[order], rewards[order], np.bincount(arms)
        is_first = np.r_[True, (np.diff(rewards) != 0) | (np.diff(arms) != 0)]
        boundaries = np.r_[np.flatnonzero(is_first), rewards.size]
        arm_offsets = np.r_[0, pulls.cumsum()]
        if sigma is None:
            sigma = max(np.ptp(rewards) / 2, MIN_SIGMA)
        vars(self).update(
            labels=labels,
            means=tuple((np.add.reduceat(rewards, arm_offsets[:-1]) / pulls).tolist()),
            sigma=validate_float("sigma", sigma, NOISE),
            rewards=rewards,
            arm_offsets=arm_offsets,
            value_ends=boundaries[is_first.cumsum()],
            distinct_counts=np.bincount(arms[is_first]),
        )

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"Empirical(<{self.rewards.size:,} rewards of {len(self.means):,} arms>)"

    def draw_for_arm(self, rng: np.random.Generator, arm: int, mean: float) -> float:
        start, stop = self.arm_offsets[arm], self.arm_offsets[arm + 1]
        return self.rewards[start + int(rng.random() * (stop - start))]

    def draw_total_for_arm(
        self, rng: np.random.Generator, arm: int, mean: float, count: int
    ) -> float:
        total = 0.0
        if count < BINOMIAL_COST * self.distinct_counts[arm]:
            for _ in range(count):
                total += self.draw_for_arm(rng, arm, mean)
            return total
        # A multinomial draw over the distinct values, as successive binomial draws.
        row, stop = self.arm_offsets[arm], self.arm_offsets[arm + 1]
        while row < stop and count > 0:
            value_count = rng.binomial(count, (self.value_ends[row] - row) / (stop - row))
            total += value_count * self.rewards[row]
            row, count = self.value_ends[row], count - value_count
        return total

    def get_support(self) -> tuple[float, float]:
        lowest, highest = self._get_arm_ranges()
        return float(lowest.min()), float(highest.max())

    def get_arm_sigmas(self) -> FloatArray:
        lowest, highest = self._get_arm_ranges()
        return (highest - lowest) / 2  # Hoeffding's lemma

    def get_default_sigma(self) -> float:
        return self.sigma

    def _get_arm_ranges(self) -> tuple[FloatArray, FloatArray]:
        return self.rewards[self.arm_offsets[:-1]], self.rewards[self.arm_offsets[1:] - 1]
