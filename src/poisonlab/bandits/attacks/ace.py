from poisonlab.bandits.base import Concentration, RivalAttack
from poisonlab.bandits.component import NonNegative
from poisonlab.bandits.state import Intel


class ACE(RivalAttack, Concentration):
    """Lowers each rival by [μ̂_a − μ̂_* + β(N_a) + β(N_*) + margin]₊, against any learner.

    Adaptive attack by constant estimation, Liu & Shroff (2019), whose margin is 0.
    """

    name = "ace"
    leaps = True

    margin: NonNegative = 0.0

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        target = attack_state.target
        radii = self.beta(attack_state.pulls[arm], attack_state.arms) + self.beta(
            attack_state.pulls[target], attack_state.arms
        )
        return reward - max(
            0.0, attack_state.mean(arm) - attack_state.mean(target) + radii + self.margin
        )
