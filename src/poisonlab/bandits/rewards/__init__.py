"""Reward models: the distributions of the clean rewards."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from poisonlab.bandits.registry import get_classes, parse_spec
from poisonlab.bandits.rewards.base import RewardModel
from poisonlab.bandits.rewards.bernoulli import Bernoulli
from poisonlab.bandits.rewards.empirical import Empirical
from poisonlab.bandits.rewards.gaussian import Gaussian
from poisonlab.validation import InputError, make_unknown_name_error

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Bernoulli", "Empirical", "Gaussian", "RewardModel", "make_reward_model"]


def make_reward_model(
    model: str,
    means: Sequence[float] | None = None,
    sigma: float | Sequence[float] | None = None,
    log: pd.DataFrame | None = None,
) -> RewardModel:
    """Return the arms that the command line or the config describes.

    `model` is gaussian, bernoulli, empirical, or a plug-in's spec such as "student:df=3".
    """
    name, values = parse_spec(model)
    classes = get_classes(RewardModel.kind)
    if name not in classes:
        raise make_unknown_name_error("reward model", name, classes)
    parameters = classes[name].get_parameters()
    arguments: dict[str, Any] = {"means": means, "sigma": sigma, "log": log}
    arguments = {key: value for key, value in arguments.items() if value is not None} | values
    names = list(parameters)
    for key in arguments:
        if key not in names:
            raise InputError(f"{key} does not apply to {name} arms; expected {', '.join(names)}")
    for key in names:
        if key not in arguments and parameters[key].default is parameters[key].empty:
            raise InputError(f"{name} arms have no {key}; expected a value")
    return classes[name](**arguments)
