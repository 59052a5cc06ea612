from poisonlab.bandits.base import RivalAttack
from poisonlab.bandits.component import NonNegative
from poisonlab.bandits.state import Intel


class Oracle(RivalAttack):
    """Knows the true means, and lowers each rival by [μ_a − μ_* + margin]₊.

    Liu & Shroff (2019).
    """

    name = "oracle"
    leaps = True

    margin: NonNegative = 0.1

    def drop(self, attack_state: Intel, arm: int) -> float:
        """Return the amount that is subtracted from each reward of a rival."""
        return max(
            0.0,
            attack_state.true_means[arm]
            - attack_state.true_means[attack_state.target]
            + self.margin,
        )

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        return reward - self.drop(attack_state, arm)

    def spares(self, attack_state: Intel, t: int, arm: int) -> bool:
        return arm == attack_state.target or self.drop(attack_state, arm) == 0

    def get_constant_shift(self, attack_state: Intel, t: int, arm: int) -> float:
        return -self.drop(attack_state, arm)

    def estimate_reward(self, attack_state: Intel, arm: int) -> float:
        return attack_state.true_means[arm]
