"""The ids of arms and experiments: kept as typed, in an order independent of that of the rows."""

import re
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from poisonlab.array_types import BoolArray, IntArray
from poisonlab.io.formulas import unescape_formula
from poisonlab.io.table import POSITION, Table, normalize_text
from poisonlab.validation import InputError

Ids = NDArray[Any]

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)
INTEGER_AS_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0+", re.ASCII)
SPREADSHEET_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!|NAME\?)")
BUCKET_BITS, FIRST_KEY_ROWS = 14, 2**12


def encode_keys(cells: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """Return each row's group index and each group's first row, twice as fast as a group-by.

    Keys are compared by their 64-bit hashes, of which 10⁵ collide with probability 3·10⁻¹⁰.
    """
    hashes = (cells.to_series().hash() if cells.width == 1 else cells.hash_rows()).to_numpy()
    buckets = (hashes >> (64 - BUCKET_BITS)).view(np.int64)
    # The first rows usually have nearly all keys.
    for row_count in (min(FIRST_KEY_ROWS, len(hashes)), len(hashes)):
        first_rows = np.full(2**BUCKET_BITS, row_count)
        np.minimum.at(first_rows, buckets[:row_count], np.arange(row_count))
        is_used = first_rows < row_count
        codes = np.maximum(is_used.cumsum() - 1, 0).take(buckets, mode="clip")
        first_rows = first_rows[is_used]
        # A bucket belongs to its first key, and all other keys are sorted instead.
        others = np.flatnonzero(hashes[first_rows].take(codes, mode="clip") != hashes)
        if len(others) < FIRST_KEY_ROWS:
            break
    _, other_first_rows, other_codes = np.unique(hashes[others], True, True)
    codes[others] = len(first_rows) + other_codes
    return codes, np.append(first_rows, others[other_first_rows])


def encode_ids(table: Table, rows: pl.DataFrame, name: str) -> tuple[IntArray, Ids]:
    """Return each row's index into the distinct ids of column `name`, and those ids.

    The ids are sorted: numbers by value, then text by code point. A missing id becomes "".
    """
    codes, first_rows = encode_keys(rows[[name]])
    distinct = rows[[POSITION, name]][first_rows]
    is_missing = distinct[name].is_null()
    values = distinct[name].to_list()
    if name.isdigit():
        values = table.restore_cells(distinct[name], distinct[POSITION])
    if not all(isinstance(value, Hashable) for value in values):
        raise InputError(f"{table.header[int(name)]!r} must hold one number or text in each row")
    values = ["" if absent else _clean_id(v) for v, absent in zip(values, is_missing, strict=True)]
    keys = [_make_key(value) for value in values]
    # Equal keys are one id, which is shown in its shortest form.
    forms = dict(sorted(zip(keys, values, strict=True), key=lambda pair: -len(str(pair[1]))))
    indices = {key: index for index, key in enumerate(sorted(forms, key=_get_sort_key))}
    codes = np.array([indices[key] for key in keys], np.int64)[codes]
    return codes, np.fromiter((forms[key] for key in indices), object)


def match_ids(ids: Ids, requested: object) -> BoolArray:
    """Return which ids equal `requested` or are written like it: 1 matches 1, "1" and "1.0"."""
    key = _make_key(requested)
    is_number = isinstance(requested, int | float | np.number) and not isinstance(requested, bool)
    matches = {i for i in set(ids) if _make_key(i) == key or (is_number and i == requested)}
    return np.fromiter((value in matches for value in ids), bool)


def _clean_id(value: Any) -> Any:
    if isinstance(value, str):
        return "" if SPREADSHEET_ERROR.fullmatch(value) else unescape_formula(value.strip())
    return "" if value != value else value


def _make_key(value: object) -> str:
    # pandas writes an integer id as 1.0 once its column has held a missing value.
    text = normalize_text(value)
    return match[1] if (match := INTEGER_AS_FLOAT.fullmatch(text)) else text


def _get_sort_key(text: str) -> tuple[bool, Decimal | int, str]:
    return (False, Decimal(text), text) if NUMBER.fullmatch(text) else (True, 0, text)
