"""List the learners, attacks, defences and reward models, with parameters and assumptions."""

import argparse
import json
from dataclasses import MISSING, Field, fields
from typing import Any

from poisonlab.cli.options import add_json_option, add_plugin_option

_TRAITS = {
    "unit_rewards": "assumes rewards in [0, 1]",
    "blind_attacker": "assumes an attacker that cannot see its choice",
    "sees_arm": "sees the arm played",
    "first_pulls": "alters first pulls",
    "verifies": "verifies rewards",
    "alarms": "raises alarms",
    "leaps": "leaps",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_plugin_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from poisonlab import Attack, Defence, Learner, RewardModel, load_plugin
    from poisonlab.bandits.registry import get_classes

    for file in arguments.plugin:
        load_plugin(file)
    rows = [
        _describe_class(cls)
        for base in (Learner, Attack, Defence, RewardModel)
        for cls in get_classes(base.kind).values()
    ]
    if arguments.json:
        print(json.dumps(rows))
        return
    for previous, row in zip([{}, *rows], rows, strict=False):
        if row["kind"] != previous.get("kind"):
            print("\n" * bool(previous) + f"{row['kind'].capitalize()}s")
        defaults = (
            f"{key}={'σ' if value is None else value}" for key, value in row["parameters"].items()
        )
        traits = f"  ({'; '.join(row['traits'])})" if row["traits"] else ""
        print(f"  {row['name']}:{','.join(defaults)}".rstrip(":") + traits)
        print(f"      {row['summary']}")


def _describe_class(cls: Any) -> dict[str, Any]:
    return {
        "kind": cls.kind,
        "name": cls.name,
        "parameters": _describe_parameters(cls),
        "traits": [text for flag, text in _TRAITS.items() if getattr(cls, flag, False)],
        "summary": (cls.__doc__ or "").partition("\n")[0],
    }


def _describe_parameters(cls: Any) -> dict[str, Any]:
    if cls.kind != "reward model":
        return {field.name: _describe_default(cls, field) for field in fields(cls)}
    return {
        name: "required" if parameter.default is parameter.empty else parameter.default
        for name, parameter in cls.get_parameters().items()
    }


def _describe_default(cls: Any, field: Field[Any]) -> Any:
    """Return a parameter's default as a JSON value, in which None stands for σ."""
    from poisonlab.bandits.parameters import get_parameter_types

    default = field.default if field.default_factory is MISSING else field.default_factory()
    if default is MISSING:
        return "required"
    return default if get_parameter_types(cls)[field.name].allowed else str(default)
