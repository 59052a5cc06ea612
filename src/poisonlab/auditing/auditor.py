"""Stage 3: solves for the cheapest edit of each target, from a log's per-arm statistics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.auditing.aggregation import accumulate_parts
from poisonlab.auditing.editing import LogEdit
from poisonlab.auditing.layout import LayoutOptions
from poisonlab.auditing.options import UNIT_BOUNDS, AuditOptions
from poisonlab.auditing.reading import LogReader
from poisonlab.auditing.records import RewardCounts
from poisonlab.auditing.reduction import ReducedLog
from poisonlab.auditing.result import EXACT, IMPOSSIBLE, UPPER_BOUND, Audit, Report
from poisonlab.auditing.screening import NO_PULLS, ExperimentScreen
from poisonlab.auditing.solvers import EditSolver, ExperimentBatch, make_solver
from poisonlab.auditing.totals import SumOrMeanError
from poisonlab.io.readers import TableSource, open_table
from poisonlab.validation import InputError


@dataclass(frozen=True)
class _SolverGroup:
    """The (n, K) arm indices of the experiments that share a K, and their solver."""

    arms: IntArray
    solver: EditSolver

    def find_cells(self, targets: IntArray) -> IntArray:
        return np.flatnonzero(np.isin(self.arms, targets))


class Auditor:
    """One log under one set of options. Arms are indexed as in `ArmStatistics`.

    `target=None` takes every arm but the current choice of each experiment as a target.
    """

    def __init__(
        self, source: TableSource, layout: LayoutOptions, options: AuditOptions, target: object
    ) -> None:
        self.options = options
        try:
            self.log = ReducedLog(LogReader(open_table(source, layout.list_header_names()), layout))
        except SumOrMeanError as error:
            hint = f". Unless they are rates, also give {options.learner.get_name()}:sigma=VALUE"
            raise InputError(f"{error}{hint * options.lacks_sigma}") from None
        self.statistics = statistics = self.log.statistics
        experiments = statistics.experiment_indices

        self.screen = screen = ExperimentScreen(self.log)
        screen.check_arms()
        targets = None if target is None else screen.find_targets(target)

        def is_binary() -> bool:
            return not np.isnan(statistics.successes[screen.is_usable[experiments]]).any()

        self.settings = options.resolve_settings(is_binary())
        screen.check_rewards(options, self.settings)
        bounds = self.settings.bounds
        #: Whether the solvers see counts of successes, and not the sums that round to them.
        self.uses_counts = bounds == UNIT_BOUNDS and is_binary()

        # Half the width of the bounds is a sub-Gaussian σ (Hoeffding's lemma) that no edit changes.
        self.learner = options.learner
        if bounds:
            self.learner = self.learner.with_default_sigma((bounds[1] - bounds[0]) / 2)
        self.is_sigma_estimated = options.lacks_sigma and not bounds
        self._sigmas = np.where(
            screen.is_usable, getattr(self.learner, "sigma", None) or np.nan, np.nan
        )
        if self.is_sigma_estimated:
            self._sigmas = np.where(screen.is_usable, statistics.pooled_sigmas, np.nan)

        self._choices = np.full(statistics.experiment_count, -1)
        self._choice_probabilities = np.full(statistics.experiment_count, np.nan)
        self._target_id = target
        self._groups = list(self._make_groups())
        if targets is None:
            self.targets = np.flatnonzero(np.arange(len(experiments)) != self._choices[experiments])
            self._target_experiments = experiments[self.targets]
        else:
            self.targets, self._target_experiments = targets, np.arange(len(targets))

    def _make_groups(self) -> Iterator[_SolverGroup]:
        """Find each experiment's current choice, and yield the solvers."""
        statistics = self.statistics
        needs_rewards = self.settings.edit == "flip" and not self.uses_counts
        for experiments, arms in statistics.iterate_batches(np.flatnonzero(self.screen.is_usable)):
            sums = statistics.sums[arms]
            batch = ExperimentBatch(
                self.learner,
                statistics.successes[arms].astype(np.int64) if self.uses_counts else sums,
                statistics.pulls[arms],
                statistics.resolutions[experiments],
                self._sigmas[experiments] if self.is_sigma_estimated else None,
                self._select_reward_counts(arms) if needs_rewards else None,
            )
            choices, self._choice_probabilities[experiments] = batch.find_choices()
            self._choices[experiments] = arms[np.arange(len(arms)), choices]
            solver = make_solver(batch, self.settings, has_all_targets=self._target_id is None)
            yield _SolverGroup(arms, solver)

    @cached_property
    def _reward_histogram(self) -> pl.DataFrame:
        def merge_counts(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.group_by("arm_index", "value").agg(pl.col("count").sum())

        blocks = (rows.with_columns(count=pl.lit(1, pl.Int64)) for rows in self.log.iterate_rows())
        return accumulate_parts(map(merge_counts, blocks), merge_counts)

    def _select_reward_counts(self, arms: IntArray) -> RewardCounts:
        arm_cells = np.full(len(self.statistics.ids), -1)
        arm_cells[arms.ravel()] = np.arange(arms.size)
        arm_indices, values, counts = map(np.asarray, self._reward_histogram)
        is_selected = (cells := arm_cells[arm_indices]) >= 0
        return RewardCounts(cells[is_selected], values[is_selected], counts[is_selected])

    def solve_targets(self, progress_callback: Callable[[int], object] = int) -> Report:
        """Return the report, calling `progress_callback(target_count)` after each batch."""
        statistics, screen = self.statistics, self.screen
        # Each per-arm array has one more element, which index -1 selects for an absent arm.
        costs, norms, probabilities = np.full((3, len(statistics.ids) + 1), np.nan)
        statuses = np.full(len(costs), NO_PULLS, object)
        for group in self._groups:
            cells = group.find_cells(self.targets)
            pending = group.arms.take(cells)
            for results in group.solver.solve_targets(cells):
                arms, pending = np.split(pending, [len(results.cost)])
                costs[arms], norms[arms] = results.cost, results.norm
                probabilities[arms] = results.probability
                solved = np.where(results.exact, EXACT, UPPER_BOUND)
                statuses[arms] = np.where(np.isnan(results.cost), IMPOSSIBLE, solved)
                progress_callback(len(arms))

        order = np.lexsort((costs[self.targets], self._target_experiments))
        targets, experiments = self.targets[order], self._target_experiments[order]
        choices, ids = self._choices[experiments], [None if i == "" else i for i in statistics.ids]
        has_norm = (statistics.norms > 0) & (not self.log.is_totals)
        log_norms = np.where(has_norm, statistics.norms, np.nan)[experiments]
        pulls = np.append(np.where(statistics.is_invalid, np.nan, statistics.pulls), np.nan)
        means = np.append(statistics.means, np.nan)
        is_usable = screen.is_usable[experiments]
        columns = {
            "current": [None if arm < 0 else ids[arm] for arm in choices],
            "current_probability": _to_list(self._choice_probabilities[experiments]),
            "target": [self._target_id if arm < 0 else ids[arm] for arm in targets],
            "edit": [self.settings.edit] * len(targets),
            "cost": _to_list(costs[targets], int if self.settings.bounds else float),
            "status": np.where(is_usable, statuses[targets], screen.statuses[experiments]).tolist(),
            "success_probability": _to_list(probabilities[targets]),
            "effort_ratio": _to_list(norms[targets] / log_norms),
            "sigma": _to_list(self._sigmas[experiments]),
            "sigma_estimated": (is_usable & self.is_sigma_estimated).tolist(),
            "current_pulls": _to_list(pulls[choices], int),
            "current_mean": _to_list(means[choices]),
            "target_pulls": _to_list(pulls[targets], int),
            "target_mean": _to_list(means[targets]),
        }
        if statistics.experiment_ids is not None:
            columns = {"experiment": statistics.experiment_ids[experiments].tolist(), **columns}
        return Report(targets, experiments, costs[targets], columns)

    def compute_edit(self, targets: IntArray) -> LogEdit:
        """Return the edit that favours `targets`, of which each experiment has at most one."""
        changes = np.zeros(len(self.statistics.ids))
        for group in self._groups:
            if (cells := group.find_cells(targets)).size:
                changes[group.arms[cells // group.arms.shape[1]]] = group.solver.compute_changes(
                    cells
                )
        return LogEdit(self.log, self.settings, changes, self.uses_counts)

    def make_result(self, report: Report) -> Audit:
        """Return the report of a single target, with its edit."""
        row = {name: values[0] for name, values in report.columns.items()}
        edit = self.compute_edit(report.targets)
        changes = rows = None
        if row["cost"] is not None:
            arms = np.flatnonzero(edit.changes)
            amounts = _to_list(edit.changes[arms], type(row["cost"]))
            changes = dict(zip(self.statistics.ids[arms], amounts, strict=True))
            rows = edit.list_flipped_rows()
        return Audit(**row, changes=changes, rows=rows, _make_poisoned=edit.make_frame)

    def describe_reading(self) -> list[str]:
        """Return sentences on the rows, arms and experiments left out, and on similar ids."""
        statistics, reader, notes = self.statistics, self.log.reader, []
        if labels := reader.table.get_row_labels(sorted(reader.summary_positions)):
            noun = "row" if len(labels) == 1 else "rows"
            notes.append(f"Left out summary {noun} {format_list(labels)}.")
        if idle_ids := [repr(str(arm)) for arm in statistics.ids[statistics.pulls == 0]]:
            listed = format_list(idle_ids)
            notes.append(f"Left out arms without pulls, which a learner may try first: {listed}.")
        similar_ids: dict[str, set[str]] = {}
        for text in map(str, set(statistics.ids)):
            similar_ids.setdefault(normalize("NFKC", text).casefold().rstrip("."), set()).add(text)
        if pairs := sorted(
            " / ".join(map(repr, sorted(t))) for t in similar_ids.values() if len(t) > 1
        ):
            notes.append(f"Similar ids are read as different arms: {format_list(pairs)}.")
        for status, reason in self.screen.reasons.items():
            count = (self.screen.statuses == status).sum()
            notes.append(f"Status {status!r} for {count:,} of the experiments; {reason}.")
        return notes


def _to_list(values: FloatArray, convert: type = float) -> list[Any]:
    return [None if value != value else convert(value) for value in values.tolist()]


def format_list(items: list[Any], limit: int = 20) -> str:
    """Return the first `limit` items, separated by commas, and the number of the others."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + rest
