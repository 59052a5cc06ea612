from poisonlab.bandits.base import IndexLearner


class Greedy(IndexLearner):
    """Plays the best mean so far: the winner of an A/B test."""

    name = "greedy"
    leaps = True

    def index(self, mean: float, pulls: int, t: int) -> float:
        return mean
