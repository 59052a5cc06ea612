"""The `hypersphere:` block of the workflow's config."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from poisonlab.config_model import ConfigModel, Distinct, Natural, Number

# Both bound the memory of a job: schedules in exact fractions, and floats in a simulation.
_MAX_ENUMERATED = 500_000
_MAX_SIMULATED = 10**8

Initial = Annotated[Natural, Field(ge=1, le=10**9)]
Budget = Annotated[Natural, Field(ge=2, le=10**6)]
Rounds = Annotated[Natural, Field(ge=1, le=10**4)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Rate = Annotated[Number, Field(ge=0, lt=1)]
Dimension = Annotated[Natural, Field(ge=1, le=1000)]


class Enumeration(ConfigModel):
    """The integer results are checked on every schedule up to these sizes."""

    initial: Natural = Field(ge=1, le=100, description="The largest N.")
    budget: Natural = Field(ge=3, le=100, description="The largest M.")
    rounds: Natural = Field(ge=3, le=100, description="The largest T.")

    @model_validator(mode="after")
    def _validate_size(self) -> Self:
        schedules = (self.initial + 1) * math.comb(self.budget + self.rounds + 1, self.rounds)
        if schedules > _MAX_ENUMERATED:
            raise ValueError(f"got {schedules:,} schedules; expected at most {_MAX_ENUMERATED:,}")
        return self


class Programs(ConfigModel):
    """Theorems 4.7 and 4.18 are checked against convex programs with random data."""

    cases: Natural = Field(ge=1, le=10**4, description="The programs solved for each theorem.")
    dimension: Natural = Field(ge=1, le=100, description="The largest dimension, for Theorem 4.7.")


class Geometry(ConfigModel):
    """The optimal attack that is run against a detector in the plane."""

    initial: Natural = Field(ge=1, le=10**4, description="N, the clean points.")
    budget: Budget = Field(description="M, the attacker's points.")
    rounds: Natural = Field(ge=1, le=12, description="T, the retrainings.")


class Optima(ConfigModel):
    """The optimal distance, its bounds, its schedules and the budget that a distance needs."""

    initial: Initial = Field(description="N, the clean points.")
    budgets: list[Budget] = Field(
        min_length=1, max_length=4, description="Each M with a curve against T."
    )
    rounds: list[Rounds] = Field(
        min_length=1, max_length=4, description="Each T with a curve against M or distance."
    )
    points: Natural = Field(ge=2, le=1000, description="The most points on one curve.")
    schedule_budget: Budget = Field(description="M for the schedules that are drawn, one a T.")


class Defences(ConfigModel):
    """A detector that keeps a finite window, under full and under partial control of traffic."""

    window: Natural = Field(ge=2, le=10**5, description="n, the points in the window.")
    arrivals: Natural = Field(ge=1, le=10**6, description="The points that arrive in a trial.")
    trials: Natural = Field(ge=30, le=10**6, description="The independent trials of each curve.")
    shares: list[Share] = Field(
        min_length=1, max_length=6, description="Each share ν of the traffic that is hostile."
    )

    @model_validator(mode="after")
    def _validate_size(self) -> Self:
        if self.window * self.trials > _MAX_SIMULATED:
            size = self.window * self.trials
            raise ValueError(f"window × trials is {size:,}; expected at most {_MAX_SIMULATED:,}")
        return self


class FalsePositiveCap(ConfigModel):
    """The window and hostile shares of `defences`, with a reset when false positives pass a cap."""

    caps: Annotated[list[Rate], Distinct] = Field(
        default=[0, 0.025], max_length=4, description="Each cap α on the false-positive rate."
    )
    arrivals: Natural = Field(default=3000, ge=1, le=10**6, description="The arrivals in a trial.")
    trials: Natural = Field(default=1000, ge=30, le=10**6, description="The trials of each curve.")


class NearestOut(ConfigModel):
    """The greedy-optimal attack on nearest-out. The defaults are Kloft and Laskov's Figure 4."""

    dimensions: Annotated[list[Dimension], Distinct] = Field(
        default=[2, 3, 4, 6, 8, 16, 32, 64, 100],
        description="Each dimension d of the Gaussian data.",
    )
    window: Natural = Field(default=100, ge=2, le=2000, description="n, the points in the window.")
    arrivals: Natural = Field(
        default=500, ge=2, le=10**5, description="The attack points in a trial."
    )
    trials: Natural = Field(
        default=10, ge=2, le=10**4, description="The trials for each dimension."
    )
    false_positive_rate: Share = Field(
        default=0.001, description="The Gaussian mass outside the radius."
    )
    # In four dimensions the slope drifts by nearly the tolerance, which ten trials cannot decide.
    extra_trials: Natural = Field(default=30, le=10**4, description="Added for `extra_dimensions`.")
    extra_dimensions: list[Dimension] = Field(
        default=[4], description="The dimensions that need more trials to judge linearity."
    )
    certified_steps: Natural = Field(
        default=1, ge=1, le=100, description="The steps for each dimension that CVXPY solves again."
    )


class Shuttle(ConfigModel):
    """The audit of a detector on the standardised Shuttle data set, which ships in river."""

    false_positive_rate: Rate = Field(
        default=0.01, description="The normal rows outside the radius."
    )
    rounds: Rounds = Field(default=10, description="T, for the detector that retrains rarely.")
    window: Natural = Field(
        default=1000, ge=1, le=45_000, description="n, for the detectors with a window."
    )


class HypersphereSettings(ConfigModel):
    """Every setting of the hypersphere target."""

    seed: Natural = Field(ge=0, description="The seed of every random draw in this target.")
    enumeration: Enumeration = Field(description=Enumeration.__doc__)
    programs: Programs = Field(description=Programs.__doc__)
    geometry: Geometry = Field(description=Geometry.__doc__)
    optima: Optima = Field(description=Optima.__doc__)
    defences: Defences = Field(description=Defences.__doc__)
    false_positive_cap: FalsePositiveCap = Field(
        default=FalsePositiveCap(), description=FalsePositiveCap.__doc__
    )
    nearest_out: NearestOut = Field(default=NearestOut(), description=NearestOut.__doc__)
    shuttle: Shuttle = Field(default=Shuttle(), description=Shuttle.__doc__)
