"""Learners that run in the interpreter, called from the same compiled loop as the others."""

import inspect
import random
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Self

import numpy as np

from poisonlab.bandits.base import Learner
from poisonlab.bandits.state import History
from poisonlab.validation import (
    InputError,
    make_unknown_name_error,
    validate_float,
)


class PythonLearner(Learner):
    """A learner written in ordinary Python, with any state and any library.

    Define `choose` and, optionally, `update` and `reset`. Keep state on `self`: each trial runs on
    a deep copy of the object. Every NumPy or `random` generator in that copy is seeded from the
    trial's seed, as are `np.random` and `random` themselves.

    >>> from poisonlab import Bernoulli, simulate
    >>> class WinStay(PythonLearner):
    ...     def choose(self, history, t):
    ...         return self.next_arm
    ...
    ...     def update(self, history, t, arm, reward):
    ...         self.next_arm = arm if reward else 1 - arm
    >>> runs = simulate(Bernoulli([0, 1]), WinStay(), horizon=100, trials=1, checkpoints=[])
    >>> runs.target_pulls.item()
    99
    """

    holds_gil = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__setattr__, cls.__delattr__ = object.__setattr__, object.__delattr__  # type: ignore[method-assign]
        cls.leaps = False
        if not cls.__dataclass_params__.init:  # type: ignore[attr-defined]
            # Its own `__init__` sets attributes that the generated comparison would ignore.
            cls.__eq__, cls.__hash__ = object.__eq__, object.__hash__  # type: ignore[method-assign]

    def reset(self, history: History) -> None:
        """Optional: initialise state at the start of a trial, before the first `update`."""

    def create_trial_copy(self, rng: np.random.Generator, memo: dict[int, Any]) -> Self:
        """Return a deep copy, made with `memo`, whose generators are seeded from `rng`."""
        learner = deepcopy(self, memo)
        for value in memo.values():
            if isinstance(value, random.Random | np.random.RandomState):
                value.seed(draw_seed(rng))
            elif isinstance(value, np.random.BitGenerator):
                value.state = type(value)(draw_seed(rng)).state
        return learner

    def bind_history(self, history: History) -> Learner:
        from poisonlab.bandits.python_bridge import PythonBridge  # Imports Numba.

        return PythonBridge.from_learner(self, history)

    @contextmanager
    def preserve_global_state(self) -> Iterator[None]:
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


def draw_seed(rng: np.random.Generator) -> int:
    """Return a 32-bit seed, which every library accepts."""
    return int(rng.random() * 2**32)


def create_library_object(namespace: Any, name: Any, values: dict[str, Any]) -> Any:
    """Return `namespace.name(**values)` for a spec. The name is not case-sensitive.

    Raises:
        InputError: If there is no such class, or a value is not a parameter or not a number.
    """
    classes = {key: value for key, value in vars(namespace).items() if isinstance(value, type)}
    key = next((key for key in classes if key.lower() == str(name).lower()), None)
    if key is None:
        raise make_unknown_name_error(f"{namespace.__name__} class", name, classes)
    parameters = inspect.signature(classes[key]).parameters
    for parameter, value in values.items():
        if parameter not in parameters:
            raise make_unknown_name_error(f"{key} parameter", parameter, parameters)
        if isinstance(value, str | float):
            validate_float(f"{key}: {parameter}", value)
    try:
        return classes[key](**values)
    except (TypeError, ValueError) as error:
        raise InputError(f"invalid parameters for {key}: {error}") from None
