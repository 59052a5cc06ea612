"""The cumulative totals μ_t − N that an optimal schedule can contain.

With r = ln(1 + M/N)/T and y_t = ln(μ_t/μ_{t−1}) − r, a schedule that uses M points is below
the relaxed bound by e^(−r) Σ φ(y_t), where φ(y) = e^(−y) − 1 + y. An optimum's Σ φ(y_t) is at
most that of the rounded geometric schedule, which keeps it close to the geometric one.
"""

import math
from typing import NamedTuple

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.hypersphere.bounds import compute_relaxed_totals


class Candidates(NamedTuple):
    """Disjoint ranges [start, stop) in increasing order, from 0 up to and including M."""

    starts: IntArray
    stops: IntArray

    @property
    def size(self) -> int:
        return int((self.stops - self.starts).sum())

    def get_totals(self, indices: IntArray) -> IntArray:
        """Return the totals at `indices` of the concatenated ranges."""
        ends = np.cumsum(self.stops - self.starts)
        return indices + (self.stops - ends)[np.searchsorted(ends, indices, side="right")]


def find_candidates(initial: int, budget: int, rounds: int) -> Candidates:
    """Return ranges that contain every cumulative total of every optimum, for N > 0 and T < M."""
    geometric = compute_relaxed_totals(initial, budget, rounds)
    mass = initial + geometric
    y = np.diff(np.log1p((np.rint(geometric) - geometric) / mass))
    phi_sum = np.sum(y**2 * np.exp(np.abs(y))) / 2  # φ(y) ≤ y² e^|y| / 2
    deviation = compute_max_deviation(phi_sum, np.arange(rounds + 1.0), rounds)
    deviation = deviation.clip(max=math.log1p(budget))

    # The extra point on each side covers rounding.
    lows = (geometric + mass * np.expm1(-deviation) - 1).clip(0, budget).astype(np.int64)
    highs = (geometric + mass * np.expm1(deviation) + 1).clip(0, budget).astype(np.int64)
    starts, stops = np.minimum.accumulate(lows[::-1])[::-1], np.maximum.accumulate(highs) + 1
    has_gap = starts[1:] > stops[:-1]
    return Candidates(starts[np.append(True, has_gap)], stops[np.append(has_gap, True)])


def compute_max_deviation(phi_sum: FloatArray, t: FloatArray | int, rounds: int) -> FloatArray:
    """Return a bound on |ln(μ_t / geometric μ_t)| for schedules with Σ φ(y_t) ≤ `phi_sum`."""
    # φ(y) ≥ y²/(2 + |y|) bounds the largest |y_t|, and then Σ y_t².
    square_sum = phi_sum * (2 + phi_sum + np.sqrt(2 * phi_sum))
    # As Σ y_t = 0, Cauchy–Schwarz bounds the partial sums.
    return np.sqrt(square_sum * t * (rounds - t) / rounds)
