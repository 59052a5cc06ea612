"""The Numba type of a trial's generator: NumPy's SFC64 streams, with the two common draws inlined.

Numba's normal sampler branches on a random sign bit, and the misprediction takes longer than the
draw. The values here are NumPy's, bit for bit.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
    unbox,
)
from numba.np.random._constants import ki_double, wi_double
from numba.np.random.distributions import random_standard_normal

# In the order of NumPy's bitgen_t.
_BITGEN_MEMBERS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
_ACCEPTANCE_LIMITS = ki_double.astype(np.int64)
# Indexed by the ziggurat's layer and the sign bit together.
_SIGNED_WIDTHS = np.concatenate([wi_double, -wi_double])


class TrialGeneratorType(types.NumPyRandomGeneratorType):
    """A `numpy.random.Generator` over SFC64, held as a pointer to NumPy's `bitgen_t`."""

    def __init__(self) -> None:
        super().__init__("trial_generator")
        self.name = "Generator"


register_model(TrialGeneratorType)(models.OpaqueModel)
TRIAL_GENERATOR = TrialGeneratorType()


@unbox(TrialGeneratorType)
def _unbox_generator(numba_type: Any, value: Any, c: Any) -> NativeValue:
    """Needed to compile a user's `njit` helper, but never run: no Python object has this type."""
    c.pyapi.err_set_string("PyExc_TypeError", "expected the generator of a trial")
    return NativeValue(cgutils.voidptr_t(None), is_error=cgutils.true_bit)


def _load_member(builder: Any, bitgen: Any, name: str) -> Any:
    words = builder.bitcast(bitgen, cgutils.intp_t.as_pointer())
    value = builder.load(builder.gep(words, [cgutils.intp_t(_BITGEN_MEMBERS.index(name))]))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@intrinsic
def _convert_to_numba(typing_context: Any, rng: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_helper(builder, types.npy_bitgen)
        for name in _BITGEN_MEMBERS:
            setattr(source, name, _load_member(builder, arguments[0], name))
        # Python owns the memory, so the proxy keeps a null meminfo.
        proxy = context.make_helper(builder, types.npy_rng)
        proxy.bit_generator = source._getvalue()
        return proxy._getvalue()

    return types.npy_rng(rng), generate_code


@intrinsic
def _get_state(typing_context: Any, rng: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _load_member(builder, arguments[0], "state")
        return builder.inttoptr(address, context.get_value_type(signature.return_type))

    return types.CPointer(types.uint64)(rng), generate_code


# Numba's samplers read only this attribute.
@overload_attribute(TrialGeneratorType, "bit_generator", jit_options={"forceinline": True})
def _overload_bit_generator(rng: Any) -> Any:
    def get_bit_generator(rng: Any) -> Any:
        return _convert_to_numba(rng).bit_generator

    return get_bit_generator


@register_jitable
def _advance_state(state: Any, output: Any) -> None:
    """One step of SFC64, whose `output` is a + b + counter."""
    b, c = state[1], state[2]
    state[0], state[1] = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
    state[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + output
    state[3] += np.uint64(1)


def _are_omitted(*arguments: Any) -> bool:
    return all(isinstance(x, types.Omitted) or not isinstance(x, types.Type) for x in arguments)


@overload_method(TrialGeneratorType, "random", jit_options={"forceinline": True})
def _overload_random(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    def draw_scalar(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
        state = _get_state(rng)
        output = state[0] + state[1] + state[3]
        _advance_state(state, output)
        return np.int64(output >> np.uint64(11)) * 2.0**-53

    def draw_other(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
        return _convert_to_numba(rng).random(size, dtype)

    return draw_scalar if _are_omitted(size, dtype) else draw_other


@overload_method(TrialGeneratorType, "standard_normal", jit_options={"forceinline": True})
def _overload_standard_normal(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    def draw_scalar(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
        state = _get_state(rng)
        output = state[0] + state[1] + state[3]
        bits = np.int64(output)
        magnitude = (bits >> 9) & (2**52 - 1)
        if magnitude < _ACCEPTANCE_LIMITS[bits & 255]:
            _advance_state(state, output)
            return magnitude * _SIGNED_WIDTHS[bits & 511]
        # In 1% of draws. The state is unchanged, so the full sampler starts from the same bits.
        return random_standard_normal(rng.bit_generator)

    def draw_other(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
        return _convert_to_numba(rng).standard_normal(size, dtype)

    return draw_scalar if _are_omitted(size, dtype) else draw_other
