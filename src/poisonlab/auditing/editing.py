"""Stage 4: applies per-arm changes to a log's rows, so that the same options read the result."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.auditing.layout import EDIT_MARKER, ValueKind
from poisonlab.auditing.records import flip_rewards, list_added_records
from poisonlab.auditing.reduction import ReducedLog
from poisonlab.auditing.solvers import EditSettings
from poisonlab.io.table import POSITION, concatenate_rows, validate_row_count

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class LogEdit:
    """For each arm, a shift or a signed number of records. `uses_counts` is as in `Auditor`."""

    log: ReducedLog
    settings: EditSettings
    changes: FloatArray
    uses_counts: bool

    def list_flipped_rows(self) -> list[Any] | None:
        """Return the labels of the events that a flip changes; None for other edits and totals."""
        if self.settings.edit != "flip" or self.log.is_totals:
            return None
        flipped: list[pl.DataFrame] = []
        for rows in self.log.iterate_rows():
            # Only the rows flipped so far can compete with later ones, so the rest are not kept.
            rows = pl.concat([*flipped, rows.filter(self.changes[rows["arm_index"]] != 0)])
            values = np.asarray(rows["value"])
            flipped = [rows.filter(self._flip_values(rows, values, None) != values)]
            if self.uses_counts and len(flipped[0]) == abs(self.changes).sum():
                break
        return self.log.reader.table.get_row_labels(flipped[0][POSITION].unique().sort().to_list())

    def make_frame(self) -> pd.DataFrame:
        """Return the edited log with all its columns, and without blank or summary rows."""
        from poisonlab.io.frames import append_rows, assign_numbers

        reader, statistics = self.log.reader, self.log.statistics
        rows = concatenate_rows(self.log.iterate_rows())
        new_columns = self._edit_totals(rows) if self.log.is_totals else self._edit_events(rows)
        frame = reader.table.read_frame()
        is_kept = np.zeros(len(frame), bool)
        is_kept[rows[POSITION]] = True
        frame, frame_rows = frame if is_kept.all() else frame[is_kept], is_kept.cumsum() - 1
        for column, (positions, numbers) in new_columns.items():
            values = np.full(len(frame), np.nan)
            values[frame_rows[positions]] = numbers
            if column == len(reader.table.header):
                frame[EDIT_MARKER.format(reader.table.header[reader.layout.values[0]])] = values
            else:
                assign_numbers(frame, column, values, reader.parser.decimal)
        if self.settings.edit != "add" or self.log.is_totals:
            return frame
        arms, rewards, counts = self._list_added_records()
        validate_row_count(len(frame) + int(counts.sum()))
        arms, rewards = arms.repeat(counts), rewards.repeat(counts)
        columns = self._find_value_columns()[arms]
        return append_rows(
            frame,
            frame_rows[statistics.positions[arms]],
            reader.layout.key_columns,
            {i: np.where(columns == i, rewards, np.nan) for i in reader.layout.values},
            reader.parser.decimal,
        )

    def write_file(self, path: Path) -> int:
        """Write the edited log, and return the number of cells that were escaped as formulas."""
        from poisonlab.io.writers import write_table

        reader, frame = self.log.reader, self.make_frame()
        file_format = replace(reader.table.format, decimal=reader.parser.decimal)
        columns = [*reader.layout.number_columns, len(reader.table.header)]
        return write_table(frame, path, file_format, columns)

    def _flip_values(
        self, rows: pl.DataFrame, values: FloatArray, pulls: IntArray | None
    ) -> FloatArray:
        assert self.settings.bounds
        arms, counts = np.asarray(rows["arm_index"]), self.changes.astype(np.int64)
        return flip_rewards(arms, values, pulls, counts, self.settings.bounds)

    def _list_added_records(self) -> tuple[IntArray, FloatArray, IntArray]:
        assert self.settings.bounds
        return list_added_records(self.changes.astype(np.int64), self.settings.bounds)

    def _find_value_columns(self) -> IntArray:
        """Return the column that holds each arm's rewards."""
        table, layout, ids = self.log.reader.table, self.log.reader.layout, self.log.statistics.ids
        if layout.arm is not None:
            return np.full(len(ids), layout.values[0])
        return np.array([table.find_column("--wide", arm) for arm in ids])

    def _edit_events(self, rows: pl.DataFrame) -> dict[int, tuple[IntArray, FloatArray]]:
        """Return the positions and new values in each column of rewards."""
        positions, values, arms = map(np.asarray, rows[POSITION, "value", "arm_index"])
        if self.settings.edit == "flip":
            values = self._flip_values(rows, values, None)
        elif self.settings.edit == "shift":
            values = values + self.changes[arms]
        value_columns = self.log.reader.layout.values
        if len(value_columns) == 1:
            return {value_columns[0]: (positions, values)}
        columns = self._find_value_columns()[arms]
        return {i: (positions[columns == i], values[columns == i]) for i in value_columns}

    def _edit_totals(self, rows: pl.DataFrame) -> dict[int, tuple[IntArray, FloatArray]]:
        """Return the positions and new values in each column of numbers, and in the marker."""
        reader, layout = self.log.reader, self.log.reader.layout
        assert layout.pulls is not None
        # A superseded running total, or a row that is invalid or has no pulls, keeps its value.
        is_used = (
            pl.col("arm_index").is_not_null()
            & (pl.col("pulls") > 0)
            & pl.col("value").is_not_null()
        )
        is_used_row = rows.select(is_used.fill_null(False)).to_series().to_numpy()
        used = rows.filter(is_used_row)
        arms, pulls = np.asarray(used["arm_index"]), np.asarray(used["pulls"], np.int64)
        counts_first = pl.coalesce("successes", "sum") if self.uses_counts else "sum"
        sums = old_sums = used.select(counts_first).to_series().to_numpy()
        if self.settings.edit == "flip":
            sums = self._flip_values(used, sums, pulls)
        elif self.settings.edit == "shift":
            sums = sums + self.changes[arms] * pulls
        else:
            edited_arms, rewards, counts = self._list_added_records()
            last_rows = np.zeros(len(self.changes), np.int64)
            np.maximum.at(last_rows, arms, np.arange(len(arms)))
            sums, pulls = sums.copy(), pulls.copy()
            sums[last_rows[edited_arms]] += rewards * counts
            pulls[last_rows[edited_arms]] += counts

        values, all_pulls, added = (
            np.array(rows["value"]),
            np.array(rows["pulls"]),
            np.zeros(len(rows)),
        )
        if layout.kind is not ValueKind.MEAN:
            values[is_used_row] = sums
        else:
            # A mix of rounded and exact rates would not read as counts, so all become exact.
            is_rewritten = self.uses_counts | (self.changes[arms] != 0)
            values[is_used_row] = np.where(is_rewritten, sums / pulls, values[is_used_row])
        all_pulls[is_used_row], added[is_used_row] = pulls, sums - old_sums
        columns = {
            layout.values[0]: values,
            layout.pulls: all_pulls - values if layout.has_failures else all_pulls,
        }
        has_other_sums = layout.kind is ValueKind.COUNT and not self.uses_counts
        if has_other_sums or self.log.is_ambiguous(values, all_pulls):
            columns[len(reader.table.header)] = np.where(rows["arm_index"].is_null(), np.nan, added)
        return {
            column: (np.asarray(rows[POSITION]), numbers) for column, numbers in columns.items()
        }
