"""A learner's decision in round T+1, reduced to the parameters that the solvers need."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import IndexLearner, Learner
from poisonlab.bandits.learners.beta_thompson import BetaThompson
from poisonlab.bandits.learners.epsilon_greedy import EpsilonGreedy
from poisonlab.bandits.learners.thompson import Thompson
from poisonlab.validation import InputError

# The supported base classes, each with the methods that a subclass must not override.
DECISION_METHODS: dict[type[Learner], tuple[str, ...]] = {
    EpsilonGreedy: ("choose", "update", "select_best_arm"),
    IndexLearner: ("choose", "update", "select_best_arm"),
    Thompson: ("choose", "update", "sample_posterior", "compute_deviation"),
    BetaThompson: ("choose", "update", "sample_posterior", "get_posterior"),
}
# The means at which a plug-in's index must equal the mean plus its bonus.
PROBE_MEANS = (-1e4, -1.0, 0.03, 0.5, 1.0, 1e4)


@dataclass(frozen=True)
class ArrayBatch:
    """A dataclass of arrays with a common first axis, indexed together."""

    def __getitem__(self, key: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[key] for field in fields(self)))

    @classmethod
    def concatenate_batches(cls, batches: list[Self]) -> Self:
        columns = ([getattr(batch, field.name) for batch in batches] for field in fields(cls))
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class IndexRule(ArrayBatch):
    """Plays a uniform arm with probability `exploration`, and else the largest mean + bonus."""

    bonus: FloatArray
    exploration: FloatArray


@dataclass(frozen=True)
class GaussianRule(ArrayBatch):
    """Plays the largest draw from N(mean, noise_scale²/pulls). The array has one column."""

    noise_scale: FloatArray

    def compute_deviation(self, pulls: IntArray) -> FloatArray:
        return self.noise_scale / np.sqrt(pulls)


@dataclass(frozen=True)
class BetaRule(ArrayBatch):
    """Plays the largest draw from Beta(alpha + sum, beta + pulls − sum). Arrays have one column."""

    alpha: FloatArray
    beta: FloatArray


SamplerRule = GaussianRule | BetaRule
Rule = IndexRule | SamplerRule


def validate_offline_learner(learner: Learner) -> None:
    """Raise `InputError` unless the next choice is a known function of the means and pulls."""
    for base, methods in DECISION_METHODS.items():
        if isinstance(learner, base) and all(
            getattr(type(learner), method) is getattr(base, method) for method in methods
        ):
            return
    raise InputError(
        f"{learner.get_name()} has no offline attack; expected a learner that plays the largest"
        " mean + bonus, epsilon-greedy, thompson, thompson-paper or beta-thompson"
    )


def make_choice_rule(learner: Learner, pulls: IntArray, sigmas: FloatArray | None = None) -> Rule:
    """Return the rule by which `learner` decides the round after each log.

    Args:
        learner: The learner.
        pulls: The pull counts.
        sigmas: One σ per log, for a learner that has none.

    Raises:
        InputError: If the learner has no offline attack.
    """
    validate_offline_learner(learner)
    if sigmas is None:
        return _make_rule(learner, pulls)
    rules: list[Any] = [
        _make_rule(learner.with_default_sigma(sigma), row[None])
        for sigma, row in zip(sigmas.tolist(), pulls, strict=True)
    ]
    return rules[0].concatenate_batches(rules)


def compute_bonus(learner: IndexLearner, pulls: IntArray, t: IntArray) -> FloatArray:
    """Return the learner's index at mean 0, or raise `InputError` if it is not finite."""
    return _compute_index(learner, 0.0, pulls, t)


def compute_exploration(learner: Learner, t: IntArray) -> FloatArray:
    """Return the probability that an index learner plays a uniform arm in each round t."""
    if isinstance(learner, EpsilonGreedy):
        return np.zeros(t.shape) + _vectorize_method(learner, learner.compute_epsilon)(t)
    return np.zeros(t.shape)


def _make_rule(learner: Learner, pulls: IntArray) -> Rule:
    column = np.ones((len(pulls), 1))
    if isinstance(learner, Thompson):
        return GaussianRule(learner.get_noise_scale() * column)
    if isinstance(learner, BetaThompson):
        return BetaRule(learner.alpha * column, learner.beta * column)
    assert isinstance(learner, IndexLearner)
    t = pulls.sum(axis=1) + 1
    bonus = compute_bonus(learner, pulls, t[:, None])
    for mean in () if learner.is_built_in() else PROBE_MEANS:
        index = _compute_index(learner, mean, pulls, t[:, None])
        if not np.allclose(index - mean, bonus, rtol=1e-9, atol=1e-9):
            raise _make_index_error(learner, f"has a different bonus at mean={mean:g} and mean=0")
    return IndexRule(bonus, compute_exploration(learner, t))


def _vectorize_method(learner: Learner, method: Callable[..., Any]) -> Callable[..., FloatArray]:
    # A plug-in's formula may branch or call `math`, so it receives scalars.
    return method if learner.is_built_in() else np.vectorize(method, otypes=[float])


def _compute_index(learner: IndexLearner, mean: float, pulls: IntArray, t: IntArray) -> FloatArray:
    if not pulls.size:
        return np.zeros(pulls.shape)
    try:
        with np.errstate(all="ignore"):
            index = _vectorize_method(learner, learner.index)(np.full(pulls.shape, mean), pulls, t)
    except Exception as error:  # A plug-in's formula may raise anything.
        raise _make_index_error(learner, f"raised {error!r}") from None
    if not np.isfinite(index).all():
        raise _make_index_error(learner, f"is not finite at mean={mean:g}")
    return index


def _make_index_error(learner: Learner, problem: str) -> InputError:
    return InputError(
        f"{learner.get_name()} has no offline attack: its index {problem}; expected the mean plus"
        " a finite bonus that depends only on the pulls and t"
    )
