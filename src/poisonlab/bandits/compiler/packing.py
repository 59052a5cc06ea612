"""Packs an object, and every object that it refers to, into structs."""

import ctypes
import struct
from collections.abc import Callable, Container
from functools import cache, partial
from typing import Any

import numpy as np
from numba import types

import poisonlab.bandits.compiler.lowering  # noqa: F401 (registers `Struct` with Numba)
from poisonlab.bandits.compiler.generator import TRIAL_GENERATOR
from poisonlab.bandits.compiler.layout import Layout, Struct, get_layout
from poisonlab.bandits.compiler.methods import compile_entry_point, get_method_address
from poisonlab.bandits.parameters import validate_parameters
from poisonlab.validation import InputError, make_value_error

# The number of words in two cache lines, which processors fetch together.
_PADDING = 16
_EMPTY_BUFFER = ctypes.c_char * 0


def allocate_padded_zeros(size: int, dtype: type = np.float64) -> Any:
    """Return zeros that share no cache line with another thread's data."""
    return np.zeros(size + 2 * _PADDING, dtype)[_PADDING:-_PADDING]


class StructView:
    """Reads and writes the numeric fields of a packed object as attributes."""

    def __init__(self, layout: Layout, words: Any) -> None:
        vars(self).update(_layout=layout, _words=words)

    def _get_word(self, name: str) -> Any:
        offset, numba_type = self._layout.fields[name]
        word = self._words[offset : offset + 1]
        return word.view(np.float64) if numba_type == types.float64 else word

    def __getattr__(self, name: str) -> Any:
        if name not in self._layout.fields:
            raise AttributeError(name)
        return self._get_word(name).item()

    def __setattr__(self, name: str, value: float) -> None:
        self._get_word(name)[0] = value


class PackedStruct:
    """An object's native counterpart. Arrays and generators are shared with it; numbers are copied.

    Only the dispatched methods in `required_methods` are compiled, and no other may be called.
    A packed object with an `attach_struct` method is passed this object.
    Indexing reads and writes the root object's integer fields.
    """

    def __init__(self, root: Any, required_methods: Container[str]) -> None:
        self._root, self._required_methods = root, required_methods
        self._layout = get_layout(root.__class__)
        self._structs: dict[int, tuple[Any, Layout, Any]] = {}
        self._arrays: list[Any] = []  # Keeps converted arrays alive.
        self._words = self._pack_object(root)
        for instance, _, _ in self._structs.values():
            if hasattr(instance, "attach_struct"):
                instance.attach_struct(self)

    def bind_method(self, name: str) -> Callable[..., Any]:
        """Return the root object's compiled method."""
        return partial(compile_entry_point(self._layout, name), self._words.ctypes.data)

    def get_view(self, instance: Any) -> StructView:
        """Return a view of the struct of `instance`, the root or an object that it refers to."""
        return StructView(*self._structs[id(instance)][1:])

    def get_field(self, instance: Any, name: str) -> Any:
        """Return the current value of a numeric field in the struct of `instance`."""
        return getattr(self.get_view(instance), name)

    def __getitem__(self, integer_field: str) -> int:
        return self.get_field(self._root, integer_field)

    def __setitem__(self, integer_field: str, value: int) -> None:
        setattr(self.get_view(self._root), integer_field, value)

    def _pack_object(self, instance: Any) -> Any:
        if id(instance) in self._structs:
            return self._structs[id(instance)][2]
        layout = get_layout(instance.__class__)
        if not layout.is_built_in and hasattr(instance, "leaps"):
            validate_parameters(instance, layout.cls.__name__)  # An override may have skipped it.
            _validate_instance_attributes(instance, layout)
        words = allocate_padded_zeros(layout.size, np.int64)
        self._structs[id(instance)] = instance, layout, words
        values: list[Any] = [
            get_method_address(layout, method) if method in self._required_methods else 0
            for method in layout.slots
        ]
        packer, fields = _get_packer(layout)
        for name, kind in fields:
            value = getattr(instance, name)
            if kind == "number":
                values.append(value)
            elif kind == "struct":
                values.append(_get_address(self._pack_object(value)))
            elif kind == "generator":
                assert isinstance(value.bit_generator, np.random.SFC64)
                values.append(value.bit_generator.ctypes.bit_generator.value)
            else:
                self._arrays.append(array := _convert_array(name, value, kind))
                values += _get_address(array), array.size
        packer.pack_into(words, 0, *values)
        return words


@cache
def _get_packer(layout: Layout) -> tuple[struct.Struct, list[tuple[str, str]]]:
    """Return the struct's binary format, and each field's name and kind (an array's dtype)."""
    codes, fields = "q" * len(layout.slots), []
    for name, (_, numba_type) in layout.fields.items():
        if isinstance(numba_type, types.Array):
            code, kind = "qq", str(numba_type.dtype)
        elif isinstance(numba_type, Struct):
            code, kind = "q", "struct"
        elif numba_type == TRIAL_GENERATOR:
            code, kind = "q", "generator"
        else:
            code, kind = {types.float64: "d", types.boolean: "?7x"}.get(numba_type, "q"), "number"
        codes += code
        fields.append((name, kind))
    return struct.Struct(f"<{codes}"), fields


def _get_address(array: Any) -> int:
    try:  # Four times as fast as `array.ctypes.data`.
        return ctypes.addressof(_EMPTY_BUFFER.from_buffer(array))
    except TypeError:  # The array is read-only.
        return array.ctypes.data


def _convert_array(name: str, value: Any, dtype: str) -> Any:
    try:
        return np.ascontiguousarray(value, dtype)
    except TypeError, ValueError:
        raise make_value_error(name, value, "a sequence of numbers") from None


def _validate_instance_attributes(instance: Any, layout: Layout) -> None:
    """Raise if the instance hides a class constant, which is what compiled code would read."""
    for name in vars(instance).keys() - layout.fields.keys():
        if isinstance(getattr(layout.cls, name, None), int | float):
            raise InputError(
                f"{layout.cls.__name__}.{name} is a class constant but is set on the instance; "
                "annotate it to make it a parameter"
            )
