"""The results of an audit: one target's `Audit`, and the table of many targets."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonlab.array_types import FloatArray, IntArray

if TYPE_CHECKING:
    import pandas as pd

EXACT, UPPER_BOUND, IMPOSSIBLE = "exact", "upper bound", "impossible"


@dataclass(frozen=True)
class Audit:
    """The cheapest edit found that makes `target` the next choice. An absent value is None."""

    #: The arm that the learner most probably plays next without an edit, and that probability.
    current: Any
    current_probability: float
    target: Any
    #: "shift", "flip" or "add".
    edit: str
    #: ‖ε‖₂ for a shift, and otherwise the number of changed or added records.
    cost: float | int | None
    #: "exact", "upper bound" or "impossible".
    status: str
    #: The probability that the next round plays the target, after the edit.
    success_probability: float | None
    #: ‖ε‖₂/‖y‖₂.
    effort_ratio: float | None
    sigma: float | None
    sigma_estimated: bool
    #: The pulls and mean reward of the two arms, as read from the log.
    current_pulls: int
    current_mean: float
    target_pulls: int
    target_mean: float
    #: For each edited arm: its shift, or its number of records at the upper (+) or lower (−) bound.
    changes: dict[Any, float] | None
    #: The rows that a flip changes: labels of the DataFrame's index, or row numbers in the file.
    rows: list[Any] | None
    _make_poisoned: Callable[[], pd.DataFrame] = field(repr=False, compare=False)

    @cached_property
    def poisoned(self) -> pd.DataFrame | None:
        """The edited log, with all its columns and its rows in order."""
        return None if self.cost is None else self._make_poisoned()

    def as_dict(self) -> dict[str, Any]:
        """Return every attribute but `poisoned`."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.repr}


@dataclass(frozen=True)
class Report:
    """One row per target, sorted by experiment and cost."""

    #: The arm index of each target; -1 if its experiment has no such arm.
    targets: IntArray
    experiments: IntArray
    #: NaN where there is no edit.
    costs: FloatArray
    #: The columns of `audit_all`, as built-in values with None for an absent one.
    columns: dict[str, list[Any]]

    def find_cheapest_rows(self) -> IntArray:
        """Return the row of the cheapest edit in each experiment that has one."""
        rows = np.flatnonzero(~np.isnan(self.costs))
        return rows[np.unique(self.experiments[rows], return_index=True)[1]]

    def to_frame(self) -> pd.DataFrame:
        """Return the table with nullable types, in which an absent value is <NA>."""
        import pandas as pd

        float_names = ["current_probability", "success_probability", "effort_ratio", "sigma"]
        dtypes: dict[str, Any] = dict.fromkeys(
            [*float_names, "current_mean", "target_mean"], "Float64"
        )
        dtypes |= dict.fromkeys(["current_pulls", "target_pulls"], "Int64")
        dtypes["cost"] = "Float64" if self.columns["edit"][0] == "shift" else "Int64"
        columns: dict[str, Any] = dict(self.columns)
        columns |= {name: pd.array(columns[name], dtype) for name, dtype in dtypes.items()}
        # One array, so that the two columns of ids have one type and can be compared.
        ids = np.fromiter(columns["current"] + columns["target"], object)
        is_uniform = len(set(map(type, ids)) - {type(None)}) == 1
        typed_ids, row_count = pd.array(ids, None if is_uniform else object), len(self.targets)
        return pd.DataFrame(
            columns | {"current": typed_ids[:row_count], "target": typed_ids[row_count:]}
        )
