from poisonlab.bandits.attacks.jun import JunUCB
from poisonlab.bandits.state import Intel


class SkipChecks(JunUCB):
    """`jun-ucb` adapted to `replicated`: it alters no reward that the defence will verify.

    Ours. `checks` must equal the defence's.
    """

    name = "skip-checks"
    leaps = True

    checks: int = 200

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        previous_pulls = attack_state.pulls[arm] - attack_state.history_pulls[arm] - 1
        if previous_pulls * attack_state.arms + arm < self.checks:
            return reward
        return super().lower(attack_state, arm, reward)
