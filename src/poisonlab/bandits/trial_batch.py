"""Assembles the loop that runs a batch of trials."""

import sys
from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.attacker import NO_ARM, Attacker
from poisonlab.bandits.base import MAX_INJECTED_RECORDS, RivalAttack
from poisonlab.bandits.compiler.packing import PackedStruct, allocate_padded_zeros
from poisonlab.bandits.component import Component
from poisonlab.bandits.extra_records import HistoryLoader, Injector
from poisonlab.bandits.fast_paths import build_index_cache, build_leaper
from poisonlab.bandits.feedback import (
    BatchStage,
    DefenceStage,
    FeedbackStage,
    LearnerStage,
    LogStage,
    RecordBuffer,
)
from poisonlab.bandits.index_cache import Shortlist
from poisonlab.bandits.loop import NEVER, NO_EXTENSION, LoopExtension, SimulationLoop
from poisonlab.bandits.metrics import MetricBuffers
from poisonlab.bandits.overrides import overrides_method
from poisonlab.bandits.run_config import RunConfig
from poisonlab.bandits.seeding import make_reusable_generator
from poisonlab.bandits.state import History, InjectionRequest, Intel, VerificationState
from poisonlab.bandits.ties import TieBreaker
from poisonlab.validation import validate_integer

_NO_LOG = RecordBuffer.allocate_rows(0)


@dataclass
class TrialBatch:
    """The trials of one run, and the buffers that they fill."""

    config: RunConfig
    trials: range
    rng_states: IntArray
    means: FloatArray
    metrics: MetricBuffers
    log: RecordBuffer | None = None
    leap: bool = False
    max_steps: int = NEVER

    @property
    def evaluation_count(self) -> int:
        """The number of arm scores that playing every round computes."""
        record_count = self.config.horizon + (
            self.config.history.count if self.config.history else 0
        )
        return len(self.trials) * record_count * len(self.config.arms.means)

    def interpret_trials(self, start: int, stop: int) -> None:
        """Run the loop as plain Python, from the batch's trial `start` up to `stop`."""
        loop = self.build_loop()
        loop.index_cache = NO_EXTENSION
        with np.errstate(all="ignore"), self.config.learner.preserve_global_state():
            loop.run_trials(start, stop)

    def compile_loop(self) -> PackedStruct:
        """Return a new loop as machine code, with only the methods that it calls compiled."""
        loop, config = self.build_loop(), self.config
        leaps, is_batched = loop.leaper is not NO_EXTENSION, config.batch_size > 1
        single_arm_leaper = getattr(loop.leaper, "leaper", loop.leaper)
        is_needed = {
            "update": loop.learner_stage.has_update,
            "corrupt": config.attacked,
            "guess": loop.attacker.first_hidden_round != NEVER,
            "inject": loop.has_injector,
            "screen": True,
            "receive_reward": loop.has_filters,
            "end_batch": is_batched,
            "draw_total_for_arm": leaps,
            "receive_totals": leaps,
            "accepts_totals": leaps and loop.has_filters,
            "ignores": leaps,
            "holds": leaps,
            "spares": leaps and config.attacked,
            "get_constant_shift": getattr(single_arm_leaper, "has_constant_shift", False),
            "compute_batch_probabilities": getattr(loop.leaper, "leaps_within_batches", False),
            "index": loop.index_cache is not NO_EXTENSION,
            "compute_indices": isinstance(loop.index_cache, Shortlist),
        }
        required = {"draw_for_arm", "choose", "reset_stage", "start_trial", "run_step"}
        return PackedStruct(
            loop, required | {method for method, value in is_needed.items() if value}
        )

    def build_loop(self) -> SimulationLoop:
        """Return a loop with its own state, which writes to the batch's buffers."""
        config, arm_count = self.config, len(self.config.arms.means)
        rng, rng_state = make_reusable_generator()
        ties, verification = TieBreaker(rng, config.ties == "random"), VerificationState()
        scores = allocate_padded_zeros(arm_count)
        history_length = config.history.count if config.history else 0

        def build_history(component: Component) -> History:
            return History(
                arm_count,
                history_length + config.horizon,
                history_length or arm_count,
                allocate_padded_zeros(arm_count, np.int64),
                allocate_padded_zeros(arm_count),
                _allocate_state(component, arm_count),
                rng,
                verification,
                ties,
                scores,
            )

        learner, history = config.learner, build_history(config.learner)
        learner_stage = LearnerStage(
            history, learner.bind_history(history), overrides_method(learner, "update")
        )
        stage: FeedbackStage = learner_stage
        if config.batch_size > 1:
            stage = self._build_batch_stage(learner_stage)
        if self.log:
            stage = LogStage(self.log, history_length, stage)
        for index, defence in reversed(config.screening_defences):
            stage = DefenceStage(build_history(defence), defence, index, stage)

        initial_arm_order = np.arange(0 if config.history else arm_count)
        if config.first_pulls and not config.history:
            # An attack on a first pull needs a reward of the target to compare with.
            initial_arm_order[: config.target + 1] = config.target, *range(config.target)
        attacker = self._build_attacker(ties, scores, initial_arm_order.size)
        has_injector = config.attacked and config.injects
        index_cache = injector = NO_EXTENSION
        if has_injector:
            injector = Injector(config.verifies, self.log or _NO_LOG)
        elif stage is learner_stage and not learner_stage.has_update:
            index_cache = build_index_cache(config, self.evaluation_count, self.leap)
        lowest_reward, highest_reward = config.arms.get_support()
        return SimulationLoop(
            rewards=config.arms.get_sampler(),
            attacker=attacker,
            first_stage=stage,
            learner_stage=learner_stage,
            has_filters=stage is not learner_stage,
            verification=verification,
            metrics=self.metrics,
            history_loader=self._build_history_loader(learner_stage.has_update),
            leaper=build_leaper(config) if self.leap else NO_EXTENSION,
            index_cache=index_cache,
            injector=injector,
            has_injector=has_injector,
            rng=rng,
            rng_state=rng_state,
            trial_rng_states=self.rng_states,
            trial_means=self.means,
            initial_arm_order=initial_arm_order,
            true_pulls=allocate_padded_zeros(arm_count, np.int64),
            lowest_reward=max(lowest_reward, -sys.float_info.max),
            highest_reward=min(highest_reward, sys.float_info.max),
            batch_size=config.batch_size,
            max_steps=self.max_steps,
        )

    def _build_attacker(
        self, ties: TieBreaker, scores: FloatArray, first_pull_count: int
    ) -> Attacker:
        config, attack, arm_count = self.config, self.config.attack, scores.size
        state = Intel(
            arm_count,
            config.horizon,
            config.target,
            pulls=allocate_padded_zeros(arm_count, np.int64),
            history_pulls=allocate_padded_zeros(arm_count, np.int64),
            injected_pulls=allocate_padded_zeros(arm_count, np.int64),
            clean_sums=allocate_padded_zeros(arm_count),
            sent_sums=allocate_padded_zeros(arm_count),
            true_means=allocate_padded_zeros(arm_count),
            state=_allocate_state(attack, arm_count),
            rng=ties.rng,
            _request=InjectionRequest(),
            _ties=ties,
            _scores=scores,
        )
        must_guess = config.hides_arm and attack.sees_arm and config.attacked
        spares_target = type(attack).corrupt is RivalAttack.corrupt and not config.injects
        return Attacker(
            attack,
            state,
            budget=config.budget if config.attacked else 0.0,
            low=config.bounds[0],
            high=config.bounds[1],
            corruption_probability=config.corruption_probability,
            first_attackable_round=1 if config.first_pulls else first_pull_count + 1,
            # The order of the first pulls is public, even when later choices are hidden.
            first_hidden_round=first_pull_count + 1 if must_guess else NEVER,
            unaltered_arm=config.target if spares_target else NO_ARM,
        )

    def _build_batch_stage(self, learner_stage: LearnerStage) -> BatchStage:
        config, arm_count = self.config, learner_stage.history.arms
        capacity = min(config.batch_size, config.horizon) + config.injects * MAX_INJECTED_RECORDS
        return BatchStage(
            RecordBuffer.allocate_rows(capacity if learner_stage.has_update else 0),
            pulls=allocate_padded_zeros(arm_count, np.int64),
            sums=allocate_padded_zeros(arm_count),
            pulled_arms=allocate_padded_zeros(arm_count, np.int64),
            successor=learner_stage,
        )

    def _build_history_loader(self, has_update: bool) -> LoopExtension:
        if not (records := self.config.history):
            return NO_EXTENSION
        pulls, sums = np.bincount(records.arm), np.bincount(records.arm, records.reward)
        return HistoryLoader(
            records, pulls, sums, has_update or bool(self.config.screening_defences)
        )


def _allocate_state(component: Component, arm_count: int) -> FloatArray:
    return allocate_padded_zeros(validate_integer("state_size", component.state_size(arm_count)))
