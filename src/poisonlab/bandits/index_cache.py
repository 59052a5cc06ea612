"""Loop extensions that skip most index evaluations of a monotone `IndexLearner`.

An index never falls as t grows, so an unplayed arm's index at t + n bounds it for n rounds. The
choices and random draws are exactly those of evaluating every index in every round.
"""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import IndexLearner
from poisonlab.bandits.leaping import Backoff
from poisonlab.bandits.loop import NEVER, LoopExtension, SimulationLoop

MIN_WINDOW = 8
# A longer run would delay the response to Ctrl-C.
MAX_WINDOW = 2**16


@dataclass
class LeaderRun(LoopExtension):
    """For few arms: plays an unaltered arm while its mean stays above a precomputed threshold."""

    learner: IndexLearner
    backoff: Backoff
    window: int = 0

    def start_trial(self, loop: SimulationLoop) -> None:
        self.window, self.backoff.round_count = MIN_WINDOW, 0
        loop.next_index_cache_round = max(loop.initial_arm_order.size, 1)

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        attacker, history, arm = loop.attacker, loop.learner_stage.history, max(loop.arm, 0)
        limit = min(end, loop.next_leaper_round) - loop.t
        limit = min(limit, loop.max_steps - loop.step_count + 1, self.window)
        if limit < MIN_WINDOW // 2:
            return False
        is_unaltered = arm == attacker.unaltered_arm and attacker.first_hidden_round == NEVER
        if not (is_unaltered or attacker.cost >= attacker.budget):
            return False
        threshold = self.compute_threshold(loop, arm, limit)

        # The sums grow one reward at a time, so that they round as in `play_round`.
        state, mean, count = attacker.state, loop.mean, 0
        pulls, total = history.pulls[arm], history.sums[arm]
        clean_total, sent_total = state.clean_sums[arm], state.sent_sums[arm]
        while count < limit and total / (pulls + count) >= threshold:
            reward = loop.draw_reward(arm, mean)
            total, clean_total, sent_total = (
                total + reward,
                clean_total + reward,
                sent_total + reward,
            )
            count += 1
        history.pulls[arm], history.sums[arm] = pulls + count, total
        state.clean_sums[arm], state.sent_sums[arm] = clean_total, sent_total
        state.pulls[arm] += count
        loop.true_pulls[arm] += count
        loop.t += count
        loop.step_count += max(count - 1, 0)

        if count == self.window:
            self.window = min(2 * self.window, MAX_WINDOW)
        elif count < limit:
            self.window = max(self.window // 2, MIN_WINDOW)
        if count < MIN_WINDOW // 2:
            loop.next_index_cache_round = loop.t + self.backoff.increase_delay()
        else:
            self.backoff.round_count //= 2
        return count > 0

    def compute_threshold(self, loop: SimulationLoop, arm: int, round_count: int) -> float:
        """Return a mean at which `arm` is the strict leader in each of the next rounds, or inf."""
        history, learner = loop.learner_stage.history, self.learner
        t, highest = loop.t + loop.verification.clock_offset, -np.inf
        for rival in range(history.arms):
            if rival != arm:
                pulls = history.pulls[rival]
                index = learner.index(history.sums[rival] / pulls, pulls, t + round_count)
                if index != index:
                    return np.inf
                highest = max(highest, index)
        mean, last_pulls = history.sums[arm] / history.pulls[arm], history.pulls[arm] + round_count
        lead = learner.index(mean, last_pulls, t + 1) - highest
        # Exact for an index that is the mean plus a bonus, and verified for any other.
        threshold = mean - 0.99 * lead
        if lead > 0 and learner.index(threshold, last_pulls, t + 1) > highest:
            return threshold
        return np.inf


@dataclass
class Shortlist(LoopExtension):
    """For many arms: evaluates only the arms whose upper bound is near the largest index."""

    learner: IndexLearner
    window: int
    group_count: int
    arms: IntArray
    pulls: IntArray
    sums: FloatArray
    indices: FloatArray
    size: int = 0
    last_position: int = 0
    cutoff: float = 0.0  # every unlisted arm's index is below it until `window_end`
    window_end: int = 0

    def start_trial(self, loop: SimulationLoop) -> None:
        self.window_end = 0
        loop.next_index_cache_round = max(loop.initial_arm_order.size, 1)

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        history, indices = loop.learner_stage.history, self.indices
        t = loop.t + 1 + loop.verification.clock_offset
        # Only the last selected arm has been played since the last step, by a round or a leap.
        position = self.last_position
        self.pulls[position] = history.pulls[self.arms[position]]
        self.sums[position] = history.sums[self.arms[position]]
        while True:
            if t > self.window_end:
                self.rebuild_list(loop, t)
            self.learner.compute_indices(self.sums, self.pulls, t, self.size, indices)
            cutoff, is_valid = self.cutoff, False
            for position in range(self.size):
                is_valid |= indices[position] >= cutoff
            if is_valid:
                break
            self.window_end = 0
        self.last_position = history._ties.select_largest(indices, self.size)
        loop.preselected_arm = self.arms[self.last_position]
        return False

    def rebuild_list(self, loop: SimulationLoop, t: int) -> None:
        history, bounds = loop.learner_stage.history, self.indices
        pulls, sums = history.pulls, history.sums
        self.window_end = t + self.window
        self.learner.compute_indices(sums, pulls, self.window_end, history.arms, bounds)
        # The least of g interleaved groups' maxima is about the (g log g)th largest bound.
        cutoff, top = np.inf, 0
        for group in range(self.group_count):
            group_top, group_maximum = group, bounds[group]
            for arm in range(group, history.arms, self.group_count):
                if bounds[arm] > group_maximum:
                    group_top, group_maximum = arm, bounds[arm]
            cutoff = min(cutoff, group_maximum)
            top = group_top if group_maximum > bounds[top] else top
        # The top arm must reach the cutoff now. If its index is NaN, `compute_indices` raises.
        top_index = self.learner.index(sums[top] / pulls[top], pulls[top], t)
        cutoff, size = top_index if top_index < cutoff else cutoff, 0
        for arm in range(history.arms):
            if bounds[arm] >= cutoff:
                self.arms[size], self.pulls[size], self.sums[size] = arm, pulls[arm], sums[arm]
                size += 1
        self.size, self.cutoff = size, cutoff
