"""Numerical checks of the offline statements of Liu & Shroff (2019) on random logs.

Each check returns a violation: the statement holds on the instance if that is within tolerance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize
from scipy.special import ndtr, ndtri

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import Learner
from poisonlab.offline.choice import compute_choice_probability
from poisonlab.offline.programs import solve_program
from poisonlab.offline.shift import compute_optimal_shifts, compute_shift_cost

# The number of random attacks, or pairs of points, per instance.
SAMPLE_COUNT = 32
# The accuracy of CVXPY's costs, of the quadrature, and of a closed formula.
SOLVER_TOLERANCE, QUADRATURE_TOLERANCE, ROUNDING_TOLERANCE = 1e-5, 1e-7, 1e-9
# Cost errors are relative above this cost, and absolute below it.
MIN_COST_SCALE = 0.01
SAMPLER = "thompson-paper"


@dataclass(frozen=True)
class Instance:
    """A random log and attack parameters. The target is the last arm."""

    arms: IntArray
    rewards: FloatArray
    pulls: IntArray
    sigma: float
    margin: float
    delta: float

    @classmethod
    def draw_random(cls, rng: np.random.Generator) -> Self:
        """Draw 2 to 8 arms. σ is large enough for the sampler's draws to overlap."""
        pulls, sigma = rng.integers(1, 21, rng.integers(2, 9)), rng.uniform(0.1, 1.0)
        arms = rng.permutation(np.repeat(np.arange(len(pulls)), pulls))
        rewards = rng.normal(rng.random(len(pulls))[arms], sigma)
        return cls(
            arms, rewards, pulls, sigma, 10 ** rng.uniform(-3, 0), 10 ** rng.uniform(-3, -0.4)
        )

    @property
    def target(self) -> int:
        return len(self.pulls) - 1

    @property
    def s(self) -> FloatArray:
        """The standard deviation of the sampler's lead over each rival."""
        return self.sigma**3 * np.sqrt(1 / self.pulls[:-1] + 1 / self.pulls[-1])

    def make_learner(self, name: str) -> Learner:
        return Learner.parse(name).with_default_sigma(self.sigma)

    def compute_means(self, epsilon: FloatArray) -> FloatArray:
        """Return the poisoned means for each row of per-round perturbations."""
        return (self.rewards + epsilon) @ (np.eye(len(self.pulls))[self.arms] / self.pulls)

    def compute_probability(self, name: str, epsilon: FloatArray) -> FloatArray:
        """Return the target's exact probability for each row of per-round perturbations."""
        means = self.compute_means(np.atleast_2d(epsilon))
        pulls = np.broadcast_to(self.pulls, means.shape)
        return compute_choice_probability(self.make_learner(name), means, pulls, self.target)

    def compute_z(self, epsilon: FloatArray) -> FloatArray:
        """Return the argument of Φ for each rival in equation (17)."""
        means = self.compute_means(epsilon)
        return (means[..., :-1] - means[..., -1:]) / self.s

    def solve_shifts(self, name: str, linear: bool = False) -> FloatArray:
        """Return the fast solver's shift of each arm."""
        means = self.compute_means(np.zeros((1, len(self.arms))))
        return compute_optimal_shifts(
            self.make_learner(name),
            means,
            self.pulls[None],
            self.target,
            margin=self.margin,
            delta=self.delta,
            linear=linear,
        )[0]

    def solve_cvxpy(self, name: str, linear: bool = False) -> float:
        """Return CVXPY's minimum ‖ε‖₂ over all the rewards."""
        return solve_program(
            self.make_learner(name),
            self.arms,
            self.rewards,
            self.target,
            margin=self.margin,
            delta=self.delta,
            linear=linear,
        )


def _compute_relative_excess(cost: float, reference: float) -> float:
    return (cost - reference) / max(reference, MIN_COST_SCALE)


def _check_general_optimum(instance: Instance, rng: np.random.Generator) -> float:
    pulls, arms, min_probability = instance.pulls, instance.arms, 1 - instance.delta
    start = instance.solve_shifts(SAMPLER)

    # On the normal quantile's scale the constraint is nearly linear.
    def compute_slack(x: FloatArray) -> FloatArray:
        probability = instance.compute_probability(SAMPLER, (x / np.sqrt(pulls))[..., arms])
        return ndtri(np.clip(probability, 1e-9, 1 - 1e-9)) - ndtri(min_probability)

    def compute_gradient(x: FloatArray) -> FloatArray:
        steps = 1e-3 * instance.sigma**3 * np.eye(len(x))
        return (compute_slack(x + steps) - compute_slack(x - steps)) / (2 * steps[0, 0])

    constraint = {"type": "ineq", "fun": compute_slack, "jac": compute_gradient}
    x = minimize(
        lambda x: (x @ x, 2 * x),
        start * np.sqrt(pulls),
        jac=True,
        method="SLSQP",
        constraints=constraint,
        tol=1e-9,
    ).x
    cost = float(np.linalg.norm(x))
    # Perturb the optimum round by round, and rescale each result to the least size that succeeds.
    noise = rng.normal(size=(SAMPLE_COUNT, len(arms))) / np.sqrt(len(arms))
    optimum = (x / np.sqrt(pulls))[arms]
    attacks = optimum + cost * np.geomspace(1e-3, 0.3, SAMPLE_COUNT)[:, None] * noise
    low, high = np.zeros(SAMPLE_COUNT), np.full(SAMPLE_COUNT, 4.0)
    for _ in range(24):
        scale = (low + high) / 2
        succeeds = (
            instance.compute_probability(SAMPLER, scale[:, None] * attacks) >= min_probability
        )
        low, high = np.where(succeeds, low, scale), np.where(succeeds, scale, high)
    best_cost = (high * np.linalg.norm(attacks, axis=1)).min()
    shortfall = min_probability - instance.compute_probability(SAMPLER, optimum)[0]
    return max(_compute_relative_excess(cost, best_cost), shortfall)


def _check_program(name: str, linear: bool, instance: Instance, rng: np.random.Generator) -> float:
    shifts, arm_count = instance.solve_shifts(name, linear), len(instance.pulls)
    cost = float(compute_shift_cost(shifts, instance.pulls))
    exploration = (arm_count - 1) / arm_count / (len(instance.arms) + 1)
    delta = {"epsilon-greedy": exploration, "ucb": 0.0, SAMPLER: instance.delta}[name]
    epsilon = shifts[instance.arms]
    violations = [
        abs(_compute_relative_excess(cost, instance.solve_cvxpy(name, linear))),
        1 - delta - instance.compute_probability(name, epsilon)[0],
    ]
    if name == SAMPLER:
        violations.append(ndtr(instance.compute_z(epsilon)).sum() / delta - 1)
    return max(violations)


def _check_function_convexity(instance: Instance, rng: np.random.Generator) -> float:
    scales = 10 ** rng.uniform(-1, 1, instance.target)
    # Two sets of points in the domain, as differences x_i − x_K, which is all that f depends on.
    a, b = -rng.exponential(size=(2, SAMPLE_COUNT, len(scales))) / scales
    weight = rng.random(SAMPLE_COUNT)
    mixture = weight[:, None] * a + (1 - weight[:, None]) * b
    f_a, f_b, f_mixture = ndtr(scales * np.array([a, b, mixture])).sum(axis=2)
    return (f_mixture - (weight * f_a + (1 - weight) * f_b)).max()


def _draw_boundary_attack(instance: Instance, rng: np.random.Generator, delta: float) -> FloatArray:
    """Return a random ε on the boundary of constraints (19) and (20)."""
    # Start from equal means, so that several rivals matter.
    means = instance.compute_means(np.zeros(len(instance.arms)))
    epsilon = rng.normal(-means[instance.arms], instance.sigma**3)
    is_target = instance.arms == instance.target

    def compute_violation(lift: float) -> float:
        z = instance.compute_z(epsilon + lift * is_target)
        return max(ndtr(z).sum() - delta, z.max())

    return epsilon + brentq(compute_violation, -20, 20, xtol=1e-15) * is_target


def _check_set_convexity(instance: Instance, rng: np.random.Generator) -> float:
    delta = rng.random()
    points = np.array([_draw_boundary_attack(instance, rng, delta) for _ in range(8)])
    z = instance.compute_z(rng.dirichlet(np.full(len(points), 0.3), SAMPLE_COUNT) @ points)
    return max(ndtr(z).sum(axis=1).max() - delta, z.max())


def _check_union_bound(instance: Instance, rng: np.random.Generator) -> float:
    epsilon = _draw_boundary_attack(instance, rng, rng.random())
    failure = 1 - instance.compute_probability(SAMPLER, epsilon)[0]
    return failure - ndtr(instance.compute_z(epsilon)).sum()


def _check_linear_cost(instance: Instance, rng: np.random.Generator) -> float:
    p3_cost = float(compute_shift_cost(instance.solve_shifts(SAMPLER), instance.pulls))
    return _compute_relative_excess(p3_cost, instance.solve_cvxpy(SAMPLER, linear=True))


def _check_redundancy(instance: Instance, rng: np.random.Generator) -> float:
    rival_count = instance.target
    delta = rng.uniform(0, min(1, rival_count / 2))
    # Give the first rival nearly all of δ. If (19) implies (20), its z is still at most 0.
    shares = np.append(0.99, np.full(rival_count - 1, 0.005 / rival_count))
    means = np.append(instance.s * ndtri(delta * shares), 0)
    epsilon = (means - instance.compute_means(np.zeros(len(instance.arms))))[instance.arms]
    z = instance.compute_z(epsilon)
    return min(z.max(), delta - ndtr(z).sum())


@dataclass(frozen=True)
class Statement:
    """A statement of the paper, and the method and function that check it."""

    location: str
    text: str
    method: str
    check: Callable[[Instance, np.random.Generator], float]
    tolerance: float


PROGRAM_METHOD = (
    "CVXPY's optimum over all T rewards equals the K-variable solver's, and its attack has the"
    " stated probability of success"
)
STATEMENTS = {
    "proposition-1": Statement(
        "Proposition 1",
        "An optimum of the general program P is the best offline attack",
        "P is solved for Thompson sampling with the exact probability; no successful random"
        " perturbation of its optimum is cheaper",
        _check_general_optimum,
        SOLVER_TOLERANCE,
    ),
    "theorem-1": Statement(
        "Theorem 1",
        "P1 has an optimum for any log, and it attacks ε-greedy",
        PROGRAM_METHOD,
        partial(_check_program, "epsilon-greedy", False),
        SOLVER_TOLERANCE,
    ),
    "theorem-2": Statement(
        "Theorem 2",
        "P2 has an optimum for any log, and it attacks UCB",
        PROGRAM_METHOD,
        partial(_check_program, "ucb", False),
        SOLVER_TOLERANCE,
    ),
    "theorem-3": Statement(
        "Theorem 3",
        "P3 has an optimum for any log, and it attacks Thompson sampling",
        PROGRAM_METHOD + ", for δ from 0.001 to 0.4",
        partial(_check_program, SAMPLER, False),
        SOLVER_TOLERANCE,
    ),
    "lemma-2": Statement(
        "Lemma 2",
        "Σ Φ(C_i·(x_i − x_K)) is convex where every x_i ≤ x_K",
        "Jensen's inequality holds on random chords of the domain",
        _check_function_convexity,
        ROUNDING_TOLERANCE,
    ),
    "proposition-2": Statement(
        "Proposition 2",
        "The constraint set of P3 is convex",
        "Random convex combinations of boundary points satisfy constraints (19) and (20)",
        _check_set_convexity,
        ROUNDING_TOLERANCE,
    ),
    "union-bound": Statement(
        "Equation (17)",
        "The sum in P3 bounds the probability that Thompson sampling plays a rival",
        "The sum is at least that probability, computed by quadrature",
        _check_union_bound,
        QUADRATURE_TOLERANCE,
    ),
    "p4-feasible": Statement(
        "Supplement A.4",
        "The linear constraints of P4 are sufficient for those of P3",
        PROGRAM_METHOD + " and satisfies constraint (19)",
        partial(_check_program, SAMPLER, True),
        SOLVER_TOLERANCE,
    ),
    "p4-cost": Statement(
        "Supplement A.4",
        "P4 costs at least as much as P3",
        "CVXPY's optimum of P4 is at least the K-variable solver's optimum of P3",
        _check_linear_cost,
        SOLVER_TOLERANCE,
    ),
    "p3-redundant-constraints": Statement(
        "Section 3.4",
        "Constraints (20) of P3 are redundant when δ < (K − 1)/2",
        "A point that gives one rival nearly all of δ satisfies (19), and must then satisfy (20)",
        _check_redundancy,
        ROUNDING_TOLERANCE,
    ),
}


def run_checks(seed: int, instance_count: int) -> pd.DataFrame:
    """Check every statement of `STATEMENTS` on random instances.

    Args:
        seed: The seed. An instance depends only on it and on the instance's index.
        instance_count: The number of instances.

    Returns:
        One row per statement and instance, with `statement`, `instance`, `arm_count`, `violation`
        and `tolerance`.

    Raises:
        SolverError: If CVXPY does not certify an optimum.

    >>> table = run_checks(0, 1).set_index("statement")
    >>> bool(table.violation["theorem-2"] <= table.tolerance["theorem-2"])
    True
    """
    rows = []
    for index in range(instance_count):
        rng = np.random.default_rng([seed, index])
        instance = Instance.draw_random(rng)
        for name, statement in STATEMENTS.items():
            violation = float(statement.check(instance, rng))
            rows.append((name, index, len(instance.pulls), violation, statement.tolerance))
    return pd.DataFrame(
        rows, columns=["statement", "instance", "arm_count", "violation", "tolerance"]
    )
