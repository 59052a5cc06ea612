from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

from poisonlab.bandits.base import Learner
from poisonlab.offline.choice import compute_arm_probabilities, compute_choice_probability
from poisonlab.offline.rules import make_choice_rule

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def compute_probabilities(spec, means, pulls):
    means, pulls = np.atleast_2d(means, pulls)
    return compute_arm_probabilities(make_choice_rule(Learner.parse(spec), pulls), means, pulls)


def test_epsilon_greedy_explores_and_shares_ties_equally():
    actual = compute_probabilities("epsilon-greedy", [0.2, 0.5, 0.5], [3, 3, 3])[0]
    assert actual == pytest.approx([1 / 30, 0.45 + 1 / 30, 0.45 + 1 / 30])


def test_ucb_uses_the_log_of_the_next_round_unless_it_lags():
    # The second arm's bonus is ahead by √(2 log t)/2: 0.897 at t = 5, and 0.947 at t = 6.
    means, pulls = np.array([[0.92, 0.0]]), np.array([[4, 1]])
    assert compute_choice_probability(Learner.parse("ucb1"), means, pulls, 1) == [1]
    assert compute_choice_probability(Learner.parse("ucb1:lag=true"), means, pulls, 1) == [0]


def test_two_gaussian_arms_follow_the_normal_law_of_their_difference():
    rng = np.random.default_rng(0)
    pulls = (10 ** rng.uniform(0, 9, (500, 2))).astype(int)
    z = rng.normal(0, 3, 500)
    means = np.column_stack([z * np.sqrt((1 / pulls).sum(axis=1)), np.zeros(500)]) + 100
    actual = compute_probabilities("thompson:sigma=1", means, pulls)[:, 0]
    assert actual == pytest.approx(special.ndtr(z), abs=1e-8)


@pytest.mark.parametrize("spec", ["thompson:sigma=1", "beta-thompson"])
@pytest.mark.parametrize("arms", [2, 30, 5000])
def test_identical_arms_are_equally_likely(spec, arms):
    actual = compute_probabilities(spec, np.zeros(arms), np.full(arms, 20))[0]
    assert actual == pytest.approx(np.full(arms, 1 / arms), rel=1e-6)


@pytest.mark.parametrize("prior", [0.5, 1.0, 3.0])
@pytest.mark.parametrize("seed", range(5))
def test_beta_arms_match_adaptive_quadrature(prior, seed):
    rng = np.random.default_rng(seed)
    pulls = (10 ** rng.uniform(0, 2 * seed + 1, 4)).astype(int)
    successes = rng.binomial(pulls, 0.1)
    a, b = prior + successes, prior + pulls - successes

    def compute_rival_cdf(q):
        return special.betainc(a[1:], b[1:], special.betaincinv(a[0], b[0], q)).prod()

    steps = stats.beta.ppf([[1e-9], [0.5], [1 - 1e-9]], a[1:], b[1:])
    edges = np.unique([0, 1, *special.betainc(a[0], b[0], steps).round(12).ravel()])
    expected = sum(integrate.quad(compute_rival_cdf, *panel)[0] for panel in pairwise(edges))
    actual = compute_probabilities(
        f"beta-thompson:alpha={prior},beta={prior}", successes / pulls, pulls
    )[0]
    assert actual[0] == pytest.approx(expected, abs=1e-6)
    assert actual.sum() == pytest.approx(1, abs=1e-6)
