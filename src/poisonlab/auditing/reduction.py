"""Stage 2: reduces a log's rows to `ArmStatistics`, and maps the rows back to their arms."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.auditing.aggregation import accumulate_parts, aggregate_events, merge_groups
from poisonlab.auditing.arm_statistics import MAX_ARMS, ArmStatistics
from poisonlab.auditing.layout import ValueKind
from poisonlab.auditing.layout_checks import (
    FAILURES_NAME,
    PULLS_NAME,
    find_pulls_column,
    match_name,
    quote_name,
    validate_single_metric,
)
from poisonlab.auditing.reading import LogReader
from poisonlab.auditing.summary_rows import classify_rows
from poisonlab.auditing.totals import (
    derive_columns,
    estimate_rounding,
    interpret_totals,
    validate_totals,
)
from poisonlab.io.ids import Ids, encode_ids
from poisonlab.io.table import POSITION, Block, concatenate_rows
from poisonlab.validation import InputError

# Whether events look like totals is judged on this many first rows.
SAMPLE_ROWS = 5000
# What rows of totals mean is judged on this many first rows.
TOTALS_SAMPLE_ROWS = 50_000
MERGED_ROWS = 2**18


class ReducedLog:
    """A log that has been read once. Events are not kept, so `iterate_rows` reads them again.

    Raises:
        InputError: If the log is invalid, or if the meaning of its rows is ambiguous.
    """

    def __init__(self, reader: LogReader) -> None:
        self.reader = reader
        self.is_totals = reader.layout.kind is not ValueKind.EVENT
        #: For totals, all cells of the first rows.
        self._sample: Block | None = None
        groups = self._read_totals() if self.is_totals else self._read_events()
        groups, experiment_ids, ids = self._index_arms(groups)
        if self._sample:
            validate_single_metric(reader.table, reader.layout, self._sample)
            validate_totals(reader, self._sample, groups)
            groups = interpret_totals(reader, self._sample, groups)
        self._groups = groups
        merge = partial(merge_groups, keys=["arm_index", "experiment", "arm_code"])
        parts = (merge(rows.drop_nulls("arm_index")) for rows in groups.iter_slices(MERGED_ROWS))
        arms = accumulate_parts(parts, merge).sort("arm_index")
        arrays = {column.name: np.asarray(column) for column in arms}
        self.statistics = ArmStatistics(
            experiment_ids=experiment_ids,
            experiment_indices=arrays["experiment"],
            ids=ids[arrays["arm_code"]],
            positions=arrays[POSITION],
            pulls=arrays["pulls"].astype(np.int64),
            sums=arrays["sum"],
            successes=arrays["successes"],
            squared_deviations=arrays["squared_deviations"],
            minima=arrays["minimum"],
            maxima=arrays["maximum"],
            is_invalid=arrays["is_invalid"],
        )

    def iterate_rows(self) -> Iterator[pl.DataFrame]:
        """Yield the rows with `POSITION`, `value` and `arm_index`.

        Totals also have `pulls`, `sum` and `successes`, and a null `arm_index` if superseded.

        Raises:
            InputError: At the end, if the file has changed since it was first read.
        """
        if self.is_totals:
            rows = self.reader.drop_summary_rows(self._read_totals())
            names = [POSITION, "value", "pulls"]
            is_unchanged = rows[names].equals(self._groups[names])
            yield self._groups
        else:
            is_unchanged = yield from self._iterate_events()
        if not is_unchanged:
            raise InputError("the file has changed since it was audited")

    def is_ambiguous(self, values: FloatArray, pulls: FloatArray) -> bool:
        """Return whether these totals would be refused if their rows held other numbers."""
        assert self._sample
        rows = self._groups.with_columns(value=pl.Series(values), pulls=pl.Series(pulls))
        rows = derive_columns(rows.fill_nan(None), self.reader.layout.kind)
        try:
            validate_totals(self.reader, self._sample, rows.drop_nulls("arm_index"))
        except InputError:
            return True
        return False

    def _iterate_events(self) -> Generator[pl.DataFrame, None, bool]:
        """Yield the events, and return whether they still give the same statistics."""
        keys, statistics = self.reader.key_names, self.statistics
        arms = self._groups[[*keys, "arm_index"]].unique(keys)
        pulls, sums, row_count = np.zeros(len(statistics.ids)), np.zeros(len(statistics.ids)), 0
        for _, rows in self.reader.iterate_events():
            rows = self.reader.drop_summary_rows(rows).cast({key: arms[key].dtype for key in keys})
            row_count += len(rows)
            rows = rows.join(arms, keys, nulls_equal=True, maintain_order="left")
            np.add.at(pulls, rows["arm_index"].to_numpy(), 1.0)
            np.add.at(sums, rows["arm_index"].to_numpy(), rows["value"].fill_null(0).to_numpy())
            yield rows[[POSITION, "value", "arm_index"]]
        # These sums are not compensated.
        tolerances = 1e5 * statistics.resolutions[statistics.experiment_indices] * pulls
        is_equal = (pulls == statistics.pulls) & (abs(sums - statistics.sums) <= tolerances)
        return row_count == pulls.sum() and bool(is_equal.all())

    def _read_totals(self) -> pl.DataFrame:
        sample: list[pl.DataFrame] = []

        def parse_blocks() -> Iterator[pl.DataFrame]:
            for block, rows in self.reader.iterate_totals():
                if (row_count := TOTALS_SAMPLE_ROWS - block.cells[POSITION][0]) > 0:
                    sample.append(block.cells.head(row_count))
                yield derive_columns(rows, self.reader.layout.kind)

        rows, cells = concatenate_rows(parse_blocks()), concatenate_rows(sample)
        self._sample = Block(cells, cells.clone)
        return rows

    def _read_events(self) -> pl.DataFrame:
        reader, keys = self.reader, self.reader.key_names

        def aggregate_blocks() -> Iterator[pl.DataFrame]:
            for index, (block, rows) in enumerate(reader.iterate_events()):
                if index == 0:
                    validate_single_metric(reader.table, reader.layout, block)
                    if reader.options.pulls is None:
                        self._validate_events(block, rows)
                yield aggregate_events(rows, keys)

        def merge_unlabelled(groups: pl.DataFrame) -> pl.DataFrame:
            merged = merge_groups(groups.filter(~pl.col("has_label")), keys)
            if not reader.layout.by and len(merged) > 2 * MAX_ARMS:
                raise InputError(f"the log has over {MAX_ARMS:,} arms, which is the limit")
            return pl.concat([merged, groups.filter("has_label")])

        return accumulate_parts(aggregate_blocks(), merge_unlabelled).sort(POSITION)

    def _validate_events(self, block: Block, rows: pl.DataFrame) -> None:
        """Refuse totals that would be read as events because their pulls were not named."""
        reader = self.reader
        column = find_pulls_column(reader.table, reader.layout, block, rows.head(SAMPLE_ROWS))
        if column is None:
            return
        name = reader.table.header[column]
        option = "failures" if match_name(FAILURES_NAME, name) else "pulls"
        remedy = f"give --{option} {quote_name(name)}"
        if not match_name(f"{PULLS_NAME}|{FAILURES_NAME}", name):
            remedy += " if that column counts all pulls (--failures if only those without success)"
        message = f"the rows look like totals; {remedy}, or --pulls '' if each row is one event"
        if len(rows) <= SAMPLE_ROWS:
            try:
                ReducedLog(LogReader(reader.table, replace(reader.options, **{option: name})))  # type: ignore[arg-type]
            except InputError as error:
                raise type(error)(f"{message}. As totals, {error}") from None
        raise InputError(message)

    def _index_arms(self, groups: pl.DataFrame) -> tuple[pl.DataFrame, Ids | None, Ids]:
        """Drop summary rows, and add `experiment`, `arm_code` (into the ids) and `arm_index`."""
        reader = self.reader
        if groups.is_empty():
            raise InputError("the table has a header but no rows")
        encodings = [encode_ids(reader.table, groups, name) for name in reader.key_names]
        *by_encodings, (arm_codes, ids) = encodings
        experiments = np.zeros(len(groups), np.int64)
        for codes, by_ids in by_encodings:
            experiments = _rank_densely(experiments * len(by_ids) + codes)
        groups = groups.with_columns(
            experiment=experiments,
            arm_code=arm_codes,
            arm_index=_rank_densely(experiments * len(ids) + arm_codes),
        )
        if summary_positions := self._find_summary_rows(groups, ids):
            reader.summary_positions.update(summary_positions)
            return self._index_arms(reader.drop_summary_rows(groups))
        for column, (codes, key_ids) in zip(reader.layout.key_columns, encodings, strict=False):
            if (is_missing := (key_ids == "")[codes]).any():
                [label] = reader.table.get_row_labels([groups[POSITION][int(is_missing.argmax())]])
                error = InputError(f"row {label}: {reader.table.header[column]!r} is missing")
                if column != reader.layout.arm:
                    raise error
                reader.report_error(error)
                groups = groups.with_columns(pl.col("is_invalid") | pl.Series(is_missing))
        if not by_encodings:
            return groups, None, ids
        first_rows = np.unique(experiments, return_index=True)[1]
        columns = [by_ids[codes[first_rows]] for codes, by_ids in by_encodings]
        if len(columns) > 1:
            return groups, np.fromiter(zip(*columns, strict=True), object), ids
        return groups, columns[0], ids

    def _find_summary_rows(self, groups: pl.DataFrame, ids: Ids) -> list[int]:
        policy, texts = self.reader.options.summary_rows, pl.Series(list(map(str, ids)))
        if policy == "keep":
            return []
        mean_error = 0.0
        if self.reader.layout.kind is ValueKind.MEAN:
            mean_error = estimate_rounding(groups["value"].head(SAMPLE_ROWS).to_numpy()).max()
        summaries, uncertain = classify_rows(groups, texts, self.is_totals, mean_error)
        if uncertain and policy is None:
            [label] = self.reader.table.get_row_labels(uncertain[:1])
            arm = texts[groups.filter(pl.col(POSITION) == uncertain[0])["arm_code"][0]]
            raise InputError(
                f"row {label}: {arm!r} may be a summary, but is not the sum of the other rows; give"
                " --summary-rows drop to leave it out, or --summary-rows keep if it is an arm"
            )
        return summaries + uncertain


def _rank_densely(values: IntArray) -> IntArray:
    if values.max() > 4 * len(values):
        return np.unique(values, return_inverse=True)[1]
    return (np.bincount(values).astype(bool).cumsum() - 1)[values]
