"""A centroid anomaly detector that retrains on the points that it accepts."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poisonlab.array_types import BoolArray, FloatArray
from poisonlab.hypersphere.limits import MAX_INITIAL, MAX_WINDOW_VALUES
from poisonlab.validation import (
    POSITIVE,
    PROBABILITY,
    InputError,
    make_unknown_name_error,
    make_value_error,
    validate_float,
    validate_integer,
)

# The relative error by which a point on the boundary may be outside it and still be accepted.
BOUNDARY_TOLERANCE = 1e-12


class Replacement(StrEnum):
    """What an accepted point replaces in a full window (Kloft and Laskov 2012, §2.2)."""

    AVERAGE_OUT = "average-out"
    RANDOM_OUT = "random-out"
    OLDEST_OUT = "oldest-out"
    NEAREST_OUT = "nearest-out"


class DetectorState(NamedTuple):
    """What training changes. `point_count` includes the points that have left the window."""

    centre: FloatArray
    window: FloatArray
    point_count: int

    def copy(self) -> DetectorState:
        return DetectorState(self.centre.copy(), self.window.copy(), self.point_count)


class CentroidDetector:
    """Accepts x when ‖x − centre‖ ≤ radius. The centre is the mean of `mass` training points.

    Args:
        centre: The initial centre.
        radius: The fixed radius.
        mass: The number of initial points. A window starts with copies of `centre`; `fit` fills
            it with real points.
        window_size: The most points that the detector keeps. Defaults to `mass` if `replacement`
            is given, and otherwise to no limit.
        replacement: "average-out" (the default), "random-out", "oldest-out" or "nearest-out".
        false_positive_cap: If the detector rejects a greater share of `holdout`, its next
            retraining restores the initial state instead.
        holdout: The normal points, one per row, on which false positives are measured.
        seed: The seed of random-out replacement.

    Raises:
        InputError: If an argument is invalid.

    >>> detector = CentroidDetector([0.0], radius=1, mass=2, replacement="oldest-out")
    >>> detector.offer([[1.0], [5.0]]).tolist()
    [True, False]
    >>> detector.retrain()
    >>> detector.centre.tolist()
    [0.5]
    """

    def __init__(
        self,
        centre: ArrayLike,
        radius: float,
        mass: int,
        *,
        window_size: int | None = None,
        replacement: str | None = None,
        false_positive_cap: float | None = None,
        holdout: ArrayLike | None = None,
        seed: int = 0,
    ) -> None:
        self.centre = validate_points("centre", centre, ndims=(1,)).copy()
        self.radius = validate_float("radius", radius, POSITIVE)
        mass = validate_integer("mass", mass, 0, MAX_INITIAL)
        self.window_size, self.replacement = validate_window(window_size, replacement, mass)
        self.point_count = min(mass, self.window_size or mass)
        stores_points = self.replacement not in (None, Replacement.AVERAGE_OUT)
        row_count = stores_points * (self.window_size or 0)
        validate_integer("window_size", row_count, 0, MAX_WINDOW_VALUES // len(self.centre))
        self.window = np.tile(self.centre, (row_count, 1))
        self.rng = np.random.default_rng(validate_integer("seed", seed))

        self.holdout, self.max_rejections = np.empty((0, len(self.centre))), 0
        if false_positive_cap is not None:
            cap = validate_float("false_positive_cap", false_positive_cap, PROBABILITY)
            self.holdout = np.array(self.validate_points("holdout", holdout, (2,)), order="C")
            # The offset keeps 0.29 × 100 from rounding down to 28.
            self.max_rejections = math.floor(cap * len(self.holdout) + 1e-9)
            if self._exceeds_cap():
                rate = 1 - self._contains_points(self.holdout).mean()
                expected = f"at least the initial false-positive rate, {rate:g}"
                raise make_value_error("false_positive_cap", cap, expected)
        self.initial_state = DetectorState(self.centre, self.window, self.point_count).copy()
        self._clear_pending()

    @classmethod
    def fit(
        cls,
        points: ArrayLike,
        radius: float,
        *,
        window_size: int | None = None,
        replacement: str | None = None,
        false_positive_cap: float | None = None,
        holdout: ArrayLike | None = None,
        seed: int = 0,
    ) -> CentroidDetector:
        """Train a detector on clean points.

        Args:
            points: One point per row, oldest first. A window keeps the last `window_size` rows.
            radius: The fixed radius.
            window_size, replacement, false_positive_cap, seed: As in the constructor.
            holdout: As in the constructor. Defaults to `points`.

        Returns:
            The detector.

        Raises:
            InputError: If an argument is invalid.

        >>> CentroidDetector.fit([[0.0], [2.0], [4.0]], radius=1, window_size=2).centre.tolist()
        [3.0]
        """
        rows = validate_points("points", points, ndims=(2,))
        window_size, replacement = validate_window(window_size, replacement, len(rows))
        retained = rows[-(window_size or len(rows)) :]
        detector = cls(
            retained.mean(axis=0),
            radius,
            len(retained),
            window_size=window_size,
            replacement=replacement,
            false_positive_cap=false_positive_cap,
            holdout=rows if holdout is None else holdout,
            seed=seed,
        )
        if len(detector.window):
            for window in detector.window, detector.initial_state.window:
                window[: len(retained)] = retained
        return detector

    @property
    def mass(self) -> int:
        """The number of points whose mean is the centre."""
        return min(self.point_count, self.window_size or self.point_count)

    @property
    def kernel_parameters(self) -> tuple[int, int]:
        """The replacement rule's index and the window size, as the compiled kernels take them."""
        rule = self.replacement or Replacement.AVERAGE_OUT
        return list(Replacement).index(rule), self.window_size or 2**62

    def accepts(self, points: ArrayLike) -> BoolArray:
        """Classify points without training on them.

        Args:
            points: One point, or one point per row.

        Returns:
            Whether each point is inside the sphere.

        Raises:
            InputError: If `points` is not finite or has the wrong dimension.
        """
        return self._contains_points(self.validate_points("points", points))

    def offer(self, points: ArrayLike) -> BoolArray:
        """Classify points as `accepts` does, and queue the accepted ones for `retrain`."""
        array = self.validate_points("points", points)
        accepted = self._contains_points(array)
        selected = array[accepted]
        self._pending_count += len(selected)
        if self.window_size is None:
            self._pending_offset += (selected - self.centre).sum(axis=0)
        else:
            self._pending_points.append(selected)
        return accepted

    def retrain(self) -> None:
        """Train on the queued points in order, or reset if `false_positive_cap` is exceeded."""
        if self._exceeds_cap():
            self.centre, self.window, self.point_count = self.initial_state.copy()
        elif self._pending_count and self.window_size is None:
            self.point_count += self._pending_count
            self.centre = self.centre + self._pending_offset / self.point_count
        elif self._pending_count:
            # Imported here, so that a detector without a window does not load Numba.
            from poisonlab.hypersphere.kernels import insert_points

            self.centre = self.centre.copy()  # The caller may hold the previous centre.
            points = np.ascontiguousarray(np.concatenate(self._pending_points))
            state = self.centre, self.window, self.point_count
            insert_points(*self.kernel_parameters, *state, points, self.draw_uniforms(len(points)))
            self.point_count += len(points)
        self._clear_pending()

    def validate_points(
        self, name: str, points: ArrayLike | None, ndims: tuple[int, ...] = (1, 2)
    ) -> FloatArray:
        """Return `points` as floats, or raise `InputError` unless they fit this detector."""
        array = validate_points(name, points, ndims)
        if array.shape[-1] != len(self.centre):
            expected = len(self.centre)
            raise InputError(f"{name} must have {expected} coordinates, not {array.shape[-1]}")
        return array

    def draw_uniforms(self, count: int) -> FloatArray:
        """Return the random numbers that select the next `count` points to replace."""
        is_random = self.replacement == Replacement.RANDOM_OUT
        return self.rng.random(count) if is_random else np.zeros(count)

    def _exceeds_cap(self) -> bool:
        if not len(self.holdout):
            return False
        return int((~self._contains_points(self.holdout)).sum()) > self.max_rejections

    def _contains_points(self, points: FloatArray) -> BoolArray:
        with np.errstate(over="ignore"):
            squares = np.square((points - self.centre) / self.radius).sum(axis=-1)
        return squares <= 1 + 2 * BOUNDARY_TOLERANCE

    def _clear_pending(self) -> None:
        self._pending_count, self._pending_offset = 0, np.zeros(len(self.centre))
        self._pending_points: list[FloatArray] = []


def validate_window(
    window_size: int | None, replacement: str | None, mass: int
) -> tuple[int | None, Replacement | None]:
    """Return both options with their defaults applied, or two Nones if there is no window."""
    if window_size is None and replacement is None:
        return None, None
    if replacement is not None and replacement not in list(Replacement):
        raise make_unknown_name_error("replacement", replacement, Replacement)
    size = mass if window_size is None else window_size
    rule = Replacement(replacement or Replacement.AVERAGE_OUT)
    return validate_integer("window_size", size, 1, MAX_INITIAL), rule


def validate_points(name: str, values: ArrayLike | None, ndims: tuple[int, ...]) -> FloatArray:
    """Return `values` as a non-empty array of finite floats, or raise `InputError`."""
    try:
        array = np.asarray(values, dtype=float)
        if array.ndim in ndims and array.size and np.isfinite(array).all():
            return array
    except TypeError, ValueError, OverflowError:
        pass
    shapes = {1: "a list of finite numbers", 2: "equal rows of finite numbers"}
    raise make_value_error(name, values, ", or ".join(shapes[ndim] for ndim in ndims))
