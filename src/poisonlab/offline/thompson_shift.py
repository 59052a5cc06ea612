"""P3: the least-squares shift that brings the union bound Σ Φ(−z_a) down to δ.

z_a = (μ̃_* − μ̃_a)/s_a is the target's lead over rival a, with s_a² the sum of their variances.
With a multiplier λ, the optimum has

    m_a · cut_a = λ φ(z_a)/s_a,    m_* · lift = Σ m_a · cut_a,    Σ Φ(−z_a) = δ.

Each equation is monotone in one unknown, so three nested searches solve them. Below z = 0, where
no solution lies, φ is held at φ(0), which keeps the problem convex during the search.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.offline.edit_models import select_editable
from poisonlab.offline.root_finding import find_increasing_root
from poisonlab.offline.rules import ArrayBatch

LOG_ROOT_2PI = np.log(2 * np.pi) / 2
# The log of the bound is solved to this far below log δ, so that rounding cannot exceed δ.
LOG_DELTA_SLACK = 1e-9
# Every rival's optimal cut is above 0, but one below this many s_a is set to 0.
NEGLIGIBLE_CUT = 1e-10


@dataclass(frozen=True)
class _Rivals(ArrayBatch):
    gap: FloatArray
    s: FloatArray
    m: IntArray
    target_m: IntArray

    def compute_lead(self, lift: FloatArray) -> FloatArray:
        return (lift[:, None] - self.gap) / self.s

    def compute_log_weight(self) -> FloatArray:
        return np.log(self.m) + 2 * np.log(self.s) + LOG_ROOT_2PI

    def compute_cuts(
        self, lift: FloatArray, log_lambda: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each rival's cut e, in units of s_a, and the resulting lead z.

        The first equation reads log e + z²/2 = c. That is convex in log e, so Newton's method
        converges from any start above the root.
        """
        lead, c = self.compute_lead(lift), log_lambda[:, None] - self.compute_log_weight()
        largest_z = np.sqrt(2 * np.maximum(c - np.log(np.maximum(-lead, 1)), 0))
        log_e = np.minimum(
            c - np.maximum(lead, 0) ** 2 / 2, np.log(np.maximum(largest_z - lead, 1))
        )
        for _ in range(50):
            e = np.exp(log_e)
            z = np.maximum(lead + e, 0)
            step = (log_e + z * z / 2 - c) / (1 + e * z)
            log_e -= step
            if not (e * abs(step) > 1e-7 + 1e-14 * e).any():
                break
        e = np.exp(log_e)
        return e, lead + e

    def compute_imbalance(
        self, lift: FloatArray, e: FloatArray, z: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return m_* · lift − Σ m_a · cut_a, and its derivative in the lift."""
        elasticity = e * np.maximum(z, 0)
        return (
            self.target_m * lift - (self.m * self.s * e).sum(axis=1),
            self.target_m + (self.m * elasticity / (1 + elasticity)).sum(axis=1),
        )

    def solve_lift(self, log_lambda: FloatArray, start: FloatArray) -> FloatArray:
        def evaluate_imbalance(rows: IntArray, lift: FloatArray) -> tuple[FloatArray, FloatArray]:
            rivals = self[rows]
            return rivals.compute_imbalance(lift, *rivals.compute_cuts(lift, log_lambda[rows]))

        # Lifting only shrinks the cuts, so those at the start bracket the root.
        excess = evaluate_imbalance(np.arange(len(start)), start)[0] / self.target_m
        low, high = start - np.maximum(excess, 0), start - np.minimum(excess, 0)
        return find_increasing_root(evaluate_imbalance, start, low, high, 1e-8 * self.s.min(axis=1))


def compute_thompson_shifts(
    means: FloatArray,
    pulls: IntArray,
    deviation: FloatArray,
    targets: IntArray,
    delta: float,
    editable: str,
) -> FloatArray:
    """Return the shift of each arm's rewards, for one target per log."""
    is_target = np.arange(means.shape[1]) == targets[:, None]
    shape = (len(means), means.shape[1] - 1)
    rivals = _Rivals(
        gap=means[~is_target].reshape(shape) - means[is_target][:, None],
        s=np.hypot(deviation[~is_target].reshape(shape), deviation[is_target][:, None]),
        m=pulls[~is_target].reshape(shape),
        target_m=pulls[is_target],
    )
    lifts, cuts = np.zeros(len(means)), np.zeros(shape)
    needs_edit = _compute_log_bound(rivals.compute_lead(lifts)) > np.log(delta)
    can_lift, can_cut = select_editable(editable)
    if can_cut:
        lifts[needs_edit], cuts[needs_edit] = _solve_multiplier(rivals[needs_edit], delta, can_lift)
    else:
        lifts[needs_edit] = _solve_lift_only(rivals[needs_edit], delta)
    shifts = np.empty(means.shape)
    shifts[is_target], shifts[~is_target] = lifts, 0 - cuts.ravel()
    return shifts


def _compute_log_bound(z: FloatArray) -> FloatArray:
    return np.logaddexp.reduce(log_ndtr(-z), axis=1)


def _compute_bound_weights(z: FloatArray, log_bound: FloatArray) -> FloatArray:
    """Return the derivative of −log Σ Φ(−z_a) in each z_a."""
    # Far in the tail the two logarithms cancel; the cap keeps the result finite there.
    return np.exp(np.minimum(-z * z / 2 - LOG_ROOT_2PI - log_bound[:, None], 50))


def _solve_lift_only(rivals: _Rivals, delta: float) -> FloatArray:
    def evaluate_slack(rows: IntArray, lift: FloatArray) -> tuple[FloatArray, FloatArray]:
        z = rivals[rows].compute_lead(lift)
        log_bound = _compute_log_bound(z)
        slope = (_compute_bound_weights(z, log_bound) / rivals.s[rows]).sum(axis=1)
        return np.log(delta) - LOG_DELTA_SLACK - log_bound, slope

    high = (rivals.gap - rivals.s * ndtri(delta / (rivals.gap.shape[1] + 1))).max(axis=1)
    tolerance = 1e-10 * rivals.s.min(axis=1)
    return find_increasing_root(evaluate_slack, high, np.zeros_like(high), high, tolerance)


def _solve_multiplier(
    all_rivals: _Rivals, delta: float, can_lift: bool
) -> tuple[FloatArray, FloatArray]:
    """Search for log λ, and return the lifts and the cuts."""
    lifts = np.zeros(len(all_rivals.gap))

    def evaluate_slack(rows: IntArray, log_lambda: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return log δ − log Σ Φ(−z_a), and its derivative in log λ."""
        rivals = all_rivals[rows]
        if can_lift:
            lifts[rows] = rivals.solve_lift(log_lambda, lifts[rows])
        lift = lifts[rows]
        e, z = rivals.compute_cuts(lift, log_lambda)
        damping = 1 / (1 + e * np.maximum(z, 0))
        lift_slope = (rivals.m * rivals.s * e * damping).sum(1) / rivals.compute_imbalance(
            lift, e, z
        )[1]
        z_slope = (can_lift * lift_slope[:, None] / rivals.s + e) * damping
        log_bound = _compute_log_bound(z)
        slope = (_compute_bound_weights(z, log_bound) * z_slope).sum(axis=1)
        return np.log(delta) - LOG_DELTA_SLACK - log_bound, slope

    # At `high` the cuts alone leave each rival under its share of δ; at `low` nothing moves.
    z_share = -ndtri(delta / (all_rivals.gap.shape[1] + 1))
    log_weight = all_rivals.compute_log_weight()
    log_excess = np.log(np.maximum(z_share - all_rivals.compute_lead(lifts), 1)) + z_share**2 / 2
    low, high = log_weight.min(axis=1) - 40, (log_weight + log_excess).max(axis=1)
    log_lambda = find_increasing_root(evaluate_slack, high, low, high, np.full(len(high), 1e-8))
    if can_lift:
        lifts = all_rivals.solve_lift(log_lambda, lifts)
    e = all_rivals.compute_cuts(lifts, log_lambda)[0]
    return lifts, all_rivals.s * np.where(e > NEGLIGIBLE_CUT, e, 0)
