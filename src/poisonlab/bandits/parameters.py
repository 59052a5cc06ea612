"""Turns a class's annotated attributes into validated dataclass parameters."""

import sys
from abc import ABCMeta
from annotationlib import get_annotations
from collections.abc import Sequence
from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from functools import cache
from inspect import isroutine
from typing import (
    Annotated,
    Any,
    ClassVar,
    NamedTuple,
    NoReturn,
    TypeAliasType,
    get_args,
    get_origin,
)

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.validation import (
    FINITE,
    InputError,
    Range,
    format_value,
    validate_float,
    validate_integer,
)

MAX_INTEGER = 2**62
_ARRAY_TYPES = (FloatArray, IntArray, Sequence[float])


class ParameterType(NamedTuple):
    """A parameter's type and, if that is bool, int or float, its valid values."""

    hint: Any
    allowed: Range | None


class FrozenAttributeError(InputError, FrozenInstanceError):
    """Raised when an attribute of a compiled component is assigned."""


class ParametersMeta(ABCMeta):
    """Explains why a subclass's own `@dataclass` conflicts with `declare_parameters`."""

    def __setattr__(cls, name: str, value: Any) -> None:
        # The decorator sets this attribute first. So does cloudpickle, which is harmless.
        is_decorator = (
            name == "__dataclass_params__" and sys._getframemodulename(1) == "dataclasses"
        )
        if is_decorator and (name in vars(cls) or not value.frozen):
            raise InputError(
                f"remove @dataclass from {cls.__name__}; its base class already makes each "
                "annotated attribute a parameter"
            )
        super().__setattr__(name, value)


def declare_parameters(cls: Any) -> None:
    """Make `cls` a frozen dataclass in which an unannotated override sets a parameter's default.

    Raises:
        InputError: If an annotation cannot be evaluated, or a parameter hides a method.
    """
    cls._source_file = getattr(sys.modules.get(cls.__module__), "__file__", cls.__module__)
    try:
        annotations = get_annotations(cls, eval_str=True)
    except NameError as error:
        raise InputError(
            f"{cls.__name__} has an annotation that cannot be evaluated ({error}); "
            "import the name at run time, or annotate the parameter as float, int or bool"
        ) from None
    if "name" in annotations and isinstance(vars(cls).get("name"), str):
        annotations["name"] = ClassVar[str]
    for base in cls.__mro__[1:]:
        for field in fields(base) if "__dataclass_fields__" in vars(base) else ():
            if getattr(cls, field.name, MISSING) is not field.default:
                annotations.setdefault(field.name, field.type)
    cls.__annotations__ = annotations
    keeps_init = getattr(cls, "holds_gil", False) and any(map(_defines_init, cls.__mro__[:-1]))
    try:
        dataclass(frozen=True, init=not keeps_init)(cls)
    except (TypeError, ValueError) as error:
        raise InputError(f"{cls.__name__} has invalid parameters: {error}") from None
    cls.__setattr__ = _raise_frozen_attribute_error
    for field in fields(cls):
        if isinstance(field.default, property):
            raise InputError(f"parameter {field.name!r} of {cls.__name__} cannot be a property")
        inherited = (vars(base).get(field.name) for base in cls.__mro__[1:])
        if field.name in ("kind", "dispatched") or any(map(isroutine, inherited)):
            raise InputError(
                f"parameter {field.name!r} of {cls.__name__} hides an inherited method or "
                "attribute; rename the parameter"
            )


def _raise_frozen_attribute_error(instance: Any, name: str, value: Any) -> NoReturn:
    class_name = type(instance).__name__
    raise FrozenAttributeError(
        f"cannot assign {class_name}.{name}, because a compiled component is immutable; declare "
        f"`{name}: float` in the class, with no __init__, and call {class_name}({name}=…)"
    )


def _defines_init(cls: type) -> bool:
    is_generated = getattr(vars(cls).get("__dataclass_params__"), "init", False)
    return "__init__" in vars(cls) and not is_generated


def get_parameter_types(cls: Any) -> dict[str, ParameterType]:
    """Return the type of each parameter of `cls`, by name."""
    return _parse_parameter_types(cls)


@cache
def _parse_parameter_types(cls: Any) -> dict[str, ParameterType]:
    is_compiled = not getattr(cls, "holds_gil", False)
    return {field.name: _parse_annotation(field.type, is_compiled) for field in fields(cls)}


def _parse_annotation(hint: Any, is_compiled: bool, allowed: Range | None = None) -> ParameterType:
    if hint in _ARRAY_TYPES or hasattr(hint, "dispatched"):
        return ParameterType(hint, None)
    if isinstance(hint, TypeAliasType):
        return _parse_annotation(hint.__value__, is_compiled, allowed)
    if get_origin(hint) is Annotated:
        hint, *metadata = get_args(hint)
        ranges = (item for item in metadata if isinstance(item, Range))
        return _parse_annotation(hint, is_compiled, next(ranges, allowed))
    if hint in (bool, int):
        return ParameterType(hint, allowed or FINITE)
    if is_compiled or allowed or hint in (float, float | None):
        return ParameterType(float, allowed or FINITE)
    return ParameterType(hint, None)


def validate_parameters(instance: Any, prefix: str) -> None:
    """Convert each numeric parameter to its declared type, or raise `InputError`."""
    cls = instance.__class__
    for name, (hint, allowed) in get_parameter_types(cls).items():
        value, label = getattr(instance, name), f"{prefix}: {name}"
        default = cls.__dataclass_fields__[name].default
        if getattr(cls, name, MISSING) is not default:
            raise InputError(
                f"{cls.__name__}.{name} was reassigned after the class was defined, which has no "
                f"effect; use {cls.__name__}({name}={format_value(getattr(cls, name))})"
            )
        if allowed is None or (value is None and default is None):
            continue
        if hint is bool:
            is_boolean = isinstance(value, bool | np.bool)
            value = bool(value if is_boolean else validate_integer(label, value, 0, 1))
        elif hint is int:
            validate_float(label, value := validate_integer(label, value, 0, MAX_INTEGER), allowed)
        else:
            value = validate_float(label, value, allowed)
        object.__setattr__(instance, name, value)
