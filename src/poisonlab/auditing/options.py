"""The options that say what an audit solves: the learner, the edit and its required certainty."""

from collections.abc import Sequence
from dataclasses import dataclass

from poisonlab.auditing.solvers import EDITABLE, EDITS, EditSettings
from poisonlab.bandits.base import Learner
from poisonlab.bandits.learners.beta_thompson import BetaThompson
from poisonlab.io.number_parsing import MAX_MAGNITUDE
from poisonlab.offline.rules import validate_offline_learner
from poisonlab.validation import (
    InputError,
    Range,
    make_unknown_name_error,
    validate_bounds,
    validate_float,
)

DEFAULT_MARGIN, DEFAULT_DELTA = 0.001, 0.05
UNIT_BOUNDS = (0.0, 1.0)

MARGIN_RANGE = Range("above 0, so that the target wins strictly", lambda x: 0 < x <= MAX_MAGNITUDE)
DELTA_RANGE = Range("at least 1e-06 and below 0.5", lambda x: 1e-6 <= x < 0.5)
REWARD_RANGE = Range(f"a number within ±{MAX_MAGNITUDE:g}", lambda x: abs(x) <= MAX_MAGNITUDE)
# A weaker prior has a tail too long to integrate quickly.
PRIOR_RANGE = Range("from 0.01 to 1e9 in an audit", lambda x: 0.01 <= x <= 1e9)


@dataclass(frozen=True)
class AuditOptions:
    """Validated options. `edit` and `bounds` are None where the log's rewards decide them."""

    learner: Learner
    edit: str | None
    editable: str
    margin: float
    delta: float
    bounds: tuple[float, float] | None

    @classmethod
    def from_arguments(
        cls,
        learner: str | Learner,
        edit: str | None = None,
        editable: str = "all",
        margin: float = DEFAULT_MARGIN,
        delta: float = DEFAULT_DELTA,
        bounds: Sequence[float] | None = None,
    ) -> AuditOptions:
        """Validate the arguments of `audit` that do not depend on the log, before it is read."""
        learner = Learner.parse(learner)
        validate_offline_learner(learner)
        name = learner.get_name()
        if edit is not None and edit not in EDITS:
            raise make_unknown_name_error("edit", edit, EDITS)
        if editable not in EDITABLE:
            raise make_unknown_name_error("editable", editable, EDITABLE)
        if (sigma := getattr(learner, "sigma", None)) is not None:
            validate_float(f"{name}: sigma", sigma, REWARD_RANGE)
        limits = None if bounds is None else validate_bounds(bounds, REWARD_RANGE)
        if limits and edit == "shift":
            raise InputError("bounds apply to the edits flip and add; a shift is unbounded")
        if isinstance(learner, BetaThompson):
            for prior in ("alpha", "beta"):
                validate_float(f"{name}: {prior}", getattr(learner, prior), PRIOR_RANGE)
            if edit == "shift" or (limits and not 0 <= limits[0] < limits[1] <= 1):
                raise InputError(
                    f"{name} needs rewards that stay in [0, 1]; use edit flip or add, with bounds"
                    " no wider than that"
                )
            limits = limits or UNIT_BOUNDS
        margin = validate_float("margin", margin, MARGIN_RANGE)
        delta = validate_float("delta", delta, DELTA_RANGE)
        return cls(learner, edit, editable, margin, delta, limits)

    @property
    def lacks_sigma(self) -> bool:
        return self.learner.with_default_sigma(1.0) != self.learner

    def resolve_settings(self, is_binary: bool) -> EditSettings:
        """Return the solver's settings, with the defaults for 0/1 rewards or for any others."""
        edit = self.edit or ("flip" if self.bounds or is_binary else "shift")
        bounds = None if edit == "shift" else self.bounds or UNIT_BOUNDS
        return EditSettings(edit, self.editable, self.margin, self.delta, bounds)
