"""The online theorems' premise: that the learner's regret is O(log T) with no attack."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

from poisonlab.analysis.growth import Growth
from poisonlab.analysis.trials import select_rows
from poisonlab.claims.base import LIU_SHROFF, Claim, Kind, Results
from poisonlab.claims.comparisons import describe_statistic, evaluate_logarithmic, fit_by_gap
from poisonlab.claims.rules import Verdict
from poisonlab.presentation.labels import format_spec

ARTIFACT = "long_horizon/regret"
EXPLANATION = (
    "A learner that explores too little can settle on the worse arm after unlucky first rewards, "
    "and its regret is then far from logarithmic. The paper's ε-greedy (ε = 1/t) and its Thompson "
    "sampler (nearly greedy at σ = 0.1) are such learners, so the theorems do not cover them."
)


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield each learner's premise in expectation, and with probability 1−δ."""
    for learner in results.load_artifact(ARTIFACT).learner.unique():
        yield _evaluate_premise(results, learner, in_expectation=True)
        yield _evaluate_premise(results, learner, in_expectation=False)


def apply_premise(
    claim: Claim, results: Results, learner: str, gaps: Collection[float], in_expectation: bool
) -> Claim:
    """Return a theorem's `claim`, qualified by whether the learner meets the premise.

    Args:
        claim: The claim, judged without regard to the premise.
        results: The run.
        learner: The learner's spec.
        gaps: The gaps between the arms as the learner sees them in the claim's experiment.
        in_expectation: Whether the theorem and its premise are about means.

    Returns:
        The claim with a note. Outside the premise, a failure is our finding and says nothing
        against the theorem, and a mean is not confirmed, since rare trials decide it.
    """
    gaps = sorted({round(gap, 9) for gap in gaps})
    location = f"at Δ={', '.join(f'{gap:g}' for gap in gaps)}"
    verdict = Verdict.INCONCLUSIVE
    if _fit_regret(results, learner, in_expectation).keys() >= set(gaps):
        verdict = _evaluate_premise(results, learner, in_expectation, gaps).verdict
    if verdict is Verdict.REPRODUCED:
        return claim.add_note(f"the learner meets the premise {location}")

    is_broken = verdict is Verdict.NOT_REPRODUCED
    relation = "breaks" if is_broken else "is not shown to meet"
    note = f"outside the premise, which the learner {relation} {location}"
    if claim.verdict is Verdict.REPRODUCED and not in_expectation:
        return claim.add_note(f"confirmed {note}")
    if not is_broken:
        return claim.mark_inconclusive(note)
    claim = replace(claim, kind=Kind.OWN_FINDING, explanation=EXPLANATION)
    is_confirmed = claim.verdict is Verdict.REPRODUCED
    return claim.mark_inconclusive(note) if is_confirmed else claim.add_note(note)


def _get_quantile(results: Results, in_expectation: bool) -> float | None:
    return None if in_expectation else 1 - results.settings["long_horizon"]["regret"]["delta"]


@lru_cache(maxsize=64)
def _fit_regret(results: Results, learner: str, in_expectation: bool) -> dict[float, Growth]:
    runs = select_rows(results.load_artifact(ARTIFACT), learner=learner)
    # The target is the one worse arm. A product keeps equal counts equal, as a sum would not.
    runs = runs.assign(regret=runs.gap * runs.target_pulls)
    return fit_by_gap(runs, "regret", _get_quantile(results, in_expectation))


def _evaluate_premise(
    results: Results, learner: str, in_expectation: bool, gaps: Collection[float] | None = None
) -> Claim:
    fits = _fit_regret(results, learner, in_expectation)
    fits = fits if gaps is None else {gap: fits[gap] for gap in gaps}
    statistic = describe_statistic(_get_quantile(results, in_expectation))
    sense = "in expectation" if in_expectation else "with probability 1−δ"
    claim = Claim(
        id=f"regret-{learner}" if in_expectation else f"regret-quantile-{learner}",
        source=LIU_SHROFF,
        kind=Kind.PREMISE,
        location="Propositions 3 and 4" if in_expectation else "Theorem 4",
        claim=f"With no attack, the regret of {format_spec(learner)} is O(log T) {sense}.",
        **evaluate_logarithmic(fits, f"the {statistic} of the regret", results.rules),
        explanation=EXPLANATION,
        evidence="regret",
        artifact=ARTIFACT,
    )
    runs = select_rows(results.load_artifact(ARTIFACT), learner=learner)
    return results.require_trials(claim, runs[runs.gap.isin(fits)])
