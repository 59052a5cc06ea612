import math

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.component import Sigma
from poisonlab.bandits.learners.posterior_sampler import (
    CHALLENGE,
    LEADER,
    RIVAL,
    RIVAL_DRAW,
    PosteriorSampler,
)
from poisonlab.bandits.posterior_argmax import NormalArgmax
from poisonlab.bandits.state import History

# A rival nearer than this, in its standard deviations, challenges too often for a leap.
MIN_RIVAL_DISTANCE = 1.0
# The quadrature costs about as much as playing this many rounds.
MIN_INTEGRATED_ROUNDS = 64


class Thompson(PosteriorSampler, NormalArgmax):
    """Plays the largest draw from N(μ̃, σ²/N): the textbook Gaussian Thompson sampler."""

    name = "thompson"
    leaps = True

    sigma: Sigma = None

    def get_noise_scale(self) -> float:
        """Return s: the draws rank the arms as draws from N(μ̃, s²/N) do."""
        return self.sigma

    def compute_deviation(self, history: History, arm: int) -> float:
        return self.get_noise_scale() / np.sqrt(history.pulls[arm])

    def sample_posterior(self, history: History, arm: int) -> float:
        return (
            history.mean(arm) + self.compute_deviation(history, arm) * history.rng.standard_normal()
        )

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        if history.state[CHALLENGE] > t:
            return 0
        # The arm's own draws all exceed this, so only a rival that draws more can win.
        threshold = mean_lower_bound - z * self.compute_deviation(history, arm)
        for rival in range(history.arms):
            is_near = threshold - history.mean(rival) < MIN_RIVAL_DISTANCE * self.compute_deviation(
                history, rival
            )
            if rival != arm and is_near:
                return 0
        granted = round_count
        for rival in range(history.arms):
            if rival == arm:
                continue
            gap = (threshold - history.mean(rival)) / self.compute_deviation(history, rival)
            delay = self.sample_geometric(history, math.erfc(gap / math.sqrt(2)) / 2, round_count)
            if delay == round_count or delay > granted:
                continue
            draw = history.mean(rival) + self.compute_deviation(history, rival) * self.sample_tail(
                history, gap
            )
            if delay < granted or draw > history.state[RIVAL_DRAW]:
                granted = delay
                history.state[CHALLENGE], history.state[LEADER] = t + delay + 1, arm
                history.state[RIVAL], history.state[RIVAL_DRAW] = rival, draw
        return granted

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        is_representable = 1e-150 < self.get_noise_scale() < 1e150
        if (
            history.state[CHALLENGE] > t
            or round_count < MIN_INTEGRATED_ROUNDS
            or not is_representable
        ):
            return 0
        means, deviations, best_mean = history._scores, np.empty(history.arms), -np.inf
        for arm in range(history.arms):
            means[arm], deviations[arm] = history.mean(arm), self.compute_deviation(history, arm)
            best_mean = max(best_mean, means[arm])
        for arm in range(history.arms):
            means[arm] -= best_mean  # Centred, so that a tiny deviation is not lost in rounding.
        self.integrate_argmax(means, deviations, probabilities)
        return round_count

    def sample_tail(self, history: History, gap: float) -> float:
        """Return a standard normal draw, given that it exceeds `gap` > 0 (Marsaglia 1964)."""
        while True:
            x = np.sqrt(gap * gap - 2 * np.log1p(-history.rng.random()))
            if history.rng.random() * x <= gap:
                return x


class ThompsonPaper(Thompson):
    """Plays the largest draw from N(μ̃/σ², σ²/N), as Liu & Shroff (2019) print it.

    For σ < 1 this is 1/σ² times sharper than the textbook sampler.
    """

    name = "thompson-paper"
    leaps = True

    def get_noise_scale(self) -> float:
        return self.sigma**3
