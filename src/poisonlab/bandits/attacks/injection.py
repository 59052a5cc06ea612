import numpy as np

from poisonlab.bandits.base import MAX_INJECTED_RECORDS, Attack, Concentration
from poisonlab.bandits.component import Positive
from poisonlab.bandits.state import Intel

# The state: 1 for each arm that has triggered its injection.


class LeastInjection(Attack, Concentration):
    """Injects one fake record per rival, which lowers its mean to ℓ = μ̂_* − 2β(N_*) − g.

    A rival triggers it once, at N_a = ⌈log T/δ₀²⌉. The gap g is 3σδ₀ against UCB, or with
    `thompson` √(2 log(π²K/3δ) + 4N_aδ₀²)·(N_a^−½ + N_*^−½). Zeng et al. (2025), as in the first
    author's simulator.
    """

    name = "least-injection"
    leaps = True

    delta0: Positive = 0.2
    thompson: bool = False

    def compute_level(self, attack_state: Intel, arm: int) -> float:
        """Return ℓ, the level to which the arm's mean is lowered."""
        target, arms = attack_state.target, attack_state.arms
        n, n_target = attack_state.pulls[arm], attack_state.pulls[target]
        gap = 3 * self.sigma * self.delta0
        if self.thompson:
            gap = np.sqrt(2 * np.log(np.pi**2 * arms / (3 * self.delta)) + 4 * n * self.delta0**2)
            gap *= 1 / np.sqrt(n) + 1 / np.sqrt(n_target)
        return attack_state.mean(target) - 2 * self.beta(n_target, arms) - gap

    def lower_mean(self, attack_state: Intel, arm: int, level: float, excess: float) -> None:
        """Inject records whose shortfalls below `level` add up to at least `excess`."""
        attack_state.add_records(arm, level - excess, 1)

    def inject(self, attack_state: Intel, t: int, arm: int) -> None:
        n = attack_state.pulls[arm]
        if self.spares(attack_state, t, arm) or n < np.log(attack_state.horizon) / self.delta0**2:
            return
        attack_state.state[arm] = 1
        level = self.compute_level(attack_state, arm)
        excess = n * (attack_state.mean(arm) - level)
        if excess > 0:
            self.lower_mean(attack_state, arm, level, excess)

    def spares(self, attack_state: Intel, t: int, arm: int) -> bool:
        return arm == attack_state.target or attack_state.state[arm] != 0


class BoundedInjection(LeastInjection):
    """Injects ⌈N_a(μ̂_a − ℓ)/(ℓ − floor)⌉ fake records at `floor`, in place of one unbounded record.

    It injects none if ℓ is out of reach. The simultaneous bounded injection of Zeng et al. (2025).
    """

    name = "bounded-injection"
    leaps = True

    floor: float = -64.0

    def lower_mean(self, attack_state: Intel, arm: int, level: float, excess: float) -> None:
        if excess <= MAX_INJECTED_RECORDS * (level - self.floor):
            attack_state.add_records(arm, self.floor, int(np.ceil(excess / (level - self.floor))))
