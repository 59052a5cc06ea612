"""`InputError` and the argument validators that raise it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real

MAX_LISTED_NAMES = 20
MAX_VALUE_LENGTH = 120


class InputError(ValueError):
    """Raised when an argument, config value or input file is invalid."""


@dataclass(frozen=True)
class Range:
    """A set of valid numbers, with its description for error messages."""

    description: str
    contains: Callable[[float], bool]


FINITE = Range("a finite number", lambda x: True)
POSITIVE = Range("a number above 0", lambda x: x > 0)
NON_NEGATIVE = Range("a number of at least 0", lambda x: x >= 0)
PROBABILITY = Range("a number from 0 to 1", lambda x: 0 <= x <= 1)
BELOW_HALF = Range("a number strictly between 0 and 0.5", lambda x: 0 < x < 0.5)


def format_value(value: object) -> str:
    """Return `repr(value)` for an error message: one short line, even if `repr` raises."""
    try:
        text = " ".join(repr(value).splitlines())
    except Exception:
        return f"<{type(value).__name__} object>"
    return text if len(text) <= MAX_VALUE_LENGTH else text[:MAX_VALUE_LENGTH] + "…"


def make_value_error(name: str, value: object, expected: str) -> InputError:
    """Return the error for an invalid argument.

    >>> make_value_error("ties", "last", "'random' or 'first'")
    InputError("ties must be 'random' or 'first', not 'last'")
    """
    return InputError(f"{name} must be {expected}, not {format_value(value)}")


def _is_finite(value: object) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and abs(value) <= sys.float_info.max  # type: ignore[arg-type]


def validate_float(name: str, value: object, allowed: Range = FINITE) -> float:
    """Return `value` as a float, or raise `InputError` unless it is finite and in `allowed`."""
    if not (_is_finite(value) and allowed.contains(result := float(value))):  # type: ignore[arg-type]
        raise make_value_error(name, value, allowed.description)
    return result


def validate_integer(name: str, value: object, minimum: int = 0, maximum: int | None = None) -> int:
    """Return `value` as an int, or raise `InputError`. 1e5 is accepted; 2.5 and True are not."""
    if _is_finite(value):
        result = int(value)  # type: ignore[call-overload]
        if result == value and minimum <= result and (maximum is None or result <= maximum):
            return result
    span = f"of at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise make_value_error(name, value, f"an integer {span}")


def validate_bounds(bounds: Sequence[float], allowed: Range | None = None) -> tuple[float, float]:
    """Return `bounds` as (low, high) with low < high. Either may be infinite unless `allowed`."""
    try:
        low, high = map(float, () if isinstance(bounds, str) else bounds)
    except TypeError, ValueError, OverflowError:
        low = high = 0.0
    if not low < high:
        raise make_value_error("bounds", bounds, "two numbers with low < high")
    if allowed is None:
        return low, high
    return validate_float("bounds", low, allowed), validate_float("bounds", high, allowed)


def make_unknown_name_error(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a name not in `known`, with the closest match or the valid names."""
    names = [str(item) for item in known]
    prefix = f"unknown {kind} {format_value(name)}"
    text = name if isinstance(name, str) else format_value(name)
    if matches := get_close_matches(text, names, n=1):
        return InputError(f"{prefix}; did you mean {matches[0]!r}?")
    listed = ", ".join(names[:MAX_LISTED_NAMES]) + (", …" if len(names) > MAX_LISTED_NAMES else "")
    return InputError(f"{prefix}; choose from: {listed or 'none'}")
