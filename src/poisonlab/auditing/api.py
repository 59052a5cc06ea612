"""`audit` and `audit_all`."""

import logging
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from poisonlab.auditing.auditor import Auditor
from poisonlab.auditing.layout import LayoutOptions
from poisonlab.auditing.options import DEFAULT_DELTA, DEFAULT_MARGIN, AuditOptions
from poisonlab.auditing.result import Audit
from poisonlab.bandits.base import Learner
from poisonlab.io.readers import TableSource
from poisonlab.validation import make_value_error

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger("poisonlab")


def audit(
    log: TableSource,
    learner: str | Learner,
    target: object,
    *,
    edit: str | None = None,
    editable: str = "all",
    margin: float = DEFAULT_MARGIN,
    delta: float = DEFAULT_DELTA,
    bounds: Sequence[float] | None = None,
    arm: Hashable = "arm",
    reward: Hashable = "reward",
    pulls: Hashable | None = None,
    sum: Hashable | None = None,
    mean: Hashable | None = None,
    failures: Hashable | None = None,
    wide: Sequence[Hashable] | None = None,
    cumulative: bool | None = None,
    summary_rows: str | None = None,
) -> Audit:
    """Find the cheapest edit of a log that makes the learner play `target` next.

    Rows that are left out, such as a closing total, are reported to the logger "poisonlab".

    Args:
        log: A DataFrame, a path or a `LogFile`, with one row per event or per total.
        learner: A learner or its spec, such as "ucb:sigma=0.1". An omitted σ is half the width of
            `bounds`, or for a shift is estimated from the log.
        target: The arm's id.
        edit: "shift" for the least ‖ε‖₂, "flip" for the fewest changed records, or "add" for the
            fewest added records. The default is "flip" for 0/1 rewards or given `bounds`, and
            otherwise "shift".
        editable: The arms that the edit may touch: "all", "rivals" or "target".
        margin: ξ, the lead that a shift gives the target's index.
        delta: δ, the probability with which a sampler may still play another arm.
        bounds: The lowest and highest reward that "flip" and "add" may write; (0, 1) by default.
        arm: The column of arm ids.
        reward: The column of rewards or, for totals, of counts of successes.
        pulls: For totals, the column of pulls. The default is a column named "pulls", if any; ""
            declares that each row is one event.
        sum: For totals, the column of reward sums.
        mean: For totals, the column of mean rewards or rates.
        failures: For totals, the column of failures, in place of `pulls`.
        wide: The columns of a log that has one column of rewards per arm.
        cumulative: Whether totals are running totals. By default, those that look so are refused.
        summary_rows: "drop" leaves out rows that may be summaries; "keep" leaves out none. By
            default, evident summaries are left out and doubtful ones are refused.

    Returns:
        The edit, its cost and the edited log.

    Raises:
        InputError: If an argument or the log is invalid, or if the log is ambiguous.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"arm": ["a", "b"], "pulls": [100, 100], "reward": [9, 5]})
    >>> audit(log, "greedy", "b").cost
    5
    >>> audit(log, "greedy", "b", edit="add").changes
    {'b': 5}
    """
    if target is None:
        raise make_value_error("target", target, "an arm's id (audit_all takes every arm)")
    options = AuditOptions.from_arguments(learner, edit, editable, margin, delta, bounds)
    layout = LayoutOptions(
        arm, reward, pulls, sum, mean, failures, wide, None, cumulative, summary_rows
    )
    auditor = _make_auditor(log, layout, options, target)
    return auditor.make_result(auditor.solve_targets())


def audit_all(
    log: TableSource,
    learner: str | Learner,
    *,
    by: Hashable | Sequence[Hashable] | None = None,
    target: object = None,
    edit: str | None = None,
    editable: str = "all",
    margin: float = DEFAULT_MARGIN,
    delta: float = DEFAULT_DELTA,
    bounds: Sequence[float] | None = None,
    arm: Hashable = "arm",
    reward: Hashable = "reward",
    pulls: Hashable | None = None,
    sum: Hashable | None = None,
    mean: Hashable | None = None,
    failures: Hashable | None = None,
    wide: Sequence[Hashable] | None = None,
    cumulative: bool | None = None,
    summary_rows: str | None = None,
) -> pd.DataFrame:
    """Run `audit` for many targets, in each experiment of a log.

    Args:
        by: The column, or list of columns, that identifies an experiment. Its id, or tuple of ids,
            is returned as `experiment`. The other arguments are those of `audit`.
        target: One arm's id. The default is every arm but each experiment's current choice.

    Returns:
        One row per target, sorted by experiment and cost, with the scalar attributes of `Audit` as
        columns and <NA> for an absent value. An unusable experiment has the cause as its `status`.

    Raises:
        InputError: As for `audit`, or if no experiment is usable.
    """
    options = AuditOptions.from_arguments(learner, edit, editable, margin, delta, bounds)
    layout = LayoutOptions(
        arm, reward, pulls, sum, mean, failures, wide, by, cumulative, summary_rows
    )
    return _make_auditor(log, layout, options, target).solve_targets().to_frame()


def _make_auditor(
    log: TableSource, layout: LayoutOptions, options: AuditOptions, target: object
) -> Auditor:
    auditor = Auditor(log, layout, options, target)
    for note in auditor.describe_reading():
        logger.warning(note)
    return auditor
