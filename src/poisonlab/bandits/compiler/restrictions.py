"""Rejects user code that compiles but would give wrong results."""

import random
from inspect import isfunction
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.registry import CPUDispatcher, cpu_target

from poisonlab.bandits.compiler.layout import Struct
from poisonlab.bandits.diagnostics import make_source_error
from poisonlab.bandits.references import is_library_file, iter_references, list_jitted_helpers

_RANDOM_MESSAGE = (
    "`np.random`, `random` and global generators ignore the trial's seed; draw from the `rng` "
    "attribute of the method's History or Intel argument"
)


def validate_references(method: FunctionType) -> None:
    """Raise if `method` uses an unseeded generator, or a helper that cannot be recompiled."""
    for function in (method, *(helper.py_func for helper in list_jitted_helpers(method))):
        for line, value in iter_references(function):
            if _is_random_source(value):
                raise make_source_error(function.__code__.co_filename, line, _RANDOM_MESSAGE)
            if _is_untracked_helper(value):
                message = f"decorate {value.__name__} with numba.njit, so that changes take effect"
                raise make_source_error(function.__code__.co_filename, line, message)


def _is_random_source(value: Any) -> bool:
    generator_types = random.Random | np.random.RandomState | np.random.Generator
    return (
        any(value is module for module in (random, np.random))
        or isinstance(getattr(value, "__self__", value), generator_types)
        or getattr(value, "__module__", None) in ("numpy.random", "numpy.random.mtrand")
    )


def _is_untracked_helper(value: Any) -> bool:
    """Return whether Numba compiles this user's function by `vectorize`, `overload` or the like."""
    function = getattr(value, "__wrapped__", value)
    if not isfunction(function) or is_library_file(function.__code__.co_filename):
        return False
    cpu_target.typing_context.refresh()
    try:
        cpu_target.typing_context.resolve_value_type(value)
    except ValueError:  # A plain Python function, which Numba reports itself.
        return False
    return not isinstance(value, CPUDispatcher)


def validate_array_writes(compile_result: Any) -> None:
    """Raise if a compiled method assigns to elements of an array field other than `state`."""
    annotation = compile_result.type_annotation
    statements = [statement for block in annotation.blocks.values() for statement in block.body]
    definitions = {
        item.target.name: item.value for item in statements if isinstance(item, ir.Assign)
    }
    for statement in statements:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            array = statement.target
        elif isinstance(statement, ir.Assign) and _is_expression(statement.value, "inplace_binop"):
            array = statement.value.lhs
            if not isinstance(annotation.typemap[array.name], types.Array):
                continue
        else:
            continue
        for _ in definitions:  # Follows aliases, and ends even if they form a cycle.
            array = definitions.get(array.name) if isinstance(array, ir.Var) else array
        is_field = _is_expression(array, "getattr") and isinstance(
            annotation.typemap[array.value.name], Struct
        )
        if is_field and array.attr != "state":
            message = f"{array.attr} is read-only; store mutable values in the state array"
            raise make_source_error(statement.loc.filename, statement.loc.line, message)


def _is_expression(value: Any, operation: str) -> bool:
    return isinstance(value, ir.Expr) and value.op == operation
