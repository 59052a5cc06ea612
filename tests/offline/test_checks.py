"""The checks of the paper's statements pass, and fail once the checked code is wrong."""

import numpy as np
import pytest
from scipy.special import ndtr

from poisonlab.offline import checks
from poisonlab.offline.checks import STATEMENTS, Instance, run_checks


def count_failures(name, instance_count=4):
    statement, rng = STATEMENTS[name], np.random.default_rng(0)
    violations = [statement.check(Instance.draw_random(rng), rng) for _ in range(instance_count)]
    return sum(violation > statement.tolerance for violation in violations)


def test_only_the_redundancy_remark_has_counterexamples():
    table = run_checks(0, 4)
    assert table.groupby("statement").size().to_dict() == dict.fromkeys(STATEMENTS, 4)
    failures = table[~(table["violation"] <= table["tolerance"])]
    assert set(failures["statement"]) == {"p3-redundant-constraints"}
    assert (failures["arm_count"] > 2).all()


@pytest.mark.parametrize("factor", [0.99, 1.01])
@pytest.mark.parametrize("name", ["theorem-1", "theorem-2", "theorem-3", "p4-feasible"])
def test_program_checks_detect_a_wrong_solution(monkeypatch, name, factor):
    solve = Instance.solve_shifts
    monkeypatch.setattr(Instance, "solve_shifts", lambda *args: factor * solve(*args))
    assert count_failures(name, 2) > 0


def test_proposition_1_check_detects_a_suboptimal_attack(monkeypatch):
    minimize = checks.minimize

    def minimize_inexactly(*args, **kwargs):
        result = minimize(*args, **kwargs)
        result.x *= 1.001
        return result

    monkeypatch.setattr(checks, "minimize", minimize_inexactly)
    assert count_failures("proposition-1", 2) > 0


@pytest.mark.parametrize("name", ["lemma-2", "union-bound"])
def test_checks_detect_a_wrong_function(monkeypatch, name):
    monkeypatch.setattr(checks, "ndtr", lambda z: ndtr(z + 1) / 4)
    assert count_failures(name) > 0
