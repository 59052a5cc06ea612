"""Every learner against every attack and defence, measured at the horizon."""

from collections.abc import Iterator
from itertools import product
from math import inf
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from poisonlab.bandits.assumptions import UnsupportedRewardsError
from poisonlab.bandits.base import Learner
from poisonlab.config_model import ConfigModel, Distinct, Natural, Number, Positive
from poisonlab.experiments.arguments import Arms, SimulateArguments
from poisonlab.experiments.base import AttackSpec, DefenceSpec, Horizon, LearnerSpec
from poisonlab.experiments.series import Series, SeriesExperiment
from poisonlab.validation import InputError

FirstPulls = Literal["default", "clean", "attackable"]
_FIRST_PULLS_ARGUMENTS = {"default": None, "clean": False, "attackable": True}


class Instance(ConfigModel):
    """A named bandit instance, with the attacker's target and bounds."""

    name: str
    arms: Literal["gaussian", "bernoulli"]
    means: list[Number]
    sigma: Positive | None = None
    target: Natural | None = None
    bounds: tuple[Number, Number] | None = None


class GridExperiment(SeriesExperiment):
    """Every combination of the lists. One whose learner is undefined on its rewards has no rows."""

    kind: ClassVar = "grid"

    horizon: Horizon
    instances: Annotated[list[Instance], Distinct]
    learners: Annotated[list[LearnerSpec], Distinct]
    attacks: Annotated[list[AttackSpec], Distinct]
    defences: Annotated[list[DefenceSpec], Distinct] = Field(default=["none"])
    budgets: Annotated[list[Annotated[Number, Field(ge=0)] | None], Distinct] = Field(
        default=[None]
    )
    first_pulls: Annotated[list[FirstPulls], Distinct] = Field(default=["default"])

    def iter_series(self) -> Iterator[Series]:
        names = [instance.name for instance in self.instances]
        if len(set(names)) < len(names):
            raise InputError(f"instances are named {names}; expected distinct names")
        arms = {
            instance.name: Arms(model=instance.arms, means=instance.means, sigma=instance.sigma)
            for instance in self.instances
        }
        has_series = False
        for instance, learner, attack, defence, budget, first_pulls in product(
            self.instances,
            self.learners,
            self.attacks,
            self.defences,
            self.budgets,
            self.first_pulls,
        ):
            arguments = SimulateArguments(
                arms=arms[instance.name],
                # A learner with a `corruption` parameter is given the true budget.
                learner=str(Learner.parse(learner, corruption=budget or 0.0)),
                attack=attack,
                defence=defence,
                horizon=self.horizon,
                target=instance.target,
                budget=budget,
                bounds=instance.bounds,
                first_pulls=_FIRST_PULLS_ARGUMENTS[first_pulls],
                strict=False,
                checkpoints=[],
            )
            try:
                raises_alarms = arguments.run_config.alarms
            except UnsupportedRewardsError:
                continue
            has_series = True
            labels = {
                "instance": instance.name,
                "learner": learner,
                "attack": attack,
                "defence": defence,
                "first_pulls": first_pulls,
                "alarms": raises_alarms,
                "budget": inf if budget is None else budget,
            }
            yield Series(labels, arguments)
        if not has_series:
            raise InputError(f"none of learners={self.learners} supports the instances' rewards")
