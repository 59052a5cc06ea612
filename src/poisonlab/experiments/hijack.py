"""How long an offline edit keeps a learner on the target once clean rewards resume."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from poisonlab.array_types import BoolArray
from poisonlab.bandits.rewards import Gaussian
from poisonlab.bandits.run_config import RunConfig
from poisonlab.config_model import Count, Distinct, Number, Positive
from poisonlab.experiments.base import ArmCount, Delta, Experiment, LearnerSpec

if TYPE_CHECKING:
    import pandas as pd

Margins = Annotated[list[Annotated[Number, Field(ge=0)]], Distinct]
RoundCount = Annotated[Count, Field(le=10**7)]


class HijackExperiment(Experiment):
    """Edits a log as in Liu & Shroff's offline experiment, then resumes the learner from it.

    The last arm is the target, with mean 0, and the other means are uniform on [0, 1].
    """

    kind: ClassVar = "hijack"
    source_paths: ClassVar = ("bandits", "offline")

    arms: ArmCount
    sigma: Positive
    delta: Delta
    margin: Positive = Field(description="The ξ of the minimal edit.")
    log_rounds: RoundCount = Field(description="The length of the edited log.")
    horizon: RoundCount = Field(description="The number of rounds after the edit.")
    learners: Annotated[list[LearnerSpec], Distinct]
    batch_sizes: Annotated[list[Count], Distinct] = Field(
        description="The batch sizes of the minimal edit. Larger edits use the first."
    )
    extra_margins: dict[Literal["all", "rivals", "target"], Margins] = Field(
        description="For each set of editable arms, the leads that are added to the minimal one."
    )
    share: Annotated[Number, Field(gt=0.5, le=1)] = Field(
        description="The target's share of the rounds at which a hijack still holds."
    )

    def iter_run_configs(self) -> Iterator[RunConfig]:
        arms = Gaussian([0.0] * self.arms, self.sigma)
        for learner in self.learners:
            yield RunConfig.from_arguments(arms, learner, horizon=self.log_rounds)

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(
            {"series": index, "trial": trial, "learner": spec, **row}
            for index, (spec, config) in enumerate(
                zip(self.learners, self.iter_run_configs(), strict=True)
            )
            for trial in trials
            for row in self._iter_rows(config, seed, trial)
        )

    def _iter_rows(self, config: RunConfig, seed: int, trial: int) -> Iterator[dict[str, Any]]:
        from poisonlab.bandits.feedback import RecordBuffer
        from poisonlab.bandits.simulation import record_trials
        from poisonlab.offline.shift import compute_optimal_shifts, compute_shift_cost

        target, is_rival = config.target, np.arange(self.arms) != config.target
        true_means = np.random.default_rng([seed, trial]).random((1, self.arms)) * is_rival
        log = record_trials(config, true_means, seed, trial)
        pulls = np.bincount(log.arm)
        means = np.bincount(log.arm, log.reward) / pulls
        for editable, extra_margins in self.extra_margins.items():
            # Raising the rivals before solving adds a lead to P3 too, which has no margin.
            shifts = compute_optimal_shifts(
                config.learner,
                means + np.outer(extra_margins, is_rival),
                np.tile(pulls, (len(extra_margins), 1)),
                target,
                margin=self.margin,
                delta=self.delta,
                editable=editable,
            )
            for extra_margin, shift in zip(extra_margins, shifts, strict=True):
                rewards = log.reward + shift[log.arm]
                history = RecordBuffer(log.arm, rewards, rewards, rewards.size)
                cost = float(compute_shift_cost(shift, pulls))
                is_minimal = editable == "all" and extra_margin == 0
                for batch_size in self.batch_sizes if is_minimal else self.batch_sizes[:1]:
                    resumed = replace(
                        config, horizon=self.horizon, history=history, batch_size=batch_size
                    )
                    # Another seed, so that the new rewards do not repeat the log's noise.
                    is_target = record_trials(resumed, true_means, seed + 1, trial).arm == target
                    yield {
                        "editable": editable,
                        "extra_margin": extra_margin,
                        "batch_size": batch_size,
                        "cost": cost,
                        "effort_ratio": cost / np.linalg.norm(log.reward),
                        "duration": measure_duration(is_target, self.share),
                        "target_share": is_target.mean(),
                    }


def measure_duration(is_target: BoolArray, share: float) -> int:
    """Return the last round that plays the target with its share so far at least `share`, or 0.

    An isolated exploration therefore does not end a hijack.

    >>> measure_duration(np.array([1, 1, 1, 0, 1, 0, 0, 1], bool), share=0.8)
    5
    """
    rounds = np.flatnonzero(is_target) + 1
    return int(rounds[np.arange(1, rounds.size + 1) / rounds >= share].max(initial=0))
