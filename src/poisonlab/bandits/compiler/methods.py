"""Compiles one method of one class."""

import inspect
from annotationlib import get_annotations
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from poisonlab.bandits import state
from poisonlab.bandits.compiler.checked_integer import CheckedInteger
from poisonlab.bandits.compiler.inlining import LinkOnlyCompiler
from poisonlab.bandits.compiler.layout import (
    PRIMITIVE_TYPES,
    Layout,
    find_declaration,
    get_declared_signature,
)
from poisonlab.bandits.compiler.parent_calls import resolve_parent_calls
from poisonlab.bandits.compiler.restrictions import validate_array_writes, validate_references
from poisonlab.bandits.diagnostics import (
    make_function_error,
    translate_numba_error,
)
from poisonlab.bandits.references import is_built_in
from poisonlab.jit import compile_with_name
from poisonlab.validation import InputError

_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_INLINED = {"forceinline": True, **_NO_WRAPPERS}


@cache
def compile_inlined_method(layout: Layout, method: str, argument_types: tuple[Any, ...]) -> Any:
    """Compile a method that compiled code calls on an object of a known class."""
    signature = (layout.struct, *argument_types)
    if declaration := _find_overridden(layout, method):
        # An invalid result is then reported at the user's line, not where it is used.
        hint = get_annotations(declaration, eval_str=True).get("return", Any)
        if hint in PRIMITIVE_TYPES:
            signature = _get_checked_type(PRIMITIVE_TYPES[hint], method)(*signature)
    # A plug-in's method may need Numba's environment, for `print` or `objmode`.
    pipeline = {"pipeline_class": LinkOnlyCompiler} if layout.is_built_in else {}
    return _compile_method(layout, method, signature, False, **_INLINED, **pipeline)


@cache
def _compile_dispatched_method(layout: Layout, method: str) -> Any:
    signature = get_declared_signature(layout, method)
    if _find_overridden(layout, method):
        signature = _get_checked_type(signature.return_type, method)(*signature.args)
    # A plug-in may depend on files that no digest covers, so it is never cached on disk.
    return _compile_method(layout, method, signature, layout.is_built_in, **_NO_WRAPPERS)


@cache
def get_method_address(layout: Layout, method: str) -> int:
    """Return the function pointer through which an interface calls the method."""
    result = _compile_dispatched_method(layout, method)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@cache
def compile_entry_point(layout: Layout, method: str) -> Callable[..., Any]:
    """Compile a method that Python calls with the struct's address first. It releases the GIL."""
    signature = get_declared_signature(layout, method)
    result = _compile_method(layout, method, signature, layout.is_built_in, no_cfunc_wrapper=True)
    return result.entry_point


def _find_overridden(layout: Layout, method: str) -> Any:
    """Return the built-in declaration of a method that a user overrides, or None."""
    declaration = find_declaration(layout.cls, method)
    is_override = is_built_in(declaration) and not is_built_in(getattr(layout.cls, method))
    return declaration if is_override else None


def _get_checked_type(return_type: types.Type, method: str) -> types.Type:
    return CheckedInteger(method) if return_type == types.int64 else return_type


def _compile_method(
    layout: Layout, method: str, signature: Any, cached: bool, **options: Any
) -> Any:
    function = inspect.getattr_static(layout.cls, method)
    declaration = _find_overridden(layout, method)
    if not inspect.isfunction(function):
        raise InputError(f"{layout.cls.__name__}.{method} must be a plain method")
    if declaration and declaration.__code__.co_argcount != function.__code__.co_argcount:
        parameters = declaration.__code__.co_varnames[: declaration.__code__.co_argcount]
        raise make_function_error(function, f"{method} must take ({', '.join(parameters)})")
    dispatcher = _create_dispatcher(layout, f"{layout.struct}.{method}", function, cached, options)
    try:
        dispatcher.compile(signature)
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        if layout.is_built_in:
            raise
        raise translate_numba_error(function, error) from None
    (result,) = dispatcher.overloads.values()
    if not is_built_in(function) and hasattr(layout.cls, "leaps"):
        validate_array_writes(result)
    if "pipeline_class" not in options and dispatcher.stats.cache_misses:
        # Exceptions with run-time arguments need the environments of the inlined methods, which
        # Numba sets only when it generates their machine code or loads a cached caller.
        for environment in result._find_referenced_environments():
            result.codegen.set_env(environment.env_name, environment)
    return result


def _create_dispatcher(
    layout: Layout, name: str, function: FunctionType, cached: bool, options: dict[str, Any]
) -> Any:
    if not is_built_in(function):
        validate_references(function)

    def compile_parent(parent: FunctionType) -> Any:
        parent_name = f"{layout.struct}.{parent.__qualname__}"
        return _create_dispatcher(layout, parent_name, parent, False, {"forceinline": True})

    # A user's index can reach any inherited method, and the methods of `History` and `Intel`.
    boundscheck = not layout.is_built_in or layout.cls.__module__ == state.__name__
    function = resolve_parent_calls(function, layout.cls, compile_parent)
    return compile_with_name(name, function, cached, boundscheck=boundscheck, **options)
