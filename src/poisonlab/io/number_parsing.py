"""Converts cells to numbers, whatever their decimal mark, grouping, currency or percent sign."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.io.table import POSITION, Block, Table, concatenate_rows, is_blank_row
from poisonlab.validation import InputError

# Squares of larger values could overflow when summed.
MAX_MAGNITUDE = 1e100
INVALID_NUMBER = f"which is not a number within ±{MAX_MAGNITUDE:g}"
#: What may separate thousands, under each decimal mark.
GROUP_SEPARATORS = {".": "[, '’\u00a0\u202f]", ",": "[. '’\u00a0\u202f]"}
CURRENCY_PATTERN = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|kr\.?|zł"
)
BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "on", "wahr", "ja", "vrai", "oui"], 1.0)
BOOLEANS |= dict.fromkeys(["false", "f", "no", "n", "off", "falsch", "nein", "faux", "non"], 0.0)


class NumberParser:
    """Parses some columns of a table, block by block, with one decimal mark for all of them.

    Args:
        table: The table.
        columns: The indices of the columns.
        count_columns: Those among them that hold integers, which may identify the decimal mark.
    """

    def __init__(self, table: Table, columns: Sequence[int], count_columns: Collection[int] = ()):
        self._table = table
        self._names = [str(column) for column in columns]
        self._count_names = {str(column) for column in count_columns}
        self._units: dict[str, set[str]] = {name: set() for name in self._names}
        #: The decimal mark, or None until some cell has determined it.
        self.decimal = table.format.decimal

    def get_plain_columns(self) -> list[int]:
        """Return the columns in which 1.234 is taken as a decimal without further evidence."""
        is_plain = self.decimal == "." or (not self.decimal and self._table.format.delimiter != ";")
        return [int(name) for name in self._names if is_plain and name not in self._count_names]

    def get_unit(self, column: int) -> str:
        """Return the currency or "%" that the cells parsed so far have, or ""."""
        return max(self._units[str(column)], default="")

    def parse_cells(self, block: Block, cells: pl.DataFrame) -> pl.DataFrame:
        """Return `cells`, some rows of `block`, with floats in the parser's columns.

        A cell that is blank, not a number or beyond `MAX_MAGNITUDE` becomes null.

        Raises:
            InputError: If the decimal mark is ambiguous, or if a column mixes units.
        """
        integers, values, pending = {}, {}, {}
        for name in self._names:
            column = cells[name]
            if column.dtype.is_integer() or column.dtype == pl.Boolean:
                integers[name] = column.rechunk().cast(pl.Float64)
            elif column.dtype.is_numeric():
                values[name] = numbers = (
                    column if column.dtype == pl.Float64 else column.cast(pl.Float64)
                )
                is_converted = self._table.format.delimiter and not self.decimal
                if is_converted and (numbers != numbers.floor()).any():
                    self.decimal = "."
            elif column.dtype != pl.String:
                values[name] = column.clear(len(column)).cast(pl.Null).cast(pl.Float64)
            elif (plain_numbers := self._cast_text(column)) is not None:
                values[name] = plain_numbers
            else:
                distinct = cells.select(POSITION, cell=name).unique("cell", keep="first")
                pending[name] = _split_cells(distinct.drop_nulls())
        if pending and self.decimal is None:
            self.decimal = self._infer_decimal(block, pending)
        for name, parts in pending.items():
            parts = parts.with_columns(value=_parse_digits(self.decimal or "."))
            self._validate_units(block, name, parts)
            numbers = _add_booleans(parts)
            values[name] = cells[name].replace_strict(parts["cell"], numbers, default=None)
        values = {name: _mask_invalid(numbers) for name, numbers in values.items()}
        return pl.DataFrame(cells.to_dict() | integers | values)

    def _cast_text(self, text: pl.Series) -> pl.Series | None:
        """Return the column's values if a plain cast gives them all."""
        has_other_mark = self.decimal != "." and text.str.contains(".", literal=True).any()
        if has_other_mark or "%" in self._units[text.name]:
            return None
        if self.decimal == ",":
            text = text.str.replace(",", ".", literal=True)
        numbers = text.cast(pl.Float64, strict=False)
        return numbers if numbers.null_count() == text.null_count() else None

    def _infer_decimal(self, block: Block, columns: dict[str, pl.DataFrame]) -> str | None:
        """Return the mark under which most cells are valid, or None if no cell has a mark."""
        cells = pl.concat(parts.with_columns(column=pl.lit(n)) for n, parts in columns.items())
        cells = cells.filter(pl.col("digits").str.contains("[.,]")).sort(POSITION)
        if cells.is_empty():
            return None
        is_count = pl.col("column").is_in(self._count_names)
        scores = {}
        for mark in ".,":
            value = _parse_digits(mark)
            score = 2 * value.is_not_null().sum() + (is_count & (value == value.floor())).sum()
            scores[mark] = cells.select(score).item()
        if scores["."] != scores[","]:
            return max(scores, key=scores.__getitem__)
        cells = cells.filter(_parse_digits(".") != _parse_digits(","))
        has_comma = pl.col("digits").str.contains(",")
        if self._table.format.delimiter != ";":
            # A count is not written as 12,000 for twelve.
            if cells.select((is_count & has_comma).any()).item():
                return "."
            cells = cells.filter(has_comma | is_count | ~pl.col("unit").is_in(["", "%", "$", "£"]))
        if cells.is_empty():
            return "."
        problem = "which may have decimals or thousands; give --decimal . or --decimal ,"
        raise self._make_error(block, cells, cells["column"][0], problem)

    def _validate_units(self, block: Block, name: str, parts: pl.DataFrame) -> None:
        """Refuse two currencies in one column, or percentages among other numbers."""
        units = self._units[name]
        first_cells = parts.filter(pl.col("value") != 0).sort(POSITION)
        for cell in first_cells.unique("unit", keep="first", maintain_order=True).iter_slices(1):
            units.add(cell["unit"][0])
            if len(units - {""}) > 1 or {"", "%"} <= units:
                problem = "whose unit differs from that of earlier rows; expected one unit"
                raise self._make_error(block, cell, name, problem)

    def _make_error(self, block: Block, cells: pl.DataFrame, name: str, problem: str) -> InputError:
        return self._table.make_cell_error(block, cells[POSITION][0], int(name), problem)


def _split_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Add the columns `unit` (a currency, "%" or "") and `digits` (the rest, with its sign)."""
    unit = f"{CURRENCY_PATTERN}|%"
    text = pl.col("cell").str.strip_chars().str.replace("−", "-", literal=True)
    # Accountants write a negative amount in parentheses.
    text = text.str.replace(r"^\((.*)\)$", "-$1")
    digits = text.str.replace(rf"^([+-]?)(?:{unit})\s*|\s*(?:{unit})$", "$1")
    return cells.with_columns(unit=text.str.extract(unit, 0).fill_null(""), digits=digits)


def _parse_digits(decimal: str) -> pl.Expr:
    separator, digits = GROUP_SEPARATORS[decimal], pl.col("digits")
    # Groups of three digits, or the Indian groups of two before a last group of three.
    groups = rf"({separator}\d{{3}})+|({separator}\d\d)+{separator}\d{{3}}"
    pattern = rf"^[+-]?((\d+|[1-9]\d{{0,2}}({groups}))([{decimal}]\d*)?|[{decimal}]\d+)"
    text = digits.str.replace_all(separator, "").str.replace(",", ".", literal=True)
    # An exponent, unlike a division by 100, gives the float nearest to the percentage.
    text = pl.when(pl.col("unit") == "%").then(text + "e-2").otherwise(text)
    is_valid = digits.str.contains(pattern + r"([eE][+-]?\d+)?$")
    return pl.when(is_valid).then(text.cast(pl.Float64, strict=False))


def _add_booleans(parts: pl.DataFrame) -> pl.Series:
    """Return the parsed values, with words such as "yes" as 1 or 0 if all numbers are 1 or 0."""
    if not parts["value"].is_in([0.0, 1.0]).all():
        return parts["value"]
    words = parts["cell"].str.strip_chars().str.to_lowercase()
    return parts["value"].fill_null(words.replace_strict(BOOLEANS, default=None))


def _mask_invalid(values: pl.Series) -> pl.Series:
    numbers = (values := values.rechunk()).to_numpy()
    if numbers.min(initial=0) >= -MAX_MAGNITUDE and numbers.max(initial=0) <= MAX_MAGNITUDE:
        return values
    return pl.select(pl.when(values.abs() <= MAX_MAGNITUDE).then(values)).to_series()


def format_numbers(numbers: pl.Series, decimal: str | None) -> pl.Series:
    """Return numbers, or their plain text, as text that `NumberParser` reads in only one way."""
    # 1.250 and 1,250 are valid under either decimal mark; 1.2500 is not.
    text = numbers.cast(pl.String).str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")
    return text.str.replace(".", decimal or ".", literal=True)


def read_matrix(table: Table, columns: Sequence[int]) -> tuple[FloatArray, IntArray]:
    """Read some columns of a table as numbers, skipping blank rows.

    Args:
        table: The table.
        columns: The indices of the columns.

    Returns:
        The values, with one column per index, and the 0-based position of each row in the table.

    Raises:
        InputError: If a cell is missing, not a finite number or ambiguous.
    """
    parser, names = NumberParser(table, columns), [str(column) for column in columns]

    def parse_block(block: Block) -> pl.DataFrame:
        values = parser.parse_cells(block, block.cells)
        if any(column.has_nulls() for column in values):
            values = values.filter(~is_blank_row(block.all_cells))
            for row in values.filter(pl.any_horizontal(pl.all().is_null())).iter_rows(named=True):
                column = next(column for column in columns if row[str(column)] is None)
                raise table.make_cell_error(block, row[POSITION], column, INVALID_NUMBER)
        return values

    blocks = table.iterate_blocks(columns, parser.get_plain_columns())
    values = concatenate_rows(map(parse_block, blocks))
    return values[names].to_numpy(writable=True), np.asarray(values[POSITION])
