import numpy as np
import pytest
from scipy import stats

import poisonlab as pl
from poisonlab.bandits.ties import TieBreaker


def test_tied_scores_are_selected_equally_often():
    ties, scores = TieBreaker(np.random.default_rng(0), True), np.array([1, 3, 3, 0, 3, 9.0])
    counts = np.bincount([ties.select_largest(scores, 5) for _ in range(3000)])
    assert counts[[0, 3]].sum() == 0
    assert stats.chisquare(counts[[1, 2, 4]]).pvalue > 1e-3


def test_first_gives_ties_to_the_lowest_arm():
    log = pl.record(pl.Bernoulli([0, 1, 1]), "greedy", horizon=8, ties="first")
    assert log.arm.tolist() == [0, 1, 2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("learner", ["greedy", "epsilon-greedy", "ucb1", "secure-ucb"])
def test_regret_does_not_depend_on_the_order_of_the_arms(learner, batch_size):
    options = {"horizon": 400, "trials": 1500, "checkpoints": [], "batch_size": batch_size}
    first, last = (
        pl.simulate(pl.Bernoulli(means), learner, seed=seed, **options).regret
        for seed, means in enumerate([[0.1, 0.05, 0.05], [0.05, 0.05, 0.1]])
    )
    assert stats.ks_2samp(first.round(6), last.round(6)).pvalue > 1e-3


def test_a_leap_does_not_skip_ties():
    runs = pl.simulate(pl.Bernoulli([1, 1]), "greedy", horizon=10**4, checkpoints=[])
    assert stats.kstest(runs.target_pulls, stats.norm(5000, 50).cdf).pvalue > 1e-3


def test_a_run_without_ties_does_not_depend_on_the_rule():
    arms = pl.Gaussian([1, 0.8, 0], 0.3)
    assert pl.simulate(arms, horizon=999).equals(pl.simulate(arms, horizon=999, ties="first"))
