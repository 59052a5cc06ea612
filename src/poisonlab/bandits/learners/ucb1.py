import numpy as np

from poisonlab.bandits.base import IndexLearner
from poisonlab.bandits.component import NonNegative


class UCB1(IndexLearner):
    """Plays the largest μ̃ + alpha·√(2 log t / N), which is tuned to rewards in [0, 1].

    Auer, Cesa-Bianchi and Fischer (2002). t is the round being chosen. With `lag`, it is the
    number of rounds already played, as in MABWiser.
    """

    name = "ucb1"
    leaps = True

    alpha: NonNegative = 1.0
    lag: bool = False

    def index(self, mean: float, pulls: int, t: int) -> float:
        return mean + self.alpha * np.sqrt(2 * np.log(t - self.lag) / pulls)
