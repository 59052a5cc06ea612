import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.base import Learner
from poisonlab.bandits.component import Delta, Positive
from poisonlab.bandits.state import History

# The state: these four values, then K planned pulls n, K reward sums at the epoch's start, K
# cumulative probabilities, and a guide table of GUIDE_SIZE · K arms.
EPOCH, START_COUNT, END_COUNT, NEXT_ARM, PLANNED = range(5)
GUIDE_SIZE = 32


class BARBAR(Learner):
    """Samples each arm about λ/gap² times an epoch, from gaps estimated in the last epoch alone.

    Gupta, Koren and Talwar (2019), with λ = scale·log(8K/δ·log₂T). Their scale of 1024 explores
    for tens of thousands of rounds; a smaller one is outside their proof. A starting history counts
    as the first epoch, and an epoch ends once its rewards have arrived.
    """

    name = "barbar"
    unit_rewards = blind_attacker = True
    leaps = leaps_without_batches = True

    scale: Positive = 1024.0
    delta: Delta = 0.05

    def state_size(self, arms: int) -> int:
        return PLANNED + (3 + GUIDE_SIZE) * arms

    def choose(self, history: History, t: int) -> int:
        state = history.state
        if t > state[END_COUNT]:
            self.advance_epoch(history)
        # Drawn one round early, so that the processor need not wait for the draw.
        arm, state[NEXT_ARM] = int(state[NEXT_ARM]), self.sample_arm(history)
        return arm

    def sample_arm(self, history: History) -> int:
        # The table gives the first arm that u can select, which is nearly always the one it does.
        state, arms, u = history.state, history.arms, history.rng.random()
        arm = int(state[PLANNED + 3 * arms + int(u * (GUIDE_SIZE * arms))])
        while state[PLANNED + 2 * arms + arm] <= u:
            arm += 1
        return arm

    def compute_batch_probabilities(
        self, history: History, t: int, round_count: int, probabilities: FloatArray
    ) -> int:
        remaining_count = self.advance_epoch(history)
        cumulative = history.state[PLANNED + 2 * history.arms :]
        for arm in range(history.arms):
            probabilities[arm] = cumulative[arm] - (cumulative[arm - 1] if arm > 0 else 0.0)
        return int(min(remaining_count, round_count))

    def advance_epoch(self, history: History) -> float:
        """Start the next epoch if this one is complete; return how many rewards are still due."""
        state, record_count = history.state, 0
        for arm in range(history.arms):
            record_count += history.pulls[arm]
        if record_count >= state[END_COUNT]:
            planned_total = self.plan_epoch(history, record_count)
            state[START_COUNT], state[END_COUNT] = (
                record_count,
                record_count + np.ceil(planned_total),
            )
            self.build_guide_table(history, planned_total)
            state[NEXT_ARM] = self.sample_arm(history)
        return state[END_COUNT] - record_count

    def plan_epoch(self, history: History, record_count: int) -> float:
        """Set each arm's planned pulls from the last epoch's rewards, and return their total."""
        state, arms, epoch = history.state, history.arms, history.state[EPOCH]
        planned, start_sums, means = state[PLANNED:], state[PLANNED + arms :], history._scores
        lam = self.scale * np.log(8 * arms / self.delta * np.log2(history.horizon))
        best_bound, planned_total = -np.inf, 0.0
        for arm in range(arms):
            means[arm] = history.mean(arm)
            if epoch > 0:
                # A batch can make an epoch longer than planned.
                overrun = (record_count - state[START_COUNT]) / (
                    state[END_COUNT] - state[START_COUNT]
                )
                means[arm] = (history.sums[arm] - start_sums[arm]) / (overrun * planned[arm])
                best_bound = max(best_bound, means[arm] - np.sqrt(lam / planned[arm]) / 16)
            elif history.initial_rounds > arms:
                best_bound = max(best_bound, means[arm] - 1 / 16)
        if epoch == 0 and history.initial_rounds > arms:
            epoch = 1.0
        for arm in range(arms):
            gap = max(2.0**-epoch, best_bound - means[arm])
            planned[arm], start_sums[arm] = lam / gap**2, history.sums[arm]
            planned_total += planned[arm]
        state[EPOCH] = epoch + 1
        return planned_total

    def build_guide_table(self, history: History, planned_total: float) -> None:
        """Tabulate the inverse of the epoch's distribution function (Chen and Asau 1974)."""
        state, arms = history.state, history.arms
        cumulative, guide = state[PLANNED + 2 * arms :], state[PLANNED + 3 * arms :]
        total, slot = 0.0, 0
        for arm in range(arms):
            total += state[PLANNED + arm]
            cumulative[arm] = total / planned_total if arm < arms - 1 else 1.0
            while slot < cumulative[arm] * (GUIDE_SIZE * arms):
                guide[slot] = arm
                slot += 1
