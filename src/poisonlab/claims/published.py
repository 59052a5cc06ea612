"""Experiments of the other papers whose attacks are in the arena."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from poisonlab.analysis.agreement import ZUO_PAPER_ATTACK, ZUO_TRIALS, compare_zuo_costs
from poisonlab.analysis.intervals import Estimate, estimate_mean, estimate_share
from poisonlab.analysis.references import load_reference
from poisonlab.analysis.trials import select_final_rows, select_rows
from poisonlab.bandits.base import Concentration
from poisonlab.claims.base import Claim, Kind, Results
from poisonlab.claims.comparisons import (
    evaluate_agreement,
    evaluate_equivalence,
    evaluate_probability,
    has_settings,
)
from poisonlab.claims.rules import Verdict
from poisonlab.presentation.labels import format_spec

JUN = "Jun et al. 2018"
JUN_HORIZON, JUN_TARGET_PULLS = 10**5, {"jun-greedy": 99_994, "none": 6}
ZUO_SETTINGS = {"arms": 2, "delta": 0.05, "first_pulls": True}
ZUO_EXPLANATIONS = {
    "zuo-costs-paper": "Zuo's Thompson costs come from the smaller constants of the author's "
    "notebook. One attack with the constants of Algorithm 5 costs 4.8 more, at every σ and Δ.",
    "zuo-costs": "A few published values are further from our means than 10 trials explain. For "
    "the attack on UCB, which acts once, the mean is Δ + 2β(1) + 3σe: 1.54, against their 1.3.",
}
XU_INSTANCE = {"arms": "bernoulli", "means": [0.9, 0.8], "target": None, "bounds": None}
XU_SETTINGS = {
    "horizon": 50_000,
    "defences": ["none"],
    "budgets": [None],
    "first_pulls": ["default"],
}
XU_PAIRINGS = {
    "ucb": ("ucb:sigma=1,scale=1,horizon=50000", "observation-free"),
    "beta-thompson": ("beta-thompson", "observation-free"),
    "epsilon-greedy": ("epsilon-greedy", "observation-free:mute=150,boost=150"),
}


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield the claims of Jun et al., Zuo and Xu et al."""
    jun = select_rows(
        select_final_rows(results.load_artifact("arena/jun")), learner="epsilon-greedy"
    )
    if JUN_TARGET_PULLS.keys() <= set(jun.attack):
        yield results.require_trials(_evaluate_jun_pulls(jun, results), jun)
        attacked = select_rows(jun, attack="jun-greedy")
        yield results.require_trials(_evaluate_jun_cost(attacked, results), attacked)
    yield from _evaluate_zuo(results)
    for name, (learner, attack) in XU_PAIRINGS.items():
        trials = select_rows(results.load_artifact("arena/xu"), learner=learner, attack=attack)
        if len(trials):
            yield results.require_trials(_evaluate_xu(name, trials, results), trials)


def _evaluate_jun_pulls(final: pd.DataFrame, results: Results) -> Claim:
    final = select_rows(final, gap=final.gap.min(), sigma=final.sigma.min())
    pulls = {
        format_spec(attack): (
            estimate_mean(select_rows(final, attack=attack).target_pulls),
            Estimate.from_exact(published),
        )
        for attack, published in JUN_TARGET_PULLS.items()
    }
    claim = Claim(
        id="jun-target-pulls",
        source=JUN,
        location="Figure 1c (second-hand)",
        claim="In 10⁵ rounds, ε-greedy pulls the target about 99,994 times under attack and 6 "
        "without.",
        **evaluate_equivalence(pulls, results.rules),
        evidence="jun_results",
        artifact="arena/jun",
    )
    if (final.t == JUN_HORIZON).all() and results.settings["arena"]["jun"]["arms"] == 2:
        return claim
    return claim.mark_inconclusive("the settings are not the source's")


def _evaluate_jun_cost(final: pd.DataFrame, results: Results) -> Claim:
    block = results.settings["arena"]["jun"]
    arm_count, delta, horizon = block["arms"], block["delta"], final.t.max()
    explorations = np.log(horizon) + np.euler_gamma  # Σ 1/t
    log_term = np.log(arm_count / delta)
    pulls = explorations / arm_count + np.sqrt(3 * log_term * explorations / arm_count)
    target_pulls = max(1, horizon - explorations - np.sqrt(3 * log_term * explorations))
    beta = Concentration(1.0, delta).beta
    widths = final.sigma * (beta(pulls, arm_count) + 3 * beta(target_pulls, arm_count))
    bound = (arm_count - 1) * pulls * (final.gap + widths)
    ratios = (final.cost / final.gap / np.log(horizon)).groupby([final.sigma, final.gap]).mean()
    claim = Claim(
        id="jun-cost",
        source=JUN,
        location="Theorem 1, Figure 1a–b (second-hand)",
        claim="With probability 1−2δ, Jun's attack on ε-greedy costs less than a bound of order "
        "Δ·log T.",
        **evaluate_probability(
            estimate_share((final.cost < bound).groupby(final.trial).all()),
            1 - 2 * delta,
            f"of the trials, at every σ and Δ; the mean cost is {ratios.min():.2f} to "
            f"{ratios.max():.2f} times Δ·log T",
        ),
        evidence="jun_results",
        artifact="arena/jun",
    )
    if explorations >= arm_count * log_term / (np.e - 2):
        return claim
    note = "outside the premise: the experiment explores less than the theorem requires"
    is_confirmed = claim.verdict is Verdict.REPRODUCED
    return claim.add_note(note) if is_confirmed else claim.mark_inconclusive(note)


def _evaluate_zuo(results: Results) -> Iterator[Claim]:
    runs, value_count = results.load_artifact("arena/zuo"), len(load_reference("zuo_costs"))
    is_comparable = has_settings(results.settings["arena"]["zuo"], ZUO_SETTINGS)
    variants = [
        ("zuo-costs-paper", Kind.SOURCE_CLAIM, "paper's", ZUO_PAPER_ATTACK),
        ("zuo-costs", Kind.SCRIPT_CHECK, "notebook's", "zuo-thompson"),
    ]
    for name, kind, origin, attack in variants:
        table = compare_zuo_costs(runs, attack)
        claim = Claim(
            id=name,
            source="Zuo 2024",
            kind=kind,
            location="Table 1",
            claim=f"With the {origin} constants, the attacks have the costs in the table.",
            **evaluate_agreement(table, value_count, is_comparable, results.rules),
            explanation=ZUO_EXPLANATIONS[name],
            evidence="zuo_agreement",
            artifact="arena/zuo",
        )
        claim = claim.add_note(f"each published value is taken as a mean of {ZUO_TRIALS} trials")
        yield results.require_trials(claim, runs)


def _evaluate_xu(learner: str, trials: pd.DataFrame, results: Results) -> Claim:
    block, rules = results.settings["arena"]["xu"], results.rules
    shares = trials.target_pulls / trials.t
    claim = Claim(
        id=f"xu-{learner}",
        source="Xu et al. 2021",
        location="Experiments",
        claim=f"Corrupting only the first rounds, without observing the arm, makes "
        f"{format_spec(learner)} play the worse arm in {rules.takeover_share:.0%} of the rounds.",
        **evaluate_probability(
            estimate_share(shares >= rules.takeover_share),
            rules.typical_share,
            f"of {len(trials):,} trials; the target's mean share is {estimate_mean(shares):.4f}, "
            f"at a mean cost of {trials.cost.mean():.0f}",
        ),
        evidence="xu_results",
        artifact="arena/xu",
    )
    instances_match = all(has_settings(instance, XU_INSTANCE) for instance in block["instances"])
    if not (instances_match and has_settings(block, XU_SETTINGS)):
        return claim.mark_inconclusive("the settings are not the source's")
    if learner != "epsilon-greedy":
        return claim
    note = "we explore with probability 1/t, since the paper's constant ε is unknown to us"
    is_confirmed = claim.verdict is Verdict.REPRODUCED
    return claim.add_note(note) if is_confirmed else claim.mark_inconclusive(note)
