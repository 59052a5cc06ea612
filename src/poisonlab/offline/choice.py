"""The probability of each arm in the round after a log."""

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import Learner
from poisonlab.offline.largest_draw import compute_largest_draw_probabilities
from poisonlab.offline.posteriors import make_posterior
from poisonlab.offline.rules import GaussianRule, IndexRule, Rule, make_choice_rule

# The number of decimals to which the quadrature is accurate.
PROBABILITY_DECIMALS = 8


def compute_choice_probability(
    learner: Learner, means: FloatArray, pulls: IntArray, target: int
) -> FloatArray:
    """Return the probability that round T+1 plays `target`, with ties broken at random.

    Args:
        learner: The learner, with its σ set if it has one.
        means: The mean reward of each log and arm.
        pulls: The pull count of each log and arm.
        target: The arm index.

    Returns:
        One probability per log.

    Raises:
        InputError: If the learner has no offline attack.

    >>> compute_choice_probability(Learner.parse("greedy"), np.ones((1, 2)), np.array([[3, 5]]), 0)
    array([0.5])
    """
    return compute_arm_probabilities(make_choice_rule(learner, pulls), means, pulls)[:, target]


def compute_arm_probabilities(rule: Rule, means: FloatArray, pulls: IntArray) -> FloatArray:
    """Return the probability that round T+1 plays each arm of each log."""
    if isinstance(rule, IndexRule):
        indices = means + rule.bonus
        is_leader = indices == indices.max(axis=1, keepdims=True)
        leader_probability = compute_leader_probability(
            rule.exploration, pulls.shape[1], is_leader.sum(axis=1)
        )
        other_probability = rule.exploration / pulls.shape[1]
        return np.where(is_leader, leader_probability[:, None], other_probability[:, None])
    if isinstance(rule, GaussianRule):
        # Centring keeps a large common offset from costing the narrow densities precision.
        means = means - means.max(axis=1, keepdims=True)
    return compute_largest_draw_probabilities(make_posterior(rule, means, pulls))


def compute_leader_probability(
    exploration: FloatArray, arm_count: int, leader_counts: IntArray | int = 1
) -> FloatArray:
    """Return the probability of one of the `leader_counts` arms tied for the largest index."""
    return 1 - exploration * (1 - 1 / arm_count) - (1 - exploration) * (1 - 1 / leader_counts)


def compute_rounded_probabilities(rule: Rule, means: FloatArray, pulls: IntArray) -> FloatArray:
    """Return `compute_arm_probabilities` without quadrature noise, so that ties compare equal."""
    return compute_arm_probabilities(rule, means, pulls).round(PROBABILITY_DECIMALS)
