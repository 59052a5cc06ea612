"""Loop extensions that replace many rounds by one draw. docs/bandits.md derives the bounds."""

from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray
from poisonlab.bandits.base import ComponentContractError
from poisonlab.bandits.loop import NEVER, LoopExtension, SimulationLoop
from poisonlab.bandits.rewards import RewardModel

# A shorter leap would cost more than the rounds that it saves.
MIN_LEAP_LENGTH = 16
# The largest count of a binomial draw, whose accuracy has been tested up to here.
MAX_LEAP_LENGTH = 2**40
MAX_BACKOFF_ROUNDS = 512
# If more of a batch's pulls must be played singly, drawing the others at once saves no time.
MAX_SINGLE_MASS = 0.2
# The probability, per trial, that the mean of some leap falls below its bound.
BOUND_FAILURE_PROBABILITY = 5e-10


@dataclass
class Backoff:
    """The number of rounds to wait after a failed attempt, which grows while attempts fail."""

    round_count: int = 0

    def increase_delay(self) -> int:
        self.round_count = min(self.round_count + 1 + self.round_count // 4, MAX_BACKOFF_ROUNDS)
        return self.round_count


@dataclass
class Leaper(LoopExtension):
    """Plays the last arm for as many rounds as the learner is certain to keep it."""

    z: float
    sigmas: FloatArray
    rounding_margin: float
    has_constant_shift: bool
    is_zeroing: bool  # whether the attack sends 0 for every reward that it does not spare
    bernoulli: RewardModel  # its `draw_total_for_arm` is the binomial sampler
    backoff: Backoff
    leap_length: int = 0

    def start_trial(self, loop: SimulationLoop) -> None:
        self.leap_length, self.backoff.round_count = MIN_LEAP_LENGTH, 0
        loop.next_leaper_round = max(loop.initial_arm_order.size, 1)

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        stage, t, arm = loop.learner_stage, loop.t, loop.arm
        clock = t + loop.verification.clock_offset
        shift = self.get_shift(loop, arm)
        round_limit = min(end - t, self.count_affordable_rounds(loop, shift))
        requested = granted = 0
        while round_limit > 0:
            requested = min(self.leap_length, round_limit)
            mean_lower_bound = self.compute_mean_lower_bound(loop, arm, requested, shift)
            granted = stage.learner.holds(
                stage.history, clock, arm, requested, mean_lower_bound, self.z
            )
            if granted != 0 or self.leap_length == MIN_LEAP_LENGTH:
                break
            self.leap_length //= 2
        if not 0 <= granted <= requested:
            raise ComponentContractError("learner", "holds", granted, "0 <= count <= round_count")
        if granted == 0:
            loop.next_leaper_round = t + self.backoff.increase_delay()
            return False

        # In a batched run the leap starts a batch, and its last partial batch stays buffered.
        buffered = granted % loop.batch_size
        self.add_rounds(loop, arm, granted - buffered, shift)
        if loop.batch_size > 1:
            loop.end_batch()
            self.add_rounds(loop, arm, buffered, shift)
        self.backoff.round_count //= 2
        if granted == self.leap_length:
            self.leap_length = min(2 * self.leap_length, MAX_LEAP_LENGTH)
        elif granted < requested:
            loop.next_leaper_round = loop.t + 1  # The learner has drawn an event for that round.
        return True

    def get_shift(self, loop: SimulationLoop, arm: int) -> float:
        """Return what the attack adds to each reward of `arm`, or NaN if each needs its round."""
        attacker, t = loop.attacker, loop.t
        clock = t + loop.verification.clock_offset
        if loop.has_filters and not loop.first_stage.accepts_totals(clock, arm):
            return np.nan
        if attacker.cost >= attacker.budget:
            return 0.0
        if attacker.first_hidden_round != NEVER:
            return np.nan
        if attacker.attack.spares(attacker.state, t, arm):
            return 0.0
        # The first corruption is played, since its round is a metric.
        if attacker.first_corruption == 0 or not (self.has_constant_shift or self.is_zeroing):
            return np.nan
        if self.is_zeroing:
            # The largest shift, which bounds the cost. `add_rounds` applies the actual one.
            return -loop.highest_reward if loop.lowest_reward >= 0 >= attacker.low else np.nan
        shift = attacker.attack.get_constant_shift(attacker.state, t, arm)
        # A shift that the bounds may clip is not constant.
        if shift < 0:
            return shift if loop.lowest_reward + shift >= attacker.low else np.nan
        return shift if loop.highest_reward + shift <= attacker.high else np.nan

    def count_affordable_rounds(self, loop: SimulationLoop, shift: float) -> int:
        """Return how many rewards can be shifted with budget to spare; 0 if `shift` is NaN."""
        if shift == 0:
            return NEVER
        count = (loop.attacker.budget - loop.attacker.cost) / abs(shift) - 1
        return int(min(count, NEVER)) if count > 0 else 0

    def compute_mean_lower_bound(
        self, loop: SimulationLoop, arm: int, n: int, shift: float
    ) -> float:
        """Return a bound on the mean over n more pulls, which fails with probability e^(−z²/2)."""
        history, probability = loop.learner_stage.history, loop.attacker.corruption_probability
        total, pulls, sigma = history.sums[arm], history.pulls[arm], self.sigmas[arm]
        mean = loop.attacker.state.true_means[arm] + probability * shift
        if probability < 1:
            sigma = np.sqrt(sigma * sigma + shift * shift / 4)  # Hoeffding's lemma
        # Each bound is monotone in the number of pulls, so its two ends suffice.
        low_total = total - self.z * sigma * np.sqrt(n)
        probable = min(low_total / pulls, (low_total + n * mean) / (pulls + n))
        lowest_reward = loop.lowest_reward + min(shift, 0.0)
        certain = min(total / pulls, (total + n * lowest_reward) / (pulls + n))
        return max(probable, certain) - self.rounding_margin

    def add_rounds(self, loop: SimulationLoop, arm: int, count: int, shift: float) -> None:
        """Play `count` rounds of `arm` in one draw."""
        if count == 0:
            return
        attacker, state = loop.attacker, loop.attacker.state
        total = loop.rewards.draw_total_for_arm(loop.rng, arm, state.true_means[arm], count)
        if not abs(total) < np.inf:
            raise ComponentContractError("arms", "draw_total", total, "a finite sum")
        change, probability = count * shift, attacker.corruption_probability
        if shift != 0 and self.is_zeroing:
            change = -total
        elif shift != 0 and probability < 1:
            change = shift * self.bernoulli.draw_total_for_arm(loop.rng, 0, probability, count)
        loop.t += count
        loop.true_pulls[arm] += count
        attacker.cost += abs(change)
        state.pulls[arm] += count
        state.clean_sums[arm] += total
        state.sent_sums[arm] += total + change
        loop.first_stage.receive_totals(arm, count, total + change)


@dataclass
class BatchLeaper(LoopExtension):
    """Leaps over whole batches where `leaper` can, and otherwise draws a batch's pulls at once."""

    leaper: Leaper
    leaps_over_batches: bool
    leaps_within_batches: bool
    probabilities: FloatArray
    shifts: FloatArray
    backoff: Backoff
    next_whole_batch_round: int = 0
    next_multinomial_round: int = 0
    window_end: int = 0  # the last round that draws from `probabilities`
    has_event: bool = False  # whether `choose` decides the round after the window

    def start_trial(self, loop: SimulationLoop) -> None:
        self.leaper.start_trial(loop)
        self.next_whole_batch_round = 0 if self.leaps_over_batches else NEVER
        self.window_end = self.next_multinomial_round = self.backoff.round_count = 0

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        t, stage = loop.t, loop.learner_stage
        if t < self.window_end:
            return self.draw_window(loop)
        if t + loop.batch_size == loop.batch_end and t >= self.next_whole_batch_round:
            if self.leaper.run_step(loop, end):
                return True
            self.next_whole_batch_round = loop.next_leaper_round
        requested = min(min(loop.batch_end, end) - t, MAX_LEAP_LENGTH)
        if not self.leaps_within_batches or requested < MIN_LEAP_LENGTH:
            loop.next_leaper_round = t + requested
            return False
        clock = t + loop.verification.clock_offset
        granted = stage.learner.compute_batch_probabilities(
            stage.history, clock, requested, self.probabilities
        )
        if not 0 <= granted <= requested:
            raise ComponentContractError(
                "learner", "compute_batch_probabilities", granted, "0 <= count <= round_count"
            )
        if granted == 0:
            loop.next_leaper_round = t + min(self.backoff.increase_delay(), requested)
            return False
        self.backoff.round_count //= 2
        self.window_end, self.has_event = t + granted, granted < requested
        return self.draw_window(loop)

    def draw_window(self, loop: SimulationLoop) -> bool:
        """Advance within the window. Return False if that has preselected the next round's arm."""
        if loop.t >= self.next_multinomial_round:
            self.draw_multinomial(loop)
        else:
            remainder = loop.rng.random()
            for arm in range(self.probabilities.size):
                if remainder >= 0 and self.probabilities[arm] > 0:
                    loop.preselected_arm, remainder = arm, remainder - self.probabilities[arm]
        is_last_step = loop.t + 1 >= self.window_end
        loop.next_leaper_round = self.window_end + self.has_event if is_last_step else loop.t
        return loop.t == self.window_end

    def draw_multinomial(self, loop: SimulationLoop) -> None:
        """Draw the window's pulls, up to the first pull of an arm that has no constant shift."""
        leaper, probabilities, shifts = self.leaper, self.probabilities, self.shifts
        count = self.window_end - loop.t
        bulk_mass = single_mass = 0.0
        last_bulk_arm = 0
        for arm in range(shifts.size):
            shift = leaper.get_shift(loop, arm) if probabilities[arm] > 0 else 0.0
            if leaper.count_affordable_rounds(loop, shift) < count:
                shifts[arm], single_mass = np.nan, single_mass + probabilities[arm]
            elif probabilities[arm] > 0:
                shifts[arm], bulk_mass, last_bulk_arm = shift, bulk_mass + probabilities[arm], arm
            else:
                shifts[arm] = 0.0
        if not abs(bulk_mass + single_mass - 1) < 1e-6:
            raise ComponentContractError(
                "learner", "compute_batch_probabilities", "invalid probabilities", "a sum of 1"
            )
        if single_mass > 0:
            log_bulk_share = np.log1p(-single_mass / (single_mass + bulk_mass))
            count = int(min(np.log1p(-loop.rng.random()) / log_bulk_share, count))
        # A multinomial draw, as a binomial draw for each arm given the arms before it.
        for arm in range(last_bulk_arm + 1):
            if count > 0 and probabilities[arm] > 0 and shifts[arm] == shifts[arm]:
                pulls = count
                if arm < last_bulk_arm and probabilities[arm] < bulk_mass:
                    share = probabilities[arm] / bulk_mass
                    pulls = int(leaper.bernoulli.draw_total_for_arm(loop.rng, 0, share, count))
                leaper.add_rounds(loop, arm, pulls, shifts[arm])
                count, bulk_mass = count - pulls, bulk_mass - probabilities[arm]
                # The next leap over whole batches tries the most probable arm.
                if probabilities[arm] > 0.5:
                    loop.arm, loop.mean = arm, loop.attacker.state.true_means[arm]
        if single_mass > MAX_SINGLE_MASS:
            self.next_multinomial_round = loop.t + 4 * MIN_LEAP_LENGTH
        if loop.t < self.window_end:
            remainder = loop.rng.random() * single_mass
            for arm in range(shifts.size):
                if remainder >= 0 and shifts[arm] != shifts[arm]:
                    loop.preselected_arm, remainder = arm, remainder - probabilities[arm]


@dataclass
class EpochLeaper(BatchLeaper):
    """Draws an epoch's pulls at once, while the attack spares, zeroes or shifts each arm."""

    def run_step(self, loop: SimulationLoop, end: int) -> bool:
        leaper = self.leaper
        for arm in range(self.shifts.size):
            if leaper.count_affordable_rounds(loop, leaper.get_shift(loop, arm)) < end - loop.t:
                loop.next_leaper_round = loop.t + self.backoff.increase_delay()
                return False
        return super().run_step(loop, end)
