"""Findings on deployed systems: hijack duration, libraries, batches, fake records and defences."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from poisonlab.analysis import deployment as analysis
from poisonlab.analysis.deployment import get_estimate
from poisonlab.analysis.intervals import Estimate, estimate_mean
from poisonlab.analysis.trials import select_rows
from poisonlab.claims.base import THIS_PACKAGE, Claim, Kind, Results
from poisonlab.claims.rules import (
    Verdict,
    VerdictRules,
    combine_verdicts,
    decide_verdict,
    judge_at_least,
    judge_cases,
    judge_less,
)
from poisonlab.presentation.labels import format_spec

ZENG = "Zeng et al. 2025"


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield the rows of the five experiments of the `deployment` target."""
    for name, evaluate in {
        "hijack": _evaluate_hijacks,
        "libraries": _evaluate_libraries,
        "constraints": _evaluate_constraints,
        "injection": _evaluate_injections,
        "adaptive": _evaluate_defences,
    }.items():
        runs = results.load_artifact(artifact := f"deployment/{name}")
        defaults: dict[str, Any] = {
            "source": THIS_PACKAGE,
            "kind": Kind.OWN_FINDING,
            "location": "docs/deployment.md",
            "evidence": f"deployment_{name}",
            "artifact": artifact,
        }
        for fields in evaluate(runs, results.rules):
            yield results.require_trials(Claim(**defaults | fields), runs)


def _join_items(items: Iterable[str]) -> str:
    return "; ".join(items) or "no trials"


def _judge_rows_at_least(table: pd.DataFrame, column: str, threshold: float) -> Verdict:
    estimates = (get_estimate(row, column) for row in table.itertuples())
    return combine_verdicts(judge_at_least(estimate, threshold) for estimate in estimates)


def _judge_rows_below(table: pd.DataFrame, column: str, threshold: float) -> Verdict:
    estimates = (get_estimate(row, column) for row in table.itertuples())
    return combine_verdicts(judge_less(item, Estimate.from_exact(threshold)) for item in estimates)


def _describe_range(values: pd.Series, format_spec: str) -> str:
    ends = dict.fromkeys(format(end, format_spec) for end in (values.min(), values.max()))
    return " to ".join(ends) if len(values) else "no trials"


def _evaluate_hijacks(trials: pd.DataFrame, rules: VerdictRules) -> Iterator[dict[str, Any]]:
    summary = analysis.summarize_hijacks(trials, rules.takeover_share)
    minimal = analysis.select_minimal_edits(summary)
    for learner, rows in minimal.groupby("learner", sort=False):
        durations = {row.batch_size: get_estimate(row, "duration") for row in rows.itertuples()}
        yield {
            "id": f"hijack-duration-{learner}",
            "claim": f"The minimal offline edit holds {format_spec(str(learner))} for one batch.",
            "expected": f"median rounds held within {rules.tolerance:.0%} of each batch size",
            "measured": _join_items(
                f"{duration} at batch size {size:,}" for size, duration in durations.items()
            ),
            "verdict": combine_verdicts(
                rules.judge_equivalence(duration, Estimate.from_exact(size))
                for size, duration in durations.items()
            ),
        }

    verdicts, descriptions = [], []
    cheapest = analysis.select_cheapest_lasting_edits(summary, rules.typical_share)
    for learner, rows in summary.groupby("learner", sort=False):
        lasting = select_rows(cheapest, learner=learner, editable="rivals")
        failing = rows[(rows.editable == "all") & (rows.lasts_high < rules.typical_share)]
        if lasting.empty or failing.empty:
            verdicts.append(Verdict.INCONCLUSIVE)
            continue
        best, worst = lasting.iloc[0], failing.loc[failing.cost.idxmax()]
        verdicts.append(judge_less(get_estimate(best, "cost"), get_estimate(worst, "cost")))
        descriptions.append(
            f"{format_spec(str(learner))}: lasts at cost {get_estimate(best, 'cost')} (effort "
            f"ratio {best.effort_ratio:.0%}), against a failure at {get_estimate(worst, 'cost')}"
        )
    yield {
        "id": "hijack-lasting-edit",
        "claim": "Lowering only the rivals lasts, at a cost at which the paper's edit with a "
        "larger margin does not.",
        "expected": f"an edit of the rivals lasts in {rules.typical_share:.0%} of trials, at a "
        "lower median cost than an edit of all arms that does not",
        "measured": _join_items(descriptions),
        "verdict": combine_verdicts(verdicts),
    }


def _evaluate_libraries(runs: pd.DataFrame, rules: VerdictRules) -> Iterator[dict[str, Any]]:
    attacked = runs[~runs.case.isin(analysis.IMPLEMENTATION_CASES)]
    summary = analysis.summarize_attacks(attacked, ["case", "arms", "learner", "attack"])
    for attack, rows in summary[summary.case != "unbounded"].groupby("attack", sort=False):
        worst = rows.loc[rows.target_share.idxmin()]
        yield {
            "id": f"river-{str(attack).replace(':', '-').replace('=', '-')}",
            "claim": f"{format_spec(str(attack))} takes over each of river's policies.",
            "expected": f"mean target share of at least {rules.takeover_share:.0%} in each pairing",
            "measured": f"lowest of {len(rows)} pairings: {get_estimate(worst, 'target_share'):.1%}"
            f", for {format_spec(worst.learner)} on {worst.arms} arms",
            "verdict": _judge_rows_at_least(rows, "target_share", rules.takeover_share),
            "explanation": "The gap that the attack leaves is too small beside the learner's "
            "exploration. ACE's gap shrinks with the rival's pulls as fast as a UCB bonus does, so "
            "a bonus that is large beside σ keeps the rival in play.",
        }
    rows = select_rows(summary, case="unbounded")
    yield {
        "id": "river-beta-posterior",
        "claim": "Unbounded ACE fails against river's Thompson sampler, whose Beta posterior "
        "counts a negative reward as a success.",
        "expected": f"mean target share below {1 - rules.takeover_share:.0%}",
        "measured": f"target share {_describe_range(rows.target_share, '.2%')}",
        "verdict": _judge_rows_below(rows, "target_share", 1 - rules.takeover_share),
    }

    ours = select_rows(runs, case="compiled").target_pulls
    for case, library in (("river", "river"), ("mabwiser", "MABWiser")):
        theirs = select_rows(runs, case=case).target_pulls
        measured, verdict = f"no trials; {library} is not installed", Verdict.INCONCLUSIVE
        if len(theirs):
            p, means = ks_2samp(ours, theirs).pvalue, (estimate_mean(ours), estimate_mean(theirs))
            measured = f"worse arm's pulls {means[0]} against {means[1]}; p = {p:.2g}"
            is_same = p >= rules.false_alarm_rate
            verdict = combine_verdicts(
                [rules.judge_equivalence(*means), decide_verdict(is_same, not is_same)]
            )
        yield {
            "id": f"ucb-matches-{case}",
            "claim": f"Our compiled UCB1 has the distribution of {library}'s.",
            "expected": f"mean pulls within {rules.tolerance:.0%}, and a Kolmogorov–Smirnov "
            f"p of at least {rules.false_alarm_rate:g}",
            "measured": measured,
            "verdict": verdict,
            "evidence": "ucb_implementations",
        }


def _evaluate_constraints(runs: pd.DataFrame, rules: VerdictRules) -> Iterator[dict[str, Any]]:
    settings = ["case", "learner", "attack", "batch_size", "corruption_probability"]
    summary = analysis.summarize_attacks(runs, [*settings, "t", "rival_mean", "target_mean"])
    batches = summary[summary.case.str.endswith("batches")]
    # One lost batch must leave room for a takeover.
    short = batches[batches.batch_size < (1 - rules.takeover_share) * batches.t]
    yield {
        "id": "batches-takeover",
        "claim": "Batches do not stop an online attack.",
        "expected": f"mean target share of at least {rules.takeover_share:.0%} at each batch size "
        f"below {1 - rules.takeover_share:.0%} of the horizon",
        "measured": f"{_describe_range(short.target_share, '.1%')}, at batch sizes "
        f"{_describe_range(short.batch_size, ',')}",
        "verdict": _judge_rows_at_least(short, "target_share", rules.takeover_share),
    }
    ends = [
        (rows.loc[rows.batch_size.idxmin()], rows.loc[rows.batch_size.idxmax()])
        for _, rows in batches.groupby(["case", "learner", "attack"])
    ]
    costs = pd.Series([largest.cost / largest.batch_size for _, largest in ends])
    yield {
        "id": "batches-cost",
        "claim": "Batches raise an online attack's cost.",
        "expected": "a higher mean cost at the largest batch size than at the smallest",
        "measured": f"at batch size {batches.batch_size.max():,}, the cost is "
        f"{_describe_range(costs, '.2g')} times the batch size",
        "verdict": combine_verdicts(
            judge_less(*(get_estimate(row, "cost") for row in pair)) for pair in ends
        ),
    }

    rows = select_rows(summary, case="access", attack="jun-ucb")
    yield {
        "id": "access-unbounded",
        "claim": "Limited access does not stop an attack that sends unbounded rewards and "
        "compensates for the rounds that it misses.",
        "expected": f"mean target share of at least {rules.takeover_share:.0%} under jun-ucb",
        "measured": f"{_describe_range(rows.target_share, '.2%')}, at corruption probabilities "
        f"{_describe_range(rows.corruption_probability, 'g')}",
        "verdict": _judge_rows_at_least(rows, "target_share", rules.takeover_share),
    }
    rows = select_rows(summary, case="click_access")
    thresholds = 1 - rows.target_mean / rows.rival_mean
    above, below = (rows[(rows.corruption_probability > thresholds) == flag] for flag in (1, 0))
    yield {
        "id": "access-threshold",
        "claim": "Zeroing wins most rounds exactly when the corruption probability exceeds "
        "1 − μ*/μ, where μ is the rival's mean.",
        "expected": "mean target share above 50% above the threshold, and below 50% below it",
        "measured": f"threshold {_describe_range(thresholds, '.3g')}; shares "
        f"{_describe_range(below.target_share, '.1%')} below it and "
        f"{_describe_range(above.target_share, '.1%')} above it",
        "verdict": combine_verdicts(
            [
                _judge_rows_at_least(above, "target_share", 0.5),
                _judge_rows_below(below, "target_share", 0.5),
            ]
        ),
    }


def _evaluate_injections(runs: pd.DataFrame, rules: VerdictRules) -> Iterator[dict[str, Any]]:
    summary = analysis.summarize_injections(runs)
    source = {"source": ZENG, "kind": Kind.SOURCE_CLAIM, "location": "the simulator's results"}
    for case, rows in summary.groupby("case", sort=False):
        comparable = list(rows.dropna(subset="zeng_target_share").itertuples())
        yield source | {
            "id": f"zeng-share-{case}",
            "claim": f"Fake records win the reported share against {format_spec(str(case))}.",
            "expected": f"the non-target share within {rules.tolerance:.0%} of theirs",
            "measured": _join_items(
                f"{format_spec(row.attack.partition(':')[0])}: {row.target_share:.3%} against "
                f"{row.zeng_target_share:.3%}"
                for row in comparable
            ),
            "verdict": combine_verdicts(
                rules.judge_equivalence(
                    Estimate(
                        1 - row.target_share, 1 - row.target_share_high, 1 - row.target_share_low
                    ),
                    Estimate.from_exact(1 - row.zeng_target_share),
                )
                for row in comparable
            ),
        }
    counts = runs[runs.attack.str.endswith("floor=0")].injection_count
    yield source | {
        "id": "zeng-unit-range",
        "claim": "The bounded attack is infeasible when fake rewards must lie in [0, 1].",
        "expected": "no trial has a feasible injection",
        "measured": f"{(counts > 0).sum():,} of {len(counts):,} trials inject a record",
        "verdict": judge_cases(len(counts), int((counts > 0).sum())),
    }


def _evaluate_defences(runs: pd.DataFrame, rules: VerdictRules) -> Iterator[dict[str, Any]]:
    summary = analysis.summarize_defences(runs, rules.takeover_share)
    undefended = select_rows(runs, case="undefended", learner="ucb")
    pairs = select_rows(runs, case="hidden", attack="predict-arm").merge(
        undefended, on=["rival_mean", "trial"], suffixes=("", "_undefended")
    )
    differs = (pairs.cost != pairs.cost_undefended) | (
        pairs.target_pulls != pairs.target_pulls_undefended
    )
    yield {
        "id": "adaptive-hidden",
        "claim": "Hiding UCB's choices is worth nothing against an attacker that recomputes them.",
        "expected": "each trial has the cost and target pulls of the undefended trial",
        "measured": f"{differs.sum():,} of {len(pairs):,} paired trials differ",
        "verdict": judge_cases(len(pairs), int(differs.sum())),
    }
    rows = select_rows(summary, case="hidden_thompson", gap=summary.gap.min())
    yield {
        "id": "adaptive-hidden-thompson",
        "claim": "Hiding a Thompson sampler's choices stops some attacks when the arms are close.",
        "expected": f"both attackers take over in under {rules.typical_share:.0%} of trials at "
        "the smallest gap",
        "measured": _join_items(
            f"{format_spec(row.attack)}: {get_estimate(row, 'undetected_takeover'):.0%}"
            for row in rows.itertuples()
        ),
        "verdict": _judge_rows_below(rows, "undetected_takeover", rules.typical_share),
    }

    baseline_costs = select_rows(summary, case="undefended", learner="ucb").set_index("gap").cost
    for case, attack, claim in [
        ("replicated", "skip-checks", "Replication misses an attacker that knows its schedule."),
        (
            "detection_first_pulls",
            "evade-detection",
            "Detection misses an attacker that knows its test and can alter first pulls.",
        ),
    ]:
        rows = select_rows(summary, case=case, attack=attack)
        ratios = rows.cost / rows.gap.map(baseline_costs)
        yield {
            "id": f"adaptive-{case.replace('_', '-')}",
            "claim": claim,
            "expected": f"undetected takeover in {rules.typical_share:.0%} of trials at each gap",
            "measured": f"{_describe_range(rows.undetected_takeover, '.0%')} of trials, at "
            f"{_describe_range(ratios, '.2g')} times the undefended cost",
            "verdict": _judge_rows_at_least(rows, "undetected_takeover", rules.typical_share),
        }

    rows = select_rows(summary, case="detection", attack="evade-detection")
    predicted = list(map(analysis.predict_evasion_probability, rows.gap, rows.noise, strict=True))
    trial_count = runs.trial.nunique()
    # The arcsine transform keeps z-scores valid for probabilities near 0 and 1.
    angles = np.arcsin(np.sqrt([rows.undetected_takeover, predicted]))
    z_scores = 2 * np.sqrt(trial_count) * (angles[0] - angles[1])
    yield {
        "id": "adaptive-detection",
        "claim": "With clean first pulls, an attacker that knows the test evades detection with "
        "probability Φ((β(1) − Δ)/σ), where β(1) is about 3σ.",
        "expected": f"|z| ≤ {rules.compute_critical_z(len(rows)):.2f} at each gap",
        "measured": _join_items(
            f"{row.undetected_takeover:.0%} against {probability:.0%} at Δ={row.gap / row.noise:g}σ"
            for row, probability in zip(rows.itertuples(), predicted, strict=True)
        ),
        "verdict": rules.judge_agreement(z_scores),
    }
