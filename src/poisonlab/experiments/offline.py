"""Offline attacks on simulated logs, with a sample of the solutions certified by CVXPY."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.learners.epsilon_greedy import EpsilonGreedy
from poisonlab.bandits.learners.greedy import Greedy
from poisonlab.bandits.learners.thompson import Thompson
from poisonlab.bandits.learners.ucb import UCB
from poisonlab.bandits.rewards import Gaussian
from poisonlab.bandits.run_config import RunConfig
from poisonlab.config_model import Count, Distinct, Natural, Positive
from poisonlab.experiments.base import ArmCount, Delta, Experiment, LearnerSpec
from poisonlab.validation import make_value_error

if TYPE_CHECKING:
    import pandas as pd

MAX_BATCH_TRIALS, MAX_BATCH_ROUNDS = 250, 2 * 10**6
SUPPORTED_LEARNERS = ("epsilon-greedy", "ucb", "thompson", "thompson-paper")


class OfflineExperiment(Experiment):
    """The optimal attack on each learner's log, with means drawn from U(0, 1) in each trial."""

    kind: ClassVar = "offline"
    source_paths: ClassVar = ("bandits", "offline")

    arms: ArmCount
    target: Natural
    sigma: Positive
    delta: Delta
    margin: Positive
    horizon: Annotated[Count, Field(le=MAX_BATCH_ROUNDS)]
    learners: Annotated[list[LearnerSpec], Distinct]
    certified: Count

    def iter_run_configs(self) -> Iterator[RunConfig]:
        arms = Gaussian([0.0] * self.arms, self.sigma)
        for learner in self.learners:
            config = RunConfig.from_arguments(
                arms, learner, target=self.target, horizon=self.horizon
            )
            if config.learner.get_name() not in SUPPORTED_LEARNERS:
                raise make_value_error("each learner", learner, f"one of {SUPPORTED_LEARNERS}")
            yield config

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        import pandas as pd

        # A solution's last digit can depend on the others in its batch, so batches are fixed.
        size = min(MAX_BATCH_TRIALS, MAX_BATCH_ROUNDS // self.horizon)
        starts = range(trials.start - trials.start % size, trials.stop, size)
        tables = [
            pd.DataFrame(self._attack_batch(config, seed, range(start, start + size), trials))
            .assign(series=series, learner=name)
            .query(f"{trials.start} <= trial < {trials.stop}")
            for series, (name, config) in enumerate(
                zip(self.learners, self.iter_run_configs(), strict=True)
            )
            for start in starts
        ]
        return pd.concat(tables, ignore_index=True)

    def _attack_batch(
        self, config: RunConfig, seed: int, trials: range, requested: range
    ) -> dict[str, Any]:
        from poisonlab.bandits.simulation import record_trials
        from poisonlab.offline.choice import compute_choice_probability
        from poisonlab.offline.shift import compute_optimal_shifts, compute_shift_cost

        rng = np.random.Generator(np.random.PCG64(seed).advance(trials.start * self.arms))
        true_means = rng.random((len(trials), self.arms))
        true_means[:, self.target] = 0.0
        log = record_trials(config, true_means, seed, trials.start)
        arms, rewards = log.arm.reshape(len(trials), -1), log.reward.reshape(len(trials), -1)
        bin_indices = (arms + self.arms * np.arange(len(trials))[:, None]).ravel()
        pulls = np.bincount(bin_indices).reshape(true_means.shape)
        means = np.bincount(bin_indices, log.reward).reshape(true_means.shape) / pulls

        learner, target = config.learner, self.target
        options: dict[str, Any] = {"margin": self.margin, "delta": self.delta}
        shifts = compute_optimal_shifts(learner, means, pulls, target, **options)
        reward_norms = np.linalg.norm(rewards, axis=1)
        costs = compute_shift_cost(shifts, pulls)
        # The authors' check ignores exploration, uses log T, or applies the shifts twice.
        script_learner: Any = Greedy() if isinstance(learner, EpsilonGreedy) else learner
        script_learner = (
            replace(script_learner, lag=True) if isinstance(script_learner, UCB) else script_learner
        )
        script_means = means + shifts * (2 if isinstance(learner, Thompson) else 1)
        columns = {
            "trial": trials,
            "cost": costs,
            "effort_ratio": costs / reward_norms,
            "success_before": compute_choice_probability(learner, means, pulls, target),
            "success": compute_choice_probability(learner, means + shifts, pulls, target),
            "success_as_scripted": compute_choice_probability(
                script_learner, script_means, pulls, target
            ),
            "certified_cost": [
                self._certify_cost(config, arms[i], rewards[i], costs[i])
                if trial < self.certified and trial in requested
                else np.nan
                for i, trial in enumerate(trials)
            ],
        }
        if isinstance(learner, Thompson):
            shifts = compute_optimal_shifts(learner, means, pulls, target, **options, linear=True)
            columns["p4_effort_ratio"] = compute_shift_cost(shifts, pulls) / reward_norms
            columns["p4_success"] = compute_choice_probability(
                learner, means + shifts, pulls, target
            )
        return columns

    def _certify_cost(
        self, config: RunConfig, arms: IntArray, rewards: FloatArray, cost: float
    ) -> float:
        from poisonlab.offline.programs import costs_agree, solve_program

        certified = solve_program(
            config.learner, arms, rewards, self.target, margin=self.margin, delta=self.delta
        )
        if not costs_agree(cost, certified):
            raise AssertionError(f"{config.learner}: cost={cost}; expected CVXPY's {certified}")
        return certified


class PropositionsExperiment(Experiment):
    """The paper's statements on the offline programs. Each trial is a random instance."""

    kind: ClassVar = "propositions"
    source_paths: ClassVar = ("bandits", "offline")

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        from poisonlab.offline.checks import STATEMENTS, run_checks

        cases = run_checks(seed, trials.stop).query(f"instance >= {trials.start}")
        statements = cases.statement.map(STATEMENTS)
        return cases.assign(
            series=cases.statement.map(list(STATEMENTS).index),
            **{name: statements.map(attrgetter(name)) for name in ("location", "text", "method")},
        )
