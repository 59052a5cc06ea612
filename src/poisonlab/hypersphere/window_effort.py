"""The least budget that makes a detector with a window accept a point."""

from itertools import repeat

import numpy as np

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.hypersphere.attacks import run_attack_rounds
from poisonlab.hypersphere.detector import BOUNDARY_TOLERANCE, CentroidDetector
from poisonlab.hypersphere.limits import MAX_NEAREST_OUT_WINDOWS, MAX_SIMULATED_POINTS

# Coordinates per block of a simulated trajectory.
_BLOCK_SIZE = 2**21


def compute_average_out_budgets(n: int, distances: FloatArray, rounds: int | None) -> FloatArray:
    """Return the least budget for each distance that `rounds` can reach, with window size `n`.

    A round of α points moves the centre 1 − (1 − 1/n)^α radii. That is concave, so the optimal
    schedule is as even as possible.
    """
    budgets = np.ceil(distances * n)
    if rounds is not None and (is_limited := budgets > rounds).any():
        log_decay, per_round = np.log1p(-1 / n), distances[is_limited] / rounds
        base = np.floor(np.log1p(-per_round) / log_decay)
        deficit = rounds * (per_round + np.expm1(base * log_decay))
        budgets[is_limited] = base * rounds + np.ceil(deficit * n / np.exp(base * log_decay))
    return budgets


def train_on_offsets(
    detector: CentroidDetector, offset: FloatArray, schedule: IntArray
) -> FloatArray:
    """Train on centre + `offset`, `schedule[t]` times in round t, and return the T + 1 centres."""
    from poisonlab.hypersphere.kernels import insert_offsets

    total = int(schedule.sum())
    detector.centre = detector.centre.copy()
    state = detector.centre, detector.window, detector.point_count
    uniforms = detector.draw_uniforms(total)
    detector.point_count += total
    return insert_offsets(*detector.kernel_parameters, *state, offset, schedule, uniforms)


def search_budgets(
    detector: CentroidDetector, unit_detector: CentroidDetector, targets: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """Return the least budgets under oldest-out or random-out, and whether each is exact.

    The evictions do not depend on the attack points, so the centre is linear in their offsets
    from it, with non-negative weights. After i points it can be anywhere within w_i radii of b_i,
    where b_i is the centre if all offsets are 0, and w_i is that of `unit_detector` (one
    dimension, starting at 0, same evictions) if all are 1. Both detectors are modified.
    """
    budgets, pending = np.full(len(targets), MAX_SIMULATED_POINTS + 1.0), np.arange(len(targets))
    zero, start = np.zeros(targets.shape[1]), 0
    while len(pending) and start < MAX_SIMULATED_POINTS:
        length = min(start + 1024, _BLOCK_SIZE // len(zero) + 1, MAX_SIMULATED_POINTS - start)
        schedule = np.ones(length, np.int64)
        b = train_on_offsets(detector, zero, schedule) / detector.radius
        w = train_on_offsets(unit_detector, np.ones(1), schedule)[:, 0]
        # A target's gap falls by no more than this path length, so the search can skip ahead.
        steps = np.linalg.norm(np.diff(b, axis=0), axis=1) + np.abs(np.diff(w))
        path_lengths = np.append(0, steps.cumsum())

        rows, indices = pending, np.zeros(len(pending), np.int64)
        while len(rows):
            gaps = np.linalg.norm(targets[rows] / detector.radius - b[indices], axis=1)
            gaps -= 1 + w[indices] + BOUNDARY_TOLERANCE / 2
            budgets[rows[gaps <= 0]] = start + indices[gaps <= 0]
            skipped = np.searchsorted(path_lengths, path_lengths[indices] + 0.999 * gaps - 1e-9)
            indices = np.maximum(indices + 1, skipped)
            is_open = (gaps > 0) & (indices <= length)
            rows, indices = rows[is_open], indices[is_open]
        pending, start = np.flatnonzero(budgets > MAX_SIMULATED_POINTS), start + length
    return budgets, budgets <= MAX_SIMULATED_POINTS


def attack_until_accepted(detector: CentroidDetector, target: FloatArray) -> FloatArray:
    """Return the greedy attack's points, one per round, or none if it exceeds the step limit."""
    points = []
    schedule = repeat(1, MAX_NEAREST_OUT_WINDOWS * detector.mass)
    for point in run_attack_rounds(detector, target, schedule):
        points.append(point)
        if detector.accepts(target):
            return np.array(points)
    return np.empty((0, len(target)))
