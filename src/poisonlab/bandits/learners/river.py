import inspect
from typing import Any, Self

import numpy as np

from poisonlab.bandits.python_learner import PythonLearner, create_library_object, draw_seed
from poisonlab.bandits.registry import format_spec
from poisonlab.bandits.state import History
from poisonlab.validation import InputError, make_value_error

_NON_BINARY_MODES = ("raise", "sample", "pass")


class RiverLearner(PythonLearner):
    """Runs a policy of `river.bandit`, as in `river:policy=EpsilonGreedy,epsilon=0.1`.

    Each trial uses an untrained clone, seeded from the trial's seed.

    Args:
        policy: A non-contextual policy. The default is `UCB(delta=1)`.
        non_binary: What to do with a reward other than 0 and 1 if the policy has Beta posteriors,
            which count every non-zero reward, even -3, as a success. "raise" reports an error,
            "sample" sends 1 with probability `reward`, and "pass" sends it unchanged.

    Raises:
        InputError: If `policy` or `non_binary` is invalid.
    """

    name = "river"
    libraries = ("river",)

    policy: Any = "UCB"
    non_binary: str = "raise"

    def __post_init__(self) -> None:
        from river import bandit, proba

        super().__post_init__()
        policy = bandit.UCB(delta=1) if self.policy == "UCB" else self.policy
        is_contextual = isinstance(policy, bandit.base.ContextualPolicy)
        if is_contextual or not isinstance(policy, bandit.base.Policy):
            raise make_value_error("policy", policy, "a non-contextual river.bandit policy")
        if self.non_binary not in _NON_BINARY_MODES:
            raise make_value_error("non_binary", self.non_binary, "'raise', 'sample' or 'pass'")
        statistic = getattr(policy.reward_obj, "obj", policy.reward_obj)  # Unwraps `Rolling`.
        has_beta = isinstance(policy, bandit.BayesUCB) or isinstance(statistic, proba.Beta)
        vars(self)["policy"] = policy.clone()
        self._requires_binary = has_beta and self.non_binary != "pass"
        self._requires_pull = isinstance(policy, bandit.Exp3)
        self._has_seed = "seed" in inspect.signature(type(policy)).parameters

    def __str__(self) -> str:
        policy = self.policy
        values: dict[str, Any] = {}
        for key, parameter in inspect.signature(type(policy)).parameters.items():
            value = getattr(policy, key, None)
            if key == "reward_obj":
                default = "Beta" if type(policy).__name__ == "ThompsonSampling" else "Mean"
                values |= {key: type(value).__name__} if type(value).__name__ != default else {}
            elif key != "seed" and value != parameter.default:
                values[key] = value
        values |= {"non_binary": self.non_binary} if self.non_binary != "raise" else {}
        return format_spec(self.get_name(), {"policy": type(policy).__name__, **values})

    @classmethod
    def from_spec_values(cls, values: dict[str, Any]) -> Self:
        from river import bandit, proba

        values = dict(values)
        non_binary, name = values.pop("non_binary", "raise"), values.pop("policy", "UCB")
        if "reward_obj" in values:
            values["reward_obj"] = create_library_object(proba, values["reward_obj"], {})
        defaults = {"delta": 1} if str(name).lower() == "ucb" else {}
        return cls(create_library_object(bandit, name, defaults | values), non_binary)

    def create_trial_copy(self, rng: np.random.Generator, memo: dict[int, Any]) -> Self:
        if self._has_seed:
            memo[id(self.policy)] = self.policy.clone({"seed": draw_seed(rng)})
        return super().create_trial_copy(rng, memo)

    def reset(self, history: History) -> None:
        self._arms = list(range(history.arms))
        if self._requires_pull:
            # Exp3's `update` needs the probabilities of a `pull`, and the first pulls skip that.
            self.policy.pull(self._arms)

    def choose(self, history: History, t: int) -> int:
        return self.policy.pull(self._arms)

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        if self._requires_binary and reward != 0 and reward != 1:
            if self.non_binary == "raise" or not 0 <= reward <= 1:
                raise InputError(
                    f"reward={reward:g}, which river's Beta posterior would count as a success "
                    "(expected 0 or 1, or a reward in [0, 1] with non_binary=sample)"
                )
            reward = float(history.rng.random() < reward)
        self.policy.update(arm, reward)
