"""A Python learner on the engine's loop, against a bare Python loop over the same learner."""

from collections.abc import Callable, Iterator

import numpy as np
from river import bandit

from benchmarks.timing import Comparison, measure_seconds
from poisonlab import Gaussian, simulate
from poisonlab.adapters import RiverLearner

MEANS, SIGMA = [1.0, 0.0], 0.1
HORIZON, TRIALS = 10_000, 10


def run_bare_loop(create_policy: Callable[[int], bandit.base.Policy]) -> None:
    arms = list(range(len(MEANS)))
    for trial in range(TRIALS):
        policy, rng = create_policy(trial), np.random.default_rng(trial)
        for _ in range(HORIZON):
            arm = policy.pull(arms)
            policy.update(arm, rng.normal(MEANS[arm], SIGMA))


def run_benchmarks() -> Iterator[Comparison]:
    learner = RiverLearner(bandit.UCB(delta=1))
    yield Comparison(
        "river's UCB as a Python learner, 10 trials of 10⁴ rounds",
        measure_seconds(
            lambda: simulate(Gaussian(MEANS, SIGMA), learner, horizon=HORIZON, trials=TRIALS)
        ),
        "a bare Python loop",
        measure_seconds(lambda: run_bare_loop(lambda seed: bandit.UCB(delta=1, seed=seed))),
        goal=1 / 1.5,
    )
