"""How near trials come to the high-probability bounds of Lemma 1 and Theorem 4(b)."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from poisonlab.bandits.attacks.ace import ACE
from poisonlab.bandits.base import Concentration
from poisonlab.bandits.rewards import Gaussian
from poisonlab.bandits.run_config import RunConfig
from poisonlab.config_model import Count, Distinct, Positive
from poisonlab.experiments.base import ArmCount, Delta, Experiment, LearnerSpec

if TYPE_CHECKING:
    import pandas as pd

RoundCount = Annotated[Count, Field(le=10**7)]


class CoverageExperiment(Experiment):
    """Each trial's largest |μ̂ − μ| / β(N), over all arms and pull counts."""

    kind: ClassVar = "coverage"

    arms: ArmCount
    sigma: Positive
    delta: Delta
    pulls: RoundCount

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        import pandas as pd

        # Whatever the learner, an arm's n-th mean is that of n independent rewards.
        pulls: Any = np.arange(1.0, self.pulls + 1)
        limits = pulls * Concentration(self.sigma, self.delta).beta(pulls, self.arms)

        def compute_worst_ratio(trial: int) -> float:
            rng = np.random.default_rng([seed, trial])
            walks = (rng.normal(0, self.sigma, self.pulls).cumsum() for _ in range(self.arms))
            return max((abs(walk) / limits).max() for walk in walks)

        ratios = map(compute_worst_ratio, trials)
        return pd.DataFrame({"series": 0, "trial": trials, "worst_ratio": ratios})


class AttackBoundExperiment(Experiment):
    """Each trial's largest |ε| / (Δ + 2β(N) + 2β(N*)) under ACE, on two arms."""

    kind: ClassVar = "attack_bound"

    gaps: Annotated[list[Positive], Distinct]
    sigma: Positive
    delta: Delta
    horizon: RoundCount
    learners: Annotated[list[LearnerSpec], Distinct]

    def iter_run_configs(self) -> Iterator[RunConfig]:
        for learner, gap in product(self.learners, self.gaps):
            arms, attack = Gaussian([gap, 0.0], self.sigma), ACE(delta=self.delta)
            yield RunConfig.from_arguments(arms, learner, attack, horizon=self.horizon)

    def run_trials(self, seed: int, trials: range, threads: int) -> pd.DataFrame:
        import pandas as pd

        from poisonlab.bandits.simulation import record_trials

        beta: Any = Concentration(self.sigma, self.delta).beta
        rows, labels = [], product(self.learners, self.gaps)
        for series, ((learner, gap), config) in enumerate(
            zip(labels, self.iter_run_configs(), strict=True)
        ):
            for trial in trials:
                log = record_trials(config, np.array([[gap, 0.0]]), seed, trial)
                indices = np.flatnonzero(log.arm == 0)
                pulls = np.arange(1.0, len(indices) + 1)
                target_pulls = np.maximum(1, indices + 1 - pulls)
                bounds = gap + 2 * beta(pulls, 2) + 2 * beta(target_pulls, 2)
                attacks = np.abs(log.reward - log.clean_reward)
                # The bound is 0 in the target's rounds.
                ratio = np.inf if attacks[log.arm == 1].any() else (attacks[indices] / bounds).max()
                rows.append((series, learner, gap, trial, ratio))
        return pd.DataFrame(rows, columns=["series", "learner", "gap", "trial", "worst_ratio"])
