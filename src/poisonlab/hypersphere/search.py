"""The optimal path of exactly T rounds, by a search for the Lagrangian penalty that selects T.

A round from mass a to mass b gains 1 − a/b, which is a Monge array. So the optimum is concave
in T, and some penalty makes a T-round schedule optimal among all (strong duality).
"""

import math

import numpy as np

from poisonlab.array_types import IntArray
from poisonlab.hypersphere.candidates import Candidates
from poisonlab.hypersphere.lagrangian import compute_gain, solve_lagrangian

# Secant steps usually converge faster, but only breakpoint steps are sure to terminate.
_MAX_SECANT_STEPS = 12


def find_path_by_penalty(
    initial: int, budget: int, rounds: int, candidates: Candidates
) -> IntArray:
    """Return the cumulative totals 0, …, M of an optimal schedule, for N > 0 and 1 < T < M."""
    # The paths that bracket T rounds most tightly so far.
    shorter, longer = np.array([0, budget]), None
    penalty, use_secant = _compute_relaxed_penalty(initial, budget, rounds), True
    history: list[tuple[float, int]] = []
    while len(path := solve_lagrangian(initial, budget, candidates, penalty)) != rounds + 1:
        history.append((penalty, len(path) - 1))
        if len(shorter) < len(path) and (longer is None or len(path) < len(longer)):
            shorter, longer = (path, longer) if len(path) <= rounds else (shorter, path)
        elif longer is not None:
            if not use_secant:
                return splice_paths(shorter, longer, rounds)
            use_secant = False
        use_secant = use_secant and len(history) < _MAX_SECANT_STEPS

        if use_secant:
            penalty = _compute_secant_penalty(history, rounds)
        elif longer is None:
            penalty = -1.0  # A negative penalty selects every candidate.
        else:
            # The breakpoint: the two paths tie, so either both are optimal or one between them is.
            gains = [compute_gain(initial, budget, bracket) for bracket in (shorter, longer)]
            penalty = (gains[1] - gains[0]) / (len(longer) - len(shorter))
    return path


def _compute_relaxed_penalty(initial: int, budget: int, rounds: int) -> float:
    """Return the marginal gain of a round in the relaxation: (N+M)[1 − e^(−r)(1 + r)]."""
    r = math.log1p(budget / initial) / rounds
    return (initial + budget) * (r**2 / 2 if r < 1e-5 else -math.expm1(-r) - r * math.exp(-r))


def _compute_secant_penalty(history: list[tuple[float, int]], rounds: int) -> float:
    """Return the next penalty, modelled as a power of the round count (−2 in the relaxation)."""
    penalty, count = history[-1]
    log_step = -2 * math.log(rounds / count)
    if len(history) > 1:
        previous_penalty, previous_count = history[-2]
        factor = math.log(rounds / count, count / previous_count) if count != previous_count else 2
        log_step = factor * math.log(penalty / previous_penalty)
    return penalty * math.exp(np.clip(log_step, -3, 3))


def splice_paths(shorter: IntArray, longer: IntArray, rounds: int) -> IntArray:
    """Return a T-round path that starts as `longer` and ends as `shorter`.

    They are joined where a round of `longer` lies inside a round of `shorter`. By the Monge
    inequality, the result is optimal at any penalty at which both of them are.
    """
    shift = rounds - (len(shorter) - 1)
    join = np.argmax(longer[shift + 1 : rounds + 1] <= shorter[1:])
    return np.concatenate([longer[: join + shift + 1], shorter[join + 1 :]])
