"""The assumptions of components, and of floating-point sums, that a run can break."""

import math
from typing import TYPE_CHECKING

import numpy as np

from poisonlab.validation import InputError

if TYPE_CHECKING:
    from poisonlab.bandits.run_config import RunConfig


class UnsupportedRewardsError(InputError):
    """Raised when the learner is undefined on the rewards that it would receive."""


def validate_reward_range(config: RunConfig, strict: bool) -> None:
    """Reject rewards that the learner cannot use and, if `strict`, any outside an assumed range."""
    if caveat := _get_range_caveat(config):
        if config.learner.unit_rewards_only and not _sends_unit_rewards(config):
            raise UnsupportedRewardsError(caveat)
        if strict:
            raise InputError(f"{caveat}; pass strict=False (--no-strict) to run it unclipped")


def find_broken_assumption(config: RunConfig) -> str | None:
    """Return a description of the first assumption that the run breaks, if any."""
    return _get_range_caveat(config) or _get_attacker_caveat(config) or _get_rounding_caveat(config)


def _get_attacker_caveat(config: RunConfig) -> str | None:
    # Never an error: measuring what such an attacker achieves is the purpose of a run.
    if not config.attacked:
        return None
    learner, attack = config.learner.get_name(), config.attack.get_name()
    if config.learner.blind_attacker and config.attack.sees_arm and not config.hides_arm:
        return f"{learner} assumes an attacker that cannot see its choice, as {attack} does"
    if config.budget > (limit := config.learner.get_corruption_limit()):
        return f"{learner} assumes corruption of at most {limit:g}, and the budget is more"
    return None


def _get_range_caveat(config: RunConfig) -> str | None:
    for component in (config.learner, config.attack):
        if component.unit_rewards and not _is_unit_range(config.arms.get_support()):
            low, high = config.arms.get_support()
            actual = "are unbounded" if high - low == math.inf else f"pay {low:g} to {high:g}"
            return f"{component.get_name()} assumes rewards in [0, 1], and these arms {actual}"
    if config.learner.unit_rewards and not _sends_unit_rewards(config):
        assumption = f"{config.learner.get_name()} assumes rewards in [0, 1]"
        if not _has_unit_history(config):
            return f"{assumption}, and history has others"
        return (
            f"{assumption}, which {config.attack.get_name()} leaves unless its bounds are 0 and 1"
        )
    return None


def _get_rounding_caveat(config: RunConfig) -> str | None:
    resolution = config.rounding_margin
    if resolution > config.arm_sigmas.max() > 0:
        gap = np.diff(np.sort(config.arms.means)).min()
        if gap <= resolution:
            return (
                f"sigma={config.arm_sigmas.max():g} and a gap of {gap:g} between two means are "
                f"below the floating-point resolution of the reward sums, {resolution:g}"
            )
    return None


def _has_unit_history(config: RunConfig) -> bool:
    history = config.history
    return history is None or _is_unit_range((history.reward.min(), history.reward.max()))


def _sends_unit_rewards(config: RunConfig) -> bool:
    keeps_range = _is_unit_range(config.bounds) or config.attack.unit_rewards or not config.attacked
    return _is_unit_range(config.arms.get_support()) and keeps_range and _has_unit_history(config)


def _is_unit_range(interval: tuple[float, float]) -> bool:
    return interval[0] >= 0 and interval[1] <= 1
