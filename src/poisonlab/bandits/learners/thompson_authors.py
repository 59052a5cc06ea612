import numpy as np

from poisonlab.bandits.learners.thompson import ThompsonPaper
from poisonlab.bandits.state import History

# Stored after the slots of the parent's state.
LAST_ARM = 4


class ThompsonAuthors(ThompsonPaper):
    """`thompson-paper` as Liu & Shroff's script runs it: every arm has the last arm's N."""

    name = "thompson-authors"

    def state_size(self, arms: int) -> int:
        return LAST_ARM + 1

    def compute_deviation(self, history: History, arm: int) -> float:
        return self.get_noise_scale() / np.sqrt(history.pulls[int(history.state[LAST_ARM])])

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        history.state[LAST_ARM] = arm
