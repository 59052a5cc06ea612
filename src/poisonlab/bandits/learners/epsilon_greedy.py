import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.component import NonNegative
from poisonlab.bandits.learners.greedy import Greedy
from poisonlab.bandits.state import History

# The state: a round that a leap has drawn as a candidate to explore, and the rate of that draw.
CANDIDATE, CANDIDATE_RATE = 0, 1


class EpsilonGreedy(Greedy):
    """Plays a uniform arm with probability rate / t^decay, and otherwise the best mean.

    Auer, Cesa-Bianchi and Fischer (2002). Liu & Shroff explore with probability 1/t.
    """

    name = "epsilon-greedy"
    leaps = True

    rate: NonNegative = 1.0
    decay: NonNegative = 1.0

    def compute_epsilon(self, t: int) -> float:
        """Return ε at time `t`, for one round or an array of them."""
        return np.minimum(1.0, self.rate / (t if self.decay == 1 else t**self.decay))

    def choose(self, history: History, t: int) -> int:
        epsilon = self.compute_epsilon(t)
        if history.state[CANDIDATE] == t:
            epsilon /= history.state[CANDIDATE_RATE]
        if history.rng.random() < epsilon:
            return int(history.rng.random() * history.arms)
        return self.select_best_arm(history, t)

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        if history.state[CANDIDATE] > t or not self.stays_best(
            history, t, arm, round_count, mean_lower_bound
        ):
            return 0
        return self.draw_greedy_rounds(history, t, round_count)

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        if history.state[CANDIDATE] > t:
            return 0
        round_count = self.share_among_best_arms(history, t, round_count, probabilities)
        if self.decay != 0:
            return self.draw_greedy_rounds(history, t, round_count)
        epsilon = self.compute_epsilon(t + 1)
        for arm in range(history.arms):
            probabilities[arm] = (1 - epsilon) * probabilities[arm] + epsilon / history.arms
        return round_count

    def draw_greedy_rounds(self, history: History, t: int, maximum: int) -> int:
        """Draw the number of rounds after `t` before the next candidate for exploration."""
        # Thinning: candidates occur at the highest rate of these rounds, and `choose` accepts each
        # with the ratio of the true rate to that one.
        highest_rate = self.compute_epsilon(t + 1)
        round_count = self.sample_geometric(history, highest_rate, maximum)
        if round_count < maximum:
            history.state[CANDIDATE] = t + round_count + 1
            history.state[CANDIDATE_RATE] = highest_rate
        return round_count
