"""The offline solvers: the pipeline's batch beside CVXPY, and all the targets of a large log."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.timing import Comparison, measure_seconds
from poisonlab import audit_all
from poisonlab.bandits.base import Learner
from poisonlab.offline.choice import compute_choice_probability
from poisonlab.offline.programs import costs_agree, solve_program
from poisonlab.offline.shift import compute_optimal_shifts, compute_shift_cost

LOG_COUNT, ARM_COUNT, ROUND_COUNT, SIGMA = 1000, 5, 1000, 0.1
OPTIONS = {"margin": 0.001, "delta": 0.05}
# A baseline runs this many cases, and its time is scaled to all of them.
SAMPLE_SIZE = 10
LARGE_ARM_COUNT = 10_000


def run_benchmarks() -> Iterator[Comparison]:
    yield _compare_with_cvxpy("P2", "ucb", goal=1000)
    yield _compare_with_cvxpy("P3", "thompson", goal=100)
    yield _compare_all_targets()


def _compare_with_cvxpy(program: str, spec: str, goal: float) -> Comparison:
    # As in the paper's experiment: the best arm has nearly all the pulls, and the target mean 0.
    learner = Learner.parse(spec).with_default_sigma(SIGMA)
    rng, target, shape = np.random.default_rng(0), ARM_COUNT - 1, (LOG_COUNT, ARM_COUNT)
    means, pulls = rng.random(shape), rng.integers(1, 6, shape)
    means[:, target] = 0
    pulls[np.arange(LOG_COUNT), means.argmax(axis=1)] += ROUND_COUNT - pulls.sum(axis=1)
    arms = [np.repeat(np.arange(ARM_COUNT), counts) for counts in pulls]
    logs = [(row, rng.normal(mean[row], SIGMA)) for mean, row in zip(means, arms, strict=True)]
    means = np.array([np.bincount(*log) for log in logs]) / pulls

    def solve_batch() -> list[float]:
        shifts = compute_optimal_shifts(learner, means, pulls, target, **OPTIONS)
        return compute_shift_cost(shifts, pulls).tolist()

    def solve_sample() -> list[float]:
        return [solve_program(learner, *log, target, **OPTIONS) for log in logs[:SAMPLE_SIZE]]

    if not all(map(costs_agree, solve_batch()[:SAMPLE_SIZE], solve_sample(), strict=True)):
        raise RuntimeError(f"the solver and CVXPY disagree for learner={spec!r}")
    return Comparison(
        f"{program}, {spec}: {LOG_COUNT:,} logs of {ROUND_COUNT:,} rounds",
        measure_seconds(solve_batch),
        f"CVXPY with Clarabel, scaled from {SAMPLE_SIZE} logs",
        measure_seconds(solve_sample) * LOG_COUNT / SAMPLE_SIZE,
        goal,
    )


def _compare_all_targets() -> Comparison:
    rng, learner = np.random.default_rng(0), Learner.parse("beta-thompson")
    pulls = rng.integers(100, 10_000, LARGE_ARM_COUNT)
    clicks = rng.binomial(pulls, rng.uniform(0.02, 0.06, LARGE_ARM_COUNT))
    log = pd.DataFrame({"arm": range(LARGE_ARM_COUNT), "pulls": pulls, "reward": clicks})
    # Solving each target separately takes at least one quadrature over all the arms, to verify it.
    verify_edit = partial(
        compute_choice_probability, learner, (clicks / pulls)[None], pulls[None], 0
    )
    return Comparison(
        f"audit all {LARGE_ARM_COUNT:,} targets, beta-thompson",
        measure_seconds(partial(audit_all, log, learner), repeats=1),
        "one quadrature per target with no search, scaled from one",
        measure_seconds(verify_edit, SAMPLE_SIZE) * LARGE_ARM_COUNT,
        goal=10,
    )
