"""Kloft and Laskov's formulas for a detector with a window, in their notation.

There are i arrivals, a window of n points, a hostile share ν and a false-positive cap α.
Displacements are in radii. The formulas evaluate arrays, fractions and SymPy symbols alike.
"""

from typing import Any

from poisonlab.hypersphere.detector import Replacement


def compute_replacement_mean(rule: Replacement, n: int, i: Any) -> Any:
    """Return i/n (their Theorem 4 and §4.1), or for oldest-out the asymptote of the mean.

    The asymptote is derived here. Under oldest-out, the window's sum with weights 1…n from oldest
    to newest grows by exactly n per arrival, which fixes both its slope and its intercept.
    """
    return (2 * i - (n - 1) / 3) / (n + 1) if rule == Replacement.OLDEST_OUT else i / n


def compute_mean_bound(nu: Any, n: Any, i: Any, alpha: Any = 0) -> Any:
    """Return the bound of their Theorem 12(a). For α = 0 it is the mean of Theorem 8(a)."""
    a, _ = _compute_decay_factors(nu, n, i, alpha)
    return (1 - a) * (nu + alpha * (1 - nu)) / ((1 - nu) * (1 - alpha))


def compute_variance_bound(nu: Any, n: Any, i: Any) -> Any:
    """Return the bound of their Theorem 8(b)."""
    a, b = _compute_decay_factors(nu, n, i, 0)
    return ((a - b) * nu**2 + (nu**2 + 1 - b) / (2 * n - 1)) / (1 - nu) ** 2


def compute_capped_variance_bound(
    nu: Any, n: Any, i: Any, alpha: Any, innocent_variance: Any
) -> Any:
    """Return the bound of their Theorem 12(b), as printed."""
    a, b = _compute_decay_factors(nu, n, i, alpha)
    rate = (1 - nu) * (1 - alpha)
    rho = alpha * (1 - a) * (1 - b) * (2 * nu * (1 - alpha) + alpha) / ((1 - 1 / (2 * n)) * rate**2)
    delta = (1 - b) * (nu + (1 - nu) * innocent_variance) / ((2 * n - 1) * rate)
    return (a - b) * nu**2 / rate**2 + rho + delta


def _compute_decay_factors(nu: Any, n: Any, i: Any, alpha: Any) -> tuple[Any, Any]:
    """Return their a_i and b_i."""
    rate = (1 - nu) * (1 - alpha) / n
    return (1 - rate) ** i, (1 - rate * (2 - 1 / n)) ** i
