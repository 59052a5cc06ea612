"""Loop extensions for records that no round produces: a starting history, and injected ones."""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.attacker import NO_ARM
from poisonlab.bandits.base import MAX_INJECTED_RECORDS, ComponentContractError
from poisonlab.bandits.feedback import RecordBuffer
from poisonlab.bandits.loop import LoopExtension, SimulationLoop


@dataclass
class HistoryLoader(LoopExtension):
    """Starts each trial from a log, which the attacker observes too."""

    records: RecordBuffer
    pulls: IntArray
    sums: FloatArray
    replays_records: bool  # False if no component needs more than the totals

    def start_trial(self, loop: SimulationLoop) -> None:
        records, attack_state = self.records, loop.attacker.state
        loop.verification.clock_offset = records.count
        for arm in range(self.pulls.size):
            attack_state.pulls[arm] = attack_state.history_pulls[arm] = self.pulls[arm]
            attack_state.clean_sums[arm] = attack_state.sent_sums[arm] = self.sums[arm]
            if not self.replays_records:
                loop.learner_stage.receive_totals(arm, self.pulls[arm], self.sums[arm])
        for row in range(records.count if self.replays_records else 0):
            reward = records.reward[row]
            loop.deliver_feedback(row + 1, records.arm[row], reward, records.clean_reward[row])
            if loop.batch_size > 1:
                loop.first_stage.end_batch(row + 1)
        loop.verification.verification_count = 0


@dataclass
class Injector(LoopExtension):
    """Calls `inject` after a round, and delivers the records that it can afford."""

    draws_clean_copies: bool
    log: RecordBuffer

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        attacker, state = loop.attacker, loop.attacker.state
        played_arm, attacker.accessed_arm = attacker.accessed_arm, NO_ARM
        if played_arm == NO_ARM or loop.t <= loop.initial_arm_order.size:
            return True
        request = state._request
        request.call_count = 0
        attacker.attack.inject(state, loop.t, played_arm)
        if request.call_count == 0:
            return True
        arm, count = request.arm, request.count
        if not (
            request.call_count == 1
            and 0 <= arm < state.arms
            and 0 <= count <= MAX_INJECTED_RECORDS
            and abs(request.reward) < np.inf
        ):
            raise ComponentContractError(
                "attack",
                "inject",
                "invalid records",
                "one add_records call with 0 <= arm < {arms}, a finite reward and count <= 1e7",
            )
        reward = min(max(request.reward, attacker.low), attacker.high)
        record_cost = abs(reward - state.true_means[arm])
        for _ in range(count):
            if attacker.cost + record_cost > attacker.budget:
                break
            attacker.cost += record_cost
            attacker.injection_count += 1
            attacker.first_corruption = attacker.first_corruption or loop.t
            state.injected_pulls[arm] += 1
            state.sent_sums[arm] += reward
            loop.verification.clock_offset += 1
            # A fake record has no clean copy, so its verification samples the arm.
            clean_reward = np.nan
            if self.draws_clean_copies:
                clean_reward = loop.draw_reward(arm, state.true_means[arm])
            loop.deliver_feedback(
                loop.t + loop.verification.clock_offset, arm, reward, clean_reward
            )
            if self.log.count:
                self.log.clean_reward[self.log.count - 1] = np.nan
        return True
