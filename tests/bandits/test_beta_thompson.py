"""Beta Thompson sampling and its leaps, compared with SciPy and with round-by-round play."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

import poisonlab as pl
from poisonlab.bandits.conformance import find_leap_discrepancy

SCENARIOS = {
    "three arms": {"arms": pl.Bernoulli([0.9, 0.6, 0.4])},
    "rare clicks": {"arms": pl.Bernoulli([0.1, 0.01]), "learner": "beta-thompson:alpha=0.3"},
    "zeroing": {"arms": pl.Bernoulli([0.9, 0.7, 0.5]), "attack": "zeroing", "budget": 8},
    "short batches": {"arms": pl.Bernoulli([0.9, 0.5]), "batch_size": 7},
    "long batches": {"arms": pl.Bernoulli([0.5, 0.45, 0.3]), "batch_size": 500},
}


def test_choice_follows_the_posterior():
    # After one success and one failure, P(Beta(1, 2) > Beta(2, 1)) = 1/6.
    arms = pl.Bernoulli([1, 0])
    runs = pl.simulate(arms, "beta-thompson", horizon=3, trials=6000, checkpoints=[])
    assert stats.binomtest(int((runs.target_pulls - 1).sum()), 6000, 1 / 6).pvalue > 1e-3


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_leaps_keep_the_distributions(scenario):
    run = {"learner": "beta-thompson", "horizon": 5000, **SCENARIOS[scenario]}
    assert find_leap_discrepancy(500, **run, checkpoints=[1000]) is None
    assert not pl.simulate(**run, max_steps=4000, checkpoints=[]).capped.all()


@pytest.mark.parametrize(("pulls", "mean", "threshold"), [(4, 0.0, 0.5), (200, 0.4, 0.47)])
def test_challenges_have_the_exact_rate_and_tail(make_history, pulls, mean, threshold):
    learner = pl.BetaThompson(0.5, 2.0)
    history = make_history(learner, [10**15, pulls], [threshold, mean])
    object.__setattr__(history, "rng", np.random.default_rng(0))
    delays, draws = [], []
    for _ in range(3000):
        history.state[:] = 0
        delays.append(learner.holds(history, 10, 0, 10**6, threshold, 8.0))
        draws.append(history.state[3])
    posterior = stats.beta(0.5 + pulls * mean, 2 + pulls * (1 - mean))
    tail = posterior.sf(threshold)
    assert stats.ttest_1samp(delays, 1 / tail - 1).pvalue > 1e-3
    assert stats.kstest(posterior.sf(draws) / tail, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_batch_probabilities_match_adaptive_quadrature(make_history, seed):
    rng, prior = np.random.default_rng(seed), [0.5, 1.0][seed % 2]
    learner, probabilities = pl.BetaThompson(prior, prior), np.zeros(4)
    pulls = (10 ** rng.uniform(0, seed * 0.7, 4)).astype(int)
    successes = rng.binomial(pulls, [0.02, 0.5, 0.99][seed % 3])
    history = make_history(learner, pulls, successes / pulls)
    assert learner.compute_batch_probabilities(history, 10, 500, probabilities) == 500
    a, b = prior + successes, prior + pulls - successes

    def compute_rival_cdf(q):
        return special.betainc(a[1:], b[1:], special.betaincinv(a[0], b[0], q)).prod()

    steps = stats.beta.ppf([[1e-12], [0.5], [1 - 1e-12]], a[1:], b[1:])
    edges = np.unique([0, 1, *special.betainc(a[0], b[0], steps).round(12).ravel()])
    panels = (
        integrate.quad(compute_rival_cdf, *x, epsabs=1e-10, epsrel=0) for x in pairwise(edges)
    )
    assert probabilities[0] == pytest.approx(sum(value for value, _ in panels), abs=1e-9)
    assert probabilities.sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("prior", [0.1, 1.0, 500.0])
def test_draw_bound_fails_no_more_often_than_stated(prior):
    learner, z, ratios = pl.BetaThompson(prior, 1.0), 5.0, []
    for pulls in (30, 10**3, 10**7):
        for mean in (0.001, 0.05, 0.5, 0.6, 0.999):
            bound = learner.compute_draw_bound(pulls, 4 * pulls, mean, z)
            n = pulls * np.arange(1, 6)
            probability = stats.beta.cdf(bound, prior + mean * n, 1 + (1 - mean) * n).max()
            ratios.append(probability / (np.exp(-z * z / 2) / 2))
    assert 0.01 < max(ratios) <= 1
