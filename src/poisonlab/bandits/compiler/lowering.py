"""Numba typing and code generation for field access and method calls on a `Struct`."""

import inspect
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, Signature
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from poisonlab.bandits.compiler.checked_integer import CheckedInteger
from poisonlab.bandits.compiler.layout import LAYOUTS, Struct, get_declared_signature
from poisonlab.bandits.compiler.methods import compile_inlined_method
from poisonlab.bandits.references import iter_members
from poisonlab.validation import make_unknown_name_error

WORD = ir.IntType(64)

register_model(Struct)(models.OpaqueModel)


@unbox(Struct)
def _unbox_address(struct: Struct, address: Any, c: Any) -> NativeValue:
    return NativeValue(c.pyapi.long_as_voidptr(address))


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> types.Type:
        layout = LAYOUTS[struct]
        if name in layout.fields:
            return layout.fields[name][1]
        member = inspect.getattr_static(layout.cls, name, None)
        if inspect.isfunction(member):
            return _create_bound_method(struct, name)
        if isinstance(member, int | float | np.number | np.bool):
            return typeof(member)
        if member is not None:
            raise TypingError(f"{name} is not a parameter, a number or a plain method")
        public = [key for key in (*layout.fields, *dict(iter_members(layout.cls))) if key[0] != "_"]
        raise TypingError(
            str(make_unknown_name_error(f"{layout.cls.__name__} attribute", name, public))
        )


def _make_constant(context: Any, value: float) -> Any:
    return context.get_constant(typeof(value), value)


def _get_word_pointer(builder: Any, pointer: Any, offset: int, numba_type: Any = WORD) -> Any:
    word = builder.gep(builder.bitcast(pointer, WORD.as_pointer()), [WORD(offset)])
    return builder.bitcast(word, numba_type.as_pointer())


@lower_getattr_generic(Struct)
def _load_field(context: Any, builder: Any, struct: Struct, pointer: Any, name: str) -> Any:
    layout = LAYOUTS[struct]
    if name not in layout.fields:
        return _make_constant(context, getattr(layout.cls, name))
    offset, numba_type = layout.fields[name]

    def load_word(base: Any, word_index: int, word_type: Any = WORD) -> Any:
        value = builder.load(_get_word_pointer(builder, base, word_index, word_type))
        if layout.is_frozen or not isinstance(numba_type, types.Number | types.Boolean):
            # This lets LLVM hoist the load, and the values derived from it, out of loops.
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if numba_type == types.boolean:
        return builder.icmp_unsigned("!=", load_word(pointer, offset), WORD(0))
    if numba_type not in (types.int64[::1], types.float64[::1]):
        return load_word(pointer, offset, context.get_value_type(numba_type))

    # Python owns the memory, so this proxy keeps a null meminfo and costs no reference counts.
    proxy = context.make_helper(builder, numba_type)
    proxy.data = load_word(pointer, offset, proxy.data.type)
    proxy.nitems = load_word(pointer, offset + 1)
    proxy.itemsize = WORD(8)
    proxy.shape = cgutils.pack_array(builder, [proxy.nitems])
    proxy.strides = cgutils.pack_array(builder, [WORD(8)])
    return proxy._getvalue()


@lower_setattr_generic(Struct)
def _store_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    layout = LAYOUTS[signature.args[0]]
    offset, numba_type = layout.fields.get(name, (0, None))
    # Such a value would carry over from one trial to the next.
    if layout.is_frozen or not isinstance(numba_type, types.Number | types.Boolean):
        raise TypingError(f"{name} cannot be assigned; store mutable values in the state array")
    value = context.cast(builder, values[1], signature.args[1], numba_type)
    if numba_type == types.boolean:
        value = builder.zext(value, WORD)
    builder.store(value, _get_word_pointer(builder, values[0], offset, value.type))


@cache
def _create_bound_method(struct: Struct, name: str) -> types.BoundFunction:
    layout = LAYOUTS[struct]
    function = getattr(layout.cls, name)

    def get_omitted_defaults(argument_count: int) -> tuple[Any, ...]:
        omitted_count = function.__code__.co_argcount - 1 - argument_count
        return (function.__defaults__ or ())[-omitted_count:] if omitted_count > 0 else ()

    def compile_callee(argument_types: Any) -> Any:
        default_types = map(typeof, get_omitted_defaults(len(argument_types)))
        all_types = (*map(types.unliteral, argument_types), *default_types)
        return compile_inlined_method(layout, name, all_types)

    class MethodCall(AbstractTemplate):
        key = (struct, name)

        def generic(self, argument_types: Any, keywords: Any) -> Any:
            if keywords:
                raise TypingError(f"pass the arguments of {name} by position")
            if layout.is_interface:
                signature = get_declared_signature(layout, name)
            else:
                signature = compile_callee(argument_types).signature
            is_checked = isinstance(signature.return_type, CheckedInteger)
            return_type = types.int64 if is_checked else signature.return_type
            return Signature(return_type, signature.args[1 : 1 + len(argument_types)], recvr=struct)

    @lower_builtin(MethodCall.key, Struct, types.VarArg(types.Any))
    def call_method(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not layout.is_interface:
            callee = compile_callee(signature.args[1:])
            defaults = get_omitted_defaults(len(values) - 1)
            values = [*values, *(_make_constant(context, default) for default in defaults)]
            context.add_linking_libs([callee.library])
            return context.call_internal(builder, callee.fndesc, callee.signature, values)
        convention, result = context.call_conv, signature.return_type
        pointer_type = convention.get_function_type(result, signature.args).as_pointer()
        pointer = builder.load(
            _get_word_pointer(builder, values[0], layout.slots.index(name), pointer_type)
        )
        status, value = convention.call_function(builder, pointer, result, signature.args, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return types.BoundFunction(MethodCall, struct)
