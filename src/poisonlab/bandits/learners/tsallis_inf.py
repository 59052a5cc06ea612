import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.base import Learner
from poisonlab.bandits.component import Positive
from poisonlab.bandits.state import History

# The leader is an arm with about the least L̂. With its d = 1/√w, and each L̂ taken relative to its
# L̂, the weights are w_a = 1/(ηL̂_a/2 + d)².
# The state: the last arm chosen; the t and η/2 of the weights; the largest L̂ with w ≥ η²; the
# leader and its d.
LAST_ARM, SOLVED_T, HALF_ETA, BASELINE_LIMIT, LEADER, DISTANCE = range(6)
# The last Newton step as a linear function of L̂, d = INTERCEPT − SLOPE · Σ COEFFICIENT · ηL̂/2, and
# how far L̂ may still move before a new step is needed.
INTERCEPT, SLOPE, REMAINING_DRIFT = range(6, 9)
# For each arm: L̂, its pending change, the pulls and reward sum that these include, and w^1.5.
LOSS, CHANGE, PULLS, SUM, COEFFICIENT = range(9, 14)
STRIDE = 5
# Σw − 1 is about three times the sum of their squares, which is 10⁻⁹.
MAX_FINAL_STEP, MAX_DRIFT_STEP = 1e-5, 1.5e-5
# This keeps the drift small beside each rival's L̂, so that the quadratic term bounds the error.
MIN_RIVAL_WEIGHT = 1e-7


class TsallisINF(Learner):
    """Draws from w_a = 4/(η(L̂_a − x))², with η = rate/√t and reduced-variance loss estimates.

    Zimmert and Seldin (2021), in the form given by Masoudian and Seldin (2021). The weights are
    fixed within a batch. A starting history sets each loss estimate from the arm's mean.
    """

    name = "tsallis-inf"
    unit_rewards = blind_attacker = True
    leaps = True

    rate: Positive = 4.0

    def state_size(self, arms: int) -> int:
        return LOSS + STRIDE * arms

    def get_inverse_root(self, history: History, arm: int) -> float:
        """Return 1/√w."""
        state = history.state
        return state[HALF_ETA] * state[LOSS + STRIDE * arm] + state[DISTANCE]

    def choose(self, history: History, t: int) -> int:
        self.update_weights(history, t)
        # The leader comes first, since it usually has nearly all the weight.
        arm = leader = int(history.state[LEADER])
        remainder = history.rng.random() - 1 / history.state[DISTANCE] ** 2
        for rival in range(history.arms):
            if remainder < 0:
                break
            if rival != leader:
                arm, remainder = rival, remainder - 1 / self.get_inverse_root(history, rival) ** 2
        history.state[LAST_ARM] = arm
        return arm

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        self.update_weights(history, t + 1)
        for arm in range(history.arms):
            probabilities[arm] = 1 / self.get_inverse_root(history, arm) ** 2
        return round_count

    def update_weights(self, history: History, t: int) -> None:
        """Account for the rewards received since the weights were last solved."""
        state, arms = history.state, history.arms
        if t == state[SOLVED_T] + 1:
            # Only the last round's arm can have a new reward.
            record_count = self.collect_rewards(history, int(state[LAST_ARM]))
        else:
            record_count = 0.0
            for arm in range(arms):
                record_count += self.collect_rewards(history, arm)
                if state[SOLVED_T] == 0:
                    state[CHANGE + STRIDE * arm] = (t - 1 - arms) * (1 - history.mean(arm))
        if record_count > 0:
            # The first pulls were not drawn from w, so the algorithm's clock starts after them.
            scale = 2 / self.rate * np.sqrt(t - arms)
            half_eta = 1 / scale
            state[SOLVED_T], state[HALF_ETA] = t, half_eta
            weighted_loss = self.add_losses(history, record_count / 2)
            distance = state[INTERCEPT] - state[SLOPE] * half_eta * weighted_loss
            if not state[REMAINING_DRIFT] > 0:
                distance = self.solve_distance(history, t)
            state[DISTANCE], state[BASELINE_LIMIT] = distance, scale * (scale / 2 - distance)

    def collect_rewards(self, history: History, arm: int) -> float:
        """Store the importance-weighted loss of the arm's new rewards, and return their number."""
        state, offset = history.state, STRIDE * max(arm, 0)
        count = history.pulls[arm] - state[PULLS + offset]
        reward = history.sums[arm] - state[SUM + offset]
        state[PULLS + offset], state[SUM + offset] = history.pulls[arm], history.sums[arm]
        baseline = 0.5 if state[LOSS + offset] <= state[BASELINE_LIMIT] else 0.0
        inverse_root = state[DISTANCE]
        if arm != state[LEADER]:
            inverse_root, state[REMAINING_DRIFT] = self.get_inverse_root(history, arm), 0.0
        state[CHANGE + offset] = (count * (1 - baseline) - reward) * inverse_root**2
        return count

    def add_losses(self, history: History, baseline: float) -> float:
        """Add the pending changes and the baselines to L̂, and return Σ COEFFICIENT · L̂."""
        state, limit, total = history.state, history.state[BASELINE_LIMIT], 0.0
        shift = state[CHANGE + STRIDE * int(state[LEADER])] + (baseline if limit >= 0 else 0.0)
        state[REMAINING_DRIFT] -= max(shift, baseline - shift)
        for arm in range(history.arms):
            offset = STRIDE * arm
            loss = state[LOSS + offset]
            loss = loss + state[CHANGE + offset] + (baseline if loss <= limit else 0.0) - shift
            total += state[COEFFICIENT + offset] * loss
            state[LOSS + offset], state[CHANGE + offset] = loss, 0.0
        return total

    def solve_distance(self, history: History, t: int) -> float:
        """Solve Σw = 1 for d by Newton's method, and store the last step for reuse."""
        state = history.state
        half_eta, distance = state[HALF_ETA], state[DISTANCE]
        while True:
            total = slope = 0.0
            for arm in range(history.arms):
                # The limit makes an x above some L̂ fail the convergence test.
                root = 1 / max(half_eta * state[LOSS + STRIDE * arm] + distance, 0.5)
                total, slope = total + root**2, slope + root**3
                state[COEFFICIENT + STRIDE * arm] = root**3
            step = (total - 1) / (2 * slope)
            if not abs(step) > MAX_FINAL_STEP:
                break
            # No weight exceeds 1 at the root. Σw is convex beyond that, so the method converges.
            distance = max(distance + step + half_eta * self.update_leader(history), 1.0)
        state[INTERCEPT], state[SLOPE] = (1.5 * total - 0.5) / slope, 1 / slope
        # A drift of 1 moves the rivals' w · ηL̂/2 by at most this in norm, through L̂ and through η.
        weight = max(total - 1 / distance**2, MIN_RIVAL_WEIGHT)
        sensitivity = half_eta * weight + 2 * np.sqrt(weight) / (t - history.arms)
        state[REMAINING_DRIFT] = MAX_DRIFT_STEP / sensitivity
        return distance + step

    def update_leader(self, history: History) -> float:
        """Make the arm with the least L̂ the leader, and return its former L̂."""
        state, least_loss = history.state, 0.0
        for arm in range(history.arms):
            if state[LOSS + STRIDE * arm] < least_loss:
                state[LEADER], least_loss = arm, state[LOSS + STRIDE * arm]
        if least_loss < 0:
            for arm in range(history.arms):
                state[LOSS + STRIDE * arm] -= least_loss
        return least_loss
