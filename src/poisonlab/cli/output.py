"""Prints results as aligned text or as JSON."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MISSING_VALUE = "–"


def print_result(result: Mapping[str, Any], as_json: bool) -> None:
    """Print one record of built-in Python values, in which None is a missing value."""
    if as_json:
        print(json.dumps(dict(result), allow_nan=False))
    else:
        _print_aligned({"key": list(result), "value": list(result.values())}, stralign="left")


def print_table(table: pd.DataFrame, as_json: bool) -> None:
    """Print a table. A missing value is null in JSON, and a dash otherwise."""
    cells = table.astype(object).where(table.notna(), None)
    print_columns({str(name): column.tolist() for name, column in cells.items()}, as_json)


def print_columns(columns: Mapping[str, list[Any]], as_json: bool) -> None:
    """Print a table given as lists of built-in Python values, in which None is a missing value."""
    if as_json:
        rows = zip(*columns.values(), strict=True)
        print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows], allow_nan=False))
    else:
        _print_aligned(columns, headers=list(map(format_cell, columns)), stralign="right")


def format_cell(value: Any) -> str:
    """Return `value` as text for a terminal, with control characters escaped."""
    if value is None:
        return MISSING_VALUE
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    text = str(value)
    return text if text.isprintable() else repr(text)


def _print_aligned(columns: Mapping[str, list[Any]], **options: Any) -> None:
    from tabulate import tabulate

    rows = zip(*(map(format_cell, values) for values in columns.values()), strict=True)
    # Number parsing would print the id "007" as 7.
    print(
        tabulate(rows, tablefmt="plain", disable_numparse=True, preserve_whitespace=True, **options)
    )
