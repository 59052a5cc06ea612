"""The furthest point of a Voronoi cell in a direction u, within the unit ball, compiled.

For stored points y_k, cell j is {y : a_k·y ≤ b_k}, with a_k = y_k − y_j and
b_k = (‖y_k‖² − ‖y_j‖²)/2. Any multipliers λ ≥ 0 bound max u·y from above by ‖u − Aᵀλ‖ + b·λ.
A dual active-set method lowers that bound to the optimum, so it can start from earlier multipliers
and stop once the cell cannot be the best. The active rows are kept factored as A = LQ, with L lower
triangular and the rows of Q orthonormal.

The loops call no BLAS, whose rounding depends on the processor.
"""

import math
from typing import Any

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.jit import kernel, kernel_helper

# The least multiplier of the ball. It makes the optimum unique where the ball is not binding.
_MIN_BALL_MULTIPLIER = 1e-9
_VIOLATION_TOLERANCE = 1e-12
_RANK_TOLERANCE = 1e-10


@kernel_helper
def _compute_dot(a: FloatArray, b: FloatArray) -> float:
    # Independent partial sums vectorise, and round the same on every processor.
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for block in range(len(a) // 4):
        sum_0 += a[4 * block] * b[4 * block]
        sum_1 += a[4 * block + 1] * b[4 * block + 1]
        sum_2 += a[4 * block + 2] * b[4 * block + 2]
        sum_3 += a[4 * block + 3] * b[4 * block + 3]
    for index in range(len(a) - len(a) % 4, len(a)):
        sum_0 += a[index] * b[index]
    return (sum_0 + sum_1) + (sum_2 + sum_3)


@kernel_helper
def _orthogonalize_vector(
    vector: FloatArray, q: FloatArray, size: int, projections: FloatArray
) -> float:
    """Remove from `vector` its `projections` on the first `size` rows of `q`. Return its norm."""
    for row in range(size):
        projections[row] = 0.0
    squared_norm = _compute_dot(vector, vector)
    for _ in range(2):
        for row in range(size):
            projection = _compute_dot(q[row], vector)
            projections[row] += projection
            for axis in range(len(vector)):
                vector[axis] -= projection * q[row, axis]
        previous, squared_norm = squared_norm, _compute_dot(vector, vector)
        if squared_norm > 0.01 * previous:  # Otherwise cancellation needs a second pass.
            break
    return math.sqrt(squared_norm)


@kernel_helper
def _append_row(
    points: FloatArray, cell: int, other: int, lower: FloatArray, q: FloatArray, size: int
) -> bool:
    """Factor a_other as row `size` of `lower` and `q`. Return whether it is independent."""
    row = q[size]
    for axis in range(len(row)):
        row[axis] = points[other, axis] - points[cell, axis]
    norm = math.sqrt(_compute_dot(row, row))
    lower[size, size] = _orthogonalize_vector(row, q, size, lower[size])
    for axis in range(len(row)):
        row[axis] /= lower[size, size]
    return lower[size, size] > _RANK_TOLERANCE * norm


@kernel_helper
def _delete_row(
    index: int,
    active: IntArray,
    multipliers: FloatArray,
    lower: FloatArray,
    q: FloatArray,
    size: int,
) -> None:
    """Remove constraint `index`, and restore the triangle by Givens rotations."""
    for row in range(index, size - 1):
        active[row], multipliers[row] = active[row + 1], multipliers[row + 1]
        for column in range(row + 2):
            lower[row, column] = lower[row + 1, column]
    for pivot in range(index, size - 1):
        norm = math.sqrt(lower[pivot, pivot] ** 2 + lower[pivot, pivot + 1] ** 2)
        cosine, sine = lower[pivot, pivot] / norm, lower[pivot, pivot + 1] / norm
        for row in range(pivot, size - 1):
            a, b = lower[row, pivot], lower[row, pivot + 1]
            lower[row, pivot], lower[row, pivot + 1] = cosine * a + sine * b, cosine * b - sine * a
        for axis in range(q.shape[1]):
            a, b = q[pivot, axis], q[pivot + 1, axis]
            q[pivot, axis], q[pivot + 1, axis] = cosine * a + sine * b, cosine * b - sine * a


@kernel_helper
def _solve_transposed(lower: FloatArray, size: int, vector: FloatArray) -> None:
    """Replace `vector` by L⁻ᵀ·vector."""
    for row in range(size - 1, -1, -1):
        vector[row] /= lower[row, row]
        value = vector[row]
        for column in range(row):
            vector[column] -= value * lower[row, column]


@kernel_helper
def _step_multipliers(
    multipliers: FloatArray, direction: FloatArray, size: int, max_step: float
) -> tuple[float, int]:
    """Move along `direction` while λ ≥ 0. Return the step and the index that blocks it, or −1."""
    step, blocking = max_step, -1
    for row in range(size):
        if direction[row] < 0 and multipliers[row] < -step * direction[row]:
            step, blocking = -multipliers[row] / direction[row], row
    if step < np.inf:
        for row in range(size):
            multipliers[row] = max(multipliers[row] + step * direction[row], 0.0)
    return step, blocking


@kernel
def compute_gain_bounds(
    points: FloatArray,
    half_norms: FloatArray,
    u: FloatArray,
    active: IntArray,
    multipliers: FloatArray,
    sizes: IntArray,
) -> FloatArray:
    """Return an upper bound on u·(y − y_j) over each cell j, from its row of `multipliers`."""
    bounds, residual = np.empty(len(points)), np.empty(len(u))
    for cell in range(len(points)):
        bounds[cell] = -_compute_dot(u, points[cell])
        for axis in range(len(u)):
            residual[axis] = u[axis]
        for row in range(sizes[cell]):
            other, multiplier = active[cell, row], multipliers[cell, row]
            bounds[cell] += multiplier * (half_norms[other] - half_norms[cell])
            for axis in range(len(u)):
                residual[axis] -= multiplier * (points[other, axis] - points[cell, axis])
        bounds[cell] += math.sqrt(_compute_dot(residual, residual))
    return bounds


@kernel_helper
def _solve_cell(
    points: FloatArray,
    half_norms: FloatArray,
    cell: int,
    u: FloatArray,
    min_gain: float,
    active: IntArray,
    multipliers: FloatArray,
    initial_size: int,
    y: FloatArray,
) -> tuple[float, int]:
    """Maximise u·(y − y_cell) into `y`, starting from and updating `active` and `multipliers`.

    Returns the gain and the number of active constraints. The gain is −∞ if the cell has no point
    in the ball that gains more than `min_gain`.
    """
    capacity = len(active)
    lower, q = np.empty((capacity, capacity)), np.empty((capacity, len(u)))
    z, projections, direction = np.empty(capacity), np.empty(capacity), np.empty(capacity)
    violations = np.empty(len(points))
    size: Any = np.int64(0)  # A literal would compile each helper twice.
    for row in range(initial_size):
        active[size], multipliers[size] = active[row], multipliers[row]
        size += _append_row(points, cell, active[size], lower, q, size)

    # The limit is reached only if rounding makes the method cycle.
    for _ in range(100 * capacity):
        # Qᵀz is the least-norm solution of the active equations, and y is u's component along them.
        for row in range(size):
            b = half_norms[active[row]] - half_norms[cell]
            z[row] = (b - _compute_dot(lower[row, :row], z)) / lower[row, row]
        for axis in range(len(u)):
            y[axis] = u[axis]
        residual_norm = _orthogonalize_vector(y, q, size, projections)
        slack = 1 - _compute_dot(z[:size], z)

        # If the active walls meet outside the ball, the bound falls along a ray.
        ball = max(residual_norm / math.sqrt(slack), _MIN_BALL_MULTIPLIER) if slack > 0 else 0.0
        for row in range(size):
            direction[row] = projections[row] - ball * z[row] if slack > 0 else -z[row]
        _solve_transposed(lower, size, direction)
        for row in range(size if slack > 0 else 0):
            direction[row] -= multipliers[row]
        step, blocking = _step_multipliers(multipliers, direction, size, 1 if slack > 0 else np.inf)
        if step == np.inf:
            break
        if blocking >= 0:
            _delete_row(blocking, active, multipliers, lower, q, size)
            size -= 1
            continue

        for axis in range(len(u)):
            y[axis] /= ball
        for row in range(size):
            for axis in range(len(u)):
                y[axis] += z[row] * q[row, axis]
        gain = _compute_dot(u, y) - _compute_dot(u, points[cell])
        if gain <= min_gain:
            break

        for other in range(len(points)):
            violations[other] = _compute_dot(points[other], y) - half_norms[other]
        for row in range(size):
            violations[active[row]] = -np.inf
        nearest = cell
        for other in range(len(points)):
            if violations[other] > violations[nearest]:
                nearest = other
        if violations[nearest] - violations[cell] <= _VIOLATION_TOLERANCE:
            return gain, size

        step = 0.0
        if not _append_row(points, cell, nearest, lower, q, size):
            # The new row is a combination of the active rows, so it replaces one of them.
            for row in range(size):
                direction[row] = -lower[size, row]
            _solve_transposed(lower, size, direction)
            step, blocking = _step_multipliers(multipliers, direction, size, np.inf)
            if blocking < 0:
                break
            _delete_row(blocking, active, multipliers, lower, q, size)
            size -= 1
            if not _append_row(points, cell, nearest, lower, q, size):
                break
        active[size], multipliers[size] = nearest, step
        size += 1
    return -np.inf, size


@kernel
def search_cells(
    points: FloatArray,
    half_norms: FloatArray,
    cells: IntArray,
    u: FloatArray,
    bounds: FloatArray,
    active: IntArray,
    multipliers: FloatArray,
    sizes: IntArray,
    best_y: FloatArray,
) -> tuple[int, float]:
    """Return the best of `cells` (−1 if none meets the ball) and its gain, and fill `best_y`."""
    best_cell, best_gain, y = -1, -np.inf, np.empty(len(u))
    for cell in cells:
        if bounds[cell] > best_gain:
            gain, sizes[cell] = _solve_cell(
                points,
                half_norms,
                cell,
                u,
                best_gain,
                active[cell],
                multipliers[cell],
                sizes[cell],
                y,
            )
            if gain > best_gain:
                best_cell, best_gain = cell, gain
                for axis in range(len(u)):
                    best_y[axis] = y[axis]
    return best_cell, best_gain


@kernel
def select_excluded_cells(points: FloatArray, half_norms: FloatArray) -> IntArray:
    """Return the cells that do not intersect the unit ball."""
    cell_count, dimension = points.shape
    capacity = min(cell_count, dimension) + 1
    active, multipliers = np.empty(capacity, np.int64), np.empty(capacity)
    zero, y = np.empty(dimension), np.empty(dimension)
    for axis in range(dimension):
        zero[axis] = 0
    excluded, count = np.empty(cell_count, np.int64), 0
    for cell in range(cell_count):
        if half_norms[cell] <= 0.5:
            continue
        # A cell intersects the ball if it contains its point's projection on the ball.
        norm = math.sqrt(2 * half_norms[cell])
        for other in range(cell_count):
            closeness = _compute_dot(points[cell], points[other]) / norm - half_norms[other]
            if other != cell and closeness >= norm - half_norms[cell]:
                size: Any = np.int64(0)
                gain, _ = _solve_cell(
                    points, half_norms, cell, zero, -np.inf, active, multipliers, size, y
                )
                excluded[count] = cell
                count += gain == -np.inf
                break
    return excluded[:count]
