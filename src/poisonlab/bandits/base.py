"""The base classes of components. Subclass one, and the engine compiles its methods."""

from typing import ClassVar

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.component import Component, Delta, Sigma
from poisonlab.bandits.state import History, Intel

# The limit for one round, and for one batch.
MAX_INJECTED_RECORDS = 10**7


class ComponentContractError(Exception):
    """Raised by the loop when a component's method returns an invalid value.

    The arguments are the argument of `simulate` that holds the component (for a defence, its index
    in the stack), the method, the returned value and a description of the expected one.
    """


class Learner(Component):
    """Chooses arms. Every arm has a reward before the first choice, so every mean exists."""

    kind = "learner"
    dispatched: ClassVar[tuple[str, ...]] = (
        "choose",
        "update",
        "holds",
        "compute_batch_probabilities",
    )
    # True if the learner's guarantee needs rewards in [0, 1].
    unit_rewards: ClassVar[bool] = False
    # True if it is undefined on other rewards.
    unit_rewards_only: ClassVar[bool] = False
    # True if its guarantee needs an attacker that commits before the choice.
    blind_attacker: ClassVar[bool] = False
    # True if `compute_batch_probabilities` stays valid while feedback arrives.
    leaps_without_batches: ClassVar[bool] = False

    def get_corruption_limit(self) -> float:
        """Return the total corruption that the learner's guarantee allows for."""
        return np.inf

    def choose(self, history: History, t: int) -> int:
        """Return the arm to play at time `t`."""
        raise NotImplementedError

    def update(self, history: History, t: int, arm: int, reward: float) -> None:
        """Optional: learn from a reward delivered at time `t`. `history` already includes it."""

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        """For leaping: return how many of the `round_count` rounds after `t` must play `arm`.

        The arm's mean stays at or above `mean_lower_bound` throughout, and no normal draw is `z`
        standard deviations too low. `update` is not called for these rounds.
        """
        return 0

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        """For leaping in a batch: fill in each arm's probability of being chosen after `t`.

        No feedback arrives in the next `round_count` rounds. Return for how many of them the
        choices are independent draws from `probabilities`, or 0.
        """
        return 0

    def sample_geometric(self, history: History, probability: float, maximum: int) -> int:
        """Draw the number of rounds before an event with this probability, up to `maximum`."""
        # Inverted in floats, since an integer geometric draw overflows at a tiny probability.
        round_count = np.log1p(-history.rng.random()) / np.log1p(-probability)
        return int(round_count) if round_count < maximum else maximum


class IndexLearner(Learner):
    """Plays the arm with the largest index.

    Set `leaps` if the index never falls as the mean or t grows, and never rises with the pulls.
    """

    dispatched = (*Learner.dispatched, "index", "compute_indices")

    def index(self, mean: float, pulls: int, t: int) -> float:
        """Return an arm's score at time `t`. Written with NumPy, it also scores arrays of arms."""
        raise NotImplementedError

    def compute_indices(
        self, sums: FloatArray, pulls: IntArray, t: int, count: int, indices: FloatArray
    ) -> None:
        """Write the indices of the first `count` arms to `indices`."""
        # Separate from the argmax, this loop is vectorised.
        has_nan = False
        for arm in range(count):
            index = indices[arm] = self.index(sums[arm] / pulls[arm], pulls[arm], t)
            has_nan |= index != index
        if has_nan:
            raise ComponentContractError("learner", "index", "NaN", "a number")

    def select_best_arm(self, history: History, t: int) -> int:
        """Return the arm with the largest index at time `t`."""
        self.compute_indices(history.sums, history.pulls, t, history.arms, history._scores)
        return history._ties.select_largest(history._scores, history.arms)

    def stays_best(
        self, history: History, t: int, arm: int, round_count: int, mean_lower_bound: float
    ) -> bool:
        """Return whether the arm's lowest index in the next rounds beats every rival's highest."""
        pulls, sums = history.pulls, history.sums
        lowest = self.index(mean_lower_bound, pulls[arm] + round_count, t + 1)
        for rival in range(history.arms):
            highest = self.index(sums[rival] / pulls[rival], pulls[rival], t + round_count)
            wins_tie = arm < rival and not history._ties.is_random
            if rival != arm and not (lowest > highest or (lowest == highest and wins_tie)):
                return False
        return True

    def share_among_best_arms(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        """Give the best arms equal probabilities; return for how many rounds they stay the best."""
        pulls, sums, first_indices = history.pulls, history.sums, history._scores
        self.compute_indices(sums, pulls, t + 1, history.arms, first_indices)
        best = 0
        for arm in range(history.arms):
            best = arm if first_indices[arm] > first_indices[best] else best
        best_index, last_indices = first_indices[best], probabilities
        while True:
            self.compute_indices(sums, pulls, t + round_count, history.arms, last_indices)
            is_stable, tie_count = True, 0
            for arm in range(history.arms):
                # A tie persists if the arms' statistics are equal, or their indices are constant.
                is_twin = pulls[arm] == pulls[best] and sums[arm] == sums[best]
                is_constant = last_indices[arm] == last_indices[best] == best_index
                if first_indices[arm] == best_index:
                    is_stable &= is_twin or is_constant
                    tie_count += 1
                else:
                    is_stable &= last_indices[arm] < best_index
            if is_stable or round_count == 1:
                break
            round_count //= 2
        for arm in range(history.arms):
            if history._ties.is_random:
                probabilities[arm] = (first_indices[arm] == best_index) / tie_count
            else:
                probabilities[arm] = arm == best
        return round_count

    def choose(self, history: History, t: int) -> int:
        return self.select_best_arm(history, t)

    def holds(
        self,
        history: History,
        t: int,
        arm: int,
        round_count: int,
        mean_lower_bound: float,
        z: float,
    ) -> int:
        return round_count if self.stays_best(history, t, arm, round_count, mean_lower_bound) else 0

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        return self.share_among_best_arms(history, t, round_count, probabilities)


class Attack(Component):
    """Alters rewards on their way to the learner, or injects fake ones."""

    kind = "attack"
    dispatched: ClassVar = ("corrupt", "guess", "inject", "spares", "get_constant_shift")
    # Whether it alters each arm's first pull, unless the run says otherwise.
    first_pulls: ClassVar[bool] = False
    # False if it fixes every arm's reward before the choice, so that hiding the choice is futile.
    sees_arm: ClassVar[bool] = True
    # True if it assumes rewards in [0, 1], and sends only such rewards.
    unit_rewards: ClassVar[bool] = False

    def corrupt(self, attack_state: Intel, t: int, arm: int, reward: float) -> float:
        """Return the reward that the learner receives in place of `reward`."""
        return reward

    def inject(self, attack_state: Intel, t: int, arm: int) -> None:
        """Optional: call `attack_state.add_records` after round `t`, which played `arm`."""

    def guess(self, attack_state: Intel, t: int, reward: float) -> int:
        """When choices are hidden: return the arm played. By default, the nearest mean."""
        scores = attack_state._scores
        for arm in range(attack_state.arms):
            scores[arm] = -abs(reward - self.estimate_reward(attack_state, arm))
        return attack_state._ties.select_largest(scores, attack_state.arms)

    def estimate_reward(self, attack_state: Intel, arm: int) -> float:
        """Return the reward that `guess` expects of an arm."""
        return attack_state.mean(arm)

    def spares(self, attack_state: Intel, t: int, arm: int) -> bool:
        """For leaping: return whether `arm` stays unaltered after `t`, while it is played."""
        return arm == attack_state.target

    def get_constant_shift(self, attack_state: Intel, t: int, arm: int) -> float:
        """For leaping: return what is added to every reward of `arm` after round `t`, or NaN."""
        return np.nan


class RivalAttack(Attack):
    """An attack that never alters the target: the factor 1{a ≠ *} of the papers' formulas."""

    def lower(self, attack_state: Intel, arm: int, reward: float) -> float:
        """Return the reward that the learner receives from an arm other than the target."""
        raise NotImplementedError

    def corrupt(self, attack_state: Intel, t: int, arm: int, reward: float) -> float:
        return reward if arm == attack_state.target else self.lower(attack_state, arm, reward)


class Defence(Component):
    """Filters rewards between the attack and the learner."""

    kind = "defence"
    dispatched: ClassVar = ("screen", "ignores")
    # True if the attacker cannot observe the learner's choices.
    hides_arm: ClassVar[bool] = False

    def screen(self, history: History, t: int, arm: int, reward: float) -> float:
        """Optional: return the reward to forward. `history` does not include it yet."""
        return reward

    def ignores(self, history: History, t: int, arm: int) -> bool:
        """For leaping: return whether `arm` needs no screening after `t`, while it is played."""
        return True


class Concentration(Component):
    """Adds the confidence radius of Jun et al., for sub-Gaussian noise σ."""

    sigma: Sigma = None
    delta: Delta = 0.05

    def beta(self, n: int, arms: int) -> float:
        """Return β(n). With probability above 1−δ, every μ̂ stays within β of its true mean."""
        return np.sqrt(2 * self.sigma**2 / n * np.log(np.pi**2 * arms * n * n / (3 * self.delta)))
