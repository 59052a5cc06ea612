"""The greatest distance that M points move the detector in T rounds, and its schedule."""

import math
from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import IntArray
from poisonlab.hypersphere import limits
from poisonlab.hypersphere.bounds import compute_harmonic_bound, compute_relaxed_bound
from poisonlab.hypersphere.branch_and_bound import find_path_by_layers
from poisonlab.hypersphere.candidates import find_candidates
from poisonlab.hypersphere.search import find_path_by_penalty
from poisonlab.validation import InputError, validate_integer


@dataclass(frozen=True)
class OptimalAttack:
    """An optimal schedule and its distance.

    Attributes:
        distance: The displacement of the centre, in radii.
        schedule: The points to add in each round. Idle rounds are omitted, so there are
            min(M, T) entries. Other schedules may tie with it.
        relaxed_bound: The optimum of real-valued schedules (Theorem 4.18). It is None for N = 0,
            which the theorem does not cover.
    """

    distance: float
    schedule: tuple[int, ...]
    relaxed_bound: float | None


def optimal_attack(initial: int, budget: int, rounds: int) -> OptimalAttack:
    """Compute the attack that moves a detector without a window furthest.

    Args:
        initial: N, the clean points in the detector.
        budget: M, the attacker's points.
        rounds: T, the number of times that the detector retrains.

    Returns:
        The optimal integer schedule, its distance and the relaxed bound.

    Raises:
        InputError: If an argument is not an integer in range, or the problem exceeds a size limit.

    >>> optimal_attack(initial=1, budget=15, rounds=4).schedule
    (1, 2, 4, 8)
    """
    initial, budget, rounds = _validate_problem(initial, budget, rounds)
    schedule = find_schedule(initial, budget, rounds)
    if rounds >= budget:
        distance = compute_harmonic_bound(initial, budget)
    else:
        distance = _compute_distance(initial, schedule)
    # Where the bound is attained, rounding could otherwise put it below the distance.
    bound = max(compute_relaxed_bound(initial, budget, rounds), distance) if initial else None
    return OptimalAttack(distance, tuple(schedule.tolist()), bound)


def optimal_distance(initial: int, budget: int, rounds: int) -> float:
    """Compute the distance of `optimal_attack` alone, in constant time when T ≥ M.

    Args:
        initial: N, the clean points in the detector.
        budget: M, the attacker's points.
        rounds: T, the number of times that the detector retrains.

    Returns:
        The greatest displacement of the centre, in radii.

    Raises:
        InputError: If an argument is not an integer in range, or the problem exceeds a size limit.

    >>> optimal_distance(initial=1, budget=15, rounds=4)
    2.0
    """
    initial, budget, rounds = _validate_problem(initial, budget, rounds)
    if rounds >= budget:
        return compute_harmonic_bound(initial, budget)
    return _compute_distance(initial, find_schedule(initial, budget, rounds))


def _validate_problem(initial: int, budget: int, rounds: int) -> tuple[int, int, int]:
    return (
        validate_integer("initial", initial, 0, limits.MAX_INITIAL),
        validate_integer("budget", budget, 0, limits.MAX_BUDGET),
        validate_integer("rounds", rounds, 1, limits.MAX_ROUNDS),
    )


def find_schedule(initial: int, budget: int, rounds: int) -> IntArray:
    """Return an optimal schedule without idle rounds, for validated arguments."""
    if min(budget, rounds) > limits.MAX_SCHEDULE_LENGTH:
        raise InputError(
            f"budget={budget:,} and rounds={rounds:,} give a schedule of {min(budget, rounds):,} "
            f"rounds; expected at most {limits.MAX_SCHEDULE_LENGTH:,}"
        )
    if rounds >= budget:
        return np.ones(budget, np.int64)
    if rounds == 1:
        return np.array([budget])
    if initial == 0:
        # Any first round moves an empty detector one radius, so one point is optimal.
        return np.append(1, find_schedule(1, budget - 1, rounds - 1))
    # Sorting never loses distance (Theorem 4.14), and resolves ties below float precision.
    return np.sort(np.diff(_find_path(initial, budget, rounds)))


def estimate_layered_cost(rounds: int) -> float:
    """Return the candidate count at which the penalty search takes as long as branch and bound."""
    return 5000.0 * rounds + 10.0 * rounds**2


def _find_path(initial: int, budget: int, rounds: int) -> IntArray:
    candidates = find_candidates(initial, budget, rounds)
    break_even = min(estimate_layered_cost(rounds), limits.MAX_CANDIDATES + 1)
    if candidates.size > break_even and rounds <= limits.MAX_LAYERS:
        return find_path_by_layers(initial, budget, rounds)
    if candidates.size > limits.MAX_CANDIDATES + 1:
        raise InputError(
            f"budget={budget:,} with rounds={rounds:,} needs a search of {candidates.size:,} "
            f"totals; expected budget <= {limits.MAX_CANDIDATES:,} "
            f"or rounds <= {limits.MAX_LAYERS:,}"
        )
    return find_path_by_penalty(initial, budget, rounds, candidates)


def _compute_distance(initial: int, schedule: IntArray) -> float:
    return math.fsum((schedule / (initial + np.cumsum(schedule))).data)
