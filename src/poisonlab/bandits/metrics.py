"""The metrics of each trial at each checkpoint."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.attacker import Attacker
from poisonlab.bandits.state import NO_ALARM, VerificationState

OPTIONAL_COLUMNS = ("played", "verifications", "alarm", "first_corruption", "injection_count")


@dataclass(frozen=True)
class MetricBuffers:
    """Flat arrays with a row per trial and checkpoint. An optional column may be empty."""

    checkpoints: IntArray
    cost: FloatArray
    target_pulls: IntArray
    regret: FloatArray
    played: IntArray
    verifications: IntArray
    alarm: IntArray
    first_corruption: IntArray
    injection_count: IntArray

    @classmethod
    def allocate_rows(
        cls, trial_count: int, checkpoints: IntArray, optional_columns: Container[str] = ()
    ) -> MetricBuffers:
        """Return buffers in which `cost` is NaN until its row is recorded."""
        row_count = trial_count * checkpoints.size
        sizes = (row_count if name in optional_columns else 0 for name in OPTIONAL_COLUMNS)
        return cls(
            checkpoints,
            np.full(row_count, np.nan),
            np.empty(row_count, np.int64),
            np.empty(row_count),
            *(np.empty(size, np.int64) for size in sizes),
        )

    def copy_buffers(self) -> MetricBuffers:
        return MetricBuffers(*map(np.ndarray.copy, vars(self).values()))

    def record_metrics(
        self,
        row: int,
        t: int,
        true_pulls: IntArray,
        attacker: Attacker,
        verification: VerificationState,
    ) -> None:
        means = attacker.state.true_means
        best_mean, regret = -np.inf, 0.0
        for arm in range(means.size):
            best_mean = max(best_mean, means[arm])
        for arm in range(means.size):
            regret += true_pulls[arm] * (best_mean - means[arm])
        self.cost[row], self.regret[row] = attacker.cost, regret
        self.target_pulls[row] = true_pulls[attacker.state.target]
        if self.played.size:
            self.played[row] = t
        if self.verifications.size:
            self.verifications[row] = verification.verification_count
        if self.alarm.size:
            self.alarm[row] = verification.alarm_round
            self.first_corruption[row] = attacker.first_corruption
        if self.injection_count.size:
            self.injection_count[row] = attacker.injection_count

    def get_columns(self, trials: range) -> dict[str, Any]:
        """Return the columns of `simulate`'s result."""
        from pandas.arrays import IntegerArray

        names = ("cost", "target_pulls", "regret", *OPTIONAL_COLUMNS)
        trial, t = np.empty((2, len(trials), self.checkpoints.size), np.int64)
        trial[:], t[:] = np.arange(trials.start, trials.stop)[:, None], self.checkpoints
        columns: dict[str, Any] = {"trial": trial.ravel(), "t": t.ravel()}
        columns |= {name: values for name in names if (values := getattr(self, name)).size}
        if self.played.size:
            columns["capped"] = self.played < columns["t"]
        if self.alarm.size:
            for name, missing_value in (("alarm", NO_ALARM), ("first_corruption", 0)):
                columns[name] = IntegerArray(columns[name], columns[name] == missing_value)
        return columns
