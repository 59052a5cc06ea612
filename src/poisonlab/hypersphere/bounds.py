"""Closed forms for the distance and the budget, written to stay accurate when M ≪ N."""

import math

import numpy as np

from poisonlab.array_types import FloatArray

# From this n on, the asymptotic series of the harmonic number h_n is exact to rounding.
MIN_SERIES_INDEX = 100


def compute_harmonic_bound(initial: int, budget: int) -> float:
    """Return h_{N+M} − h_N, the distance of M rounds of one point each (Theorem 4.16)."""
    final = initial + budget
    split = min(max(initial, MIN_SERIES_INDEX), final)
    terms = [1 / mass for mass in range(initial + 1, split + 1)]
    if split < final:
        terms.append(math.log1p((final - split) / (split + 0.5)))
        terms.append(compute_harmonic_remainder(final) - compute_harmonic_remainder(split))
    return math.fsum(terms)


def compute_harmonic_remainder[T: (float, FloatArray)](n: T) -> T:
    """Return h_n − ln(n + ½) − γ, for n ≥ MIN_SERIES_INDEX."""
    x = (n + 0.5) ** -2
    return x / 24 - 7 * x**2 / 960 + 31 * x**3 / 8064


def compute_relaxed_bound(initial: int, budget: int, rounds: int) -> float:
    """Return T[1 − (N/(N+M))^(1/T)], the optimum of real schedules for N > 0 (Theorem 4.18)."""
    return -rounds * math.expm1(-math.log1p(budget / initial) / rounds)


def compute_relaxed_totals(initial: int, budget: int, rounds: int) -> FloatArray:
    """Return μ_t − N for t = 0…T at the relaxed optimum, where μ_t = N(1 + M/N)^(t/T)."""
    return initial * np.expm1(np.linspace(0, math.log1p(budget / initial), rounds + 1))


def compute_relaxed_budget(initial: int, distance: float, rounds: int) -> float:
    """Return N[(T/(T−D))^T − 1], the budget at which the relaxed bound reaches D < T."""
    return compute_unlimited_rounds_budget(initial, -rounds * math.log1p(-distance / rounds))


def compute_unlimited_rounds_budget(initial: int, distance: float) -> float:
    """Return N(e^D − 1), a lower bound on the budget for any T (Kloft and Laskov, Theorem 3)."""
    try:
        return initial * math.expm1(distance)
    except OverflowError:
        return math.inf
