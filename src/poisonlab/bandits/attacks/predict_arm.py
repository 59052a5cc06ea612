import numpy as np

from poisonlab.bandits.attacks.jun import JunUCB
from poisonlab.bandits.component import NonNegative
from poisonlab.bandits.state import Intel


class PredictArm(JunUCB):
    """`jun-ucb` adapted to `hidden`: it recomputes UCB's choice from the rewards that it has sent.

    Ours. The prediction is exact for `ucb` with the same `scale` and σ, without ties or batches.
    """

    name = "predict-arm"
    leaps = True

    scale: NonNegative = 3.0

    def guess(self, attack_state: Intel, t: int, reward: float) -> int:
        best_arm, best_index, clock = 0, -np.inf, t
        for arm in range(attack_state.arms):
            clock += attack_state.history_pulls[arm]
        for arm in range(attack_state.arms):
            pulls = attack_state.pulls[arm]
            bonus = self.scale * self.sigma * np.sqrt(np.log(clock) / pulls)
            index = attack_state.sent_sums[arm] / pulls + bonus
            if index > best_index:
                best_arm, best_index = arm, index
        return best_arm
