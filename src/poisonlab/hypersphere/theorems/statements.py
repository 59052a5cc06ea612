"""What the sources assert, in corrected form. The checks take these as arguments.

The statements of Theorems 4.7 to 4.18 are inferred from their proofs in Appendix B. Formulas
typed `Any` evaluate both fractions and SymPy symbols.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

from poisonlab.hypersphere import bounds, traffic_formulas
from poisonlab.hypersphere.optimum import optimal_attack
from poisonlab.hypersphere.theorems.enumeration import Schedule, remove_zeros

Pair = tuple[Any, Any]
Formula = Callable[..., Any]


def compute_difference(mass: Any, a: Pair, b: Pair) -> Any:
    """Lemma B.1: D(a) − D(b), if they differ in two adjacent rounds that follow `mass` points."""
    numerator = (mass + b[0]) * a[0] * a[1] - (mass + a[0]) * b[0] * b[1]
    return numerator / ((mass + a[0]) * (mass + b[0]) * (mass + a[0] + a[1]))


def compute_distance(initial: int, schedule: Schedule) -> Fraction:
    """Theorems 4.7, 4.11 and 4.12: Σ α_t/μ_t, over the rounds that add points."""
    active = remove_zeros(schedule)
    pairs = zip(active, accumulate(active), strict=True)
    return sum((Fraction(added, initial + total) for added, total in pairs), Fraction(0))


def is_ordered(schedule: Schedule) -> bool:
    """Theorem 4.14."""
    return all(earlier <= later for earlier, later in pairwise(remove_zeros(schedule)))


def compute_unlimited_optimum(initial: int, budget: int) -> tuple[Fraction, Schedule]:
    """Theorem 4.16: h_{N+M} − h_N, reached by M ones."""
    return _sum_harmonic_series(initial + budget) - _sum_harmonic_series(initial), (1,) * budget


def _sum_harmonic_series(n: int) -> Fraction:
    return sum((Fraction(1, k) for k in range(1, n + 1)), Fraction(0))


def is_relaxation_attained(initial: int, budget: int, rounds: int) -> bool:
    """Return whether each μ_t of Theorem 4.18 is an integer."""
    powers = (initial ** (rounds - t) * (initial + budget) ** t for t in range(rounds))
    return all(round(power ** (1 / rounds)) ** rounds == power for power in powers)


@dataclass(frozen=True)
class Statements:
    """The statements under test. Replacing one by a wrong or misprinted form fails its check."""

    compute_difference: Formula = compute_difference
    # Lemma B.2, and the distance of a single round of α points.
    is_one_round_suboptimal: Formula = lambda m, t: m > 1 and t > 1
    compute_one_round_distance: Formula = lambda n, alpha: alpha / (n + alpha)
    # Theorem 4.7.
    compute_attack_point: Formula = lambda centre, radius, u: centre + radius * u
    compute_distance: Formula = compute_distance
    # Theorem 4.14: its α′ from α(τ−1), α(τ) and α(τ+1), and its first line of Δ.
    is_ordered: Formula = is_ordered
    swap_rounds: Formula = lambda previous, first, second: (second, first)
    compute_swap_difference: Formula = compute_difference
    # The τ at which μ(τ−1) = N.
    first_round: int = 1
    # Theorem 4.15: whether one more point or round raises D*, and the idle rounds when T ≥ M.
    increases_with_budget: Formula = lambda n, m, t: n > 0 or t > 1 or m == 0
    increases_with_rounds: Formula = lambda m, t: t < m
    count_min_zeros: Formula = lambda m, t: t - m
    # Theorem 4.16, and its first line of Δ.
    compute_unlimited_optimum: Formula = compute_unlimited_optimum
    compute_split_difference: Formula = compute_difference
    # Theorem 4.18, and term t of its last sum for the growth factor (M + N)/N.
    compute_relaxed_bound: Formula = bounds.compute_relaxed_bound
    compute_relaxed_totals: Formula = bounds.compute_relaxed_totals
    compute_sum_term: Formula = lambda g, t, rounds: g ** ((t - 1) / rounds) * g ** (-t / rounds)
    # This package.
    is_relaxation_attained: Formula = is_relaxation_attained
    optimal_attack: Formula = optimal_attack
    # Kloft and Laskov's Theorems 8 and 12.
    compute_mean_bound: Formula = traffic_formulas.compute_mean_bound
    compute_variance_bound: Formula = traffic_formulas.compute_variance_bound
    compute_capped_variance_bound: Formula = traffic_formulas.compute_capped_variance_bound
