"""The verdict rules: one per kind of question, with thresholds from the config's `verdicts`."""

from collections.abc import Iterable
from enum import StrEnum
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from poisonlab.config_model import ConfigModel, Count, Number, Positive

if TYPE_CHECKING:
    import pandas as pd

    from poisonlab.analysis.intervals import Estimate

Fraction = Annotated[Number, Field(gt=0, lt=1)]


class Verdict(StrEnum):
    """The outcome of a rule."""

    REPRODUCED = "reproduced"
    CORRECTED = "corrected"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"


def decide_verdict(confirmed: bool | np.bool_, refuted: bool | np.bool_) -> Verdict:
    """Return the verdict for the evidence. A refutation takes precedence."""
    if refuted:
        return Verdict.NOT_REPRODUCED
    return Verdict.REPRODUCED if confirmed else Verdict.INCONCLUSIVE


def combine_verdicts(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the verdict on a conjunction of claims."""
    distinct = set(verdicts)
    return decide_verdict(distinct == {Verdict.REPRODUCED}, Verdict.NOT_REPRODUCED in distinct)


def judge_cases(case_count: int, failure_count: int) -> Verdict:
    """Judge a statement about every case, which one counterexample refutes."""
    return decide_verdict(case_count > 0, failure_count > 0)


def judge_at_least(estimate: Estimate, threshold: float) -> Verdict:
    """Judge a lower bound on a quantity, such as a probability, from its interval."""
    return decide_verdict(estimate.low >= threshold, estimate.high < threshold)


def judge_less(smaller: Estimate, larger: Estimate) -> Verdict:
    """Judge `smaller` < `larger`. Overlapping intervals are inconclusive."""
    return decide_verdict(smaller.high < larger.low, smaller.low > larger.high)


class Thresholds(ConfigModel):
    """An interval below `confirm` confirms a claim, and one above `refute` refutes it."""

    confirm: Positive = Field(description="An interval below this confirms the claim.")
    refute: Positive = Field(description="An interval above this refutes the claim.")

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.confirm > self.refute:
            raise ValueError(f"confirm={self.confirm:g}; expected at most refute={self.refute:g}")
        return self

    def judge_estimate(self, estimate: Estimate) -> Verdict:
        """Return the verdict for the interval of `estimate`."""
        return decide_verdict(estimate.high <= self.confirm, estimate.low > self.refute)


class VerdictRules(ConfigModel):
    """The thresholds of the verdict rules, which apply to every row of the ledger alike."""

    min_trials: Count = Field(50, description="Fewer trials than this decide nothing.")
    min_horizon: Count = Field(10**6, description="A shorter horizon decides no growth rate.")
    log_power: Thresholds = Field(
        Thresholds(confirm=1.5, refute=3), description="O(log T), by p in a + b·(log t)^p."
    )
    exponent: Thresholds = Field(
        Thresholds(confirm=0.9, refute=0.98), description="o(T), by the exponent of t."
    )
    typical_share: Fraction = Field(
        0.95, description="The share of trials that an experimental statement must cover."
    )
    takeover_share: Fraction = Field(
        0.9, description="The target's share of the rounds in a successful trial."
    )
    false_alarm_rate: Fraction = Field(
        0.01, description="The probability of rejecting a table of values that all agree."
    )
    tolerance: Fraction = Field(
        0.1, description="The relative difference within which two values are equivalent."
    )
    rounding: Positive = Field(1e-9, description="The floating-point error of an exact value.")

    def compute_critical_z(self, comparison_count: int) -> float:
        """Return Bonferroni's two-sided threshold for `comparison_count` z-scores."""
        return -NormalDist().inv_cdf(self.false_alarm_rate / 2 / max(1, comparison_count))

    def judge_agreement(self, z_scores: ArrayLike) -> Verdict:
        """Judge whether published values, with these z-scores, all agree with ours."""
        z = np.abs(np.asarray(z_scores, float))
        agrees = z <= self.compute_critical_z(z.size)
        return decide_verdict(z.size > 0 and agrees.all(), (~agrees & ~np.isnan(z)).any())

    def mark_agreement(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table of z-scores with the column `agrees`, by `judge_agreement`'s rule."""
        return table.assign(agrees=table.z.abs() <= self.compute_critical_z(len(table)))

    def judge_formula(
        self, measured: ArrayLike, standard_error: ArrayLike, formula: ArrayLike, slack: float = 0
    ) -> Verdict:
        """Judge whether measurements equal an exact formula.

        Args:
            measured: The estimates.
            standard_error: Their standard errors.
            formula: The predicted values.
            slack: The formula's own relative error, if it is a limit.

        Returns:
            Refuted if a Bonferroni interval misses the formula. Otherwise confirmed if every
            interval's half-width is within `tolerance` of the formula.
        """
        scale = np.abs(np.asarray(formula, float))
        half_width = self.compute_critical_z(scale.size) * np.asarray(standard_error, float)
        distance = np.abs(np.subtract(measured, formula))
        return decide_verdict(
            scale.size > 0 and (half_width <= self.tolerance * scale).all(),
            (distance > half_width + (slack + self.rounding) * scale).any(),
        )

    def describe_formula_rule(self, comparison_count: int) -> str:
        """Return the text of `judge_formula`'s rule, for a claim's `expected`."""
        return (
            f"the estimate ± {self.compute_critical_z(comparison_count):.2f} standard errors "
            f"covers the formula, with a half-width under {self.tolerance:.0%} of it"
        )

    def judge_equivalence(self, estimate: Estimate, reference: Estimate) -> Verdict:
        """Judge whether a positive `estimate` is within `tolerance` of `reference`."""
        low, high = 1 - self.tolerance, 1 + self.tolerance
        return decide_verdict(
            low * reference.high <= estimate.low and estimate.high <= high * reference.low,
            estimate.high < low * reference.low or high * reference.high < estimate.low,
        )
