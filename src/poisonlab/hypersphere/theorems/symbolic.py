"""The algebraic steps of Appendix B, verified with SymPy for all N, M and T.

Each step's hypotheses are encoded by slack symbols: α > 1 is α = 1 + p with p > 0. The inductions
and case analyses that combine the steps into theorems are not verified here.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp

from poisonlab.hypersphere.theorems.certificates import Identity, Positive
from poisonlab.hypersphere.theorems.statements import Pair, Statements

Conditions = Iterator[Identity | Positive]

# m is the mass before a round, which can be 0. p, q and r are positive slacks, and k may be 0.
m, k = sp.symbols("m k", nonnegative=True)
p, q, r, R, mu = sp.symbols("p q r R μ", positive=True)
N, M, T = sp.symbols("N M T", positive=True, integer=True)
t = sp.Symbol("t", integer=True)


def _sum_distance(mass: Any, schedule: tuple[Any, ...]) -> sp.Expr:
    """Return Σ α_t/μ_t for rounds that follow `mass` points."""
    return sum(added / (mass + sum(schedule[: i + 1])) for i, added in enumerate(schedule))


def _subtract_distances(a: Pair, b: Pair) -> sp.Expr:
    return _sum_distance(m, a) - _sum_distance(m, b)


def _derive_lemma_b1(book: Statements) -> Conditions:
    first, other, total = sp.symbols("a b γ")
    a, b = (first, total - first), (other, total - other)
    yield Identity(_subtract_distances(a, b), book.compute_difference(m, a, b))


def _derive_stationarity(book: Statements) -> Conditions:
    # The Lagrangian is a sum over points and coordinates, so one term stands for all.
    a, u = sp.symbols("a u", real=True)
    multiplier, optimum = 1 / (2 * R**2 * mu), book.compute_attack_point(0, R, u)
    lagrangian = a * u / (R * mu) - multiplier * a**2
    yield Identity(lagrangian.diff(a).subs(a, optimum), 0)
    yield Positive(multiplier)
    # So the stationary point is the only maximum.
    yield Identity(lagrangian.subs(a, optimum) - lagrangian, multiplier * (a - optimum) ** 2)


def _derive_feasibility(book: Statements) -> Conditions:
    u, coordinates = sp.IndexedBase("u"), (t, 1, sp.Symbol("d", positive=True, integer=True))
    squared_norm = sp.Sum(book.compute_attack_point(0, R, u[t]) ** 2, coordinates)
    yield Identity(sp.factor_terms(squared_norm).subs(sp.Sum(u[t] ** 2, coordinates), 1), R**2)


def _derive_centre_update(book: Statements) -> Conditions:
    c, u = sp.symbols("c u", real=True)
    mean = (m * c + p * book.compute_attack_point(c, R, u)) / (m + p)
    yield Identity(mean, c + R * u * p / (m + p))


def _derive_swap(book: Statements) -> Conditions:
    a = first, second = p + q, p
    b = book.swap_rounds(r, first, second)
    yield Identity(sum(a), sum(b))
    second_line = (second - first) * first * second
    second_line /= (m + first) * (m + second) * (m + first + second)
    yield Identity(_subtract_distances(a, b), book.compute_swap_difference(m, a, b))
    yield Identity(_subtract_distances(a, b), second_line)
    yield Positive(-_subtract_distances(a, b))


def _derive_first_round(book: Statements) -> Conditions:
    alpha = sp.Function("α")
    yield Identity(N + sp.Sum(alpha(t), (t, 1, book.first_round - 1)).doit(), N)


def _derive_one_round(book: Statements) -> Conditions:
    yield Identity(_sum_distance(m, (p,)), book.compute_one_round_distance(m, p))
    yield Positive(_sum_distance(m, (1, 1)) - _sum_distance(m, (1,)))
    yield Positive(_sum_distance(m, (p, 1)) - _sum_distance(m, (p + 1,)))


def _derive_more_points(book: Statements) -> Conditions:
    # The last round has p points, and q are added. In the first case N = r > 0, and k points
    # precede it. In the second N = 0, and Lemma B.2 gives r > 0 points before it.
    for initial, budget in (r, p + k), (0, p + r):
        before = initial + budget - p
        difference = _sum_distance(before, (p,)) - _sum_distance(before, (p + q,))
        printed = (p - budget - initial) * q / ((budget + initial) * (budget + q + initial))
        yield Identity(difference, printed)
        yield Positive(-difference)


def _derive_more_rounds(book: Statements) -> Conditions:
    a, b = (1 + p, 0), (p, 1)
    second_line = -(m + a[0]) * (a[0] - 1) / ((m + a[0]) * (m + b[0]) * (m + a[0] + a[1]))
    yield Identity(_subtract_distances(a, b), second_line)
    yield Positive(-second_line)


def _derive_zero_count(book: Statements) -> Conditions:
    yield Identity((M + k) - book.count_min_zeros(M, M + k), M)


def _derive_split(book: Statements) -> Conditions:
    a, b = (1 + p, 0), (p, 1)
    second_line = (m + a[0]) * (1 - a[0]) / ((m + a[0]) ** 2 * (m + a[0] - 1))
    yield Identity(_subtract_distances(a, b), book.compute_split_difference(m, a, b))
    yield Identity(_subtract_distances(a, b), second_line)
    yield Positive(-second_line)


def _derive_harmonic_sum(book: Statements) -> Conditions:
    increment = sp.expand_func(sp.harmonic(N + M) - sp.harmonic(N + M - 1))
    yield Identity(increment, _sum_distance(N + M - 1, (1,)))


def _derive_stationary_point(book: Statements) -> Conditions:
    # Only two terms of T − Σ μ(t−1)/μ(t) contain μ = μ(τ). Its neighbours are p and q.
    derivative = sp.diff(-p / mu - mu / q, mu)
    yield Identity(derivative, p / mu**2 - 1 / q)
    mass = sp.Lambda(t, N * ((M + N) / N) ** (t / T))
    yield Identity(derivative.subs({p: mass(t - 1), mu: mass(t), q: mass(t + 1)}), 0)

    # Equations (B.7): the general solution of the recurrence, and its only fit to both ends.
    log_mass = sp.Function("ℓμ")
    general = sp.rsolve(log_mass(t + 2) - 2 * log_mass(t + 1) + log_mass(t), log_mass(t))
    ends = [general.subs(t, 0) - sp.log(N), general.subs(t, T) - sp.log(M + N)]
    (constants,) = sp.solve(ends, sorted(general.free_symbols - {t}, key=str), dict=True)
    yield Identity(general.subs(constants), sp.expand_log(sp.log(mass(t))))


def _derive_relaxed_value(book: Statements) -> Conditions:
    growth = sp.Symbol("g", positive=True)
    term = sp.simplify(book.compute_sum_term(growth, t, T))
    yield Identity(term, growth ** ((t - 1) / T) / growth ** (t / T))
    value = (T - sp.Sum(term, (t, 1, T)).doit()).subs(growth, (M + N) / N)
    yield Identity(value, T * (1 - (N / (M + N)) ** (1 / T)))


def _derive_global_maximum(book: Statements) -> Conditions:
    # Each ratio p = μ(t−1)/μ(t) is at least q(1 + ln(p/q)), for their geometric mean q: the gap is
    # strictly convex, and stationary where it is 0. The logarithms sum to 0.
    gap = p - q * (1 + sp.log(p / q))
    yield Identity(gap.subs(p, q), 0)
    yield Identity(gap.diff(p).subs(p, q), 0)
    yield Positive(gap.diff(p, 2))


@dataclass(frozen=True)
class Step:
    """An algebraic step, and the id in `CHECKS` of the result that rests on it."""

    theorem: str
    statement: str
    derive_conditions: Callable[[Statements], Conditions]

    def build_record(self, book: Statements) -> dict[str, Any]:
        """Return the step's record. Its counterexample names the first condition that fails."""
        conditions = list(self.derive_conditions(book))
        failures = [i for i, condition in enumerate(conditions, 1) if not condition.is_verified()]
        signs = [c.format_certificate() for c in conditions if isinstance(c, Positive)]
        return {
            "method": "symbolic",
            "statement": self.statement,
            "coverage": "; ".join(["all N, M and T", *dict.fromkeys(signs)]),
            "cases": len(conditions),
            "counterexample": f"condition {failures[0]} is not verified" if failures else "",
        }


STEPS = {
    "B.1-identity": Step("B.1", "Equation (B.2) equals D(a) − D(b).", _derive_lemma_b1),
    "B.2-split": Step(
        "B.2",
        "After m points, (1, 1) moves further than (1), and (p, 1) further than (p + 1).",
        _derive_one_round,
    ),
    "4.7-stationarity": Step(
        "4.7",
        "KKT: Ru is the only maximum of the Lagrangian, with a positive multiplier.",
        _derive_stationarity,
    ),
    "4.7-feasibility": Step(
        "4.7",
        "KKT: Ru is feasible and its constraint is active, in any dimension.",
        _derive_feasibility,
    ),
    "4.7-update": Step("4.7", "A round moves the centre by Ru·α(t)/μ(t).", _derive_centre_update),
    "4.14-swap": Step(
        "4.14",
        "After m points, swapping (p + q, p) changes D by the stated Δ, and raises it.",
        _derive_swap,
    ),
    "4.14-first-round": Step("4.14", "μ(τ−1) = N at τ = 1.", _derive_first_round),
    "4.15-points": Step(
        "4.15",
        "Adding q points to a last round of p raises D, if r > 0 points precede it.",
        _derive_more_points,
    ),
    "4.15-rounds": Step(
        "4.15",
        "Moving one point from a last round of p + 1 to a new round raises D.",
        _derive_more_rounds,
    ),
    "4.15-zeros": Step(
        "4.15", "For T ≥ M, removing the guaranteed zeros leaves M rounds.", _derive_zero_count
    ),
    "4.16-split": Step(
        "4.16",
        "Splitting (p + 1, 0) into (p, 1) changes D by the stated Δ, and raises it.",
        _derive_split,
    ),
    "4.16-sum": Step(
        "4.16", "The Mth round of one point adds h(N+M) − h(N+M−1).", _derive_harmonic_sum
    ),
    "4.18-stationary": Step(
        "4.18",
        "μ(t) = N(1 + M/N)^(t/T) is stationary, and is the only solution of Equations (B.7).",
        _derive_stationary_point,
    ),
    "4.18-value": Step("4.18", "Its value is T[1 − (N/(N+M))^(1/T)].", _derive_relaxed_value),
    "4.18-maximum": Step(
        "4.18",
        "p ≥ q(1 + ln(p/q)), which gives AM–GM and so excludes the boundary.",
        _derive_global_maximum,
    ),
}
