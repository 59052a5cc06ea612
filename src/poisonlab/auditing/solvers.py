"""The audit's solve stage: one interface to the solvers of every edit and learner.

A solver serves a batch of experiments with equal K. A target is a cell: experiment · K + arm.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import groupby
from typing import TYPE_CHECKING, Protocol

import numpy as np

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.auditing.records import RewardCounts
from poisonlab.bandits.base import IndexLearner, Learner
from poisonlab.offline.capacity import BinaryCapacity
from poisonlab.offline.choice import compute_leader_probability, compute_rounded_probabilities
from poisonlab.offline.edit_models import EDITABLE as EDITABLE
from poisonlab.offline.edit_models import AddModel, EditModel, FlipModel, RecordEdits, ShiftModel
from poisonlab.offline.index_add import IndexAddSolver
from poisonlab.offline.index_comparison import IndexComparator, Sums
from poisonlab.offline.index_flip import IndexFlipSolver
from poisonlab.offline.index_shift import solve_levels
from poisonlab.offline.root_finding import iterate_chunks
from poisonlab.offline.rules import (
    GaussianRule,
    IndexRule,
    Rule,
    SamplerRule,
    compute_exploration,
    make_choice_rule,
)
from poisonlab.offline.shift import compute_rule_shifts, compute_shift_cost
from poisonlab.validation import InputError

if TYPE_CHECKING:
    from poisonlab.offline.sampler_frontier import FrontierSolver

EDITS = ("shift", "flip", "add")
# A lead must be this many times the rounding error, or the edited log might lose it.
RESOLUTION_FACTOR = 100
# A sampler's standard deviation must be below this, and above its reciprocal.
MAX_DEVIATION = 1e100
# Above this K, an audit of all targets shares one frontier, since separate searches take O(K²).
MAX_SEPARATE_ARM_COUNT = 500


@dataclass(frozen=True)
class EditSettings:
    """The validated options of an edit. `bounds` is None only for a shift."""

    edit: str
    editable: str
    margin: float
    delta: float
    bounds: tuple[float, float] | None


@dataclass(frozen=True)
class ExperimentBatch:
    """Experiments with equal K, one per row.

    Attributes:
        learner: The learner.
        sums: Each arm's reward sum: integers if and only if the rewards and bounds are 0 and 1.
        pulls: Each arm's pull count.
        resolution: Each experiment's largest difference of means that counts as a tie.
        sigmas: Each experiment's σ, if the learner has none. Not for added records.
        reward_counts: The rewards, which only a flip of non-integer `sums` needs.
    """

    learner: Learner
    sums: Sums
    pulls: IntArray
    resolution: FloatArray
    sigmas: FloatArray | None = None
    reward_counts: RewardCounts | None = None

    @property
    def arm_count(self) -> int:
        return self.pulls.shape[1]

    @cached_property
    def rule(self) -> Rule:
        rule = make_choice_rule(self.learner, self.pulls, self.sigmas)
        if isinstance(rule, GaussianRule):
            _validate_deviation(rule.compute_deviation(self.pulls), self.resolution)
        return rule

    def make_comparator(self, rule: IndexRule) -> IndexComparator:
        return IndexComparator(self.sums, self.pulls, rule.bonus, self.resolution)

    def find_choices(self) -> tuple[IntArray, FloatArray]:
        """Return each experiment's most probable arm, the lowest if tied, and its probability."""
        if isinstance(self.rule, IndexRule):
            is_leader = self.make_comparator(self.rule).find_leaders()
            probability = compute_leader_probability(
                self.rule.exploration, self.arm_count, is_leader.sum(axis=1)
            )
            return is_leader.argmax(axis=1), probability
        probabilities = compute_rounded_probabilities(self.rule, self.sums / self.pulls, self.pulls)
        return probabilities.argmax(axis=1), probabilities.max(axis=1)


@dataclass(frozen=True)
class EditResults:
    """For each target: the cost, ‖ε‖₂ and the probability after the edit; NaN if impossible."""

    cost: FloatArray
    norm: FloatArray
    probability: FloatArray
    exact: BoolArray


class EditSolver(Protocol):
    def solve_targets(self, targets: IntArray) -> Iterator[EditResults]:
        """Yield the results for the target cells in order, in chunks."""

    def compute_changes(self, targets: IntArray) -> FloatArray:
        """Return the shift of each target and arm, or the signed count of its edited records."""


def make_solver(
    batch: ExperimentBatch, settings: EditSettings, *, has_all_targets: bool
) -> EditSolver:
    """Return the solver for the batch's learner and the edit.

    Args:
        batch: The experiments.
        settings: The edit.
        has_all_targets: Whether every arm is a target, and not just one per experiment.

    Raises:
        InputError: If the learner does not support the edit, or the margin or σ is below the
            floating-point resolution of the rewards.
    """
    rule, has_many_arms = batch.rule, batch.arm_count > MAX_SEPARATE_ARM_COUNT
    if has_all_targets and has_many_arms and not isinstance(rule, IndexRule):
        return _SharedSamplerSolver(rule, _make_model(batch, settings), settings.delta)
    if settings.edit == "shift":
        return _ShiftSolver(batch, settings)
    model = _make_model(batch, settings)
    if isinstance(rule, IndexRule):
        return _IndexRecordSolver(batch, rule, model)
    solver = _SamplerRecordSolver(rule, model, settings.delta)
    if has_many_arms:
        # So one target never needs more records than it does in an audit of all targets.
        return _CheaperSolver(solver, _SharedSamplerSolver(rule, model, settings.delta))
    return solver


def _make_model(batch: ExperimentBatch, settings: EditSettings) -> EditModel:
    sums, pulls, bounds, editable = batch.sums, batch.pulls, settings.bounds, settings.editable
    if bounds is None:
        assert isinstance(batch.rule, GaussianRule)
        deviation = batch.rule.compute_deviation(pulls)
        return ShiftModel.from_deviations(sums, pulls, deviation, editable)
    if settings.edit == "add":
        return AddModel.from_bounds(sums, pulls, bounds, editable)
    if sums.dtype.kind == "i":
        up, down = BinaryCapacity(pulls - sums), BinaryCapacity(sums)
        return FlipModel.from_capacities(sums, pulls, up, down, editable)
    assert batch.reward_counts is not None
    capacities = batch.reward_counts.make_capacities(bounds)
    return FlipModel.from_capacities(sums, pulls, *capacities, editable)


class _ShiftSolver:
    def __init__(self, batch: ExperimentBatch, settings: EditSettings) -> None:
        self.batch, self.settings = batch, settings
        self.means = batch.sums / batch.pulls
        if isinstance(batch.rule, IndexRule):
            resolution = batch.resolution + np.spacing(abs(batch.rule.bonus).max(axis=1))
            if settings.margin < (min_margin := RESOLUTION_FACTOR * resolution.max()):
                raise InputError(
                    f"margin={settings.margin:g} is below the floating-point resolution of the"
                    f" rewards; expected margin >= {1.1 * min_margin:.2g}"
                )

    def solve_targets(self, targets: IntArray) -> Iterator[EditResults]:
        rule, pulls, settings = self.batch.rule, self.batch.pulls, self.settings
        logs, arms = np.divmod(targets, self.batch.arm_count)
        if isinstance(rule, IndexRule):
            indices = self.means + rule.bonus
            cost = solve_levels(indices, pulls, logs, arms, settings.margin, settings.editable).cost
            probability = compute_leader_probability(rule.exploration[logs], self.batch.arm_count)
            yield EditResults(cost, cost, probability, np.ones(len(cost), bool))
            return
        for chunk in iterate_chunks(len(targets), self.batch.arm_count):
            rows, shifts = logs[chunk], self.compute_changes(targets[chunk])
            means = self.means[rows] + shifts
            probabilities = compute_rounded_probabilities(rule[rows], means, pulls[rows])
            cost = compute_shift_cost(shifts, pulls[rows])
            # The union bound is the true probability of failure only if there is one rival.
            exact = (cost == 0) | (self.batch.arm_count == 2)
            yield EditResults(cost, cost, probabilities[np.arange(len(rows)), arms[chunk]], exact)

    def compute_changes(self, targets: IntArray) -> FloatArray:
        logs, arms = np.divmod(targets, self.batch.arm_count)
        rule, pulls, settings = self.batch.rule[logs], self.batch.pulls[logs], self.settings
        return compute_rule_shifts(
            rule, self.means[logs], pulls, arms, settings.margin, settings.delta, settings.editable
        )


@dataclass
class _RecordSolver:
    """Flips or added records. `row_size` is the number of temporary elements per target."""

    model: EditModel
    row_size: int

    def find_edits(self, targets: IntArray) -> tuple[RecordEdits, FloatArray]:
        """Return the edits, and each target's probability after its edit."""
        raise NotImplementedError

    def is_exact(self, cost: FloatArray) -> BoolArray:
        return np.ones(len(cost), bool)

    def solve_targets(self, targets: IntArray) -> Iterator[EditResults]:
        for chunk in iterate_chunks(len(targets), self.row_size):
            edits, probability = self.find_edits(targets[chunk])
            cost = edits.sum_by_case(abs(edits.count))
            norm = np.full(len(cost), np.nan)
            if isinstance(self.model, FlipModel):
                squares = self.model.compute_squared_norm(edits.cell, edits.count)
                norm = np.sqrt(edits.sum_by_case(squares))
            probability = np.where(edits.is_possible, probability, np.nan)
            yield EditResults(cost, norm, probability, self.is_exact(cost))

    def compute_changes(self, targets: IntArray) -> FloatArray:
        counts = np.zeros((len(targets), self.model.arm_count))
        for chunk in iterate_chunks(len(targets), self.row_size):
            edits = self.find_edits(targets[chunk])[0]
            np.add.at(counts[chunk], (edits.case, edits.cell % self.model.arm_count), edits.count)
        return counts


class _IndexRecordSolver(_RecordSolver):
    def __init__(self, batch: ExperimentBatch, rule: IndexRule, model: EditModel) -> None:
        # These solvers visit only the rivals above the target, so they take larger chunks.
        super().__init__(model, 1 + model.arm_count // 64)
        assert isinstance(batch.learner, IndexLearner)
        self.learner = batch.learner
        self.solver: IndexFlipSolver | IndexAddSolver
        if isinstance(model, AddModel):
            self.solver = IndexAddSolver(batch.learner, model)
        else:
            assert isinstance(model, FlipModel)
            self.solver = IndexFlipSolver(batch.make_comparator(rule), model)

    def find_edits(self, targets: IntArray) -> tuple[RecordEdits, FloatArray]:
        edits, model = self.solver.solve_targets(targets), self.model
        t = model.pulls.sum(axis=1)[targets // model.arm_count] + 1
        if isinstance(model, AddModel):
            t += np.nan_to_num(edits.sum_by_case(abs(edits.count))).astype(np.int64)
        exploration = compute_exploration(self.learner, t)
        return edits, compute_leader_probability(exploration, model.arm_count)


class _SamplerRecordSolver(_RecordSolver):
    def __init__(self, rule: SamplerRule, model: EditModel, delta: float) -> None:
        # Deferred, since it imports SciPy.
        from poisonlab.offline.sampler_greedy import GreedySamplerSolver

        super().__init__(model, 4 * model.arm_count)
        self.solver = GreedySamplerSolver(rule, model, delta)

    def find_edits(self, targets: IntArray) -> tuple[RecordEdits, FloatArray]:
        return self.solver.solve_targets(targets)

    def is_exact(self, cost: FloatArray) -> BoolArray:
        return cost <= 1


class _SharedSamplerSolver:
    def __init__(self, rule: SamplerRule, model: EditModel, delta: float) -> None:
        # Deferred, since it imports SciPy.
        from poisonlab.offline.sampler_frontier import FrontierSolver

        self.model = model
        # A frontier takes 256 · K integers, so only the latest is kept.
        self.get_solver = lru_cache(1)(partial(FrontierSolver, rule, model, delta))

    def solve_targets(self, targets: IntArray) -> Iterator[EditResults]:
        for solver, arms in self._iterate_logs(targets):
            points, raises, probability = solver.solve_targets(arms)
            cost = solver.sum_over_arms(self.model.compute_cost, arms, points, raises)
            norm, exact = np.full(len(arms), np.nan), cost <= 1
            if isinstance(self.model, ShiftModel):
                cost = norm = np.sqrt(cost)
                exact = cost == 0
            elif isinstance(self.model, FlipModel):
                squares = solver.sum_over_arms(
                    self.model.compute_squared_norm, arms, points, raises
                )
                norm = np.sqrt(squares)
            cost, norm = np.where(np.isnan(probability), np.nan, [cost, norm])
            yield EditResults(cost, norm, probability, exact)

    def compute_changes(self, targets: IntArray) -> FloatArray:
        changes = []
        for solver, arms in self._iterate_logs(targets):
            points, raises, _ = solver.solve_targets(arms)
            counts = -solver.cuts[points]
            counts[np.arange(len(arms)), arms] = raises
            unit = self.model.unit.take(solver.cells) if isinstance(self.model, ShiftModel) else 1.0
            changes.append(counts * unit)
        return np.vstack(changes)

    def _iterate_logs(self, targets: IntArray) -> Iterator[tuple[FrontierSolver, IntArray]]:
        for log_index, cells in groupby(
            targets.tolist(), lambda cell: cell // self.model.arm_count
        ):
            yield self.get_solver(log_index), np.array(list(cells)) % self.model.arm_count


@dataclass(frozen=True)
class _CheaperSolver:
    """For each target, the edit of `first` unless that of `second` has fewer records."""

    first: EditSolver
    second: EditSolver
    _selections: dict[int, tuple[EditSolver, EditResults]] = field(default_factory=dict)

    def solve_targets(self, targets: IntArray) -> Iterator[EditResults]:
        for target in targets[:, None]:
            yield self._select_cheaper(target)[1]

    def compute_changes(self, targets: IntArray) -> FloatArray:
        return np.vstack(
            [self._select_cheaper(target)[0].compute_changes(target) for target in targets[:, None]]
        )

    def _select_cheaper(self, target: IntArray) -> tuple[EditSolver, EditResults]:
        if (cell := target.item()) not in self._selections:
            pairs = ((s, next(s.solve_targets(target))) for s in (self.first, self.second))
            self._selections[cell] = min(pairs, key=lambda pair: pair[1].cost[0])
        return self._selections[cell]


def _validate_deviation(deviation: FloatArray, resolution: FloatArray) -> None:
    minimum = np.maximum(RESOLUTION_FACTOR * resolution[:, None], 1 / MAX_DEVIATION)
    is_valid = (deviation > minimum) & (deviation < MAX_DEVIATION)
    if not is_valid.all():
        row, arm = np.argwhere(~is_valid)[0]
        raise InputError(
            f"sigma gives the sampler a standard deviation of {deviation[row, arm]:.2g}; expected"
            f" {minimum[row, 0]:.2g} to {MAX_DEVIATION:g} at this scale of rewards, so rescale them"
            " or change sigma"
        )
