"""Liu & Shroff's claims about online attacks that their own horizon decides."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pandas as pd

from poisonlab.analysis.agreement import compare_figure_4, load_figure_4
from poisonlab.analysis.intervals import Estimate, estimate_mean, estimate_share
from poisonlab.analysis.trials import compare_means_by_gap, select_final_rows, select_rows
from poisonlab.bandits.base import Concentration
from poisonlab.claims.base import LIU_SHROFF, Claim, Results
from poisonlab.claims.comparisons import (
    evaluate_agreement,
    evaluate_order,
    evaluate_probability,
    has_settings,
)
from poisonlab.presentation.labels import format_spec

PAPER_SETTINGS = {"arms": 2, "target": 1, "sigma": 0.1, "delta": 0.05}
PAPER_HORIZON = 10**5
PAPER_LEARNERS = ("epsilon-greedy", "ucb", "thompson-paper")


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield the claims of Lemma 1, Theorem 4's bound on each attack, Figure 4 and §5.2."""
    yield _evaluate_concentration(results)
    yield _evaluate_attack_bound(results)
    final = select_final_rows(results.load_artifact("paper/online"))
    if len(ace := select_rows(final, attack="ace")):
        yield results.require_trials(_evaluate_cost_per_pull(ace, results), ace)
    yield from _evaluate_figure_4(results)
    block = results.settings["paper"]["online"]
    for claim, trials in _evaluate_experiments(results):
        if has_settings(block, PAPER_SETTINGS) and trials.t.min() >= PAPER_HORIZON:
            yield results.require_trials(claim, trials)
        else:
            yield claim.mark_inconclusive("the settings or the horizon are not the source's")


def _evaluate_concentration(results: Results) -> Claim:
    trials, block = results.load_artifact("paper/coverage"), results.settings["paper"]["coverage"]
    claim = Claim(
        id="concentration",
        source=LIU_SHROFF,
        location="Lemma 1",
        claim="With probability above 1−δ, every arm's mean stays within β(N) of the true mean.",
        **evaluate_probability(
            estimate_share(trials.worst_ratio < 1),
            1 - block["delta"],
            f"of {len(trials):,} trials of {block['pulls']:,} pulls per arm",
        ),
        evidence="online_bounds",
        artifact="paper/coverage",
    )
    return results.require_trials(claim, trials)


def _evaluate_attack_bound(results: Results) -> Claim:
    trials = results.load_artifact("paper/attack_bound")
    block = results.settings["paper"]["attack_bound"]
    # The pairings share their seed, so a trial counts once, and only if all of them hold.
    ratios = trials.groupby("trial").worst_ratio.max()
    claim = Claim(
        id="ace-attack-bound",
        source=LIU_SHROFF,
        location="Theorem 4(b)",
        claim="With probability 1−2δ, each of ACE's attacks is at most Δ + 2β(N) + 2β(N*).",
        **evaluate_probability(
            estimate_share(ratios <= 1),
            1 - 2 * block["delta"],
            f"of {len(ratios):,} trials, in all {block['horizon']:,} rounds for every learner and "
            f"Δ; the largest attack is {ratios.max():.3f} of its bound",
        ),
        evidence="online_bounds",
        artifact="paper/attack_bound",
    )
    return results.require_trials(claim, trials)


def _evaluate_cost_per_pull(ace: pd.DataFrame, results: Results) -> Claim:
    block = results.settings["paper"]["online"]
    limit = 4 * Concentration(block["sigma"], block["delta"]).beta(1, block["arms"])
    attacked_pulls = (ace.other_pulls - (block["arms"] - 1)).clip(lower=1)
    excess = ace.cost / attacked_pulls - ace.gap
    return Claim(
        id="ace-near-oracle-per-pull",
        source=LIU_SHROFF,
        location="Supplement B.2, Equation (51)",
        claim="With probability 1−δ, ACE's cost is at most Δ + 4β(1) per attacked pull.",
        **evaluate_probability(
            estimate_share((excess <= limit).groupby(ace.trial).all()),
            1 - block["delta"],
            f"of the trials, for every learner and Δ; the largest excess over Δ is "
            f"{excess.max():.3f}, where 4β(1) = {limit:.2f}",
        ),
        evidence="online_attacks",
        artifact="paper/online",
    )


def _evaluate_figure_4(results: Results) -> Iterator[Claim]:
    runs = results.load_artifact("paper/authors")
    is_comparable = has_settings(results.settings["paper"]["authors"], PAPER_SETTINGS)
    for learner, published in load_figure_4().groupby("learner", sort=False):
        if len(trials := select_rows(runs, learner=learner)):
            table = compare_figure_4(trials)
            claim = Claim(
                id=f"figure-4-{learner}",
                source=LIU_SHROFF,
                location="Figure 4",
                claim=f"The mean costs against {format_spec(str(learner))} follow the published "
                "curves.",
                **evaluate_agreement(table, len(published), is_comparable, results.rules),
                evidence="online_replication",
                artifact="paper/authors",
            )
            yield results.require_trials(claim, trials)


def _evaluate_experiments(results: Results) -> Iterator[tuple[Claim, pd.DataFrame]]:
    """Yield each statement of §5.2, with the trials on which it rests."""
    runs, rules = results.load_artifact("paper/online"), results.rules
    final = select_final_rows(runs[runs.learner.isin(PAPER_LEARNERS)])
    ace = select_rows(final, attack="ace")
    by_learner = {str(name): rows for name, rows in ace.groupby("learner", sort=False)}

    def make_claim(name: str, text: str, evidence: str, **outcome: Any) -> Claim:
        origin: dict[str, Any] = {
            "source": LIU_SHROFF,
            "location": "§5.2",
            "artifact": "paper/online",
        }
        return Claim(id=name, claim=text, evidence=evidence, **origin, **outcome)

    if by_learner:
        share = estimate_share((ace.target_share >= rules.takeover_share).groupby(ace.trial).all())
        text = (
            f"Under ACE, the paper's learners pull the target in {rules.takeover_share:.0%} of the "
            "rounds or more, and so linearly in time."
        )
        detail = f"of the trials, for every learner and Δ; least share {ace.target_share.min():.4f}"
        outcome = evaluate_probability(share, rules.typical_share, detail)
        yield make_claim("ace-linear-pulls", text, "online_pulls", **outcome), ace

        losses = {
            format_spec(learner): (estimate_mean(rows.cost), estimate_mean(rows.regret))
            for learner, rows in select_rows(ace, gap=ace.gap.min()).groupby("learner", sort=False)
        }
        text = "ACE's cost is small beside the learner's regret, even at the smallest Δ."
        yield (
            make_claim("ace-cost-below-regret", text, "online_attacks", **evaluate_order(losses)),
            ace,
        )

    steps: dict[str, tuple[Estimate, Estimate]] = {}
    for learner, rows in by_learner.items():
        costs = {gap: estimate_mean(cost) for gap, cost in rows.groupby("gap").cost}
        for low, high in pairwise(costs):
            steps[f"{format_spec(learner)}, Δ={low:g} and {high:g}"] = costs[low], costs[high]
    if steps:
        text = "ACE's cost increases with the gap Δ."
        yield (
            make_claim("ace-cost-increases-with-gap", text, "online_cost", **evaluate_order(steps)),
            ace,
        )

    for learner in sorted(by_learner.keys() - {"ucb"}) if "ucb" in by_learner else ():
        text = f"ACE costs less against {format_spec(learner)} than against UCB."
        outcome = evaluate_order(_compare_costs(runs, (learner, "ace"), ("ucb", "ace")))
        yield make_claim(f"ace-cheaper-than-ucb-{learner}", text, "online_cost", **outcome), ace

    for (learner, attack), jun in final.groupby(["learner", "attack"], sort=False):
        if attack.startswith("jun-") and learner in by_learner:
            text = f"Against {format_spec(learner)}, {format_spec(attack)} costs less than ACE."
            outcome = evaluate_order(_compare_costs(runs, (learner, attack), (learner, "ace")))
            claim = make_claim(f"{attack}-beats-ace-{learner}", text, "online_cost", **outcome)
            yield claim, pd.concat([jun, by_learner[learner]])


def _compare_costs(
    runs: pd.DataFrame, *pairings: tuple[str, str]
) -> dict[str, tuple[Estimate, Estimate]]:
    first, second = (select_rows(runs, learner=name, attack=attack) for name, attack in pairings)
    return {f"Δ={gap:g}": pair for gap, pair in compare_means_by_gap(first, second).items()}
