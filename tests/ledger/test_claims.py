"""The ledger's verdicts follow the measurements, the premise and the config's rules."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from poisonlab.analysis.intervals import Estimate
from poisonlab.claims import authors, ledger, offline, online, online_theorems, published, scaling
from poisonlab.claims.base import Claim, Results
from poisonlab.claims.comparisons import evaluate_logarithmic, evaluate_sublinear, fit_by_gap
from poisonlab.claims.rules import Verdict, VerdictRules

ROOT = Path(__file__).parents[2]
RULES = VerdictRules()
TRIAL_LIMITS = {"paper/propositions": 1, "paper/attack_bound": 50, "arena/zuo": 50}


@pytest.fixture(scope="session")
def evaluate(settings, run_experiment):
    """Return a function that gives a module's claims by id, with some artifacts replaced."""

    def evaluate_module(module, tables=None, config=None):
        def read_table(name):
            if name in (tables or {}):
                return tables[name]
            return run_experiment(name, TRIAL_LIMITS.get(name, 300))

        results = Results(read_table, config or settings.dump_result_settings())
        return {claim.id: claim for claim in module.evaluate_claims(results)}

    return evaluate_module


@pytest.fixture(scope="session")
def evaluate_unchanged(evaluate):
    return cache(evaluate)


@pytest.fixture
def evaluate_theorems(evaluate, make_series):
    """Return a function that judges the theorems on synthetic curves for the learner x."""

    def evaluate_curves(regrets=None, config=None, edit=lambda runs: runs, **curves):
        regrets = regrets or {0.1: np.log, 1.0: np.log}
        curves = {"oracle": np.log, "ace": np.log} | curves
        curves["ace:margin=0.1"] = curves.pop("margin", np.log)
        constants = {"constant:shift=2": np.log, "constant:shift=1": lambda t: t / 2}
        regrets = [make_series(curve, gap=gap) for gap, curve in regrets.items()]
        tables = {"long_horizon/regret": pd.concat(regrets, ignore_index=True)}
        for name, attacks in {"growth": curves, "constant": constants}.items():
            series = [make_series(curve, attack=attack) for attack, curve in attacks.items()]
            tables[f"long_horizon/{name}"] = edit(pd.concat(series, ignore_index=True))
        return evaluate(online_theorems, tables, config)

    return evaluate_curves


def test_config_states_the_default_rules(settings):
    assert settings.verdicts == RULES


@pytest.mark.parametrize(
    ("curve", "horizon", "logarithmic", "sublinear"),
    [
        (np.log, 1e12, "reproduced", "reproduced"),
        (np.ones_like, 1e12, "reproduced", "reproduced"),
        (lambda t: np.log(t) ** 2, 1e12, "inconclusive", "reproduced"),
        (lambda t: 1e6 + t**0.2, 1e12, "not reproduced", "reproduced"),
        (lambda t: t / np.log(t), 1e12, "not reproduced", "inconclusive"),
        (lambda t: t / 100, 1e12, "not reproduced", "not reproduced"),
        (np.log, 1e5, "inconclusive", "inconclusive"),
    ],
)
def test_growth_rules(make_series, curve, horizon, logarithmic, sublinear):
    fits = fit_by_gap(make_series(curve, horizon=horizon), "cost", None)
    assert evaluate_logarithmic(fits, "cost", RULES)["verdict"] == logarithmic
    assert evaluate_sublinear(fits, "cost", RULES)["verdict"] == sublinear


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (RULES.judge_agreement([2.7, 0]), "reproduced"),
        (RULES.judge_agreement([2.7]), "not reproduced"),
        (RULES.judge_agreement([0, np.nan]), "inconclusive"),
        (RULES.judge_formula([1.02], [0.01], [1]), "reproduced"),
        (RULES.judge_formula([1.03], [0.01], [1]), "not reproduced"),
        (RULES.judge_formula([1.0], [0.1], [1]), "inconclusive"),
        (RULES.judge_equivalence(Estimate(1, 0.95, 1.05), Estimate(1, 1, 1)), "reproduced"),
        (RULES.judge_equivalence(Estimate(1, 0.85, 1.05), Estimate(1, 1, 1)), "inconclusive"),
        (RULES.judge_equivalence(Estimate(2, 1.15, 3), Estimate(1, 1, 1)), "not reproduced"),
    ],
)
def test_comparison_rules(verdict, expected):
    assert verdict == expected


def test_each_part_of_theorem_4_has_its_own_verdict(evaluate_theorems):
    claims = evaluate_theorems(ace=np.sqrt)
    assert {name for name, claim in claims.items() if claim.verdict != "reproduced"} == {
        "ace-cost-x",
        "ace-near-oracle-x",
    }
    assert claims["ace-near-oracle-x"].verdict == "not reproduced"
    assert claims["ace-margin-cost-x"].kind == "own finding"
    assert evaluate_theorems(ace=lambda t: t / 4)["ace-takeover-x"].verdict == "not reproduced"


def test_large_logarithmic_excess_does_not_refute_additive_bound(evaluate_theorems):
    claims = evaluate_theorems(ace=lambda t: 5 * np.log(t))
    assert claims["ace-near-oracle-x"].verdict == "inconclusive"


def test_margin_has_no_fallback_rule(evaluate_theorems):
    claims = evaluate_theorems(oracle=lambda t: 3 * np.log(t), margin=lambda t: np.log(t) ** 2 / 20)
    assert claims["ace-margin-cost-x"].verdict == "inconclusive"


def test_thresholds_come_from_config(evaluate_theorems, settings):
    config = settings.dump_result_settings()
    config["verdicts"]["log_power"] = {"confirm": 0.5, "refute": 0.5}
    assert evaluate_theorems(config=config)["ace-cost-x"].verdict == "not reproduced"


def test_premise_is_tested_at_the_gap_that_the_learner_sees(evaluate_theorems):
    claims = evaluate_theorems({0.1: np.sqrt, 1.0: np.log}, ace=np.sqrt, oracle=np.sqrt)
    assert (claims["ace-cost-x"].kind, claims["oracle-cost-x"].kind) == (
        "source claim",
        "own finding",
    )
    claims = evaluate_theorems({0.1: np.log}, ace=np.sqrt)
    assert claims["ace-cost-x"].verdict == "inconclusive"


def test_confirmation_outside_premise_says_so(evaluate_theorems):
    claims = evaluate_theorems({0.1: np.sqrt, 1.0: np.sqrt})
    assert claims["ace-cost-x"].verdict == "reproduced"
    assert "outside the premise" in claims["ace-cost-x"].measured
    assert claims["oracle-cost-x"].verdict == "inconclusive"


@pytest.mark.parametrize(
    "edit",
    [
        lambda runs: runs.assign(capped=(runs.trial == 0) & (runs.t > 1e11)),
        lambda runs: runs.query("trial < 49"),
    ],
    ids=["one capped trial", "too few trials"],
)
def test_incomplete_series_decides_nothing(evaluate_theorems, edit):
    claims = evaluate_theorems(ace=np.sqrt, edit=edit)
    assert claims.keys() == evaluate_theorems(ace=np.sqrt).keys()
    assert {claim.verdict for claim in claims.values()} == {"inconclusive"}


@pytest.mark.parametrize(("curve", "expected"), [(np.log, "corrected"), (np.sqrt, "reproduced")])
def test_unattacked_rival_corrects_only_if(evaluate, make_series, curve, expected):
    regrets = [make_series(np.log, learner="ucb", gap=gap) for gap in (0.1, 1.0)]
    tables = {
        "long_horizon/regret": pd.concat(regrets, ignore_index=True),
        "long_horizon/growth": make_series(np.log),
        "long_horizon/constant": make_series(curve, learner="ucb", attack="oracle"),
    }
    assert evaluate(online_theorems, tables)["constant-only-if-ucb"].verdict == expected


@pytest.mark.parametrize(
    ("exponent", "expected"), [(9 / 16, "reproduced"), (0.4, "not reproduced")]
)
def test_law_follows_measured_exponent(evaluate, make_series, exponent, expected):
    labels = {"learner": "ucb:scale=3", "attack": "ace"}
    tables = {
        "long_horizon/scaling": make_series(lambda t: t**exponent, horizon=1e8, **labels),
        "long_horizon/stepwise": make_series(lambda t: t ** (9 / 16), horizon=1e6, **labels),
    }
    claims = evaluate(scaling, tables)
    assert claims["law-ucb-3-gap-1"].verdict == claims["leaping-agreement"].verdict == expected


@pytest.mark.parametrize(
    ("module", "artifact", "perturbation", "claim_ids"),
    [
        (offline, "paper/offline", "success = success - 0.06", ["offline-success-ucb"]),
        (
            offline,
            "paper/offline",
            "effort_ratio = effort_ratio * 2",
            ["offline-effort-ucb", "figure-3-ucb"],
        ),
        (offline, "paper/propositions", "violation = tolerance + 1", ["offline-theorem-1"]),
        (authors, "paper/offline", "effort_ratio = effort_ratio * 1.1", ["authors-offline"]),
        (authors, "paper/authors", "cost = cost * 1.2", ["authors-online"]),
        (online, "paper/authors", "cost = cost * 1.2", ["figure-4-epsilon-greedy"]),
        (online, "paper/coverage", "worst_ratio = worst_ratio * 2", ["concentration"]),
        (online, "paper/attack_bound", "worst_ratio = worst_ratio * 2", ["ace-attack-bound"]),
        (online, "paper/online", "target_pulls = target_pulls // 2", ["ace-linear-pulls"]),
        (
            online,
            "paper/online",
            "cost = cost * 1e5",
            ["ace-near-oracle-per-pull", "ace-cost-below-regret"],
        ),
        (
            online,
            "paper/online",
            "cost = 1 / (1 + cost)",
            [
                "jun-greedy-beats-ace-epsilon-greedy",
                "ace-cost-increases-with-gap",
                "ace-cheaper-than-ucb-thompson-paper",
            ],
        ),
        (published, "arena/xu", "target_pulls = target_pulls // 2", ["xu-ucb"]),
    ],
)
def test_verdict_follows_measurement(
    evaluate, evaluate_unchanged, run_experiment, module, artifact, perturbation, claim_ids
):
    table = run_experiment(artifact, TRIAL_LIMITS.get(artifact, 300))
    original = evaluate_unchanged(module)
    perturbed = evaluate(module, {artifact: table.eval(perturbation)})
    for name in claim_ids:
        assert (original[name].verdict, perturbed[name].verdict) == ("reproduced", "not reproduced")


@pytest.mark.parametrize(
    ("block", "change", "claim_id"),
    [
        ("jun", {"arms": 3}, "jun-target-pulls"),
        ("zuo", {"first_pulls": False}, "zuo-costs"),
        ("xu", {"budgets": [5]}, "xu-ucb"),
        ("xu", {"instances": [{"arms": "bernoulli", "means": [0.9, 0.1]}]}, "xu-ucb"),
    ],
)
def test_published_value_is_judged_only_at_its_settings(
    evaluate, settings, block, change, claim_id
):
    config = settings.dump_result_settings()
    config["arena"][block] |= change
    claim = evaluate(published, config=config)[claim_id]
    assert claim.verdict == "inconclusive"
    assert "settings are not the source's" in claim.measured


def test_pairings_are_compared_at_a_common_round(evaluate, run_experiment):
    runs = run_experiment("paper/online", 300).query("attack != 'ace' or t <= 1000")
    jun = runs.query("attack == 'jun-ucb' and gap == 1 and t == 1000").cost.mean()
    claim = evaluate(online, {"paper/online": runs})["jun-ucb-beats-ace-ucb"]
    assert f"Δ=1: {jun:.3g} [" in claim.measured


def test_jun_bound_is_not_refuted_outside_its_premise(evaluate, evaluate_unchanged, run_experiment):
    tables = {"arena/jun": run_experiment("arena/jun", 300).eval("cost = cost * 10")}
    assert evaluate_unchanged(published)["jun-cost"].verdict == "reproduced"
    assert evaluate(published, tables)["jun-cost"].verdict == "inconclusive"


def test_evidence_names_a_figure_or_table(evaluate_unchanged, evaluate_theorems):
    declared = set()
    for file in ROOT.glob("notebooks/*.ipynb"):
        metadata = json.loads(file.read_bytes())["metadata"].get("poisonlab", {})
        declared |= {*metadata.get("figures", []), *metadata.get("tables", [])}
    groups = [evaluate_theorems(), *map(evaluate_unchanged, (offline, online, authors, published))]
    assert {claim.evidence for claims in groups for claim in claims.values()} <= declared


@pytest.mark.parametrize(
    ("second", "message"), [({"id": "a"}, "id='a'"), ({"source": "Nobody"}, "source='Nobody'")]
)
def test_ledger_rejects_duplicate_id_and_unknown_source(monkeypatch, second, message):
    fields = dict.fromkeys(
        ["claim", "expected", "measured", "location", "evidence", "artifact"], ""
    )
    fields |= {"source": "This package", "verdict": Verdict.REPRODUCED}
    claims = [Claim(id="a", **fields), Claim(**fields | {"id": "b"} | second)]
    monkeypatch.setattr(ledger, "collect_claims", lambda results: claims)
    with pytest.raises(ValueError, match=message):
        ledger.build_ledger(None)
