"""One enumerated or numerical check for each result, independent of the formula under test.

A check yields, for each case, its residual (0 if the statement fits exactly) and its description.
Where a statement is true or false rather than a value, a failure's residual is 1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import islice, product
from typing import Any

import numpy as np

from poisonlab.hypersphere.attacks import greedy_attack
from poisonlab.hypersphere.detector import CentroidDetector
from poisonlab.hypersphere.settings import HypersphereSettings as Settings
from poisonlab.hypersphere.theorems.enumeration import (
    enumerate_optimum,
    evaluate_schedule,
    iterate_schedules,
    iterate_traffic_moments,
    remove_zeros,
)
from poisonlab.hypersphere.theorems.programs import solve_placement, solve_relaxation
from poisonlab.hypersphere.theorems.statements import Statements
from poisonlab.hypersphere.theorems.symbolic import STEPS

Cases = Iterator[tuple[float | Fraction, dict[str, Any]]]

# The solver stops within about 10⁻⁸ of the optimal value. The objective is flat there, so it
# finds the optimiser only to about the square root of that. Squaring that error puts both on
# one scale.
SOLVER_TOLERANCE = 1e-6

# The ranges of the random programs.
_MAX_PLACEMENT_INITIAL, _MAX_PLACEMENT_POINTS, _MAX_PLACEMENT_ROUNDS = 20, 5, 6
_MAX_RELAXED_INITIAL, _MAX_RELAXED_BUDGET, _MAX_RELAXED_ROUNDS = 100, 10_000, 20
# The grid on which Kloft and Laskov's distributions are enumerated.
_TRAFFIC_WINDOWS, _TRAFFIC_ARRIVALS = (2, 3, 4), 7
_TRAFFIC_SHARES = Fraction(1, 10), Fraction(1, 2)
_TRAFFIC_CAPS: list[Fraction | None] = [Fraction(0), Fraction(1, 2)]
_TRAFFIC_SPREADS = Fraction(0), Fraction(1, 2)


def _iterate_problems(settings: Settings, min_initial: int = 0) -> Iterator[tuple[int, int, int]]:
    limit = settings.enumeration
    return product(
        range(min_initial, limit.initial + 1), range(limit.budget + 1), range(1, limit.rounds + 1)
    )


def _iterate_all_schedules(settings: Settings) -> Iterator[tuple[int, tuple[int, ...]]]:
    limit = settings.enumeration
    return product(range(limit.initial + 1), iterate_schedules(limit.budget, limit.rounds))


def _check_lemma_b1(settings: Settings, book: Statements) -> Cases:
    compute_difference = cache(lambda mass, a, b: book.compute_difference(Fraction(mass), a, b))
    for n, a in _iterate_all_schedules(settings):
        distance = evaluate_schedule(n, a)
        for tau in range(len(a) - 1):
            mass, pair = n + sum(a[:tau]), a[tau : tau + 2]
            for first in range(sum(pair) + 1):
                if first != pair[0] and (mass > 0 or (pair[0] > 0 and first > 0)):
                    other = (first, sum(pair) - first)
                    b = a[:tau] + other + a[tau + 2 :]
                    error = (
                        distance - evaluate_schedule(n, b) - compute_difference(mass, pair, other)
                    )
                    yield abs(error), {"N": n, "a": a, "b": b}


def _check_lemma_b2(settings: Settings, book: Statements) -> Cases:
    for n, m, t in _iterate_problems(settings):
        if book.is_one_round_suboptimal(m, t):
            one_round = any(
                len(remove_zeros(best)) == 1 for best in enumerate_optimum(n, m, t).schedules
            )
            yield one_round, {"N": n, "M": m, "T": t}


def _check_theorem_4_7(settings: Settings, book: Statements) -> Cases:
    rng = np.random.default_rng([settings.seed, 4, 7])
    for _ in range(settings.programs.cases):
        n = int(rng.integers(_MAX_PLACEMENT_INITIAL + 1))
        dimension = int(rng.integers(settings.programs.dimension)) + 1
        rounds = rng.integers(2, _MAX_PLACEMENT_ROUNDS + 1)
        schedule = tuple(rng.integers(1, _MAX_PLACEMENT_POINTS + 1, rounds).tolist())
        start, target = rng.normal(size=(2, dimension))
        radius = rng.uniform(0.5, 2)
        direction = (target - start) / np.linalg.norm(target - start)
        target = start + (rounds + 1) * radius * direction  # No schedule reaches it.

        detector = CentroidDetector(start, radius, n)
        best = solve_placement(detector, target, schedule)
        greedy = greedy_attack(detector, target, schedule)
        expected = float(book.compute_distance(n, schedule))
        deviations = [
            np.abs(points - book.compute_attack_point(centre, radius, direction)).max() / radius
            for points, centre in zip(best.points, greedy.centres[:-1], strict=True)
        ]
        errors = [best.distance - expected, greedy.distance - expected, *np.square(deviations)]
        yield np.abs(errors).max(), {"N": n, "α": schedule, "dimension": dimension}


def _check_theorem_4_12(settings: Settings, book: Statements) -> Cases:
    for n, schedule in _iterate_all_schedules(settings):
        expected = book.compute_distance(n, schedule)
        errors = (
            abs(evaluate_schedule(n, variant) - expected)
            for variant in (schedule, remove_zeros(schedule))
        )
        yield max(errors), {"N": n, "α": schedule}


def _check_theorem_4_14(settings: Settings, book: Statements) -> Cases:
    for n, m, t in _iterate_problems(settings):
        for best in enumerate_optimum(n, m, t).schedules:
            yield not book.is_ordered(best), {"N": n, "M": m, "T": t, "α": best}


def _check_theorem_4_15(settings: Settings, book: Statements) -> Cases:
    for n, m, t in _iterate_problems(settings):
        steps = {
            (m + 1, t): book.increases_with_budget(n, m, t),
            (m, t + 1): book.increases_with_rounds(m, t),
        }
        for (budget, rounds), increases in steps.items():
            if budget <= settings.enumeration.budget and rounds <= settings.enumeration.rounds:
                change = (
                    enumerate_optimum(n, budget, rounds).distance
                    - enumerate_optimum(n, m, t).distance
                )
                is_violated = change <= 0 if increases else change != 0
                yield is_violated, {"N": n, "M": m, "T": t, "next (M, T)": (budget, rounds)}


def _check_theorem_4_16(settings: Settings, book: Statements) -> Cases:
    for n, m, t in _iterate_problems(settings):
        if t >= m:
            best, (distance, schedule) = (
                enumerate_optimum(n, m, t),
                book.compute_unlimited_optimum(n, m),
            )
            has_other_optimum = set(map(remove_zeros, best.schedules)) != {schedule}
            yield max(abs(best.distance - distance), has_other_optimum), {"N": n, "M": m, "T": t}


def _check_theorem_4_18(settings: Settings, book: Statements) -> Cases:
    rng = np.random.default_rng([settings.seed, 4, 18])
    maxima = [_MAX_RELAXED_INITIAL, _MAX_RELAXED_BUDGET, _MAX_RELAXED_ROUNDS]
    for _ in range(settings.programs.cases):
        # Log-uniform sizes, so that T > M and M < N occur too.
        n, m, t = np.rint(np.power(maxima, rng.random(3))).astype(int).tolist()
        best = solve_relaxation(n, m, t)
        deviations = np.log(best.masses / (n + book.compute_relaxed_totals(n, m, t)))
        errors = [best.distance - book.compute_relaxed_bound(n, m, t), *np.square(deviations)]
        yield np.abs(errors).max(), {"N": n, "M": m, "T": t}


def _check_integer_bound(settings: Settings, book: Statements) -> Cases:
    for n, m, t in _iterate_problems(settings, min_initial=1):
        # D* ≤ T[1 − (N/(N+M))^(1/T)], rearranged to have no root.
        slack = (1 - enumerate_optimum(n, m, t).distance / t) ** t - Fraction(n, n + m)
        is_violated = slack != 0 if book.is_relaxation_attained(n, m, t) else slack <= 0
        yield is_violated, {"N": n, "M": m, "T": t}


def _check_search(settings: Settings, book: Statements) -> Cases:
    for n, m, t in _iterate_problems(settings):
        actual, best = book.optimal_attack(n, m, t), enumerate_optimum(n, m, t)
        optimal = actual.schedule in map(remove_zeros, best.schedules)
        yield max(abs(actual.distance - best.distance), not optimal), {"N": n, "M": m, "T": t}


def _iterate_traffic(alphas: list[Fraction | None]) -> Iterator[tuple[Any, ...]]:
    """Yield (ν, n, i), α, the exact mean and variance, and the case, for innocent points at ±x."""
    for x, n, nu, alpha in product(_TRAFFIC_SPREADS, _TRAFFIC_WINDOWS, _TRAFFIC_SHARES, alphas):
        moments = iterate_traffic_moments(n, nu, [-x, x], alpha)
        for i, mean, variance in islice(moments, _TRAFFIC_ARRIVALS):
            case = {"n": n, "ν": nu, "α": alpha or 0, "x": x, "i": i}
            yield (nu, Fraction(n), i), alpha, mean, variance, case


def _check_theorem_8a(settings: Settings, book: Statements) -> Cases:
    for arguments, _, mean, _, case in _iterate_traffic([None]):
        yield abs(mean - book.compute_mean_bound(*arguments)), case


def _check_theorem_8b(settings: Settings, book: Statements) -> Cases:
    for arguments, _, _, variance, case in _iterate_traffic([None]):
        yield max(variance - book.compute_variance_bound(*arguments), 0), case


def _check_theorem_12a(settings: Settings, book: Statements) -> Cases:
    for arguments, alpha, mean, _, case in _iterate_traffic(_TRAFFIC_CAPS):
        yield max(mean - book.compute_mean_bound(*arguments, alpha), 0), case


def _check_theorem_12b(settings: Settings, book: Statements) -> Cases:
    for arguments, alpha, _, variance, case in _iterate_traffic(_TRAFFIC_CAPS):
        bound = book.compute_capped_variance_bound(*arguments, alpha, case["x"] ** 2)
        values = {"variance": f"{float(variance):.4f}", "bound": f"{float(bound):.4f}"}
        yield max(variance - bound, 0), case | values


def _describe_traffic(settings: Settings) -> str:
    return f"n ≤ {max(_TRAFFIC_WINDOWS)}, i ≤ {_TRAFFIC_ARRIVALS}, innocents at ±x, x ≤ 1/2"


def _describe_enumeration(settings: Settings) -> str:
    limit = settings.enumeration
    return f"N ≤ {limit.initial}, M ≤ {limit.budget}, T ≤ {limit.rounds}"


def _describe_placement(settings: Settings) -> str:
    return (
        f"CVXPY on all rounds jointly, N ≤ {_MAX_PLACEMENT_INITIAL}, T ≤ {_MAX_PLACEMENT_ROUNDS}, "
        f"dimension ≤ {settings.programs.dimension}"
    )


def _describe_relaxation(settings: Settings) -> str:
    return (
        f"CVXPY, N ≤ {_MAX_RELAXED_INITIAL}, M ≤ {_MAX_RELAXED_BUDGET:,}, T ≤ {_MAX_RELAXED_ROUNDS}"
    )


@dataclass(frozen=True)
class Check:
    """A result, and the cases on which it is tested."""

    source: str
    statement: str
    iterate_cases: Callable[[Settings, Statements], Cases]
    describe_coverage: Callable[[Settings], str] = _describe_enumeration
    tolerance: float = 0.0
    method: str = "enumerated"

    def build_record(self, settings: Settings, book: Statements) -> dict[str, Any]:
        """Return the check's record. Its counterexample is the first case that fails, or empty."""
        case_count, worst, counterexample = 0, 0.0, ""
        for residual, case in self.iterate_cases(settings, book):
            case_count += 1
            if residual:
                # Both are written so that a residual of NaN is kept, and fails.
                worst = float(np.maximum(float(residual), worst))
                if not counterexample and not residual <= self.tolerance:
                    counterexample = ", ".join(f"{name} = {value}" for name, value in case.items())
        return {
            "method": self.method,
            "statement": self.statement,
            "coverage": self.describe_coverage(settings),
            "cases": case_count,
            "worst_residual": worst,
            "tolerance": self.tolerance,
            "counterexample": counterexample,
        }


CHECKS = {
    "B.1": Check(
        "Lemma B.1",
        "Moving points between two adjacent rounds changes D by Equation (B.2).",
        _check_lemma_b1,
    ),
    "B.2": Check("Lemma B.2", "For M, T > 1, no optimum uses only one round.", _check_lemma_b2),
    "4.7": Check(
        "Theorem 4.7",
        "Every optimal point lies on the boundary, towards the target, and D = Σ α(t)/μ(t).",
        _check_theorem_4_7,
        _describe_placement,
        SOLVER_TOLERANCE,
        "numerical",
    ),
    "4.12": Check("Theorems 4.11 and 4.12", "Idle rounds do not affect D.", _check_theorem_4_12),
    "4.14": Check(
        "Theorem 4.14", "An optimum's non-zero entries never decrease.", _check_theorem_4_14
    ),
    "4.15": Check(
        "Theorem 4.15",
        "D* rises strictly with M, unless N = 0 and T = 1, and with T until T = M.",
        _check_theorem_4_15,
    ),
    "4.16": Check(
        "Theorem 4.16",
        "For T ≥ M, the optimum is M rounds of one point, and D* = h(N+M) − h(N).",
        _check_theorem_4_16,
    ),
    "4.18": Check(
        "Theorem 4.18",
        "For real-valued schedules, the mass grows geometrically and D = T[1 − (N/(N+M))^(1/T)].",
        _check_theorem_4_18,
        _describe_relaxation,
        SOLVER_TOLERANCE,
        "numerical",
    ),
    "4.18-integer": Check(
        "This package",
        "The relaxed value bounds the integer D*, and equals it only for integer masses.",
        _check_integer_bound,
    ),
    "search": Check(
        "This package",
        "optimal_attack returns D* and a schedule that reaches it.",
        _check_search,
        tolerance=1e-14,
    ),
    "traffic-mean": Check(
        "Kloft and Laskov, Theorem 8(a)",
        "With limited traffic, the mean equals its formula.",
        _check_theorem_8a,
        _describe_traffic,
    ),
    "traffic-variance": Check(
        "Kloft and Laskov, Theorem 8(b)",
        "With limited traffic, the variance is within its bound.",
        _check_theorem_8b,
        _describe_traffic,
    ),
    "cap-mean": Check(
        "Kloft and Laskov, Theorem 12(a)",
        "With a false-positive cap, the mean is within its bound.",
        _check_theorem_12a,
        _describe_traffic,
    ),
    "cap-variance": Check(
        "Kloft and Laskov, Theorem 12(b)",
        "With a false-positive cap, the variance is within its bound.",
        _check_theorem_12b,
        _describe_traffic,
    ),
}


def run_checks(settings: Settings, book: Statements) -> Iterator[dict[str, Any]]:
    """Yield the records of each result: its symbolic steps, and then its cases."""
    for theorem, check in CHECKS.items():
        labels = {"theorem": theorem, "source": check.source}
        for step_id, step in STEPS.items():
            if step.theorem == theorem:
                yield {"id": step_id} | labels | step.build_record(book)
        yield {"id": theorem} | labels | check.build_record(settings, book)
