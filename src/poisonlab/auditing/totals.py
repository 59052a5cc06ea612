"""Interprets rows of totals: sums, means or counts of successes, periodic or running."""

import numpy as np
import polars as pl

from poisonlab.array_types import BoolArray, FloatArray
from poisonlab.auditing.layout import EDIT_MARKER, ValueKind
from poisonlab.auditing.layout_checks import (
    FAILURES_NAME,
    MEAN_NAME,
    PULLS_NAME,
    REVENUE_NAME,
    encode_series,
    find_segment_columns,
    has_running_totals,
    is_frequency_table,
    match_name,
    quote_name,
)
from poisonlab.auditing.reading import INTEGER_TOLERANCE, LogReader, is_integer
from poisonlab.io.table import POSITION, Block, concatenate_rows
from poisonlab.validation import InputError

MAX_DIGITS = 15


class SumOrMeanError(InputError):
    """Raised when totals are not counts of successes, and may be either sums or means."""


def derive_columns(rows: pl.DataFrame, kind: ValueKind) -> pl.DataFrame:
    """Add the statistics that `merge_groups` takes to rows of `pulls` and `value`."""
    pulls, value = pl.col("pulls"), pl.col("value")
    successes = pl.when(is_integer(value) & value.round().is_between(0, pulls)).then(value.round())
    is_mean = kind is ValueKind.MEAN
    query = rows.lazy().with_columns(
        pulls.fill_null(1),
        sum=(value * pulls if is_mean else pl.coalesce(successes, value)).fill_null(0),
        successes=successes,
        squared_deviations=0.0,
        minimum=pl.when(pulls > 0).then(value if is_mean else value / pulls),
        is_invalid=value.is_null() | pulls.is_null(),
    )
    return query.with_columns(maximum="minimum").collect(engine="in-memory")


def validate_totals(reader: LogReader, block: Block, rows: pl.DataFrame) -> None:
    """Raise `InputError`, with every open question, if the meaning of the rows is ambiguous.

    `block` holds the first rows, and `rows` has `POSITION`, `arm_index` and the `derive_columns`.
    """
    table, layout = reader.table, reader.layout
    assert layout.pulls is not None
    pulls, value = pl.col("pulls"), pl.col("value")
    questions, error_type = [], InputError
    pulls_name, value_name = table.header[layout.pulls], table.header[layout.values[0]]
    is_named_failures = match_name(FAILURES_NAME, pulls_name)
    if is_named_failures and not (layout.has_failures or match_name(PULLS_NAME, pulls_name)):
        raise InputError(
            f"{pulls_name!r} seems to count failures, not all pulls; give"
            f" --failures {quote_name(pulls_name)}"
        )
    sample = _select_sample(block, rows)
    is_frequency = layout.kind is not ValueKind.SUM and is_frequency_table(
        table, layout, block, sample
    )
    if question := _ask_sum_or_mean(reader, rows, is_frequency):
        questions.append(question)
        error_type = SumOrMeanError
    is_open = reader.options.cumulative is None and not is_frequency
    if table.has_column(marker := EDIT_MARKER.format(value_name)):
        is_open &= block.cells[str(table.find_column("marker", marker))].has_nulls()
    # While the first question is open, either answer may make the rows running totals.
    readings = [] if layout.kind is ValueKind.MEAN else [sample.with_columns(sum_error=0.0)]
    if question or not readings:
        errors = pl.Series(estimate_rounding(sample["value"].to_numpy()))
        readings.append(sample.with_columns(sum=value * pulls, sum_error=errors * pulls))
    if is_open and any(has_running_totals(table, layout, block, each) for each in readings):
        questions.append(
            f"{pulls_name!r} and {value_name!r} look like running totals; give --cumulative to use"
            " each arm's latest row, or --no-cumulative if each row covers a separate period"
        )
    if questions:
        raise error_type(". Also, ".join(questions))


def _select_sample(block: Block, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.head(rows[POSITION].search_sorted(len(block.cells)))


def interpret_totals(reader: LogReader, block: Block, rows: pl.DataFrame) -> pl.DataFrame:
    """Settle which rows are counts or invalid, and make `arm_index` null in superseded rows."""
    layout, is_latest = reader.layout, np.ones(len(rows), bool)
    if reader.options.cumulative:
        is_latest = _find_latest_rows(reader, block, rows)
        rows = rows.with_columns(pl.when(pl.Series(is_latest)).then("arm_index"))
    if layout.kind is ValueKind.MEAN:
        rates = np.where(is_latest, rows["value"].to_numpy(), np.nan)
        successes = _count_successes(rates, rows["pulls"].to_numpy())
        return rows.with_columns(successes=pl.Series(successes, nan_to_null=True))
    if layout.kind is ValueKind.COUNT:
        return rows.with_columns(rows["is_invalid"] | rows["successes"].is_null())
    if reader.parser.get_unit(layout.values[0]):
        return rows.with_columns(successes=pl.lit(None, pl.Float64))
    return rows


def _find_latest_rows(reader: LogReader, block: Block, rows: pl.DataFrame) -> BoolArray:
    """Return which running totals have the most pulls of their arm and segment."""
    table, cells = reader.table, block.cells
    columns = find_segment_columns(table, reader.layout, block, _select_sample(block, rows))
    if columns:
        cells = concatenate_rows(each.cells for each in table.iterate_blocks(columns))
    rows = rows.with_columns(series=encode_series(cells, columns, rows))
    is_descending = rows.select(pl.col("pulls").diff().over("series").sum() < 0).item()
    ordered = rows.sort("pulls", POSITION, descending=[False, is_descending])
    return np.isin(rows[POSITION], ordered.unique("series", keep="last")[POSITION])


def _ask_sum_or_mean(reader: LogReader, rows: pl.DataFrame, is_frequency: bool) -> str:
    """Return the question to ask if the values may be either sums or means, and otherwise ""."""
    layout, value, column = reader.layout, pl.col("value"), reader.layout.values[0]
    name, unit = reader.table.header[column], reader.parser.get_unit(column)
    is_declared = layout.kind is ValueKind.MEAN or reader.options.sum is not None
    if is_declared or (layout.kind is ValueKind.SUM and unit != "%"):
        return ""
    others = rows.filter(pl.col("successes").is_null() & value.is_not_null())
    is_named_mean = match_name(MEAN_NAME, name)
    is_in_unit_range = rows["value"].is_between(0, 1).all()
    is_amount = layout.kind is ValueKind.COUNT and (unit or match_name(REVENUE_NAME, name))
    if is_frequency and not layout.has_failures:
        reason = f"the rows seem to count how often each value of {name!r} occurs"
    elif len(others) and (layout.kind is ValueKind.COUNT or is_in_unit_range):
        problem = "which is not a count of successes from 0 to the pulls"
        error = reader.make_cell_error(others[POSITION][0], column, problem)
        is_isolated = 2 * len(others) < len(rows) and others.select(is_integer(value).all()).item()
        if layout.has_failures or (layout.by and is_isolated and not (is_named_mean or is_amount)):
            reader.report_error(error)
            return ""
        reason = str(error)
    elif (is_named_mean or is_amount or unit == "%") and not layout.has_failures:
        reason = f"{name!r} does not look like a count of successes"
    else:
        return ""
    choices = [
        f"--sum {quote_name(name)} if it is the sum of each row's rewards",
        f"--mean {quote_name(name)} if it is their mean or a rate",
    ]
    is_likely_mean = is_named_mean or is_in_unit_range or is_frequency
    return f"{reason}; give {', or '.join(reversed(choices) if is_likely_mean else choices)}"


def _count_successes(rates: FloatArray, pulls: FloatArray) -> FloatArray:
    """Return the count of successes that rounds to each rate, or NaN if there is none."""
    counts = np.rint(rates * pulls)
    errors = abs(counts - rates * pulls)
    is_count = errors <= pulls * estimate_rounding(rates)
    return np.where(is_count & (rates >= 0) & (rates <= 1), counts, np.nan)


def estimate_rounding(values: FloatArray) -> FloatArray:
    """Return how far each value may be from the number that it was rounded from."""
    values = np.nan_to_num(values)
    magnitudes = 10.0 ** np.ceil(np.log10(np.where(values > 0, values, 1)))
    errors = INTEGER_TOLERANCE * abs(values)
    # A column is rounded to a number of decimals, to a number of significant digits or to float32.
    for scale in (1.0, magnitudes):
        for digit_count in range(1, MAX_DIGITS):
            scaled = values / scale * 10.0**digit_count
            if np.allclose(scaled, np.rint(scaled), rtol=1e-15, atol=0):
                errors = np.maximum(errors, 0.5001 * scale / 10**digit_count * (values > 0))
                break
    with np.errstate(over="ignore"):
        narrowed = values.astype(np.float32)
    return np.maximum(errors, np.spacing(narrowed)) if (narrowed == values).all() else errors
