"""Recognises the rows of an export that summarise other rows.

A real arm or cell may contain the word "Total", so a row that has an id is a summary only if its
numbers agree with those of the rows that it would summarise.
"""

import polars as pl

from poisonlab.io.table import FOOTER_PATTERN, POSITION, SUMMARY_WORDS

LABEL_PATTERN = rf"(?i)^[\W_]*({SUMMARY_WORDS})([\W_]*$|\s*([:(]|[-–] ))|{FOOTER_PATTERN}"
WORD_PATTERN = rf"(?i)\b({SUMMARY_WORDS})\b"
PLACEHOLDER_PATTERN = r"^[\s\-–—]*$"
# A total that counts each user once, or covers hidden rows, differs a little from the sum.
LABEL_TOLERANCE = 0.1
ROUNDING_TOLERANCE = 1e-3
# A labelled row with a smaller share of the other rows' pulls is an arm.
MIN_SUMMARY_SHARE = 0.75


def has_summary_word(cells: pl.Series) -> bool:
    """Return whether some cell contains a word such as "total"."""
    return cells.dtype == pl.String and bool(cells.unique().str.contains(WORD_PATTERN).any())


def has_summary_label(cells: pl.Series) -> pl.Series:
    """Return which cells read like "Total", "Total: all ads" or "Overall (unique)"."""
    return _match_text(cells, LABEL_PATTERN).fill_null(False)


def starts_with_total(cells: pl.Series) -> pl.Series:
    """Return which cells read like "Total without removed ads", or like a real "Total Care"."""
    return _match_text(cells, r"(?i)^\s*totals?\b").fill_null(False)


def is_placeholder(cells: pl.Series) -> pl.Series:
    """Return which cells are blank or only dashes."""
    return _match_text(cells, PLACEHOLDER_PATTERN).fill_null(True)


def _match_text(cells: pl.Series, pattern: str) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.contains(pattern)
    return cells.is_null().replace(True, None)


def classify_rows(
    rows: pl.DataFrame, ids: pl.Series, is_totals: bool, mean_error: float
) -> tuple[list[int], list[int]]:
    """Return the positions of the summary rows, and of the rows that may or may not be.

    Args:
        rows: Totals, or groups of events, with `POSITION`, `experiment`, `arm_code`, `pulls`,
            `sum`, `has_label`, `minimum` and `maximum`.
        ids: The text of each `arm_code`.
        is_totals: Whether `pulls` was read from the log, and so is also summed by a summary.
        mean_error: The rounding error of a row's mean, if the log stores means.
    """
    suspect_pattern = f"{WORD_PATTERN}|{PLACEHOLDER_PATTERN}"
    if not (ids.str.contains(suspect_pattern).any() or rows["has_label"].any()):
        return [], []
    rows = rows.with_columns(id=ids[rows["arm_code"]])
    text, is_label, has_word = pl.col("id"), pl.col("is_label"), pl.col("has_word")
    pulls, total, has_label = pl.col("pulls"), pl.col("sum"), pl.col("has_label")
    is_single = pl.lit(True) if is_totals else pulls.sum().over("experiment", "id") == 1
    rows = rows.with_columns(
        is_label=text.str.contains(LABEL_PATTERN) & is_single,
        has_word=text.str.contains(suspect_pattern) & is_single,
        has_label=has_label & (is_totals | (has_label.sum().over("experiment", "id") == 1)),
        # A spreadsheet names the subtotal of arm A "A Total".
        arm=text.str.replace(WORD_PATTERN, "").str.strip_chars(" :"),
        row_count=pl.lit(1) if is_totals else pulls,
    )

    def equals_sum(is_included: pl.Expr, keys: list[str], tolerance: float) -> pl.Expr:
        """Whether the rows with a row's id and label add up to the other included rows."""
        comparisons = [_sum_others(pulls, is_included, keys) > 0]
        sum_error = 2 * mean_error * pulls.sum().over("experiment", "id", "has_label")
        for value, error in [(total, sum_error), (pulls, pl.lit(0))][: 1 + is_totals]:
            own_sum = value.sum().over("experiment", "id", "has_label")
            others = _sum_others(value, is_included, keys)
            comparisons.append((own_sum - others).abs() <= tolerance * others.abs() + error)
        return pl.all_horizontal(comparisons)

    # First the subtotals of one arm, so that they do not count towards the total of all arms.
    is_plain, arm_keys, keys = ~has_word & ~has_label, ["experiment", "arm"], ["experiment"]
    rows = rows.with_columns(
        is_subtotal=~is_plain & equals_sum(is_plain, arm_keys, ROUNDING_TOLERANCE),
        is_near_subtotal=has_label & equals_sum(is_plain, arm_keys, LABEL_TOLERANCE),
    )
    is_detail = ~is_label & ~pl.col("is_subtotal")
    other_count = _sum_others(pl.col("row_count"), is_detail, keys)
    other_pulls, other_total = (_sum_others(value, is_detail, keys) for value in (pulls, total))
    is_exact = equals_sum(is_detail, keys, ROUNDING_TOLERANCE)
    is_average = text.str.contains("(?i)average|mean") & (total / pulls).is_close(
        other_total / other_pulls, rel_tol=LABEL_TOLERANCE
    )
    if is_totals:
        # A label may close each day's rows, and then the whole table too.
        share = pulls.sum().over("experiment", "id") / other_pulls
        is_large = share >= 1 - LABEL_TOLERANCE
        is_near = is_large & total.sum().over("experiment", "id").is_close(
            share * other_total, rel_tol=LABEL_TOLERANCE
        )
        is_average &= pulls.is_close(other_pulls / other_count, rel_tol=ROUNDING_TOLERANCE)
        # The closing totals of an export cover different subsets, some of them not shown.
        is_closing = pl.col(POSITION) > pl.col(POSITION).filter(is_detail).max().over(keys)
        is_closing &= text.str.contains(r"(?i)^totals?:")
        is_near |= is_closing & (is_closing & is_large).any().over(keys)
        is_possible = is_closing | (share >= MIN_SUMMARY_SHARE)
    else:
        is_near = equals_sum(is_detail, keys, LABEL_TOLERANCE)
        low = pl.col("minimum").filter(is_detail).min().over(keys)
        is_possible = ~total.is_between(low, pl.col("maximum").filter(is_detail).max().over(keys))

    is_near_all = equals_sum(is_detail, keys, LABEL_TOLERANCE / 4)
    rows = rows.select(
        POSITION,
        is_summary=pl.col("is_subtotal")
        # Beside a single arm, a nearly equal row is more probably its rival.
        | is_label & is_exact & ((other_count > 1) | total.is_close(other_total))
        | (other_count > 1) & is_label & (is_near | is_average)
        | (other_count > 1) & has_word & is_exact & (is_totals | (text == ""))
        | (other_count > 1)
        & has_label
        & equals_sum(is_plain, keys, ROUNDING_TOLERANCE)
        & is_totals,
        is_uncertain=pl.col("is_near_subtotal")
        | (other_count > 1) & is_label & is_possible
        | (other_count > 1) & has_word & is_near_all & (text != ""),
    ).fill_null(False)
    uncertain = rows.filter(pl.col("is_uncertain") & ~pl.col("is_summary"))
    return rows.filter("is_summary")[POSITION].to_list(), uncertain[POSITION].to_list()


def _sum_others(values: pl.Expr, is_included: pl.Expr, keys: list[str]) -> pl.Expr:
    included = pl.when(is_included).then(values).otherwise(0)
    return included.sum().over(keys) - included
