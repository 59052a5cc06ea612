from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import poisonlab as pl
from poisonlab.bandits.rewards import make_reward_model

LOG = pd.DataFrame({"arm": [*"bbbbaaa"], "reward": [5.0, 1.0, 1.0, 2.0, 0.0, 3.0, 3.0]})


class CappedGaussian(pl.Gaussian):
    leaps = True  # Not enough: the inherited `draw_total` does not know this `draw`.

    def draw(self, rng, mean):
        return min(mean + self.sigma * rng.standard_normal(), 1.0)


class Uniform(pl.RewardModel):
    name = "uniform"
    sigma: float = 0.5

    def draw(self, rng, mean):
        return mean + self.sigma * (2 * rng.random() - 1)


def draw_rewards(arms, count):
    log = pl.record(arms, "epsilon-greedy:decay=0", horizon=count)
    return [rewards for _, rewards in log.groupby("arm").reward]


def test_each_gaussian_arm_has_its_own_sigma():
    arms = pl.Gaussian([1, 0], [0.1, 0.5])
    for rewards, mean, sigma in zip(draw_rewards(arms, 4000), arms.means, arms.sigma, strict=True):
        assert stats.kstest(rewards, stats.norm(mean, sigma).cdf).pvalue > 1e-3
    assert pl.simulate(arms, horizon=99).equals(pl.simulate(arms, "ucb:sigma=0.5", horizon=99))


def test_empirical_arms_resample_their_logged_rewards():
    arms = pl.Empirical(LOG)
    assert (arms.labels, arms.means, arms.sigma) == (("a", "b"), (2.0, 2.25), 2.5)
    counts = draw_rewards(arms, 8000)[1].value_counts().sort_index()
    assert counts.index.tolist() == [1, 2, 5]
    assert stats.chisquare(counts, counts.sum() * np.array([0.5, 0.25, 0.25])).pvalue > 1e-3


@pytest.mark.parametrize("count", [7, 300])
def test_an_empirical_total_is_distributed_as_a_sum_of_rewards(count):
    arms, rng = pl.Empirical(LOG), np.random.default_rng(0)
    totals = [arms.draw_total_for_arm(rng, 1, 2.25, count) for _ in range(3000)]
    expected = rng.choice([5.0, 1.0, 1.0, 2.0], (3000, count)).sum(axis=1)
    assert stats.ks_2samp(totals, expected).pvalue > 1e-3


@pytest.mark.parametrize(
    "arms",
    [
        CappedGaussian([1.2, 0.9], 0.1),
        pl.Gaussian([0.1, 0.1], 1e-20),
        pl.Gaussian([1e15 + 1, 1e15], 0.1),
    ],
)
def test_arms_whose_sums_cannot_be_drawn_do_not_leap(arms):
    leapt, played = (
        pl.simulate(arms, horizon=10**5, trials=3, leap=leap) for leap in (True, False)
    )
    assert leapt.equals(played)
    assert ("resolution" in leapt.attrs.get("caveat", "")) == (type(arms) is pl.Gaussian)


def test_noiseless_arms_with_clear_gaps_still_leap():
    runs = pl.simulate(pl.Gaussian([1, 0], 1e-30), horizon=10**12, trials=1, max_steps=500)
    assert not runs.capped.any() and not runs.attrs


def test_a_plugin_model_has_parameters_and_a_spec():
    arms = make_reward_model("uniform:sigma=0.25", [1, 0])
    assert arms == Uniform([1, 0], sigma=0.25)
    assert stats.kstest(draw_rewards(arms, 2000)[0], stats.uniform(0.75, 0.5).cdf).pvalue > 1e-3


def test_a_reward_outside_the_declared_support_is_reported():
    @dataclass(frozen=True)
    class Overflowing(pl.RewardModel):
        support = (0, 1)

        def draw(self, rng, mean):
            return mean + 1

    with pytest.raises(pl.InputError, match=r"draw\(\) returned 1.5 at t=1"):
        pl.simulate(Overflowing([0.5, 0.2]), horizon=10)


@pytest.mark.parametrize(
    ("build_arms", "message"),
    [
        (lambda: pl.Gaussian([1], 1), "expected 2 to"),
        (lambda: pl.Gaussian([1, np.nan], 1), "each of means"),
        (lambda: pl.Gaussian([1, 0], 0), "sigma must be"),
        (lambda: pl.Gaussian([1, 0], [1, 2, 3]), "one number, or 2 numbers"),
        (lambda: pl.Gaussian([1, 0], {1: 0.1, 2: 0.2}), "sigma must be a list"),
        (lambda: pl.Gaussian(1, 1), "means must be a list"),
        (lambda: pl.Bernoulli([0.5, 1.1]), "from 0 to 1"),
        (lambda: pl.Bernoulli({0: 0.9, 1: 0.4}), "means must be a list"),
        (lambda: pl.Bernoulli({0.9, 0.4}), "means must be a list"),
        (lambda: pl.Bernoulli(pd.DataFrame([[0.9, 0.4]])), "means must be a list"),
        (lambda: pl.Empirical(LOG[:4]), "log has 1 arms"),
        (lambda: pl.Empirical(LOG.assign(reward="high")), "reward='high' in row 0"),
        (lambda: pl.Empirical([1, 2]), "log must be a DataFrame"),
        (lambda: CappedGaussian([1, 0], [1, 2]), "sigma must be"),
        (lambda: make_reward_model("bernoulli", [1, 0], 0.1), "sigma does not apply"),
        (lambda: make_reward_model("gaussian", [1, 0]), "no sigma"),
        (lambda: make_reward_model("gausian"), "did you mean 'gaussian'"),
        (lambda: pl.simulate(pl.RewardModel([1, 0]), horizon=9), "sigma, the noise"),
    ],
)
def test_invalid_arms_are_rejected(build_arms, message):
    with pytest.raises(pl.InputError, match=message):
        build_arms()


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        (["a", "b", "c"], str),
        ([1, 2, 3], int),
        (["0", "10", "2"], str),
        ([0, 1, 2], pd.CategoricalDtype([2, 1, 0, 7])),
    ],
)
def test_the_target_and_the_history_use_the_labels_of_empirical_arms(labels, dtype):
    numbered = pd.DataFrame({"arm": [2, 0, 1, 1, 0, 2], "reward": [0.1, 0.9, 0.5, 0.6, 0.7, 0.3]})
    labelled = numbered.assign(arm=numbered.arm.map(labels.__getitem__).astype(dtype))
    options = {"attack": "ace", "horizon": 200, "trials": 3}
    expected = pl.simulate(pl.Empirical(numbered), target=1, history=numbered, **options)
    for history in (labelled, numbered):
        actual = pl.simulate(pl.Empirical(labelled), target=labels[1], history=history, **options)
        assert actual.equals(expected)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG, {"target": "c"}, r"one of the labels \('a', 'b'\), not 'c'"),
        (LOG.assign(arm=[1, 1, 1, 1, 2, 2, 2]), {"target": 0}, r"labels \(1, 2\), not 0"),
        (LOG, {"history": LOG.replace("a", "c")}, r"arm='c' in row 4; expected one of \('a', 'b'"),
        (LOG, {"history": LOG[:4]}, "no row with arm='a'"),
        (LOG.replace("a", 1), {}, "all numbers or all text"),
        (LOG.assign(reward=1j), {}, "reward=1j in row 0"),
    ],
)
def test_an_unknown_label_or_an_invalid_log_is_rejected(log, options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.simulate(pl.Empirical(log), horizon=9, **options)
