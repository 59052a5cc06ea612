import numpy as np
import pytest
from scipy.spatial import Delaunay

from poisonlab.hypersphere import CentroidDetector
from poisonlab.hypersphere.nearest_out import NearestOutSolver
from poisonlab.hypersphere.theorems.programs import solve_nearest_out_step

WINDOWS = {
    "line": lambda rng: rng.normal(size=(8, 1)),
    "plane": lambda rng: rng.normal(size=(15, 2)),
    "space": lambda rng: rng.normal(size=(20, 6)),
    "more dimensions than points": lambda rng: rng.normal(size=(8, 30)),
    "lattice with duplicates": lambda rng: rng.integers(3, size=(20, 3)).astype(float),
    "subspace": lambda rng: rng.normal(size=(15, 2)) @ rng.normal(size=(2, 5)),
    "heavy tails": lambda rng: rng.standard_cauchy((15, 3)),
    "far from the origin": lambda rng: 1e5 + rng.normal(size=(10, 3)),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_steps_match_cvxpy_and_replace_the_intended_point(name):
    points = WINDOWS[name](np.random.default_rng(0))
    radius = np.quantile(np.linalg.norm(points - points.mean(axis=0), axis=1), 0.8)
    detector = CentroidDetector.fit(points, radius, replacement="nearest-out")
    solver, direction = NearestOutSolver(detector), np.eye(points.shape[1])[0]
    for index in range(61):
        if index % 20 == 0:
            expected = solve_nearest_out_step(detector, direction)
            assert solver.find_optimal_step(direction).gain == pytest.approx(expected, abs=2e-6)
        step, start = solver.find_next_step(direction), detector.centre
        assert detector.offer(step.point)
        detector.retrain()
        gain = (detector.centre - start) @ direction * len(points) / radius
        assert gain == pytest.approx(step.gain, abs=1e-6)


def test_a_cell_that_would_leave_the_ball_is_evicted_first():
    # The cell of −3 ends at −1.95, and the optimal step moves the ball's edge past it.
    points = np.array([[-3], [-0.9], [0], [0.1], [0.2], [3.6]])
    detector = CentroidDetector.fit(points, 2, replacement="nearest-out")
    solver = NearestOutSolver(detector)
    assert solver.find_optimal_step(np.ones(1)).cell == 4
    assert solver.find_next_step(np.ones(1)).cell == 0


def list_planar_corners(window, radius):
    """Return the cell and the gain of each point that can maximise x₁ over a cell in the disc."""
    points = (window - window.mean(axis=0)) / radius
    half_norms, triangles = np.square(points).sum(axis=1) / 2, Delaunay(points).simplices
    normals = points[triangles[:, 1:]] - points[triangles[:, :1]]
    levels = half_norms[triangles[:, 1:]] - half_norms[triangles[:, :1]]
    corners = [np.linalg.solve(normals, levels[..., np.newaxis])[..., 0], [[1, 0]]]
    for a, b in (0, 1), (1, 2), (0, 2):
        normal = points[triangles[:, a]] - points[triangles[:, b]]
        length = np.linalg.norm(normal, axis=1, keepdims=True)
        level = (half_norms[triangles[:, [a]]] - half_norms[triangles[:, [b]]]) / length
        along = np.sqrt((1 - level**2).clip(0)) * normal[:, ::-1] * [1, -1]
        corners += [(level * normal + sign * along) / length for sign in (1, -1)]
    corners = np.concatenate(corners)
    corners = corners[np.linalg.norm(corners, axis=1) <= 1 + 1e-12]
    closeness = corners @ points.T - half_norms
    rows, cells = np.nonzero(closeness >= closeness.max(axis=1, keepdims=True) - 1e-12)
    return cells, corners[rows, 0] - points[cells, 0]


def test_every_step_of_a_planar_attack_matches_enumerated_corners():
    points, radius = np.random.default_rng(0).normal(size=(40, 2)), 3.717
    detector = CentroidDetector.fit(points, radius, replacement="nearest-out")
    solver, direction, forced_count = NearestOutSolver(detector), np.eye(2)[0], 0
    for _ in range(200):
        cells, gains = list_planar_corners(detector.window, solver.radius)
        optimal, window = solver.find_optimal_step(direction), detector.window.copy()
        assert optimal.gain == pytest.approx(gains.max(), abs=1e-6)
        window[optimal.cell] = optimal.point
        is_lost = ~np.isin(cells, list_planar_corners(window, solver.radius)[0])
        forced_count += is_lost.any()
        step = solver.find_next_step(direction)
        expected = gains[is_lost].max() if is_lost.any() else gains.max()
        assert step.gain == pytest.approx(expected, abs=1e-6)
        detector.offer(step.point)
        detector.retrain()
    assert forced_count > 0
