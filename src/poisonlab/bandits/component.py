"""The base class of learners, attacks and defences: parameters, a name and a spec."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import MISSING, dataclass, fields
from typing import Annotated, Any, ClassVar, Self, dataclass_transform

import numpy as np

from poisonlab.bandits.parameters import (
    ParametersMeta,
    declare_parameters,
    get_parameter_types,
    validate_parameters,
)
from poisonlab.bandits.references import is_built_in, uses_attribute
from poisonlab.bandits.registry import format_spec, get_classes, parse_spec, register_class
from poisonlab.validation import (
    BELOW_HALF,
    NON_NEGATIVE,
    POSITIVE,
    InputError,
    make_unknown_name_error,
    make_value_error,
)

Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, NON_NEGATIVE]
Delta = Annotated[float, BELOW_HALF]
# A default of None stands for the rewards' σ, which `with_default_sigma` fills in.
Sigma = Annotated[Any, POSITIVE]
NonNegativeSigma = Annotated[Any, NON_NEGATIVE]


class _UsesAttribute:
    """A class attribute that is True if the class's code reads the given attribute."""

    def __init__(self, attribute: str) -> None:
        self.attribute = attribute

    def __get__(self, instance: object, owner: type) -> bool:
        return uses_attribute(owner, self.attribute)


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Component(metaclass=ParametersMeta):
    """A frozen set of parameters, with methods that the engine compiles.

    Each subclass becomes a dataclass. One that sets `name` is registered for use in specs.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    # True declares that `holds`, `spares` or `ignores` is sound for exactly this class.
    leaps: ClassVar[bool] = False
    # True if its methods run in the interpreter, so that more threads cannot help.
    holds_gil: ClassVar[bool] = False
    # The installed libraries whose versions its results depend on.
    libraries: ClassVar[tuple[str, ...]] = ()
    # Derived from the code, so that no use of a clean reward goes unreported.
    verifies: ClassVar[Any] = _UsesAttribute("verify")
    alarms: ClassVar[Any] = _UsesAttribute("raise_alarm")

    def __init_subclass__(cls) -> None:
        declare_parameters(cls)
        # A subclass may change the behaviour, so it does not inherit the declaration.
        cls.leaps = vars(cls).get("leaps", False)
        for flag in ("verifies", "alarms"):
            if vars(cls).get(flag) is False:  # It may add a column, but not hide one.
                delattr(cls, flag)
        if "name" in vars(cls):
            register_class(cls)

    def __post_init__(self) -> None:
        validate_parameters(self, self.get_name())

    def __str__(self) -> str:
        """Return the shortest spec that `parse` turns back into this component."""
        changed: dict[str, Any] = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.default_factory is MISSING
            if not np.array_equal(getattr(self, field.name), field.default)  # type: ignore[arg-type]
        }
        return format_spec(self.get_name(), changed)

    def state_size(self, arms: int) -> int:
        """Return the length of the private `state` array, which starts each trial at zero."""
        return arms

    def with_default_sigma(self, sigma: float) -> Self:
        """Return the component with `sigma` in place of each numeric parameter that is None."""
        unset = [
            name
            for name, parameter in get_parameter_types(self.__class__).items()
            if parameter.allowed and getattr(self, name) is None
        ]
        if not unset:
            return self
        # Not `dataclasses.replace`, because a subclass's own `__init__` may take other arguments.
        component = object.__new__(type(self))
        vars(component).update(vars(self), **dict.fromkeys(unset, sigma))
        component.__post_init__()
        return component

    def bind_history(self, history: Any) -> Any:
        """Return the object that one thread's loop calls, given that thread's `history`."""
        return self

    def preserve_global_state(self) -> AbstractContextManager[None]:
        """Return a context manager that undoes a run's changes to the interpreter's state."""
        return nullcontext()

    @classmethod
    def get_name(cls) -> str:
        """Return the class's own `name`, or its Python name if it has none."""
        return vars(cls).get("name", cls.__name__)

    @classmethod
    def is_built_in(cls) -> bool:
        """Return whether this package defines the class."""
        return is_built_in(cls)

    @classmethod
    def get_registry(cls) -> dict[str, type[Self]]:
        """Return every named class of this kind, built-in or plug-in, by name."""
        return get_classes(cls.kind)

    @classmethod
    def parse(cls, spec: str | Component, **defaults: float) -> Self:
        """Return the component for a spec.

        Args:
            spec: `name:key=value,key=value`, or a component, which is returned unchanged.
            **defaults: Values for those of the component's parameters that `spec` omits.

        Returns:
            A component of this class's kind.

        Raises:
            InputError: If the name, a parameter or a value is invalid.

        >>> from poisonlab import Attack
        >>> Attack.parse("oracle:margin=0.5")
        Oracle(margin=0.5)
        """
        if isinstance(spec, cls):
            return spec
        if not isinstance(spec, str):
            raise make_value_error(cls.kind, spec, f"a name or an instance of {cls.__name__}")
        name, values = parse_spec(spec)
        registry = cls.get_registry()
        if name not in registry:
            raise make_unknown_name_error(cls.kind, name, registry)
        parameters = get_parameter_types(registry[name])
        applicable = {key: value for key, value in defaults.items() if key in parameters}
        return registry[name].from_spec_values(applicable | values)

    @classmethod
    def from_spec_values(cls, values: dict[str, Any]) -> Self:
        """Return an instance with the parameter values of a spec, or raise `InputError`."""
        name, parameters = cls.get_name(), get_parameter_types(cls)
        for key in values:
            if key not in parameters:
                raise make_unknown_name_error(f"{name} parameter", key, parameters)
        for field in fields(cls):
            if field.name not in values and field.default is field.default_factory is MISSING:
                raise InputError(f"{name} requires {field.name}, as in {name}:{field.name}=…")
        try:
            return cls(**values)
        except TypeError as error:  # Its own `__init__` takes other arguments.
            raise InputError(f"cannot create {name} from a spec: {error}") from error
