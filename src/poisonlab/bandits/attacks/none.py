from poisonlab.bandits.base import Attack
from poisonlab.bandits.state import Intel


class NoAttack(Attack):
    """Alters nothing."""

    name = "none"
    leaps = True
    sees_arm = False

    def corrupt(self, attack_state: Intel, t: int, arm: int, reward: float) -> float:
        return reward
