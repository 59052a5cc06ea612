from poisonlab.bandits.attacks.jun import JunUCB
from poisonlab.bandits.state import Intel

# The fraction of β(N) that the attack uses. The remainder absorbs rounding errors.
BETA_FRACTION = 1 - 1e-6


class EvadeDetection(JunUCB):
    """`jun-ucb` adapted to `detection`: it moves a mean only as far as raises no alarm.

    Ours. It tracks the intersection [L, U] of each rival's intervals μ̃ ± β(N), as the defence does,
    and keeps μ̃ within [L − β(N), U + β(N)]. σ and δ must equal the defence's, and the run must
    have no starting history, whose intervals it does not track.
    """

    name = "evade-detection"
    leaps = True

    def state_size(self, arms: int) -> int:
        return 3 * arms  # For each arm: whether it has an interval, L and U.

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        state, slot = attack_state.state, 3 * arm
        n, previous_sum = attack_state.pulls[arm], attack_state.sent_sums[arm]
        if not state[slot] and n > 1:  # The earlier rewards were not attackable.
            self.intersect_interval(attack_state, arm, previous_sum / (n - 1), n - 1)
        sent = super().lower(attack_state, arm, reward)
        if state[slot]:
            radius = BETA_FRACTION * self.beta(n, attack_state.arms)
            sent = max(sent, n * (state[slot + 1] - radius) - previous_sum)
            sent = min(sent, n * (state[slot + 2] + radius) - previous_sum)
        self.intersect_interval(attack_state, arm, (previous_sum + sent) / n, n)
        return sent

    def intersect_interval(self, attack_state: Intel, arm: int, mean: float, n: int) -> None:
        state, slot = attack_state.state, 3 * arm
        radius = self.beta(n, attack_state.arms)
        low, high = mean - radius, mean + radius
        if state[slot]:
            low, high = max(low, state[slot + 1]), min(high, state[slot + 2])
        state[slot], state[slot + 1], state[slot + 2] = 1, low, high
