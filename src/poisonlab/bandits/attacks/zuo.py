import numpy as np

from poisonlab.bandits.attacks.jun import JunGreedy
from poisonlab.bandits.component import NonNegative
from poisonlab.bandits.state import Intel

# e^N would overflow against a learner that keeps exploring. At this N the cost is already 10¹³σ.
MAX_EXPONENT = 30


class Zuo(JunGreedy):
    """Keeps each rival's mean at most μ̂_* − 2β(N_*) − scale·σ·exp(N_a), against UCB.

    Zuo (2024), as the author's notebook has it. It alters first pulls too.
    """

    name = "zuo"
    leaps = True
    first_pulls = True

    scale: NonNegative = 3.0

    def compute_margin(self, attack_state: Intel, growth: float) -> float:
        return self.scale * self.sigma * growth

    def compute_gap(self, attack_state: Intel, arm: int) -> float:
        growth = np.exp(min(attack_state.pulls[arm], MAX_EXPONENT))
        return 2 * self.beta(
            attack_state.pulls[attack_state.target], attack_state.arms
        ) + self.compute_margin(attack_state, growth)


class ZuoThompson(Zuo):
    """`zuo` with the margin scale·exp(N_a) + √(log_scale·log(π²K/3δ)), against Thompson.

    The defaults are those of the author's notebook; the paper has scale 4 and log_scale 8.
    """

    name = "zuo-thompson"
    leaps = True

    scale: NonNegative = 2.9
    log_scale: NonNegative = 4.0

    def compute_margin(self, attack_state: Intel, growth: float) -> float:
        log_term = np.log(np.pi**2 * attack_state.arms / (3 * self.delta))
        return self.scale * growth + np.sqrt(self.log_scale * log_term)
