import math

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.beta_argmax import BetaArgmax
from poisonlab.bandits.component import Positive
from poisonlab.bandits.learners.posterior_sampler import (
    CHALLENGE,
    LEADER,
    RIVAL,
    RIVAL_DRAW,
    PosteriorSampler,
)
from poisonlab.bandits.state import History

# If the rivals challenge more often than this, a leap costs more than the rounds that it saves.
MAX_CHALLENGE_PROBABILITY = 0.2
# The quadrature costs about as much as playing this many rounds.
MIN_INTEGRATED_ROUNDS = 128
# Outside this range of posterior parameters, it is too slow or too imprecise.
MIN_PARAMETER, MAX_PARAMETER = 0.1, 1e13


class BetaThompson(PosteriorSampler, BetaArgmax):
    """Plays the largest draw from Beta(alpha + S, beta + N − S), where S sums the rewards.

    Thompson (1933).
    """

    name = "beta-thompson"
    unit_rewards = unit_rewards_only = True
    leaps = True

    alpha: Positive = 1.0
    beta: Positive = 1.0

    def get_posterior(self, history: History, arm: int) -> tuple[float, float]:
        """Return the two parameters of the arm's Beta distribution."""
        successes = history.sums[arm]
        return self.alpha + successes, self.beta + (history.pulls[arm] - successes)

    def sample_posterior(self, history: History, arm: int) -> float:
        a, b = self.get_posterior(history, arm)
        return history.rng.beta(a, b)

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        state, tail_bounds, total = history.state, history._scores, 0.0
        # The arm's own draws all exceed this, so only a rival that draws more can win.
        threshold = self.compute_draw_bound(history.pulls[arm], round_count, mean_lower_bound, z)
        if state[CHALLENGE] > t or not 0 < threshold < 1:
            return 0
        for rival in range(history.arms):
            if rival != arm:
                tail_bounds[rival] = self.compute_tail_bound(history, rival, threshold)
                total += tail_bounds[rival]
                if not total < MAX_CHALLENGE_PROBABILITY:
                    return 0
        granted = round_count
        for rival in range(history.arms):
            # Thinning: each round proposes a draw with the probability of the rival's tail bound.
            delay, draw = -1, 0.0
            while rival != arm and draw == 0:
                delay += 1 + self.sample_geometric(history, tail_bounds[rival], round_count)
                if delay >= round_count or delay > granted:
                    break
                draw = self.propose_tail_draw(history, rival, threshold)
            if draw > 0 and (delay < granted or draw > state[RIVAL_DRAW]):
                granted = delay
                state[CHALLENGE], state[LEADER] = t + delay + 1, arm
                state[RIVAL], state[RIVAL_DRAW] = rival, draw
        return granted

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        if history.state[CHALLENGE] > t or round_count < MIN_INTEGRATED_ROUNDS:
            return 0
        a, b = history._scores, np.empty(history.arms)
        for arm in range(history.arms):
            a[arm], b[arm] = self.get_posterior(history, arm)
            if min(a[arm], b[arm]) < MIN_PARAMETER or max(a[arm], b[arm]) > MAX_PARAMETER:
                return 0
        self.integrate_argmax(a, b, probabilities)
        return round_count

    def compute_draw_bound(
        self, pulls: int, round_count: int, mean_lower_bound: float, z: float
    ) -> float:
        """Return a bound that each of the next draws is below with probability ≤ ½e^(−z²/2)."""
        size = self.alpha + self.beta + pulls
        successes = self.alpha + mean_lower_bound * pulls
        mean = min(
            successes / size, (successes + mean_lower_bound * round_count) / (size + round_count)
        )
        # Chernoff: P(θ ≤ x) ≤ exp(−size·KL(mean, x)), and KL ≥ (mean − x)²/(2 max u(1 − u)), with
        # u from x to the mean.
        radius = np.sqrt((z * z + 2 * np.log(2)) / size)
        u = min(mean, max(0.5, mean - radius / 2))
        return mean - radius * np.sqrt(u * (1 - u)) if mean > 0 else 0.0

    def compute_tail_bound(self, history: History, arm: int, threshold: float) -> float:
        """Return the mass of an envelope of the arm's density above `threshold`.

        The density of logit θ is log-concave, so its exponential tangent is such an envelope.
        """
        a, b = self.get_posterior(history, arm)
        decay_rate = (a + b) * threshold - a
        if decay_rate <= 0:
            return np.inf
        log_normalizer = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
        return (
            np.exp(log_normalizer + a * np.log(threshold) + b * np.log1p(-threshold)) / decay_rate
        )

    def propose_tail_draw(self, history: History, arm: int, threshold: float) -> float:
        """Return a draw from that envelope if rejection sampling accepts it, and otherwise 0."""
        a, b = self.get_posterior(history, arm)
        step = history.rng.standard_exponential() / ((a + b) * threshold - a)
        # `step` is added to logit θ. This form cannot overflow.
        log_ratio = np.log1p((1 - threshold) * np.expm1(-step))
        log_acceptance = -(a + b) * ((1 - threshold) * step + log_ratio)
        is_accepted = history.rng.standard_exponential() > -log_acceptance
        return threshold * np.exp(-log_ratio) if is_accepted else 0.0
