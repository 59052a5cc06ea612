"""Tsallis-INF, BARBAR and Secure-UCB, compared with direct transcriptions of their definitions."""

import numpy as np
import pytest
from scipy import optimize, stats

import poisonlab as pl
from poisonlab.bandits.conformance import find_leap_discrepancy
from poisonlab.bandits.learners import tsallis_inf

MEANS = np.array([0.5, 0.9, 0.3, 0.8])


def get_probabilities(learner, history, t):
    """Return the distribution of the choice in round t."""
    probabilities = np.zeros(history.arms)
    learner.compute_batch_probabilities(history, t - 1, 10**9, probabilities)
    return probabilities


@pytest.mark.parametrize(("rate", "batch_size"), [(4, 1), (4, 9), (0.3, 1), (20, 1)])
def test_tsallis_weights_match_the_definition(make_history, rate, batch_size):
    rng, learner, losses = np.random.default_rng(0), pl.TsallisINF(rate), np.zeros(4)
    history = make_history(learner, [1] * 4, [0] * 4, rng.random(600))
    for start in range(5, 500, batch_size):
        eta = rate / np.sqrt(start - 4)
        gaps = eta * (losses - losses.min()) / 2
        distance = optimize.brentq(lambda d, gaps=gaps: ((gaps + d) ** -2.0).sum() - 1, 0.9, 3)
        weights = (gaps + distance) ** -2.0
        arms = [learner.choose(history, t) for t in range(start, start + batch_size)]
        assert get_probabilities(learner, history, start) == pytest.approx(weights, rel=1e-5)
        baselines = 0.5 * (weights >= eta**2)
        for arm in arms:
            reward = rng.binomial(1, MEANS[arm])
            history.pulls[arm] += 1
            history.sums[arm] += reward
            losses += baselines
            losses[arm] += (1 - reward - baselines[arm]) / weights[arm]


@pytest.mark.parametrize(("rate", "start"), [(4, 10**6), (4, 10**9), (1e9, 1000)])
def test_tsallis_weights_stay_normalised_between_newton_steps(make_history, rate, start):
    """The leader's rewards are all 0, so its lead shrinks as fast as it can."""
    learner, intercepts = pl.TsallisINF(rate), set()
    history = make_history(learner, [start // 4] * 4, MEANS, np.zeros(400))
    for t in range(start, start + 400):
        arm = learner.choose(history, t)
        weights = [learner.get_inverse_root(history, arm) ** -2 for arm in range(4)]
        assert sum(weights) == pytest.approx(1, abs=1e-9)
        history.pulls[arm] += 1
        intercepts.add(history.state[tsallis_inf.INTERCEPT])
    assert len(intercepts) < 390 or rate == 1e9  # There, one loss can change the leader.


def test_tsallis_terminates_when_the_rate_is_extreme():
    runs = pl.simulate(pl.Bernoulli([0, 1]), pl.TsallisINF(1e15), horizon=10**4, checkpoints=[])
    assert runs.target_pulls.min() > 9900


@pytest.mark.parametrize("learner", [pl.TsallisINF(), pl.BARBAR(0.5)])
def test_choices_follow_the_probabilities(make_history, learner):
    history = make_history(learner, [40] * 4, MEANS, np.random.default_rng(0).random(5000))
    object.__setattr__(history, "initial_rounds", 160)
    counts = np.bincount([learner.choose(history, t) for t in range(161, 4161)])
    probabilities = get_probabilities(learner, history, 4161)
    assert probabilities.max() > 1.1 * probabilities.min()
    assert stats.chisquare(counts, 4000 * probabilities).pvalue > 1e-3


def test_barbar_epochs(make_history):
    learner, lam = pl.BARBAR(), 8784.2  # 1024·log(320·16.6096)
    history = make_history(learner, [1, 1], [0, 0], [0.5, 0.5], horizon=10**5)
    probabilities = np.zeros(2)
    assert learner.compute_batch_probabilities(history, 2, 10**5, probabilities) == 17_569
    assert probabilities.tolist() == [0.5, 0.5]
    history.pulls[:] += 8784, 8785
    history.sums[:] += 0.9 * lam, 0.1 * lam
    # The best bound is 0.9 − 1/16, so the gaps are ½ and 0.7375.
    planned = np.array([4 * lam, lam / 0.7375**2])
    round_count = learner.compute_batch_probabilities(history, 17_571, 10**5, probabilities)
    assert round_count * probabilities == pytest.approx(planned, rel=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"learner": "barbar:scale=2", "attack": "zeroing"},
        {"learner": "barbar:scale=2", "attack": "zeroing", "budget": 100},
        {"learner": "barbar:scale=2", "batch_size": 150},
        {"learner": "tsallis-inf", "batch_size": 150},
    ],
)
def test_leaps_keep_the_distributions(options):
    run = {"arms": pl.Bernoulli(MEANS), "horizon": 4000, **options}
    assert find_leap_discrepancy(1000, **run, checkpoints=[500]) is None
    assert not pl.simulate(**run, max_steps=1000, checkpoints=[]).capped.all()


def test_secure_ucb_matches_the_definition():
    arms, horizon = pl.Gaussian(MEANS, 0.3), 3000
    log = pl.record(arms, "secure-ucb:scale=0.002", horizon=horizon)
    level, counts, sums = (
        0.002 * 4 * 0.09 * np.log(horizon),
        np.ones(4),
        log.reward[:4].to_numpy(copy=True),
    )
    for arm, reward in zip(log.arm[4:], log.reward[4:], strict=True):
        means, radii = sums / counts, np.sqrt(3 * level / counts)
        assert arm == (means + np.sqrt(400 * level / counts)).argmax()
        best = (means - radii).argmax()
        lead = max(0, (means - radii)[best] - np.delete(means + radii, best).max())
        if counts[arm] * lead**2 <= 1200 * level:
            counts[arm] += 1
            sums[arm] += reward
    run = pl.simulate(arms, "secure-ucb:scale=0.002", horizon=horizon, trials=1, checkpoints=[])
    assert 100 < run.verifications.item() == counts.sum() < horizon


def test_secure_ucb_learns_only_from_verified_rewards():
    arms, options = pl.Bernoulli([1, 0]), {"horizon": 10**7, "trials": 1, "checkpoints": []}
    clean = pl.simulate(arms, "secure-ucb", **options).iloc[0]
    attacked = pl.simulate(arms, "secure-ucb", "zeroing", **options).iloc[0]
    assert attacked.target_pulls == clean.target_pulls
    # It stops at the first n with n·D² > 1200·log T; the rival's index is then just below.
    level, rival = np.log(1e7), clean.target_pulls
    best = clean.verifications - rival
    lead = 1 - np.sqrt(3 * level / best) - np.sqrt(3 * level / rival)
    assert best * lead**2 == pytest.approx(1200 * level, rel=1e-3)
    assert np.sqrt(400 * level / rival) == pytest.approx(1 + np.sqrt(400 * level / best), rel=1e-3)
