"""Finds the globals, constants and helper functions that a component's code refers to."""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache, wraps
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from poisonlab.source_hash import PACKAGE_DIRECTORY

PLUGIN_PACKAGE = "poisonlab.bandits.plugins"
_LIBRARY_DIRECTORIES = (
    PACKAGE_DIRECTORY.resolve(),
    *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")),
)


def is_built_in(class_or_function: Any) -> bool:
    """Return whether a class or function is defined by this package's bandit code."""
    module = class_or_function.__module__ or ""
    return module.startswith("poisonlab.bandits.") and not module.startswith(PLUGIN_PACKAGE)


def is_library_file(file: str | Path) -> bool:
    """Return whether `file` belongs to this package, the standard library or site-packages."""
    return any(map(Path(file).resolve().is_relative_to, _LIBRARY_DIRECTORIES))


def iter_members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield the non-dunder attributes of `cls` and its bases, overridden ones included."""
    for base in cls.__mro__[:-1]:
        yield from (item for item in vars(base).items() if not item[0].startswith("__"))


def get_closure_variables(function: FunctionType) -> dict[str, Any]:
    """Return the current value of each assigned variable in the closure of `function`."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not assigned yet.
            variables[name] = cell.cell_contents
    return variables


def iter_references(function: FunctionType) -> Iterator[tuple[int, Any]]:
    """Yield (line, current value) for each global, closure variable and module attribute read."""
    code, closure = function.__code__, get_closure_variables(function)
    for line, name, *attributes in _list_dotted_names(code):
        value = closure[name] if name in closure else function.__globals__.get(name)
        for attribute in attributes:
            if isinstance(value, ModuleType):
                value = getattr(value, attribute, None)
        yield line, value
        if isinstance(value, ModuleType):  # Bound to a local name, so any attribute may be read.
            yield from ((line, vars(value).get(attribute)) for attribute in code.co_names)


@cache
def _list_dotted_names(code: CodeType) -> list[list[Any]]:
    """Return [line, name, attribute, ...] for each expression such as `np.random.rand`."""
    names: list[list[Any]] = []
    current: list[Any] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            names.append(current := [instruction.line_number, instruction.argval])
        elif instruction.opname == "LOAD_ATTR":
            current.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            current = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _list_dotted_names(constant)
    return names


def list_jitted_helpers(function: FunctionType, visited: set[Any] | None = None) -> list[Any]:
    """Return the user's `numba.njit` functions that `function` reaches, callees first."""
    visited, helpers = set() if visited is None else visited, []
    for _, value in iter_references(function):
        if _is_jitted_helper(value) and value not in visited:
            visited.add(value)
            helpers += [*list_jitted_helpers(value.py_func, visited), value]
    return helpers


def _is_jitted_helper(value: Any) -> bool:
    is_jitted = type(value).__name__ == "CPUDispatcher"  # By name, to avoid importing Numba.
    return is_jitted and not is_library_file(value.__code__.co_filename)


def _cache_for_built_ins[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Cache `function(cls, ...)` for a built-in class until it, a base or their modules change."""
    entries: dict[Any, tuple[list[Any], list[Any], Result]] = {}

    @wraps(function)
    def get_result(cls: type, *arguments: Any) -> Result:
        entry = entries.get((cls, *arguments))
        if entry and entry[0] == entry[1]:
            return entry[2]
        result = function(cls, *arguments)
        if is_built_in(cls):
            bases = cls.__mro__[:-1]
            owners = {*bases, *(sys.modules[base.__module__] for base in bases)}
            namespaces = [vars(owner) for owner in owners]
            entries[cls, *arguments] = namespaces, list(map(dict, namespaces)), result
        return result

    return get_result


@_cache_for_built_ins
def uses_attribute(cls: type, attribute: str) -> bool:
    """Return whether a method of `cls`, or a jitted helper that it calls, reads `attribute`."""
    for _, member in iter_members(cls):
        if isinstance(member, FunctionType):
            helpers = [] if is_built_in(member) else list_jitted_helpers(member)
            if any(attribute in _list_names(function.__code__) for function in (member, *helpers)):
                return True
    return False


@cache
def _list_names(code: CodeType) -> set[str]:
    nested = (_list_names(value) for value in code.co_consts if isinstance(value, CodeType))
    return set(code.co_names).union(*nested)


@_cache_for_built_ins
def take_snapshot(cls: type) -> list[Any]:
    """Return a comparable record of all that Numba freezes when it compiles methods of `cls`.

    For unmodified built-in classes, its `repr` is the same in every process.
    """
    visited: set[FunctionType] = set()

    def describe_value(value: Any) -> Any:
        if _is_jitted_helper(value):
            return describe_function(value.py_func)
        if isinstance(value, tuple):
            return [describe_value(item) for item in value]
        if isinstance(value, np.ndarray):
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, Number | str | bytes | np.generic | Enum):
            return repr(value)
        return type(value).__name__, getattr(value, "__name__", None)

    def describe_function(function: FunctionType) -> Any:
        identity = function.__qualname__ if is_built_in(function) else function.__code__
        if function in visited:
            return identity
        visited.add(function)
        values = [describe_value(value) for _, value in iter_references(function)]
        return identity, describe_value(function.__defaults__), values

    return [
        (
            name,
            describe_function(member)
            if isinstance(member, FunctionType)
            else describe_value(member),
        )
        for name, member in iter_members(cls)
    ]
