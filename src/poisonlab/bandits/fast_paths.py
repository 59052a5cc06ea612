"""Selects the leaps and the index cache that are sound for a run."""

import math

import numpy as np

from poisonlab.bandits.attacks.zeroing import Zeroing
from poisonlab.bandits.base import IndexLearner
from poisonlab.bandits.compiler.packing import allocate_padded_zeros
from poisonlab.bandits.component import Component
from poisonlab.bandits.index_cache import LeaderRun, Shortlist
from poisonlab.bandits.leaping import (
    BOUND_FAILURE_PROBABILITY,
    Backoff,
    BatchLeaper,
    EpochLeaper,
    Leaper,
)
from poisonlab.bandits.loop import NO_EXTENSION, LoopExtension
from poisonlab.bandits.overrides import is_up_to_date, overrides_method
from poisonlab.bandits.references import is_built_in
from poisonlab.bandits.rewards import Bernoulli
from poisonlab.bandits.run_config import RunConfig

# With fewer index evaluations than this, compiling an index cache costs more than it saves.
MIN_CACHED_EVALUATIONS = 10**6
MIN_SHORTLISTED_ARMS = 32

_BERNOULLI = Bernoulli([0, 1])


def build_leaper(config: RunConfig) -> LoopExtension:
    """Return the extension that leaps, or `NO_EXTENSION` unless every component allows it."""
    sampler = config.arms.get_sampler()
    defences = (defence for _, defence in config.screening_defences)
    total_method = (
        "draw_total_for_arm" if overrides_method(sampler, "draw_for_arm") else "draw_total"
    )
    if not (
        sampler.leaps
        and all(component.leaps for component in (config.learner, config.attack, *defences))
        and is_up_to_date(sampler, total_method)
    ):
        return NO_EXTENSION
    leaps_within_batches = _can_leap_within_batches(config)
    draws_multinomials = config.batch_size > 1 or leaps_within_batches
    # The binomial sampler is slow to compile, so a run that never calls it does without.
    needs_binomial = draws_multinomials or config.corruption_probability < 1
    leaper = Leaper(
        z=math.sqrt(2 * math.log(config.horizon / BOUND_FAILURE_PROBABILITY)),
        sigmas=config.arm_sigmas,
        rounding_margin=config.rounding_margin,
        has_constant_shift=config.attacked
        and _has_sound_override(config.attack, "get_constant_shift"),
        # Only an epoch's draw gains from it: otherwise a zeroed arm is rarely played for long.
        is_zeroing=type(config.attack) is Zeroing
        and config.learner.leaps_without_batches
        and config.corruption_probability == 1,
        bernoulli=_BERNOULLI if needs_binomial else sampler,
        backoff=Backoff(),
    )
    if not draws_multinomials:
        return leaper
    arm_count = len(config.arms.means)
    return (BatchLeaper if config.batch_size > 1 else EpochLeaper)(
        leaper,
        # A plug-in's own `holds` may assume that each reward arrives at once.
        leaps_over_batches=is_built_in(type(config.learner).holds),
        leaps_within_batches=leaps_within_batches,
        probabilities=allocate_padded_zeros(arm_count),
        shifts=allocate_padded_zeros(arm_count),
        backoff=Backoff(),
    )


def build_index_cache(config: RunConfig, evaluation_count: int, leap: bool) -> LoopExtension:
    """Return the extension that skips index evaluations, or `NO_EXTENSION`."""
    learner, arm_count = config.learner, len(config.arms.means)
    # With few arms, leaps already skip most rounds.
    gains_little = leap and arm_count < MIN_SHORTLISTED_ARMS
    if not (
        evaluation_count >= MIN_CACHED_EVALUATIONS * (100 if gains_little else 1)
        and isinstance(learner, IndexLearner)
        and learner.leaps
        and type(learner).choose is IndexLearner.choose
        and is_up_to_date(learner, "choose", "index")
    ):
        return NO_EXTENSION
    if arm_count < MIN_SHORTLISTED_ARMS:
        return LeaderRun(learner, Backoff())
    return Shortlist(
        learner,
        window=3 * math.isqrt(arm_count),
        group_count=math.isqrt(arm_count) // 3 + 1,
        arms=allocate_padded_zeros(arm_count, np.int64),
        pulls=allocate_padded_zeros(arm_count, np.int64),
        sums=allocate_padded_zeros(arm_count),
        indices=allocate_padded_zeros(arm_count),
    )


def _has_sound_override(component: Component, method: str, *exempt_methods: str) -> bool:
    return overrides_method(component, method) and is_up_to_date(component, method, *exempt_methods)


def _can_leap_within_batches(config: RunConfig) -> bool:
    learner = config.learner
    if not (config.batch_size > 1 or learner.leaps_without_batches):
        return False
    # A plug-in's own `spares` or `ignores` covers only consecutive pulls of one arm.
    methods = [type(config.attack).spares, *(type(defence).ignores for defence in config.defences)]
    return (
        all(map(is_built_in, methods))
        and not (config.injects or overrides_method(learner, "update"))
        and _has_sound_override(learner, "compute_batch_probabilities", "index", "get_noise_scale")
    )
