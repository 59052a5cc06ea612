"""The least budget that moves a detector without a window a given distance."""

import math
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from poisonlab.array_types import BoolArray, FloatArray
from poisonlab.hypersphere import bounds
from poisonlab.hypersphere.limits import MAX_BUDGET, MAX_INITIAL, MAX_ROUNDS, MAX_SEARCH_COST
from poisonlab.hypersphere.optimum import estimate_layered_cost, optimal_distance
from poisonlab.validation import NON_NEGATIVE, InputError, validate_float, validate_integer

# A distance such as 5/6 counts as reached even if its sum rounds a few bits lower.
RELATIVE_TOLERANCE = 1e-15
# The relative error allowed for a closed form that is evaluated in floats.
FORMULA_TOLERANCE = 1e-13
_MAX_CORRECTIONS = 4


def fewest_points(initial: int, distance: float, rounds: int) -> int | None:
    """Compute the least budget whose optimal attack reaches `distance`.

    Args:
        initial: N, the clean points in the detector.
        distance: D, the displacement of the centre, in radii.
        rounds: T, the number of times that the detector retrains.

    Returns:
        The least M, or None if no budget reaches `distance` in `rounds`.

    Raises:
        InputError: If an argument is invalid, or the answer exceeds a size limit.

    >>> fewest_points(initial=1, distance=2, rounds=4)
    15
    """
    initial = validate_integer("initial", initial, 0, MAX_INITIAL)
    distance = validate_float("distance", distance, NON_NEGATIVE)
    rounds = validate_integer("rounds", rounds, 1, MAX_ROUNDS)
    if distance == 0:
        return 0
    if initial == 0 and distance <= 1:
        return 1
    if distance >= rounds:
        return None  # Every round but an empty detector's first moves it less than one radius.

    threshold = distance * (1 - RELATIVE_TOLERANCE)
    limit_error = InputError(
        f"distance={distance} needs more than {MAX_BUDGET:,} points, the limit"
    )
    lower_bound = _compute_budget_lower_bound(initial, threshold, rounds)
    if lower_bound > MAX_BUDGET:
        raise limit_error

    @cache
    def compute_deficit(budget: int) -> float:
        try:
            deficit = threshold - optimal_distance(initial, budget, rounds)
        except InputError as error:
            prefix = f"distance={distance} needs at least {math.floor(lower_bound):,} points"
            raise InputError(f"{prefix}, but {error}") from None
        if deficit > 0 and budget == MAX_BUDGET:
            raise limit_error
        return deficit

    # The integrality gap changes slowly with the budget, so add it to the relaxation's distance.
    estimate, corrected = math.ceil(lower_bound), threshold
    for _ in range(_MAX_CORRECTIONS):
        corrected, previous = max(corrected + compute_deficit(estimate), 0), estimate
        estimate = math.ceil(
            min(_compute_budget_lower_bound(initial, corrected, rounds), MAX_BUDGET)
        )
        if abs(estimate - previous) <= 1:
            break
    return _search_exponentially(lambda budget: compute_deficit(budget) <= 0, estimate)


def _compute_budget_lower_bound(initial: int, distance: float, rounds: int) -> float:
    if distance >= rounds:
        return math.inf
    if initial == 0:
        return 1 + _compute_budget_lower_bound(1, distance - 1, rounds - 1) if distance > 1 else 1
    return bounds.compute_relaxed_budget(initial, distance, rounds)


def _search_exponentially(is_sufficient: Callable[[int], bool], start: int) -> int:
    """Return the least sufficient budget, in steps that double from `start`. 0 is insufficient."""
    low, high, step = max(start - 1, 0), start, 1
    while not is_sufficient(high):
        low, high, step = high, min(high + step, MAX_BUDGET), 2 * step
    while is_sufficient(low):
        low, high, step = max(low - step, 0), low, 2 * step
    return bisect_left(range(high), True, lo=low + 1, key=is_sufficient)


def compute_min_budgets(
    initial: int, distances: FloatArray, rounds: int | None
) -> tuple[FloatArray, BoolArray]:
    """Return `fewest_points` for each distance in (0, rounds), and whether that value is exact.

    Closed forms bracket each answer, and usually determine it. The others are searched, cheapest
    first. An answer past a size limit, or past MAX_SEARCH_COST in total, is a lower bound.
    """
    distances, inverse = np.unique(distances, return_inverse=True)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        lows, highs = _bracket_budgets(initial, distances, rounds)
    is_exact = (lows == highs) & (lows <= MAX_BUDGET)

    pending = np.flatnonzero(~is_exact & (lows <= MAX_BUDGET))
    if rounds is not None:
        costs = np.minimum(lows[pending], estimate_layered_cost(rounds)) * (lows[pending] > rounds)
        pending = pending[costs.cumsum() <= MAX_SEARCH_COST]
    for index in pending:
        with suppress(InputError):
            lows[index] = fewest_points(initial, distances[index], rounds or MAX_ROUNDS)
            is_exact[index] = True
    return lows[inverse], is_exact[inverse]


def _bracket_budgets(
    initial: int, distances: FloatArray, rounds: int | None
) -> tuple[FloatArray, FloatArray]:
    """Return integer lower and upper bounds on the least budgets, for N > 0."""
    thresholds = np.outer([1 - FORMULA_TOLERANCE, 1 + FORMULA_TOLERANCE], distances)
    if initial < bounds.MIN_SERIES_INDEX:
        exponents = thresholds[0] if rounds is None else -rounds * np.log1p(-thresholds[0] / rounds)
        return np.ceil(initial * np.expm1(exponents)), np.full(len(distances), np.inf)

    # Invert h_{N+M} − h_N. Each iteration multiplies the error by less than 10⁻⁵.
    budgets = np.zeros_like(thresholds)
    first_remainder = bounds.compute_harmonic_remainder(np.array([float(initial)]))
    for _ in range(4):
        remainders = first_remainder - bounds.compute_harmonic_remainder(initial + budgets)
        budgets = (initial + 0.5) * np.expm1(thresholds + remainders)
    lows, highs = np.ceil(budgets)
    if rounds is None:
        return lows, highs

    # Rounding the geometric masses loses at most 0.52 Σ μ_t⁻² over 0 < t < T, for N ≥ 100.
    rates = -np.log1p(-thresholds[0] / rounds)
    thresholds[1] += 0.52 * np.minimum(rounds - 1, 1 / np.expm1(2 * rates)) / initial**2
    exponents = -rounds * np.log1p(-np.minimum(thresholds / rounds, 1))
    relaxed_lows, relaxed_highs = np.ceil(initial * np.expm1(exponents))
    return np.maximum(lows, relaxed_lows), np.where(highs <= rounds, highs, relaxed_highs)
