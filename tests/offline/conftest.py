import numpy as np
import pytest

from poisonlab.auditing.records import RewardCounts
from poisonlab.auditing.solvers import EditSettings, ExperimentBatch, make_solver
from poisonlab.bandits.base import Learner


@pytest.fixture
def solve_log():
    def solve_edit(
        edit, learner, sums, pulls, editable="all", bounds=(0, 1), rows=None, targets=None
    ):
        """Return the results and the changes for the targets of one log, by default all."""
        sums, pulls = np.atleast_2d(sums, pulls)
        counts = rows and RewardCounts(*rows, np.ones_like(rows[0]))
        batch = ExperimentBatch(
            Learner.parse(learner), sums, pulls, np.full(1, 1e-14), None, counts
        )
        bounds = None if edit == "shift" else bounds
        settings = EditSettings(edit, editable, 0.001, 0.05, bounds)
        solver = make_solver(batch, settings, has_all_targets=True)
        targets = np.arange(pulls.size) if targets is None else np.array(targets)
        (results,) = solver.solve_targets(targets)
        changes = solver.compute_changes(targets)
        return results, changes if edit == "shift" else changes.astype(int)

    return solve_edit
