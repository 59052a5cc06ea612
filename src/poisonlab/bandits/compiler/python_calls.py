"""Calls from compiled code back into the interpreter."""

import ctypes
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def call_python(list_address: int, index: int, arguments: tuple[Any, ...], has_result: bool) -> Any:
    """Call `callbacks[index](*arguments)`, where `list_address` is `id(callbacks)`.

    The arguments are ints and floats. The result is a float, and 0 unless `has_result`. In compiled
    code the call acquires the GIL, and a Python exception propagates unchanged.
    """
    result = ctypes.cast(list_address, ctypes.py_object).value[index](*arguments)
    return float(result) if has_result else 0.0


@overload(call_python)
def _overload_call_python(list_address, index, arguments, has_result):  # type: ignore[no-untyped-def]
    return lambda list_address, index, arguments, has_result: _call_python(
        list_address, index, arguments, has_result
    )


@intrinsic
def _call_python(
    typing_context: Any, list_address: Any, index: Any, arguments: Any, has_result: Any
) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        gil = api.gil_ensure()
        callback = api.list_getitem(builder.inttoptr(values[0], api.pyobj), values[1])
        objects = [
            (api.float_from_double if item_type == types.float64 else api.long_from_longlong)(item)
            for item_type, item in zip(
                arguments, cgutils.unpack_tuple(builder, values[2]), strict=True
            )
        ]
        returned = api.call_function_objargs(callback, objects)
        result = cgutils.alloca_once_value(builder, api.double(0))
        with builder.if_then(builder.and_(values[3], cgutils.is_not_null(builder, returned))):
            builder.store(api.float_as_double(returned), result)
        for item in (*objects, returned):
            api.decref(item)  # Py_DecRef accepts NULL.
        has_failed = api.c_api_error()
        api.gil_release(gil)
        with cgutils.if_unlikely(builder, has_failed):
            context.call_conv.return_exc(builder)
        return builder.load(result)

    return types.float64(types.int64, types.int64, arguments, types.boolean), generate_code
