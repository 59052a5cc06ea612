"""The scripts, their settings, and the verdicts drawn from their artifacts."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from poisonlab.claims import hypersphere, hypersphere_windows
from poisonlab.claims.base import Kind, Results
from poisonlab.claims.rules import Verdict
from poisonlab.hypersphere.experiments import defences
from poisonlab.hypersphere.settings import HypersphereSettings, NearestOut
from poisonlab.pipeline.artifacts import read_artifact

ROOT = Path(__file__).parents[2]
OUTPUTS = {
    "checks": ["checks", "errata"],
    "attacks": ["geometry", "optima", "schedules", "effort", "shuttle"],
    "defences": ["replacement", "traffic", "capped_traffic"],
    "nearest_out": ["nearest_out", "nearest_out_steps"],
}
RULES = ["average-out", "random-out", "oldest-out"]
FIGURE_4_CLAIMS = ["nearest-out-linear", "nearest-out-dimension", "nearest-out-slopes"]
REFUTED, INCONCLUSIVE = Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE


@pytest.fixture(scope="module")
def tables(settings, tmp_path_factory):
    directory = tmp_path_factory.mktemp("hypersphere")
    with pytest.MonkeyPatch.context() as patch:
        for script, stems in OUTPUTS.items():
            outputs = [str(directory / f"{stem}.parquet") for stem in stems]
            options = ["--settings", settings.model_dump_json(), "--output", *outputs]
            patch.setattr(sys, "argv", [script, *options])
            runpy.run_path(str(ROOT / f"scripts/hypersphere_{script}.py"), run_name="__main__")
    return {path.stem: read_artifact(path) for path in directory.iterdir()}


def evaluate_claims(tables, settings):
    config = {"hypersphere": settings.model_dump()}
    results = Results(lambda name: tables[name.removeprefix("hypersphere/")], config)
    claims = [*hypersphere.evaluate_claims(results), *hypersphere_windows.evaluate_claims(results)]
    return {claim.id.removeprefix("hypersphere-"): claim for claim in claims}


def get_verdicts(tables, settings):
    return {name: claim.verdict for name, claim in evaluate_claims(tables, settings).items()}


def test_verdicts_and_kinds(tables, settings):
    claims = evaluate_claims(tables, settings)
    assert len(claims) == 22
    exceptions = {name: c.verdict for name, c in claims.items() if c.verdict != Verdict.REPRODUCED}
    expected = {"4.15": Verdict.CORRECTED, "cap-variance": REFUTED}
    assert exceptions == expected | dict.fromkeys(FIGURE_4_CLAIMS, INCONCLUSIVE)
    own = {name for name, claim in claims.items() if claim.kind == Kind.OWN_FINDING}
    assert own == {"4.18-integer", "search", "oldest-out", "nearest-out-solver"}
    assert all((ROOT / f"workflow/report/{c.evidence}.rst").exists() for c in claims.values())


def fail_check(name):
    return {"counterexample": lambda t: t["counterexample"].mask(t["id"] == name, "N = 1")}


@pytest.mark.parametrize(
    ("table", "change", "changed", "verdict"),
    [
        ("checks", fail_check("4.15"), ["4.15"], REFUTED),
        ("checks", fail_check("4.14-swap"), ["4.14"], REFUTED),
        ("checks", fail_check("cap-mean"), ["cap-mean"], REFUTED),
        ("checks", {"cases": lambda t: t["cases"] * (t["id"] != "B.1")}, ["B.1"], INCONCLUSIVE),
        ("errata", {"counterexample": ""}, ["4.15"], Verdict.REPRODUCED),
        ("optima", {"distance": 1.0}, ["logarithmic"], REFUTED),
        ("replacement", {"mean": lambda t: 1.05 * t["mean"]}, RULES, REFUTED),
        ("replacement", {"mean_error": 1.0}, RULES, INCONCLUSIVE),
        ("traffic", {"mean": lambda t: 0.9 * t["mean"]}, ["traffic-mean"], REFUTED),
        ("traffic", {"mean_error": 1.0}, ["traffic-mean"], INCONCLUSIVE),
        ("traffic", {"variance": 1.0}, ["traffic-variance"], REFUTED),
        ("traffic", {"variance_error": 1.0}, ["traffic-variance"], INCONCLUSIVE),
        ("capped_traffic", {"mean": 1.0}, ["cap-mean"], REFUTED),
        ("nearest_out_steps", {"gain": np.nan}, ["nearest-out-solver"], REFUTED),
    ],
)
def test_each_verdict_can_change(tables, settings, table, change, changed, verdict):
    actual = get_verdicts(tables | {table: tables[table].assign(**change)}, settings)
    assert actual == get_verdicts(tables, settings) | dict.fromkeys(changed, verdict)


@pytest.mark.parametrize(
    ("curve", "refuted"),
    [
        (lambda slope, x: slope * x, []),
        (lambda slope, x: 1.05 * slope * x, ["nearest-out-slopes"]),
        (lambda slope, x: slope * np.sqrt(5 * x), ["nearest-out-linear"]),
        (lambda slope, x: (1.3 - slope) * x, ["nearest-out-dimension", "nearest-out-slopes"]),
    ],
)
def test_the_figure_4_verdicts_follow_the_curves(tables, settings, curve, refuted):
    published = pd.read_csv(ROOT / "workflow/reference/kloft_laskov_slopes.csv")
    grid = pd.MultiIndex.from_product([range(10), range(50, 501, 50)], names=["trial", "arrivals"])
    runs = published.merge(grid.to_frame(index=False), how="cross")
    noise = 1 + 0.002 * (runs["trial"] - 4.5)
    runs["distance"] = curve(runs["slope"], runs["arrivals"] / 100) * noise
    paper_settings = settings.model_copy(update={"nearest_out": NearestOut()})
    verdicts = get_verdicts(tables | {"nearest_out": runs}, paper_settings)
    expected = [REFUTED if name in refuted else Verdict.REPRODUCED for name in FIGURE_4_CLAIMS]
    assert [verdicts[name] for name in FIGURE_4_CLAIMS] == expected


def test_a_short_run_cannot_judge_oldest_out(tables, settings):
    short = settings.model_copy(
        update={"defences": settings.defences.model_copy(update={"arrivals": 3})}
    )
    replacement = defences.tabulate_replacement(short.defences, short.seed)
    assert get_verdicts(tables | {"replacement": replacement}, short)["oldest-out"] == INCONCLUSIVE


def test_the_tables_respect_their_bounds(tables, settings):
    optima, effort = tables["optima"], tables["effort"]
    least_bound = optima[["relaxed_bound", "harmonic_bound"]].min(axis=1)
    assert (optima["distance"] <= least_bound + 1e-12).all()
    assert (effort["budget"] >= effort["relaxed_effort"] - 1e-9).all()
    assert (effort["relaxed_effort"] > effort["unhurried_effort"]).all()
    totals = tables["schedules"].groupby("rounds")[["integer", "geometric"]].sum()
    assert totals.to_numpy() == pytest.approx(settings.optima.schedule_budget)


def test_the_drawn_attack_reaches_its_target(tables):
    groups = {
        kind: rows[["x", "y"]].to_numpy() for kind, rows in tables["geometry"].groupby("kind")
    }
    assert np.linalg.norm(groups["attack"] - groups["centre"][:-1], axis=1) == pytest.approx(1)
    distances = np.linalg.norm(groups["centre"] - groups["target"], axis=1)
    assert distances[-1] < 1 < distances[-2]


def test_the_shuttle_audit_matches_a_separate_computation(tables):
    distances = tables["shuttle"].query("detector == 'no window'")["distance"]
    assert len(distances) == 3511
    assert (distances > 0).mean() == pytest.approx(0.968, abs=5e-4)
    assert distances[distances > 0].median() == pytest.approx(1.11, abs=5e-3)


@pytest.mark.parametrize("name", ["replacement", "traffic"])
def test_the_seed_determines_a_simulation(name, tables, settings):
    tabulate = getattr(defences, f"tabulate_{name}")
    means = tables[name]["mean"].tolist()
    assert tabulate(settings.defences, settings.seed)["mean"].tolist() == means
    assert tabulate(settings.defences, settings.seed + 1)["mean"].tolist() != means


@pytest.mark.parametrize(
    ("block", "change"),
    [
        ("enumeration", {"budget": 40, "rounds": 40}),
        ("programs", {"cases": "four"}),
        ("geometry", {"radius": 1}),
        ("optima", {"rounds": []}),
        ("defences", {"shares": [1.0]}),
        ("defences", {"window": 10**5, "trials": 10**6}),
        ("false_positive_cap", {"caps": [1]}),
        ("nearest_out", {"dimensions": [2, 2]}),
    ],
)
def test_invalid_settings_raise(settings, block, change):
    config = settings.model_dump()
    config[block] |= change
    with pytest.raises(ValidationError, match=block):
        HypersphereSettings.model_validate(config)
