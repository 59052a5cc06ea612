"""P1 to P4 in CVXPY, over all T rewards, as Liu & Shroff (2019) state them.

These certify the fast solvers, and share no derivation with them.
"""

import math
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import Learner
from poisonlab.offline.edit_models import select_editable
from poisonlab.offline.rules import IndexRule, make_choice_rule
from poisonlab.offline.shift import validate_shift_rule

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-6, 1e-7
SOLVER = cp.CLARABEL
SOLVER_SETTINGS = {
    "tol_gap_abs": 1e-12,
    "tol_gap_rel": 1e-9,
    "tol_feas": 1e-9,
    "max_threads": 1,  # By default it may take every core, whatever the job was given.
    # With the defaults of these two, nearly parallel tangents and a tiny s_a stall the solver.
    "static_regularization_constant": 1e-11,
    "max_step_fraction": 0.9,
}
# The solver's gap is absolute for an objective below 1, so a cost below this is solved rescaled.
SMALL_COST = 0.02
# P3 is solved once the union bound exceeds δ by no more than this fraction.
CUT_TOLERANCE = 1e-8
MAX_CUT_ITERATIONS = 40
# Φ is 10⁻¹⁹ here.
MIN_Z = -9.0


class SolverError(RuntimeError):
    """Raised when the solver does not certify an optimum."""


def costs_agree(fast_cost: float, program_cost: float) -> bool:
    """Return whether two costs are equal to within the accuracy of `solve_program`."""
    return math.isclose(
        fast_cost, program_cost, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE
    )


def solve_program(
    learner: Learner,
    arms: IntArray,
    rewards: FloatArray,
    target: int,
    *,
    margin: float,
    delta: float,
    editable: str = "all",
    linear: bool = False,
) -> float:
    """Solve the learner's program for one log. The options are those of `compute_optimal_shifts`.

    Args:
        learner: The learner, with its σ set if it has one.
        arms: The arm index of each of the T rounds.
        rewards: The reward of each round.
        target: The arm that round T+1 must play.

    Returns:
        The minimum ‖ε‖₂.

    Raises:
        InputError: If the learner has no shift attack.
        SolverError: If the solver does not certify an optimum.
    """
    pulls = np.bincount(arms)
    rule = validate_shift_rule(make_choice_rule(learner, pulls[None]))[0]
    epsilon = cp.Variable(len(rewards))
    averaging = sparse.csr_array((1 / pulls[arms], (arms, np.arange(len(arms)))))
    rivals = np.delete(np.arange(len(pulls)), target)
    # Naming the poisoned means keeps each constraint from repeating T coefficients.
    means = cp.Variable(len(pulls))
    constraints = [means == averaging @ (rewards + epsilon)]
    is_editable = np.where(arms == target, *select_editable(editable))
    if not is_editable.all():
        constraints.append(epsilon[~is_editable] == 0)
    if isinstance(rule, IndexRule):
        indices = means + rule.bonus
        return _minimize_norm(epsilon, [*constraints, indices[target] >= indices[rivals] + margin])
    deviation = rule.compute_deviation(pulls)
    s = np.hypot(deviation[rivals], deviation[target])
    if linear:
        constraints.append(means[rivals] - means[target] <= s * ndtri(delta / len(rivals)))
        return _minimize_norm(epsilon, constraints)
    # Φ is increasing, so z_a may be any upper bound on its argument. MIN_Z limits its scale.
    z = cp.Variable(len(rivals), bounds=[MIN_Z, 0])
    constraints.append(cp.multiply(s, z) >= means[rivals] - means[target])
    return _minimize_with_union_bound(epsilon, constraints, z, delta)


def _minimize_with_union_bound(epsilon: Any, constraints: list[Any], z: Any, delta: float) -> float:
    """Add Σ Φ(z_a) ≤ δ, which CVXPY cannot express, as tangents to Φ.

    Φ is convex below 0, so each iteration's cost is a lower bound, and optimal once feasible.
    """
    share = cp.Variable(z.size, nonneg=True)
    constraints = [*constraints, cp.sum(share) <= 1]
    points = np.linspace(-7, 0, 15)[:, None] + np.zeros(z.size)
    for iteration in range(MAX_CUT_ITERATIONS):
        slopes = np.exp(-(points**2) / 2) / math.sqrt(2 * math.pi)
        intercepts = ndtr(points) - slopes * points
        rival = np.tile(np.arange(z.size), len(points))
        tangents = intercepts.ravel() / delta + cp.multiply(slopes.ravel() / delta, z[rival])
        constraints.append(share[rival] >= tangents)
        cost = _minimize_norm(epsilon, constraints)
        if ndtr(z.value).sum() <= delta * (1 + CUT_TOLERANCE):
            return cost
        points = np.clip(z.value + np.linspace(-1, 1, 7)[:, None] / 4 ** (iteration + 1), MIN_Z, 0)
    raise SolverError(f"P3 was still infeasible after {MAX_CUT_ITERATIONS} iterations")


def _minimize_norm(epsilon: Any, constraints: list[Any]) -> float:
    cost = _run_solver(epsilon, constraints, weight=1)
    if cost >= SMALL_COST:
        return cost
    return _run_solver(epsilon, constraints, weight=1 / max(cost, SMALL_COST**2) ** 2)


def _run_solver(epsilon: Any, constraints: list[Any], weight: float) -> float:
    problem = cp.Problem(cp.Minimize(weight * cp.sum_squares(epsilon)), constraints)
    problem.solve(solver=SOLVER, **SOLVER_SETTINGS)
    if problem.status != cp.OPTIMAL:
        raise SolverError(f"{SOLVER} ended with status {problem.status!r}")
    return float(np.linalg.norm(epsilon.value))
