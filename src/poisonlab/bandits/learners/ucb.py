import numpy as np

from poisonlab.bandits.base import IndexLearner
from poisonlab.bandits.component import NonNegative, Sigma


class UCB(IndexLearner):
    """Plays the largest μ̃ + scale·σ·√(log t / N), as in Liu & Shroff (2019).

    t is the round being chosen. With `lag`, it is the number of rounds already played. A larger
    `horizon` stands in for t, as in the UCB of Xu et al. (2021).
    """

    name = "ucb"
    leaps = True

    sigma: Sigma = None
    scale: NonNegative = 3.0
    lag: bool = False
    horizon: int = 0

    def index(self, mean: float, pulls: int, t: int) -> float:
        clock = np.maximum(t - self.lag, self.horizon)
        # With two roots, the second is computed in parallel with the logarithm.
        return mean + np.sqrt(np.log(clock)) * (self.scale * self.sigma / np.sqrt(pulls))
