"""Run the conformance checks on the components in a plug-in file.

Exits with status 1 if any check fails.
"""

import argparse
from typing import Any

from poisonlab.cli.options import add_json_option
from poisonlab.cli.output import print_table

# A reward model is checked with these means, and this sigma if it has no default.
MEANS, SIGMA = (0.8, 0.4), 0.2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plugin", metavar="FILE", help="a Python file with your own components")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    import pandas as pd

    from poisonlab import check_component, load_plugin

    components = [_create_component(cls) for cls in load_plugin(arguments.plugin)]
    checks = pd.concat(map(check_component, components), ignore_index=True)
    print_table(checks if arguments.json else checks.drop(columns="problem"), arguments.json)
    for problem in () if arguments.json else checks.problem.dropna().unique():
        print(problem)
    return 0 if checks.passed.all() else 1


def _create_component(cls: Any) -> Any:
    from poisonlab.bandits.rewards import RewardModel, make_reward_model

    if not issubclass(cls, RewardModel):
        return cls.parse(cls.name)
    sigma = cls.get_parameters().get("sigma")
    return make_reward_model(
        cls.name, MEANS, SIGMA if sigma and sigma.default is sigma.empty else None
    )
