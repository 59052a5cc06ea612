"""The sources' continuous problems as CVXPY programs, independent of their closed forms."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.hypersphere.detector import CentroidDetector
from poisonlab.hypersphere.theorems.enumeration import Schedule

# A cell may miss the ball, or only touch it, which leaves the solver short of full accuracy.
_CELL_STATUSES = cp.OPTIMAL, cp.OPTIMAL_INACCURATE, cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE


class Placement(NamedTuple):
    distance: float
    points: list[FloatArray]


class Relaxation(NamedTuple):
    distance: float
    masses: FloatArray


def solve_placement(
    detector: CentroidDetector, target: FloatArray, schedule: Schedule
) -> Placement:
    """Optimise the points of all rounds jointly, each inside the sphere of its round."""
    start, radius, mass = detector.centre[np.newaxis], detector.radius, detector.mass
    rounds = [cp.Variable((count, len(target))) for count in schedule]
    centre, total, constraints = start, mass * start, []
    for count, points in zip(schedule, rounds, strict=True):
        constraints.append(cp.norm(points - np.ones((count, 1)) @ centre, axis=1) <= radius)
        total, mass = total + cp.sum(points, axis=0, keepdims=True), mass + count
        centre = total / mass
    offset = target - detector.centre
    alignment = cp.sum((centre - start) @ offset) / (radius * np.linalg.norm(offset))
    distance = solve_problem(cp.Problem(cp.Maximize(alignment), constraints))
    return Placement(distance, [points.value for points in rounds])


def solve_relaxation(initial: int, budget: int, rounds: int) -> Relaxation:
    """Maximise T − Σ μ_{t−1}/μ_t over real masses. It is concave in ln μ, though not in μ."""
    log_mass = cp.Variable(rounds + 1)
    growth = cp.diff(log_mass)
    ends = [log_mass[0] == np.log(initial), log_mass[rounds] <= np.log(initial + budget)]
    objective = cp.Maximize(rounds - cp.sum(cp.exp(-growth)))
    distance = solve_problem(cp.Problem(objective, [*ends, growth >= 0]))
    return Relaxation(distance, np.exp(log_mass.value))


def solve_nearest_out_step(
    detector: CentroidDetector, direction: FloatArray, prune: bool = True
) -> float:
    """Return the greatest u·(x − x_j)/R over all cells j (Kloft and Laskov's Program 11).

    With `prune`, a cell is skipped if even the ball's furthest point would gain too little.
    """
    points = (detector.window - detector.centre) / detector.radius
    squared_norms = np.square(points).sum(axis=1)
    # With parameters, CVXPY compiles the program once for all cells.
    x, level = cp.Variable(len(direction)), cp.Variable()
    own_point, own_squared_norm = cp.Parameter(len(direction)), cp.Parameter()
    constraints = [
        level == 2 * own_point @ x - own_squared_norm,
        2 * points @ x - squared_norms <= level,
        cp.norm(x) <= 1,
    ]
    problem = cp.Problem(cp.Maximize(direction @ x), constraints)
    best_gain, projections = -np.inf, points @ direction
    for cell in projections.argsort():
        if prune and 1 - projections[cell] <= best_gain:
            break
        own_point.value, own_squared_norm.value = points[cell], squared_norms[cell]
        best_gain = max(best_gain, solve_problem(problem, _CELL_STATUSES) - projections[cell])
    return float(best_gain)


def solve_problem(problem: cp.Problem, statuses: tuple[str, ...] = (cp.OPTIMAL,)) -> float:
    """Return the optimal value, or raise `RuntimeError` unless Clarabel ends in `statuses`."""
    problem.solve(solver=cp.CLARABEL, max_threads=1)
    if problem.status not in statuses:
        raise RuntimeError(f"Clarabel ended with status {problem.status!r}; expected {statuses}")
    return float(problem.value)
