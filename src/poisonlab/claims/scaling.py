"""Our law for where Theorem 4 fails: the growth of the rival's pulls under ACE."""

from collections.abc import Iterator
from typing import Any

from poisonlab.analysis.intervals import Estimate
from poisonlab.analysis.scaling import compare_leaping, summarize_scaling
from poisonlab.analysis.trials import SERIES_COLUMNS, select_rows
from poisonlab.claims.base import THIS_PACKAGE, Claim, Kind, Results
from poisonlab.claims.comparisons import evaluate_agreement, evaluate_equivalence
from poisonlab.presentation.labels import format_power_of_ten, format_spec

_ORIGIN: dict[str, Any] = {
    "source": THIS_PACKAGE,
    "kind": Kind.OWN_FINDING,
    "location": "Long-horizon notebook",
}


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim per predicted exponent or share, and one on leaping."""
    block = results.settings["long_horizon"]["scaling"]
    runs = results.load_artifact("long_horizon/scaling")
    if len(ace := select_rows(runs, attack="ace")):
        for row in (
            summarize_scaling(ace, block["delta"]).dropna(subset="limit_exponent").itertuples()
        ):
            claim = _evaluate_prediction(row, results)
            if block["arms"] != 2 or row.horizon < results.rules.min_horizon:
                claim = claim.mark_inconclusive("the law is for two arms and a long horizon")
            yield results.require_trials(claim, select_rows(ace, learner=row.learner, gap=row.gap))

    stepwise = results.load_artifact("long_horizon/stepwise")
    claim = Claim(
        id="leaping-agreement",
        claim="Under ACE, the rival's pulls are the same with leaping and round by round.",
        **evaluate_agreement(
            compare_leaping(runs, stepwise),
            stepwise.groupby(SERIES_COLUMNS).ngroups,
            is_comparable=not results.settings["long_horizon"]["stepwise"]["leap"],
            rules=results.rules,
        ),
        evidence="leaping_agreement",
        artifact="long_horizon/stepwise",
        **_ORIGIN,
    )
    yield results.require_trials(claim, stepwise)


def _evaluate_prediction(row: Any, results: Results) -> Claim:
    subject = f"Under ACE at Δ={row.gap:g}, {format_spec(row.learner)}"
    horizon = f"T={format_power_of_ten(row.horizon)}"
    if row.limit_exponent < 1:
        metric, predicted = "exponent", row.limit_exponent
        text = f"{subject} pulls the rival as T^{predicted:.3f}, the limiting law, by {horizon}."
    else:
        metric, predicted = "share", row.noiseless_share
        text = (
            f"{subject} gives the rival the predicted {predicted:.1%} of the rounds at {horizon}, "
            f"on the way to a constant {row.limit_share:.1%}."
        )
    measured = Estimate(*(getattr(row, metric + suffix) for suffix in ("", "_low", "_high")))
    pairs = {f"{metric} of the median": (measured, Estimate.from_exact(predicted))}
    return Claim(
        id=f"law-{row.learner.replace(':scale=', '-')}-gap-{row.gap:g}",
        claim=text,
        **evaluate_equivalence(pairs, results.rules),
        explanation="Our law is a heuristic limit. It neglects the rewards' noise and the rival's "
        "clean first pull, which matter while the rival has few pulls.",
        evidence="scaling",
        artifact="long_horizon/scaling",
        **_ORIGIN,
    )
