"""The choice that the Gaussian and Beta Thompson samplers share."""

from poisonlab.bandits.base import Learner
from poisonlab.bandits.state import History

# The state: a round in which a leap has drawn a challenge, its two arms and the rival's draw.
CHALLENGE, LEADER, RIVAL, RIVAL_DRAW = 0, 1, 2, 3


class PosteriorSampler(Learner):
    """Plays the arm with the largest draw from its posterior."""

    def state_size(self, arms: int) -> int:
        return 4

    def sample_posterior(self, history: History, arm: int) -> float:
        """Return one draw from the arm's posterior."""
        raise NotImplementedError

    def choose(self, history: History, t: int) -> int:
        if history.state[CHALLENGE] == t:
            leader = int(history.state[LEADER])
            is_overtaken = self.sample_posterior(history, leader) < history.state[RIVAL_DRAW]
            return int(history.state[RIVAL]) if is_overtaken else leader
        draws = history._scores
        for arm in range(history.arms):
            draws[arm] = self.sample_posterior(history, arm)
        return history._ties.select_largest(draws, history.arms)
