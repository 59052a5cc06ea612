"""Online attacks over time, on Gaussian arms whose means exceed the target's by one gap."""

from collections.abc import Iterator
from itertools import product
from math import ceil, log10
from typing import Annotated, ClassVar

from pydantic import Field, field_validator

from poisonlab.bandits.base import Attack
from poisonlab.config_model import ConfigModel, Count, Distinct, Natural, Number, Positive
from poisonlab.experiments.arguments import Arms, SimulateArguments
from poisonlab.experiments.base import ArmCount, AttackSpec, Delta, Horizon, LearnerSpec
from poisonlab.experiments.series import Series, SeriesExperiment
from poisonlab.validation import InputError

Gaps = Annotated[list[Positive], Distinct]


class Pairing(ConfigModel):
    """A learner and its attacks. `gaps`, `horizon` and `max_steps` override the experiment's."""

    learner: LearnerSpec
    attacks: Annotated[list[AttackSpec], Distinct]
    gaps: Gaps | None = None
    horizon: Horizon | None = None
    max_steps: Count | None = None
    max_trials: Count | None = Field(
        default=None, description="Run at most this many of the trials."
    )
    means: list[Number] | None = Field(
        default=None,
        description="Every arm's mean, the target's last. The gaps then only label the rows.",
    )


class SweepExperiment(SeriesExperiment):
    """Each pairing at each gap, reported at log-spaced checkpoints."""

    kind: ClassVar = "sweep"

    arms: ArmCount
    target: Natural
    gaps: Gaps
    sigma: Positive
    delta: Delta
    horizon: Horizon
    max_steps: Count | None = None
    first_pulls: bool | None = None
    leap: bool = True
    checkpoints_per_decade: Annotated[Count, Field(le=100)] = 8
    pairings: Annotated[list[Pairing], Distinct]

    def list_sigmas(self) -> list[float]:
        return [self.sigma]

    def iter_series(self) -> Iterator[Series]:
        previous_labels = []
        for pairing in self.pairings:
            horizon, density = pairing.horizon or self.horizon, self.checkpoints_per_decade
            checkpoints = [
                round(10 ** (i / density)) for i in range(ceil(density * log10(horizon)))
            ]
            gaps = pairing.gaps or self.gaps
            for attack, sigma, gap in product(pairing.attacks, self.list_sigmas(), gaps):
                labels = {"learner": pairing.learner, "attack": attack, "sigma": sigma, "gap": gap}
                if labels in previous_labels:
                    raise InputError(f"pairings list {pairing.learner} with {attack} twice")
                previous_labels.append(labels)
                means = [0.0 if arm == self.target else gap for arm in range(self.arms)]
                arguments = SimulateArguments(
                    arms=Arms(means=pairing.means or means, sigma=sigma),
                    learner=pairing.learner,
                    attack=str(Attack.parse(attack, delta=self.delta)),
                    horizon=horizon,
                    target=None if pairing.means else self.target,
                    first_pulls=self.first_pulls,
                    checkpoints=checkpoints,
                    max_steps=pairing.max_steps or self.max_steps or horizon,
                    leap=self.leap,
                )
                yield Series(labels, arguments, pairing.max_trials)


class NoiseSweepExperiment(SweepExperiment):
    """A sweep that also varies `sigma`."""

    kind: ClassVar = "noise_sweep"

    sigma: Annotated[list[Positive], Distinct]  # type: ignore[assignment]

    def list_sigmas(self) -> list[float]:
        return self.sigma


class RegretSweepExperiment(SweepExperiment):
    """A sweep of learners under no attack."""

    kind: ClassVar = "regret_sweep"

    @field_validator("pairings")
    @classmethod
    def _validate_unattacked(cls, pairings: list[Pairing]) -> list[Pairing]:
        for pairing in pairings:
            if pairing.attacks != ["none"]:
                raise ValueError(f"got attacks={pairing.attacks}; expected ['none']")
        return pairings
