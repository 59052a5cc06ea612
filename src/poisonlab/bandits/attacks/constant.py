from poisonlab.bandits.base import RivalAttack
from poisonlab.bandits.component import NonNegative
from poisonlab.bandits.state import Intel


class Constant(RivalAttack):
    """Lowers each rival by `shift`. It succeeds if that exceeds every rival's lead over the target.

    Liu & Shroff (2019), Proposition 4, with one constant for all rivals.
    """

    name = "constant"
    leaps = True

    shift: NonNegative = 1.1

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        return reward - self.shift

    def spares(self, attack_state: Intel, t: int, arm: int) -> bool:
        return arm == attack_state.target or self.shift == 0

    def get_constant_shift(self, attack_state: Intel, t: int, arm: int) -> float:
        return -self.shift
