"""The claims of Kloft and Laskov, on detectors with a window."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from poisonlab.analysis.intervals import Estimate, estimate_mean
from poisonlab.analysis.nearest_out import compare_slopes
from poisonlab.analysis.references import load_reference
from poisonlab.claims.base import Claim, Kind, Results
from poisonlab.claims.comparisons import evaluate_agreement, has_settings
from poisonlab.claims.hypersphere import describe_cases
from poisonlab.claims.rules import combine_verdicts, judge_at_least, judge_cases, judge_less

KLOFT = "Kloft and Laskov 2012"
OWN_FINDING: dict[str, Any] = {"source": "This package", "kind": Kind.OWN_FINDING}

# After this many windows, the mean under oldest-out is within this share of its asymptote.
CONVERGED_WINDOWS, ASYMPTOTE_ERROR = 5, 1e-4
# The solver keeps its points 2·10⁻⁷ radii inside the ball, and Clarabel is accurate to 10⁻⁸.
STEP_TOLERANCE = 1e-6
# The settings of their §4.2.3, and their number of trials.
FIGURE_4_SETTINGS = {"window": 100, "arrivals": 500, "false_positive_rate": 0.001}
FIGURE_4_TRIALS = 10
_SYMBOLS = {"share": "ν", "cap": "α"}
# Each model's artifact, figure and description.
_TRAFFIC_MODELS = {
    "traffic": ("traffic", "hypersphere_defences", "a hostile share ν of the traffic"),
    "cap": ("capped_traffic", "false_positive_cap", "a false-positive cap α"),
}
_CAP_VARIANCE_EXPLANATION = (
    "The proof subtracts a lower bound on the mean (Equation 27) that ignores resets, and its last "
    "step drops the term 1/(2n − 1) of Equation 24. Each makes the bound too small at α = 0."
)


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on replacement rules, limited traffic and the false-positive cap."""
    yield _evaluate_logarithmic_bound(results)
    yield from _evaluate_replacement(results)
    yield from _evaluate_nearest_out(results)
    yield _evaluate_nearest_out_solver(results)
    yield from _evaluate_traffic(results)


def _evaluate_logarithmic_bound(results: Results) -> Claim:
    optima = results.load_artifact("hypersphere/optima")
    ratio = optima["distance"] / np.log1p(optima["budget"] / optima["initial"])
    return Claim(
        id="hypersphere-logarithmic",
        source=KLOFT,
        claim="A detector without a window moves at most ln(1 + M/N).",
        expected="no exact optimum exceeds the bound",
        measured=f"{len(ratio):,} optima reach {ratio.min():.2%} to {ratio.max():.2%} of it",
        verdict=judge_cases(len(ratio), (ratio > 1).sum()),
        location="Theorem 3",
        evidence="effort",
        artifact="hypersphere/optima",
    )


def _evaluate_replacement(results: Results) -> Iterator[Claim]:
    rules = dict(list(_load_last_arrival(results, "replacement").groupby("rule")))
    labels: dict[str, Any] = {
        "evidence": "hypersphere_defences",
        "artifact": "hypersphere/replacement",
    }
    for rule, location in {"average-out": "Theorem 4", "random-out": "§4.1"}.items():
        yield Claim(
            id=f"hypersphere-{rule}",
            source=KLOFT,
            claim=f"Under {rule} replacement, i hostile arrivals move the centre i/n on average.",
            location=location,
            **_judge_moment(results, rules[rule], "mean", "formula") | labels,
        )
    claim = Claim(
        id="hypersphere-oldest-out",
        claim="Under oldest-out replacement, the displacement approaches (2i − (n−1)/3)/(n+1).",
        location="the model of Kloft and Laskov, §4.1",
        **_judge_moment(results, rules["oldest-out"], "mean", "formula", ASYMPTOTE_ERROR)
        | labels
        | OWN_FINDING,
    )
    settings = results.settings["hypersphere"]["defences"]
    if settings["arrivals"] < CONVERGED_WINDOWS * settings["window"]:
        claim = claim.mark_inconclusive(f"fewer than {CONVERGED_WINDOWS} windows of arrivals")
    yield claim


def _evaluate_traffic(results: Results) -> Iterator[Claim]:
    checks = results.load_artifact("hypersphere/checks").set_index("id")
    rows = [
        ("traffic", "mean", "formula", "8(a)", "ν/(1−ν) × [1 − (1 − (1−ν)/n)^i]"),
        ("traffic", "variance", "variance_bound", "8(b)", "within the theorem's bound"),
        ("cap", "mean", "mean_bound", "12(a)", "within the theorem's bound"),
        ("cap", "variance", "variance_bound", "12(b)", "within the theorem's bound"),
    ]
    for model, moment, reference, theorem, predicate in rows:
        artifact, evidence, condition = _TRAFFIC_MODELS[model]
        claim = Claim(
            id=f"hypersphere-{model}-{moment}",
            source=KLOFT,
            claim=f"With {condition}, the {moment} of the displacement is {predicate}.",
            location=f"Theorem {theorem}",
            evidence=evidence,
            artifact=f"hypersphere/{artifact}",
            explanation=_CAP_VARIANCE_EXPLANATION if theorem == "12(b)" else "",
            **_judge_moment(results, _load_last_arrival(results, artifact), moment, reference),
        )
        exact = checks.loc[f"{model}-{moment}"]
        exact_verdict = judge_cases(exact["cases"], bool(exact["counterexample"]))
        yield replace(
            claim.add_note(describe_cases(exact)),
            expected=f"{claim.expected}, and no enumerated distribution contradicts it",
            verdict=combine_verdicts([claim.verdict, exact_verdict]),
        )


def _judge_moment(
    results: Results, rows: pd.DataFrame, moment: str, reference: str, slack: float = 0
) -> dict[str, Any]:
    """Return a claim's rule, measurement and verdict. A `*_bound` reference is one-sided."""
    measured, errors = rows[moment], rows[f"{moment}_error"]
    expected = f"at the last arrival, {results.rules.describe_formula_rule(len(rows))}"
    if reference.endswith("_bound"):
        measured = np.maximum(measured, rows[reference])
        expected = expected.replace("covers the formula", "covers the bound or lies below it")
    half_widths = results.rules.compute_critical_z(len(rows)) * errors
    descriptions = [
        "".join(f"{symbol} = {row[name]:g}, " for name, symbol in _SYMBOLS.items() if name in row)
        + f"{row[moment]:.4g} ± {round(half_width, 9):.2g} against {row[reference]:.4g}"
        for row, half_width in zip(rows.to_dict("records"), half_widths, strict=True)
    ]
    verdict = results.rules.judge_formula(measured, errors, rows[reference], slack)
    return {"expected": expected, "measured": "; ".join(descriptions), "verdict": verdict}


def _load_last_arrival(results: Results, name: str) -> pd.DataFrame:
    table = results.load_artifact(f"hypersphere/{name}")
    return table[table["arrivals"] == table["arrivals"].max()]


def _evaluate_nearest_out(results: Results) -> Iterator[Claim]:
    settings = results.settings["hypersphere"]["nearest_out"]
    runs = results.load_artifact("hypersphere/nearest_out")
    slopes = compare_slopes(runs, settings["window"]).set_index("dimension")
    labels: dict[str, Any] = {
        "source": KLOFT,
        "evidence": "nearest_out",
        "artifact": "hypersphere/nearest_out",
    }
    is_comparable = (
        has_settings(settings, FIGURE_4_SETTINGS) and settings["trials"] >= FIGURE_4_TRIALS
    )
    sampling = (
        f"Student's t on at least {settings['trials']:,} trials; the paper has {FIGURE_4_TRIALS}"
    )
    for fields in (
        _judge_linearity(results, runs),
        _judge_dimension_effect(slopes),
        _judge_published_slopes(results, slopes.dropna(subset="published")),
    ):
        claim = Claim(**labels | fields)
        claim = replace(claim, expected=f"{claim.expected}; {sampling}")
        if not is_comparable:
            claim = claim.mark_inconclusive("not the settings and trial count of their §4.2.3")
        yield claim


def _judge_linearity(results: Results, runs: pd.DataFrame) -> dict[str, Any]:
    distances = runs.pivot(index=["dimension", "trial"], columns="arrivals", values="distance")
    thirds = distances.iloc[:, np.maximum(np.arange(1, 4) * distances.shape[1] // 3 - 1, 0)]
    rates = (thirds.diff(axis=1) / thirds.columns.diff()).iloc[:, 1:]
    # Pairing the two slopes within each trial removes the variation between initial windows.
    by_dimension = (rates.iloc[:, 1] / rates.iloc[:, 0]).groupby("dimension")
    ratios = [estimate_mean(sample) for _, sample in by_dimension]
    verdicts = [results.rules.judge_equivalence(ratio, Estimate(1, 1, 1)) for ratio in ratios]
    return {
        "id": "hypersphere-nearest-out-linear",
        "claim": "Against nearest-out, the greedy-optimal attack's displacement grows linearly.",
        "expected": "in each dimension, the slope over the last third of the arrivals is within "
        f"{results.rules.tolerance:.0%} of that over the middle third",
        "measured": f"their ratio is from {min(ratios):.3f} to {max(ratios):.3f}",
        "verdict": combine_verdicts(verdicts),
        "location": "§4.2.3, Figure 4(a)",
    }


def _judge_dimension_effect(slopes: pd.DataFrame) -> dict[str, Any]:
    columns = slopes[["slope", "slope_low", "slope_high"]]
    estimates = {dimension: Estimate(*row) for dimension, *row in columns.itertuples()}
    low, high = min(estimates), max(estimates)
    verdicts = [
        judge_less(estimates[a], estimates[b]) for a in estimates for b in estimates if b >= 2 * a
    ]
    return {
        "id": "hypersphere-nearest-out-dimension",
        "claim": "The slope rises with the dimension, until nearest-out is less secure than "
        "average-out.",
        "expected": "the slope's interval rises whenever the dimension at least doubles, and lies "
        "above 1 in the highest dimension",
        "measured": f"{estimates[low]} at d = {low}; {estimates[high]} at d = {high}",
        "verdict": combine_verdicts([*verdicts, judge_at_least(estimates[high], 1)]),
        "location": "§4.2.3",
    }


def _judge_published_slopes(results: Results, slopes: pd.DataFrame) -> dict[str, Any]:
    value_count = len(load_reference("kloft_laskov_slopes"))
    outcome = evaluate_agreement(slopes, value_count, True, results.rules)
    outliers = slopes[slopes["z"].abs() > results.rules.compute_critical_z(value_count)]
    differences = [
        f"at d = {row.Index}, {row.slope:.3f} against {row.published:.3f} "
        f"({row.relative_difference:+.0%}, z = {row.z:.1f})"
        for row in outliers.itertuples()
    ]
    return {
        "id": "hypersphere-nearest-out-slopes",
        "claim": "The greedy-optimal attack on nearest-out has the slopes of Figure 4.",
        **outcome,
        "measured": "; ".join([outcome["measured"], *differences]),
        "explanation": "The differences are a few percent, in the lowest dimensions, where our "
        "attack is the stronger. CVXPY confirms our sampled steps, and a test confirms every "
        "step of an attack at d = 2 by plane geometry. The paper does not fully specify its "
        "forced evictions (§4.2.2), which may be the cause; we have not confirmed that.",
        "location": "Figure 4",
        "evidence": "nearest_out_slopes",
    }


def _evaluate_nearest_out_solver(results: Results) -> Claim:
    steps = results.load_artifact("hypersphere/nearest_out_steps")
    errors = (steps["gain"] - steps["cvxpy_gain"]).abs()
    return Claim(
        id="hypersphere-nearest-out-solver",
        claim="The active-set solver finds the optimal step against nearest-out.",
        expected=f"each sampled step's gain is within {STEP_TOLERANCE:g} radii of CVXPY's optimum "
        "over all cells",
        measured=f"{len(steps):,} steps, with a greatest difference of {errors.max():.2g}",
        verdict=judge_cases(len(steps), (~(errors <= STEP_TOLERANCE)).sum()),
        location="Problem 5 of Kloft and Laskov",
        evidence="nearest_out_slopes",
        artifact="hypersphere/nearest_out_steps",
        **OWN_FINDING,
    )
