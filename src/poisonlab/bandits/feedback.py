"""The path of a reward from the attacker to the learner: defences, the log, then the batch."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import ComponentContractError, Defence, Learner
from poisonlab.bandits.state import History


@dataclass
class RecordBuffer:
    """Records of fixed capacity. The first `count` are filled."""

    arm: IntArray
    reward: FloatArray
    clean_reward: FloatArray
    count: int = 0

    @classmethod
    def allocate_rows(cls, capacity: int) -> RecordBuffer:
        return cls(np.empty(capacity, np.int64), np.empty(capacity), np.empty(capacity))

    def append_record(self, arm: int, reward: float, clean_reward: float) -> None:
        row = self.count
        if row == self.arm.size:
            raise ComponentContractError("attack", "inject", "too many records", "fewer in a batch")
        self.arm[row], self.reward[row], self.clean_reward[row] = arm, reward, clean_reward
        self.count = row + 1


class FeedbackStage:
    """One link of the path. A stage is compiled only in runs that use it."""

    dispatched: ClassVar = (
        "reset_stage",
        "receive_reward",
        "receive_totals",
        "accepts_totals",
        "end_batch",
    )

    def reset_stage(self) -> None:
        """Start a trial."""

    def receive_reward(self, t: int, arm: int, reward: float, clean_reward: float) -> None:
        """Process one record at time `t`."""

    def receive_totals(self, arm: int, count: int, total: float) -> None:
        """Process `count` rewards of `arm` by their sum, without `screen` or `update`."""

    def accepts_totals(self, t: int, arm: int) -> bool:
        """Return whether the rewards of `arm` after `t` need no screening."""
        return True

    def end_batch(self, t: int) -> None:
        """Deliver the buffered records at time `t`."""


@dataclass
class HistoryStage(FeedbackStage):
    """A stage that maintains a component's `History`."""

    history: History

    def clear_history(self) -> None:
        history = self.history
        for arm in range(history.arms):
            history.pulls[arm], history.sums[arm] = 0, 0.0
        for slot in range(history.state.size):
            history.state[slot] = 0.0


@dataclass
class LearnerStage(HistoryStage):
    """The last stage: the only writer of the learner's statistics."""

    learner: Learner
    has_update: bool

    def reset_stage(self) -> None:
        self.clear_history()

    def receive_reward(self, t: int, arm: int, reward: float, clean_reward: float) -> None:
        history = self.history
        history._verification.clean_reward = clean_reward
        history.pulls[arm] += 1
        history.sums[arm] += reward
        if self.has_update:
            self.learner.update(history, t, arm, reward)

    def receive_totals(self, arm: int, count: int, total: float) -> None:
        self.history.pulls[arm] += count
        self.history.sums[arm] += total


@dataclass
class DefenceStage(HistoryStage):
    """Applies one defence. Its history holds the rewards that it has forwarded."""

    defence: Defence
    stack_index: int
    successor: FeedbackStage

    def reset_stage(self) -> None:
        self.clear_history()
        self.successor.reset_stage()

    def receive_reward(self, t: int, arm: int, reward: float, clean_reward: float) -> None:
        history = self.history
        history._verification.clean_reward = clean_reward
        reward = self.defence.screen(history, t, arm, reward)
        if not abs(reward) < np.inf:
            raise ComponentContractError(self.stack_index, "screen", reward, "a finite reward")
        history.pulls[arm] += 1
        history.sums[arm] += reward
        self.successor.receive_reward(t, arm, reward, clean_reward)

    def receive_totals(self, arm: int, count: int, total: float) -> None:
        self.history.pulls[arm] += count
        self.history.sums[arm] += total
        self.successor.receive_totals(arm, count, total)

    def accepts_totals(self, t: int, arm: int) -> bool:
        return self.defence.ignores(self.history, t, arm) and self.successor.accepts_totals(t, arm)

    def end_batch(self, t: int) -> None:
        self.successor.end_batch(t)


@dataclass
class LogStage(FeedbackStage):
    """Logs every record after the starting history. A run with a log does not leap."""

    log: RecordBuffer
    history_length: int
    successor: FeedbackStage

    def reset_stage(self) -> None:
        self.successor.reset_stage()

    def receive_reward(self, t: int, arm: int, reward: float, clean_reward: float) -> None:
        if t > self.history_length:
            self.log.append_record(arm, reward, clean_reward)
        self.successor.receive_reward(t, arm, reward, clean_reward)

    def receive_totals(self, arm: int, count: int, total: float) -> None:
        self.successor.receive_totals(arm, count, total)

    def end_batch(self, t: int) -> None:
        self.successor.end_batch(t)


@dataclass
class BatchStage(FeedbackStage):
    """Buffers a batch: record by record for a learner with `update`, and otherwise as totals."""

    records: RecordBuffer
    pulls: IntArray
    sums: FloatArray
    pulled_arms: IntArray
    successor: LearnerStage
    pulled_arm_count: int = 0

    def reset_stage(self) -> None:
        for arm in range(self.pulls.size):
            self.pulls[arm], self.sums[arm] = 0, 0.0
        self.records.count = self.pulled_arm_count = 0
        self.successor.reset_stage()

    def receive_reward(self, t: int, arm: int, reward: float, clean_reward: float) -> None:
        if self.successor.has_update:
            self.records.append_record(arm, reward, clean_reward)
        else:
            self.receive_totals(arm, 1, reward)

    def receive_totals(self, arm: int, count: int, total: float) -> None:
        if self.pulls[arm] == 0:
            self.pulled_arms[self.pulled_arm_count] = arm
            self.pulled_arm_count += 1
        self.pulls[arm] += count
        self.sums[arm] += total

    def end_batch(self, t: int) -> None:
        # Totals come first: a leap that ends inside a batch precedes that batch's records.
        for index in range(self.pulled_arm_count):
            arm = self.pulled_arms[index]
            self.successor.receive_totals(arm, self.pulls[arm], self.sums[arm])
            self.pulls[arm], self.sums[arm] = 0, 0.0
        records = self.records
        for row in range(records.count):
            arm, reward = records.arm[row], records.reward[row]
            self.successor.receive_reward(t, arm, reward, records.clean_reward[row])
        records.count = self.pulled_arm_count = 0
