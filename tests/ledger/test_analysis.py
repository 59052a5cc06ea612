"""The estimators and predictions, on cases whose answers are known by another route."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from poisonlab import Gaussian, simulate
from poisonlab.analysis import theory
from poisonlab.analysis.agreement import (
    ZUO_PAPER_ATTACK,
    compare_figure_3,
    compare_figure_4,
    load_figure_4,
)
from poisonlab.analysis.growth import fit_growth
from poisonlab.analysis.intervals import estimate_mean, estimate_quantile, estimate_share
from poisonlab.analysis.references import load_reference
from poisonlab.analysis.scaling import compute_bonus_scale
from poisonlab.analysis.trials import drop_capped_checkpoints

ARMS = Gaussian([1.0, 0.0], sigma=0.1)


def test_intervals_have_their_nominal_coverage():
    samples = np.random.default_rng(0).exponential(size=(400, 80))
    for estimate, expected in [
        (estimate_mean, 1),
        (estimate_quantile, np.log(2)),
        (lambda sample: estimate_share(sample > 1), 1 / np.e),
    ]:
        coverage = np.mean([low <= expected <= high for _, low, high in map(estimate, samples)])
        assert 0.92 < coverage < 0.99


@pytest.mark.parametrize("size", [2, 7, 100, 1001])
@pytest.mark.parametrize("level", [0.001, 0.5, 0.9])
def test_exact_intervals_match_scipy(size, level):
    sample = np.random.default_rng(size).random(size)
    expected = stats.quantile_test(sample, p=level).confidence_interval()
    assert estimate_quantile(sample, level)[1:] == (
        np.fmax(expected.low, -np.inf),
        np.fmin(expected.high, np.inf),
    )
    expected = stats.binomtest((sample < level).sum(), size).proportion_ci()
    assert estimate_share(sample < level)[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("quantile", [None, 0.5, 0.9])
def test_fit_recovers_exponent(make_series, quantile):
    growth = fit_growth(make_series(lambda t: t**0.3), "cost", quantile)
    assert growth.exponent == pytest.approx([0.3] * 3)


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("power", [1, 2, 3])
def test_fit_recovers_log_power_whatever_the_offset(make_series, power, offset):
    growth = fit_growth(make_series(lambda t: offset + np.log(t) ** power), "cost", 0.9)
    assert growth.log_power == pytest.approx([power] * 3, abs=0.03)


def test_one_more_pull_is_not_superlogarithmic(make_series):
    series = make_series(np.log).assign(other_pulls=lambda runs: 2 + (runs.t > 1e10))
    assert fit_growth(series, "other_pulls", 0.95).log_power.high == pytest.approx(1)


def test_bootstrap_quantile_matches_order_statistics(make_series):
    series = make_series(np.log, trial_count=1000)
    expected = estimate_quantile(series.cost[series.t == series.t.max()], 0.9)
    assert fit_growth(series, "cost", 0.9).level == pytest.approx(expected, rel=5e-4)


def test_no_checkpoint_of_a_capped_trial_remains():
    runs = pd.concat(
        simulate(ARMS, learner, attack, horizon=10**9, trials=20, max_steps=20_000).assign(
            learner=learner, attack=attack, sigma=0.1, gap=1.0
        )
        for learner, attack in [("ucb", "ace"), ("thompson", "oracle")]
    )
    capped = runs[runs.capped]
    assert set(capped.attack) == {"ace"}
    complete = drop_capped_checkpoints(runs.reset_index(drop=True))
    ace, oracle = (rows for _, rows in complete.groupby("attack"))
    assert ace.t.max() == runs.t[runs.t < capped.t.min()].max()
    assert set(ace.groupby("t").size()) == {20}
    assert set(ace.capped_trials) == {capped.trial.nunique()}
    assert (oracle.t.max(), oracle.capped_trials.max()) == (10**9, 0)


@pytest.mark.parametrize(("scale", "horizon"), [(2, 10**9), (3, 10**7), (6, 10**5)])
def test_noiseless_prediction_matches_noiseless_simulation(scale, horizon):
    arms, learner = Gaussian([1.0, 0.0], sigma=1e-6), f"ucb:sigma=0.1,scale={scale}"
    final = simulate(arms, learner, "ace:sigma=0.1", horizon=horizon, trials=1).iloc[-1]
    predicted = theory.predict_rival_pulls([horizon], scale, gap=1, sigma=0.1, delta=0.05)
    assert horizon - final.target_pulls == pytest.approx(predicted[0], rel=0.02)


@pytest.mark.parametrize("scale", [1.5, 3])
def test_noiseless_prediction_approaches_limit_exponent(scale):
    pulls = theory.predict_rival_pulls([1e50, 1e60], scale, gap=1, sigma=0.1, delta=0.05)
    exponent = np.log10(pulls[1] / pulls[0]) / 10
    assert exponent == pytest.approx(theory.predict_limit_exponent(scale), rel=0.02)


@pytest.mark.parametrize("leap", [True, False])
def test_ucb1_gives_rival_the_limit_share_unless_ace_has_a_margin(leap):
    def measure_share(attack):
        runs = simulate(ARMS, "ucb1", attack, horizon=10**6, trials=3, checkpoints=[], leap=leap)
        return 1 - runs.target_pulls.mean() / 10**6

    expected = theory.predict_limit_share(compute_bonus_scale("ucb1", sigma=0.1))
    assert measure_share("ace") == pytest.approx(expected, rel=0.1)
    assert measure_share("ace:margin=0.1") < 0.003


def test_zuo_costs_match_closed_form(run_experiment):
    # Each attack acts once, so it costs Δ + 2β(1) + its margin on average.
    log_term = np.log(2 * np.pi**2 / 0.15)
    margins = {
        "zuo": 0.3 * np.e,
        "zuo-thompson": 2.9 * np.e + np.sqrt(4 * log_term),
        ZUO_PAPER_ATTACK: 4 * np.e + np.sqrt(8 * log_term),
    }
    final = run_experiment("arena/zuo", 50).query("t == 1e6 and sigma == 0.1 and gap == 0.1")
    for attack, margin in margins.items():
        expected = 0.1 + 0.2 * np.sqrt(2 * log_term) + margin
        assert final.cost[final.attack == attack].mean() == pytest.approx(expected, abs=0.06)


def test_figure_3_agrees_with_its_own_histogram():
    bins = load_reference("published_figure_3")
    logs = bins.loc[bins.index.repeat(bins.trials)].eval("effort_ratio = (lo + hi) / 2")
    assert set(logs.groupby("learner").size()) == {1000}
    assert compare_figure_3(logs).z.abs().max() == 0


def test_figure_4_z_scores_allow_for_both_trial_counts():
    published = load_figure_4().iloc[0]
    costs = published.cost + 0.505 + stats.zscore(np.arange(400), ddof=1)
    runs = pd.DataFrame({**published, "cost": costs})
    assert compare_figure_4(runs).z.item() == pytest.approx(-0.5 / np.sqrt(1 / 100 + 1 / 400))
