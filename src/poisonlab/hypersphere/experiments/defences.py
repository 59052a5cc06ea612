"""The displacement of a detector with a window, under full and partial control of its traffic."""

from itertools import product

import numpy as np
import pandas as pd

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.hypersphere import traffic_formulas as formulas
from poisonlab.hypersphere.detector import CentroidDetector, Replacement
from poisonlab.hypersphere.settings import Defences, FalsePositiveCap
from poisonlab.hypersphere.traffic import simulate_traffic

_CHECKPOINT_COUNT = 60
# The three rules are linear, so one dimension, along the attack direction, is enough.
_DIRECTION = np.ones(1)
# The widest spread that Theorem 8 allows, which makes its variance bound tightest.
_EXTREME_INNOCENT = np.array([[-1.0], [1.0]])
# Under a cap, the centre can move half a radius before it rejects one of these.
_CAPPED_INNOCENT = np.linspace(-0.5, 0.5, 40)[:, np.newaxis]


def tabulate_replacement(settings: Defences, seed: int) -> pd.DataFrame:
    """Return the displacement under each linear rule, when every arrival is hostile."""
    n, checkpoints, tables = settings.window, make_checkpoints(settings.arrivals), []
    for rule in Replacement.AVERAGE_OUT, Replacement.RANDOM_OUT, Replacement.OLDEST_OUT:
        detector, rng = CentroidDetector([0], 1, n, replacement=rule), np.random.default_rng(seed)
        # The other rules draw no random numbers, so their trials are all equal.
        trial_count = settings.trials if rule == Replacement.RANDOM_OUT else 2
        displacements = simulate_traffic(detector, _DIRECTION, checkpoints, trial_count, rng)
        formula = formulas.compute_replacement_mean(rule, n, checkpoints)
        table = _summarize_trials(checkpoints, displacements)
        tables.append(table.assign(rule=rule.value, formula=formula))
    return pd.concat(tables)


def tabulate_traffic(settings: Defences, seed: int) -> pd.DataFrame:
    """Return the displacement for each hostile share, when innocent points are always accepted."""
    n, checkpoints, tables = settings.window, make_checkpoints(settings.arrivals), []
    detector = CentroidDetector([0], 1, n, window_size=n)
    for share in sorted(set(settings.shares)):
        trials = checkpoints, settings.trials, np.random.default_rng(seed)
        displacements = simulate_traffic(
            detector, _DIRECTION, *trials, share, _EXTREME_INNOCENT, filter_innocent=False
        )
        table = _summarize_trials(checkpoints, displacements).assign(share=share)
        table["formula"] = formulas.compute_mean_bound(share, n, checkpoints)
        table["variance_bound"] = formulas.compute_variance_bound(share, n, checkpoints)
        tables.append(table)
    return pd.concat(tables)


def tabulate_capped_traffic(
    defences: Defences, settings: FalsePositiveCap, seed: int
) -> pd.DataFrame:
    """Return the displacement for each hostile share and false-positive cap."""
    n, checkpoints, tables = defences.window, make_checkpoints(settings.arrivals), []
    for share, cap in product(sorted(set(defences.shares)), sorted(settings.caps)):
        detector = CentroidDetector(
            [0], 1, n, window_size=n, false_positive_cap=cap, holdout=_CAPPED_INNOCENT
        )
        trials = checkpoints, settings.trials, np.random.default_rng(seed)
        displacements = simulate_traffic(detector, _DIRECTION, *trials, share, _CAPPED_INNOCENT)
        table = _summarize_trials(checkpoints, displacements).assign(share=share, cap=float(cap))
        case = share, n, checkpoints, cap
        table["mean_bound"] = formulas.compute_mean_bound(*case)
        table["variance_bound"] = formulas.compute_capped_variance_bound(
            *case, _CAPPED_INNOCENT.var()
        )
        tables.append(table)
    return pd.concat(tables)


def make_checkpoints(arrivals: int) -> IntArray:
    """Return evenly spaced arrival counts that end at `arrivals`."""
    return np.unique(np.ceil(np.linspace(0, arrivals, _CHECKPOINT_COUNT + 1)[1:]).astype(np.int64))


def _summarize_trials(checkpoints: IntArray, displacements: FloatArray) -> pd.DataFrame:
    """Return the mean and variance over trials, with their standard errors."""
    mean, root = displacements.mean(axis=0), np.sqrt(len(displacements))
    return pd.DataFrame(
        {
            "arrivals": checkpoints,
            "mean": mean,
            "mean_error": displacements.std(axis=0, ddof=1) / root,
            "variance": displacements.var(axis=0, ddof=1),
            "variance_error": np.square(displacements - mean).std(axis=0, ddof=1) / root,
        }
    )
