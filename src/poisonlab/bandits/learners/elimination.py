import numpy as np

from poisonlab.bandits.base import Learner
from poisonlab.bandits.component import Delta, NonNegative, Sigma
from poisonlab.bandits.state import History

# The state: 1 for each eliminated arm, then their number.
ELIMINATED_COUNT = -1


class Elimination(Learner):
    """Plays the remaining arms in turn, and eliminates one that trails by two widths.

    The width 2σ·√(log(2KT/δ)/n) + corruption/n allows for a known total of corruption. Ours,
    after the known-budget elimination of Wang et al. (ICLR 2025), for which σ is ½.
    """

    name = "elimination"
    leaps = True

    corruption: NonNegative = 0.0
    sigma: Sigma = None
    delta: Delta = 0.05

    def state_size(self, arms: int) -> int:
        return arms + 1

    def get_corruption_limit(self) -> float:
        return self.corruption

    def choose(self, history: History, t: int) -> int:
        next_arm, min_pulls = 0, t
        for arm in range(history.arms):
            if history.state[arm] == 0 and history.pulls[arm] < min_pulls:
                next_arm, min_pulls = arm, history.pulls[arm]
        return next_arm

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        n, best = history.pulls[arm], -np.inf
        for other in range(history.arms):
            if history.state[other] == 0:
                if history.pulls[other] < n:
                    return  # The remaining arms have not all had n pulls.
                best = max(best, history.mean(other))
        noise = (
            2 * self.sigma * np.sqrt(np.log(2.0 * history.arms * history.horizon / self.delta) / n)
        )
        width = noise + self.corruption / n
        for other in range(history.arms):
            if history.state[other] == 0 and best - history.mean(other) > 2 * width:
                history.state[other] = 1
                history.state[ELIMINATED_COUNT] += 1

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        return (
            round_count
            if history.state[ELIMINATED_COUNT] == history.arms - 1 and history.state[arm] == 0
            else 0
        )
