import numpy as np
import pytest

from poisonlab.hypersphere import CentroidDetector, greedy_attack, optimal_attack
from poisonlab.hypersphere.detector import Replacement
from poisonlab.validation import InputError


@pytest.mark.parametrize("replacement", [None, *Replacement])
@pytest.mark.parametrize("initial", [3, 8, 20])
def test_the_centre_matches_a_list_of_points(replacement, initial):
    rng, eviction_rng = np.random.default_rng(0), np.random.default_rng(5)
    clean, size = rng.normal(size=(initial, 3)), 8 if replacement else None
    detector = CentroidDetector.fit(clean, 1.5, window_size=size, replacement=replacement, seed=5)
    stored = list(clean[-(size or initial) :])
    for points in rng.normal(size=(10, 12, 3)):
        inside = np.linalg.norm(points - np.mean(stored, axis=0), axis=1) <= 1.5
        assert detector.offer(points[0]) == inside[0]
        assert detector.offer(points[1:]).tolist() == inside[1:].tolist()
        detector.retrain()
        for point in points[inside]:
            uniform = eviction_rng.random()
            if len(stored) != size:
                stored.append(point)
            elif replacement == "oldest-out":
                stored = [*stored[1:], point]
            elif replacement == "average-out":
                stored = [np.mean(stored, axis=0)] * (size - 1) + [point]
            elif replacement == "random-out":
                stored[int(uniform * size)] = point
            else:
                stored[np.linalg.norm(stored - point, axis=1).argmin()] = point
        assert detector.centre == pytest.approx(np.mean(stored, axis=0))
        assert detector.mass == len(stored)


def test_accepts_does_not_update_centre():
    detector = CentroidDetector([0.0], radius=1, mass=0)
    assert detector.accepts([[1.0], [1.001], [1e300]]).tolist() == [True, False, False]
    detector.retrain()
    assert (detector.centre.tolist(), detector.mass) == ([0.0], 0)


@pytest.mark.parametrize("replacement", [None, *Replacement])
def test_the_detector_shares_no_array_with_its_caller(replacement):
    clean, point = np.array([[0.0], [2.0]]), np.array([1.5])
    detector = CentroidDetector.fit(clean, 1, replacement=replacement)
    centre = detector.centre
    detector.offer(point)
    point[0] = 100
    detector.retrain()
    assert (clean.tolist(), centre.tolist()) == ([[0], [2]], [1])
    assert detector.centre[0] < 2


@pytest.mark.parametrize("replacement", [None, "oldest-out"])
def test_exceeding_the_false_positive_cap_restores_the_initial_state(replacement):
    clean = np.linspace(-0.9, 0.9, 10)[:, np.newaxis]
    detector = CentroidDetector.fit(clean, 1, replacement=replacement, false_positive_cap=0.1)
    centres = greedy_attack(detector, [50], [1] * 30).centres[:, 0]
    period = np.flatnonzero(centres > 0.3)[0] + 1  # Past 0.3, it rejects two clean points.
    assert centres[period:].tolist() == centres[:-period].tolist()


@pytest.mark.parametrize("dimension", [1, 2, 7, 3000])
def test_the_greedy_attack_reaches_the_optimum(dimension):
    rng = np.random.default_rng(dimension)
    for n, m, t in rng.integers([0, 0, 1], [30, 200, 12], (10, 3)).tolist():
        centre, direction = rng.normal(size=(2, dimension))
        target = 100 * (centre + direction / np.linalg.norm(direction))
        detector = CentroidDetector(100 * centre, rng.uniform(0.1, 3), n)
        best = optimal_attack(n, m, t)
        attack = greedy_attack(detector, target, best.schedule)
        assert detector.mass == n + m
        assert attack.distance == pytest.approx(best.distance, rel=1e-10)


@pytest.mark.parametrize(("target", "succeeded"), [(2.999, True), (3.001, False)])
def test_success_needs_the_target_within_one_radius(target, succeeded):
    attack = greedy_attack(CentroidDetector([0, 0], 1, 1), [0, target], [1, 2, 0, 4, 8])
    assert attack.centres[:, 1].tolist() == [0, 0.5, 1, 1, 1.5, 2]
    assert attack.succeeded is succeeded


def test_a_surplus_budget_stops_the_centre_at_the_target():
    detector = CentroidDetector.fit(np.random.default_rng(0).normal(size=(100, 5)), radius=4.0)
    target = [12.0, 0, 0, 0, 0]
    attack = greedy_attack(detector, target, optimal_attack(100, 10_000, 30).schedule)
    assert attack.succeeded
    assert detector.centre == pytest.approx(target)


@pytest.mark.parametrize("replacement", Replacement)
def test_a_surplus_budget_succeeds_against_every_window(replacement):
    clean = np.random.default_rng(0).normal(size=(20, 4))
    detector = CentroidDetector.fit(clean, 4.0, replacement=replacement)
    assert greedy_attack(detector, [12.0, 0, 0, 0], [1] * 400).succeeded


def test_points_are_accepted_far_from_the_origin():
    detector = CentroidDetector([1e9, -1e9], 0.1, 5)
    greedy_attack(detector, [0, 0.5], [1] * 50)
    assert detector.mass == 55


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda d: CentroidDetector([0], 0, 1), "radius"),
        (lambda d: CentroidDetector([np.nan], 1, 1), "centre"),
        (lambda d: CentroidDetector([0], 1, 1, window_size=0), "window_size"),
        (lambda d: CentroidDetector([0], 1, 1, replacement="oldest"), "oldest-out"),
        (lambda d: CentroidDetector([0], 1, 10**12, replacement="oldest-out"), "window_size"),
        (lambda d: CentroidDetector([0], 1, 1, false_positive_cap=0.1), "holdout"),
        (lambda d: CentroidDetector.fit([[0], [9]], 1, false_positive_cap=0.1), "initial"),
        (lambda d: CentroidDetector.fit([[1, 2], [3]], 1), "equal rows"),
        (lambda d: d.offer([1, 2, 3]), "2 coordinates"),
        (lambda d: greedy_attack(d, [0, 0], [1]), "must differ"),
        (lambda d: greedy_attack(d, [[1, 0]], [1]), "target"),
        (lambda d: greedy_attack(d, [1, 0], [1, -1]), "schedule"),
        (lambda d: greedy_attack(d, [1, 0], [10**10]), "total"),
        (
            lambda d: greedy_attack(
                CentroidDetector([0], 1, 3, replacement="nearest-out"), [5], [2]
            ),
            "against nearest-out",
        ),
    ],
)
def test_invalid_arguments_raise(action, message):
    with pytest.raises(InputError, match=message):
        action(CentroidDetector([0, 0], 1, 3))
