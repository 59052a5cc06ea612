"""The statistics of each arm of each experiment: all that most solvers need from a log."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.io.ids import Ids
from poisonlab.offline.index_comparison import RESOLUTION

MAX_ARMS = 20_000


@dataclass(frozen=True)
class ArmStatistics:
    """Per-arm arrays. Arms are indexed across all experiments, sorted by experiment and id."""

    #: For each experiment: its id, or a tuple of ids. None if the log is one experiment.
    experiment_ids: Ids | None
    experiment_indices: IntArray
    ids: Ids
    #: The position of each arm's first row.
    positions: IntArray
    pulls: IntArray
    sums: FloatArray
    #: The number of rewards that are 1, or NaN unless all rewards are, or could be, 0 or 1.
    successes: FloatArray
    #: Zero within a row of totals, which does not show them.
    squared_deviations: FloatArray
    #: The range of the rewards or, for totals, of the rows' means.
    minima: FloatArray
    maxima: FloatArray
    is_invalid: BoolArray

    @property
    def experiment_count(self) -> int:
        return int(self.experiment_indices[-1]) + 1

    @cached_property
    def means(self) -> FloatArray:
        """The mean reward of each arm; NaN if it has no pulls or an invalid row."""
        is_known = (self.pulls > 0) & ~self.is_invalid
        return np.where(is_known, self.sums / np.maximum(self.pulls, 1), np.nan)

    @cached_property
    def arm_counts(self) -> IntArray:
        """The number of arms with pulls in each experiment."""
        return self.sum_by_experiment(self.pulls > 0).astype(np.int64)

    def sum_by_experiment(self, values: FloatArray | IntArray | BoolArray) -> FloatArray:
        """Return the sum of per-arm `values` in each experiment."""
        return np.bincount(self.experiment_indices, values).astype(float)

    def iterate_batches(self, experiments: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield `experiments` in groups of equal K, with the (n, K) indices of pulled arms."""
        pulled_arms, counts = np.flatnonzero(self.pulls), self.arm_counts
        starts = counts.cumsum() - counts
        for arm_count in sorted(set(counts[experiments].tolist())):
            batch = experiments[counts[experiments] == arm_count]
            yield batch, pulled_arms[starts[batch, None] + np.arange(arm_count)]

    @cached_property
    def norms(self) -> FloatArray:
        """‖y‖₂ of each experiment's events."""
        return np.sqrt(self.sum_by_experiment(self._mean_squares * self.pulls))

    @cached_property
    def resolutions(self) -> FloatArray:
        """For each experiment, the difference in means that rounding alone could explain."""
        largest = np.zeros(self.experiment_count)
        np.maximum.at(largest, self.experiment_indices, self._mean_squares)
        return RESOLUTION * np.sqrt(largest)

    @cached_property
    def pooled_sigmas(self) -> FloatArray:
        """The standard deviation within arms, for each experiment; NaN if no reward varies."""
        degrees_of_freedom = np.maximum(self.sum_by_experiment(self.pulls) - self.arm_counts, 1)
        sigmas = np.sqrt(self.sum_by_experiment(self.squared_deviations) / degrees_of_freedom)
        return np.where(sigmas > self.resolutions, sigmas, np.nan)

    @cached_property
    def _mean_squares(self) -> FloatArray:
        pulls = np.maximum(self.pulls, 1)
        return self.squared_deviations / pulls + (self.sums / pulls) ** 2
