"""Evidence that a log's rows do not mean what its options say.

These checks never change how a log is read. They refuse it, and name the option that settles the
question either way.
"""

import re
import shlex
from contextlib import suppress

import numpy as np
import polars as pl

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.auditing.layout import Layout, LayoutOptions
from poisonlab.auditing.summary_rows import is_placeholder
from poisonlab.io.ids import encode_keys
from poisonlab.io.number_parsing import NumberParser
from poisonlab.io.table import POSITION, Block, Table, format_texts, normalize_name
from poisonlab.offline.index_comparison import MAX_PULLS
from poisonlab.validation import InputError

# Patterns for the lower-case words of a column's name.
PULLS_NAME = (
    r"^(n|size|total|obs)$|^count\b|\b(user|session|view|visit|event|row|group) (count|size)\b"
    r"|\b(pulls|trials|impr|imps|impressions?|visitors?|visits|views"
    r"|users|sessions|samples?|sent|sends|delivered|recipients|exposures|exposed|reach|plays|shown"
    r"|attempts|observations|participants|subjects|patients|customers|denominator|games"
    r"|e?mails|messages|audience|traffic|leads|clicks|population|people|freq|frequency)\b"
)
FAILURES_NAME = (
    r"\b(failures?|fails|failed|losses|lost|misses|(no|non|not|un) ?(conver|click)\w*)\b"
)
MEAN_NAME = r"\b(mean|avg|average|rate|ratio|ctr|cvr|pct|percent|percentage|per)\b|%"
CUMULATIVE_NAME = r"\b(cumul\w*|cum|cumsum|running|accumulated|[ymq]td|to date|so far)\b"
TIME_NAME = r"^(|t)$|\b(date|day|week|month|year|hour|time|timestamp|ts|period|round|step|batch)\b"
DATE_PATTERN = r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
# Counts that also describe a single user.
ACTIVITY_NAME = r"\b(views?|visits?|sessions?|clicks|plays|games|messages|e?mails|attempts)\b"
REVENUE_NAME = r"\b(revenue|amount|spend|profit|income)\b"
METRIC_NAME = r"^(metric|kpi|measure)( (name|id|key|type))?$"
ID_NAME = r"\b(id|index|row|unnamed|seed)\b"
UNIT_NAME = r"^(user|customer|session|client|player|member|patient|subject|u) ?(id)?$|^visitor ?id$"
ROLE_NAME = r"\b(arm|variant|variation|group|version|action|reward|clicks?|converted)\b"
# Totals of 0 and 1 alone are implausible if this many rows should have had two successes.
MAX_EXPECTED_DOUBLES = 10
# Beside 0/1 rewards, smaller integers in a column of any other name are taken for a covariate.
MIN_UNNAMED_PULLS = 20
MIN_CORRELATION = 0.9
# With fewer rows for each arm, periodic totals often grow by chance.
MIN_LONG_SERIES = 5


def match_name(pattern: str, name: str) -> bool:
    """Return whether `pattern` occurs in the words of a name such as `numUsers` or `num_users`."""
    words = re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(re.search(pattern, " ".join(words).lower()))


def quote_name(name: str) -> str:
    """Return a column's name as a shell argument."""
    return shlex.quote("".join(format_texts([name])))


def _parse_column(table: Table, block: Block, cells: pl.DataFrame, index: int) -> pl.Series | None:
    """Return a column as numbers, or None if a cell is neither a number nor a placeholder."""
    parser, column = NumberParser(table, [index], [index]), cells[str(index)]
    parser.decimal = parser.decimal or _guess_decimal(column)
    with suppress(InputError):
        # Most columns are rejected by their first cells.
        for rows in (cells.head(20), cells):
            numbers = parser.parse_cells(block, rows)[str(index)]
            if numbers.null_count() > is_placeholder(rows[str(index)]).sum():
                return None
        return numbers if numbers.count() else None
    return None


def _guess_decimal(column: pl.Series) -> str | None:
    # If 12.000 may be a count, it is a candidate; reading it as pulls then asks for the mark.
    is_grouped = column.dtype == pl.String and column.str.contains(r"^\s*\d+(\.\d{3})*\s*$").all()
    return "," if is_grouped else None


def validate_single_metric(table: Table, layout: Layout, block: Block) -> None:
    """Raise `InputError` if an arm's rows in `block` measure several metrics."""
    keys = [str(column) for column in layout.key_columns]
    for index in layout.list_unused_columns(table):
        if match_name(METRIC_NAME, name := table.header[index]):
            cells = block.all_cells.filter(~is_placeholder(block.all_cells[str(index)]))
            if cells.n_unique([*keys, str(index)]) > (cells.n_unique(keys) if keys else 1):
                raise InputError(
                    f"{name!r} has several values for one arm, and different metrics cannot be"
                    f" added up; give --by {quote_name(name)}"
                )


def find_pulls_column(table: Table, layout: Layout, block: Block, rows: pl.DataFrame) -> int | None:
    """Return an unused column that suggests that the supposed events in `rows` are totals."""
    unused = {index: table.header[index] for index in layout.list_unused_columns(table)}
    names = {i: x for i, x in unused.items() if not match_name(f"{TIME_NAME}|{ID_NAME}", x)}
    names |= {
        i: x for i, x in unused.items() if match_name(PULLS_NAME, x) and not match_name(ID_NAME, x)
    }
    if not names or layout.arm is None:
        return None
    rows = rows.drop_nulls("value")
    cells = block.all_cells[rows[POSITION] - block.cells[POSITION][0]]
    keys = [str(column) for column in layout.key_columns]
    # 0/1 rewards that an edit has shifted are judged as they were before it.
    offsets = rows.select(pl.col("value") - pl.col("value").min().over(keys)).to_series().round(9)
    values = offsets if set(offsets) == {0, 1} and rows["value"].n_unique() > 2 else rows["value"]
    # Totals have one row for each arm, or for each arm, day and segment.
    dimensions = [
        str(i)
        for i in unused
        if 1 < cells[str(i)].n_unique() < len(cells) and _is_dimension(table, block, i)
    ]
    units = [str(i) for i, name in unused.items() if match_name(UNIT_NAME, name)]
    choices = [[], *([name] for name in dimensions if name not in units)]
    is_aggregated = any(cells.n_unique([*keys, *extra]) == len(cells) for extra in choices)
    if not is_aggregated and cells.n_unique([*keys, *units]) > cells.n_unique(keys):
        return None
    has_unique_keys = cells.n_unique([*keys, *dimensions]) == len(cells)
    candidates = {}
    for index, name in names.items():
        is_named = match_name(f"{PULLS_NAME}|{FAILURES_NAME}", name)
        counts = _parse_column(table, block, cells, index)
        if counts is None or (counts.has_nulls() and not is_named):
            continue
        n, x = (column.filter(counts.is_not_null()).to_numpy() for column in (counts, values))
        n = n + np.rint(x) if match_name(FAILURES_NAME, name) else n
        may_be_small = is_named and (has_unique_keys or not match_name(ACTIVITY_NAME, name))
        if _could_be_pulls(n, x, may_be_small) and (
            is_named or is_aggregated or _is_proportional(n, x)
        ):
            candidates[index] = is_named, counts.sum()
    return max(candidates, key=candidates.__getitem__, default=None)


def _could_be_pulls(n: FloatArray, x: FloatArray, may_be_small: bool) -> bool:
    is_count = (n == np.rint(n)) & (n >= 0) & ((n > 0) | (x == 0))
    if not (is_count.all() and 1 < n.max() <= MAX_PULLS):
        return False
    if not np.isin(x, (0, 1)).all():
        return True
    expected_doubles = (n * (n - 1) / 2).sum() * (x.sum() / n.sum()) ** 2
    is_large = np.median(n) >= MIN_UNNAMED_PULLS
    return bool((may_be_small or is_large) and expected_doubles <= MAX_EXPECTED_DOUBLES)


def _is_proportional(n: FloatArray, x: FloatArray) -> bool:
    """Return whether `x` looks like the successes among `n` trials."""
    if len(x) < 4 or not ((x == np.rint(x)) & (x >= 0) & (x <= n)).all() or x.max() <= 1:
        return False
    return bool(np.ptp(n) and np.ptp(x) and np.corrcoef(n, x)[0, 1] >= MIN_CORRELATION)


def is_frequency_table(table: Table, layout: Layout, block: Block, rows: pl.DataFrame) -> bool:
    """Return whether each row seems to give one reward value and the number of its pulls.

    `rows` has `POSITION`, `arm_index` and `value`.
    """
    values, arm_count = rows["value"], rows["arm_index"].n_unique()
    # Some arm may lack a value of a scale that starts at 0 or 1.
    max_value_count = len(rows) / arm_count + (values <= 1).any()
    if len(rows) < 2 * arm_count or values.n_unique() > max_value_count:
        return False
    if values.is_between(0, 1, closed="none").all():
        return False
    keys = rows[["arm_index"]].hstack(
        [
            block.cells[str(index)][rows[POSITION]]
            for index in layout.list_unused_columns(table)
            if _is_dimension(table, block, index)
        ]
    )
    return keys.n_unique() < len(rows) == keys.hstack([values]).n_unique()


def _is_dimension(table: Table, block: Block, index: int) -> bool:
    """Return whether a column could divide an arm's totals, as a date or a segment does."""
    head = block.all_cells.head(20)
    return _is_time(table, head, index) or _parse_column(table, block, head, index) is None


def _is_time(table: Table, cells: pl.DataFrame, index: int) -> bool:
    column = cells[str(index)].head(20).drop_nulls()
    if column.dtype == pl.String and len(column) and column.str.contains(DATE_PATTERN).all():
        return True
    is_named = match_name(TIME_NAME, table.header[index]) and not column.dtype.is_nested()
    return is_named or column.dtype.is_temporal()


def find_segment_columns(
    table: Table, layout: Layout, block: Block, rows: pl.DataFrame
) -> list[int]:
    """Return the columns, such as a device, that give an arm several rows for the same time."""
    unused = layout.list_unused_columns(table)
    times = [str(index) for index in unused if _is_time(table, block.cells, index)]
    if not times:
        return []
    cells = block.cells[rows[POSITION]].hstack([rows["arm_index"]])
    time_count = cells.n_unique(["arm_index", *times])
    if time_count == len(cells):
        return []
    return [
        index
        for index in unused
        if str(index) not in times
        and (_is_dimension(table, block, index) or match_name(ID_NAME, table.header[index]))
        and 2 * cells.n_unique(["arm_index", str(index)]) <= len(cells)
        and cells.n_unique(["arm_index", str(index), *times]) > time_count
    ]


def encode_series(cells: pl.DataFrame, segment_columns: list[int], rows: pl.DataFrame) -> IntArray:
    """Return an index for each row's combination of arm and segments."""
    segments = [cells[str(index)][rows[POSITION]] for index in segment_columns]
    return encode_keys(rows[["arm_index"]].hstack(segments))[0]


def has_running_totals(table: Table, layout: Layout, block: Block, rows: pl.DataFrame) -> bool:
    """Return whether the totals of each arm grow over time, or are named as running totals.

    `rows` has `POSITION`, `arm_index`, `pulls`, `sum`, and the rounding error `sum_error`.
    """
    if len(rows) == rows["arm_index"].n_unique():
        return False
    if any(match_name(CUMULATIVE_NAME, table.header[i]) for i in layout.number_columns):
        return True
    series = encode_series(block.cells, find_segment_columns(table, layout, block, rows), rows)
    series_count = series.max() + 1
    step_count = len(rows) - series_count
    if step_count < 2:
        return False
    orders = [rows[POSITION], *([-rows[POSITION]] if step_count >= 4 else [])]
    for index in layout.list_unused_columns(table):
        if _is_time(table, block.cells, index):
            times = block.cells[str(index)][rows[POSITION]]
            numbers = times.cast(pl.Float64, strict=False) if times.dtype == pl.String else times
            orders.append((times if numbers.has_nulls() else numbers).rank("dense").fill_null(0))

    def is_running(order: pl.Series) -> bool:
        indices = np.lexsort((order.to_numpy(), series))
        is_step = np.diff(series[indices]) == 0
        pulls, sums, errors = (x.to_numpy()[indices] for x in rows["pulls", "sum", "sum_error"])
        new_pulls, new_sums = np.diff(pulls)[is_step], np.diff(sums)[is_step]
        is_rising = (new_sums >= -2 * errors[1:][is_step]) | (sums.min() < 0)
        if ((new_pulls >= 0) & is_rising).mean() < 0.9:
            return False
        if (new_pulls > 0.2 * pulls[1:][is_step]).mean() > (0.9 if step_count < 4 else 0.5):
            return True
        if step_count < 4 or (new_pulls > 0).mean() <= 0.5:
            return False
        if len(rows) >= MIN_LONG_SERIES * series_count or ((sums < 0) | (sums > pulls)).any():
            return True
        # Running counts gain successes at about their own rate; periodic ones differ by more noise.
        expected = new_pulls * (sums / np.maximum(pulls, 1))[1:][is_step]
        return bool((abs(new_sums - expected) <= 1 + 2 * expected**0.5 + expected / 2).mean() > 0.8)

    return any(map(is_running, orders))


def describe_wide_layout(table: Table, options: LayoutOptions) -> str:
    """Return a hint to append to the error for a missing column, if each arm may have a column."""
    if options.wide is not None or any(map(table.has_column, options.list_header_names())):
        return ""
    by_names = set(map(normalize_name, options.list_by_names(table)))
    names = {
        index: name
        for index, name in enumerate(table.header)
        if not match_name(f"{TIME_NAME}|{ID_NAME}|{UNIT_NAME}", name)
        and normalize_name(name) not in by_names
    }
    if len(names) < 2 or any(match_name(f"{PULLS_NAME}|{ROLE_NAME}", x) for x in names.values()):
        return ""
    hint = "; if each arm has its own column, with one reward per cell, name them with --wide"
    with suppress(InputError):
        block = next(table.iterate_blocks(names))
        columns = [_parse_column(table, block, block.cells, index) for index in names]
        # The columns are listed only if all hold the same kind of reward.
        kinds = {None if x is None else x.is_in([0.0, 1.0]).all() for x in columns}
        if kinds in ({True}, {False}):
            return " ".join([hint, *map(quote_name, names.values())])
    return hint
