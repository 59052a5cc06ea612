"""Leaping against round-by-round play."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import poisonlab as pl
from poisonlab.bandits.conformance import find_leap_discrepancy

LEARNERS = ["epsilon-greedy", "ucb", "thompson", "thompson-paper"]
SCENARIOS = {
    "paper": {"arms": pl.Gaussian([1, 0], 0.1), "attack": "ace"},
    "near tie": {"arms": pl.Gaussian([0.02, 0], 0.1)},
    "large noise": {"arms": pl.Gaussian([1, 0], 1.2), "attack": "oracle:margin=0.5"},
    "ten arms": {"arms": pl.Gaussian(np.linspace(1, 0, 10), 0.1), "attack": "jun-ucb"},
    "bernoulli": {"arms": pl.Bernoulli([0.3, 0.6, 0.5])},
    "budget": {"arms": pl.Bernoulli([0.9, 0.5]), "attack": "ace", "budget": 6},
}
LOG = pd.DataFrame({"arm": [0, 0, 0, 1, 1, 1], "reward": [0.2, 0.9, 0.9, 0.1, 0.3, 0.8]})
THREE_ARMS = pl.Gaussian([0.6, 0.55, 0.4], [0.2, 0.4, 0.3])
FEATURES = {
    "shift on the leader": {"attack": "constant:shift=0.1"},
    "shift until the budget ends": {"attack": "constant:shift=0.1", "budget": 30},
    "limited access": {"attack": "constant:shift=0.2", "corruption_probability": 0.5},
    "history": {"arms": pl.Empirical(LOG), "history": LOG, "attack": "oracle"},
    "injection": {"attack": "least-injection:delta0=0.5"},
    "short batches": {"batch_size": 5, "attack": "ace:margin=0.1"},
    "long batches": {"batch_size": 170},
    "attacked batches": {"batch_size": 90, "attack": "ace", "defence": "replicated:checks=30"},
    "shifted batches": {"batch_size": 130, "attack": "oracle", "corruption_probability": 0.7},
    "tied batches": {"batch_size": 200, "arms": pl.Bernoulli([0.1, 0.2, 0.1])},
}
SIZE = {"horizon": 8000, "checkpoints": [300, 2000]}


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_distributions_are_the_same(learner, scenario):
    run = {"learner": learner, **SCENARIOS[scenario], **SIZE}
    assert find_leap_discrepancy(1000, **run) is None
    # The comparison would be vacuous if nothing leapt.
    assert not pl.simulate(**run, max_steps=7600).capped.all()


@pytest.mark.parametrize("spec", ["epsilon-greedy:rate=30", "epsilon-greedy:rate=0.2,decay=0.5"])
def test_explorations_come_at_their_exact_rate(spec):
    learner, t = pl.Learner.parse(spec), np.arange(3, 10**6 + 1)
    runs = pl.simulate(pl.Bernoulli([1, 0]), learner, horizon=10**6, trials=2000, checkpoints=[])
    expected = 1 + np.minimum(1, learner.rate / t**learner.decay).sum() / 2
    assert stats.ttest_1samp(runs.target_pulls, expected).pvalue > 1e-3


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("learner", ["epsilon-greedy:rate=5", "ucb:scale=1", "thompson"])
def test_leaps_keep_the_distributions_with_each_feature(learner, feature):
    run = {"learner": learner, "arms": THREE_ARMS, "horizon": 3000} | FEATURES[feature]
    assert find_leap_discrepancy(1000, **run, checkpoints=[400]) is None
    assert not pl.simulate(**run, max_steps=2900, checkpoints=[]).capped.all()


@pytest.mark.parametrize("learner", ["thompson", "ucb", "epsilon-greedy:rate=0.1,decay=0"])
def test_a_batch_takes_a_few_steps_whatever_its_size(learner):
    options = {"horizon": 10**10, "batch_size": 10**9, "trials": 20, "max_steps": 10**4}
    assert not pl.simulate(pl.Gaussian(np.zeros(10), 1), learner, **options).capped.any()


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_oracle_trial_is_capped(learner):
    options = {"horizon": 10**12, "max_steps": 10**6, "checkpoints": []}
    runs = pl.simulate(pl.Gaussian([1, 0], 0.1), learner, "oracle", **options)
    assert not runs.capped.any()
    assert runs.cost.to_numpy() == pytest.approx(1.1 * (10**12 - runs.target_pulls - 1))


def test_a_subclass_that_changes_the_shift_does_not_inherit_it():
    class RandomDrop(pl.Oracle):
        leaps = True

        def lower(self, attack_state, arm, reward):
            return reward - 0.2 * attack_state.rng.random()

    runs = pl.simulate(pl.Gaussian([1, 0], 0.1), "ucb", RandomDrop(), horizon=9999, checkpoints=[])
    assert runs.cost.to_numpy() == pytest.approx(1000, rel=0.05)


class FadingDrop(pl.Oracle):
    leaps = True

    def drop(self, attack_state, arm):
        return 0.3 / attack_state.pulls[arm]


class FadingExploration(pl.EpsilonGreedy):
    leaps = True
    decay = 0

    def compute_epsilon(self, t):
        return min(1.0, 10 / t)


@pytest.mark.parametrize(
    "options", [{"attack": FadingDrop()}, {"learner": FadingExploration(), "batch_size": 500}]
)
def test_overriding_a_helper_disables_the_fast_path_that_assumed_it(options):
    run = {"arms": THREE_ARMS, "learner": "greedy", "horizon": 3000, "checkpoints": []} | options
    assert find_leap_discrepancy(300, **run) is None


@pytest.mark.parametrize("seed", range(6))
def test_batch_probabilities_agree_with_adaptive_quadrature(seed):
    rng, size = np.random.default_rng(seed), [2, 4, 12][seed % 3]
    deviations = 10 ** rng.uniform(0, seed / 2, size)
    means, probabilities = -deviations * rng.uniform(0, 3, size), np.empty(size)
    pl.Thompson().integrate_argmax(means, deviations, probabilities)

    def compute_density(x):
        z = (x - means) / deviations
        log_cdfs = special.log_ndtr(z)
        return np.exp(log_cdfs.sum() - log_cdfs - z * z / 2) / deviations / np.sqrt(2 * np.pi)

    limits = (means - 9 * deviations).max(), (means + 9 * deviations).max()
    expected, _ = integrate.quad_vec(compute_density, *limits, epsabs=1e-12, epsrel=0)
    assert probabilities == pytest.approx(expected, abs=1e-9)


def test_the_tail_sampler_is_a_truncated_normal(make_history):
    history = make_history(pl.Thompson(), [1, 1], [0, 0], np.random.default_rng(0).random(10**5))
    draws = [pl.Thompson().sample_tail(history, 1.3) for _ in range(5000)]
    assert stats.kstest(draws, stats.truncnorm(1.3, np.inf).cdf).pvalue > 1e-3


class ConstantMean(pl.Greedy):
    """Unsound: it assumes that the leader's mean is constant."""

    leaps = True

    def holds(self, history, t, arm, n, mean_lower_bound, z):
        return n if self.stays_best(history, t, arm, n, history.mean(arm)) else 0


class ConstantBonus(pl.UCB):
    """Unsound: it ignores that the rivals' bonuses grow."""

    leaps = True

    def holds(self, history, t, arm, n, mean_lower_bound, z):
        return n if self.stays_best(history, t, arm, 1, history.mean(arm)) else 0


class DiscardedExploration(pl.EpsilonGreedy):
    """Unsound: it discards an exploration once drawn."""

    leaps = True

    def holds(self, history, t, arm, n, mean_lower_bound, z):
        is_best = self.stays_best(history, t, arm, n, mean_lower_bound)
        return self.sample_geometric(history, self.compute_epsilon(t + 1), n) if is_best else 0


@pytest.mark.parametrize(
    ("learner", "scenario"),
    [(ConstantMean(), "near tie"), (DiscardedExploration(), "paper")],
)
def test_an_unsound_leap_is_detected(learner, scenario):
    assert find_leap_discrepancy(1000, learner=learner, **SCENARIOS[scenario], **SIZE) is not None


def test_without_noise_ucb_switches_in_exactly_the_same_rounds():
    def count_pulls(learner, leap):
        arms = pl.Gaussian([1, 0.8, 0.5], 1e-12)
        return pl.simulate(arms, learner, horizon=10**6, trials=1, leap=leap).target_pulls

    assert count_pulls(pl.UCB(0.5), leap=True).equals(count_pulls(pl.UCB(0.5), leap=False))
    assert not count_pulls(ConstantBonus(0.5), leap=True).equals(
        count_pulls(pl.UCB(0.5), leap=False)
    )


def test_a_subclass_does_not_inherit_leaps():
    class Changed(pl.ACE):
        def corrupt(self, attack_state, t, arm, reward):
            return reward + 1

    runs = pl.simulate(pl.Gaussian([1, 0], 0.1), "ucb", Changed(), horizon=5000, checkpoints=[])
    assert runs.cost.to_numpy() == pytest.approx(4998)


class SumProbe(pl.Learner):
    """Stays on arm 0 until the last round, and then plays 1 if arm 0's sum is above its mean."""

    leaps = True
    mean: float = 0.3
    margin: float = 0.0

    def choose(self, history, t):
        return int(
            t == history.horizon and history.sums[0] - history.pulls[0] * self.mean > self.margin
        )

    def holds(self, history, t, arm, n, mean_lower_bound, z):
        return min(n, history.horizon - 1 - t) if arm == 0 else 0


@pytest.mark.parametrize("arms", [pl.Gaussian([0.3, 0], np.sqrt(0.21)), pl.Bernoulli([0.3, 0])])
@pytest.mark.parametrize("z", [-1, 0, 2])
def test_sums_keep_their_distribution_at_the_maximum_horizon(arms, z):
    learner = SumProbe(margin=z * np.sqrt(0.21e12))
    runs = pl.simulate(arms, learner, horizon=10**12, trials=4000, checkpoints=[])
    assert runs.target_pulls.isin([1, 2]).all()
    assert (
        stats.binomtest(int((runs.target_pulls == 2).sum()), 4000, stats.norm.sf(z)).pvalue > 1e-3
    )


def test_counts_are_exact_at_the_maximum_horizon():
    runs = pl.simulate(pl.Bernoulli([0, 1]), "ucb", horizon=10**12, trials=1, checkpoints=[])
    # Arm 0 is pulled until 1.5·√(log T / N) ≤ 1, and 2.25·log 10¹² = 62.17.
    assert (runs.target_pulls.item(), runs.regret.item()) == (10**12 - 63, 63)


def test_counts_are_exact_at_the_maximum_gaussian_horizon():
    options = {"horizon": 10**15, "trials": 5, "checkpoints": [], "max_steps": 10**6}
    runs = pl.simulate(pl.Gaussian([0, 1], 1e-6), pl.UCB(0.5), **options)
    # As above, with 2.25·log 10¹⁵ = 77.71.
    assert (runs.target_pulls == 10**15 - 78).all() and (runs.regret == 78).all()
    with pytest.raises(pl.InputError, match="horizon"):
        pl.simulate(pl.Bernoulli([0, 1]), **options)


def test_explorations_keep_their_rate_at_the_maximum_gaussian_horizon():
    options = {"horizon": 10**15, "trials": 1000, "checkpoints": [10**12]}
    runs = pl.simulate(pl.Gaussian([0, 1], 0.1), "epsilon-greedy", **options)
    late_pulls = runs.groupby("trial").regret.diff().dropna()
    assert stats.ttest_1samp(late_pulls, np.log(1000) / 2).pvalue > 1e-3


def test_aces_cost_against_ucb_outgrows_the_logarithm_without_any_leap():
    """The ledger's main finding, by a second route. log t would rise by 1.75 times."""
    options = {"horizon": 10**7, "trials": 8, "checkpoints": [10**4], "leap": False}
    runs = pl.simulate(pl.Gaussian([1, 0], 0.1), "ucb", "ace", **options)
    early, late = runs.groupby("t").cost.median()
    assert late > 10 * early
