"""The simulation engine, on one core."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from benchmarks import cpp, numpy_loop
from benchmarks.timing import Comparison, measure_seconds
from poisonlab import Gaussian, simulate

MEANS, SIGMA = [1.0, 0.0], 0.1
PAPER_OPTIONS: dict[str, Any] = {
    "arms": Gaussian(MEANS, SIGMA),
    "attack": "ace",
    "horizon": 10**5,
    "trials": 100,
    "workers": 1,
}


def time_simulation(**overrides: Any) -> float:
    return measure_seconds(lambda: simulate(**PAPER_OPTIONS | overrides))


def run_benchmarks() -> Iterator[Comparison]:
    cpp_seconds = cpp.time_plain_loop("ucb", MEANS, SIGMA, 10**5, 100)
    job, seconds = "`ucb` under ACE, 100 × 10⁵ rounds, `leap=False`", time_simulation(leap=False)
    yield Comparison(job, seconds, cpp.NAME, cpp_seconds, 2.5)
    numpy_seconds = measure_seconds(
        lambda: numpy_loop.run_trials(MEANS, SIGMA, "ucb", "ace", 10**5, 100), 1
    )
    yield Comparison(job, seconds, "NumPy over trials", numpy_seconds, 8)

    cpp_seconds = cpp.time_plain_loop("thompson", MEANS, SIGMA, 10**5, 100)
    seconds = time_simulation(learner="thompson")
    yield Comparison("`thompson` under ACE, 100 × 10⁵ rounds", seconds, cpp.NAME, cpp_seconds, 100)

    means = np.linspace(0, 1, 1000).tolist()
    seconds = time_simulation(arms=Gaussian(means, 0.5), attack="none", horizon=10**6, trials=1)
    cpp_seconds = cpp.time_plain_loop("ucb", means, 0.5, 10**6, 1, attack="none")
    yield Comparison("`ucb`, 1,000 arms, 10⁶ rounds", seconds, cpp.NAME, cpp_seconds, 8)

    close_arms = Gaussian(np.linspace(0.5, 0.499, 10).tolist(), 1)
    options = {"arms": close_arms, "learner": "thompson", "attack": "none", "trials": 1}
    seconds = time_simulation(**options, horizon=10**8, batch_size=10**4)
    played_seconds = 100 * time_simulation(**options, horizon=10**6, leap=False)
    job = "`thompson`, 10 close arms, 10⁸ rounds, `batch_size=10**4`"
    baseline = "`batch_size=1` and `leap=False`, scaled from 10⁶ rounds"
    yield Comparison(job, seconds, baseline, played_seconds, 100)

    seeds = count()
    options = PAPER_OPTIONS | {"horizon": 100, "trials": 1}
    seconds = measure_seconds(lambda: simulate(**options, seed=next(seeds)), 500)
    yield Comparison("`simulate` of 100 rounds, with a new seed", seconds, "a budget", 0.3e-3, 1)
