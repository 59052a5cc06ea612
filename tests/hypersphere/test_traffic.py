from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

from poisonlab.hypersphere import CentroidDetector
from poisonlab.hypersphere.detector import Replacement
from poisonlab.hypersphere.theorems.enumeration import iterate_traffic_moments
from poisonlab.hypersphere.traffic import simulate_traffic
from poisonlab.hypersphere.traffic_formulas import (
    compute_capped_variance_bound,
    compute_replacement_mean,
)


@pytest.mark.parametrize("replacement", [None, "average-out", "oldest-out", "nearest-out"])
@pytest.mark.parametrize("cap", [None, 0.3])
def test_the_simulation_matches_the_public_methods(replacement, cap):
    innocent, direction = np.random.default_rng(0).normal(size=(9, 2)), np.array([0.6, 0.8])
    detector = CentroidDetector.fit(innocent, 1.8, replacement=replacement, false_positive_cap=cap)
    checkpoints, start = np.arange(1, 61), detector.centre
    (actual,) = simulate_traffic(
        detector, direction, checkpoints, 1, np.random.default_rng(1), 0.6, innocent
    )

    rng, expected = np.random.default_rng(1), []
    for _ in checkpoints:
        if cap is None or (~detector.accepts(innocent)).mean() <= cap:
            is_hostile = rng.random() < 0.6
            hostile_point = detector.centre + 1.8 * direction
            detector.offer(hostile_point if is_hostile else innocent[int(9 * rng.random())])
        detector.retrain()
        expected.append((detector.centre - start) @ direction / 1.8)
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("cap", [None, Fraction(0), Fraction(1, 2)])
def test_the_simulation_matches_the_exact_distribution(cap):
    moments = iterate_traffic_moments(3, Fraction(1, 2), [Fraction(-1, 2), Fraction(1, 2)], cap)
    _, mean, variance = next(islice(moments, 6, None))
    innocent, rng = np.array([[-0.5], [0.5]]), np.random.default_rng(0)
    detector = CentroidDetector([0], 1, 3, window_size=3, false_positive_cap=cap, holdout=innocent)
    sample = simulate_traffic(
        detector, np.ones(1), np.array([7]), 100_000, rng, 0.5, innocent, cap is not None
    )
    assert sample.mean() == pytest.approx(mean, abs=4 * sample.std() / 100_000**0.5)
    assert sample.var() == pytest.approx(variance, rel=0.02)


@pytest.mark.parametrize("size", [2, 10, 300])
def test_oldest_out_converges_to_its_asymptote(size):
    points = [0.0] * size
    for _ in range(5 * size):
        points.append(np.mean(points[-size:]) + 1)
    asymptote = compute_replacement_mean(Replacement.OLDEST_OUT, size, 5 * size)
    assert np.mean(points[-size:]) == pytest.approx(asymptote, rel=1e-4)


def test_the_limiting_variance_exceeds_theorem_12b_by_the_dropped_term():
    nu, n, innocent_variance, mean, square = 0.2, 50, 0.1, 0.0, 0.0
    for _ in range(5000):
        hostile = square + 2 * mean / n + 1 / n**2
        square = nu * hostile + (1 - nu) * ((1 - 1 / n) ** 2 * square + innocent_variance / n**2)
        mean += (nu - (1 - nu) * mean) / n
    excess = square - mean**2 - compute_capped_variance_bound(nu, n, 5000, 0, innocent_variance)
    assert excess == pytest.approx(nu**2 / ((2 * n - 1) * (1 - nu) ** 2))
