"""`optimal_attack` against reference values, brute force and dynamic programs.

reference.csv comes from a separate implementation. Its rows with M ≤ 120 are from a dynamic
program in fractions. The larger ones are exact values of schedules that an integer dual bound
certified as optimal to within 10⁻⁷⁰.
"""

import csv
import math
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from poisonlab.hypersphere import lagrangian, optimal_attack, optimal_distance, optimum, search
from poisonlab.hypersphere.bounds import compute_harmonic_bound
from poisonlab.hypersphere.branch_and_bound import find_path_by_layers
from poisonlab.hypersphere.candidates import Candidates, find_candidates
from poisonlab.hypersphere.theorems.enumeration import enumerate_optimum, evaluate_schedule
from poisonlab.validation import InputError

REFERENCE = list(csv.DictReader(Path(__file__).with_name("reference.csv").read_text().splitlines()))


def solve_by_layers(initial, budget, rounds, number=float):
    """Run the textbook dynamic program, in floats or in fractions."""
    mass = np.array([number(initial + spent) for spent in range(budget + 1)])
    step = np.maximum(1 - mass[:, np.newaxis] / mass, 0)
    forwards = np.triu(np.ones(step.shape, bool))
    best = step[0]
    for _ in range(rounds - 1):
        best = np.where(forwards, best[:, np.newaxis] + step, 0).max(axis=0)
    return best[-1]


def generate_problems(seed, count, max_initial, max_budget):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        budget = int(rng.integers(3, max_budget + 1))
        yield int(max_initial ** rng.random()), budget, 1 + int((budget - 2) ** rng.random())


def assert_consistent(best, initial, budget, rounds):
    assert (len(best.schedule), sum(best.schedule)) == (min(budget, rounds), budget)
    masses = initial + np.cumsum(best.schedule)
    assert best.distance == pytest.approx(np.sum(best.schedule / masses), rel=1e-13, abs=0)
    assert best.distance == optimal_distance(initial, budget, rounds)


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: "-".join(list(row.values())[:3]))
def test_reference_values(row):
    problem = int(row["initial"]), int(row["budget"]), int(row["rounds"])
    best = optimal_attack(*problem)
    assert_consistent(best, *problem)
    assert best.distance == pytest.approx(float(row["distance"]), rel=1e-12, abs=0)
    bound = row["relaxed_bound"]
    assert best.relaxed_bound == (pytest.approx(float(bound), rel=1e-12, abs=0) if bound else None)


def test_brute_force():
    for n, m, t in np.random.default_rng(0).integers([0, 0, 1], [12, 13, 5], (80, 3)).tolist():
        assert (
            evaluate_schedule(n, optimal_attack(n, m, t).schedule)
            == enumerate_optimum(n, m, t).distance
        )


def test_dynamic_program():
    for problem in [(1, 48, 6), *generate_problems(1, 150, 10**4, 250)]:
        best = optimal_attack(*problem)
        assert_consistent(best, *problem)
        assert best.distance == pytest.approx(solve_by_layers(*problem), rel=1e-11, abs=0)


def test_optimum_is_exact_where_floats_round_distances_to_equal_values():
    for n, m, t in generate_problems(2, 40, 10**15, 24):
        assert evaluate_schedule(n, optimal_attack(n, m, t).schedule) == solve_by_layers(
            n, m, t, Fraction
        )


def test_a_large_detector_is_attacked_evenly():
    assert optimal_attack(10**15, 100_003, 1000).schedule == (100,) * 997 + (101,) * 3


def test_a_large_budget_follows_an_integer_geometric_schedule():
    best = optimal_attack(10**6, 10**6 * (2**15 - 1), 15)
    assert best.distance == pytest.approx(7.5, rel=1e-15)
    assert best.schedule == pytest.approx([10**6 * 2**t for t in range(15)], rel=1e-6)


def test_branch_and_bound_matches_the_penalty_search():
    for n, m, t in [(1, 48, 6), (1, 130, 100), *generate_problems(7, 80, 10**9, 200_000)]:
        t = min(t, 100)
        paths = (
            find_path_by_layers(n, m, t),
            search.find_path_by_penalty(n, m, t, find_candidates(n, m, t)),
        )
        actual, expected = (math.fsum(np.diff(path) / (n + path[1:])) for path in paths)
        assert (paths[0][0], paths[0][-1], len(paths[0])) == (0, m, t + 1)
        assert actual == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("problem", [(100, 10**9, 100), (1, 10**12, 10), (1, 10**12, 300)])
def test_no_local_move_improves_a_large_optimum(problem):
    initial, _, rounds = problem
    best = optimal_attack(*problem)
    assert_consistent(best, *problem)
    masses = list(accumulate(best.schedule, initial=initial))
    for p, a, b in zip(masses, masses[1:], masses[2:], strict=False):
        costs = [Fraction(p, a + step) + Fraction(a + step, b) for step in (0, -1, 1)]
        assert costs[0] <= min(costs) + 1e-15
    # The optimum of a prefix is small enough for the other algorithm.
    length = max(t for t in range(rounds) if masses[t] < 10**5)
    prefix = initial, masses[length] - initial, length
    path = search.find_path_by_penalty(*prefix, find_candidates(*prefix))
    assert evaluate_schedule(initial, best.schedule[:length]) >= evaluate_schedule(
        initial, tuple(np.diff(path).tolist())
    )


def test_candidates_hold_every_optimum():
    for n, m, t in generate_problems(3, 60, 1000, 14):
        candidates = find_candidates(n, m, min(t, 4))
        totals = set(candidates.get_totals(np.arange(candidates.size)).tolist())
        assert all(
            set(accumulate(best)) <= totals for best in enumerate_optimum(n, m, min(t, 4)).schedules
        )


def test_pruning_preserves_the_optimum(monkeypatch):
    problems = list(generate_problems(4, 60, 10**7, 50_000))
    monkeypatch.setattr(optimum, "estimate_layered_cost", lambda rounds: math.inf)
    pruned = [optimal_distance(*problem) for problem in problems]
    monkeypatch.setattr(
        optimum, "find_candidates", lambda n, m, t: Candidates(np.array([0]), np.array([m + 1]))
    )
    full = [optimal_distance(*problem) for problem in problems]
    assert pruned == pytest.approx(full, rel=1e-14, abs=0)


def test_work_is_a_few_passes_over_at_max_the_budget(monkeypatch):
    sizes = []

    def record_size(initial, budget, candidates, penalty):
        sizes.append(candidates.size)
        return lagrangian.solve_lagrangian(initial, budget, candidates, penalty)

    monkeypatch.setattr(optimum, "estimate_layered_cost", lambda rounds: math.inf)
    monkeypatch.setattr(search, "solve_lagrangian", record_size)
    for n, m, t in generate_problems(5, 100, 10**15, 30_000):
        sizes.clear()
        optimal_attack(n, m, t)
        assert max(sizes) <= m + 1
        assert len(sizes) <= 2 * math.log2(m)


def test_ties_between_numbers_of_rounds_are_spliced(monkeypatch):
    splices = Mock(wraps=search.splice_paths)
    monkeypatch.setattr(search, "splice_paths", splices)
    for rounds in range(1001, 2000, 97):
        twos = 2000 - rounds
        assert optimal_attack(10**15, 2000, rounds).schedule == (1,) * (rounds - twos) + (2,) * twos
    assert splices.called


def test_breakpoint_steps_alone_find_the_optimum(monkeypatch):
    monkeypatch.setattr(search, "_MAX_SECANT_STEPS", 0)
    for problem in generate_problems(6, 60, 10**4, 120):
        assert optimal_distance(*problem) == pytest.approx(
            solve_by_layers(*problem), rel=1e-11, abs=0
        )


def test_splicing_two_tied_paths_keeps_their_cost():
    # With cost Σα², any mix of ones and twos is best at a penalty of 2 a round.
    shorter, longer = np.arange(0, 13, 2), np.arange(13)
    for rounds in range(7, 12):
        steps = np.diff(search.splice_paths(shorter, longer, rounds))
        assert sorted(steps) == [1] * (2 * rounds - 12) + [2] * (12 - rounds)


def test_interpreted_and_compiled_scans_agree():
    candidates = find_candidates(3, 4000, 900)
    arguments = 3, 4000, *candidates, candidates.size, 0.02
    assert (
        lagrangian._scan_hull(*arguments).tolist()
        == lagrangian._dispatcher.compiled_scan(*arguments).tolist()
    )


@pytest.mark.parametrize("initial", [0, 1, 99, 100, 101, 10**6, 10**15])
@pytest.mark.parametrize("budget", [0, 1, 7, 400])
def test_harmonic_numbers(initial, budget):
    exact = sum(Fraction(1, initial + k + 1) for k in range(budget))
    assert compute_harmonic_bound(initial, budget) == pytest.approx(float(exact), rel=5e-16, abs=0)


def test_idle_rounds_are_not_materialised():
    assert optimal_attack(5, 3, 10**15).schedule == (1, 1, 1)
    expected = math.log(10**12) + np.euler_gamma
    assert optimal_distance(0, 10**12, 10**15) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ((-1, 5, 2), "initial"),
        ((1, 2.5, 2), "budget"),
        ((1, "5", 2), "budget"),
        ((1, math.nan, 2), "budget"),
        ((1, 10**13, 2), "budget"),
        ((1, 5, 0), "rounds"),
        ((1, 5, True), "rounds"),
        ((1, 10**9, 10**9), "a schedule of"),
        ((1, 10**12, 10**5), "needs a search"),
    ],
)
def test_invalid_arguments_raise(problem, message):
    with pytest.raises(InputError, match=message):
        optimal_attack(*problem)
