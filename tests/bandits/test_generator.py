import numba
import numpy as np

import poisonlab as pl


@numba.njit
def draw_in_helper(rng):
    return rng.random() + rng.standard_normal()


class MixedDraws(pl.Defence):
    """Replaces each reward by a sum of draws: the inlined ones, and Numba's own."""

    def screen(self, history, t, arm, reward):
        rng = history.rng
        arrays = rng.random(2).sum() + rng.standard_normal(size=2).sum()
        return reward + arrays + rng.exponential() + draw_in_helper(rng)


def test_compiled_draws_are_numpys_bit_for_bit():
    source = np.random.SFC64()
    source.state = source.state | {"state": {"state": np.random.Philox(7).random_raw(16)[12:]}}
    rng, state = np.random.Generator(source), source.state
    options = {"horizon": 10**5, "seed": 7, "trial": 3}
    log = pl.record(pl.Gaussian([0, 0], 1), "ucb", **options)
    assert log.reward.tolist() == rng.standard_normal(10**5).tolist()

    source.state, options["horizon"] = state, 300
    log = pl.record(pl.Gaussian([0, 0], 1), "ucb", defence=MixedDraws(), **options)
    for reward in log.reward:
        clean = rng.standard_normal()
        arrays = rng.random(2).sum() + rng.standard_normal(2).sum()
        assert reward == clean + arrays + rng.exponential() + draw_in_helper.py_func(rng)
