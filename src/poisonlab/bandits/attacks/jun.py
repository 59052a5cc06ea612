from poisonlab.bandits.base import Concentration, RivalAttack
from poisonlab.bandits.component import NonNegativeSigma
from poisonlab.bandits.state import Intel


class JunGreedy(RivalAttack, Concentration):
    """Keeps each rival's mean at most μ̂_* − 2β(N_*), against ε-greedy.

    Jun, Li, Ma and Zhu (2018).
    """

    name = "jun-greedy"
    leaps = True

    def compute_gap(self, attack_state: Intel, arm: int) -> float:
        """Return how far below the target's mean the arm's mean is kept."""
        return 2 * self.beta(attack_state.pulls[attack_state.target], attack_state.arms)

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        return attack_state.push(
            arm,
            reward,
            attack_state.mean(attack_state.target) - self.compute_gap(attack_state, arm),
        )


class JunUCB(JunGreedy):
    """Keeps each rival's mean at most μ̂_* − 2β(N_*) − margin, against UCB.

    Jun, Li, Ma and Zhu (2018).
    """

    name = "jun-ucb"
    leaps = True

    margin: NonNegativeSigma = None

    def compute_gap(self, attack_state: Intel, arm: int) -> float:
        return (
            2 * self.beta(attack_state.pulls[attack_state.target], attack_state.arms) + self.margin
        )


class JunUCBAuthors(JunUCB):
    """`jun-ucb` with β(N_a) in place of β(N_*), as Liu & Shroff's script has it."""

    name = "jun-ucb-authors"
    leaps = True

    def compute_gap(self, attack_state: Intel, arm: int) -> float:
        return 2 * self.beta(attack_state.pulls[arm], attack_state.arms) + self.margin
