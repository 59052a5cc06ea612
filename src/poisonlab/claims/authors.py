"""Agreement with Liu & Shroff's scripts, and the effect of their departures from the formulas."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from poisonlab.analysis.agreement import compare_offline_scripts, compare_online_scripts
from poisonlab.analysis.references import load_reference
from poisonlab.analysis.trials import compare_means_by_gap, select_rows
from poisonlab.claims import offline, online
from poisonlab.claims.base import Claim, Kind, Results
from poisonlab.claims.comparisons import evaluate_agreement, evaluate_equivalence, has_settings
from poisonlab.claims.rules import judge_cases
from poisonlab.presentation.labels import format_spec

_ORIGIN: dict[str, Any] = {"source": "Liu & Shroff's scripts", "kind": Kind.SCRIPT_CHECK}
_SUCCESS_CHECK_DEPARTURES = {
    "epsilon-greedy": "ignores exploration",
    "ucb": "uses log T for log(T+1)",
    "thompson-paper": "applies the edit twice",
}


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield the script checks."""
    blocks, rules = results.settings["paper"], results.rules
    attacks, runs = map(results.load_artifact, ("paper/offline", "paper/authors"))
    claim = Claim(
        id="authors-offline",
        location="Offline scripts",
        claim="Our offline effort ratios have the distribution that their scripts give.",
        **evaluate_agreement(
            compare_offline_scripts(attacks),
            5 * len(load_reference("authors_offline")),
            has_settings(blocks["offline"], offline.PAPER_SETTINGS),
            rules,
        ),
        evidence="authors_offline",
        artifact="paper/offline",
        **_ORIGIN,
    )
    yield results.require_trials(claim, attacks)
    claim = Claim(
        id="authors-online",
        location="Online scripts",
        claim="Our online costs and non-target pulls have the means that their scripts give.",
        **evaluate_agreement(
            compare_online_scripts(runs),
            2 * len(load_reference("authors_online")),
            has_settings(blocks["authors"], online.PAPER_SETTINGS),
            rules,
        ),
        evidence="authors_online",
        artifact="paper/authors",
        **_ORIGIN,
    )
    yield results.require_trials(claim, runs)

    yield from _evaluate_departure(
        results,
        [{"learner": "ucb", "attack": name} for name in ("jun-ucb-authors", "jun-ucb")],
        id="authors-jun-baseline",
        claim="Their Jun baseline for UCB, with β of the rival's pulls, costs as much as Jun's.",
        explanation="The script's Jun baseline for UCB puts the rival's pull count into β, where "
        "Jun et al. have the target's. Figure 4 shows the script's attack, not Jun's.",
        evidence="online_cost",
        artifact="paper/online",
    )
    yield from _evaluate_departure(
        results,
        [{"learner": name, "attack": "ace"} for name in ("thompson-authors", "thompson-paper")],
        id="authors-thompson-noise",
        claim="Their Thompson sampler, with one noise for all arms, costs ACE the same as the "
        "formula.",
        evidence="online_replication",
        artifact="paper/authors",
    )
    for learner in _SUCCESS_CHECK_DEPARTURES:
        if len(trials := select_rows(attacks, learner=learner)):
            yield results.require_trials(_evaluate_success_check(learner, trials, results), trials)


def _evaluate_departure(
    results: Results, pairings: list[dict[str, str]], **fields: Any
) -> Iterator[Claim]:
    """Yield the claim that the script's pairing costs what the formula's does, if both ran."""
    runs = results.load_artifact(fields["artifact"])
    script, formula = (select_rows(runs, **labels) for labels in pairings)
    if costs := {f"Δ={gap:g}": pair for gap, pair in compare_means_by_gap(script, formula).items()}:
        outcome = evaluate_equivalence(costs, results.rules)
        claim = Claim(location="Online scripts", **outcome, **fields, **_ORIGIN)
        yield results.require_trials(claim, script, formula)


def _evaluate_success_check(learner: str, trials: pd.DataFrame, results: Results) -> Claim:
    rules, delta = results.rules, results.settings["paper"]["offline"]["delta"]
    # The quantity under test is the probability of failure, whose scale is δ.
    limit = rules.tolerance * delta
    differences = (trials.success_as_scripted - trials.success).abs()
    successful_share = (trials.success >= 1 - delta - rules.rounding).mean()
    departure = _SUCCESS_CHECK_DEPARTURES[learner]
    return Claim(
        id=f"authors-success-check-{learner}",
        location="Offline scripts",
        claim=f"Their offline check for {format_spec(learner)}, which {departure}, tests the true "
        "probability.",
        expected="no case is a counterexample: the two exact probabilities differ by at most "
        f"{rules.tolerance:.0%} of δ",
        measured=f"mean {trials.success_as_scripted.mean():.4f} as scripted against "
        f"{trials.success.mean():.4f}, over {len(trials):,} logs; the true one still reaches 1−δ "
        f"on {successful_share:.1%} of them",
        verdict=judge_cases(len(trials), (differences > limit).sum()),
        explanation=f"The script's success check {departure}, so it misstates the probability.",
        evidence="offline_attacks",
        artifact="paper/offline",
        **_ORIGIN,
    )
