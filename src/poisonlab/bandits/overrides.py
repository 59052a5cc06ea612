"""Which class defines which method. That decides the fast paths that a run may take."""

from inspect import isfunction
from typing import Any


def overrides_method(instance: Any, method: str) -> bool:
    """Return whether the instance has its own version of a method that its base class declares."""
    return sum(method in vars(cls) for cls in type(instance).__mro__) > 1


def is_up_to_date(instance: Any, summary_method: str, *exempt_methods: str) -> bool:
    """Return whether no subclass of `summary_method`'s class overrides a method of that class.

    A method that summarises others, as `draw_total` does `draw`, knows only the versions above it.
    It holds for any version of `exempt_methods`.
    """
    classes = type(instance).__mro__
    depth = next(depth for depth, cls in enumerate(classes) if summary_method in vars(cls))
    return not any(
        isfunction(member) and hasattr(classes[depth], name)
        for subclass in classes[:depth]
        for name, member in vars(subclass).items()
        if not name.startswith("__") and name not in exempt_methods
    )
