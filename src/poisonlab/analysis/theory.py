"""Predictions for two Gaussian arms, which the long-horizon notebook derives."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from poisonlab.array_types import FloatArray

# ACE leaves the rival about this many σ·√(log N / N) below the target.
CRITICAL_SCALE = 4
THOMPSON_EXPONENT = 1 / 9


def compute_regret_lower_bound(t: ArrayLike, gap: float, sigma: float) -> FloatArray:
    """Return Lai and Robbins's asymptotic bound for one worse Gaussian arm: Δ·log t / KL."""
    return 2 * sigma**2 / gap * np.log(t)


def predict_limit_exponent(scale: ArrayLike) -> FloatArray:
    """Return the limiting exponent of the rival's pulls under ACE, for UCB with this scale.

    >>> predict_limit_exponent([3, 5]).tolist()
    [0.5625, 1.0]
    """
    return np.minimum(1, (np.asarray(scale) / CRITICAL_SCALE) ** 2)


def predict_limit_share(scale: float) -> float:
    """Return the rival's limiting share of the rounds under ACE, for UCB with this scale.

    >>> predict_limit_share(3), predict_limit_share(12)
    (0.0, 0.2)
    """
    excess = max(0, scale - CRITICAL_SCALE)
    return excess**2 / (excess**2 + (scale + CRITICAL_SCALE) ** 2)


def predict_rival_pulls(
    t: ArrayLike, scale: float, gap: float, sigma: float, delta: float
) -> FloatArray:
    """Return the rival's pulls by rounds `t`, if every reward equalled its mean.

    The rival's n-th pull leaves it (Σ β(k) + β(N_*(k)) − Δ)/n below the target, summed over
    pulls k = 2…n. UCB pulls it again once the difference of the two bonuses reaches that gap.
    """

    def compute_beta(pulls: float) -> float:
        return sigma * math.sqrt(2 / pulls * math.log(2 * (math.pi * pulls) ** 2 / (3 * delta)))

    def compute_index_difference(log_target_pulls: float) -> float:
        target_pulls = math.exp(log_target_pulls)
        width = scale * sigma * math.sqrt(math.log(pulls + target_pulls))
        return width * (pulls**-0.5 - target_pulls**-0.5) - total_shift / pulls

    horizon = np.asarray(t, float).max()
    log_limit = 2 * math.log(horizon) + 1
    pulls, total_shift, log_target_pulls = 1.0, -gap, 0.0
    rounds, counts = [2.0], [1.0]
    while rounds[-1] < horizon:
        if compute_index_difference(log_limit) < 0:
            break
        if compute_index_difference(log_target_pulls) < 0:
            log_target_pulls = brentq(compute_index_difference, log_target_pulls, log_limit)
        target_pulls = math.exp(log_target_pulls)
        rounds.append(pulls + 1 + target_pulls)
        counts.append(pulls + 0.5)  # The middle of the step from n to n + 1.
        step = max(1, pulls // 200)
        total_shift += step * (compute_beta(pulls + (step + 1) / 2) + compute_beta(target_pulls))
        pulls += step
    return np.exp(np.interp(np.log(t), np.log(rounds), np.log(counts)))
