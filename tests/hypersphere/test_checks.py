"""Each check passes on the book's statement, and fails on a wrong one."""

import math
from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import sympy as sp

from poisonlab.hypersphere import optimal_attack
from poisonlab.hypersphere.theorems import programs
from poisonlab.hypersphere.theorems.certificates import Identity, Positive
from poisonlab.hypersphere.theorems.checks import CHECKS
from poisonlab.hypersphere.theorems.errata import ERRATA, Kind
from poisonlab.hypersphere.theorems.statements import Statements
from poisonlab.hypersphere.theorems.symbolic import STEPS

BOOK = Statements()


def compute_misprinted_difference(mass, a, b):
    return BOOK.compute_difference(mass, a, b) * Fraction(mass + sum(a), mass + a[0] + b[1] or 1)


def put_surplus_in_last_round(n, m, t):
    rounds = min(m, t)
    schedule = (1,) * (rounds - 1) + (m - rounds + 1,) * (m > 0)
    return replace(optimal_attack(n, m, t), schedule=schedule)


MUTATIONS = [
    ("B.1", "compute_difference", compute_misprinted_difference),
    ("B.2", "is_one_round_suboptimal", lambda m, t: m > 1),
    ("4.7", "compute_attack_point", lambda c, r, u: c + 0.99 * r * u),
    ("4.7", "compute_distance", lambda n, a: BOOK.compute_distance(n + 1, a)),
    ("4.12", "compute_distance", lambda n, a: BOOK.compute_distance(n + a.count(0), a)),
    ("4.14", "is_ordered", lambda a: all(np.diff([x for x in a if x]) > 0)),
    ("4.15", "increases_with_budget", lambda n, m, t: True),
    ("4.15", "increases_with_rounds", lambda m, t: t <= m),
    ("4.15", "increases_with_rounds", lambda m, t: t < m - 1),
    ("4.16", "compute_unlimited_optimum", lambda n, m: (math.log1p(m / (n + 0.5)), (1,) * m)),
    (
        "4.16",
        "compute_unlimited_optimum",
        lambda n, m: (BOOK.compute_unlimited_optimum(n, m)[0], (m,)),
    ),
    ("4.18", "compute_relaxed_bound", lambda n, m, t: BOOK.compute_relaxed_bound(n, m, t + 1)),
    ("4.18", "compute_relaxed_bound", lambda n, m, t: math.nan),
    ("4.18", "compute_relaxed_totals", lambda n, m, t: np.linspace(0, m, t + 1)),
    ("4.18-integer", "is_relaxation_attained", lambda n, m, t: True),
    ("4.18-integer", "is_relaxation_attained", lambda n, m, t: t == 1 or m == 0),
    ("search", "optimal_attack", put_surplus_in_last_round),
    ("traffic-mean", "compute_mean_bound", lambda nu, n, i: nu * i / n),
    ("traffic-variance", "compute_variance_bound", lambda nu, n, i: nu**2 / n),
    ("cap-mean", "compute_mean_bound", lambda nu, n, i, alpha: nu / n),
]


@pytest.mark.parametrize("name", [name for name in CHECKS if name != "cap-variance"])
def test_the_statement_holds(name, settings):
    record = CHECKS[name].build_record(settings, BOOK)
    assert record["counterexample"] == ""
    assert record["cases"] > 0
    assert record["worst_residual"] <= record["tolerance"]
    assert name in {checked for checked, _, _ in MUTATIONS}


@pytest.mark.parametrize(("name", "statement", "wrong"), MUTATIONS)
def test_a_wrong_statement_fails(name, statement, wrong, settings):
    record = CHECKS[name].build_record(settings, replace(BOOK, **{statement: wrong}))
    assert record["counterexample"].lower().startswith("n = ")
    assert not record["worst_residual"] <= record["tolerance"]


def test_a_failed_solve_raises():
    x = cp.Variable()
    with pytest.raises(RuntimeError, match="infeasible"):
        programs.solve_problem(cp.Problem(cp.Maximize(x), [x <= 0, x >= 1]))


COUNTEREXAMPLES = {
    "strict-in-budget": "(0, 2, 1): D* = 1,",
    "strict-in-rounds": "(0, 1, 2): D* = 1,",
    "real-schedules": "(0, 1, 2): half points reach 3/2",
    "one-round": "(1, 2, 2): α = (0, 1) reaches 1/2",
    "zero-numerator": "(0, 1, 2)",
    "last-entry": "(1, 0, 1)",
    "one-point": "(0, 1, 1): α = (0) reaches 0",
    "boundary": "(1, 1, 2)",
    "swap": "α = (2, 1) at τ = 1",
    "swap-denominator": "(2, 1) to (1, 2) gives −1/4, not −1/3",
    "zeros": "(0, 1, 2)",
    "split-denominator": "(2, 0) to (1, 1) gives −1/3, not −1/2",
    "final-sum": "(1, 1, 1): the sum gives −1, not 0.5",
    "round-zero": "at τ = 1",
}


@pytest.mark.parametrize("name", ERRATA)
def test_each_erratum_has_its_counterexample(name):
    record = ERRATA[name].build_record()
    assert COUNTEREXAMPLES[name] in record["counterexample"]
    is_equation = ERRATA[name].kind == Kind.TYPO or name == "one-round"
    assert record["symbolic_check"] == ("fails" if is_equation else "")


def test_a_true_statement_has_no_counterexample():
    def refute_order(n, m, t):
        if not BOOK.is_ordered(optimal_attack(n, m, t).schedule):
            yield "a decrease"

    assert replace(ERRATA["swap"], refute=refute_order).find_counterexample() == ""


def test_a_correct_equation_passes_its_symbolic_check():
    assert replace(ERRATA["swap"], printed_forms={}).run_symbolic_check() == "passes"


def test_the_capped_variance_bound_fails_unless_its_dropped_term_is_restored(settings):
    check = CHECKS["cap-variance"]
    assert check.build_record(settings, BOOK)["counterexample"].startswith(
        "n = 2, ν = 1/10, α = 0, x = 0"
    )

    def compute_restored_bound(nu, n, i, alpha, variance):
        dropped = nu**2 / ((2 * n - 1) * (1 - nu) ** 2 * (1 - alpha) ** 2)
        return BOOK.compute_capped_variance_bound(nu, n, i, alpha, variance) + dropped

    restored = replace(BOOK, compute_capped_variance_bound=compute_restored_bound)
    assert check.build_record(settings, restored)["counterexample"] == ""


@pytest.mark.parametrize("name", STEPS)
def test_each_symbolic_condition_holds_and_its_mutation_fails(name):
    assert STEPS[name].theorem in CHECKS
    assert STEPS[name].build_record(BOOK)["counterexample"] == ""
    for condition in STEPS[name].derive_conditions(BOOK):
        if isinstance(condition, Positive):
            assert not Positive(-condition.expression).is_verified()
        else:
            assert not Identity(condition.left, condition.right + 1).is_verified()


def test_a_certificate_needs_non_negative_symbols_and_a_non_zero_denominator():
    x, y, z = sp.Symbol("x", positive=True), sp.Symbol("y", nonnegative=True), sp.Symbol("z")
    assert Positive((x + y) / x).is_verified()
    for expression in x / y, y / x, x + z, (x - 1) ** 2, (x * y + y) / y, x + sp.sin(x), x - x:
        assert not Positive(expression).is_verified()


def test_the_mean_bound_solves_its_recurrence_for_all_i():
    nu, n, i, alpha = sp.symbols("ν n i α", positive=True)
    mean = sp.Lambda(i, BOOK.compute_mean_bound(nu, n, i, alpha))
    successor = (1 - (1 - nu) * (1 - alpha) / n) * mean(i) + (nu + alpha * (1 - nu)) / n
    assert mean(0) == 0
    assert Identity(sp.expand_power_exp(mean(i + 1)), successor).is_verified()
