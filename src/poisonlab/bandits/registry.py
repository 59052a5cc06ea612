"""Maps names to component classes, and parses specs such as `ace:margin=0.1`."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from poisonlab.bandits.references import is_built_in
from poisonlab.validation import InputError, make_value_error

_DISCOVERED_KINDS = ("learner", "attack", "defence")
_classes: dict[tuple[str, str], Any] = {}


def register_class(cls: Any) -> None:
    """Register `cls` under its `name`. A later definition in the same file replaces it.

    Raises:
        InputError: If the name is invalid, built in, or defined by another file.
    """
    name = cls.name
    if not isinstance(name, str) or not name or name != name.strip() or ":" in name:
        raise make_value_error("name", name, "a non-empty string without ':' or outer spaces")
    if not is_built_in(cls) and (existing := get_classes(cls.kind).get(name)):
        if is_built_in(existing):
            raise InputError(f"{name!r} is the name of a built-in {cls.kind}")
        if not _is_defined_in(existing, cls._source_file):
            raise InputError(
                f"the {cls.kind} name {name!r} is already defined in {existing._source_file}; "
                "expected a unique name"
            )
    _classes[cls.kind, name] = cls


def unregister_file(file: Path) -> None:
    """Remove the classes that `file` defined."""
    for key in [key for key, cls in _classes.items() if _is_defined_in(cls, file)]:
        del _classes[key]


def _is_defined_in(cls: Any, file: str | Path) -> bool:
    return not is_built_in(cls) and Path(cls._source_file).resolve() == Path(file).resolve()


def get_classes(kind: str) -> dict[str, Any]:
    """Return the built-in and plug-in classes of one kind, sorted by name."""
    if kind in _DISCOVERED_KINDS:
        _import_built_ins(kind)
    return {name: cls for (other, name), cls in sorted(_classes.items()) if other == kind}


@cache
def _import_built_ins(kind: str) -> None:
    package = import_module(f"poisonlab.bandits.{kind}s")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")


def format_spec(name: str, values: dict[str, Any]) -> str:
    """Return the spec with this name and these parameter values."""
    assignments = ",".join(f"{key}={value}" for key, value in values.items())
    return f"{name}:{assignments}" if assignments else name


def parse_spec(spec: str) -> tuple[str, dict[str, bool | int | float | str]]:
    """Return the name and the parameter values of a spec.

    >>> parse_spec("ucb:scale=1.5,lag=true")
    ('ucb', {'scale': 1.5, 'lag': True})
    """
    name, _, assignments = (part.strip() for part in spec.partition(":"))
    values = {}
    for assignment in filter(None, assignments.split(",")):
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or key in values:
            raise InputError(f"invalid spec {spec!r}; expected each parameter once, as key=value")
        values[key] = _parse_value(text)
    return name, values


def _parse_value(text: str) -> bool | int | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text  # The component validates it, and names the parameter.
