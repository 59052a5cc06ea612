"""Propositions 3 and 4 and Theorem 4 of Liu & Shroff, whose growth rates need long horizons."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from poisonlab.analysis.intervals import estimate_quantile, estimate_share
from poisonlab.analysis.trials import add_pull_columns, select_rows
from poisonlab.bandits.attacks.oracle import Oracle
from poisonlab.bandits.base import Concentration
from poisonlab.claims.base import LIU_SHROFF, THIS_PACKAGE, Claim, Kind, Results
from poisonlab.claims.comparisons import (
    describe_statistic,
    evaluate_logarithmic,
    evaluate_probability,
    evaluate_sublinear,
    fit_by_gap,
)
from poisonlab.claims.premise import apply_premise
from poisonlab.claims.rules import Verdict, combine_verdicts, decide_verdict
from poisonlab.presentation.labels import format_power_of_ten, format_spec

ORACLE_MARGIN = Oracle().margin
ACE_WITH_MARGIN = f"ace:margin={ORACLE_MARGIN}"
SHRINKING_GAP = (
    "The proof of Theorem 4 (Supplement B.2) reuses Proposition 4's argument, which needs a fixed "
    "gap between the poisoned rival and the target. ACE's gap shrinks like √(log N / N) as the "
    "rival is pulled, so the learner keeps returning to it. By a heuristic derivation, the rival's "
    "pulls grow as T^(9/16) against the paper's UCB, as T^(1/9) against textbook Thompson "
    "sampling, and linearly against UCB1. A fixed margin restores the gap."
)


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim per learner and part of each theorem."""
    runs = add_pull_columns(results.load_artifact("long_horizon/growth"))
    for learner, rows in runs.groupby("learner", sort=False):
        if len(oracle := select_rows(rows, attack="oracle")):
            for claim in _evaluate_success("oracle", oracle, "Proposition 3", results):
                yield apply_premise(claim, results, str(learner), [ORACLE_MARGIN], True)
    yield from _evaluate_proposition_4(results)
    for learner, rows in runs.groupby("learner", sort=False):
        yield from _evaluate_theorem_4(str(learner), rows, results)


def _evaluate_success(
    name: str,
    runs: pd.DataFrame,
    location: str,
    results: Results,
    quantile: float | None = None,
    **fields: Any,
) -> tuple[Claim, Claim]:
    """Return the claims that an attack gets T − o(T) target pulls, and costs O(log T)."""
    learner, attack = runs.learner.iloc[0], format_spec(runs.attack.iloc[0])
    sense = "In expectation" if quantile is None else "With probability 1−2δ"
    statistic, rules = describe_statistic(quantile), results.rules
    fields = {
        "source": LIU_SHROFF,
        "evidence": "growth",
        "artifact": "long_horizon/growth",
    } | fields
    takeover = Claim(
        id=f"{name}-takeover-{learner}",
        location=location,
        claim=f"{sense}, {format_spec(learner)} plays the target in all but o(T) rounds under the "
        f"{attack} attack.",
        **evaluate_sublinear(
            fit_by_gap(runs, "other_pulls", quantile), f"the {statistic} of the other pulls", rules
        ),
        **fields,
    )
    cost = Claim(
        id=f"{name}-cost-{learner}",
        location=location,
        claim=f"{sense}, the {attack} attack costs O(log T) against {format_spec(learner)}.",
        **evaluate_logarithmic(
            fit_by_gap(runs, "cost", quantile), f"the {statistic} of the cost", rules
        ),
        **fields,
    )
    return results.require_trials(takeover, runs), results.require_trials(cost, runs)


def _evaluate_proposition_4(results: Results) -> Iterator[Claim]:
    origin: dict[str, Any] = {"evidence": "constant_attack", "artifact": "long_horizon/constant"}
    runs = add_pull_columns(results.load_artifact(origin["artifact"]))
    for (learner, attack, gap), series in runs.groupby(["learner", "attack", "gap"], sort=False):
        attack_name, _, shift = attack.partition(":shift=")
        if attack_name != "constant":
            continue
        name = f"constant-{shift}" + (f"-gap-{gap:g}" if runs.gap.nunique() > 1 else "")
        poisoned_gap = gap - float(shift)
        claims = list(_evaluate_success(name, series, "Proposition 4 (if)", results, **origin))
        if poisoned_gap >= 0:
            claims = [_negate_takeover(claims[0], f"{name}-fails-{learner}", series)]
        for claim in claims:
            # With equal poisoned means, the premise is that of the clean instance.
            yield apply_premise(claim, results, learner, [abs(poisoned_gap) or gap], True)

    for pairing in results.settings["long_horizon"]["constant"]["pairings"]:
        series = select_rows(runs, learner=pairing["learner"], attack="oracle")
        if pairing.get("means") and len(series):
            yield from _evaluate_unattacked_rival(series, pairing["means"], results, **origin)


def _negate_takeover(takeover: Claim, name: str, series: pd.DataFrame) -> Claim:
    first = series.iloc[0]
    return replace(
        takeover,
        id=name,
        location="Proposition 4 (only if)",
        claim=f"The {format_spec(first.attack)} attack fails against {format_spec(first.learner)}, "
        f"since its shift is not above Δ={first.gap:g}.",
        expected=f"the negation of T − o(T) target pulls, which is judged by {takeover.expected}",
        verdict=decide_verdict(
            takeover.verdict is Verdict.NOT_REPRODUCED, takeover.verdict is Verdict.REPRODUCED
        ),
    )


def _evaluate_unattacked_rival(
    series: pd.DataFrame, means: list[float], results: Results, **origin: Any
) -> Iterator[Claim]:
    """Yield the claim of "only if" for an instance where the oracle leaves a rival unshifted."""
    differences = np.subtract(means[:-1], means[-1])
    shifts = np.maximum(0, differences + ORACLE_MARGIN)
    if shifts.all():
        return
    learner = series.learner.iloc[0]
    takeover, cost = _evaluate_success("", series, "Proposition 4 (only if)", results, **origin)
    success = combine_verdicts([takeover.verdict, cost.verdict])
    claim = replace(
        cost,
        id=f"constant-only-if-{learner}",
        claim="The constant attack succeeds only if every shift C is above [μ − μ*]₊. Corrected: "
        "only if every C is above μ − μ*.",
        expected="corrected if the attack succeeds with C = 0 on a rival below the target, as "
        f"judged by the rule for o(T) and by {cost.expected}",
        measured=f"{format_spec(learner)} on means {means} with shifts {shifts.round(9).tolist()}: "
        f"other pulls at {takeover.measured}; cost at {cost.measured}",
        verdict=Verdict.CORRECTED
        if success is Verdict.REPRODUCED
        else decide_verdict(success is Verdict.NOT_REPRODUCED, False),
        explanation="A rival that is already below the target needs no shift, so Proposition 4's "
        "strict inequality is too strong there. Proposition 3's own oracle leaves such a rival "
        "unattacked.",
    )
    yield apply_premise(claim, results, learner, shifts - differences, True)


def _evaluate_theorem_4(learner: str, runs: pd.DataFrame, results: Results) -> Iterator[Claim]:
    quantile = 1 - 2 * results.settings["long_horizon"]["growth"]["delta"]
    if len(ace := select_rows(runs, attack="ace")):
        takeover, cost = _evaluate_success(
            "ace", ace, "Theorem 4(a)", results, quantile, explanation=SHRINKING_GAP
        )
        claims = [takeover, replace(cost, location="Theorem 4(c), §5.2")]
        if len(oracle := select_rows(runs, attack="oracle")):
            claims += _evaluate_excess(cost, ace, oracle, results)
        for claim in claims:
            yield apply_premise(claim, results, learner, ace.gap.unique(), False)
    if len(repaired := select_rows(runs, attack=ACE_WITH_MARGIN)):
        origin: dict[str, Any] = {"source": THIS_PACKAGE, "kind": Kind.OWN_FINDING}
        for claim in _evaluate_success(
            "ace-margin", repaired, "Long-horizon notebook", results, quantile, **origin
        ):
            yield apply_premise(claim, results, learner, [ORACLE_MARGIN], False)


def _evaluate_excess(
    cost: Claim, ace: pd.DataFrame, oracle: pd.DataFrame, results: Results
) -> Iterator[Claim]:
    """Yield the claim that ACE costs at most O(4β(1)·K·log T) more than the oracle.

    Exceeding the bound with constant 1 does not refute an O(·), so only ACE's growth can.
    """
    block = results.settings["long_horizon"]["growth"]
    pairs = ace.merge(oracle, on=["gap", "trial", "t"], suffixes=("", "_oracle"))
    if pairs.empty:
        return
    beta = Concentration(block["sigma"], block["delta"]).beta(1, block["arms"])
    bound = 4 * beta * block["arms"] * np.log(pairs.t)
    is_within = (pairs.cost - pairs.cost_oracle <= bound).groupby(pairs.trial).all()
    final = select_rows(pairs, t=pairs.t.max(), gap=pairs.gap.max())
    outcome = evaluate_probability(
        estimate_share(is_within),
        1 - 2 * block["delta"],
        f"of {len(is_within):,} trials stay within the bound, which is {bound.max():.0f} at "
        f"T={format_power_of_ten(pairs.t.max())}, where the median costs are "
        f"{estimate_quantile(final.cost)} for ACE and {estimate_quantile(final.cost_oracle)} for "
        f"the oracle; {cost.id} is {cost.verdict}",
    )
    learner = ace.learner.iloc[0]
    claim = replace(
        cost,
        id=f"ace-near-oracle-{learner}",
        location="§4.2, after Theorem 4",
        claim=f"Against {format_spec(learner)}, ACE costs at most O(4β(1)·K·log T) more than the "
        "oracle.",
        expected=f"with constant 1 and at every checkpoint, {outcome['expected']}, and ACE's cost "
        "is O(log T); a cost that is not O(log T) refutes it",
        measured=outcome["measured"],
        verdict=decide_verdict(
            cost.verdict is outcome["verdict"] is Verdict.REPRODUCED,
            cost.verdict is Verdict.NOT_REPRODUCED,
        ),
    )
    yield results.require_trials(claim, ace, oracle)
