"""Rewrites `super().method` and `Parent.method`, which Numba cannot compile, as global functions.

The bytecode is patched, and not the source, because the file may have changed since the import.
"""

import dis
from collections.abc import Callable, Iterator
from inspect import getattr_static, isfunction
from types import FunctionType, ModuleType
from typing import Any

from poisonlab.bandits.diagnostics import make_source_error
from poisonlab.bandits.references import get_closure_variables

_NO_OPERATION = bytes([dis.opmap["NOP"], 0])
# The size in bytes of LOAD_GLOBAL and its inline cache.
_LOAD_GLOBAL_SIZE = 10

# The instructions to replace, the value that they look up, and an instruction to keep after it.
type _Lookup = tuple[list[dis.Instruction], Any, dis.Instruction | None]


def resolve_parent_calls(
    function: FunctionType, cls: type, compile_parent: Callable[[FunctionType], Any]
) -> FunctionType:
    """Return `function` with each lookup in a base of `cls` replaced by a load of its result.

    The result is a number, or a method that `compile_parent` compiles.
    """
    code = function.__code__
    bytecode, names, values = bytearray(code.co_code), list(code.co_names), {}
    for instructions, value, load_self in _iter_lookups(function, cls):
        start, end = instructions[0].offset, instructions[-1].end_offset
        # The lowest bit makes either instruction push NULL as a call's `self`.
        pushes_null = 0 if load_self else (instructions[-1].arg or 0) & 1
        patch = bytes([dis.opmap["LOAD_GLOBAL"], len(names) << 1 | pushes_null])
        patch = patch.ljust(_LOAD_GLOBAL_SIZE, b"\0")
        if load_self:
            patch += code.co_code[load_self.offset : load_self.end_offset]
        bytecode[start:end] = patch + _NO_OPERATION * ((end - start - len(patch)) // 2)
        names.append(f"parent.{instructions[-1].argval}.{start}")
        values[names[-1]] = compile_parent(value) if isfunction(value) else value
    if not values:
        return function
    code = code.replace(co_code=bytes(bytecode), co_names=tuple(names))
    namespace = function.__globals__ | values
    return FunctionType(code, namespace, None, function.__defaults__, function.__closure__)


def _iter_lookups(function: FunctionType, cls: type) -> Iterator[_Lookup]:
    instructions = list(dis.get_instructions(function.__code__))
    start, owner = 0, None
    for index, instruction in enumerate(instructions):
        name = instruction.argval
        if instruction.opname == "LOAD_SUPER_ATTR":
            # CPython loads `super`, the class and `self` first.
            load_super, load_class, load_self = instructions[index - 3 : index]
            parent, owner = None, _get_variable(function, load_class.argval)
            if load_super.argval == "super" and isinstance(owner, type):
                parent = getattr(super(owner, cls), name, None)
            if not ((instruction.arg or 0) & 1 and isfunction(parent)):
                message = f"super().{name} must be a call of a parent class's method"
                line = instruction.line_number or 0
                raise make_source_error(function.__code__.co_filename, line, message)
            yield instructions[index - 3 : index + 1], parent, load_self
            owner = None
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            start, owner = index, _get_variable(function, name)
        elif instruction.opname != "LOAD_ATTR" or instruction.is_jump_target:
            owner = None
        elif isinstance(owner, ModuleType):
            owner = getattr(owner, name, None)
        else:
            is_base = any(owner is base for base in cls.__mro__)
            member, owner = getattr_static(owner, name, None) if is_base else None, None
            if isinstance(member, int | float) or (isfunction(member) and member is not function):
                yield instructions[start : index + 1], member, None


def _get_variable(function: FunctionType, name: str) -> Any:
    return get_closure_variables(function).get(name, function.__globals__.get(name))
