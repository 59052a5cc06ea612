from poisonlab.bandits.base import Defence
from poisonlab.bandits.state import History

# The state: each arm's number of verifications.


class Replicated(Defence):
    """Spends up to `checks` verifications, shared evenly, on each arm's earliest rewards.

    A checked reward is replaced by its clean copy, and a mismatch raises the alarm. Ours, after
    Liu & Shroff's (2019) idea of replicating reward records.
    """

    name = "replicated"
    leaps = True

    checks: int = 200

    def ignores(self, history: History, t: int, arm: int) -> bool:
        return history.state[arm] * history.arms + arm >= self.checks

    def screen(self, history: History, t: int, arm: int, reward: float) -> float:
        # A row of the starting history has no clean copy to compare with.
        if self.ignores(history, t, arm) or history.is_from_history(t):
            return reward
        history.state[arm] += 1
        clean = history.verify()
        if clean != reward:
            history.raise_alarm(t)
        return clean
