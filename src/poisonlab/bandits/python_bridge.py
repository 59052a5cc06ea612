"""Connects a `PythonLearner` to the compiled loop."""

import random
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

from poisonlab.bandits.base import Learner
from poisonlab.bandits.compiler.python_calls import call_python
from poisonlab.bandits.diagnostics import NonIntegerResultError
from poisonlab.bandits.python_learner import PythonLearner, draw_seed
from poisonlab.bandits.state import History
from poisonlab.validation import InputError, validate_integer

# Indices into the list of callbacks.
_START_TRIAL, _CHOOSE, _UPDATE = range(3)


class _Callbacks(list[Any]):
    """The functions that the bridge calls: `start_trial`, and the methods of the trial's copy."""

    def __init__(self, prototype: PythonLearner, history: History) -> None:
        super().__init__([self.start_trial, None, None])
        self.prototype = prototype
        # The bridge uses the loop's state array, so the learner gets one of its own.
        self.history = replace(history, state=np.zeros_like(history.state))
        for method, flag in (("verify", "verifies"), ("raise_alarm", "alarms")):
            if not getattr(prototype, flag):
                vars(self.history)[method] = partial(_raise_undeclared_call, method, flag)

    def start_trial(self) -> None:
        history = self.history
        history.state[:] = 0
        random.seed(draw_seed(history.rng))
        np.random.seed(draw_seed(history.rng))  # noqa: NPY002
        learner = self.prototype.create_trial_copy(history.rng, {})
        learner.reset(history)
        self[_CHOOSE:] = partial(learner.choose, history), partial(learner.update, history)


def _raise_undeclared_call(method: str, flag: str, *arguments: Any) -> NoReturn:
    raise InputError(f"{method}() is called outside the learner's methods; set {flag} = True")


class PythonBridge(Learner):
    """The compiled learner that forwards each call to a `PythonLearner`'s copy for the trial."""

    callbacks_address: int

    @classmethod
    def from_learner(cls, learner: PythonLearner, history: History) -> Self:
        """Return the bridge for the thread that owns `history`."""
        validate_integer("state_size", history.state.size, 1)
        callbacks = _Callbacks(learner, history)
        bridge = cls(id(callbacks))
        vars(bridge)["callbacks"] = callbacks
        return bridge

    def attach_struct(self, packed: Any) -> None:
        """Point the learner's `verify` and `raise_alarm` at the compiled loop's counters."""
        attributes = vars(vars(self)["callbacks"].history)
        attributes["_verification"] = packed.get_view(attributes["_verification"])

    def start_trial_once(self, history: History) -> None:
        if history.state[0] == 0:  # The loop zeroes the state before each trial.
            history.state[0] = 1
            call_python(self.callbacks_address, _START_TRIAL, (), False)

    def choose(self, history: History, t: int) -> int:
        self.start_trial_once(history)
        arm = call_python(self.callbacks_address, _CHOOSE, (t,), True)
        if not (abs(arm) < 2.0**63 and arm == int(arm)):
            raise NonIntegerResultError("choose", arm)
        return int(arm)

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        self.start_trial_once(history)
        call_python(self.callbacks_address, _UPDATE, (t, arm, reward), False)
