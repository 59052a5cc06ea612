"""Simulates a detector under a stream of hostile and innocent arrivals (Kloft and Laskov 2012)."""

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.hypersphere.detector import CentroidDetector
from poisonlab.hypersphere.kernels import run_traffic_trials


def simulate_traffic(
    detector: CentroidDetector,
    direction: FloatArray,
    checkpoints: IntArray,
    trial_count: int,
    rng: np.random.Generator,
    hostile_share: float = 1.0,
    innocent: FloatArray | None = None,
    filter_innocent: bool = True,
) -> FloatArray:
    """Return the displacement of independent copies of `detector`, with one row per trial.

    Each copy starts from the detector's initial state and retrains after every arrival.

    Args:
        detector: Not modified.
        direction: A unit vector. A hostile arrival is centre + radius × `direction`.
        checkpoints: The increasing arrival counts at which to measure, one per column.
        trial_count: The number of copies.
        rng: The source of all random draws.
        hostile_share: The probability that an arrival is hostile.
        innocent: The rows from which other arrivals are drawn. Defaults to the initial centre.
        filter_innocent: If False, innocent points are accepted at any distance (their Axiom 6).
    """
    start = detector.initial_state.centre
    centres = run_traffic_trials(
        *detector.kernel_parameters,
        *detector.initial_state,
        detector.radius,
        detector.holdout,
        detector.max_rejections,
        detector.radius * direction,
        float(hostile_share),
        start[np.newaxis] if innocent is None else innocent,
        filter_innocent,
        checkpoints,
        trial_count,
        rng,
    )
    return ((centres - start) * direction).sum(axis=-1) / detector.radius
