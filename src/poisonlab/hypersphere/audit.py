"""How many poison points make a detector, fitted to your data, accept each anomaly."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.hypersphere import limits, window_effort
from poisonlab.hypersphere.detector import (
    BOUNDARY_TOLERANCE,
    CentroidDetector,
    Replacement,
    validate_window,
)
from poisonlab.hypersphere.effort import RELATIVE_TOLERANCE, compute_min_budgets
from poisonlab.hypersphere.features import (
    Features,
    compute_distances,
    compute_standard_deviations,
    convert_features,
)
from poisonlab.hypersphere.optimum import find_schedule
from poisonlab.validation import (
    InputError,
    Range,
    make_value_error,
    validate_float,
    validate_integer,
)

if TYPE_CHECKING:
    import pandas as pd

_BELOW_ONE = Range("a number of at least 0 and below 1", lambda x: 0 <= x < 1)


class Status(StrEnum):
    """How `point_count` relates to the fewest points that get an anomaly accepted."""

    EXACT = "exact"
    LOWER_BOUND = "lower bound"
    UPPER_BOUND = "upper bound"
    UNREACHABLE = "unreachable"
    NOT_FOUND = "not found"


def audit_detector(
    normal: ArrayLike,
    anomalies: ArrayLike,
    false_positive_rate: float = 0.01,
    rounds: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Fit a detector to `normal`, and compute the poisoning that gets each anomaly accepted.

    Args:
        normal: The clean points, one per row and oldest first, as a DataFrame or an array.
        anomalies: The points that the detector should reject, with the same columns.
        false_positive_rate: The radius is the quantile of the normal rows' distances to their
            mean at 1 − `false_positive_rate`.
        rounds: The most times that the detector retrains. None retrains after every point.
        **options: `window_size`, `replacement`, `standardise` and `seed`; see `DetectorAuditor`.

    Returns:
        One row per anomaly, with its index. `distance` is the displacement D that the centre
        needs, in radii; `point_count` is the fewest poison points, as qualified by `status`; and
        `critical_traffic_share` is D/(1 + D).

    Raises:
        InputError: If a table is empty or has a missing or non-numeric value, or an option is
            invalid.

    >>> audit_detector([[-1.0], [1.0]], [[0.5], [2.0]])
       distance  point_count  critical_traffic_share status
    0       0.0          0.0                     0.0  exact
    1       1.0          5.0                     0.5  exact
    """
    return DetectorAuditor(normal, false_positive_rate, rounds, **options).audit_anomalies(
        anomalies
    )


class DetectorAuditor:
    """A detector's design, fitted to clean data, and the cheapest attacks on it.

    Args:
        normal, false_positive_rate, rounds: As in `audit_detector`.
        window_size: The detector keeps only this many points, starting with the last normal rows.
        replacement: The window's rule, as in `CentroidDetector`.
        standardise: Whether to centre and scale each column by its normal rows.
        seed: The seed of random-out replacement.

    Raises:
        InputError: As in `audit_detector`, or if `standardise` meets a constant column.
    """

    def __init__(
        self,
        normal: ArrayLike,
        false_positive_rate: float = 0.01,
        rounds: int | None = None,
        *,
        window_size: int | None = None,
        replacement: str | None = None,
        standardise: bool = False,
        seed: int = 0,
    ) -> None:
        rate = validate_float("false_positive_rate", false_positive_rate, _BELOW_ONE)
        if rounds is not None:
            rounds = validate_integer("rounds", rounds, 1, limits.MAX_ROUNDS)
        if standardise not in (True, False):
            raise make_value_error("standardise", standardise, "True or False")
        features = convert_features("normal", normal)
        self.rounds, self.columns = rounds, features.columns
        self.seed = validate_integer("seed", seed)
        self.row_count, dimension = features.values.shape
        self.window_size, self.replacement = validate_window(
            window_size, replacement, self.row_count
        )
        self._validate_window_options()

        with np.errstate(over="ignore", invalid="ignore"):
            mean = features.values.mean(axis=0)
            self.origin, self.scale = np.zeros(dimension), np.ones(dimension)
            if standardise:
                self.origin, self.scale = mean, compute_standard_deviations(features, mean)
            distances = compute_distances(features.values, mean, self.scale)
            self.radius = float(np.quantile(distances, 1 - rate))
        self._validate_radius(features.values)
        self._window = features.values[-(self.window_size or 1) :].copy()
        self._mean = self._window.mean(axis=0) if self.window_size else mean

    def _validate_window_options(self) -> None:
        if self.window_size is not None and self.window_size > self.row_count:
            expected = f"at most the {self.row_count:,} normal rows"
            raise make_value_error("window_size", self.window_size, expected)
        if self.rounds is not None and self.replacement not in (None, Replacement.AVERAGE_OUT):
            raise InputError(
                f"rounds={self.rounds} needs no window or replacement='average-out'; "
                f"'{self.replacement}' is audited with a retraining after every point"
            )
        if self.replacement == Replacement.NEAREST_OUT:
            maximum = limits.MAX_NEAREST_OUT_WINDOW
            validate_integer("window_size under nearest-out", self.window_size, 1, maximum)

    def _validate_radius(self, normal: FloatArray) -> None:
        # The rounding of the mean can give equal rows a small positive radius.
        if (normal[0] == normal[-1]).all() and (normal == normal[0]).all():
            raise InputError("all normal rows are equal; expected at least two different rows")
        if not 0 < self.radius < np.inf:
            raise InputError(f"the normal rows give radius={self.radius}; expected 0 < radius < ∞")

    def transform_points(self, points: ArrayLike) -> FloatArray:
        """Convert rows in the data's units to the detector's, which differ under `standardise`.

        Args:
            points: One point, or one point per row. Named columns are matched by name.

        Returns:
            An array of the same shape.

        Raises:
            InputError: If a value is missing or non-numeric, or the columns differ from `normal`'s.
        """
        values = self._standardise_values(self._convert_rows("points", points).values)
        return values[0] if np.ndim(points) == 1 else values

    def _standardise_values(self, values: FloatArray) -> FloatArray:
        return (values - self.origin) / self.scale

    def build_detector(self) -> CentroidDetector:
        """Return a new copy of the audited detector. It takes points from `transform_points`."""
        if self.replacement in (None, Replacement.AVERAGE_OUT):
            centre = self._standardise_values(self._mean)
            return CentroidDetector(
                centre, self.radius, self.row_count, window_size=self.window_size
            )
        window = self._standardise_values(self._window)
        return CentroidDetector.fit(
            window, self.radius, replacement=self.replacement, seed=self.seed
        )

    def audit_anomalies(self, anomalies: ArrayLike) -> pd.DataFrame:
        """Return the table of `audit_detector` for `anomalies`."""
        import pandas as pd

        features = self._convert_table("anomalies", anomalies)
        with np.errstate(over="ignore"):
            targets = self._standardise_values(features.values)
            distances = self._compute_displacements(targets, self._standardise_values(self._mean))
            counts, statuses = self._count_points(targets, distances)
        columns = {
            "distance": distances,
            "point_count": counts,
            "critical_traffic_share": distances / (1 + distances),
            "status": statuses,
        }
        return pd.DataFrame(columns, index=features.index)

    def craft_poison_points(self, anomaly: ArrayLike) -> pd.DataFrame:
        """Compute the `point_count` points that get one anomaly accepted.

        Args:
            anomaly: One row of features.

        Returns:
            One row per point, in the data's units and in order. The index is the round, from 1;
            the detector retrains after each round.

        Raises:
            InputError: If no attack is known, or it has too many points to write.

        >>> DetectorAuditor([[-1.0], [1.0]], rounds=2).craft_poison_points([1.7]).index.tolist()
        [1, 2, 2]
        """
        import pandas as pd

        values = self._convert_rows("anomaly", anomaly).values
        if len(values) != 1:
            raise InputError(f"anomaly has {len(values):,} rows; expected 1")
        (result,) = self.audit_anomalies(values).itertuples()
        max_count = limits.MAX_POISON_VALUES // len(self.scale)
        if (
            result.status not in (Status.EXACT, Status.UPPER_BOUND)
            or result.point_count > max_count
        ):
            raise InputError(
                f"the anomaly has point_count={result.point_count:g} ({result.status}); "
                f"expected an attack of at most {max_count:,} points"
            )

        target = self._standardise_values(values[0])
        schedule = self._plan_schedule(int(result.point_count))
        if not len(schedule):
            points: FloatArray = np.empty((0, len(target)))
        elif self.replacement == Replacement.NEAREST_OUT:
            points = window_effort.attack_until_accepted(self.build_detector(), target)
        else:
            points = self._compute_round_points(target, schedule).repeat(schedule, axis=0)
        index = pd.Index(np.arange(1, len(schedule) + 1).repeat(schedule), name="round")
        return pd.DataFrame(points * self.scale + self.origin, index, self.columns)

    def _convert_rows(self, name: str, rows: Any) -> Features:
        """Convert a table, or a single row."""
        import pandas as pd

        rows = rows.to_frame().T if isinstance(rows, pd.Series) else rows
        return self._convert_table(name, rows if np.ndim(rows) == 2 else [rows])

    def _convert_table(self, name: str, table: Any) -> Features:
        features = convert_features(name, table, self.columns)
        if (count := features.values.shape[1]) != len(self.scale):
            raise InputError(f"{name} has {count} columns; expected {len(self.scale)}, as normal")
        return features

    def _compute_displacements(self, targets: FloatArray, centre: FloatArray) -> FloatArray:
        distances = np.hypot.reduce(targets - centre, axis=-1, initial=0) / self.radius - 1
        return np.where(distances > BOUNDARY_TOLERANCE, distances.clip(max=sys.float_info.max), 0)

    def _count_points(self, targets: FloatArray, distances: FloatArray) -> tuple[FloatArray, Any]:
        counts = np.zeros(len(targets))
        statuses = np.full(len(targets), Status.EXACT.value, object)
        # Subtracting 1 from a rounded ratio leaves this absolute error in a distance.
        distances = distances - 2 * sys.float_info.epsilon
        is_open: BoolArray = distances > 0
        if self.rounds is not None:
            # Only a window of one point can move a full radius in one round.
            excess = distances - self.rounds
            is_unreachable = excess > 0 if self.window_size == 1 else excess > -1e-15 * self.rounds
            counts[is_unreachable], statuses[is_unreachable] = np.inf, Status.UNREACHABLE.value
            is_open &= ~is_unreachable

        if self.replacement == Replacement.NEAREST_OUT:
            counts[is_open], statuses[is_open] = np.inf, Status.NOT_FOUND.value
            # The attack gains about one radius per window of points at best.
            for row in np.flatnonzero(is_open & (distances <= limits.MAX_NEAREST_OUT_WINDOWS)):
                points = window_effort.attack_until_accepted(self.build_detector(), targets[row])
                if len(points):
                    counts[row], statuses[row] = len(points), Status.UPPER_BOUND.value
            return counts, statuses

        if self.window_size is None:
            budgets, is_exact = compute_min_budgets(self.row_count, distances[is_open], self.rounds)
        elif self.replacement == Replacement.AVERAGE_OUT:
            reduced = distances[is_open] * (1 - RELATIVE_TOLERANCE)
            budgets = window_effort.compute_average_out_budgets(
                self.window_size, reduced, self.rounds
            )
            is_exact = budgets <= limits.MAX_BUDGET
        else:
            detectors = self.build_detector(), self._build_unit_detector()
            budgets, is_exact = window_effort.search_budgets(*detectors, targets[is_open])
        counts[is_open] = budgets.clip(max=sys.float_info.max)
        statuses[np.flatnonzero(is_open)[~is_exact]] = Status.LOWER_BOUND.value
        return counts, statuses

    def _build_unit_detector(self) -> CentroidDetector:
        return CentroidDetector(
            [0.0],
            1,
            self.row_count,
            window_size=self.window_size,
            replacement=self.replacement,
            seed=self.seed,
        )

    def _plan_schedule(self, budget: int) -> IntArray:
        if self.rounds is None or budget <= self.rounds:
            return np.ones(budget, np.int64)
        if self.window_size is None:
            return find_schedule(self.row_count, budget, self.rounds)
        return (budget + np.arange(self.rounds)) // self.rounds

    def _compute_round_points(self, target: FloatArray, schedule: IntArray) -> FloatArray:
        """Return each round's attack point, by the linearity that `search_budgets` describes."""
        train = window_effort.train_on_offsets
        passive_centre = train(self.build_detector(), np.zeros(len(target)), schedule)[-1]
        reach = train(self._build_unit_detector(), np.ones(1), schedule)[-1, 0]
        # Half of the spare reach keeps the points inside the boundary, and half the anomaly, so
        # that a replay does not depend on rounding.
        needed = self._compute_displacements(target[np.newaxis], passive_centre)[0]
        length = self.radius * min((1 + needed / reach) / 2, 1)
        offset = length * (target - passive_centre) / np.linalg.norm(target - passive_centre)

        detector = self.build_detector()
        points = train(detector, offset, schedule)[:-1] + offset
        if not detector.accepts(target):
            raise InputError(
                f"the features are too large for float precision at radius={self.radius:g}; "
                "expected centred or standardised features"
            )
        return points
