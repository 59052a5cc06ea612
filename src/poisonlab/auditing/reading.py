"""Stage 1: reads a log as rows of ids and numbers, whatever its format and layout."""

from collections.abc import Iterator
from functools import reduce
from itertools import chain, pairwise
from operator import and_, or_

import numpy as np
import polars as pl

from poisonlab.array_types import BoolArray
from poisonlab.auditing.layout import LayoutOptions
from poisonlab.auditing.layout_checks import describe_wide_layout
from poisonlab.auditing.summary_rows import (
    has_summary_label,
    has_summary_word,
    is_placeholder,
    starts_with_total,
)
from poisonlab.io.number_parsing import INVALID_NUMBER, NumberParser
from poisonlab.io.table import POSITION, Block, Table, is_blank, is_blank_row
from poisonlab.offline.index_comparison import MAX_PULLS
from poisonlab.validation import InputError

# A log of events is searched for summary labels only in this many closing rows.
CLOSING_ROWS = 100
# The relative error that arithmetic in a spreadsheet may leave in an integer.
INTEGER_TOLERANCE = 1e-12


class LogReader:
    """Reads a log, any number of times. It skips blank rows and summary rows that have no id.

    A frame of rows has `POSITION`, the columns `key_names` (experiment ids, then the arm's id),
    `value`, and `has_label`, which marks a possible summary label in an unused column. Totals also
    have `pulls`. An invalid number is null, which is an error unless the log has experiments.
    """

    def __init__(self, table: Table, options: LayoutOptions) -> None:
        self.table, self.options = table, options
        try:
            self.layout = layout = options.locate_columns(table)
        except InputError as error:
            raise InputError(f"{error}{describe_wide_layout(table, options)}") from None
        self.key_names = [*map(str, layout.by), "arm" if layout.arm is None else str(layout.arm)]
        count_columns = [] if layout.pulls is None else [layout.pulls]
        self.parser = NumberParser(table, layout.number_columns, count_columns)
        self.summary_positions: set[int] = set()
        self.first_error: InputError | None = None

    def iterate_events(self) -> Iterator[tuple[Block, pl.DataFrame]]:
        """Yield each block of a log of events, with its rows."""
        columns = [*self.layout.key_columns, *self.layout.values]
        blocks = self.table.iterate_blocks(columns, self.parser.get_plain_columns())
        for block, next_block in pairwise(chain(blocks, [None])):
            assert block is not None
            rows = self._parse_rows(block, CLOSING_ROWS if next_block is None else 0)
            if self.layout.arm is None:
                yield block, pl.concat(self._select_arm(block, rows, i) for i in self.layout.values)
            else:
                yield block, self._select_values(block, rows, self.layout.values[0])

    def iterate_totals(self) -> Iterator[tuple[Block, pl.DataFrame]]:
        """Yield each block of a table of totals, with all its cells, and its rows."""
        for block in self.table.iterate_blocks(range(len(self.table.header))):
            yield block, self._parse_totals(Block(block.cells, block.cells.clone))

    def make_cell_error(self, position: int, column: int, problem: str) -> InputError:
        """Like `Table.make_cell_error`, for a row whose block is no longer in memory."""
        blocks = self.table.iterate_blocks([column])
        block = next(block for block in blocks if block.cells[POSITION][-1] >= position)
        return self.table.make_cell_error(block, position, column, problem)

    def _parse_totals(self, block: Block) -> pl.DataFrame:
        layout = self.layout
        assert layout.pulls is not None
        rows = self._parse_rows(block, len(block.cells))
        value, pulls = pl.col(str(layout.values[0])), pl.col(str(layout.pulls))
        pulls = pulls + value if layout.has_failures else pulls
        is_valid = is_integer(pulls) & pulls.is_between(0, MAX_PULLS)
        rows = rows.with_columns(pulls=pl.when(is_valid).then(pulls.round()))
        problem = f"which is not an integer from 0 to {MAX_PULLS:,}"
        rows = self._check_nulls(block, rows, "pulls", layout.pulls, problem)
        # An export has no rate, or a dash, for an arm without pulls.
        is_idle = pl.col("pulls") == 0
        rows = rows.with_columns(pl.when(is_idle).then(value.fill_null(0)).otherwise(value))
        rows = self._select_values(block, rows, layout.values[0], "pulls")
        value = pl.col("value")
        rows = rows.with_columns(value=pl.when(~is_idle | (value == 0)).then(value))
        problem = "but the row has no pulls"
        return self._check_nulls(block, rows, "value", layout.values[0], problem)

    def _parse_rows(self, block: Block, closing_count: int) -> pl.DataFrame:
        """Parse the numbers, after a search for labels in the closing rows and those with no id."""
        cells = block.cells
        labelled_positions: list[int] = []
        is_searched = np.zeros(len(cells), bool)
        is_searched[max(len(cells) - closing_count, 0) :] = True
        for column in self.layout.key_columns:
            if cells[str(column)].has_nulls():
                is_searched |= cells[str(column)].is_null().to_numpy()
        if self.options.summary_rows != "keep" and is_searched.any():
            labelled_positions = self._find_labels(block, is_searched)
        has_label = pl.Series("has_label", [False]).new_from_index(0, len(cells))
        if labelled_positions:
            has_label = cells[POSITION].is_in(labelled_positions).alias("has_label")
        rows = self.parser.parse_cells(block, self.drop_summary_rows(cells.hstack([has_label])))
        if any(rows[str(column)].has_nulls() for column in self.layout.number_columns):
            blank_positions = cells[POSITION].filter(is_blank_row(block.all_cells))
            rows = rows.filter(~pl.col(POSITION).is_in(blank_positions.implode()))
        return rows

    def _find_labels(self, block: Block, is_searched: BoolArray) -> list[int]:
        """Record the labelled rows with no id as summaries, and return the other labelled rows."""
        unused = self.layout.list_unused_columns(self.table)
        cells = block.all_cells if unused else block.cells
        cells = cells if is_searched.all() else cells[np.flatnonzero(is_searched)]
        keys = [cells[str(column)] for column in self.layout.key_columns]
        texts = {i: cells[str(i)] for i in [*self.layout.key_columns, *unused]}
        texts = {index: column for index, column in texts.items() if has_summary_word(column)}
        if not texts:
            return []
        lacks_key = reduce(or_, map(is_placeholder, keys), pl.Series([False] * len(cells)))
        is_summary = has_label = lacks_key & False
        for index, column in texts.items():
            is_label = has_summary_label(column)
            # A value that rows with ids also have, such as the region "All", proves nothing.
            is_shared = column.is_in(column.filter(~lacks_key).implode()).fill_null(True)
            is_summary |= (is_label | starts_with_total(column)) & ~is_shared
            # Among events, only the labels of an unbroken run of closing rows count.
            is_closing = is_label.filter(~lacks_key).is_sorted()
            if index in unused and (is_closing or self.layout.pulls is not None):
                has_label |= is_label
        if len(keys) > 1:
            is_summary |= reduce(and_, map(has_summary_label, keys))
        self.summary_positions.update(cells[POSITION].filter(is_summary))
        return cells[POSITION].filter(has_label).to_list()

    def drop_summary_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` without those at `summary_positions`."""
        if not self.summary_positions:
            return rows
        return rows.filter(~pl.col(POSITION).is_in(self.summary_positions))

    def _select_arm(self, block: Block, rows: pl.DataFrame, column: int) -> pl.DataFrame:
        """Return the events in one arm's column, in which a blank cell is no event."""
        offsets = rows[POSITION] - block.cells[POSITION][0]
        rows = rows.filter(~is_blank(block.cells[str(column)]).gather(offsets))
        rows = rows.with_columns(arm=pl.lit(self.table.header[column]))
        return self._select_values(block, rows, column)

    def _select_values(
        self, block: Block, rows: pl.DataFrame, column: int, *other_names: str
    ) -> pl.DataFrame:
        names = [POSITION, *self.key_names, "has_label", *other_names]
        rows = rows[names].hstack([rows[str(column)].alias("value")])
        return self._check_nulls(block, rows, "value", column, INVALID_NUMBER)

    def _check_nulls(
        self, block: Block, rows: pl.DataFrame, name: str, column: int, problem: str
    ) -> pl.DataFrame:
        """Report the first null in `name`, unless its row is a summary without that number."""
        if not rows[name].has_nulls():
            return rows
        invalid = rows.filter(pl.col(name).is_null())
        if self.options.summary_rows != "keep":
            is_summary = has_summary_label(invalid[self.key_names[-1]])
            self.summary_positions.update(invalid[POSITION].filter(is_summary))
            invalid = invalid.filter(~is_summary)
        if len(invalid):
            error = self.table.make_cell_error(block, invalid[POSITION][0], column, problem)
            self.report_error(error)
        return self.drop_summary_rows(rows)

    def report_error(self, error: InputError) -> None:
        """Raise `error`, or keep the first one if other experiments can still be answered."""
        if not self.layout.by:
            raise error
        self.first_error = self.first_error or error


def is_integer(values: pl.Expr) -> pl.Expr:
    """Return which values are integers, up to `INTEGER_TOLERANCE`."""
    return (values - values.round()).abs() <= INTEGER_TOLERANCE * values.abs()
