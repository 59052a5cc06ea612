"""The offsets and Numba types of a dataclass's fields in its struct."""

import hashlib
from annotationlib import get_annotations
from collections.abc import Sequence
from dataclasses import dataclass, fields
from inspect import isfunction
from itertools import count
from typing import Any, get_type_hints

import numpy as np
from numba import types

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.compiler.generator import TRIAL_GENERATOR
from poisonlab.bandits.parameters import get_parameter_types
from poisonlab.bandits.references import (
    is_built_in,
    iter_members,
    list_jitted_helpers,
    take_snapshot,
)
from poisonlab.jit import compute_subpackage_digest

PRIMITIVE_TYPES = {
    None: types.none,
    type(None): types.none,
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    float | Sequence[float]: types.float64,
    IntArray: types.int64[::1],
    FloatArray: types.float64[::1],
    Sequence[float]: types.float64[::1],
    np.random.Generator: TRIAL_GENERATOR,
}


class Struct(types.Type):
    """A pointer to a packed object. It holds only a name, so that Numba's cache can pickle it."""

    mutable = True


@dataclass(frozen=True, eq=False)
class Layout:
    """A struct of 8-byte words: first the function pointers (`slots`), then the fields.

    An array takes two words, its address and its length. An interface has only the pointers.
    """

    cls: Any
    struct: Struct
    is_interface: bool
    is_built_in: bool  # False if any method is the user's
    snapshot: Any
    slots: tuple[str, ...]
    fields: dict[str, tuple[int, types.Type]]
    size: int

    @property
    def is_frozen(self) -> bool:
        return self.cls.__dataclass_params__.frozen


LAYOUTS: dict[Struct, Layout] = {}
_current_layouts: dict[type, Layout] = {}
_version_counter = count()


def get_numba_type(hint: Any) -> types.Type:
    """Return the Numba type for an annotation."""
    return PRIMITIVE_TYPES[hint] if hint in PRIMITIVE_TYPES else get_layout(hint).struct


def get_layout(cls: type) -> Layout:
    """Return the layout of `cls`: a new one if its methods, or constants they read, have changed.

    Compiled code is keyed by the layout in memory, and by the struct's name on disk.
    """
    layout = _current_layouts.get(cls)
    if layout and layout.snapshot is None:
        return layout
    # Components and reward models have `leaps`. The other classes are the engine's own.
    is_extensible = hasattr(cls, "leaps") and "dispatched" not in vars(cls)
    snapshot = take_snapshot(cls) if is_extensible else None
    if not layout or (snapshot is not layout.snapshot and snapshot != layout.snapshot):
        layout = _current_layouts[cls] = _create_layout(cls, snapshot)
        LAYOUTS[layout.struct] = layout
    return layout


def _create_layout(cls: type, snapshot: Any) -> Layout:
    methods = [member for _, member in iter_members(cls) if isfunction(member)]
    for helper in dict.fromkeys(item for method in methods for item in list_jitted_helpers(method)):
        # Numba froze its globals too, and by default does not check its indices.
        helper.targetoptions["boundscheck"] = True
        helper._cache.disable()
        helper.recompile()
    if built_in := all(map(is_built_in, (cls, *methods))):
        snapshot_digest = hashlib.sha256(repr(snapshot).encode()).hexdigest()[:8]
        # The digest must cover the components' source, wherever this module is.
        version = compute_subpackage_digest("poisonlab.bandits") + snapshot_digest
    else:
        version = str(next(_version_counter))
    slots, is_interface = getattr(cls, "dispatched", ()), "dispatched" in vars(cls)
    offsets, size = {}, len(slots)
    for name, hint in ({} if is_interface else _get_field_hints(cls)).items():
        numba_type = get_numba_type(hint)
        offsets[name] = (size, numba_type)
        size += 2 if isinstance(numba_type, types.Array) else 1
    struct = Struct(f"{cls.__name__}_{version}")
    return Layout(cls, struct, is_interface, built_in, snapshot, slots, offsets, size)


def _get_field_hints(cls: Any) -> dict[str, Any]:
    if hasattr(cls, "_source_file"):  # Set by `declare_parameters`.
        return {name: parameter.hint for name, parameter in get_parameter_types(cls).items()}
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls)}


def find_declaration(cls: type, method: str) -> Any:
    """Return the first definition of `method` in the class hierarchy, preferring built-in ones."""
    definitions = [vars(base)[method] for base in reversed(cls.__mro__) if method in vars(base)]
    return next(filter(is_built_in, filter(isfunction, definitions)), definitions[0])


def get_declared_signature(layout: Layout, method: str) -> Any:
    """Return a method's signature, from the annotations of its declaration."""
    hints = get_annotations(find_declaration(layout.cls, method), eval_str=True)
    *argument_types, return_type = map(get_numba_type, hints.values())
    return return_type(layout.struct, *argument_types)
