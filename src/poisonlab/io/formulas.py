"""Escaping of text that a spreadsheet would evaluate as a formula."""

import re

import polars as pl

FORMULA_PATTERN = r"^(?:\s*[=+\-@]|[\t\r])"
# A sign with digits and separators, or only dashes, has nothing to evaluate.
INERT_PATTERN = r"^ *([+-][\d.,'’ \u00a0\u202f]*([eE][+-]?\d+)?%?|-+) *$"


def escape_formulas(text: pl.Series) -> pl.Series:
    """Return `text` with an apostrophe before each cell that a spreadsheet would evaluate.

    >>> escape_formulas(pl.Series(["=1+1", "-5", "a"])).to_list()
    ["'=1+1", '-5', 'a']
    """
    is_formula = text.str.contains(FORMULA_PATTERN)
    if not is_formula.any():
        return text
    is_formula &= ~text.str.contains(INERT_PATTERN)
    return pl.select(pl.when(is_formula).then("'" + text).otherwise(text)).to_series()


def unescape_formula(text: str) -> str:
    """Return `text` without the apostrophe that `escape_formulas` adds."""
    return text[1:].strip() if text[:1] == "'" and re.match(FORMULA_PATTERN, text[1:]) else text
