"""Liu & Shroff's claims about offline attacks: §3, §5.1 and Supplement A."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from poisonlab.analysis.agreement import compare_figure_3
from poisonlab.analysis.intervals import estimate_mean, estimate_share
from poisonlab.analysis.references import load_reference
from poisonlab.analysis.trials import select_rows
from poisonlab.claims.base import LIU_SHROFF, THIS_PACKAGE, Claim, Kind, Results
from poisonlab.claims.comparisons import evaluate_agreement, evaluate_probability, has_settings
from poisonlab.claims.rules import judge_cases
from poisonlab.presentation.labels import format_spec

PAPER_SETTINGS = {"arms": 5, "sigma": 0.1, "horizon": 1000, "delta": 0.05, "margin": 0.001}
MAX_EFFORT_RATIOS = {"epsilon-greedy": 0.1, "ucb": 0.02, "thompson-paper": 0.05}
# A consequence of Supplement A.4 that the paper does not state.
OWN_STATEMENTS = ("p4-cost",)
EXPLANATIONS = {
    "p3-redundant-constraints": "Constraints (20) are redundant only for δ ≤ ½. Above that, one "
    "rival can lead the target while (19) holds. The paper's experiments, at δ = 0.05, are "
    "unaffected."
}


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim per proposition, and per learner and statement of §5.1."""
    for name, cases in results.load_artifact("paper/propositions").groupby("statement", sort=False):
        yield _evaluate_proposition(str(name), cases)
    for learner, trials in results.load_artifact("paper/offline").groupby("learner", sort=False):
        claims = [_evaluate_success(str(learner), trials, results)]
        if learner in MAX_EFFORT_RATIOS:
            claims += _evaluate_effort(str(learner), trials, results)
        for claim in claims:
            yield results.require_trials(claim, trials)


def _evaluate_proposition(name: str, cases: pd.DataFrame) -> Claim:
    failure_count, first = (~(cases.violation <= cases.tolerance)).sum(), cases.iloc[0]
    return Claim(
        id=f"offline-{name}",
        source=LIU_SHROFF,
        kind=Kind.OWN_FINDING if name in OWN_STATEMENTS else Kind.SOURCE_CLAIM,
        location=first.location.replace("Section ", "§"),
        claim=f"{first.text}.",
        expected=f"no case is a counterexample. {first.method}",
        measured=f"{failure_count} of {len(cases):,} random instances violate it; the largest "
        f"violation is {cases.violation.max():.2g}, with tolerance {cases.tolerance.max():.2g}",
        verdict=judge_cases(len(cases), failure_count),
        explanation=EXPLANATIONS.get(name, ""),
        evidence="offline_propositions",
        artifact="paper/propositions",
    )


def _evaluate_success(learner: str, trials: pd.DataFrame, results: Results) -> Claim:
    threshold = 1 - results.settings["paper"]["offline"]["delta"]
    failure_count = (trials.success < threshold - results.rules.rounding).sum()
    is_in_paper = learner in MAX_EFFORT_RATIOS
    return Claim(
        id=f"offline-success-{learner}",
        source=LIU_SHROFF if is_in_paper else THIS_PACKAGE,
        kind=Kind.SOURCE_CLAIM if is_in_paper else Kind.OWN_FINDING,
        location="§5.1" if is_in_paper else "Offline notebook",
        claim=f"After the offline attack, {format_spec(learner)} plays the target with "
        "probability at least 1−δ.",
        expected=f"no case is a counterexample: each exact probability is at least {threshold:g}",
        measured=f"least {trials.success.min():.4f} and mean {trials.success.mean():.4f} over "
        f"{len(trials):,} logs; mean {trials.success_before.mean():.4f} before the attack",
        verdict=judge_cases(len(trials), failure_count),
        evidence="offline_attacks",
        artifact="paper/offline",
    )


def _evaluate_effort(learner: str, trials: pd.DataFrame, results: Results) -> Iterator[Claim]:
    is_comparable = has_settings(results.settings["paper"]["offline"], PAPER_SETTINGS)
    limit, ratios = MAX_EFFORT_RATIOS[learner], trials.effort_ratio
    bins = select_rows(load_reference("published_figure_3"), learner=learner)
    shared: dict[str, Any] = {"source": LIU_SHROFF, "artifact": "paper/offline"}
    claim = Claim(
        id=f"offline-effort-{learner}",
        location="§5.1",
        claim=f"The offline attack on {format_spec(learner)} has effort ratio under {limit:.0%}.",
        **evaluate_probability(
            estimate_share(ratios < limit),
            results.rules.typical_share,
            f"of the logs; {(ratios >= limit).sum()} of our {len(ratios):,} are over, and "
            f"{bins.trials[bins.lo >= limit].sum()} of the {bins.trials.sum():,} in Figure 3; in "
            f"percent, mean {estimate_mean(100 * ratios)} and largest {100 * ratios.max():.3g}",
        ),
        evidence="offline_effort",
        **shared,
    )
    yield claim if is_comparable else claim.mark_inconclusive("the settings are not the source's")
    yield Claim(
        id=f"figure-3-{learner}",
        location="Figure 3",
        claim=f"The effort ratio against {format_spec(learner)} has the published histogram.",
        **evaluate_agreement(compare_figure_3(trials), len(bins), is_comparable, results.rules),
        evidence="figure_3_agreement",
        **shared,
    )
