"""The tables behind the figures of the optimal attack."""

import numpy as np
import pandas as pd

from poisonlab.hypersphere import bounds
from poisonlab.hypersphere.attacks import greedy_attack
from poisonlab.hypersphere.detector import CentroidDetector
from poisonlab.hypersphere.effort import fewest_points
from poisonlab.hypersphere.optimum import optimal_attack, optimal_distance
from poisonlab.hypersphere.settings import Geometry, Optima

_TARGET_ANGLE = np.radians(20)
# The target lies this far inside the final sphere, in radii.
_MARGIN = 0.1


def tabulate_geometry(settings: Geometry, seed: int) -> pd.DataFrame:
    """Return the points of the optimal attack on a detector of radius 1 in the plane."""
    rng = np.random.default_rng(seed)
    clean = rng.normal(size=(settings.initial, 2))
    clean -= clean.mean(axis=0)
    clean *= (1 - _MARGIN) / max(np.linalg.norm(clean, axis=1).max(), 1)
    best = optimal_attack(settings.initial, settings.budget, settings.rounds)
    target = (best.distance + 1 - _MARGIN) * np.array(
        [np.cos(_TARGET_ANGLE), np.sin(_TARGET_ANGLE)]
    )
    attack = greedy_attack(CentroidDetector.fit(clean, radius=1), target, best.schedule)
    groups = {
        "clean": (clean, 1),
        "centre": (attack.centres, 0),
        "attack": (attack.points, best.schedule),
        "target": (target[np.newaxis], 0),
    }
    return pd.concat(
        pd.DataFrame(coordinates, columns=["x", "y"]).assign(kind=kind, points=points)
        for kind, (coordinates, points) in groups.items()
    )


def tabulate_optima(settings: Optima) -> pd.DataFrame:
    """Return D* and its bounds, along curves that vary the budget or the rounds."""
    n, budgets = settings.initial, _make_log_grid(max(settings.budgets), settings.points)
    cases = [("budget", m, t) for t in settings.rounds for m in budgets]
    cases += [
        ("rounds", m, t) for m in settings.budgets for t in _make_log_grid(m, settings.points)
    ]
    return pd.DataFrame(
        {
            "varies": varies,
            "initial": n,
            "budget": m,
            "rounds": t,
            "distance": optimal_distance(n, m, t),
            "relaxed_bound": bounds.compute_relaxed_bound(n, m, t),
            "harmonic_bound": bounds.compute_harmonic_bound(n, m),
        }
        for varies, m, t in dict.fromkeys(cases)
    )


def tabulate_schedules(settings: Optima) -> pd.DataFrame:
    """Return the points in each round of the integer optimum and of the relaxed one."""
    n, m = settings.initial, settings.schedule_budget
    tables = []
    for t in sorted(set(settings.rounds)):
        integer = optimal_attack(n, m, t).schedule
        columns = {
            "rounds": t,
            "round": np.arange(1, t + 1),
            "integer": np.pad(integer, (0, t - len(integer))),
            "geometric": np.diff(bounds.compute_relaxed_totals(n, m, t)),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def tabulate_budgets(settings: Optima) -> pd.DataFrame:
    """Return the least budget for each distance, up to the distance of the largest budget."""
    n = settings.initial
    return pd.DataFrame(
        {
            "rounds": t,
            "distance": distance,
            "budget": fewest_points(n, distance, t),
            "relaxed_effort": bounds.compute_relaxed_budget(n, distance, t),
            "unhurried_effort": bounds.compute_unlimited_rounds_budget(n, distance),
        }
        for t in sorted(set(settings.rounds))
        for max_distance in [optimal_distance(n, max(settings.budgets), t)]
        for distance in np.linspace(0, max_distance, settings.points + 1)[1:]
    )


def _make_log_grid(maximum: int, point_count: int) -> list[int]:
    return np.unique(np.rint(np.geomspace(1, maximum, point_count))).astype(int).tolist()
