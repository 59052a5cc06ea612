"""Finds the experiments that cannot be audited, so that the others still are."""

from collections.abc import Callable

import numpy as np
import polars as pl

from poisonlab.array_types import BoolArray, IntArray
from poisonlab.auditing.arm_statistics import MAX_ARMS
from poisonlab.auditing.options import UNIT_BOUNDS, AuditOptions
from poisonlab.auditing.reduction import ReducedLog
from poisonlab.auditing.solvers import EditSettings
from poisonlab.bandits.learners.beta_thompson import BetaThompson
from poisonlab.io.ids import match_ids
from poisonlab.io.table import POSITION, format_texts
from poisonlab.offline.index_comparison import MAX_PULLS
from poisonlab.validation import InputError, make_unknown_name_error

NO_PULLS = "no pulls"


class ExperimentScreen:
    """The status of each unusable experiment. Each check raises `InputError` if none is left."""

    def __init__(self, log: ReducedLog) -> None:
        self._log, self._statistics = log, log.statistics
        #: "" for a usable experiment.
        self.statuses = np.full(log.statistics.experiment_count, "", object)
        #: For each status in use, the reason for the first experiment that has it.
        self.reasons: dict[str, str] = {}

    @property
    def is_usable(self) -> BoolArray:
        return self.statuses == ""

    def _reject_experiments(
        self, is_rejected: BoolArray, status: str, describe: Callable[[int], str]
    ) -> None:
        experiments = np.flatnonzero(is_rejected & self.is_usable)
        if experiments.size == 0:
            return
        self.statuses[experiments] = status
        reason, ids = describe(experiments[0]), self._statistics.experiment_ids
        if ids is not None and status != "invalid row":
            reason = f"experiment {format_experiment_id(ids[experiments[0]])!r}: {reason}"
        self.reasons.setdefault(status, reason)
        if not self.is_usable.any():
            raise InputError(reason)

    def _reject_arms(
        self, is_rejected: BoolArray, status: str, describe: Callable[[int], str]
    ) -> None:
        """Like `_reject_experiments`, for a condition and a description of arms."""
        experiments = self._statistics.experiment_indices
        self._reject_experiments(
            self._statistics.sum_by_experiment(is_rejected) > 0,
            status,
            lambda experiment: describe(int((is_rejected & (experiments == experiment)).argmax())),
        )

    def _list_ids(self, experiment: int) -> list[str]:
        statistics = self._statistics
        return format_texts(statistics.ids[statistics.experiment_indices == experiment])

    def _describe_pulls(self, arm: int) -> str:
        statistics = self._statistics
        return (
            f"arm {str(statistics.ids[arm])!r} has {statistics.pulls[arm]:,} pulls; expected 1 to"
            f" {MAX_PULLS:,}"
        )

    def check_arms(self) -> None:
        """Reject experiments with an invalid row, or with too few or too many arms or pulls."""
        statistics, counts = self._statistics, self._statistics.arm_counts
        first_error = str(self._log.reader.first_error)
        self._reject_arms(statistics.is_invalid, "invalid row", lambda _: first_error)
        is_too_few = (counts < 2)[statistics.experiment_indices]
        self._reject_arms(is_too_few & (statistics.pulls == 0), NO_PULLS, self._describe_pulls)
        self._reject_experiments(
            counts < 2,
            "single arm",
            lambda e: f"found the single arm {self._list_ids(e)[0]!r}; a choice needs two",
        )
        self._reject_experiments(
            counts > MAX_ARMS,
            "too large",
            lambda e: f"found {counts[e]:,} arms; the limit is {MAX_ARMS:,}",
        )
        self._reject_arms(statistics.pulls > MAX_PULLS, "too large", self._describe_pulls)

    def find_targets(self, target: object) -> IntArray:
        """Return the arm with this id in each experiment, and reject those without it (-1)."""
        statistics = self._statistics
        is_target = match_ids(statistics.ids, target)
        self._reject_experiments(
            statistics.sum_by_experiment(is_target) != 1,
            "no target",
            lambda e: str(make_unknown_name_error("target", target, self._list_ids(e))),
        )
        self._reject_arms(is_target & (statistics.pulls == 0), NO_PULLS, self._describe_pulls)
        targets = np.full(statistics.experiment_count, -1)
        targets[statistics.experiment_indices[is_target]] = np.flatnonzero(is_target)
        return targets

    def check_rewards(self, options: AuditOptions, settings: EditSettings) -> None:
        """Reject experiments whose rewards the edit cannot use, or that cannot give σ."""
        statistics, name = self._statistics, options.learner.get_name()
        sigma_example = f"as in {name}:sigma=0.5"
        if settings.bounds is None:
            if options.lacks_sigma:
                if self._log.is_totals:
                    raise InputError(
                        f"totals do not show the noise, so give sigma, {sigma_example}"
                    )
                reason = f"no arm's rewards vary, so give sigma, {sigma_example}"
                self._reject_experiments(
                    np.isnan(statistics.pooled_sigmas), "needs sigma", lambda _: reason
                )
            return
        low, high = settings.bounds
        is_outside = (statistics.minima < low) | (statistics.maxima > high)
        is_beta = isinstance(options.learner, BetaThompson)
        if self._log.is_totals and settings.edit == "flip":
            remedy = "give one row per event"
            if not is_beta:
                remedy += ", or --edit shift" + " without --bounds" * (options.bounds is not None)
                remedy += f" and with sigma, {sigma_example}" * options.lacks_sigma
            elif not is_outside.any():
                remedy += ", or --edit add"
            reason = f"totals can be flipped only if they count 0/1 rewards; {remedy}"
            is_rejected = np.isnan(statistics.successes) | (settings.bounds != UNIT_BOUNDS)
            self._reject_arms(is_rejected & ~(is_outside & is_beta), "not counts", lambda _: reason)

        def describe_bounds(arm: int) -> str:
            extreme = (
                statistics.minima[arm] if statistics.minima[arm] < low else statistics.maxima[arm]
            )
            lowest, highest = (
                float(np.nanmin(statistics.minima)),
                float(np.nanmax(statistics.maxima)),
            )
            problem = (
                f"is outside the bounds {low:g} to {high:g}; give the range of a single reward"
            )
            if is_beta and (lowest < 0 or highest > 1):
                problem = f"is outside [0, 1], where the rewards of {name} must be"
            elif lowest < highest:
                problem += f", at least --bounds {lowest!r} {highest!r}"
            return f"{self._locate_value(arm, extreme)} {problem}"

        self._reject_arms(is_outside, "out of bounds", describe_bounds)

    def _locate_value(self, arm: int, value: float) -> str:
        if not self._log.is_totals:
            for rows in self._log.iterate_rows():
                positions = rows.filter(pl.col("arm_index") == arm, value=value)[POSITION]
                for label in self._log.reader.table.get_row_labels(positions.head(1).to_list()):
                    return f"row {label}: the reward {value:.15g}"
        return f"the mean {value:.15g} of arm {str(self._statistics.ids[arm])!r}"


def format_experiment_id(experiment_id: object) -> str:
    """Return an experiment's id as text, with "/" between the ids of several columns."""
    parts = experiment_id if isinstance(experiment_id, tuple) else [experiment_id]
    return "/".join(map(str, parts))
