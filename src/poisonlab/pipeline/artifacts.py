"""Artifacts: Parquet files that carry a checksum of their own bytes."""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from poisonlab.io.atomic import write_atomically
from poisonlab.validation import InputError

# The checksum is computed with these zeros in the metadata, and then replaces them.
_CHECKSUM_PLACEHOLDER = "0" * 64
_METADATA_KEY = b"poisonlab"


def write_artifact(table: pd.DataFrame, path: str | Path) -> None:
    """Write `table` atomically, without its index."""
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, arrow.schema, compression="zstd") as writer:
        writer.write_table(arrow)
        writer.add_key_value_metadata(
            {_METADATA_KEY: json.dumps({"sha256": _CHECKSUM_PLACEHOLDER})}
        )
    content = sink.getvalue().to_pybytes()
    checksum = hashlib.sha256(content).hexdigest()
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(_replace_last(content, _CHECKSUM_PLACEHOLDER, checksum))


def read_artifact(path: str | Path) -> pd.DataFrame:
    """Return the table at `path`, or raise `InputError` if its checksum does not match."""
    content = Path(path).read_bytes()
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        checksum = json.loads(file.metadata.metadata[_METADATA_KEY])["sha256"]
        if (
            hashlib.sha256(_replace_last(content, checksum, _CHECKSUM_PLACEHOLDER)).hexdigest()
            == checksum
        ):
            return file.read(use_threads=False).to_pandas(use_threads=False)
    except pa.ArrowException, OSError, ValueError, KeyError, TypeError:
        pass
    raise InputError(f"{path} is damaged. Delete it and run snakemake again.")


def _replace_last(content: bytes, old: str, new: str) -> bytes:
    return new.encode().join(content.rsplit(old.encode(), 1))


def sort_by_series(table: pd.DataFrame) -> pd.DataFrame:
    """Return an experiment's rows in an order that is independent of the split into jobs."""
    return table.sort_values("series", kind="stable").drop(columns="series")
