"""The round loop. The struct compiler compiles it, and it also runs as plain Python."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.attacker import NO_ARM, Attacker
from poisonlab.bandits.base import ComponentContractError
from poisonlab.bandits.feedback import FeedbackStage, LearnerStage
from poisonlab.bandits.metrics import MetricBuffers
from poisonlab.bandits.rewards import RewardModel
from poisonlab.bandits.state import NO_ALARM, VerificationState

NEVER = 2**62


class LoopExtension:
    """Optional behaviour of the loop, compiled only in runs that use it. This base does nothing."""

    dispatched: ClassVar = ("start_trial", "run_step")

    def start_trial(self, loop: SimulationLoop) -> None:
        """Reset the extension, after the loop has reset itself."""

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        """Advance to at most round `end`. Return False if the loop is to play the next round."""
        return False


NO_EXTENSION = LoopExtension()


@dataclass
class SimulationLoop:
    """Per-thread simulation state: components, statistics, run options and the current trial."""

    rewards: RewardModel
    attacker: Attacker
    first_stage: FeedbackStage
    learner_stage: LearnerStage
    has_filters: bool  # whether any stage precedes `learner_stage`
    verification: VerificationState
    metrics: MetricBuffers

    history_loader: LoopExtension
    leaper: LoopExtension
    index_cache: LoopExtension
    injector: LoopExtension
    has_injector: bool

    rng: np.random.Generator
    rng_state: IntArray
    trial_rng_states: IntArray
    trial_means: FloatArray  # one row for all trials, or a row for each
    initial_arm_order: IntArray  # empty if the learner starts from a history
    true_pulls: IntArray
    lowest_reward: float
    highest_reward: float
    batch_size: int
    max_steps: int

    trial: int = 0
    t: int = 0
    step_count: int = 0
    arm: int = 0
    mean: float = 0.0
    preselected_arm: int = NO_ARM  # the learner's next choice, if an extension has determined it
    batch_end: int = NEVER
    next_leaper_round: int = NEVER
    next_index_cache_round: int = NEVER

    def run_trials(self, start: int, stop: int) -> None:
        """Run trials `start` to `stop - 1`."""
        metrics = self.metrics
        for trial in range(start, stop):
            self.reset_trial(trial)
            for index in range(metrics.checkpoints.size):
                end = metrics.checkpoints[index]
                while self.t < end and self.step_count < self.max_steps:
                    self.step_count += 1
                    if not (
                        (self.t >= self.next_leaper_round and self.leaper.run_step(self, end))
                        or (
                            self.t >= self.next_index_cache_round
                            and self.index_cache.run_step(self, end)
                        )
                    ):
                        self.play_round()
                        if self.has_injector:
                            self.injector.run_step(self, end)
                    if self.t == self.batch_end:
                        self.end_batch()
                row = trial * metrics.checkpoints.size + index
                metrics.record_metrics(
                    row, self.t, self.true_pulls, self.attacker, self.verification
                )

    def reset_trial(self, trial: int) -> None:
        true_means, verification = self.attacker.state.true_means, self.verification
        self.trial, self.t, self.step_count = trial, 0, 0
        verification.verification_count = verification.clock_offset = 0
        verification.alarm_round, verification.clean_reward = NO_ALARM, 0.0
        for word in range(self.rng_state.size):
            self.rng_state[word] = self.trial_rng_states[trial * self.rng_state.size + word]
        offset = trial * true_means.size % self.trial_means.size
        for arm in range(true_means.size):
            true_means[arm], self.true_pulls[arm] = self.trial_means[offset + arm], 0
        self.arm, self.mean = 0, true_means[0]
        if self.batch_size > 1:
            self.batch_end = 1 if self.initial_arm_order.size else self.batch_size
        self.attacker.reset_totals()
        self.first_stage.reset_stage()
        self.history_loader.start_trial(self)
        self.leaper.start_trial(self)
        self.index_cache.start_trial(self)

    def play_round(self) -> None:
        attacker, stage = self.attacker, self.learner_stage
        t = self.t = self.t + 1
        clock = t + self.verification.clock_offset
        if t <= self.initial_arm_order.size:
            arm = self.initial_arm_order[t - 1]
        elif self.preselected_arm != NO_ARM:
            arm, self.preselected_arm = self.preselected_arm, NO_ARM
        else:
            arm = stage.learner.choose(stage.history, clock)
        # A branch lets the processor speculate on the same arm before `choose` has finished.
        if arm != self.arm:
            if not 0 <= arm < self.true_pulls.size:
                raise ComponentContractError("learner", "choose", arm, "0 <= arm < {arms}")
            self.arm, self.mean = arm, attacker.state.true_means[arm]
        clean_reward = self.draw_reward(self.arm, self.mean)
        arm = max(self.arm, 0)  # Known not to be negative, it indexes with no wrap-around.
        self.true_pulls[arm] += 1
        reward = clean_reward
        if attacker.cost < attacker.budget:
            reward = attacker.apply_attack(t, arm, clean_reward)
        self.deliver_feedback(clock, arm, reward, clean_reward)

    def draw_reward(self, arm: int, mean: float) -> float:
        reward = self.rewards.draw_for_arm(self.rng, arm, mean)
        if not self.lowest_reward <= reward <= self.highest_reward:
            raise ComponentContractError("arms", "draw", reward, "a finite reward within `support`")
        return reward

    def deliver_feedback(self, clock: int, arm: int, reward: float, clean_reward: float) -> None:
        """Send a real, injected or historical record through the defences to the learner."""
        if self.has_filters:
            self.first_stage.receive_reward(clock, arm, reward, clean_reward)
        else:
            self.learner_stage.receive_reward(clock, arm, reward, clean_reward)

    def end_batch(self) -> None:
        self.first_stage.end_batch(self.t + self.verification.clock_offset)
        self.batch_end = self.t + (1 if self.t < self.initial_arm_order.size else self.batch_size)
