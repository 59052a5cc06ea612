"""Translates errors in a user's component into messages with its file and line."""

import linecache
import re
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from poisonlab.bandits.references import is_built_in, is_library_file
from poisonlab.validation import InputError, format_value


class NonIntegerResultError(Exception):
    """Raised with (method, value) when a method declared to return an int returns 0.9 or NaN."""


def make_source_error(file: str, line: int, message: str) -> InputError:
    """Return an error that names `file` and `line`, and quotes that line."""
    linecache.checkcache(file)
    source = linecache.getline(file, line).strip()
    return InputError(f"{file}, line {line}: {message}" + (f"\n    {source}" if source else ""))


def make_function_error(function: Callable[..., Any], message: str) -> InputError:
    """Return an error located at the definition of `function`."""
    code = function.__code__
    return make_source_error(code.co_filename, code.co_firstlineno, message)


def translate_numba_error(function: Callable[..., Any], error: Exception) -> InputError:
    """Return the first lines of Numba's `error`, located at the line that it names."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", str(error)).splitlines()]
    lines = [line for line in lines if line and not line.startswith(("Failed in", "- Resolution"))]
    message = " ".join(lines[:2] if lines[0].endswith(":") else lines[:1])
    if message.startswith("Untyped global name"):
        message += (
            " (compiled code can use numbers, NumPy, math, numba.njit functions, super() and "
            "methods of its own class)"
        )
    file = function.__code__.co_filename
    if match := re.search(rf"{re.escape(file)} \((\d+)\)", str(error)):
        return make_source_error(file, int(match[1]), message)
    if (location := getattr(error, "loc", None)) and location.filename == file:
        return make_source_error(file, location.line, message)
    return make_function_error(function, message)


def translate_exception(error: BaseException, suffix: str = "") -> InputError | None:
    """Return `error` located at the deepest user frame of its traceback, or None without one."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return make_source_error(error.filename, error.lineno, error.msg)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        is_generated = frame.filename.startswith(("<frozen", "<string"))
        if not is_generated and not is_library_file(frame.filename):
            return make_source_error(
                frame.filename, frame.lineno or 0, _describe_error(error) + suffix
            )
    return None


def translate_trial_error(
    error: BaseException, components: Iterable[Any], trial: int, t: int, replay: Callable[[], Any]
) -> BaseException:
    """Return the error to report for an exception raised in round `t` of `trial`.

    Machine code has no traceback, so `replay` interprets the trial to find the failing line.
    `error` itself is returned if every component is built in and compiled.
    """
    if not isinstance(error, Exception):
        return error
    suffix = f" in trial {trial:,} at t={t:,}"
    suspects = [item for item in components if not is_built_in(type(item)) or _holds_gil(item)]
    if isinstance(error, NonIntegerResultError):
        method, value = error.args
        function = next(getattr(item, method) for item in suspects if hasattr(item, method))
        return make_function_error(
            function, f"{method}() returned {value}{suffix}; expected an integer"
        )
    if located := translate_exception(error, suffix):
        return located
    if not all(map(_holds_gil, suspects)):
        try:
            replay()
        except Exception as replayed:
            if located := translate_exception(replayed, suffix):
                return located
    if not suspects:
        return error
    names = " or ".join(_describe_class(type(item)) for item in suspects)
    separator = ":" if isinstance(error, InputError) else " raised"
    return InputError(f"{names}{separator} {_describe_error(error)}{suffix}")


def _holds_gil(component: Any) -> bool:
    return getattr(component, "holds_gil", False)


def _describe_class(cls: Any) -> str:
    if is_built_in(cls):
        return cls.__name__
    file = getattr(cls, "_source_file", cls.__module__)
    return f"{cls.__name__} ({file}, line {getattr(cls, '__firstlineno__', 1)})"


def _describe_error(error: BaseException) -> str:
    try:
        return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    except Exception:
        return format_value(error)
