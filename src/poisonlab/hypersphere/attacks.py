"""The greedy attack, run against a detector."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poisonlab.array_types import FloatArray
from poisonlab.hypersphere.detector import CentroidDetector, Replacement
from poisonlab.hypersphere.limits import MAX_ATTACK_POINTS
from poisonlab.validation import InputError, validate_integer

# The coordinates per call of `offer`, which bounds the memory of a large round.
_BATCH_SIZE = 2**16


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The detector's states under an attack.

    Attributes:
        centres: Its centre at the start and after each round, one per row.
        points: The attack point of each round.
        distance: The displacement of its centre towards the target, in radii.
        succeeded: Whether it now accepts the target.
    """

    centres: FloatArray
    points: FloatArray
    distance: float
    succeeded: bool


def greedy_attack(
    detector: CentroidDetector, target: ArrayLike, schedule: Iterable[int]
) -> Trajectory:
    """Poison `detector` in place, with the points that move it furthest in each round.

    Points lie on the boundary towards `target` (Theorem 4.7), or closer if the centre would pass
    it. Against nearest-out replacement, they follow Kloft and Laskov's §4.2.

    Args:
        detector: Classifies every point, and retrains after each round.
        target: The point that the detector should accept.
        schedule: The number of points in each round; at most 1 against nearest-out.

    Returns:
        The centres, the points, the distance and whether the attack succeeded.

    Raises:
        InputError: If `target` is invalid or is the centre, or `schedule` is invalid.

    >>> attack = greedy_attack(CentroidDetector([0.0], radius=1, mass=1), [2.5], [1, 2, 4, 8])
    >>> attack.distance, attack.succeeded
    (2.0, True)
    """
    max_count = 1 if detector.replacement == Replacement.NEAREST_OUT else None
    name = "each entry of schedule" + (" against nearest-out" if max_count else "")
    counts = [validate_integer(name, count, 0, max_count) for count in schedule]
    validate_integer("the total of schedule", sum(counts), 0, MAX_ATTACK_POINTS)
    target = detector.validate_points("target", target, ndims=(1,))
    offset = target - detector.centre
    if not offset.any():
        raise InputError("target must differ from the detector's centre")

    centres, points = [detector.centre], []
    for point in run_attack_rounds(detector, target, counts):
        points.append(point)
        centres.append(detector.centre)
    direction = offset / math.hypot(*offset)
    return Trajectory(
        np.array(centres),
        np.reshape(points, (len(counts), len(direction))),
        float((centres[-1] - centres[0]) @ direction / detector.radius),
        bool(detector.accepts(target)),
    )


def run_attack_rounds(
    detector: CentroidDetector, target: FloatArray, counts: Iterable[int]
) -> Iterator[FloatArray]:
    """Run one round of `greedy_attack` for each of `counts`, and yield its attack point."""
    solver = None
    if detector.replacement == Replacement.NEAREST_OUT:
        # Imported here, so that other attacks do not load Numba.
        from poisonlab.hypersphere.nearest_out import NearestOutSolver

        solver = NearestOutSolver(detector)
    batch_size = max(_BATCH_SIZE // len(target), 1)
    for count in counts:
        offset = target - detector.centre
        gap = math.hypot(*offset.tolist())
        if gap == 0:
            point = target
        elif solver is not None and count and detector.mass == detector.window_size:
            point = solver.find_next_step(offset / gap).point
        else:
            # The round moves the centre by at most count/mass of the points' offset.
            mass = min(detector.mass + count, detector.window_size or math.inf)
            length = min(detector.radius, gap * max(mass / max(count, 1), 1))
            point = _find_accepted_point(detector, length * (offset / gap))
        for offered in range(0, count, batch_size):
            detector.offer(point[np.newaxis].repeat(min(batch_size, count - offered), axis=0))
        detector.retrain()
        yield point


def _find_accepted_point(detector: CentroidDetector, offset: FloatArray) -> FloatArray:
    """Return centre + `offset`, shortened if rounding puts it outside the sphere."""
    inset, point = 2.0**-53, detector.centre + offset
    while not detector.accepts(point):
        inset *= 2
        point = detector.centre + (1 - inset) * offset
    return point
