from poisonlab.bandits.base import Concentration, Defence
from poisonlab.bandits.state import History


class Detection(Defence, Concentration):
    """Raises the alarm once no single mean lies in all of an arm's intervals μ̃ ± β(N).

    With no attack that has probability at most δ. It alters no reward. Ours, after the
    homogeneity test of Wang, Wang and Wang (2024).
    """

    name = "detection"
    leaps = True

    def state_size(self, arms: int) -> int:
        return 2 * arms

    def screen(self, history: History, t: int, arm: int, reward: float) -> float:
        n = history.pulls[arm] + 1
        mean, beta = (history.sums[arm] + reward) / n, self.beta(n, history.arms)
        low, high = mean - beta, mean + beta
        if n > 1:
            low, high = max(low, history.state[2 * arm]), min(high, history.state[2 * arm + 1])
        history.state[2 * arm], history.state[2 * arm + 1] = low, high
        if low > high:
            history.raise_alarm(t)
        return reward

    def ignores(self, history: History, t: int, arm: int) -> bool:
        return history.has_alarm()
