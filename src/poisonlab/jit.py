"""Numba compilation with a disk cache that never returns stale code."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np

from poisonlab import _IMPORTED_AT
from poisonlab.source_hash import compute_source_digest, list_source_files


@cache
def compute_subpackage_digest(module: str) -> str:
    """Return the digest of the subpackage that holds `module`."""
    # Numba checks its own version, but also chooses some algorithms by NumPy's.
    return compute_source_digest(*_get_source_paths(module)) + np.__version__.replace(".", "_")


def _get_source_paths(module: str) -> tuple[str, str]:
    return "jit.py", module.split(".")[1]


def _was_edited_since_import(module: str) -> bool:
    """Return whether the code in memory may differ from the code that the digest covers."""
    return any(
        file.stat().st_mtime > _IMPORTED_AT for file in list_source_files(_get_source_paths(module))
    )


def compile_with_name(name: str, function: Callable[..., Any], cached: bool, **options: Any) -> Any:
    """Compile `function` lazily under `name`, which also names its files in the cache."""
    renamed = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    renamed.__qualname__, renamed.__doc__ = name, function.__doc__
    dispatcher = numba.njit(renamed, nogil=True, error_model="numpy", **options)
    if (
        cached
        and not numba.config.DISABLE_JIT
        and not _was_edited_since_import(function.__module__)
    ):
        # Numba raises this when it finds no writable directory; each process then compiles.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
    return dispatcher


# For a function that only kernels call. Wrappers for Python would double its compile time.
kernel_helper = partial(
    numba.njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


def kernel(function: Callable[..., Any]) -> Any:
    """`numba.njit`, cached until any file of the function's subpackage changes.

    Numba's own `cache=True` misses an edit to a callee in another file.
    """
    name = f"{function.__name__}_{compute_subpackage_digest(function.__module__)}"
    return compile_with_name(name, function, cached=True)
