import numpy as np

from poisonlab.bandits.base import Learner
from poisonlab.bandits.component import Positive, Sigma
from poisonlab.bandits.state import History

# The state: K indices, K verified counts n, K verified sums, K lower and K upper limits, then L, an
# upper bound on D, the next arm and whether to verify it.
COUNTS, SUMS, LOWS, HIGHS = 1, 2, 3, 4
LOG_TERM, LEAD_BOUND, NEXT_ARM, VERIFYING = -4, -3, -2, -1


class SecureUCB(Learner):
    """UCB on verified rewards alone, which verifies until the best arm is separated.

    With L = scale·4σ²·log T, it plays the largest m + √(400L/n). It verifies while n ≤ 1200L/D²,
    where D is the lead of the best interval m ± √(3L/n) over the others. Ours, after Rangi,
    Tran-Thanh, Xu and Franceschetti (2022), for whom σ is ½ and the scale is 1. A starting history
    counts as verified, even if it was edited.
    """

    name = "secure-ucb"
    leaps = True

    sigma: Sigma = None
    scale: Positive = 1.0

    def state_size(self, arms: int) -> int:
        return 5 * arms + 4

    def choose(self, history: History, t: int) -> int:
        return int(history.state[NEXT_ARM])

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        state, arms = history.state, history.arms
        if t <= history.initial_rounds:
            state[LOG_TERM] = self.scale * 4 * self.sigma**2 * np.log(history.horizon)
            state[LEAD_BOUND] = np.inf
        elif not state[VERIFYING]:
            return
        count = state[COUNTS * arms + arm] = state[COUNTS * arms + arm] + 1
        total = state[SUMS * arms + arm] = state[SUMS * arms + arm] + history.verify()
        mean, unit = total / count, np.sqrt(state[LOG_TERM] / count)
        low, high = mean - np.sqrt(3) * unit, mean + np.sqrt(3) * unit
        # D changes by no more than this arm's limits do.
        state[LEAD_BOUND] += abs(low - state[LOWS * arms + arm]) + abs(
            high - state[HIGHS * arms + arm]
        )
        state[arm], state[LOWS * arms + arm], state[HIGHS * arms + arm] = (
            mean + 20 * unit,
            low,
            high,
        )
        if t >= history.initial_rounds:
            next_arm = history._ties.select_largest(state, arms)
            count, limit = state[COUNTS * arms + next_arm], 1200 * state[LOG_TERM]
            if not count * state[LEAD_BOUND] ** 2 < 0.999 * limit:
                state[LEAD_BOUND] = self.compute_lead(history)
            state[NEXT_ARM], state[VERIFYING] = next_arm, count * state[LEAD_BOUND] ** 2 <= limit

    def compute_lead(self, history: History) -> float:
        """Return D, which is the highest lower limit minus the second upper limit, if positive."""
        state, arms = history.state, history.arms
        best_low = best_high = second_high = -np.inf
        for arm in range(arms):
            best_low, high = max(best_low, state[LOWS * arms + arm]), state[HIGHS * arms + arm]
            best_high, second_high = max(best_high, high), max(second_high, min(best_high, high))
        return max(0.0, best_low - second_high)

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        # Once it stops verifying, it learns nothing more.
        return round_count if history.state[NEXT_ARM] == arm and not history.state[VERIFYING] else 0
