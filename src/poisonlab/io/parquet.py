"""Reads Parquet files in bounded memory."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa
from pyarrow import parquet

from poisonlab.io.streams import open_binary
from poisonlab.io.table import BlockReader, Table, TableFormat, validate_row_count

if TYPE_CHECKING:
    import pandas as pd

BLOCK_ROWS = 2**18


class ParquetTable(Table):
    """A Parquet file. A named pandas index is a column like any other."""

    def __init__(self, path: Path, file_format: TableFormat) -> None:
        self._path = path
        with self._open_file() as file:
            self.header = file.schema_arrow.names
            self.format = replace(file_format, pandas_metadata=file.schema_arrow.pandas_metadata)
        self._stored_names = list(self.header)
        # pandas stores a RangeIndex in the metadata alone.
        self._range_indices = [
            index
            for index in (self.format.pandas_metadata or {}).get("index_columns", ())
            if isinstance(index, dict) and index["name"] not in (None, *self.header)
        ]
        self.header += [str(index["name"]) for index in self._range_indices]

    @contextmanager
    def _open_file(self) -> Iterator[Any]:
        with open_binary(self._path) as (stream, _):
            yield parquet.ParquetFile(stream, pre_buffer=False)

    def _add_range_indices(self, batch: Any, start: int) -> Any:
        for index in self._range_indices:
            values = pl.int_range(start, start + len(batch), eager=True) * index["step"]
            batch = batch.append_column(str(index["name"]), (values + index["start"]).to_arrow())
        return batch

    def _read_blocks(
        self, columns: Sequence[int], number_columns: Collection[int]
    ) -> Iterator[BlockReader]:
        names = [self.header[i] for i in columns if self.header[i] in self._stored_names]
        start = 0
        with self._open_file() as file:
            for batch in file.iter_batches(BLOCK_ROWS, columns=names):
                read_all_cells = partial(self._read_rows, start, len(batch))
                yield self._convert_batch(batch, columns, start), read_all_cells
                start += len(batch)

    def _read_rows(self, start: int, row_count: int) -> pl.DataFrame:
        """Return all cells of these rows, decoding only the row groups that hold them."""
        batches, first_group, offset = [], 0, start
        with self._open_file() as file:
            while offset >= (size := file.metadata.row_group(first_group).num_rows):
                first_group, offset = first_group + 1, offset - size
            groups = range(first_group, file.num_row_groups)
            for batch in file.iter_batches(BLOCK_ROWS, groups):
                if offset < len(batch):
                    batches.append(batch.slice(offset))
                offset = max(offset - len(batch), 0)
                if sum(map(len, batches)) >= row_count:
                    break
        rows = pa.Table.from_batches(batches).slice(0, row_count)
        return self._convert_batch(rows, range(len(self.header)), start)

    def _convert_batch(self, batch: Any, columns: Sequence[int], start: int) -> pl.DataFrame:
        batch = self._add_range_indices(batch, start)
        cells = pl.DataFrame({str(i): pl.Series(batch[self.header[i]]) for i in columns})
        return cells.cast({pl.Categorical: pl.String})

    def read_frame(self) -> pd.DataFrame:
        import pandas as pd

        from poisonlab.io.frames import replace_view_types

        with self._open_file() as file:
            validate_row_count(file.metadata.num_rows)
            table = self._add_range_indices(file.read(), 0)
        # Arrow's own types carry every column through an edit unchanged.
        frame = replace_view_types(
            table.to_pandas(ignore_metadata=True, types_mapper=pd.ArrowDtype)
        )
        frame.index += self.first_row_number
        return frame
