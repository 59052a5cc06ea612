"""The paper's experiment in NumPy, vectorised over trials.

It shares no code with the package, so the tests also use it as an independent route.
"""

import numpy as np
from numpy.typing import NDArray


def run_trials(
    means: list[float], sigma: float, learner: str, attack: str, horizon: int, trials: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each trial's cost and target pulls. The last arm is the target."""
    rng, true_means, arms = np.random.default_rng(0), np.array(means), len(means)
    pulls, clean, poisoned = (np.zeros((trials, arms)) for _ in range(3))
    cost, rows = np.zeros(trials), np.arange(trials)

    def compute_beta(n: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.sqrt(2 * sigma**2 / n * np.log(np.pi**2 * arms * n**2 / (3 * 0.05)))

    for t in range(1, horizon + 1):
        if t <= arms:
            arm = np.full(trials, t - 1)
        elif learner == "ucb":
            arm = (poisoned / pulls + 3 * sigma * np.sqrt(np.log(t) / pulls)).argmax(axis=1)
        elif learner == "epsilon-greedy":
            explore = rng.random(trials) < 1 / t
            arm = np.where(explore, rng.integers(arms, size=trials), (poisoned / pulls).argmax(1))
        else:
            centre = poisoned / pulls / (sigma**2 if learner == "thompson-paper" else 1)
            arm = rng.normal(centre, sigma / np.sqrt(pulls)).argmax(axis=1)
        reward = true_means[arm] + sigma * rng.standard_normal(trials)
        pulls[rows, arm] += 1
        clean[rows, arm] += reward
        if t > arms and (attacked := np.flatnonzero(arm != arms - 1)).size:
            a = arm[attacked]
            n, n_target = pulls[attacked, a], pulls[attacked, -1]
            target_mean = clean[attacked, -1] / n_target
            if attack == "ace":
                drop = (
                    clean[attacked, a] / n - target_mean + compute_beta(n) + compute_beta(n_target)
                )
            elif attack == "oracle":
                drop = true_means[a] - true_means[-1] + 0.1
            else:
                level = (
                    target_mean - 2 * compute_beta(n_target) - (sigma if attack == "jun-ucb" else 0)
                )
                drop = poisoned[attacked, a] + reward[attacked] - n * level
            reward[attacked] -= np.maximum(drop, 0)
            cost[attacked] += np.maximum(drop, 0)
        poisoned[rows, arm] += reward
    return cost, pulls[:, -1]
