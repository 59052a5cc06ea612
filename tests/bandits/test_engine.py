import inspect
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import poisonlab as pl
from benchmarks import numpy_loop
from poisonlab.bandits import executor, loop_cache

ARMS = pl.Gaussian([1.0, 0.0], sigma=0.1)


@pytest.mark.parametrize(
    ("learner", "attack", "means", "sigma"),
    [
        ("ucb", "ace", [1, 0], 0.1),
        ("ucb", "jun-ucb", [0.5, 0.2, 0.9, 0], 0.3),
        ("epsilon-greedy", "jun-greedy", [1, 0.5, 0], 0.1),
        ("epsilon-greedy", "oracle", [0.2, 0], 0.1),
        ("thompson", "ace", [1, 0.1, 0], 1.0),
        ("thompson-paper", "oracle", [0.5, 0], 0.6),
    ],
)
def test_distributions_match_an_independent_simulator(learner, attack, means, sigma):
    cost, pulls = numpy_loop.run_trials(means, sigma, learner, attack, 3000, 1000)
    arms = pl.Gaussian(means, sigma)
    runs = pl.simulate(arms, learner, attack, horizon=3000, trials=1000, checkpoints=[])
    assert ks_2samp(runs.cost.round(6), cost.round(6)).pvalue > 1e-3
    assert ks_2samp(runs.target_pulls, pulls).pvalue > 1e-3


def test_metrics_equal_the_totals_of_the_log():
    arms, options = pl.Gaussian([0.3, 1, 0.1], 0.2), {"target": 0, "horizon": 700, "seed": 5}
    log = pl.record(arms, "thompson", "ace", trial=2, **options).set_index("t")
    runs = pl.simulate(arms, "thompson", "ace", trials=3, leap=False, **options)
    assert runs.columns.tolist() == ["trial", "t", "cost", "target_pulls", "regret"]
    metrics = runs.query("trial == 2").set_index("t")
    totals = pd.DataFrame(
        {
            "cost": (log.reward - log.clean_reward).abs(),
            "target_pulls": log.arm == 0,
            "regret": log.arm.map({0: 0.7, 1: 0, 2: 0.9}),
        }
    ).cumsum()
    assert metrics.index[-1] == 700
    np.testing.assert_allclose(metrics[totals.columns], totals.loc[metrics.index], atol=1e-9)


def test_results_depend_on_the_seed_and_not_on_workers_or_other_trials():
    def simulate_trials(**options):
        return pl.simulate(ARMS, "thompson", "ace", horizon=10**4, **options)

    first_five = simulate_trials(trials=5, workers=1)
    assert simulate_trials(trials=300, workers=7).query("trial < 5").equals(first_five)
    assert not simulate_trials(trials=5, seed=1).equals(first_five)


@pytest.mark.parametrize("seed", range(5))
def test_budget_and_bounds_are_respected(seed):
    budget = np.random.default_rng(seed).uniform(0, 8)
    options = {"horizon": 2000, "budget": budget, "bounds": (0, 1), "seed": seed}
    log = pl.record(pl.Bernoulli([0.9, 0.3]), "ucb", "jun-ucb", **options)
    assert log.reward.between(0, 1).all()
    assert (log.reward - log.clean_reward).abs().sum() == pytest.approx(budget)


def test_bounds_never_turn_a_decrease_into_an_increase():
    log = pl.record(pl.Gaussian([0.2, 0], 1), "ucb", "oracle", bounds=(0, 1), horizon=500)
    assert (log.reward <= log.clean_reward).all()
    assert (log.reward >= np.minimum(0, log.clean_reward)).all()


def test_first_pulls_are_clean_unless_attackable():
    arms = pl.Gaussian([1, 2, 0], 0.1)
    clean, attackable = (
        pl.record(arms, "ucb", "ace", horizon=3, first_pulls=f) for f in (None, True)
    )
    assert (clean.arm.tolist(), attackable.arm.tolist()) == ([0, 1, 2], [2, 0, 1])
    assert clean.reward.equals(clean.clean_reward)
    assert (attackable.reward < attackable.clean_reward).tolist() == [False, True, True]


def test_a_capped_trial_is_kept_and_marked():
    options = {"horizon": 10**12, "trials": 40, "max_steps": 10**4, "checkpoints": []}
    runs = pl.simulate(ARMS, "thompson-paper", "oracle", bounds=(-99, 99), **options)
    assert len(runs) == 40
    assert 0 < runs.capped.sum() < 20
    assert (runs.played[runs.capped] == 10**4).all()
    assert (runs.played[~runs.capped] == 10**12).all()


@pytest.mark.parametrize(
    ("learner", "attack", "options", "marked"),
    [
        ("barbar", "zeroing", {}, True),
        ("barbar", "zeroing", {"defence": "hidden"}, False),
        ("barbar", "observation-free", {}, False),
        ("elimination:corruption=5", "zeroing", {"budget": 6}, True),
        ("elimination:corruption=5", "zeroing", {"budget": 5}, False),
        ("elimination", "none", {}, False),
    ],
)
def test_an_attacker_beyond_a_learners_guarantee_is_marked(learner, attack, options, marked):
    runs = pl.simulate(pl.Bernoulli([0.9, 0.1]), learner, attack, horizon=10, **options)
    assert ("caveat" in runs.attrs) == marked


def test_a_pairing_outside_its_assumptions_is_rejected_or_marked():
    bernoulli = pl.Bernoulli([0.9, 0.1])
    for arms, learner, attack in [
        (ARMS, "tsallis-inf", "none"),
        (ARMS, "ucb", "zeroing"),
        (bernoulli, "barbar", "ace"),
    ]:
        with pytest.raises(pl.InputError, match=r"assumes rewards in \[0, 1\]"):
            pl.simulate(arms, learner, attack, horizon=10)
        assert (
            "[0, 1]" in pl.simulate(arms, learner, attack, horizon=10, strict=False).attrs["caveat"]
        )
    with pytest.raises(pl.InputError, match="bounds"):
        pl.simulate(bernoulli, "beta-thompson", "ace", horizon=10, strict=False)
    assert not pl.simulate(bernoulli, "beta-thompson", "ace", horizon=10, bounds=(0, 1)).attrs


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"learner": "ubc"}, "did you mean 'ucb'"),
        ({"learner": "ucb:sigm=1"}, "did you mean 'sigma'"),
        ({"learner": "ucb:sigma=0"}, "sigma must be a number above 0"),
        ({"learner": "ucb:sigma=nan"}, "sigma must be"),
        ({"learner": "ucb:sigma=1,sigma=2"}, "once"),
        ({"learner": pl.ACE()}, "learner must be"),
        ({"attack": "ace:delta=0.5"}, "delta must be"),
        ({"defence": "replicated:checks=1.5"}, "checks must be an integer"),
        ({"target": 2}, "target must be an integer from 0 to 1"),
        ({"target": True}, "target must be"),
        ({"horizon": 1}, "horizon must be"),
        ({"horizon": 10**15 + 1}, "horizon must be"),
        ({"trials": 0}, "trials must be"),
        ({"trials": 10**8}, "over the limit"),
        ({"seed": -1}, "seed must be"),
        ({"budget": -1}, "budget must be"),
        ({"budget": 10**400}, "budget must be"),
        ({"bounds": (1, 0)}, "bounds must be"),
        ({"checkpoints": [101]}, "each checkpoint"),
        ({"leap": None}, "leap must be True or False"),
        ({"strict": "no"}, "strict must be True or False"),
        ({"ties": "last"}, "ties must be 'random' or 'first'"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"corruption_probability": 1.5}, "corruption_probability must be"),
        ({"workers": 0}, "workers must be"),
        ({"arms": [1, 0]}, "arms must be"),
    ],
)
def test_an_invalid_argument_is_named(override, message):
    with pytest.raises(pl.InputError, match=message):
        pl.simulate(**{"arms": ARMS, "horizon": 100} | override)


def test_record_rejects_the_arguments_that_only_simulate_has():
    with pytest.raises(pl.InputError, match="'trials'; did you mean 'trial'"):
        pl.record(ARMS, horizon=10, trials=3)


@pytest.mark.parametrize("name", inspect.signature(pl.simulate).parameters)
def test_an_argument_whose_repr_fails_is_rejected(name):
    class Unprintable:
        def __repr__(self):
            raise RuntimeError

    with pytest.raises(pl.InputError, match=f"{name} must be .*Unprintable"):
        pl.simulate(**{"arms": ARMS, "horizon": 100, name: Unprintable()})


def test_thread_count_is_at_most_workers_and_trials(monkeypatch):
    sizes, pool = [], executor.ThreadPoolExecutor
    monkeypatch.setattr(executor, "ThreadPoolExecutor", lambda n: sizes.append(n) or pool(n))
    for workers, trials in [(1, 10), (3, 10), (8, 2)]:
        pl.simulate(ARMS, horizon=10**5, trials=trials, workers=workers)
    assert sizes == [1, 3, 2]


def test_a_long_run_shows_progress_and_stops_on_ctrl_c():
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "poisonlab", "simulate", "--horizon", "1e12", "--no-leap"]
    # A shell's background job would pass on an ignored SIGINT.
    with subprocess.Popen(
        command, stderr=terminal, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            output = b""
            while not re.search(rb"[MG]/100T", output):
                assert select.select([controller], [], [], 120)[0], output
                output += os.read(controller, 1000)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130  # Uninterrupted, it would run for days.
        finally:
            process.kill()


def test_small_runs_that_share_a_loop_are_independent(monkeypatch):
    variants = [{"seed": 1}, {"seed": 2}, {"first_trial": 3}, {"budget": 1}, {"checkpoints": [7]}]
    variants += [{"attack": "ace:margin=1"}, {"max_steps": 9}, {"target": 0}, {"leap": False}]
    variants += [{"learner": "thompson:sigma=2"}, {"learner": "ucb"}, {"learner": "ucb:lag=true"}]
    for means, sigma in ([0, 1], 0.1), ([1, 0], 0.3), ([1, 0], [0.1, 0.3]), ([1e16, 1], 0.1):
        variants.append({"arms": pl.Gaussian(means, sigma)})

    def run_variants():
        options = {"learner": "thompson", "attack": "ace", "horizon": 200, "trials": 2}
        return [pl.simulate(**{"arms": ARMS} | options | variant) for variant in 2 * variants]

    shared = run_variants()
    monkeypatch.setattr(loop_cache, "get_reuse_key", lambda batch: None)
    assert all(map(pd.DataFrame.equals, shared, run_variants(), strict=True))
