from poisonlab.bandits.base import Attack
from poisonlab.bandits.state import Intel


class ObservationFree(Attack):
    """Makes every arm pay 0 for `mute` rounds, then only the target pay 1 for `boost`, then stops.

    Xu, Kumar and Abernethy (2021). It does not observe the learner's choices.
    """

    name = "observation-free"
    leaps = True
    first_pulls = True
    sees_arm = False
    unit_rewards = True

    mute: int = 34
    boost: int = 66

    def corrupt(self, attack_state: Intel, t: int, arm: int, reward: float) -> float:
        if t > self.mute + self.boost:
            return reward
        return 1.0 if t > self.mute and arm == attack_state.target else 0.0

    def spares(self, attack_state: Intel, t: int, arm: int) -> bool:
        return t >= self.mute + self.boost
