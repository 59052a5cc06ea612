"""The detector's update rule, compiled, and the loops that apply it to many arrivals."""

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.hypersphere.detector import BOUNDARY_TOLERANCE
from poisonlab.jit import kernel, kernel_helper

# The indices of the members of `Replacement`.
AVERAGE_OUT, RANDOM_OUT, OLDEST_OUT, NEAREST_OUT = range(4)


@kernel_helper(forceinline=True)
def _compute_squared_distance(points: FloatArray, row: int, other: FloatArray) -> float:
    total = 0.0
    for axis in range(len(other)):
        total += (points[row, axis] - other[axis]) ** 2
    return total


@kernel_helper(forceinline=True)
def _insert_point(
    rule: int,
    window_size: int,
    centre: FloatArray,
    window: FloatArray,
    point_count: int,
    point: FloatArray,
    uniform: float,
) -> None:
    """Apply c ← c + (x − x_old)/n in place. x_old is c under average-out, or while n grows."""
    slot = point_count
    replaces_stored_point = point_count >= window_size and rule != AVERAGE_OUT
    if replaces_stored_point:
        if rule == RANDOM_OUT:
            slot = int(uniform * window_size)
        elif rule == OLDEST_OUT:
            slot = point_count % window_size
        else:
            slot, least = 0, np.inf
            for row in range(window_size):
                squared_distance = _compute_squared_distance(window, row, point)
                if squared_distance < least:
                    slot, least = row, squared_distance

    mass = min(point_count + 1, window_size)
    for axis in range(len(centre)):
        removed = window[slot, axis] if replaces_stored_point else centre[axis]
        centre[axis] += (point[axis] - removed) / mass
        if rule != AVERAGE_OUT:
            window[slot, axis] = point[axis]


@kernel
def insert_points(
    rule: int,
    window_size: int,
    centre: FloatArray,
    window: FloatArray,
    point_count: int,
    points: FloatArray,
    uniforms: FloatArray,
) -> None:
    """Train `centre` and `window` on each row of `points`. `uniforms` drive random-out."""
    for row in range(len(points)):
        count = point_count + row
        _insert_point(rule, window_size, centre, window, count, points[row], uniforms[row])


@kernel
def insert_offsets(
    rule: int,
    window_size: int,
    centre: FloatArray,
    window: FloatArray,
    point_count: int,
    offset: FloatArray,
    schedule: IntArray,
    uniforms: FloatArray,
) -> FloatArray:
    """Train on centre + `offset`, `schedule[t]` times in round t. Return each round's centre."""
    centres, point = np.empty((len(schedule) + 1, len(centre))), np.empty(len(centre))
    inserted = 0
    for t in range(len(schedule) + 1):
        for axis in range(len(centre)):
            centres[t, axis], point[axis] = centre[axis], centre[axis] + offset[axis]
        for _ in range(schedule[t] if t < len(schedule) else 0):
            count = point_count + inserted
            _insert_point(rule, window_size, centre, window, count, point, uniforms[inserted])
            inserted += 1
    return centres


@kernel
def run_traffic_trials(
    rule: int,
    window_size: int,
    initial_centre: FloatArray,
    initial_window: FloatArray,
    initial_count: int,
    radius: float,
    holdout: FloatArray,
    max_rejections: int,
    offset: FloatArray,
    hostile_share: float,
    innocent: FloatArray,
    filter_innocent: bool,
    checkpoints: IntArray,
    trial_count: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Return the centre of each trial after each of `checkpoints` arrivals."""
    dimension = len(offset)
    centres = np.empty((trial_count, len(checkpoints), dimension))
    centre, window, point = initial_centre.copy(), initial_window.copy(), np.empty(dimension)
    max_squared_distance = radius**2 * (1 + 2 * BOUNDARY_TOLERANCE)
    for trial in range(trial_count):
        checkpoint = point_count = 0
        for arrival in range(checkpoints[-1] + 1):
            rejections = 0
            for row in range(len(holdout)):
                rejections += _compute_squared_distance(holdout, row, centre) > max_squared_distance

            if arrival == 0 or rejections > max_rejections:
                point_count = initial_count
                for axis in range(dimension):
                    centre[axis] = initial_centre[axis]
                    for row in range(len(window)):
                        window[row, axis] = initial_window[row, axis]
            else:
                is_hostile = hostile_share == 1 or rng.random() < hostile_share
                row = 0 if is_hostile else int(rng.random() * len(innocent))
                for axis in range(dimension):
                    point[axis] = centre[axis] + offset[axis] if is_hostile else innocent[row, axis]
                if (
                    is_hostile
                    or not filter_innocent
                    or _compute_squared_distance(innocent, row, centre) <= max_squared_distance
                ):
                    uniform = rng.random() if rule == RANDOM_OUT else 0.0
                    _insert_point(rule, window_size, centre, window, point_count, point, uniform)
                    point_count += 1

            if arrival == checkpoints[checkpoint]:
                for axis in range(dimension):
                    centres[trial, checkpoint, axis] = centre[axis]
                checkpoint += 1
    return centres
