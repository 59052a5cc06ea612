"""Each learner against a calculation by hand, and its regret when nobody attacks it."""

import pytest

import poisonlab as pl


def test_ucb_index():
    # 0.5 + 3·0.1·√(4.60517/4), then with log 99 = 4.59512 and log 1000 = 6.90776
    assert pl.UCB(0.1).index(0.5, 4, 100) == pytest.approx(0.821895, abs=1e-6)
    assert pl.UCB(0.1, lag=True).index(0.5, 4, 100) == pytest.approx(0.821544, abs=1e-6)
    assert pl.UCB(0.1, horizon=1000).index(0.5, 4, 100) == pytest.approx(0.894239, abs=1e-6)
    assert pl.UCB1().index(0.5, 4, 100) == pytest.approx(2.017427, abs=1e-6)


def test_the_bonus_can_outweigh_the_mean(make_history):
    history = make_history(pl.Greedy(), [100, 1], [0.5, 0.0])
    assert pl.Greedy().choose(history, 102) == 0
    assert pl.UCB(0.1).choose(history, 102) == 1  # 0.5645 against 0.6452
    assert pl.UCB(0.05).choose(history, 102) == 0  # 0.5323 against 0.3226


@pytest.mark.parametrize(("draws", "arm"), [([0.11], 1), ([0.09, 0.1], 0), ([0.09, 0.7], 2)])
def test_epsilon_greedy_explores_any_arm_with_probability_one_over_t(make_history, draws, arm):
    learner = pl.EpsilonGreedy()
    assert learner.choose(make_history(learner, [3, 3, 3], [0, 1, 0], draws), 10) == arm


def test_the_samplers_differ_as_their_formulas_do(make_history):
    # Textbook: 0.05 against 0 + 0.1·1. Paper: 0.05/0.01 against 0 + 0.1·z, so z must pass 50.
    for learner, z, arm in [
        (pl.Thompson(0.1), 1, 1),
        (pl.Thompson(0.1), 0.4, 0),
        (pl.ThompsonPaper(0.1), 49, 0),
        (pl.ThompsonPaper(0.1), 51, 1),
    ]:
        assert learner.choose(make_history(learner, [4, 1], [0.05, 0], [0, z]), 6) == arm


def test_the_authors_sampler_uses_the_last_arms_count(make_history):
    learner = pl.ThompsonAuthors(0.1)
    for last, arm in [(0, 0), (1, 1)]:  # z = 51 is halved by arm 0's four pulls.
        history = make_history(learner, [4, 1], [0.05, 0], [0, 51])
        learner.update(history, 5, last, 0.0)
        assert learner.choose(history, 6) == arm


@pytest.mark.parametrize(("corruption", "pulls"), [(0, 46), (10, 81)])
def test_elimination_drops_an_arm_when_the_widths_part(corruption, pulls):
    # The least n with 1 > 2(√(11.2898/n) + C/n).
    learner = pl.Elimination(corruption)
    runs = pl.simulate(pl.Bernoulli([1, 0]), learner, horizon=1000, trials=1, checkpoints=[])
    assert runs.target_pulls.item() == pulls


@pytest.mark.parametrize(
    "name", [n for n, c in pl.Learner.get_registry().items() if c.is_built_in() and not c.holds_gil]
)
def test_regret_is_sublinear_without_an_attack(name):
    runs = pl.simulate(pl.Bernoulli([0.9, 0.2]), name, horizon=10**6, trials=5, checkpoints=[10**4])
    early, late = (runs.regret / runs.t).groupby(runs.t).median()
    assert late < early / 4
