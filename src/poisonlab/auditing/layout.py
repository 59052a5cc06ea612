"""Which columns of a log have which role, and so what one row means."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from poisonlab.io.table import Table, normalize_name
from poisonlab.validation import InputError, make_value_error

#: Edited totals have this extra column if they would otherwise be refused as ambiguous. It holds
#: each row's change, and is blank for a superseded running total.
EDIT_MARKER = "{}_added_by_poisonlab"


class ValueKind(Enum):
    """What the value in a row is."""

    EVENT = auto()
    COUNT = auto()
    SUM = auto()
    #: A column named "reward", beside pulls of another name: a sum, unless it looks like a mean.
    PRESUMED_SUM = auto()
    MEAN = auto()


@dataclass(frozen=True)
class Layout:
    """The index of each role's column. With `arm=None`, each of `values` is one arm's column."""

    kind: ValueKind
    by: list[int]
    arm: int | None
    values: list[int]
    #: For totals: the column of pulls, or of failures if `has_failures`.
    pulls: int | None = None
    has_failures: bool = False

    @property
    def key_columns(self) -> list[int]:
        return self.by if self.arm is None else [*self.by, self.arm]

    @property
    def number_columns(self) -> list[int]:
        return self.values if self.pulls is None else [*self.values, self.pulls]

    def list_unused_columns(self, table: Table) -> list[int]:
        """Return the indices of the columns that have no role."""
        used = {*self.key_columns, *self.number_columns}
        return [index for index in range(len(table.header)) if index not in used]


@dataclass(frozen=True)
class LayoutOptions:
    """The arguments of `audit_all` that describe a log's columns and rows."""

    arm: Hashable = "arm"
    reward: Hashable = "reward"
    pulls: Hashable | None = None
    sum: Hashable | None = None
    mean: Hashable | None = None
    failures: Hashable | None = None
    wide: Sequence[Hashable] | None = None
    by: Hashable | Sequence[Hashable] | None = None
    cumulative: bool | None = None
    summary_rows: str | None = None

    def __post_init__(self) -> None:
        if self.cumulative not in (None, True, False):
            raise make_value_error("cumulative", self.cumulative, "True, False or None")
        if self.summary_rows not in (None, "keep", "drop"):
            raise make_value_error("summary_rows", self.summary_rows, "'keep', 'drop' or None")
        if self.sum is not None and self.mean is not None:
            raise InputError("--sum and --mean are both given; expected one of them")
        if self.reward not in ("reward", self.value_name):
            raise InputError("--reward and --sum or --mean name two columns; expected one of them")
        if self.failures is not None and self.pulls not in (None, self.failures):
            raise InputError("--pulls and --failures are both given; expected one of them")
        if self.failures is not None and self.mean is not None:
            raise InputError("--failures needs a column of successes, not --mean")
        if self.wide is not None:
            if not isinstance(self.wide, list | tuple) or len(self.wide) < 2:
                raise make_value_error("wide", self.wide, "a list of at least two columns")
            if any(name not in (None, "") for name in (self.pulls, self.failures)):
                raise InputError("--wide reads one reward per cell, so it takes no --pulls")

    @property
    def value_name(self) -> Hashable:
        return next((name for name in (self.sum, self.mean) if name is not None), self.reward)

    def list_header_names(self) -> list[Hashable]:
        """Return the names that identify the header row."""
        return [self.arm, self.value_name] if self.wide is None else list(self.wide)

    def list_by_names(self, table: Table) -> list[object]:
        """Return the names of the columns that identify an experiment."""
        # A tuple may also be the name of one column of a MultiIndex.
        if isinstance(self.by, list | tuple) and not table.has_column(self.by):
            return list(self.by)
        return [] if self.by is None else [self.by]

    def locate_columns(self, table: Table) -> Layout:
        """Return the layout of `table`.

        Raises:
            InputError: If a column is missing or has two roles.
        """
        used: dict[int, str] = {}

        def find_column(option: str, name: object) -> int:
            index = table.find_column(option, name)
            if index in used:
                raise InputError(f"{used[index]} and {option} both name the column {name!r}")
            used[index] = option
            return index

        by = [find_column("--by", name) for name in self.list_by_names(table)]
        option = "--mean" if self.mean is not None else "--reward" if self.sum is None else "--sum"
        pulls = None
        if self.wide is not None:
            arm, values = None, [find_column("--wide", name) for name in self.wide]
        else:
            arm, values = find_column("--arm", self.arm), [find_column(option, self.value_name)]
            if self.failures is not None:
                pulls = find_column("--failures", self.failures)
            elif self.pulls is None and table.has_column("pulls"):
                pulls = find_column("--pulls", "pulls")
            elif self.pulls not in (None, ""):
                pulls = find_column("--pulls", self.pulls)
        if pulls is None:
            if option != "--reward" or self.cumulative:
                option = "--cumulative" if option == "--reward" else option
                raise InputError(f"{option} describes totals; name their pulls with --pulls")
            return Layout(ValueKind.EVENT, by, arm, values)
        name = table.header[values[0]]
        if self.mean is not None:
            kind = ValueKind.MEAN
        elif self.sum is not None or table.has_column(EDIT_MARKER.format(name)):
            kind = ValueKind.SUM
        elif normalize_name(name) != "reward" or self.failures is not None:
            kind = ValueKind.COUNT
        else:
            is_standard = normalize_name(table.header[pulls]) == "pulls"
            kind = ValueKind.SUM if is_standard else ValueKind.PRESUMED_SUM
        return Layout(kind, by, arm, values, pulls, self.failures is not None)
