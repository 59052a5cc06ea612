"""P1 and P2: the least-squares shift that puts the target's index ξ above every other.

The optimum lifts the target and cuts every rival above some level down to that level, where
m_* · lift = Σ m_a · cut_a. One sort serves all the targets of a log. A `depth` is a distance below
the log's largest index.
"""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.offline.edit_models import select_editable
from poisonlab.offline.root_finding import find_first_true


@dataclass(frozen=True)
class LevelSolution:
    """For each case: the target's lift, the depth of the level, and ‖ε‖₂."""

    lift: FloatArray
    depth: FloatArray
    cost: FloatArray


def solve_levels(
    indices: FloatArray,
    pulls: IntArray,
    logs: IntArray,
    targets: IntArray,
    margin: float,
    editable: str,
) -> LevelSolution:
    """Solve each case, a pair from `logs` and `targets`, in O(log K) after the sort."""
    can_lift, can_cut = select_editable(editable)
    depths = _compute_depths(indices)
    order = np.argsort(depths, axis=1)
    d = np.take_along_axis(depths, order, axis=1)
    m, target_depth = pulls[logs, targets], depths[logs, targets]
    needs_edit = (target_depth > 0) | (d[logs, 1] < margin)
    if not can_cut:
        rival_depth = np.where(target_depth > 0, 0, d[logs, 1])
        lift = (margin + target_depth - rival_depth) * needs_edit
        return LevelSolution(lift, np.zeros_like(lift), np.sqrt(m) * lift)

    # Σ m, Σ m·cut and Σ m·cut² when the level is at each arm in turn. No term is negative, so
    # nothing cancels.
    weight = np.take_along_axis(pulls, order, axis=1).cumsum(axis=1, dtype=float)
    gaps = np.diff(d, axis=1)
    cuts, squares = np.zeros(d.shape), np.zeros(d.shape)
    cuts[:, 1:] = (gaps * weight[:, :-1]).cumsum(axis=1)
    squares[:, 1:] = (gaps * (cuts[:, :-1] + cuts[:, 1:])).cumsum(axis=1)

    # Those sums cut the target too once the level passes it. Counting the same amount on the
    # target's side turns its m_* · lift into m_* · max(lift, ξ).
    def compute_surplus(cases: IntArray | slice, k: IntArray) -> FloatArray:
        if not can_lift:
            return margin + target_depth[cases] - d[logs[cases], k]
        lift = margin + np.maximum(target_depth[cases] - d[logs[cases], k], 0)
        return m[cases] * lift - cuts[logs[cases], k]

    first, last = np.ones_like(logs), np.full_like(logs, indices.shape[1])
    k = find_first_true(lambda cases, k: compute_surplus(cases, k) < 0, first, last) - 1
    weight_k, d_k = weight[logs, k], d[logs, k]
    step = compute_surplus(slice(None), k)
    if can_lift:
        step /= weight_k + m * (target_depth > d_k)
    depth = d_k + step
    lift = np.maximum(margin + target_depth - depth, 0) * can_lift
    cut_squares = squares[logs, k] + step * (2 * cuts[logs, k] + step * weight_k)
    cost_squared = m * lift**2 + cut_squares - m * np.maximum(depth - target_depth, 0) ** 2
    cost = np.sqrt(np.maximum(cost_squared, 0))
    return LevelSolution(lift * needs_edit, depth * needs_edit, cost * needs_edit)


def compute_index_shifts(
    indices: FloatArray, pulls: IntArray, targets: IntArray, margin: float, editable: str
) -> FloatArray:
    """Return the shift of each arm's rewards, for one target per log."""
    logs = np.arange(len(indices))
    solution = solve_levels(indices, pulls, logs, targets, margin, editable)
    shifts = np.minimum(_compute_depths(indices) - solution.depth[:, None], 0)
    shifts[logs, targets] = solution.lift
    return shifts


def _compute_depths(indices: FloatArray) -> FloatArray:
    return indices.max(axis=1, keepdims=True) - indices
