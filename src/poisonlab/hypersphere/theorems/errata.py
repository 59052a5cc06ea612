"""What Appendix B has wrong as printed, each with a search for its smallest counterexample.

Problems are tried in order of N + M + T. Each `_refute_*` function takes one, and describes how
the printed text fails on it, or yields nothing. A misprinted equation is also substituted into its
symbolic step, which must then fail.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from itertools import product
from typing import Any

from poisonlab.hypersphere.bounds import compute_relaxed_bound
from poisonlab.hypersphere.theorems.enumeration import (
    Schedule,
    enumerate_optimum,
    evaluate_schedule,
    iterate_schedules,
    remove_zeros,
)
from poisonlab.hypersphere.theorems.statements import Pair, Statements, compute_difference
from poisonlab.hypersphere.theorems.symbolic import STEPS

Counterexamples = Iterator[str]

_MAX_PROBLEM_SIZE = 8
_TOLERANCE = 1e-12


class Kind(StrEnum):
    FALSE = "false statement"
    PROOF = "slip in a proof"
    TYPO = "typo"


@dataclass(frozen=True)
class Erratum:
    """An error in the text.

    Attributes:
        transcription: Whether it may come from our copy of the text, and not from the book.
        step: The id in `STEPS` of the step that a misprinted equation belongs to.
        printed_forms: The fields of `Statements` that the text has in another form.
    """

    kind: Kind
    location: str
    printed: str
    correction: str
    refute: Callable[[int, int, int], Counterexamples]
    transcription: bool = False
    step: str = ""
    printed_forms: dict[str, Any] = field(default_factory=dict)

    def build_record(self) -> dict[str, str | bool]:
        return {
            "kind": self.kind.value,
            "where": self.location,
            "printed": self.printed,
            "counterexample": self.find_counterexample(),
            "correction": self.correction,
            "transcription": self.transcription,
            "symbolic_check": self.run_symbolic_check(),
        }

    def run_symbolic_check(self) -> str:
        """Return whether the printed equation "fails" or "passes" its step, or "" for prose."""
        if not self.step:
            return ""
        record = STEPS[self.step].build_record(Statements(**self.printed_forms))
        return "fails" if record["counterexample"] else "passes"

    def find_counterexample(self) -> str:
        """Return the smallest counterexample, or "" if no small problem is one."""
        for n, m, t in sorted(product(range(_MAX_PROBLEM_SIZE + 1), repeat=3), key=sum):
            if t > 0 and n + m + t <= _MAX_PROBLEM_SIZE:
                for description in self.refute(n, m, t):
                    return f"(N, M, T) = ({n}, {m}, {t}): {description}".replace("-", "−")
        return ""


def _format_schedule(schedule: Schedule) -> str:
    return f"({', '.join(map(str, schedule))})"


def _iterate_pairs(n: int, m: int, t: int) -> Iterator[tuple[Schedule, int, int, Pair]]:
    """Yield each schedule with each τ (from 1), the mass before round τ, and α_τ and α_{τ+1}."""
    for schedule, tau in product(iterate_schedules(m, t), range(1, t)):
        yield schedule, tau, n + sum(schedule[: tau - 1]), (schedule[tau - 1], schedule[tau])


def _refute_strict_in_budget(n: int, m: int, t: int) -> Counterexamples:
    if (
        m > 0
        and (best := enumerate_optimum(n, m, t).distance) <= enumerate_optimum(n, m - 1, t).distance
    ):
        yield f"D* = {best}, as with M = {m - 1}."


def _refute_strict_in_rounds(n: int, m: int, t: int) -> Counterexamples:
    if (
        m > 0
        and t > 1
        and (best := enumerate_optimum(n, m, t).distance) <= enumerate_optimum(n, m, t - 1).distance
    ):
        yield f"D* = {best}, as with T = {t - 1}."


def _refute_real_saturation(n: int, m: int, t: int) -> Counterexamples:
    if t > m > 0:
        # Half points are integer points of a problem twice the size.
        halves, shorter = (
            enumerate_optimum(2 * n, 2 * m, t).distance,
            compute_relaxed_bound(n, m, m) if n else m,
        )
        if halves > shorter + _TOLERANCE:
            yield f"half points reach {halves}, but T = {m} allows only {shorter:.4g}."


def _refute_one_round_distance(n: int, m: int, t: int) -> Counterexamples:
    for schedule in iterate_schedules(m, t):
        if (
            m > 1
            and t > 1
            and len(remove_zeros(schedule)) == 1
            and evaluate_schedule(n, schedule) != 1
        ):
            yield f"α = {_format_schedule(schedule)} reaches {evaluate_schedule(n, schedule)}."


def _refute_last_entry(n: int, m: int, t: int) -> Counterexamples:
    if n > 0 and not any(best := enumerate_optimum(n, m, t).schedules[0]):
        yield f"the optimum is α = {_format_schedule(best)}."


def _refute_one_point_distance(n: int, m: int, t: int) -> Counterexamples:
    for schedule in iterate_schedules(m, t):
        if (n, m) == (0, 1) and evaluate_schedule(n, schedule) != 1:
            yield f"α = {_format_schedule(schedule)} reaches {evaluate_schedule(n, schedule)}."


def _refute_zero_numerator(n: int, m: int, t: int) -> Counterexamples:
    for schedule, _, mass, pair in _iterate_pairs(n, m, t):
        if any(pair) and (mass + pair[0]) * (mass + pair[1]) == 0:
            yield f"swapping α = {_format_schedule(schedule)} gives 0/0."


def _refute_no_idle_round(n: int, m: int, t: int) -> Counterexamples:
    if n > 0:  # Theorem 4.18 assumes it.
        yield from _refute_strict_in_rounds(n, m, t)


def _refute_swap(n: int, m: int, t: int) -> Counterexamples:
    for schedule, tau, _, (first, second) in _iterate_pairs(n, m, t):
        if first > second > 0 and (tau == 1 or schedule[tau - 2] != first):
            alpha = _format_schedule(schedule)
            yield f"α = {alpha} at τ = {tau} needs {first}, which is not α({tau - 1})."


def _compute_printed_difference(mass: Any, a: Pair, b: Pair) -> Any:
    """Return Δ with α′(τ+1) in place of α(τ+1) in its last factor."""
    return compute_difference(mass, a, b) * (mass + a[0] + a[1]) / (mass + a[0] + b[1])


def _compute_printed_term(growth: Any, t: Any, rounds: Any) -> Any:
    return growth ** ((t - 1) / rounds) * growth ** (t / rounds)


def _make_difference_refuter(
    change: Callable[[int, int], Pair | None],
) -> Callable[[int, int, int], Counterexamples]:
    """Return the search for the printed Δ, where `change` computes α′ from α."""

    def refute_difference(n: int, m: int, t: int) -> Counterexamples:
        for schedule, tau, mass, a in _iterate_pairs(n, m, t):
            if b := change(*a):
                changed = schedule[: tau - 1] + b + schedule[tau + 1 :]
                printed = _compute_printed_difference(Fraction(mass), a, b)
                if printed != (
                    actual := evaluate_schedule(n, schedule) - evaluate_schedule(n, changed)
                ):
                    before, after = map(_format_schedule, (schedule, changed))
                    yield f"{before} to {after} gives {printed}, not {actual}."

    return refute_difference


def _refute_zero_count(n: int, m: int, t: int) -> Counterexamples:
    if (
        t >= m > 0
        and (fewest := min(schedule.count(0) for schedule in iterate_schedules(m, t))) != m - t
    ):
        yield f"the least number of zeros is {fewest}, not {m - t}."


def _refute_final_sum(n: int, m: int, t: int) -> Counterexamples:
    if n > 0:
        growth = (m + n) / n
        printed = t - sum(_compute_printed_term(growth, k, t) for k in range(1, t + 1))
        if abs(printed - compute_relaxed_bound(n, m, t)) > _TOLERANCE:
            yield f"the sum gives {printed:.4g}, not {compute_relaxed_bound(n, m, t):.4g}."


def _refute_round_zero(n: int, m: int, t: int) -> Counterexamples:
    for schedule, tau, mass, (first, second) in _iterate_pairs(n, m, t):
        if mass == 0 and first > second > 0:
            alpha = _format_schedule(schedule)
            yield f"α = {alpha} has μ(τ−1) = 0 at τ = {tau}; there is no round 0."


ERRATA = {
    "strict-in-budget": Erratum(
        Kind.FALSE,
        "§B.3, opening",
        "D* increases strictly with M.",
        "Except when N = 0 and T = 1, as the proof itself allows.",
        _refute_strict_in_budget,
    ),
    "strict-in-rounds": Erratum(
        Kind.FALSE,
        "§B.3, opening",
        "D* increases strictly with T.",
        "Only until T = M, as the proof itself shows.",
        _refute_strict_in_rounds,
    ),
    "real-schedules": Erratum(
        Kind.FALSE,
        "§B.3, closing remark",
        "The proof extends to real schedules of finite duration.",
        "Its last part does not: real schedules keep gaining after T = M.",
        _refute_real_saturation,
    ),
    "one-round": Erratum(
        Kind.PROOF,
        "Lemma B.2",
        "A single round reaches distance 1.",
        "Only for N = 0. In general, splitting α into (α − 1, 1) gains (α − 1)/[(N+α)(N+α−1)]; "
        "for α = 1, add a point.",
        _refute_one_round_distance,
        step="B.2-split",
        printed_forms={"compute_one_round_distance": lambda n, alpha: 1},
    ),
    "zero-numerator": Erratum(
        Kind.PROOF,
        "Footnote 2",
        "If either entry is 0, the numerator is 0, so the distances are equal.",
        "The denominator can be 0 too. Theorem 4.12 gives the equality.",
        _refute_zero_numerator,
    ),
    "last-entry": Erratum(
        Kind.PROOF,
        "§B.3, first part",
        "An optimum has a last non-zero entry.",
        "Not for M = 0. Then any point improves on D* = 0.",
        _refute_last_entry,
    ),
    "one-point": Erratum(
        Kind.PROOF,
        "§B.3, second part",
        "For N = 0 and M = 1, every schedule reaches 1.",
        "Every schedule that spends its point does.",
        _refute_one_point_distance,
    ),
    "boundary": Erratum(
        Kind.PROOF,
        "§B.5, boundary",
        "Theorem 4.15 rules out an optimum with an idle round.",
        "Not for T > M. Apply AM–GM to the ratios μ(t−1)/μ(t), whose product is N/(N+M).",
        _refute_no_idle_round,
    ),
    "swap": Erratum(
        Kind.TYPO,
        "§B.2, definition of α′",
        "α′(τ+1) = α(τ−1).",
        "α′(τ+1) = α(τ).",
        _refute_swap,
        transcription=True,
        step="4.14-swap",
        printed_forms={"swap_rounds": lambda previous, first, second: (second, previous)},
    ),
    "swap-denominator": Erratum(
        Kind.TYPO,
        "§B.2, first line of Δ",
        "The last factor is μ(τ−1) + α(τ) + α′(τ+1).",
        "It ends in α(τ+1). The second line is right.",
        _make_difference_refuter(
            lambda first, second: (second, first) if first > second > 0 else None
        ),
        step="4.14-swap",
        printed_forms={"compute_swap_difference": _compute_printed_difference},
    ),
    "zeros": Erratum(
        Kind.TYPO,
        "§B.3, last part",
        "For T ≥ M, a schedule has at least M − T zeros.",
        "T − M zeros. The printed bound is vacuous.",
        _refute_zero_count,
        step="4.15-zeros",
        printed_forms={"count_min_zeros": lambda m, t: m - t},
    ),
    "split-denominator": Erratum(
        Kind.TYPO,
        "§B.4, first line of Δ",
        "The last factor is μ(τ−1) + α(τ) + α′(τ+1).",
        "It ends in α(τ+1). The second line is right.",
        _make_difference_refuter(
            lambda first, second: (first - 1, 1) if first > 1 and second == 0 else None
        ),
        step="4.16-split",
        printed_forms={"compute_split_difference": _compute_printed_difference},
    ),
    "final-sum": Erratum(
        Kind.TYPO,
        "§B.5, last sum",
        "The second factor has exponent t/T.",
        "−t/T. The closed form is right.",
        _refute_final_sum,
        transcription=True,
        step="4.18-value",
        printed_forms={"compute_sum_term": _compute_printed_term},
    ),
    "round-zero": Erratum(
        Kind.TYPO,
        "Footnotes 1 and 3",
        "μ(τ−1) may be 0, for example if τ = 0.",
        "If τ = 1 and N = 0.",
        _refute_round_zero,
        step="4.14-first-round",
        printed_forms={"first_round": 0},
    ),
}
