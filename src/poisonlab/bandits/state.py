"""The views of a trial that components receive."""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.ties import TieBreaker

NO_ALARM = -1


@dataclass
class VerificationState:
    """The clean copy of the current reward, the number of uses of it, and the first alarm."""

    clean_reward: float = 0.0
    verification_count: int = 0
    alarm_round: int = NO_ALARM
    # The learner's clock minus the round: the length of the history, plus the injected records.
    clock_offset: int = 0


@dataclass(frozen=True)
class History:
    """What a learner or a defence has received. The rewards in `sums` may be poisoned.

    Attributes:
        arms: The number of arms, K.
        horizon: The last value of `t`, apart from injected records.
        initial_rounds: The records that precede the first choice: K, or the starting history's.
        pulls, sums: Each arm's number and sum of received rewards.
        state: The component's private array, which starts each trial at zero.
        rng: The trial's generator.
    """

    arms: int
    horizon: int
    initial_rounds: int
    pulls: IntArray
    sums: FloatArray
    state: FloatArray
    rng: np.random.Generator
    _verification: VerificationState
    _ties: TieBreaker
    _scores: FloatArray  # a buffer of K scores for an argmax

    def mean(self, arm: int) -> float:
        """Return μ̃, the mean of the arm's received rewards."""
        return self.sums[arm] / self.pulls[arm]

    def select_largest(self, scores: FloatArray) -> int:
        """Return the index of the largest score, with ties broken by the run's `ties`."""
        return self._ties.select_largest(scores, scores.size)

    def is_from_history(self, t: int) -> bool:
        """Return whether the record at time `t` is a row of the starting history."""
        return t <= self._verification.clock_offset

    def verify(self) -> float:
        """Count one verification, and return the clean copy of the current reward."""
        self._verification.verification_count += 1
        return self._verification.clean_reward

    def raise_alarm(self, t: int) -> None:
        """Report an attack at time `t`. Only the first alarm is recorded."""
        if not self.has_alarm():
            self._verification.alarm_round = max(t - self._verification.clock_offset, 0)

    def has_alarm(self) -> bool:
        """Return whether an alarm has been raised in this trial."""
        return self._verification.alarm_round != NO_ALARM


@dataclass
class InjectionRequest:
    """The fake records that an attack has asked for in the current round."""

    arm: int = 0
    reward: float = 0.0
    count: int = 0
    call_count: int = 0


@dataclass(frozen=True)
class Intel:
    """What an attacker has observed.

    Attributes:
        arms, horizon, target: The number of arms, the last round and the arm to promote.
        pulls, clean_sums: Each arm's real pulls and their clean rewards, with the current one.
        history_pulls: The part of `pulls` that is in the starting history.
        injected_pulls: Each arm's fake records.
        sent_sums: The rewards sent to the learner, with fake records. In `corrupt`, the current
            reward is not yet among them.
        true_means: The arms' means, which only an oracle should read.
        state: The attack's private array, which starts each trial at zero.
        rng: The trial's generator.
    """

    arms: int
    horizon: int
    target: int
    pulls: IntArray
    history_pulls: IntArray
    injected_pulls: IntArray
    clean_sums: FloatArray
    sent_sums: FloatArray
    true_means: FloatArray
    state: FloatArray
    rng: np.random.Generator
    _request: InjectionRequest
    _ties: TieBreaker
    _scores: FloatArray  # a buffer of K scores for an argmax

    def mean(self, arm: int) -> float:
        """Return μ̂, the mean of the arm's clean rewards."""
        return self.clean_sums[arm] / self.pulls[arm]

    def push(self, arm: int, reward: float, level: float) -> float:
        """Return `reward`, lowered just enough to leave the arm's poisoned mean at most `level`."""
        record_count = self.pulls[arm] + self.injected_pulls[arm]
        return min(reward, record_count * level - self.sent_sums[arm])

    def add_records(self, arm: int, reward: float, count: int) -> None:
        """Inject `count` fake records of `arm` with this reward. Call it once, from `inject`."""
        request = self._request
        request.arm, request.reward, request.count = arm, reward, count
        request.call_count += 1
