from poisonlab.bandits.base import RivalAttack
from poisonlab.bandits.state import Intel


class Zeroing(RivalAttack):
    """Makes every arm but the target pay 0.

    Ours, after Rangi, Tran-Thanh, Xu and Franceschetti (2022).
    """

    name = "zeroing"
    leaps = True
    first_pulls = True
    unit_rewards = True

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        return 0.0
