"""The offline attacks of Liu & Shroff (2019), solved in K unknowns.

A learner uses only each arm's mean, and the cheapest way to move a mean is to shift all of the
arm's rewards equally.
"""

from statistics import NormalDist

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import Learner
from poisonlab.offline.index_shift import compute_index_shifts
from poisonlab.offline.rules import GaussianRule, IndexRule, Rule, make_choice_rule
from poisonlab.validation import InputError


def compute_optimal_shifts(
    learner: Learner,
    means: FloatArray,
    pulls: IntArray,
    target: int,
    *,
    margin: float,
    delta: float,
    editable: str = "all",
    linear: bool = False,
) -> FloatArray:
    """Solve the learner's program: P1 for ε-greedy, P2 for UCB, P3 or P4 for Thompson sampling.

    Args:
        learner: The learner, with its σ set if it has one.
        means: The mean reward of each log and arm.
        pulls: The pull count of each log and arm.
        target: The arm that round T+1 must play.
        margin: The ξ of P1 and P2.
        delta: The δ of P3 and P4, below 0.5.
        editable: The arms whose rewards may change: "all", "rivals" or "target".
        linear: Whether to solve P4 instead of P3.

    Returns:
        The amount to add to every reward of each log and arm.

    Raises:
        InputError: If the learner has no shift attack, or `editable` is unknown.

    >>> means, pulls = np.array([[0.9, 0.0]]), np.array([[3, 1]])
    >>> compute_optimal_shifts(Learner.parse("greedy"), means, pulls, 1, margin=0.1, delta=0.05)
    array([[-0.25,  0.75]])
    """
    rule, targets = make_choice_rule(learner, pulls), np.full(len(means), target)
    if linear and isinstance(rule, GaussianRule):
        # P4 is P1 with a margin of its own for each rival.
        deviation = rule.compute_deviation(pulls)
        z = -NormalDist().inv_cdf(delta / (means.shape[1] - 1))
        margins = z * np.hypot(deviation, deviation[:, [target]])
        margins[:, target] = 0
        return compute_index_shifts(means + margins, pulls, targets, 0.0, editable)
    return compute_rule_shifts(rule, means, pulls, targets, margin, delta, editable)


def compute_rule_shifts(
    rule: Rule,
    means: FloatArray,
    pulls: IntArray,
    targets: IntArray,
    margin: float,
    delta: float,
    editable: str,
) -> FloatArray:
    """Return the solution of P1, P2 or P3 for a rule, with one target per log."""
    rule = validate_shift_rule(rule)
    if isinstance(rule, IndexRule):
        return compute_index_shifts(means + rule.bonus, pulls, targets, margin, editable)
    # Deferred, since it imports SciPy.
    from poisonlab.offline.thompson_shift import compute_thompson_shifts

    deviation = rule.compute_deviation(pulls)
    return compute_thompson_shifts(means, pulls, deviation, targets, delta, editable)


def validate_shift_rule(rule: Rule) -> IndexRule | GaussianRule:
    """Return `rule`, or raise `InputError` if it needs bounded rewards."""
    if isinstance(rule, IndexRule | GaussianRule):
        return rule
    raise InputError(
        "edit='shift' moves rewards outside the [0, 1] that beta-thompson needs; expected"
        " edit='flip' or edit='add'"
    )


def compute_shift_cost(shifts: FloatArray, pulls: IntArray) -> FloatArray:
    """Return ‖ε‖₂ over all the rewards of each log."""
    return np.sqrt((pulls * shifts**2).sum(axis=-1))
