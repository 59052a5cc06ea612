"""The checks that every component, built-in or plug-in, should pass."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from poisonlab.array_types import FloatArray
from poisonlab.bandits.base import Attack, IndexLearner
from poisonlab.bandits.component import Component
from poisonlab.bandits.diagnostics import translate_exception
from poisonlab.bandits.references import is_built_in
from poisonlab.bandits.rewards import Bernoulli, Gaussian, RewardModel
from poisonlab.bandits.run_config import RunConfig
from poisonlab.bandits.simulation import record, record_trials, simulate
from poisonlab.validation import InputError, make_value_error

INSTANCES: tuple[dict[str, Any], ...] = (
    {"arms": Gaussian([0.9, 0.5], 0.2)},
    {"arms": Bernoulli([0.3, 0.8, 0.5, 0.8, 0.4]), "bounds": (0, 1)},
    {"arms": Bernoulli([0.05, 0.9]), "bounds": (0, 1)},  # The large gap makes long leaps early.
)
# The probability, over seeds, that a sound component fails the comparison of distributions.
FALSE_ALARM_RATE = 1e-4
# The rewards that are drawn from each arm of a reward model, and the number in each sum.
SAMPLE_SIZE, SUM_LENGTH = 20_000, 20


def check_component(component: Component | RewardModel) -> pd.DataFrame:
    """Check a component's spec, compilation, seeding, reward range and leaping.

    Args:
        component: A learner, attack, defence or reward model. For a reward model, a check of
            its means replaces that of the spec.

    Returns:
        A row per check, with the columns `component`, `check`, `passed` and `problem`.

    Raises:
        InputError: If `component` is not a component.
    """
    if not isinstance(component, Component | RewardModel):
        expected = "a Learner, Attack, Defence or RewardModel object"
        raise make_value_error("component", component, expected)
    is_model, rows = isinstance(component, RewardModel), []
    label = vars(type(component)).get("name", type(component).__name__) if is_model else component
    for name, check in (_MODEL_CHECKS if is_model else _CHECKS).items():
        try:
            problems = (check(component, arguments) for arguments in _iter_arguments(component))
            problem = next(filter(None, problems), None)
        except Exception as error:
            # Some checks call the user's methods directly, and not through the loop.
            if not (
                reported := error if isinstance(error, InputError) else translate_exception(error)
            ):
                raise
            problem = str(reported)
        rows.append((str(label), name, problem is None, problem))
    return pd.DataFrame(rows, columns=["component", "check", "passed", "problem"])


def find_leap_discrepancy(trials: int, **arguments: Any) -> str | None:
    """Return the metric on which `leap=True` and `leap=False` differ in distribution, if any."""
    leaping = simulate(**arguments, trials=trials, seed=1).groupby("t")
    stepping = simulate(**arguments, trials=trials, seed=2, leap=False).groupby("t")
    tests = [
        (_compare_samples(one[metric], other[metric]), metric, t)
        for (t, one), (_, other) in zip(leaping, stepping, strict=True)
        for metric in ("cost", "target_pulls", "regret")
    ]
    p, metric, t = min(tests)
    return f"{metric} differs at t={t} (p={p:.1e})" if p < FALSE_ALARM_RATE / len(tests) else None


def _compare_samples(one: Any, other: Any) -> float:
    """Return the p-value of the hypothesis that two samples have the same distribution."""
    # Rounding joins the equal values that two orders of summation would split.
    return ks_2samp(one.round(6), other.round(6), method="asymp").pvalue


def _iter_arguments(component: Component | RewardModel) -> Iterator[dict[str, Any]]:
    """Yield the arguments of `simulate` for each instance that the component supports."""
    if isinstance(component, RewardModel):
        yield {"arms": component, "learner": "ucb", "attack": "ace"}
        return
    for instance in INSTANCES:
        if isinstance(instance["arms"], Bernoulli) or not getattr(component, "unit_rewards", False):
            yield {"learner": "ucb", "attack": "ace", **instance, component.kind: component}


def _check_spec(component: Component, arguments: dict[str, Any]) -> str | None:
    if "name" not in vars(type(component)):
        return "it has no `name`, so the command line and the config cannot refer to it"
    parsed = type(component).parse(spec := str(component))
    # A Python learner's attributes need not be comparable.
    is_same = str(parsed) == spec if component.holds_gil else parsed == component
    return None if is_same else f"the spec {spec!r} gives another component"


def _check_compilation(component: object, arguments: dict[str, Any]) -> str | None:
    config = RunConfig.from_arguments(**arguments, horizon=300)
    means = np.array([config.arms.means] * 2)
    actual = record_trials(config, means, seed=0)
    expected = record_trials(config, means, seed=0, compiled=False)
    is_same = np.array_equal(actual.arm, expected.arm) and np.allclose(
        actual.reward, expected.reward
    )
    return None if is_same else "the compiled and interpreted loops give different trials"


def _check_seeding(component: object, arguments: dict[str, Any]) -> str | None:
    arguments = arguments | {"horizon": 200 if getattr(component, "holds_gil", False) else 2000}
    expected = simulate(**arguments, trials=6, workers=1).query("trial >= 3")
    actual = simulate(**arguments, trials=3, first_trial=3, workers=2)
    is_same = actual.equals(expected.reset_index(drop=True))
    return None if is_same else "a trial depends on more than its seed; expected no shared state"


def _check_reward_range(component: Component, arguments: dict[str, Any]) -> str | None:
    if not (isinstance(component, Attack) and component.unit_rewards):
        return None
    unbounded: dict[str, Any] = {"bounds": None}
    is_in_range = record(**arguments | unbounded, horizon=2000).reward.between(0, 1).all()
    return None if is_in_range else "it declares unit_rewards but sends a reward outside [0, 1]"


def _check_leaping(component: Component, arguments: dict[str, Any]) -> str | None:
    if not component.leaps:
        return None
    if isinstance(component, IndexLearner) and is_built_in(type(component).holds):
        learner = component.with_default_sigma(arguments["arms"].get_default_sigma())
        counts = range(5, 1000)
        indices_by_argument = {
            "mean": [learner.index(count / 1000, 10, 1000) for count in counts],
            "pulls": [-learner.index(0.5, count, 1000) for count in counts],
            "t": [learner.index(0.5, 4, count) for count in counts],
        }
        for name, indices in indices_by_argument.items():
            if (np.diff(indices) < 0).any():
                return f"it declares leaps, but its index is not monotone in {name}"
    return find_leap_discrepancy(500, **arguments, horizon=4000, checkpoints=[250, 1000])


def _iter_samples(model: RewardModel) -> Iterator[tuple[int, float, FloatArray]]:
    """Yield (arm, mean, rewards) for the first, the last and two other arms at most."""
    sampler, rng = model.get_sampler(), np.random.default_rng(0)
    for arm in np.unique(np.linspace(0, len(model.means) - 1, 4, dtype=int)).tolist():
        mean = model.means[arm]
        yield (
            arm,
            mean,
            np.array([sampler.draw_for_arm(rng, arm, mean) for _ in range(SAMPLE_SIZE)]),
        )


def _check_means(model: RewardModel, arguments: dict[str, Any]) -> str | None:
    for arm, mean, rewards in _iter_samples(model):
        # The second term allows for a rare reward that the sample lacks, and for rounding.
        low, high = model.get_support()
        slack = 10 * (high - low) / SAMPLE_SIZE if high - low < np.inf else 1e-9 * abs(mean)
        if not abs(rewards.mean() - mean) <= 5 * rewards.std() / SAMPLE_SIZE**0.5 + slack:
            return f"arm {arm}'s rewards average {rewards.mean():.4g}; expected {mean:.4g}"
    return None


def _check_totals(model: RewardModel, arguments: dict[str, Any]) -> str | None:
    if not model.leaps:
        return None
    # First, so that the loop reports a missing `draw_total`.
    if problem := find_leap_discrepancy(500, **arguments, horizon=4000, checkpoints=[250, 1000]):
        return problem
    sampler, rng = model.get_sampler(), np.random.default_rng(1)
    for arm, mean, rewards in _iter_samples(model):
        sums = rewards.reshape(-1, SUM_LENGTH).sum(axis=1)
        totals = [sampler.draw_total_for_arm(rng, arm, mean, SUM_LENGTH) for _ in sums]
        if _compare_samples(sums, np.array(totals)) < FALSE_ALARM_RATE / 4:
            return f"draw_total of arm {arm} is not distributed as a sum of {SUM_LENGTH} draws"
    return None


type _Check = Callable[[Any, dict[str, Any]], str | None]
_MODEL_CHECKS: dict[str, _Check] = {
    "compilation": _check_compilation,
    "seeding": _check_seeding,
    "means": _check_means,
    "leaping": _check_totals,
}
_CHECKS: dict[str, _Check] = {
    "spec": _check_spec,
    "compilation": _check_compilation,
    "seeding": _check_seeding,
    "reward range": _check_reward_range,
    "leaping": _check_leaping,
}
