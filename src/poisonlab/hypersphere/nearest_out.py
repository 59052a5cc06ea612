"""The greedy-optimal attack on nearest-out replacement (Kloft and Laskov 2012, §4.2)."""

import math
from typing import NamedTuple

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.hypersphere.detector import CentroidDetector
from poisonlab.hypersphere.limits import MAX_NEAREST_OUT_WINDOW
from poisonlab.hypersphere.voronoi import compute_gain_bounds, search_cells, select_excluded_cells
from poisonlab.validation import validate_integer

# An optimum often lies on a cell wall, where the nearest point is a tie. It is moved this many
# radii towards the stored point that it is to replace, in a ball that is smaller by twice as much.
WALL_MARGIN = 1e-7


class Step(NamedTuple):
    """An attack point, the index of the stored point that it replaces, and u·(x − x_j)/R."""

    point: FloatArray
    cell: int
    gain: float


class NearestOutSolver:
    """Finds successive attack points for one detector, reusing each cell's multipliers."""

    def __init__(self, detector: CentroidDetector) -> None:
        cell_count, dimension = detector.window.shape
        validate_integer(
            "a nearest-out attack's window_size", cell_count, 1, MAX_NEAREST_OUT_WINDOW
        )
        self.detector = detector
        self.radius = detector.radius * (1 - 2 * WALL_MARGIN)
        capacity = min(cell_count, dimension) + 1
        self.active = np.zeros((cell_count, capacity), np.int64)
        self.multipliers = np.zeros((cell_count, capacity))
        self.sizes = np.zeros(cell_count, np.int64)

    def find_next_step(self, direction: FloatArray) -> Step:
        """Return the optimal step, unless it would leave some cell outside the ball (§4.2.2)."""
        step = self.find_optimal_step(direction)
        if len(cells := self._find_excluded_cells(step)):
            step = self._find_best_step(direction, cells) or step
        # The cell's point is about to be replaced, so its multipliers no longer bound much.
        self.multipliers[self.active == step.cell] = 0
        self.sizes[step.cell] = 0
        return step

    def find_optimal_step(self, direction: FloatArray) -> Step:
        """Solve their Problem 5 over all cells, for the unit vector `direction`."""
        # The cell that contains the centre is always feasible.
        step = self._find_best_step(direction, None)
        assert step is not None
        return step

    def _find_best_step(self, direction: FloatArray, cells: IntArray | None) -> Step | None:
        points, half_norms = self._normalize_window(self.detector.window, self.detector.centre)
        duals = self.active, self.multipliers, self.sizes
        bounds = compute_gain_bounds(points, half_norms, direction, *duals)
        order = (-bounds).argsort(kind="stable") if cells is None else cells
        y = np.empty(len(direction))
        cell, gain = search_cells(points, half_norms, order, direction, bounds, *duals, y)
        if cell < 0:
            return None
        inwards = points[cell] - y
        y += inwards * (WALL_MARGIN / max(math.hypot(*inwards.tolist()), WALL_MARGIN))
        return Step(self.detector.centre + self.radius * y, cell, gain)

    def _find_excluded_cells(self, step: Step) -> IntArray:
        """Return the cells that would not intersect the ball after `step`."""
        window = self.detector.window.copy()
        centre = self.detector.centre + (step.point - window[step.cell]) / len(window)
        window[step.cell] = step.point
        return select_excluded_cells(*self._normalize_window(window, centre))

    def _normalize_window(
        self, window: FloatArray, centre: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the points y for which the ball is the unit ball, and each ‖y‖²/2."""
        points = (window - centre) / self.radius
        return points, np.square(points).sum(axis=1) / 2
