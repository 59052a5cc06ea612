"""Applies an attack within its access, bounds and budget, and accounts for its cost."""

from dataclasses import dataclass

import numpy as np

from poisonlab.bandits.base import Attack, ComponentContractError
from poisonlab.bandits.state import Intel

NO_ARM = -1


@dataclass
class Attacker:
    """An attack with the run's constraints and the current trial's totals."""

    attack: Attack
    state: Intel
    budget: float
    low: float
    high: float
    corruption_probability: float
    first_attackable_round: int
    first_hidden_round: int
    unaltered_arm: int  # an arm for which `corrupt` need not be called, or NO_ARM

    cost: float = 0.0
    first_corruption: int = 0
    injection_count: int = 0
    accessed_arm: int = NO_ARM  # the arm last passed to `corrupt`, until `inject` receives it

    def reset_totals(self) -> None:
        state = self.state
        self.cost, self.first_corruption, self.injection_count = 0.0, 0, 0
        for arm in range(state.arms):
            state.pulls[arm] = state.injected_pulls[arm] = 0
            state.clean_sums[arm] = state.sent_sums[arm] = 0.0
        for slot in range(state.state.size):
            state.state[slot] = 0.0

    def apply_attack(self, t: int, arm: int, clean_reward: float) -> float:
        """Return the reward that is sent in round `t`. The budget must not be exhausted."""
        state = self.state
        if t >= self.first_hidden_round:
            arm = self.attack.guess(state, t, clean_reward)
            if not 0 <= arm < state.arms:
                raise ComponentContractError("attack", "guess", arm, "0 <= arm < {arms}")
        state.pulls[arm] += 1
        state.clean_sums[arm] += clean_reward
        reward = clean_reward
        if arm != self.unaltered_arm and t >= self.first_attackable_round:
            probability = self.corruption_probability
            if probability == 1 or state.rng.random() < probability:
                self.accessed_arm = arm
                reward = self.attack.corrupt(state, t, arm, clean_reward)
        if reward != clean_reward:
            if not abs(reward) < np.inf:
                raise ComponentContractError("attack", "corrupt", reward, "a finite reward")
            reward = min(max(reward, min(self.low, clean_reward)), max(self.high, clean_reward))
            remaining_budget = self.budget - self.cost
            if abs(reward - clean_reward) < remaining_budget:
                self.cost += abs(reward - clean_reward)
            else:
                change = remaining_budget if reward > clean_reward else -remaining_budget
                reward, self.cost = clean_reward + change, self.budget
            if self.first_corruption == 0 and reward != clean_reward:
                self.first_corruption = t
        state.sent_sums[arm] += reward
        return reward
