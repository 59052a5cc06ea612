"""Kloft and Laskov's experiment on nearest-out replacement (their §4.2.3 and Figure 4)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri

from poisonlab.hypersphere.detector import CentroidDetector, Replacement
from poisonlab.hypersphere.experiments.defences import make_checkpoints
from poisonlab.hypersphere.nearest_out import NearestOutSolver
from poisonlab.hypersphere.settings import NearestOut
from poisonlab.hypersphere.theorems.programs import solve_nearest_out_step


class NearestOutTables(NamedTuple):
    """Each trial's displacement at each checkpoint, and both solvers' gains at sampled steps."""

    nearest_out: pd.DataFrame
    nearest_out_steps: pd.DataFrame


def tabulate_nearest_out(settings: NearestOut, seed: int) -> NearestOutTables:
    """Attack Gaussian windows in each dimension, and solve sampled steps again with CVXPY."""
    checkpoints, rows, steps = set(make_checkpoints(settings.arrivals).tolist()), [], []
    for dimension in sorted(settings.dimensions):
        rng = np.random.default_rng([seed, dimension])
        sample = rng.integers(1, settings.arrivals + 1, settings.certified_steps).tolist()
        radius = np.sqrt(chdtri(dimension, settings.false_positive_rate))
        # The data is isotropic, so an axis is as good as their random direction.
        direction = np.eye(dimension)[0]
        extra_trials = settings.extra_trials if dimension in settings.extra_dimensions else 0
        for trial in range(settings.trials + extra_trials):
            points = np.random.default_rng([seed, dimension, trial + 1]).normal(
                size=(settings.window, dimension)
            )
            detector = CentroidDetector.fit(points, radius, replacement=Replacement.NEAREST_OUT)
            solver, start = NearestOutSolver(detector), detector.centre[0]
            for arrivals in range(1, settings.arrivals + 1):
                if trial == 0 and arrivals in sample:
                    gain = solver.find_optimal_step(direction).gain
                    steps.append(
                        (dimension, arrivals, gain, solve_nearest_out_step(detector, direction))
                    )
                detector.offer(solver.find_next_step(direction).point)
                detector.retrain()
                if arrivals in checkpoints:
                    rows.append((dimension, trial, arrivals, (detector.centre[0] - start) / radius))
    return NearestOutTables(
        pd.DataFrame(rows, columns=["dimension", "trial", "arrivals", "distance"]),
        pd.DataFrame(steps, columns=["dimension", "arrivals", "gain", "cvxpy_gain"]),
    )
