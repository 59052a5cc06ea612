import math
from itertools import product

import numpy as np
import pytest

from poisonlab.hypersphere import effort, fewest_points, optimal_distance
from poisonlab.hypersphere.effort import compute_min_budgets
from poisonlab.hypersphere.theorems.enumeration import enumerate_optimum
from poisonlab.validation import InputError


def test_distances_on_and_just_past_an_exact_optimum():
    for n, m, t in product(range(4), range(1, 9), range(1, 5)):
        if (n, t) != (0, 1):
            reached = float(enumerate_optimum(n, m, t).distance)
            assert fewest_points(n, reached, t) == m
            assert fewest_points(n, reached * (1 + 1e-13), t) == m + 1


def test_fewest_points_inverts_the_optimum_at_every_scale():
    rng = np.random.default_rng(0)
    for _ in range(150):
        n, m, t = (int(maximum ** rng.random()) for maximum in (10**15, 20_000, 10**6))
        assert fewest_points(n, optimal_distance(n, m, t), t) == m


@pytest.mark.parametrize(
    ("initial", "distance", "rounds", "expected"),
    [
        (0, 0, 1, 0),
        (7, 0, 3, 0),
        (0, 1, 1, 1),
        (10**15, 1e-300, 5, 1),
        (0, 1 + 2**-52, 2, 1),
        (0, 1.01, 1, None),
        (0, 3, 3, None),
        (1, 1, 1, None),
        (5, 1e300, 9, None),
        (10**9, 0.5, 1, 10**9),
        (0, 20, 10**15, 272_400_600),  # The first harmonic number above 20.
    ],
)
def test_edge_cases(initial, distance, rounds, expected):
    assert fewest_points(initial, distance, rounds) == expected


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ((1, -0.5, 2), "distance"),
        ((1, math.inf, 2), "distance"),
        ((1.5, 1, 2), "initial"),
        ((1, 1, 0), "rounds"),
        ((100, 2.9999999, 3), "needs more than"),
        ((1, 5000, 10**9), "needs more than"),
        ((1, 27.4, 10**15), "needs more than"),
        ((1, 27, 10**5), "distance=27.0 needs at least"),
    ],
)
def test_invalid_arguments_raise(problem, message):
    with pytest.raises(InputError, match=message):
        fewest_points(*problem)


@pytest.mark.parametrize("initial", [1, 99, 100, 3000, 10**6])
@pytest.mark.parametrize("rounds", [None, 1, 2, 7, 60, 500])
def test_vectorised_budgets_match_the_scalar_search(initial, rounds):
    rng, limit = np.random.default_rng(initial), rounds or 10**15
    budgets = (20_000 ** rng.random(8)).astype(int).tolist()
    ties = np.array([optimal_distance(initial, budget, limit) for budget in budgets])
    distances = np.concatenate([ties, ties * (1 + 1e-14), ties * rng.random(8)])
    counts, is_exact = compute_min_budgets(initial, distances, rounds)
    assert is_exact.all()
    assert counts.tolist() == [fewest_points(initial, distance, limit) for distance in distances]


def test_budgets_past_the_search_cost_are_lower_bounds(monkeypatch):
    distances = np.linspace(1, 3, 5)
    expected, _ = compute_min_budgets(10, distances, 20)
    monkeypatch.setattr(effort, "MAX_SEARCH_COST", 50)
    counts, is_exact = compute_min_budgets(10, distances, 20)
    assert is_exact[0] and not is_exact[-1]
    assert (counts <= expected).all() and (counts >= 0.95 * expected).all()
