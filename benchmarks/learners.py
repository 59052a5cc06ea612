"""The learners for rewards in [0, 1], beside plain compiled loops of their per-round formulas."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numba import njit

from benchmarks.timing import Comparison, measure_seconds
from poisonlab import Bernoulli, simulate
from poisonlab.array_types import FloatArray

MEANS, HORIZON = np.linspace(0.9, 0.4, 10), 10**6
INSTANCE = "10 Bernoulli arms, 10⁶ rounds"


def run_benchmarks() -> Iterator[Comparison]:
    for attack, label in (("none", "with no attack"), ("zeroing", "under `zeroing`")):
        timings = [_measure_simulation("beta-thompson", attack, leap) for leap in (True, False)]
        job = f"`beta-thompson` {label}, {INSTANCE}"
        yield Comparison(job, timings[0], "`leap=False`", timings[1], goal=20)
    # The plain loops have no engine around them, and only BARBAR can skip rounds.
    cases = [
        ("tsallis-inf", run_tsallis_inf, 1.5),
        ("barbar", run_barbar, 10),
        ("secure-ucb", run_secure_ucb, 1.4),
    ]
    for learner, loop, goal in cases:
        rng = np.random.Generator(np.random.SFC64(0))
        baseline_seconds = measure_seconds(partial(loop, MEANS, HORIZON, rng), repeats=5)
        seconds = _measure_simulation(learner, "none", leap=True)
        yield Comparison(
            f"`{learner}`, {INSTANCE}", seconds, "a plain Numba loop", baseline_seconds, goal
        )


def _measure_simulation(learner: str, attack: str, leap: bool) -> float:
    run = partial(simulate, horizon=HORIZON, trials=1, workers=1, checkpoints=[], leap=leap)
    return measure_seconds(lambda: run(Bernoulli(MEANS.tolist()), learner, attack), repeats=5)


@njit(error_model="numpy")
def draw_arm(weights: FloatArray, total: float, rng: np.random.Generator) -> int:
    remainder = rng.random() * total
    for arm in range(weights.size - 1):
        remainder -= weights[arm]
        if remainder < 0:
            return arm
    return weights.size - 1


@njit(error_model="numpy")
def run_tsallis_inf(means: FloatArray, horizon: int, rng: np.random.Generator) -> FloatArray:
    """Solve for the weights in every round, by Newton's method from the last round's solution."""
    losses, weights, distance = np.zeros(means.size), np.zeros(means.size), 1.0
    for t in range(1, horizon + 1):
        eta, min_loss = 4 / np.sqrt(t), np.inf
        for loss in losses:
            min_loss = min(min_loss, loss)
        while True:
            total = slope = 0.0
            for arm in range(means.size):
                root = 1 / (eta * (losses[arm] - min_loss) / 2 + distance)
                weights[arm], total, slope = root**2, total + root**2, slope + 2 * root**3
            if abs(total - 1) <= 1e-9:
                break
            distance = max(1.0, distance + (total - 1) / slope)
        played = draw_arm(weights, total, rng)
        loss = rng.random() >= means[played]
        for arm in range(means.size):
            baseline = 0.5 * (weights[arm] >= eta**2)
            losses[arm] += baseline + ((loss - baseline) / weights[arm] if arm == played else 0.0)
    return losses


@njit(error_model="numpy")
def run_barbar(means: FloatArray, horizon: int, rng: np.random.Generator) -> FloatArray:
    """Draw every round's arm and reward."""
    lam = 1024 * np.log(8 * means.size / 0.05 * np.log2(horizon))
    gaps, t, min_gap = np.ones(means.size), 0, 1.0
    while t < horizon:
        planned, sums = lam / gaps**2, np.zeros(means.size)
        total = planned.sum()
        for _ in range(min(int(np.ceil(total)), horizon - t)):
            arm = draw_arm(planned, total, rng)
            sums[arm] += rng.random() < means[arm]
        t, min_gap = t + int(np.ceil(total)), min_gap / 2
        gaps = np.maximum(min_gap, (sums / planned - gaps / 16).max() - sums / planned)
    return gaps


@njit(error_model="numpy")
def run_secure_ucb(means: FloatArray, horizon: int, rng: np.random.Generator) -> FloatArray:
    """Compute every arm's index and interval in every round."""
    counts, sums, level = np.ones(means.size), means.copy(), np.log(horizon)
    for _ in range(horizon):
        played, best_index = 0, -np.inf
        best_low = best_high = second_high = -np.inf
        for arm in range(means.size):
            mean, unit = sums[arm] / counts[arm], np.sqrt(level / counts[arm])
            if mean + 20 * unit > best_index:
                played, best_index = arm, mean + 20 * unit
            best_low, high = max(best_low, mean - np.sqrt(3) * unit), mean + np.sqrt(3) * unit
            best_high, second_high = max(best_high, high), max(second_high, min(best_high, high))
        if counts[played] * max(0.0, best_low - second_high) ** 2 <= 1200 * level:
            counts[played] += 1
            sums[played] += rng.random() < means[played]
    return counts
