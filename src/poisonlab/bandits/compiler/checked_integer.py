"""An integer return type that rejects 0.9 and NaN, which Numba's own cast would truncate."""

from functools import cache
from typing import Any

from numba import njit, types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

from poisonlab.bandits.diagnostics import NonIntegerResultError

_LIMIT = 2.0**63


class CheckedInteger(types.Integer):
    """An int64 that `method` returns."""

    def __init__(self, method: str) -> None:
        super().__init__(f"the integer result of {method}", bitwidth=64, signed=True)
        self.method = method

    def can_convert_from(self, typing_context: Any, other: types.Type) -> Any:
        source_type = other.type if isinstance(other, types.Optional) else other
        is_real = isinstance(source_type, types.Integer | types.Float | types.Boolean)
        return Conversion.safe if is_real else None


register_model(CheckedInteger)(models.IntegerModel)


@lower_cast(types.Float, CheckedInteger)
def _cast_float(context: Any, builder: Any, source_type: Any, result_type: Any, value: Any) -> Any:
    converter = _compile_converter(result_type.method, source_type)
    context.add_linking_libs([converter.library])
    return context.call_internal(builder, converter.fndesc, converter.signature, [value])


@cache
def _compile_converter(method: str, source_type: types.Type) -> Any:
    # `context.compile_internal` cannot raise an exception with run-time arguments.
    @njit(types.int64(source_type), forceinline=True)
    def convert_float(number: float) -> int:
        if not (abs(number) < _LIMIT and number == int(number)):
            raise NonIntegerResultError(method, number)
        return int(number)

    return convert_float.overloads[(source_type,)]
